/*
 * fields.h - Babeltrace's field classes as shapes, and its fields as items.
 */
#ifndef DOWSE_BABELTRACE_FIELDS_H
#define DOWSE_BABELTRACE_FIELDS_H

#include <babeltrace2/babeltrace.h>

#include "trace/shape.h"

/* Copies the class into the arena. Returns 0, -ENOMEM, or -E2BIG if it is nested too deeply. */
int fields_shape(const bt_field_class *class, struct arena *arena, struct shape **out);

struct field_viewer {
    trace_visitor *visit;
    void *context;
    struct text *scratch;
};

/* `shape` is that of the field's class. */
void fields_view(const struct field_viewer *viewer, const bt_field *field,
                 const struct shape *shape, const char *name);

/* The bits of a field whose shape is a number's. */
uint64_t fields_number(const bt_field *field, const struct shape *shape);

#endif
