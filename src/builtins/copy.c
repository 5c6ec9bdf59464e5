/*
 * The built-ins that allocate scratch space, and copy to and from the traced process.
 */
#include <sys/uio.h>

#include "builtins/call.h"
#include "runtime/firing.h"
#include "runtime/system.h"

uint64_t builtin_alloca_1(struct dowse_call *call, uint64_t size)
{
    return firing_allocate(call->firing, size);
}

bool builtin_bcopy_3(struct dowse_call *call, uint64_t from, uint64_t to, uint64_t size)
{
    if (!builtin_fits_scratch(call, to, size, call->firing->scratch_used))
        return false;
    return firing_read(call->firing, firing_borrow(call->firing, to, size, ACCESS_WRITE), from,
                       size);
}

bool builtin_copyinstr_2(struct dowse_call *call, uint64_t from, uint64_t limit)
{
    if (limit >= call->room)
        limit = call->room - 1;

    int64_t length = firing_read_string(call->firing, call->result, from, limit + 1);

    call->length = length < 0 ? 0 : (uint32_t)length;
    return length >= 0;
}

/* The kernel does the writing, so that a bad or read-only address is a fault and not a crash. */
static bool write_program(struct dowse_call *call, const void *from, uint64_t to, uint64_t size)
{
    struct iovec local = {(void *)from, size};
    struct iovec remote = {(void *)to, size};

    if (!firing_may_call_system(call->firing))
        return false;
    return system_call(SYS_process_vm_writev, (uint64_t)system_call(SYS_gettid, 0),
                       (uintptr_t)&local, 1, (uintptr_t)&remote, 1) == (int64_t)size ||
           dowse_fault(call, FAULT_BAD_ADDRESS, to);
}

bool builtin_copyout_3(struct dowse_call *call, uint64_t from, uint64_t to, uint64_t size)
{
    const void *bytes = firing_borrow(call->firing, from, size, ACCESS_READ);

    return bytes && write_program(call, bytes, to, size);
}

bool builtin_copyoutstr_3(struct dowse_call *call, const struct dowse_string *string, uint64_t to,
                          uint64_t size)
{
    if (size <= string->length)
        return write_program(call, string->bytes, to, size);
    return write_program(call, string->bytes, to, string->length) &&
           write_program(call, "", to + string->length, 1);
}
