/*
 * debuginfo.h - what an object's DWARF says of its functions, types, enumerators and variables.
 *
 * Nothing is opened before the first question, and a unit is read when a question leads to it.
 * Answers live as long as the object.
 */
#ifndef DOWSE_DEBUGINFO_DEBUGINFO_H
#define DOWSE_DEBUGINFO_DEBUGINFO_H

#include "base/suggest.h"
#include "symbols/space.h"
#include "types/signature.h"

/*
 * The arguments of the function that starts at `address`, which is known by `name`. Always gives a
 * signature, and the same one each time. It may say only why nothing is known.
 */
int debuginfo_signature(const struct object *object, const char *name, uint64_t address,
                        bool at_return, const struct signature **out, struct error *err);

enum debug_name_kind {
    DEBUG_NAME_STRUCT, /* or a class */
    DEBUG_NAME_UNION,
    DEBUG_NAME_ENUM,
    DEBUG_NAME_TYPEDEF, /* in C++, the name of any type */
    DEBUG_NAME_ENUMERATOR,
    DEBUG_NAME_VARIABLE,
    DEBUG_NAME_PROTOTYPE,
};

struct debug_query {
    enum debug_name_kind kind;
    const char *name; /* in C++, with as much of its scope as is wanted: list::node */
    const char *file; /* the base name of the one source file to look in, or NULL */
    uint64_t near;    /* code whose own view of the name comes first, or 0 */
    bool is_only_near;
    bool may_fetch; /* whether debuginfod is worth asking */
};

struct debug_answer {
    const struct type *type;  /* NULL if there is no such name */
    uint64_t value;           /* an enumerator's value, or a variable's address */
    const struct fetch *base; /* what a thread-local variable's address counts from; or NULL */
};

/* Fails if the name means different things in different source files. */
int debuginfo_find(const struct object *object, const struct debug_query *query,
                   struct debug_answer *out, struct error *err);

/*
 * For a name that was not found: offers the object's names of that kind. Returns why it has none,
 * or NULL.
 */
const char *debuginfo_suggest(const struct object *object, enum debug_name_kind kind,
                              struct suggestions *suggestions);

#endif
