/*
 * tracee.h - stops, changes and releases another process, by ptrace.
 *
 * dowse is attached only between a hold and the release. Every step leaves a state that runs
 * correctly if dowse is killed there, and a system call that a hold interrupts starts again.
 *
 * All calls for one tracee come from one thread. -ESRCH means that the process has ended, and
 * -ESTALE that it has executed another program, which nothing here will then touch.
 */
#ifndef DOWSE_TARGET_PTRACE_TRACEE_H
#define DOWSE_TARGET_PTRACE_TRACEE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct tracee;

/* Stops one thread, which is enough for system calls and mapping. Does nothing if one is held. */
int tracee_hold_one(struct tracee *tracee, struct error *err);

/* Stops every thread. May follow tracee_hold_one. Release after a failure too. */
int tracee_hold(struct tracee *tracee, struct error *err);

/* Detaches from whatever is held. The first release lets a spawned command run. */
void tracee_release(struct tracee *tracee);

/* Whether it is a spawned command that has not been released. */
bool tracee_never_ran(const struct tracee *tracee);

/*
 * Each attaches to a thread that is about to fork or exec, calls `go`, and follows it through the
 * call. *out is the child, or the process with its new program, held; or NULL if the call failed.
 */
typedef void tracee_go_ahead(void *context);
int tracee_watch_fork(struct tracee *parent, int tid, tracee_go_ahead *go, void *context,
                      struct tracee **out, struct error *err);
int tracee_watch_exec(int pid, int tid, tracee_go_ahead *go, void *context, struct tracee **out,
                      struct error *err);

/* Fails if a program would lose its privilege by being executed while dowse is attached. */
int tracee_check_privilege(const char *path, struct error *err);

struct tracee_thread {
    int tid; /* in dowse's pid namespace */
    uint64_t pc;
    uint64_t sp;
    uint64_t thread_pointer;
};

/* The held threads. */
size_t tracee_thread_count(const struct tracee *tracee);
struct tracee_thread tracee_thread(const struct tracee *tracee, size_t index);

/*
 * Passes to `move` each place where a held thread will resume, and stores the answer: its pc, the
 * system call that it will restart, and the pc in each signal frame on its stack. Write the code
 * that threads move to first, then move them, then patch the code that they left.
 */
int tracee_move_pcs(struct tracee *tracee, uint64_t (*move)(void *context, uint64_t pc),
                    void *context, struct error *err);

/* These need no hold, and ignore page protection. Write live code only with every thread held. */
int tracee_read(struct tracee *tracee, uint64_t address, void *data, size_t size,
                struct error *err);
int tracee_write(struct tracee *tracee, uint64_t address, const void *data, size_t size,
                 struct error *err);

/* The process's id in its own pid namespace, which is what its getpid() returns. */
int tracee_inner_pid(const struct tracee *tracee);

/*
 * Whether seccomp lets the process make a system call. -EPERM, with the reason, if it does not or
 * if that cannot be known. A filter of the process's own can be judged only under tracee_hold.
 */
int tracee_permits(struct tracee *tracee, long number, const char *name, struct error *err);

/*
 * The rest run system calls in the process. They need a held thread, and fail with -EPERM rather
 * than make a call that seccomp might punish.
 */

/* `result` is the kernel's, so a failed call gives a negative errno there. */
int tracee_syscall(struct tracee *tracee, long number, const char *name,
                   const uint64_t arguments[6], int64_t *result, struct error *err);

struct tracee_mapping {
    /* It lies wholly within [lowest, highest); anywhere if `highest` is 0. */
    uint64_t lowest;
    uint64_t highest;
    size_t size;
    int protection; /* PROT_*; tracee_write can fill a private mapping that is not writable */
    bool wipe_on_fork;
    /* Private zeroed memory, unless `shared`: then dowse's own `descriptor`, from `offset`. */
    bool shared;
    bool copy_on_write; /* with `shared`: the process sees the file, but never changes it */
    int descriptor;
    uint64_t offset;

    uint64_t address; /* tracee_map sets it */
};

/*
 * Makes all the mappings or none, clear of where the heap and the stack will grow. The process is
 * left with no new descriptor; so that it never sees one, sharing holds every thread. -EEXIST means
 * that a range has no room.
 */
int tracee_map(struct tracee *tracee, struct tracee_mapping *mappings, size_t count,
               struct error *err);
int tracee_unmap(struct tracee *tracee, uint64_t address, size_t size, struct error *err);

#endif
