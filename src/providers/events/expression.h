/*
 * expression.h - C expressions over one recorded event, in tracefs syntax.
 */
#ifndef DOWSE_PROVIDERS_EVENTS_EXPRESSION_H
#define DOWSE_PROVIDERS_EVENTS_EXPRESSION_H

#include "providers/events/arithmetic.h"
#include "providers/events/event.h"

enum expression_kind {
    EXPRESSION_CONSTANT,
    EXPRESSION_FIELD,
    EXPRESSION_ADDRESS,   /* of the field */
    EXPRESSION_EVALUATED, /* the next of the values that the program added to the event */
    EXPRESSION_SWAP,      /* of the bytes of an integer */
    EXPRESSION_LENGTH,    /* of an array, in bytes */
    EXPRESSION_SIZEOF,
    EXPRESSION_CAST,
    EXPRESSION_POINTER_CAST,
    EXPRESSION_INDEX,
    EXPRESSION_UNARY,
    EXPRESSION_BINARY,
    EXPRESSION_CHOICE,
    /* These make text. A list of { key, name } gives two operands for each entry. */
    EXPRESSION_PRINT_SYMBOLIC,
    EXPRESSION_PRINT_FLAGS,
    EXPRESSION_PRINT_HEX,
    EXPRESSION_PRINT_HEX_STRING,
    EXPRESSION_PRINT_ARRAY,
    EXPRESSION_PRINT_BITMASK,
};

struct expression {
    enum expression_kind kind;
    struct operand value; /* a constant; or the kind and size that a cast gives */
    const struct event_field *field;
    char operation[3];
    const struct expression *const *operands;
    size_t count;
    unsigned height;
};

/* Parsing (expression.c). The trees live in the arena, and have their constants folded. */

struct expression_parser {
    const struct event_description *event;
    const char *cursor;
    struct arena *arena;
    unsigned depth;
    uint64_t dumped;        /* as in struct event_description */
    bool failed;            /* the text was not understood */
    const char *stopped_at; /* where that was found */
    bool reads_program;     /* it was understood, but follows a pointer that leaves the event */
    bool out_of_memory;
};

/* Whether it stands for bytes that dowse has, as against a number or an address in the program. */
bool expression_has_bytes(const struct expression *expression);

/* Notes that an array of char is printed as bytes, so that a recording keeps all of it. */
void expression_note_dumped(struct expression_parser *parser, const struct expression *bytes);

/* Parses up to a comma or a closing bracket. Never returns NULL. */
const struct expression *expression_parse(struct expression_parser *parser);

/* The same, after a comma. */
const struct expression *expression_parse_next(struct expression_parser *parser);

/* Evaluating (evaluate.c). */

struct evaluator {
    const uint8_t *data; /* at least the event's fixed part */
    size_t size;
    struct bytes values;  /* that the program evaluated, and that are yet to be taken */
    bool wants_type;      /* and no value: this is the branch of a choice that is not taken */
    struct arena strings; /* that were made on the way; the caller releases them */
};

struct operand evaluate(struct evaluator *evaluator, const struct expression *expression);
struct operand evaluate_field(const struct evaluator *evaluator, const struct event_field *field);

/* Appends an expression that is a string. Returns false, having appended anything, if it is not. */
bool evaluate_string(struct evaluator *evaluator, const struct expression *expression,
                     struct text *out);

void evaluate_hex(struct operand bytes, uint64_t count, const char *separator, struct text *out);

#endif
