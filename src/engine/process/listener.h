/*
 * listener.h - dowse's side of runtime/request.h.
 *
 * A thread of its own turns the bell into a descriptor, and holds the futex by which traced
 * processes, and a later dowse, learn that this one has gone.
 */
#ifndef DOWSE_ENGINE_PROCESS_LISTENER_H
#define DOWSE_ENGINE_PROCESS_LISTENER_H

#include "base/error.h"
#include "runtime/request.h"

struct listener;

int listener_create(struct post_office *post, struct listener **out, struct error *err);
void listener_destroy(struct listener *listener);

/* Polls readable after a ring, until the next listener_serve. */
int listener_descriptor(const struct listener *listener);

/* A request that is being served. Its content is untrusted. */
struct visit {
    struct request request;
    struct request_slot *box;
    uint32_t state;
};

/* Lets the thread go on. listener_serve does it too, if the server has not. */
void listener_answer(struct visit *visit);

/* Serves each waiting request. Returns whether some thread has given up since the last call. */
bool listener_serve(struct listener *listener, void (*serve)(void *context, struct visit *visit),
                    void *context);

#endif
