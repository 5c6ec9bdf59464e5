/*
 * hold.c - stops a process's threads, and lets them go.
 *
 * PTRACE_SEIZE and PTRACE_INTERRUPT send no signal. If dowse dies, the kernel detaches it: each
 * thread runs on, or goes back to the group stop that it was in.
 */
#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <time.h>

#include "target/procfs/procfs.h"
#include "target/ptrace/private.h"

/* Times are in milliseconds. */
enum {
    POLL_INTERVAL = 1,
    REAP_INTERVAL = 20,
    PATIENCE = 50,         /* how long the others wait for a thread that is stuck in the kernel */
    TRACER_PATIENCE = 250, /* another dowse stays attached only briefly */
    HOLD_TIMEOUT = 10000,
    MILLISECOND = 1000000,
};

static int64_t now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 + time.tv_nsec / MILLISECOND;
}

/* Returns 0 while the thread runs. The main thread's exit status is left for target_has_ended. */
static int peek_stop(int pid, int tid)
{
    siginfo_t info = {0};

    if (waitid(P_PID, (id_t)tid, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) < 0)
        return -ESRCH;
    if (!info.si_pid)
        return 0;
    if (info.si_code == CLD_TRAPPED)
        return info.si_status;
    if (tid != pid)
        waitpid(tid, NULL, WNOHANG | __WALL);
    return -ESRCH;
}

/* No wait reports that the main thread has exited before the others, or been replaced by one. */
static bool is_lost(int pid)
{
    struct procfs_status status;

    return procfs_status(pid, &status) < 0 || status.state == 'Z' || !status.tracer;
}

int tracee_wait(const struct tracee *tracee, int tid, int milliseconds)
{
    const struct timespec interval = {.tv_nsec = (long)POLL_INTERVAL * MILLISECOND};
    int64_t deadline = now() + milliseconds;
    sigset_t child;
    sigset_t saved;
    bool took_signal = false;
    int stop;

    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &child, &saved);
    while ((stop = peek_stop(tracee->pid, tid)) == 0 && now() <= deadline) {
        if (sigtimedwait(&child, NULL, &interval) >= 0) {
            took_signal = true;
        } else if (tid == tracee->pid && is_lost(tid)) {
            stop = -ESRCH;
            break;
        }
    }
    if (took_signal) /* It may also stand for another child of a program that uses libdowse. */
        kill(getpid(), SIGCHLD);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    return stop ? stop : -ETIMEDOUT;
}

/*
 * A thread that calls execve waits for the others to be reaped, under a lock that PTRACE_SEIZE
 * needs. Only dowse can reap those that it has seized, so a second thread stands by to do it.
 */
struct reaper {
    int pid;
    sem_t done;
    pthread_t thread;
};

static void *reap_until_done(void *argument)
{
    struct reaper *reaper = argument;
    procfs_tids tids = {0};

    for (;;) {
        int64_t wake = now() + REAP_INTERVAL;
        struct timespec time = {.tv_sec = wake / 1000, .tv_nsec = wake % 1000 * MILLISECOND};

        if (sem_clockwait(&reaper->done, CLOCK_MONOTONIC, &time) == 0)
            break;
        procfs_threads(reaper->pid, &tids);
        for (size_t i = 0; i < tids.count; i++)
            peek_stop(reaper->pid, tids.items[i]);
    }
    vector_release(&tids);
    return NULL;
}

static int reaper_start(struct reaper *reaper)
{
    sigset_t all;
    sigset_t saved;
    int rc;

    sem_init(&reaper->done, 0, 0);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    rc = pthread_create(&reaper->thread, NULL, reap_until_done, reaper);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    return -rc;
}

static void reaper_stop(struct reaper *reaper)
{
    sem_post(&reaper->done);
    pthread_join(reaper->thread, NULL);
    sem_destroy(&reaper->done);
}

/* Ctrl-Z must not suspend dowse while the process is waiting for it. */
static void defer_job_control(struct tracee *tracee)
{
    static const int signals[] = {SIGTSTP, SIGTTIN, SIGTTOU};
    sigset_t blocked;

    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    for (size_t i = 0; i < ARRAY_LENGTH(signals); i++) {
        if (!sigismember(&blocked, signals[i]))
            sigaddset(&tracee->deferred, signals[i]);
    }
    pthread_sigmask(SIG_BLOCK, &tracee->deferred, NULL);
}

