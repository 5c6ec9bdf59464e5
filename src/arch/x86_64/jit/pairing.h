/*
 * pairing.h - agent/calls.h's usual case, in line: a call that is alone in its chain.
 *
 * Each runs inside a firing, changes rax, rcx and rdx, and jumps to `unusual` with nothing done in
 * any other case. `stack` is the memory at the program's stack pointer.
 */
#ifndef DOWSE_ARCH_X86_64_JIT_PAIRING_H
#define DOWSE_ARCH_X86_64_JIT_PAIRING_H

#include "arch/x86_64/jit/translator.h"

struct pairing {
    struct assembler *assembler;
    const struct layout *layout;
    struct operand stack;
    struct operand hook_word;
    uint32_t unusual;
};

/* As calls_enter. Both leave the firing's `entry` at the call's values. */
void pairing_enter(const struct pairing *pairing);

/* As calls_leave, where the only call that ends is of the site's owner. */
void pairing_leave(const struct pairing *pairing);

/* Checks that no call that was remembered ends here. */
void pairing_expect_none(const struct pairing *pairing);

#endif
