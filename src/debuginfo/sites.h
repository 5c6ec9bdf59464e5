/*
 * sites.h - the instructions where source code starts: inlined copies and lines; and what is in
 * scope at any instruction.
 *
 * Sites live as long as the object, and the same question gives the same ones. Functions that
 * return an int return 0, -ENOMEM, or a visitor's negative result.
 */
#ifndef DOWSE_DEBUGINFO_SITES_H
#define DOWSE_DEBUGINFO_SITES_H

#include "symbols/space.h"
#include "types/signature.h"

struct source_site {
    uint64_t address;
    const char *name; /* an inlined copy's function, demangled; a line's file, with its folder */
    uint32_t line;    /* 0 unless it is a line's */
    uint32_t turn;    /* orders the sites at one address as the source does */
};

/* `wants` is asked about a site's name before the site is looked for. */
struct site_search {
    bool (*wants)(void *context, const char *name);
    int (*visit)(void *context, const struct source_site *site);
    void *context;
    bool may_fetch; /* whether debuginfod is worth asking */
};

/* Visits the entry of each inlined copy of the functions whose bare name is a word of `words`. */
int debuginfo_find_inlined(const struct object *object, const char *words,
                           const struct site_search *search);

/* Visits the sites of one line, or of every line if it is 0. */
int debuginfo_find_lines(const struct object *object, uint32_t line,
                         const struct site_search *search);

/* Why the object has no debug information, or NULL. */
const char *debuginfo_absence(const struct object *object);

/* Whether the debug information has the function that starts there, and so its inlined calls. */
bool debuginfo_has_function(const struct object *object, uint64_t address);

/* Another function of the source that gcc folded into this one, as their code was equal; or NULL.
 */
const char *debuginfo_find_folded(const struct object *object, uint64_t address);

/* Either may say only why nothing is known. */
struct scope {
    struct signature arguments; /* of the innermost function, as they are now */
    struct signature locals;    /* `named` has every variable in scope, parameters too */
};

/* What is in scope at a site; or with NULL for that, at any instruction. */
int debuginfo_scope(const struct object *object, const struct source_site *site, uint64_t address,
                    const struct scope **out, struct error *err);

#endif
