/*
 * foreign_fields.h - shapes as C types, and values on the wire as C values.
 *
 * A variant becomes a union, of which only the chosen member is filled in; an option becomes its
 * content, which is zero when absent; and a sequence becomes an array of `strsize` elements.
 */
#ifndef DOWSE_TRACE_CTF_FOREIGN_FIELDS_H
#define DOWSE_TRACE_CTF_FOREIGN_FIELDS_H

#include "trace/ctf/foreign_wire.h"
#include "trace/trace.h"

/* Returns NULL without memory. */
const struct type *foreign_type(const struct shape *shape, struct arena *arena, uint32_t strsize);

/* Each takes one value off the cursor. `type` is the shape's. */
void foreign_load(struct wire_cursor *cursor, const struct shape *shape, const struct type *type,
                  uint8_t *to);
void foreign_load_members(struct wire_cursor *cursor, const struct shape *shape,
                          const struct type *type, uint64_t omitted, uint8_t *to);
void foreign_visit(struct wire_cursor *cursor, const struct shape *shape, const char *name,
                   trace_visitor *visit, void *context);
void foreign_skip(struct wire_cursor *cursor, const struct shape *shape);

#endif
