/*
 * feed.h - a run of Babeltrace's messages, as the source of the trace that a handle replays.
 */
#ifndef DOWSE_BABELTRACE_FEED_H
#define DOWSE_BABELTRACE_FEED_H

#include <dowse/dowse.h>

#include "babeltrace/classes.h"

/* Zero it, then set the first three members. */
struct feed {
    void *context;
    /* As a message iterator's next. Returns 1, or 0 at the end, or -EAGAIN. */
    int (*pull)(void *context, bt_message_array_const *messages, uint64_t *count,
                struct error *err);
    /* May be NULL. Takes each message in turn, once the script is done with it. */
    void (*retire)(void *context, const bt_message *message);

    struct trace_source source;
    struct classes classes;
    bt_message_array_const messages;
    uint64_t count;
    uint64_t next;
    const bt_message *current;
    const struct known_class *class; /* of the current message, if that is an event */
    struct text scratch;
};

/* The feed outlives the handle. dowse_compile returns -EAGAIN until an event has come. */
int feed_start(struct feed *feed, struct dowse *dowse);

#endif
