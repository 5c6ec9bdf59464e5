/*
 * targets.h - the processes that a session's user names, and what the user is told of them.
 */
#ifndef DOWSE_SESSION_TARGETS_H
#define DOWSE_SESSION_TARGETS_H

#include "session/state.h"

/* Makes the session's tree and matcher. */
int targets_create(struct session *session, struct error *err);

/* Compiles the script against the targets, and with -x follow against their descendants. */
int targets_compile(struct session *session, struct script_setup *setup, struct error *err);

/* Arms the processes, and lets the commands run. Being interrupted is no failure. */
int targets_start(struct session *session, struct error *err);

/* Takes any line of progress off the terminal. */
void targets_end_progress(struct session *session);

/* Says, once, that a target has children which are not traced. */
void targets_report_children(struct session *session);

/* Fails if a description has waited in vain for a wrapper to execute its program. */
int targets_check_matched(const struct session *session, struct error *err);

#endif
