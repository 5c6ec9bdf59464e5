/*
 * dump.h - shows memory: in hexadecimal for tracemem(), and by its type for print().
 */
#ifndef DOWSE_OUTPUT_TEXT_DUMP_H
#define DOWSE_OUTPUT_TEXT_DUMP_H

#include <stdint.h>

#include "base/text.h"
#include "output/value.h"
#include "types/type.h"

/* Shows `shown` bytes, of which those past `size` are zero. Starts and ends with a newline. */
void dump_bytes(struct text *out, const char *bytes, size_t size, size_t shown);

/* How many bytes a tracemem() with these values shows. */
size_t dump_traced_size(const struct dif_action *action, const struct value *values);

/* Shows a value that has a type on one line, as C writes an initialiser. */
void dump_value(struct text *out, const struct value *value);

/* Whether the type, which may be NULL, is an array of char, and these bytes of it read as text. */
bool dump_is_text(const struct type *type, const char *bytes);

/* What a print() with these values shows. A limit that is not positive is none. */
void dump_printed(struct text *out, const struct value *values, int64_t limit);

#endif
