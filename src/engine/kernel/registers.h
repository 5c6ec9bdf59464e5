/*
 * registers.h - emits the code that finds a probe's arguments in the kernel's struct pt_regs.
 */
#ifndef DOWSE_ENGINE_KERNEL_REGISTERS_H
#define DOWSE_ENGINE_KERNEL_REGISTERS_H

#include "codegen/bpf/site.h"

#ifdef __x86_64__
#define REGISTERS_ARE_KNOWN true
#else
#define REGISTERS_ARE_KNOWN false
#endif

/* Offsets in x86-64's struct pt_regs. Its first fifteen words are a struct cpu_registers. */
enum {
    PT_BP = 32,
    PT_BX = 40,
    PT_R11 = 48,
    PT_R10 = 56,
    PT_R9 = 64,
    PT_R8 = 72,
    PT_AX = 80,
    PT_CX = 88,
    PT_DX = 96,
    PT_SI = 104,
    PT_DI = 112,
    PT_ORIG_AX = 120,
    PT_IP = 128,
    PT_SP = 152,
};

enum {
    WORD_SIZE = 8,
    TS_COMPAT = 2, /* in thread_info.status: the system call is a 32-bit one, with other numbers */
};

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
