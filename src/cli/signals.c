#include "cli/signals.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>

volatile sig_atomic_t signals_want_snapshot;

static struct dowse *_Atomic tracer;
static volatile sig_atomic_t pipe_has_closed;

/* timeout(1) and sudo deliver one interrupt twice in quick succession, which is not impatience. */
static void interrupt(int number)
{
    static atomic_llong first;
    struct timespec time;

    (void)number;
    clock_gettime(CLOCK_MONOTONIC, &time);

    long long milliseconds = time.tv_sec * 1000LL + time.tv_nsec / 1000000;
    if (!tracer)
        return;
    if (!first)
        first = milliseconds;
    if (milliseconds - first > 1000)
        dowse_abandon_output(tracer);
    dowse_stop(tracer);
}

static void ask_for_snapshot(int number)
{
    (void)number;
    signals_want_snapshot = true;
}

/* Unlike SIG_IGN, a handler is not inherited by the commands of system(). */
static void let_write_fail(int number)
{
    if (number == SIGPIPE)
        pipe_has_closed = true;
}

static void handle(int number, void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler};

    sigfillset(&action.sa_mask);
    sigaction(number, &action, NULL);
}

void signals_catch(struct dowse *dowse)
{
    struct sigaction hangup;

    tracer = dowse;
    handle(SIGINT, interrupt);
    handle(SIGTERM, interrupt);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* as by nohup */
        handle(SIGHUP, interrupt);
    handle(SIGUSR1, ask_for_snapshot);
    handle(SIGPIPE, let_write_fail);
    handle(SIGXFSZ, let_write_fail);
}

void signals_forget(void)
{
    tracer = NULL;
}

void signals_end_if_pipe_closed(void)
{
    if (!pipe_has_closed)
        return;
    handle(SIGPIPE, SIG_DFL);
    raise(SIGPIPE);
}