static bool is_held(const struct tracee *tracee, int tid)
{
    for (size_t i = 0; i < tracee->threads.count; i++) {
        if (tracee->threads.items[i].tid == tid)
            return true;
    }
    return false;
}

/* Asks a thread to stop, unless it has gone. */
static int seize(struct tracee *tracee, int tid, struct error *err)
{
    const struct timespec interval = {.tv_nsec = (long)POLL_INTERVAL * MILLISECOND};
    int64_t deadline = now() + TRACER_PATIENCE;
    struct procfs_status status;

    if (vector_reserve(&tracee->threads, tracee->threads.count + 1) < 0)
        return error_no_memory(err);
    for (;;) {
        long rc = tracee_request(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACESYSGOOD);

        if (rc < 0 && procfs_is_gone(tid))
            return 0;
        /* A refused thread may be dowse's already, under the id that it had before an execve. */
        if (tracee_request(PTRACE_INTERRUPT, tid, 0, 0) == 0)
            break;
        /* It was seized, but an execve has just given it the main thread's id. */
        if (rc == 0) {
            tracee_request(PTRACE_INTERRUPT, tracee->pid, 0, 0);
            break;
        }
        if (now() > deadline ||
            (tracee->threads.count > 0 && procfs_status(tid, &status) == 0 && status.tracer))
            return tracee_explain_denial(tracee->pid, tid, err);
        nanosleep(&interval, NULL);
    }
    tracee->threads.items[tracee->threads.count++] = (struct held_thread){.tid = tid};
    return 0;
}

/* A signal that gets in first is delivered, and the thread stops at the start of its handler. */
static int await_stop(struct tracee *tracee, struct held_thread *thread, int milliseconds)
{
    int stop;
    int rc;

    while ((stop = tracee_wait(tracee, thread->tid, milliseconds)) > 0 && stop_signal(stop)) {
        tracee_request(PTRACE_INTERRUPT, thread->tid, 0, 0);
        tracee_request(PTRACE_CONT, thread->tid, 0, (uint64_t)stop);
    }
    if (stop < 0)
        return stop;
    rc = tracee_load_registers(thread);
    thread->stopped = rc == 0;
    /* In a group stop, it was the user's signal that interrupted the call. */
    if (rc == 0 && stop == (SIGTRAP | PTRACE_EVENT_STOP << 8))
        rc = tracee_arrange_restart(tracee, thread);
    thread->stopped = rc == 0;
    /* Only SIGKILL takes a thread out of a stop. */
    return rc < 0 ? tracee_wait(tracee, thread->tid, milliseconds) : 0;
}

/* Drops the threads that have exited. Returns the id of one that has not stopped yet, or 0. */
static int await_stops(struct tracee *tracee, int milliseconds)
{
    int64_t deadline = now() + milliseconds;
    size_t kept = 0;
    int late = 0;

    for (size_t i = 0; i < tracee->threads.count; i++) {
        struct held_thread *thread = &tracee->threads.items[i];

        if (!thread->stopped && await_stop(tracee, thread, (int)(deadline - now())) == -ESRCH)
            continue;
        if (!thread->stopped)
            late = thread->tid;
        tracee->threads.items[kept++] = *thread;
    }
    tracee->threads.count = kept;
    return late;
}

/* Leaves in the list only the threads that have not stopped, which cannot be detached. */
static void detach_stopped(struct tracee *tracee)
{
    size_t kept = 0;

    for (size_t i = 0; i < tracee->threads.count; i++) {
        struct held_thread *thread = &tracee->threads.items[i];

        if (thread->stopped && tracee_request(PTRACE_DETACH, thread->tid, 0, 0) == 0)
            continue;
        thread->stopped = false;
        tracee->threads.items[kept++] = *thread;
    }
    tracee->threads.count = kept;
}

