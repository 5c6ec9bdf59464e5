/*
 * replaying.h - what a session does only when it reads traces.
 */
#ifndef DOWSE_SESSION_REPLAYING_H
#define DOWSE_SESSION_REPLAYING_H

#include "session/state.h"

/* Reads up to the first event, and offers the classes as probes. May return -EAGAIN. */
int replaying_prepare(struct session *session, struct error *err);

/*
 * Compiles the script for what the recorded clauses read. If that does not suit it, as when it
 * names a field of a body's event, compiles it for the events.
 */
int replaying_compile(struct session *session, struct script_setup *setup, struct error *err);

/* Does nothing unless a terminal was named, and the replay has been long. */
void replaying_show_progress(struct session *session);

#endif
