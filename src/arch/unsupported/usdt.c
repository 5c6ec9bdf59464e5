/*
 * usdt.c - stands in for the reader of USDT operands on an architecture that has none.
 */
#include "providers/operands.h"

/* NOLINTBEGIN(misc-unused-parameters) */
#pragma GCC diagnostic ignored "-Wunused-parameter"

const struct fetch *operand_parse(struct arena *arena, const struct object *object,
                                  const char *place, uint64_t size)
{
    return NULL;
}

/* NOLINTEND(misc-unused-parameters) */
