/*
 * The built-ins behind stack(), ustack(), sym(), usym() and their kin.
 */
#include "builtins/call.h"
#include "builtins/python.h"
#include "runtime/firing.h"

enum {
    KERNEL_SPACE = 0
};

/* Lends the result, empty and with room for `limit` addresses, or returns NULL. */
static struct frames *start_frames(struct dowse_call *call, uint32_t space, uint32_t limit)
{
    struct frames *frames =
        firing_borrow(call->firing, call->buffer,
                      sizeof(struct frames) + (uint64_t)limit * sizeof(uint64_t), ACCESS_WRITE);

    if (!frames || (uintptr_t)frames % _Alignof(struct frames) != 0) {
        dowse_fault(call, FAULT_BAD_ADDRESS, call->buffer);
        return NULL;
    }
    frames->count = 0;
    frames->space = space;
    return frames;
}

/* A probe in a process interrupts no kernel code, so there the kernel's stack is empty. */
bool builtin_kernel_stack_1(struct dowse_call *call, uint32_t limit)
{
    return start_frames(call, KERNEL_SPACE, limit) != NULL;
}

bool builtin_user_stack_1(struct dowse_call *call, uint32_t limit)
{
    struct frames *frames = start_frames(call, call->firing->environment->space, limit);
    uint32_t depth;

    if (!frames)
        return false;
    depth = firing_user_stack(call->firing, frames->addresses, limit);
    frames->count = depth < limit ? depth : limit;
    return true;
}

uint64_t builtin_peek(struct dowse_call *call, uint64_t address)
{
    uint64_t word;

    return !address_is_own(address) && firing_try_read(call->firing, &word, address, sizeof(word))
               ? word
               : 0;
}

void builtin_set_result_word(struct dowse_call *call, uint64_t index, uint64_t word)
{
    void *to = firing_borrow(call->firing, call->buffer + index * sizeof(word), sizeof(word),
                             ACCESS_WRITE);

    if (to)
        __builtin_memcpy(to, &word, sizeof(word));
}

static bool yield_address(struct dowse_call *call, uint32_t space, uint64_t address)
{
    struct frames *frames = start_frames(call, space, 1);

    if (frames)
        frames->addresses[frames->count++] = address;
    return frames != NULL;
}

bool builtin_kernel_address_1(struct dowse_call *call, uint64_t address)
{
    return yield_address(call, KERNEL_SPACE, address);
}

bool builtin_user_address_1(struct dowse_call *call, uint64_t address)
{
    return yield_address(call, call->firing->environment->space, address);
}
