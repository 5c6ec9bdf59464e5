/*
 * type.h - one model of C's types, whether D declared them or debug information did.
 *
 * A type never changes once it is complete. The data model is LP64, little-endian.
 */
#ifndef DOWSE_TYPES_TYPE_H
#define DOWSE_TYPES_TYPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/text.h"

/* The size of the largest type that a script may declare. */
#define TYPE_MAX_SIZE (UINT64_C(1) << 40)

enum type_kind {
    TYPE_VOID,
    TYPE_INTEGER,
    TYPE_FLOAT,
    TYPE_ENUM,
    TYPE_POINTER,
    TYPE_ARRAY,
    TYPE_STRUCT,
    TYPE_UNION,
    TYPE_FUNCTION,
    TYPE_TYPEDEF,
    TYPE_QUALIFIER, /* its name is "const", "volatile" or "restrict" */
    TYPE_STRING,    /* D's string: its size is that of the longest one, with its NUL */
    TYPE_FRAMES,    /* D's stacks and symbols: a struct frames */
};

struct type_member {
    const char *name; /* NULL for an anonymous struct or union, or padding bits */
    const struct type *type;
    uint64_t bit_offset; /* from the start of the struct, least significant bit first */
    uint32_t bit_size;   /* 0 unless it is a bit-field */
    bool is_base;        /* a base class in C++, which has no name */
};

/* A base class whose offset differs from object to object. */
struct type_virtual_base {
    const struct type *type;
    int64_t slot; /* of the word that holds the offset, from where the object's first word points */
};

struct type_enumerator {
    const char *name;
    int64_t value;
};

/* A typedef or a qualifier has only a name and a target: see type_resolve. */
struct type {
    enum type_kind kind;
    const char *name; /* "unsigned int", a typedef's name or a bare tag; may be NULL */
    uint64_t size;
    uint32_t alignment;
    bool is_signed;
    bool is_incomplete; /* a struct, union or enum that was only named; an array of no length */
    bool is_reference;  /* POINTER: it is one of C++'s references */
    bool is_variadic;   /* FUNCTION */
    uint8_t first_size; /* INTEGER: of the type that it was widened from, or 0: see type_widened */
    bool only_counts;   /* INTEGER: likewise */

    /* What is pointed at, an array's element, a function's result or what an alias stands for. */
    const struct type *target;

    uint64_t count;                            /* of elements, members or enumerators */
    const struct type_member *members;         /* STRUCT, UNION; a FUNCTION's parameters */
    const struct type_enumerator *enumerators; /* ENUM */

    const struct type_virtual_base *virtual_bases; /* STRUCT: the direct ones */
    uint64_t virtual_base_count;
};

/* TYPE_BASIC(NAME, name in C, kind, size, is signed) */
#define TYPE_BASICS(TYPE_BASIC)                                             \
    TYPE_BASIC(VOID, "void", VOID, 0, false)                                \
    TYPE_BASIC(BOOL, "_Bool", INTEGER, 1, false)                            \
    TYPE_BASIC(CHAR, "char", INTEGER, 1, true)                              \
    TYPE_BASIC(SIGNED_CHAR, "signed char", INTEGER, 1, true)                \
    TYPE_BASIC(UNSIGNED_CHAR, "unsigned char", INTEGER, 1, false)           \
    TYPE_BASIC(SHORT, "short", INTEGER, 2, true)                            \
    TYPE_BASIC(UNSIGNED_SHORT, "unsigned short", INTEGER, 2, false)         \
    TYPE_BASIC(INT, "int", INTEGER, 4, true)                                \
    TYPE_BASIC(UNSIGNED_INT, "unsigned int", INTEGER, 4, false)             \
    TYPE_BASIC(LONG, "long", INTEGER, 8, true)                              \
    TYPE_BASIC(UNSIGNED_LONG, "unsigned long", INTEGER, 8, false)           \
    TYPE_BASIC(LONG_LONG, "long long", INTEGER, 8, true)                    \
    TYPE_BASIC(UNSIGNED_LONG_LONG, "unsigned long long", INTEGER, 8, false) \
    TYPE_BASIC(FLOAT, "float", FLOAT, 4, false)                             \
    TYPE_BASIC(DOUBLE, "double", FLOAT, 8, false)                           \
    TYPE_BASIC(LONG_DOUBLE, "long double", FLOAT, 16, false)

enum type_basic {
#define TYPE_BASIC(NAME, name, kind, size, is_signed) BASIC_##NAME,
    TYPE_BASICS(TYPE_BASIC)
#undef TYPE_BASIC
    BASIC_COUNT
};

const struct type *type_basic(enum type_basic basic);

/* The plain integer type of 1, 2, 4 or 8 bytes. */
const struct type *type_integer(uint64_t size, bool is_signed);

/*
 * A 64-bit integer that is printed in the same columns as one of `first_size` bytes. One that
 * `only_counts` is never given a wider value, so %x shows -1 with the narrow type's digits.
 */
const struct type *type_widened(uint64_t first_size, bool is_signed, bool only_counts);

/* Each of these makes a type in the arena, or returns NULL when memory runs out. */
struct type *type_create(struct arena *arena, enum type_kind kind, const char *name);
const struct type *type_pointer(struct arena *arena, const struct type *target);
const struct type *type_array(struct arena *arena, const struct type *element, uint64_t count);
const struct type *type_string(struct arena *arena, uint32_t strsize);
const struct type *type_alias(struct arena *arena, enum type_kind kind, const char *name,
                              const struct type *target);

/*
 * Completes a struct or a union, placing its members as the x86-64 ABI does. It keeps `members`. A
 * member with no name, no bits and an integer type is a zero-width bit-field.
 */
void type_lay_out(struct type *type, struct type_member *members, size_t count);

/* Looks through typedefs and qualifiers. Every question below does so first. */
const struct type *type_resolve(const struct type *type);

enum type_kind type_kind(const struct type *type);
uint64_t type_size(const struct type *type);
bool type_is_signed(const struct type *type);
bool type_is_integer(const struct type *type); /* enums too */
bool type_is_record(const struct type *type);  /* a struct or a union */
bool type_is_boolean(const struct type *type);
bool type_is_char(const struct type *type); /* any one-byte integer but a _Bool */

/*
 * Whether both describe the same thing. Tagged types from different sources match by tag,
 * unless they put a member in different places.
 */
bool type_equal(const struct type *left, const struct type *right);

/* Looks into anonymous members too; the offset is from the start of `type`. */
bool type_find_member(const struct type *type, const char *name, struct type_member *out);

/* Returns NULL where no enumerator has the value. */
const char *type_enumerator_name(const struct type *type, int64_t value);

/* Appends the type as a cast spells it, such as "struct node *" or "char [8]". */
void type_spell(const struct type *type, struct text *out);

/* The same, around a name if there is one: "int (*compare)(void *)". */
void type_spell_declaration(const struct type *type, const char *name, struct text *out);

#endif
