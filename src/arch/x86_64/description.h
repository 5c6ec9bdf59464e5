/*
 * description.h - x86-64 under Linux: its registers, calling conventions, frames and relocations.
 *
 * The source is the System V ABI for x86-64. Include it through arch/arch.h.
 */
#ifndef DOWSE_ARCH_X86_64_DESCRIPTION_H
#define DOWSE_ARCH_X86_64_DESCRIPTION_H

#include <stdbool.h>
#include <stdint.h>

/* Whether dowse knows this architecture's registers at all. */
#define ARCH_IS_DESCRIBED true

/* Whether other CPUs see one CPU's stores in the order in which it made them. */
#define ARCH_ORDERS_STORES true

/* Whether programs may also make system calls by a 32-bit convention, with other numbers. */
#define ARCH_HAS_32_BIT_CALLS 1

/* DWARF's numbers. Only arch/ may use these names. */
enum {
    DWARF_RAX,
    DWARF_RDX,
    DWARF_RCX,
    DWARF_RBX,
    DWARF_RSI,
    DWARF_RDI,
    DWARF_RBP,
    DWARF_RSP,
    DWARF_R8,
    DWARF_R9,
    DWARF_R10,
    DWARF_R11,
    DWARF_RIP = 16,
    DWARF_XMM0,
};

/* Registers by their roles. */
enum {
    ARCH_GENERAL_REGISTERS = 16, /* they are numbered from 0 */
    ARCH_FIRST_VECTOR = DWARF_XMM0,
    ARCH_VECTOR_REGISTERS = 16,
    ARCH_REGISTERS = ARCH_FIRST_VECTOR + ARCH_VECTOR_REGISTERS,

    ARCH_STACK_POINTER = DWARF_RSP,
    ARCH_FRAME_POINTER = DWARF_RBP,
    ARCH_BASE_POINTER = DWARF_RBX,   /* the one other register by which code finds its frame */
    ARCH_RETURN_ADDRESS = DWARF_RIP, /* its column in the call frame information */
    ARCH_RESULT = DWARF_RAX,
    ARCH_SYSTEM_CALL_NUMBER = DWARF_RAX,
    ARCH_SECOND_RESULT = DWARF_RDX,

    /* Where a TRACE_EVENT's site passes the address of its fields, and their size. */
    ARCH_EVENT_FIELDS = DWARF_R10,
    ARCH_EVENT_SIZE = DWARF_R11,
};

/* Initialisers: the registers of the first six integer arguments. */
#define ARCH_FUNCTION_ARGUMENTS                                        \
    {                                                                  \
        DWARF_RDI, DWARF_RSI, DWARF_RDX, DWARF_RCX, DWARF_R8, DWARF_R9 \
    }
#define ARCH_SYSTEM_CALL_ARGUMENTS                                     \
    {                                                                  \
        DWARF_RDI, DWARF_RSI, DWARF_RDX, DWARF_R10, DWARF_R8, DWARF_R9 \
    }
#define ARCH_SYSTEM_CALL_32_ARGUMENTS                                    \
    {                                                                    \
        DWARF_RBX, DWARF_RCX, DWARF_RDX, DWARF_RSI, DWARF_RDI, DWARF_RBP \
    }

/*
 * Saved registers, counted in words. The kernel's struct pt_regs, ptrace's struct user_regs_struct
 * and D's uregs[] all start with the same layout.
 */
enum {
    ARCH_SAVED_CALL_NUMBER = 15, /* of the system call in progress */
    ARCH_SAVED_PC = 16,
    ARCH_SAVED_MODE = 17,
    ARCH_SAVED_WORDS = 21,
    ARCH_SAVED_THREAD_POINTER = 21, /* this and what follows are only in ptrace's, and in uregs[] */
    ARCH_UREGS = 27,
    ARCH_HOOK_SAVES = 15, /* a hook's handler saves the first so many: all but the stack pointer */
};

/* A saved word that is the same in every thread, such as a segment; or 0. */
static inline uint64_t arch_fixed_saved_word(uint64_t index)
{
    return index == ARCH_SAVED_MODE ? 0x33 : index == 20 ? 0x2b : 0;
}

