/*
 * program.h - a compiled script: DIF objects, and the tables that they and the consumer share.
 *
 * The compiler owns all of it. While tracing, a program only grows, so an index stays valid.
 */
#ifndef DOWSE_DIF_PROGRAM_H
#define DOWSE_DIF_PROGRAM_H

#include <stdbool.h>
#include <stdint.h>

#include "base/format.h"
#include "base/text.h"
#include "base/vector.h"
#include "builtins/builtin.h"
#include "dif/instruction.h"
#include "runtime/address.h"
#include "runtime/aggregating.h"
#include "runtime/encoding.h"
#include "runtime/variable_ids.h"

struct dif_inputs;
struct signature;
struct type;

/* What a recorded value means to the consumer. */
enum dif_field_kind {
    DIF_FIELD_INTEGER,
    DIF_FIELD_FLOAT,      /* the bits of a float or a double */
    DIF_FIELD_PROBE_NAME, /* a probe's id, standing for one of its four names */
    DIF_FIELD_CONSTANT,   /* a string literal */
    DIF_FIELD_STRING,
    DIF_FIELD_BYTES,   /* a struct, a union, an array or raw memory */
    DIF_FIELD_STACK,   /* stack(), ustack() */
    DIF_FIELD_SYMBOL,  /* func(), sym(), ufunc(), usym() */
    DIF_FIELD_MODULE,  /* mod(), umod() */
    DIF_FIELD_ADDRESS, /* uaddr() */
    DIF_FIELD_EVENT,   /* all of the event that fired */
};

/* One value in a record or a key. */
struct dif_field {
    enum dif_field_kind kind;
    uint32_t size; /* as enum encoding defines it */
    bool is_signed;
    enum variable_id name_part;      /* PROBE_NAME: VARIABLE_PROBEPROV to VARIABLE_PROBENAME */
    const char *text;                /* CONSTANT */
    const struct type *type;         /* may be NULL */
    const struct signature *printer; /* EVENT, and maybe BYTES: what makes text of them */
};

static inline enum encoding dif_field_encoding(const struct dif_field *field)
{
    switch (field->kind) {
    case DIF_FIELD_INTEGER:
    case DIF_FIELD_FLOAT:
    case DIF_FIELD_PROBE_NAME:
        return ENCODE_INTEGER;
    case DIF_FIELD_CONSTANT:
        return ENCODE_NOTHING;
    case DIF_FIELD_STRING:
        return ENCODE_STRING;
    case DIF_FIELD_BYTES:
        return ENCODE_BYTES;
    case DIF_FIELD_EVENT:
        return ENCODE_EVENT;
    default:
        return ENCODE_FRAMES;
    }
}

/* Each field but a constant takes one operand. Addresses must be D's own. */
struct dif_fields {
    const struct dif_field *items;
    uint32_t count;
};

/* Whether every field that takes an operand takes an integer. */
static inline bool dif_fields_are_integers(const struct dif_fields *fields)
{
    for (uint32_t i = 0; i < fields->count; i++)
        if (dif_field_encoding(&fields->items[i]) > ENCODE_INTEGER)
            return false;
    return true;
}

/* What the consumer does with an action's fields. */
enum dif_action_kind {
    DIF_ACTION_TRACE,       /* one field of any kind; also stack(), usym() and the like */
    DIF_ACTION_TRACEMEM,    /* bytes, then perhaps how many of them to show */
    DIF_ACTION_PRINT,       /* the address as an integer, then the value, which has a type */
    DIF_ACTION_PRINTF,      /* a format; a field for each conversion and each `*` */
    DIF_ACTION_SYSTEM,      /* as PRINTF */
    DIF_ACTION_FREOPEN,     /* as PRINTF */
    DIF_ACTION_PRINTA,      /* aggregations, and perhaps a format */
    DIF_ACTION_CLEAR,       /* one aggregation */
    DIF_ACTION_TRUNC,       /* one aggregation; a signed count */
    DIF_ACTION_NORMALIZE,   /* one aggregation; a divisor */
    DIF_ACTION_DENORMALIZE, /* one aggregation */
    DIF_ACTION_FTRUNCATE,
    DIF_ACTION_SETOPT, /* a name, then perhaps a value */
    DIF_ACTION_EXIT,   /* the status; the exit instruction is what stops tracing */
};

