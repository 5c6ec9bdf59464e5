/*
 * watch.c - sees a thread through a fork or an exec that it is about to make.
 *
 * If dowse dies on the way, the kernel detaches it, and the thread and any child run on.
 */
#include <sys/syscall.h>
#include <sys/wait.h>

#include "target/procfs/procfs.h"
#include "target/ptrace/private.h"

enum {
    EVENT_SHIFT = 8,
    PATIENCE_MILLISECONDS = 10000,
    MOST_STOPS = 10000, /* a signal handler may have jumped away from the call */
    INTERRUPTED = SIGTRAP | PTRACE_EVENT_STOP << EVENT_SHIFT,
};

static bool makes_process_or_program(uint64_t number)
{
    return number == SYS_clone || number == SYS_clone3 || number == SYS_fork ||
           number == SYS_execve || number == SYS_execveat;
}

/* An exec by another thread gives it the main thread's id. */
static int wait_for_stop(const struct tracee *tracee, int *tid)
{
    int stop = tracee_wait(tracee, *tid, PATIENCE_MILLISECONDS);

    if (stop != -ESRCH || *tid == tracee->pid)
        return stop;
    *tid = tracee->pid;
    return tracee_wait(tracee, *tid, PATIENCE_MILLISECONDS);
}

/* Returns the event at which the thread has stopped, 0 at any other stop, or a negative errno. */
static int run_to_event(const struct tracee *tracee, int *tid)
{
    bool is_in_call = false;

    for (int stops = 0;; stops++) {
        struct __ptrace_syscall_info info = {0};
        int stop = wait_for_stop(tracee, tid);

        if (stop < 0)
            return stop;
        if (stop >> EVENT_SHIFT && stop != INTERRUPTED)
            return stop >> EVENT_SHIFT == PTRACE_EVENT_STOP ? 0 : stop >> EVENT_SHIFT;
        if (stop == SYSCALL_STOP) {
            tracee_request(PTRACE_GET_SYSCALL_INFO, *tid, sizeof(info), (uintptr_t)&info);
            if (stops > MOST_STOPS || (is_in_call && info.exit.rval != RESTART_ALWAYS))
                return 0;
            is_in_call =
                info.op == PTRACE_SYSCALL_INFO_ENTRY && makes_process_or_program(info.entry.nr);
        }
        tracee_request(PTRACE_SYSCALL, *tid, 0, (uint64_t)stop_signal(stop));
    }
}

static int watch(const struct tracee *tracee, int *tid, uint64_t options, tracee_go_ahead *go,
                 void *context, struct error *err)
{
    if (tracee_request(PTRACE_SEIZE, *tid, 0, PTRACE_O_TRACESYSGOOD | options) < 0)
        return procfs_is_gone(*tid) ? -ESRCH : tracee_explain_denial(tracee->pid, *tid, err);
    tracee_request(PTRACE_INTERRUPT, *tid, 0, 0);
    go(context);

    int event = run_to_event(tracee, tid);

    if (event == 0)
        tracee_request(PTRACE_DETACH, *tid, 0, 0);
    if (event == -ETIMEDOUT)
        return error_set(err, event, "thread %d is stuck in the kernel", *tid);
    return event;
}

/* The thread is stopped, and dowse is attached to it. */
static int take_held(struct tracee *tracee, struct error *err)
{
    struct held_thread thread = {.tid = tracee->pid, .stopped = true};

    tracee_request(PTRACE_GETREGS, thread.tid, 0, (uintptr_t)&thread.registers);
    if (vector_push(&tracee->threads, thread) < 0) {
        tracee_request(PTRACE_DETACH, thread.tid, 0, 0);
        return error_no_memory(err);
    }
    return tracee_open_memory(tracee, err);
}

static int finish(struct tracee *tracee, int rc, struct tracee **out)
{
    if (rc < 0)
        tracee_destroy(tracee);
    else
        *out = tracee;
    return rc == -ESRCH ? 0 : rc;
}

int tracee_watch_fork(struct tracee *parent, int tid, tracee_go_ahead *go, void *context,
                      struct tracee **out, struct error *err)
{
    const uint64_t options = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE;
    struct tracee *child = NULL;
    unsigned long pid = 0;
    int rc = watch(parent, &tid, options, go, context, err);

    *out = NULL;
    if (rc <= 0)
        return rc == -ESRCH ? 0 : rc;
    tracee_request(PTRACE_GETEVENTMSG, tid, 0, (uintptr_t)&pid);
    tracee_request(PTRACE_DETACH, tid, 0, 0);

    rc = tracee_wait(&(struct tracee){.pid = (int)pid}, (int)pid, PATIENCE_MILLISECONDS);
    if (rc == -ESRCH)
        waitpid((int)pid, NULL, WNOHANG | __WALL); /* Only then does its parent hear of it. */
    if (rc < 0)
        return 0;
    rc = tracee_create((int)pid, &child, err);
    if (rc < 0)
        tracee_request(PTRACE_DETACH, (int)pid, 0, 0);
    else
        rc = take_held(child, err);
    return finish(child, rc, out);
}

int tracee_watch_exec(int pid, int tid, tracee_go_ahead *go, void *context, struct tracee **out,
                      struct error *err)
{
    char path[PROCFS_PATH_SIZE];
    struct tracee *tracee = NULL;
    int rc = tracee_create(pid, &tracee, err);

    *out = NULL;
    if (rc == 0)
        rc = watch(tracee, &tid, PTRACE_O_TRACEEXEC, go, context, err);
    if (rc <= 0)
        return finish(tracee, rc ? rc : -ESRCH, out);
    /* If the thread's id has changed, ptrace refuses the new one until this stop is consumed. */
    waitid(P_PID, (id_t)pid, &(siginfo_t){0}, WSTOPPED | WNOHANG | __WALL);
    rc = take_held(tracee, err);
    if (rc == 0) {
        /* The thread is still inside execve, which will return 0. */
        tracee->threads.items[0].registers.rax = 0;
        rc = tracee_check_machine(procfs_path(path, pid, "exe"), err);
    }
    return finish(tracee, rc, out);
}
