/*
 * expression.h - translates DWARF's stack machine into DIF.
 */
#ifndef DOWSE_DEBUGINFO_EXPRESSION_H
#define DOWSE_DEBUGINFO_EXPRESSION_H

#include "debuginfo/code.h"
#include "dif/fetch.h"

/* An expression, or one piece of one. */
struct steps {
    Dwarf_Attribute *attribute;
    Dwarf_Op *items;
    size_t count;
};

/* What the steps leave on top of their stack at the site; or NULL if that cannot be found. */
const struct fetch *expression_translate(struct debuginfo *info, const struct site *site,
                                         struct steps steps);

/* Whether the steps only name a register, and its number. */
bool expression_is_register(struct steps steps, uint64_t *number);

#endif