struct dif_action {
    enum dif_action_kind kind;
    struct dif_fields fields;
    const struct format *format;
    const uint32_t *aggregations; /* indices into the program's */
    uint32_t aggregation_count;
};

struct dif_aggregation {
    const char *name; /* without the @ */
    struct aggregating how;
    struct dif_fields keys; /* as first written */
};

/*
 * One way of updating an aggregation. Updates may encode a key differently (a literal here, a
 * probe's name there); the consumer merges keys by value.
 */
struct dif_update {
    uint32_t aggregation;
    struct dif_fields keys;
};

enum dif_scope {
    DIF_SCOPE_GLOBAL,
    DIF_SCOPE_THREAD,
    DIF_SCOPE_LOCAL
};

static inline enum region dif_scope_region(enum dif_scope scope)
{
    if (scope == DIF_SCOPE_GLOBAL)
        return REGION_GLOBAL;
    return scope == DIF_SCOPE_THREAD ? REGION_THREAD : REGION_LOCAL;
}

struct dif_variable {
    const char *name;
    enum dif_scope scope;
    struct dif_field value; /* INTEGER, FLOAT, STRING or BYTES */
    struct dif_fields keys; /* an associative array has some: INTEGER, STRING, BYTES or frames */
    uint32_t offset;        /* the rest live here in their scope's region, aligned if integers */
};

/* Where a statement's code starts, so that a fault can be placed in the script. */
struct dif_line {
    uint32_t instruction;
    uint32_t line;
    uint32_t action; /* counted from 1; 0 is the predicate */
};

/*
 * One clause.
 *
 * A clause that `records` makes one record each time it returns non-zero, unless it is
 * `conditional` and ran no action. A record is a run of actions: each is a 16-bit index into
 * `actions`, then its fields. An engine may leave out the indices of a compact one (compact.h).
 */
struct dif_object {
    uint32_t clause; /* its place in the script, from 0 */
    const char *file;
    uint32_t *code;
    uint32_t length;
    uint32_t predicate_length; /* the leading instructions that are the predicate */
    uint64_t *integers;
    uint32_t integer_count;
    uint32_t *strings; /* offsets into the program's string table */
    uint32_t string_count;
    const struct dif_action *actions;
    uint32_t action_count;
    struct dif_line *lines; /* ascending */
    uint32_t line_count;
    uint32_t temporary_size; /* bytes of REGION_TEMPORARY */
    bool records;
    bool conditional;
    bool is_filled; /* its body was empty, and was given one that records the probe's fields */
    const struct dif_inputs *kept_inputs; /* what an epilogue records (reads.h); otherwise NULL */
};

struct dif_program {
    VECTOR(struct dif_object *) objects;
    VECTOR(struct dif_variable) variables; /* a variable's id is VARIABLE_FIRST_USER + its index */
    VECTOR(struct dif_aggregation) aggregations;
    VECTOR(struct dif_update) updates;
    VECTOR(const struct builtin *) imports; /* the functions of modules, a module at a time */
    struct text strings;                    /* NUL-terminated literals */
    uint32_t global_size;
    uint32_t thread_size;
    uint32_t local_size;
    uint32_t strsize; /* the longest string; a buffer for one has a byte more */
    /* Some clause uses a string as an address, as in s[i], and so may look past its NUL. */
    bool addresses_strings;
};

/* What a call's id names, or NULL. */
static inline const struct builtin *dif_builtin(const struct dif_program *program, uint32_t id)
{
    uint32_t import = id - BUILTIN_FIRST_IMPORT;

    return import < program->imports.count ? program->imports.items[import] : builtin_get(id);
}

#endif
