/*
 * functions.h - which of an object's functions a description's glob names.
 */
#ifndef DOWSE_PROVIDERS_FUNCTIONS_H
#define DOWSE_PROVIDERS_FUNCTIONS_H

#include "base/vector.h"
#include "symbols/clones.h"
#include "symbols/object.h"

struct named_function {
    uint64_t address; /* 0 for an IFUNC whose implementation cannot be found */
    const char *name; /* demangled */
    uint8_t obscurity;
    bool is_global;
    bool is_alias;         /* a weak name, which is expected to share its code */
    bool is_inlined;       /* the address is where a copy starts, inside another function */
    enum clone_kind clone; /* of its symbol */
    uint64_t resolver;     /* of the IFUNC that it implements, or 0 */
    const struct source_site *site; /* of an inlined copy that DWARF describes */
};

struct function_list {
    VECTOR(struct named_function) functions;
};

struct function_query {
    struct space *space;
    const struct object *object;
    const char *pattern;
    /* Also tries the symbols of a separate debug file, and C++ names without their scope. */
    bool is_wide;
    bool may_fetch; /* that file from debuginfod */
};

/*
 * Replaces the list with the matches, sorted by name. An address is listed once, under the best
 * known of its names that match. A pattern with no wildcard matches a function's clones too, and
 * they are listed under the function's name. Returns 0 or -ENOMEM.
 */
int functions_find(const struct function_query *query, struct function_list *list);

/* By name; and of one name, the function before its clones, and those before inlined copies. */
void functions_sort(struct function_list *list);

/* Whether a probe can be put on the symbol without naming it in full. */
bool symbol_is_function(const struct object *object, const struct symbol *symbol);

#endif
