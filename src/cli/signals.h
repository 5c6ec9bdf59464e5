/*
 * signals.h - turns the signals that would end dowse into a request to finish.
 */
#ifndef DOWSE_CLI_SIGNALS_H
#define DOWSE_CLI_SIGNALS_H

#include <dowse/dowse.h>
#include <signal.h>

/* Set by SIGUSR1: put out what the ring buffers hold. Clear it on doing so. */
extern volatile sig_atomic_t signals_want_snapshot;

/*
 * The first signal stops tracing, and one over a second later abandons the output. Call it after
 * starting any command, which should inherit what dowse did.
 */
void signals_catch(struct dowse *dowse);

/* Call it before the handle is closed. Signals then do nothing. */
void signals_forget(void);

/* Ends dowse by SIGPIPE, as any filter is ended, if it put that off in order to detach first. */
void signals_end_if_pipe_closed(void);

#endif
