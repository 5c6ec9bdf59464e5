/*
 * classes.h - Babeltrace's classes of event, as classes of a trace that dowse replays.
 */
#ifndef DOWSE_BABELTRACE_CLASSES_H
#define DOWSE_BABELTRACE_CLASSES_H

#include <babeltrace2/babeltrace.h>

#include "trace/foreign.h"

/* In the order in which a script sees their fields. */
enum event_scope {
    SCOPE_PAYLOAD,
    SCOPE_SPECIFIC,
    SCOPE_COMMON,
    SCOPE_PACKET,
    SCOPE_COUNT
};

/* Traces may share an event class, and differ in their environments. Each holds a reference. */
struct class_key {
    const bt_event_class *class;
    const bt_trace *trace;
};

struct known_class {
    struct class_key key;
    struct foreign_class *declared;
    size_t member_counts[SCOPE_COUNT];
    struct trace_event environment; /* the identities that all its events have */
};

/* Zero it, then set the trace. */
struct classes {
    struct trace *trace;
    struct map all;
    const struct known_class *recent[256];
};

/* Declares every class of the stream's trace, so that a script may name one that never happens. */
int classes_learn(struct classes *classes, const bt_stream *stream, struct error *err);

/* Declares the event's class if it is new. */
int classes_find(struct classes *classes, const bt_event *event, const struct known_class **out,
                 struct error *err);

void classes_release(struct classes *classes);

#endif
