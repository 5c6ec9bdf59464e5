/*
 * registers.h - emits the code that finds a probe's arguments in the kernel's struct pt_regs.
 */
#ifndef DOWSE_ENGINE_KERNEL_REGISTERS_H
#define DOWSE_ENGINE_KERNEL_REGISTERS_H

#include "arch/arch.h"
#include "codegen/bpf/site.h"

#define REGISTERS_ARE_KNOWN ARCH_IS_DESCRIBED

enum {
    WORD_SIZE = 8,
};

/* Offsets in struct pt_regs: of a general register, by DWARF's number, and of the others. */
#define PT_REGISTER(number) ((int16_t)(arch_saved_index(number) * WORD_SIZE))
#define PT_SP PT_REGISTER(ARCH_STACK_POINTER)
#define PT_IP (ARCH_SAVED_PC * WORD_SIZE)
#define PT_CALL_NUMBER (ARCH_SAVED_CALL_NUMBER * WORD_SIZE)

/* The offset of the register that holds a function's argument. */
static inline int16_t registers_argument(uint32_t index)
{
    static const uint8_t numbers[ARGUMENT_REGISTERS] = ARCH_FUNCTION_ARGUMENTS;

    return PT_REGISTER(numbers[index]);
}

/* Offsets from EBPF_FIRING. */
static inline int16_t argument_at(uint32_t index)
{
    return (int16_t)(EBPF_AT(arguments) + (int)index * WORD_SIZE);
}

static inline int16_t entry_argument_at(uint32_t index)
{
    return (int16_t)(EBPF_AT(entry.arguments) + (int)index * WORD_SIZE);
}

/* Copies a word into the firing, through r0. */
void registers_copy(struct ebpf_code *code, int16_t to, uint8_t base, int16_t offset);

/* Copies the registers that hold a function's arguments. */
void registers_copy_arguments(struct ebpf_code *code);

/* r0 = the unsigned integer of `size` bytes at r3, or 0. r1 is negative if it can't be read. */
void registers_read(struct ebpf_code *code, enum bpf_func_id helper, unsigned size);

/*
 * A site's `select`, where an attachment's cookie has the probe's index in its low half and a
 * detail in its high half. It leaves the index in r8 too, and the detail in r9.
 */
void select_by_cookie(struct ebpf_code *code, uint32_t ignore, void *context);

static inline uint64_t cookie_make(size_t index, uint32_t detail)
{
    return (uint64_t)detail << 32 | index;
}

/* After select_by_cookie, at a function's first instruction. A call is known by its index too. */
void registers_at_entry(struct ebpf_code *code);

/* The same at a return, but for arg0. `has_returned` is false at the return instruction itself. */
void registers_at_return(struct ebpf_code *code, bool has_returned);

#endif
