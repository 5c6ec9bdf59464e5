/*
 * names.h - spells addresses as DTrace does: module`function+0x1c.
 */
#ifndef DOWSE_OUTPUT_NAMES_H
#define DOWSE_OUTPUT_NAMES_H

#include <stdint.h>

#include "base/text.h"

struct address_name;
struct space;

enum name_detail {
    NAME_MODULE,
    NAME_FUNCTION,
    NAME_ADDRESS,
    NAME_RETURN_ADDRESS, /* belongs to the call before it, which may end its function */
    NAME_UNRESOLVED,     /* the module and the address */
};

/* Appends one line's worth, with no newline. `space` may be NULL. */
void names_append(struct text *out, struct space *space, uint64_t address, enum name_detail detail);

/* The same, given what the address is called; or for a return address, the byte before it. */
void names_append_known(struct text *out, const struct address_name *name, uint64_t address,
                        enum name_detail detail);

/* Appends a name from a program's files, which may hold anything, with no newline. */
void names_append_text(struct text *out, const char *name);

#endif