/* Where a general register is among the saved words. */
static inline unsigned arch_saved_index(unsigned number)
{
    const uint64_t low = 0x13040e0d050b0c0aU;  /* a byte each for rax to rsp */
    const uint64_t high = 0x0001020306070809U; /* and for r8 to r15 */

    return (number < 8 ? low : high) >> number % 8 * 8 & 0xff;
}

/* Whether the word at ARCH_SAVED_MODE, the code segment, is that of a 32-bit program. */
static inline bool arch_mode_is_32_bit(uint64_t mode)
{
    return (uint16_t)mode == 0x23;
}

/* In the kernel's thread_info.status: the system call in progress is a 32-bit one. */
enum {
    ARCH_STATUS_32_BIT_CALL = 2
};

/* The kernel's names for members of struct pt_regs, and for the one of struct thread_struct. */
#define ARCH_KERNEL_CALL_NUMBER "orig_ax"
#define ARCH_KERNEL_ARGUMENT_0 "di"
#define ARCH_KERNEL_ARGUMENT_1 "si"
#define ARCH_KERNEL_32_BIT_ARGUMENT_0 "bx"
#define ARCH_KERNEL_32_BIT_ARGUMENT_1 "cx"
#define ARCH_KERNEL_THREAD_POINTER "fsbase"

enum {
    /* Where each C library keeps a thread's id, from the thread pointer. */
    ARCH_GLIBC_TID_OFFSET = 0x2d0,
    ARCH_MUSL_TID_OFFSET = 0x30,
    /* In AT_HWCAP2: a program may read its thread pointer with no system call (FSGSBASE). */
    ARCH_HWCAP2_READS_THREAD_POINTER = 1 << 1,
};

/* Frames. A frame's end is its caller's stack pointer, and a slot counts words down from there. */
enum {
    ARCH_CALL_PUSHES = 8, /* bytes by which a call moves the stack pointer */
    ARCH_RED_ZONE = 128,  /* bytes below the stack pointer that a function may use */
    ARCH_RETURN_SLOT = 1,
    ARCH_FRAME_POINTER_SLOT = 2, /* in a frame whose frame pointer points at its caller's */
};

/* How far its frame's end is above the stack pointer in a stub of the procedure linkage table. */
static inline uint64_t arch_linkage_frame_size(uint64_t pc)
{
    /* Each stub takes 16 bytes, and has pushed a word by its last 5. */
    return pc % 16 >= 11 ? 16 : 8;
}

/* Where a signal's context keeps registers, in words from the stack pointer at the restorer. */
enum {
    ARCH_CONTEXT_FRAME_POINTER = 15,
    ARCH_CONTEXT_BASE_POINTER = 16,
    ARCH_CONTEXT_STACK_POINTER = 20,
    ARCH_CONTEXT_PC = 21,
};

/* Whether these eight bytes of code could end in a call instruction. */
static inline bool arch_ends_in_call(uint64_t code)
{
#define ENDS_IN_INDIRECT_CALL(length) ((code >> (8 - (length)) * 8 & 0x38ff) == 0x10ff)
    return (uint8_t)(code >> 24) == 0xe8 || ENDS_IN_INDIRECT_CALL(2) || ENDS_IN_INDIRECT_CALL(3) ||
           ENDS_IN_INDIRECT_CALL(4) || ENDS_IN_INDIRECT_CALL(6) || ENDS_IN_INDIRECT_CALL(7);
#undef ENDS_IN_INDIRECT_CALL
}

/* The four bytes before a restartable sequence's abort handler, as glibc tells the kernel. */
#define ARCH_SEQUENCE_SIGNATURE 0x53053053

/* ELF. These need <elf.h>. */
#define ARCH_ELF_MACHINE EM_X86_64
#define ARCH_RELOCATION_RELATIVE R_X86_64_RELATIVE
#define ARCH_RELOCATION_IFUNC R_X86_64_IRELATIVE
#define ARCH_RELOCATION_JUMP_SLOT R_X86_64_JUMP_SLOT
#define ARCH_RELOCATION_GLOBAL R_X86_64_GLOB_DAT

#endif
