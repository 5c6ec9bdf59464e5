/*
 * flags.h - whether the arithmetic flags matter at an address.
 */
#ifndef DOWSE_ARCH_X86_64_PATCH_FLAGS_H
#define DOWSE_ARCH_X86_64_PATCH_FLAGS_H

#include "symbols/object.h"

/* False only where every path overwrites each flag before it could read it. */
bool flags_may_be_live(const struct object *object, uint64_t address);

#endif
