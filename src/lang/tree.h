/*
 * tree.h - a checked clause. Every conversion is explicit, and statements are void expressions.
 *
 * An integer, a pointer or a float is a value in a register, extended to 64 bits by its type.
 * Anything else is held by reference, as an address. A string's is one of D's own, or zero for
 * NULL.
 */
#ifndef DOWSE_LANG_TREE_H
#define DOWSE_LANG_TREE_H

#include "lang/compiler.h"

struct fetch;

/* Each comment lists the operands, then the other members that matter. */
enum expr_kind {
    EXPR_INTEGER,     /* value; for a floating-point type, its bits */
    EXPR_STRING,      /* text */
    EXPR_BUILTIN,     /* value: the variable's id */
    EXPR_FETCH,       /* fetch: a word that the site has */
    EXPR_GATHER,      /* words, which make up a value held by reference */
    EXPR_PARAMETER,   /* symbol */
    EXPR_VARIABLE,    /* symbol */
    EXPR_ELEMENT,     /* the keys; symbol */
    EXPR_DEREFERENCE, /* the pointer */
    EXPR_MEMBER,      /* a struct or union; value: the offset; bits, read as `via` */
    EXPR_SUBSCRIPT,   /* an array, the index; value: the bound to check, or 0 */
    EXPR_ADDRESS,     /* what lies in memory */
    EXPR_CONVERT,     /* a value, or an address that becomes a pointer */
    EXPR_COPY,        /* an address; value: the bytes to copy, or for a string the most */
    EXPR_ARITHMETIC,  /* the first value, then steps */
    EXPR_STEP,        /* the right operand; opcode, or a body with both at `symbol` */
    EXPR_COMPARE,     /* both sides; opcode: the branch taken when it holds */
    EXPR_AND,         /* conditions */
    EXPR_OR,          /* conditions */
    EXPR_SEQUENCE,    /* expressions, of which the last gives the value */
    EXPR_CONDITIONAL, /* the condition and both values */
    EXPR_ASSIGN,      /* the target, the value */
    EXPR_UPDATE,      /* the target, a step; value: whether it yields the old value */
    EXPR_CALL,        /* the arguments; value: the built-in's id */
    EXPR_BIND,        /* a value for each of the parameters at `symbol`; body */
    EXPR_TRANSLATION, /* the input; translator. It is void if it stands for a pointer. */
    EXPR_AGGREGATION, /* the mere name of one, which nothing can evaluate */
    EXPR_AGGREGATE,   /* the keys and values; value: the update's index */
    EXPR_RECORD,      /* the fields; action */
    EXPR_INSTRUCTION, /* its operand; opcode */
    EXPR_BLOCK,       /* statements */
    EXPR_IF,          /* as NODE_IF */
    EXPR_LOOP,        /* as NODE_LOOP */
    EXPR_BREAK,
    EXPR_CONTINUE,
};

/* A node has one parent, but a body, and the operands of an inline's copies, may be shared. */
struct expr {
    enum expr_kind kind;
    enum dif_opcode opcode;
    const struct type *type;
    struct location location;
    struct expr *first, *last, *next;
    uint32_t count;
    uint16_t depth;
    uint8_t bit_offset, bit_size;
    enum provenance provenance;
    bool has_effects; /* it may write to D's memory */
    uint64_t value;
    const struct expr *body;
    union {
        const char *text;
        uint64_t exact; /* INTEGER: the value before a signed overflow cut it, as DTrace folds */
        struct symbol *symbol;
        const struct fetch *fetch;
        const struct type *via; /* MEMBER: the unit that a bit-field is read in */
        const struct translator *translator;
        const struct dif_action *action;
    };
};

struct conversion {
    const struct node *definition; /* a MEMBER, around the value */
    const struct expr *member;     /* a MEMBER, which says where in the output it lies */
    const struct expr *value;      /* as check_stored_value gives it; NULL until it is checked */
    struct conversion *next;
};

struct translator {
    const struct type *output;
    struct symbol *input; /* the conversions' parameter */
    struct conversion *conversions;
    struct translator *next; /* with the same output */
};

struct clause {
    const struct expr *predicate; /* may be NULL */
    const struct expr *body;
};

struct expr *expr_create(struct compiler *compiler, enum expr_kind kind, const struct type *type,
                         struct location location);

/* Appends an operand. Returns the parent, or NULL if either is NULL. */
struct expr *expr_add(struct compiler *compiler, struct expr *parent, struct expr *operand);

/* As expr_add, for a shared part that the parent evaluates but does not list. */
struct expr *expr_inherit(struct compiler *compiler, struct expr *parent, const struct expr *part);

/* A node with one operand, at the operand's location. */
struct expr *expr_wrap(struct compiler *compiler, enum expr_kind kind, const struct type *type,
                       struct expr *operand);

/* A BIND of `parameters` around `body`. The caller adds their values. */
struct expr *expr_bind(struct compiler *compiler, struct symbol *parameters,
                       const struct expr *body, struct location location);

struct expr *expr_integer(struct compiler *compiler, const struct type *type, uint64_t value,
                          struct location location);

struct expr *expr_string(struct compiler *compiler, const char *text, struct location location);

/* Whether it is an integer constant. An unsigned one above INT64_MAX gives INT64_MAX. */
bool expr_constant(const struct expr *expr, int64_t *out);

bool expr_is_integer(const struct expr *expr);
bool expr_is_real(const struct expr *expr);
bool expr_is_number(const struct expr *expr); /* either of those */
bool expr_is_pointer(const struct expr *expr);
bool expr_is_scalar(const struct expr *expr);
bool expr_is_string(const struct expr *expr);
bool expr_is_null(const struct expr *expr);

/* An aggregation, or a pointer to translated data: a thing that has no value. */
bool expr_is_dynamic(const struct expr *expr);

/* Follows members and subscripts back to what holds them. */
const struct expr *expr_root(const struct expr *expr);

/* For a value held by reference: whether its address is sure to be one of D's own. */
bool expr_is_own(const struct expr *expr);

bool is_by_reference(const struct type *type);

/* Whether it is a string, or a pointer to or an array of char. */
bool is_text(const struct type *type);

/* Whether every value of one type is already right, as it lies in a register, for the other. */
bool converts_freely(const struct type *from, const struct type *to);

/* Names what an expression is, for a message. */
const char *expr_describe(struct compiler *compiler, const struct expr *expr);

#endif
