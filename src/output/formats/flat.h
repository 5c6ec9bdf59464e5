/*
 * flat.h - a record or a row of an aggregation as a list of named columns, for SQL and its like.
 *
 * A value takes the name that its format gives it, as in a recording, and is otherwise fieldN.
 * No two names are alike, even if case is ignored. Running out of memory fails `bytes`.
 */
#ifndef DOWSE_OUTPUT_FORMATS_FLAT_H
#define DOWSE_OUTPUT_FORMATS_FLAT_H

#include "base/map.h"
#include "output/output.h"

enum flat_kind {
    FLAT_NULL,
    FLAT_NUMBER,
    FLAT_FLOAT, /* a number that had only the precision of a float */
    FLAT_TEXT,  /* not always UTF-8 */
    FLAT_STACK, /* text with a line for each frame */
    FLAT_BYTES,
    FLAT_JSON, /* an array */
};

/* `name` and `start` are offsets into the row's bytes. */
struct flat_column {
    struct figure number;
    enum flat_kind kind;
    size_t name;
    size_t start;
    size_t size;
};

/* Zero it first. */
struct flat_row {
    VECTOR(struct flat_column) columns;
    struct text bytes;
    const char *const *reserved; /* names that no column takes, ending with NULL */

    uint32_t field_count;
    const char *next_name; /* which the last format left for the next value */
    size_t next_name_length;
    struct text name;
    struct text payload;
    struct map event_classes; /* of TRACE_EVENTs, by probe id */
    struct arena arena;
};

void flat_start(struct flat_row *row, const char *const *reserved);
void flat_release(struct flat_row *row);

void flat_add_null(struct flat_row *row, const char *name);
void flat_add_number(struct flat_row *row, const char *name, struct figure number);
void flat_add_text(struct flat_row *row, const char *name, const char *text, size_t size);

/* The values of an action at this probe. A whole TRACE_EVENT becomes its fields. */
void flat_add_action(struct flat_row *row, const struct probe *probe,
                     const struct dif_action *action, const struct value *values);

/* The event that a source stands at. A member `y` of a struct `x` is the column x_y. */
void flat_add_event(struct flat_row *row, struct trace_source *source);

/* As key0, key1 and so on. With no `keys`, the columns are null. */
void flat_add_keys(struct flat_row *row, const struct value *keys, size_t count);

static inline const char *flat_name(const struct flat_row *row, const struct flat_column *column)
{
    return row->bytes.data + column->name;
}

/*
 * Appends a name for the probe that is the same in every process: "work:entry", "shop:sale" or
 * "syscall:read:return". `pid` is the process in which it fired.
 */
void flat_name_event(struct text *out, const struct probe *probe, uint32_t pid);

#endif
