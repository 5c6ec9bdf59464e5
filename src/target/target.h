/*
 * target.h - a process named by -c or -p.
 */
#ifndef DOWSE_TARGET_TARGET_H
#define DOWSE_TARGET_TARGET_H

#include <stdbool.h>

#include "base/error.h"

struct space;
struct target;
struct tracee;

/*
 * Starts a command, and holds it with its libraries loaded and relocated but no constructor run,
 * until tracee_release. If dowse dies before that, so does the command.
 *
 * The command inherits as from a shell. So call this before blocking, ignoring or catching any
 * signal, and open descriptors with O_CLOEXEC.
 */
int target_spawn(char *const *argv, struct target **out, struct error *err);

/* Names a running process, without stopping it. */
int target_open(int pid, struct target **out, struct error *err);

/* Takes a child or a new program that is being followed, also on failure. It has no space yet. */
int target_adopt(struct tracee *tracee, struct target **out, struct error *err);
int target_read_space(struct target *target, struct error *err);

/* The caller owns the result, and the target has no space from then on. */
struct space *target_take_space(struct target *target);

/* Kills a spawned command that was never let run. Any other process carries on. */
void target_destroy(struct target *target);

int target_pid(const struct target *target);
bool target_was_spawned(const struct target *target);
struct space *target_space(struct target *target);
struct tracee *target_tracee(struct target *target);

/* A descriptor that polls readable once the process has ended. */
int target_exit_descriptor(const struct target *target);

/* Never blocks. `status` is as from waitpid for a spawned command, and otherwise 0. */
bool target_has_ended(struct target *target, int *status);

#endif
