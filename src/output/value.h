/*
 * value.h - decodes the fields of records and keys, which come from memory that we don't trust.
 */
#ifndef DOWSE_OUTPUT_VALUE_H
#define DOWSE_OUTPUT_VALUE_H

#include "base/options.h"
#include "dif/program.h"
#include "output/stack_names.h"
#include "output/value_context.h"

/*
 * A number, or bytes with no terminator. A probe's name, a symbol or a stack is already text, and
 * each frame of a stack ends with a newline.
 */
struct value {
    const struct dif_field *field;
    uint64_t integer;  /* extended by the field's sign; a float's bits */
    const char *bytes; /* NULL for a number */
    size_t size;
    const char *event; /* the bytes of a whole event, of which `bytes` is the text; or NULL */
    size_t event_size;
    const char *name; /* in libdowse, of a replayed event's field; otherwise NULL, as is `label` */
    const char *label;
};

/* Zero it, then set the context. */
struct decoder {
    const struct value_context *context;
    VECTOR(struct value) values;
    struct text names;
    struct stack_namer namer;
};

/*
 * Decodes `fields` at *cursor into the decoder's values, and moves the cursor past them. They last
 * until the next call, and may point into the input. Returns 0, -EBADMSG or -ENOMEM.
 */
int decoder_read(struct decoder *decoder, const struct dif_fields *fields, const uint8_t **cursor,
                 const uint8_t *end);

void decoder_release(struct decoder *decoder);

/* Borrows the address space with this number, or returns NULL. */
struct space *value_space(const struct value_context *context, uint32_t number);

/* The low `bits` of an integer, from 1 to 64, extended to 64. */
static inline uint64_t value_extend(uint64_t integer, unsigned bits, bool is_signed)
{
    unsigned spare = 64 - bits;

    return is_signed ? (uint64_t)((int64_t)(integer << spare) >> spare) : integer << spare >> spare;
}

/* The number that a float's or a double's bits stand for. */
double value_real(uint64_t bits, uint64_t size);

#endif
