/*
 * The copying built-ins that are made of alloca, bcopy and copyinstr, which each engine has.
 */
#include "builtins/call.h"
#include "runtime/address.h"

bool builtin_fits_scratch(struct dowse_call *call, uint64_t to, uint64_t size, uint64_t used)
{
    uint64_t offset = to - address_make(REGION_SCRATCH, 0);

    if (offset > used || (offset == used && size > 0))
        return dowse_fault(call, FAULT_BAD_ADDRESS, to);
    return size <= used - offset || dowse_fault(call, FAULT_BAD_SIZE, size);
}

bool builtin_copyinto_3(struct dowse_call *call, uint64_t from, uint64_t size, uint64_t to)
{
    return builtin_bcopy_3(call, from, to, size);
}

uint64_t builtin_copyin_2(struct dowse_call *call, uint64_t from, uint64_t size)
{
    uint64_t to = builtin_alloca_1(call, size);

    return to && builtin_copyinto_3(call, from, size, to) ? to : 0;
}

bool builtin_copyinstr_1(struct dowse_call *call, uint64_t from)
{
    return builtin_copyinstr_2(call, from, UINT64_MAX);
}

bool builtin_trycopyinstr_2(struct dowse_call *call, uint64_t from,
                            const struct dowse_string *otherwise)
{
    if (builtin_copyinstr_1(call, from))
        return true;
    dowse_forget_fault(call);
    dowse_append(call, otherwise, 0, dowse_length(otherwise));
    return true;
}
