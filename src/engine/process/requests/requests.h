/*
 * requests.h - serves the threads that are about to load a library or execute a program.
 */
#ifndef DOWSE_ENGINE_PROCESS_REQUESTS_H
#define DOWSE_ENGINE_PROCESS_REQUESTS_H

#include "engine/process/traced.h"

/* Serves those that are waiting. What cannot be traced is reported. */
void requests_serve(struct tracing *tracing);

/*
 * Turns the id that a thread has given into the one that dowse sees, and finds its process. Returns
 * 0 unless the thread belongs to the target, or to a child of it.
 */
int requests_find_thread(const struct target *target, uint32_t inner_tid, int *pid);

#endif
