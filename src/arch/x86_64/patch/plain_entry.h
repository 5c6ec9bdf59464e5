/*
 * plain_entry.h - hooks the entry of a function without decoding the rest of it.
 *
 * Most functions start with a compiler's prologue, into which nothing jumps. Decoding all of a
 * large program to learn that takes seconds, and hundreds of megabytes. So where the bytes alone
 * show that nothing can arrive there, the routine holds only those instructions, until some other
 * step asks for it.
 */
#ifndef DOWSE_ARCH_X86_64_PATCH_PLAIN_ENTRY_H
#define DOWSE_ARCH_X86_64_PATCH_PLAIN_ENTRY_H

#include "arch/x86_64/patch/routine.h"

/* Makes such a routine. *out is NULL if the entry is not plain. Returns 0 or -ENOMEM. */
int plain_entry_at(struct code *code, uint64_t function, struct routine **out);

#endif
