/*
 * emitter.h - an event sink that makes messages: one stream, and a packet for each flush.
 *
 * Drops come between packets, and span the next, as sink.ctf.fs needs.
 */
#ifndef DOWSE_BABELTRACE_EMITTER_H
#define DOWSE_BABELTRACE_EMITTER_H

#include "babeltrace/queue.h"
#include "trace/event.h"

struct emitter {
    struct event_sink base;
    bt_self_component *component;
    bt_self_message_iterator *iterator;
    struct queue queue; /* ready to go */

    bt_trace_class *trace_class;
    bt_stream_class *stream_class;
    bt_stream *stream;
    uint64_t latest; /* time may not go back */

    /* Since the last flush. */
    uint64_t flushed; /* its time */
    bt_packet *packet;
    struct queue events;
    uint64_t discarded;
};

void emitter_init(struct emitter *emitter, bt_self_component *component,
                  bt_self_message_iterator *iterator);

/* Says that no event will come from before `time`, which lets a muxer go on. */
void emitter_add_inactivity(struct emitter *emitter, uint64_t time);

void emitter_release(struct emitter *emitter);

#endif
