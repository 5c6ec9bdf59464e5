/*
 * call_number.h - works out which system calls a syscall instruction can make.
 */
#ifndef DOWSE_ARCH_X86_64_PATCH_CALL_NUMBER_H
#define DOWSE_ARCH_X86_64_PATCH_CALL_NUMBER_H

#include "arch/x86_64/patch/routine.h"

struct possible_numbers {
    bool is_any; /* some path computes the number, or receives it from a caller */
    uint32_t items[8];
    size_t count;
};

/* Follows rax backwards along every path that reaches `call`. Returns 0 or -ENOMEM. */
int call_number_find(struct routine *routine, const struct instruction *call,
                     struct possible_numbers *out);

#endif
