/*
 * field_name.h - finds the name that a format gives to a value, as in printf("size=%d", n).
 */
#ifndef DOWSE_OUTPUT_FIELD_NAME_H
#define DOWSE_OUTPUT_FIELD_NAME_H

#include "base/format.h"

/* Borrows the word before the "=" or ":" that ends the part's literal. Its length may be 0. */
const char *field_name_find(const struct format_part *part, size_t *length);

#endif
