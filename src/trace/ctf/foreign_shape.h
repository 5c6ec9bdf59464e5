/*
 * foreign_shape.h - puts libbabeltrace2's field classes on the wire as shapes, and fields as
 * values.
 */
#ifndef DOWSE_TRACE_CTF_FOREIGN_SHAPE_H
#define DOWSE_TRACE_CTF_FOREIGN_SHAPE_H

#include <babeltrace2/babeltrace.h>

#include "trace/ctf/foreign_wire.h"

void foreign_put_shape(struct text *out, const char *name, enum identity identity,
                       const bt_field_class *class);

/* The start of a structure's shape. Its members' shapes must follow. */
void foreign_put_struct(struct text *out, uint64_t member_count);

/* `shape` is what was put for the field's class. */
void foreign_put_value(struct text *out, const struct shape *shape, const bt_field *field);

/* 0 for a structure that is NULL. */
uint64_t foreign_member_count(const bt_field_class *structure);

/* Borrows the member's class, and its name. */
const bt_field_class *foreign_member(const bt_field_class *structure, uint64_t index,
                                     const char **name);

#endif
