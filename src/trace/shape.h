/*
 * shape.h - what another tracer's field looks like to a script, however the tracer encoded it.
 */
#ifndef DOWSE_TRACE_SHAPE_H
#define DOWSE_TRACE_SHAPE_H

#include "trace/trace.h"

enum {
    SHAPE_MOST_DEPTH = 64 /* of shapes within shapes; whoever makes a shape checks this */
};

enum shape_kind {
    SHAPE_SIGNED, /* the value of each kind up to SHAPE_DOUBLE fits in 64 bits */
    SHAPE_UNSIGNED,
    SHAPE_HEXADECIMAL,
    SHAPE_FLAGS, /* its labels' ranges are of bit numbers */
    SHAPE_BOOLEAN,
    SHAPE_FLOAT,
    SHAPE_DOUBLE,
    SHAPE_STRING,
    SHAPE_STRUCT,   /* each of its parts */
    SHAPE_ARRAY,    /* its one part, `length` times */
    SHAPE_SEQUENCE, /* its one part, as often as each event says */
    SHAPE_VARIANT,  /* one of its parts */
    SHAPE_OPTIONAL, /* its one part, or nothing */
};

struct shape_label {
    const char *name;
    uint64_t lower; /* both bounds are sign-extended for a signed integer */
    uint64_t upper;
};

struct shape {
    enum shape_kind kind;
    const char *name; /* NULL unless it is a part of a struct or a variant */
    uint64_t length;  /* a number's bits, or an array's elements */
    size_t label_count;
    const struct shape_label *labels;
    size_t part_count;
    struct shape **parts;
};

static inline bool shape_is_integer(const struct shape *shape)
{
    return shape->kind <= SHAPE_HEXADECIMAL;
}

/* Measured from the lower bound, signed ranges compare as unsigned ones do. */
static inline bool shape_label_covers(const struct shape_label *label, uint64_t value)
{
    return value - label->lower <= label->upper - label->lower;
}

/* The C type that holds a value of the shape. Returns NULL without memory. */
const struct type *shape_type(const struct shape *shape, struct arena *arena, uint32_t strsize);

/* Appends bytes that are equal for two shapes only if the shapes are equal. */
void shape_write_key(const struct shape *shape, struct text *out);

/* Describes a number, given its bits. The item may borrow from `scratch`. */
struct trace_item shape_number(const struct shape *shape, const char *name, uint64_t bits,
                               struct text *scratch);

/* Shows an optional field that has no value: as nothing, or as an empty struct in an array. */
static inline void shape_visit_absent(const char *name, trace_visitor *visit, void *context)
{
    if (name)
        return;
    visit(context, &(struct trace_item){.kind = TRACE_ITEM_STRUCT});
    visit(context, &(struct trace_item){.kind = TRACE_ITEM_STRUCT_END});
}

/* Stores the items of one field as a value of the field's shape_type. */
struct shape_loader {
    struct shape_frame {
        const struct type *type; /* NULL if there is no room for the items */
        uint8_t *to;
        uint64_t next; /* the member or element that comes next */
    } frames[SHAPE_MOST_DEPTH + 2];
    size_t depth;
};

/* Zeroes the value at `to`. Then visit the field with shape_load_item, and the loader as context.
 */
void shape_load_begin(struct shape_loader *loader, const struct type *type, uint8_t *to);
void shape_load_item(void *context, const struct trace_item *item);

#endif
