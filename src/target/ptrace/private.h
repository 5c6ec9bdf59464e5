/*
 * private.h - what the files behind tracee.h and target.h share.
 */
#ifndef DOWSE_TARGET_PTRACE_PRIVATE_H
#define DOWSE_TARGET_PTRACE_PRIVATE_H

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#include "base/vector.h"
#include "target/ptrace/tracee.h"

enum {
    TRACEE_PAGE_SIZE = 4096,
    SYSCALL_STOP = SIGTRAP | 0x80,
};

/* Results that the kernel turns into a restart, on the way back to the program. */
enum {
    RESTART_ON_REQUEST = -512,
    RESTART_ALWAYS = -513,
    RESTART_UNLESS_HANDLED = -514,
    RESTART_FROM_BLOCK = -516,
};

struct held_thread {
    int tid;
    bool stopped; /* otherwise it has been asked to stop */
    struct user_regs_struct registers;
};

struct tracee {
    int pid;
    int inner_pid;
    int parent;
    int descriptor; /* a pidfd */
    int memory;     /* /proc/PID/mem, which stays with the program that it was opened on */
    bool is_script; /* spawned from a file that starts with #! */
    bool never_ran; /* spawned, and not yet released */
    VECTOR(struct held_thread) threads; /* the first one makes the system calls */
    sigset_t deferred;                  /* dowse's own signals, blocked until the release */
    uint64_t stub;                      /* where injected code goes, or 0 if not yet known */
};

/* tracee.c */

int tracee_create(int pid, struct tracee **out, struct error *err);
void tracee_destroy(struct tracee *tracee);

/* Creates one for a running process, and opens its memory. */
int tracee_open(int pid, struct tracee **out, struct error *err);

/* Binds the tracee to the program that the process is running now. */
int tracee_open_memory(struct tracee *tracee, struct error *err);

/* Fails with -ESRCH or -ESTALE unless that program is still running. */
int tracee_check_alive(struct tracee *tracee, struct error *err);

/* Reports that the process has ended or been replaced, for a caller that knows one of them. */
int tracee_lost(struct tracee *tracee, struct error *err);

/* ptrace, with integer arguments. Returns its result or a negative errno. */
long tracee_request(int request, int tid, uint64_t address, uint64_t data);

/* These copy the thread's `registers` from and to the kernel. */
int tracee_load_registers(struct held_thread *thread);
int tracee_store_registers(const struct held_thread *thread);

/* denial.c */

/* Explains why the kernel refused access to a thread, and yields -EPERM. */
int tracee_explain_denial(int pid, int tid, struct error *err);

/* hold.c */

/*
 * Waits until a thread stops, and returns the signal with the ptrace event above it; or -ESRCH if
 * it has exited, or -ETIMEDOUT. The stop is not consumed, so that if dowse dies there the kernel
 * still delivers the signal.
 */
int tracee_wait(const struct tracee *tracee, int tid, int milliseconds);

/* The signal that a stop is about to deliver, or 0. */
static inline int stop_signal(int stop)
{
    return stop < SYSCALL_STOP ? stop : 0;
}

/* The architecture's loader.c */

/* Fails with -ENOEXEC if the file is an ELF object for another kind of processor. */
int tracee_check_machine(const char *path, struct error *err);

/* Takes a command from its exec to where its libraries are relocated, but no constructor has run.
 */
int tracee_run_loader(struct tracee *tracee, struct error *err);

/* The architecture's resume.c */

/* Makes sure that a system call which dowse's stop has interrupted will start again. */
int tracee_arrange_restart(struct tracee *tracee, struct held_thread *thread);

/* The registers with which the thread's next instruction would run. */
struct user_regs_struct tracee_resumed_registers(const struct held_thread *thread);

/* Leaves a restartable sequence, as the kernel would if it saw the thread in one. */
int tracee_abort_sequence(struct tracee *tracee, struct held_thread *thread, struct error *err);

/* seccomp.c */

struct syscall_query {
    long number;
    const char *name;
    uint64_t arguments[6];
    unsigned unknown;  /* a bit for each argument whose value is not known */
    uint64_t pc_after; /* 0 if not known */
};

/* As tracee_permits, for one thread and several calls. */
int tracee_judge(const struct tracee *tracee, int tid, const struct syscall_query *calls,
                 size_t count, struct error *err);

/* spawn.c */

int tracee_spawn(char *const *argv, struct tracee **out, struct error *err);

/* Waits for one kind of stop in a new command, and passes its other signals on. */
int tracee_run_until(struct tracee *tracee, int wanted);

#endif
