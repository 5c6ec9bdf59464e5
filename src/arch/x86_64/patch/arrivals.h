/*
 * arrivals.h - every way in which control can reach a routine's instructions.
 */
#ifndef DOWSE_ARCH_X86_64_PATCH_ARRIVALS_H
#define DOWSE_ARCH_X86_64_PATCH_ARRIVALS_H

#include "arch/x86_64/patch/routine.h"

/*
 * Marks each instruction as pinned, a target or dead, lists the direct jumps that arrive, and
 * verifies the routine. Returns 0 or -ENOMEM.
 */
int arrivals_find(struct routine *routine);

/* The direct jumps to one instruction. */
const struct arrival *arrivals_at(const struct routine *routine, uint64_t address, size_t *count);

#endif
