/*
 * tracepoints.h - between a TRACE_EVENT as a program lays it out, and as a recording does.
 */
#ifndef DOWSE_TRACE_RECORDER_TRACEPOINTS_H
#define DOWSE_TRACE_RECORDER_TRACEPOINTS_H

#include "base/arena.h"
#include "base/text.h"
#include "trace/event.h"

/* Fills in the fields and the print format of a class whose probe is an event. 0 or -ENOMEM. */
int tracepoint_describe(struct event_class *class, struct arena *arena);

/* Whether such a probe has fields, and each is one number that `args->` reads as it is recorded. */
bool tracepoint_has_only_numbers(const struct probe *probe);

/* Appends the payload for the bytes that such a probe recorded, unless they are too few. */
bool tracepoint_pack(const struct probe *probe, const char *bytes, size_t size, struct text *out);

/* What TP_printk needs to print a recorded class. Returns NULL without memory. */
const struct signature *tracepoint_printer(const struct event_class *class, struct arena *arena);

/* The payload has been measured. `scratch` may be NULL if it has no string or sequence. */
void tracepoint_print(const struct signature *printer, const char *payload, struct text *scratch,
                      struct text *out);

#endif
