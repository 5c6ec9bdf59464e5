/*
 * listener.h - dowse's side of runtime/request.h.
 *
 * A thread of its own waits for requests, and wakes those that serve them. It also keeps up the
 * heartbeat, and holds the futex by which traced processes, and a later dowse, learn that this one
 * has gone.
 */
#ifndef DOWSE_ENGINE_PROCESS_LISTENER_H
#define DOWSE_ENGINE_PROCESS_LISTENER_H

#include "base/error.h"
#include "engine/engine.h"
#include "runtime/request.h"

struct listener;

int listener_create(struct request_queue *queue, struct listener **out, struct error *err);
void listener_destroy(struct listener *listener);

/* For the main thread: polls readable after a request, until listener_reset. */
int listener_descriptor(const struct listener *listener);
void listener_reset(struct listener *listener);

/* For one other thread: sleeps until there is a request, or until listener_end_await. */
void listener_await(struct listener *listener);
void listener_end_await(struct listener *listener);

/* A waiting thread. Its request is untrusted. */
struct visit {
    struct request request;
    struct request_slot *slot;
    uint32_t state;
};

/* Steps a visit, which starts zeroed, to the next request that nobody has taken. */
bool listener_next(struct listener *listener, struct visit *visit);

/* Takes the request, unless its thread has given up or another server has been quicker. */
bool listener_take(struct visit *visit);

/* Lets the thread of a taken request go on. It may be repeated, and serves as a tracee_go_ahead. */
void listener_answer(void *visit);

/* Whether some thread has given up since the last call. */
bool listener_has_missed(struct listener *listener);

#endif
