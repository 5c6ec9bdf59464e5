/*
 * forks.h - the list of processes that have the agent, and the thread that follows their forks.
 *
 * A forked child has its parent's probes already, and needs only to be told who it is. That takes
 * nothing of the script, so a thread of its own does it. A fork then never waits for dowse's main
 * thread, which may be arming another process or be blocked on its output. The main thread takes
 * the children over later, before it does anything to their parents.
 */
#ifndef DOWSE_ENGINE_PROCESS_FORKS_H
#define DOWSE_ENGINE_PROCESS_FORKS_H

#include "engine/process/traced.h"

int forks_create(struct tracing *tracing, struct forks **out, struct error *err);
void forks_destroy(struct forks *forks);

/* Starts the thread, once there is a listener. */
int forks_start(struct forks *forks, struct error *err);

/* Ends the thread, and hands over its last children. */
void forks_stop(struct forks *forks);

/* Gives the tree the children that have been forked since the last call. */
void forks_hand_over(struct forks *forks);

/* Adding and removing need the target's lock. */
int forks_add(struct forks *forks, struct target *target, struct traced **out, struct error *err);
void forks_remove(struct forks *forks, struct traced *traced);

/* Returns NULL for a process that is not listed. */
struct traced *forks_find(struct forks *forks, const struct target *target);

#endif
