/*
 * target.h - one traced process. It stays the same target when it executes another program, but
 * gets a new tracee and a new space.
 */
#ifndef DOWSE_TARGET_TARGET_H
#define DOWSE_TARGET_TARGET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct file_cache;
struct space;
struct target;
struct tracee;

/* How far its program has come. Before TARGET_RUNNING it has run none of its own code. */
enum target_stage {
    TARGET_UNSTARTED, /* a spawned command, or a static program at its exec */
    TARGET_LOADING,   /* it has made an exec, and its libraries are yet to be mapped */
    TARGET_LOADED,    /* they have just been */
    TARGET_RUNNING,
};

/*
 * Starts a command, and holds it with its libraries loaded and relocated but no constructor run,
 * until tracee_release. If dowse dies before that, so does the command.
 *
 * The command inherits as from a shell. So call this before blocking, ignoring or catching any
 * signal, and open descriptors with O_CLOEXEC. `files` is as for space_create_cached.
 */
int target_spawn(char *const *argv, struct file_cache *files, struct target **out,
                 struct error *err);

/* Names a running process, without stopping it. */
int target_open(int pid, struct file_cache *files, struct target **out, struct error *err);

/* Takes the tracee, also on failure. The target has no space yet. Any thread may call this. */
int target_adopt(struct tracee *tracee, struct target **out, struct error *err);

/* Kills a spawned command that was never let run. Any other process carries on. */
void target_destroy(struct target *target);

int target_pid(const struct target *target);
bool target_was_spawned(const struct target *target);
bool target_has_made_exec(const struct target *target); /* since it became a target */
struct space *target_space(const struct target *target);
struct tracee *target_tracee(const struct target *target);
enum target_stage target_stage(const struct target *target);

/* Whether it is a command whose job is likely to be an exec: a shell script, or env and its kin. */
bool target_is_wrapper(const struct target *target);

/* The pid in its probes' names: its own if the user named it, and otherwise that ancestor's. */
int target_named_pid(const struct target *target);

/* The number by which a stack names its space; see tree_space. */
uint32_t target_space_number(const struct target *target);

/* While it is being armed: the objects of its space from this index on have no probes yet. */
size_t target_first_new_object(const struct target *target);

/* A descriptor that polls readable once the process has ended. */
int target_exit_descriptor(const struct target *target);

/* Never blocks. `status` is as from waitpid for a spawned command, and otherwise 0. */
bool target_has_ended(struct target *target, int *status);

/*
 * Only one thread can be attached to a process by ptrace. The tree holds this lock while it works
 * on the target, and any other thread must have it to attach.
 */
bool target_try_lock(struct target *target);
void target_unlock(struct target *target);

#endif