/* While a thread is stuck in the kernel, as in vfork or on a slow disk, the others run. */
static int await_all(struct tracee *tracee, int64_t deadline, struct error *err)
{
    struct procfs_status status;
    int late;

    while ((late = await_stops(tracee, PATIENCE))) {
        if (now() > deadline)
            return error_set(err, -ETIMEDOUT,
                             "thread %d of process %d does not stop: it is stuck in the kernel, "
                             "or frozen; try again later",
                             late, tracee->pid);
        /* An execve may have put another thread, which was never asked, under this id. */
        tracee_request(PTRACE_INTERRUPT, late, 0, 0);
        if (procfs_status(late, &status) == 0 && status.state != 'R')
            detach_stopped(tracee);
    }
    return 0;
}

/* A listing can miss a thread while others exit, so only the kernel's count ends the search. */
static bool holds_all(const struct tracee *tracee)
{
    struct procfs_status status;

    if (procfs_status(tracee->pid, &status) < 0)
        return false;
    if (status.state == 'Z' && !is_held(tracee, tracee->pid))
        status.thread_count--;
    return status.thread_count <= tracee->threads.count;
}

static int hold_threads(struct tracee *tracee, size_t wanted, struct error *err)
{
    int64_t deadline = now() + HOLD_TIMEOUT;
    procfs_tids tids = {0};
    int rc;

    defer_job_control(tracee);
    do {
        rc = procfs_threads(tracee->pid, &tids);
        if (rc < 0)
            rc = rc == -ENOMEM ? error_no_memory(err) : tracee_lost(tracee, err);
        for (size_t i = 0; rc == 0 && i < tids.count && tracee->threads.count < wanted; i++) {
            if (!is_held(tracee, tids.items[i]))
                rc = seize(tracee, tids.items[i], err);
        }
        if (rc == 0)
            rc = await_all(tracee, deadline, err);
        if (rc == 0)
            rc = tracee_check_alive(tracee, err);
        if (rc == 0 && now() > deadline + PATIENCE)
            rc = error_set(err, -ETIMEDOUT, "cannot stop every thread of process %d", tracee->pid);
    } while (rc == 0 && tracee->threads.count < wanted && !holds_all(tracee));
    vector_release(&tids);
    return rc == 0 && tracee->threads.count == 0 ? tracee_lost(tracee, err) : rc;
}

/* Checked before any thread stops, because a 32-bit one's system calls have other numbers. */
static int check_machine(const struct tracee *tracee, struct error *err)
{
    char path[PROCFS_PATH_SIZE];
    int rc = tracee_check_machine(procfs_path(path, tracee->pid, "exe"), err);

    if (rc < 0)
        error_prefix(err, "cannot attach to process %d", tracee->pid);
    return rc;
}

int tracee_hold_one(struct tracee *tracee, struct error *err)
{
    int rc;

    if (tracee->threads.count > 0 && tracee->threads.items[0].stopped)
        return 0;
    rc = tracee_check_alive(tracee, err);
    if (rc == 0)
        rc = check_machine(tracee, err);
    return rc < 0 ? rc : hold_threads(tracee, 1, err);
}

int tracee_hold(struct tracee *tracee, struct error *err)
{
    struct reaper reaper = {.pid = tracee->pid};
    int rc = tracee_hold_one(tracee, err);

    if (rc < 0 || holds_all(tracee))
        return rc;
    rc = reaper_start(&reaper);
    if (rc < 0)
        return error_set(err, rc, "cannot start a thread");
    rc = hold_threads(tracee, SIZE_MAX, err);
    reaper_stop(&reaper);
    return rc;
}

void tracee_release(struct tracee *tracee)
{
    detach_stopped(tracee);
    /* What remains was killed while it was held, or was still on its way when a hold failed. */
    await_stops(tracee, PATIENCE);
    detach_stopped(tracee);
    /* A thread that was seized inside execve comes out of it with the main thread's id. */
    if (tracee_request(PTRACE_INTERRUPT, tracee->pid, 0, 0) == 0 &&
        (is_held(tracee, tracee->pid) ||
         vector_push(&tracee->threads, (struct held_thread){.tid = tracee->pid}) == 0)) {
        await_stops(tracee, TRACER_PATIENCE);
        detach_stopped(tracee);
    }
    tracee->never_ran = false;
    pthread_sigmask(SIG_UNBLOCK, &tracee->deferred, NULL);
    sigemptyset(&tracee->deferred);
}

size_t tracee_thread_count(const struct tracee *tracee)
{
    return tracee->threads.count;
}
