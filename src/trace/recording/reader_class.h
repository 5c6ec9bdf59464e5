/*
 * reader_class.h - one class of a dowse recording: the size, type and values of its events.
 */
#ifndef DOWSE_TRACE_RECORDING_READER_CLASS_H
#define DOWSE_TRACE_RECORDING_READER_CLASS_H

#include "trace/event.h"
#include "trace/trace.h"

struct reader_class {
    struct trace_class base;
    bool varies;       /* it has a string or a sequence */
    size_t fixed_size; /* unless it varies */
};

/* Returns 0 or -ENOMEM. */
int reader_class_init(struct reader_class *class, const struct event_class *recorded,
                      int64_t clock_offset, struct arena *arena);

/* The size of the payload that starts at `bytes`; more than `available` if it does not end there.
 */
size_t reader_class_measure(const struct reader_class *class, const char *bytes, size_t available);

/* As a source's operations, for a payload that has been measured. */
const uint8_t *reader_class_load(const struct reader_class *class, const char *payload,
                                 uint8_t *buffer);
void recorded_fields_visit(const struct recorded_field *fields, size_t count, const char *payload,
                           trace_visitor *visit, void *context);

#endif
