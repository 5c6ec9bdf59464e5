/*
 * operands.h - reads the operands of a USDT note, which are in the architecture's assembly syntax.
 */
#ifndef DOWSE_PROVIDERS_OPERANDS_H
#define DOWSE_PROVIDERS_OPERANDS_H

#include "dif/fetch.h"

struct object;

/*
 * Takes one operand's place, such as -8(%rbp), and gives the value in its `size` low bytes. Returns
 * NULL if the place has an unknown form, or names a symbol that is stripped or ambiguous.
 */
const struct fetch *operand_parse(struct arena *arena, const struct object *object,
                                  const char *place, uint64_t size);

#endif
