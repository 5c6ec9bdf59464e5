/*
 * description.h - stands for an architecture that dowse has no description of.
 *
 * It lets the shared code compile. That code looks at ARCH_IS_DESCRIBED before it trusts the rest,
 * and so offers only the probes that need no register.
 */
#ifndef DOWSE_ARCH_GENERIC_DESCRIPTION_H
#define DOWSE_ARCH_GENERIC_DESCRIPTION_H

#include <stdbool.h>
#include <stdint.h>

#define ARCH_IS_DESCRIBED false
#define ARCH_ORDERS_STORES false
#define ARCH_HAS_32_BIT_CALLS 0

enum {
    ARCH_STACK_POINTER,
    ARCH_FRAME_POINTER,
    ARCH_BASE_POINTER,
    ARCH_RETURN_ADDRESS,
    ARCH_RESULT,
    ARCH_SECOND_RESULT,
    ARCH_EVENT_FIELDS,
    ARCH_EVENT_SIZE,

    ARCH_GENERAL_REGISTERS = 16,
    ARCH_FIRST_VECTOR = 17,
    ARCH_VECTOR_REGISTERS = 16,
    ARCH_REGISTERS = ARCH_FIRST_VECTOR + ARCH_VECTOR_REGISTERS,
};

#define ARCH_FUNCTION_ARGUMENTS \
    {                           \
        0                       \
    }
#define ARCH_SYSTEM_CALL_ARGUMENTS \
    {                              \
        0                          \
    }
#define ARCH_SYSTEM_CALL_32_ARGUMENTS \
    {                                 \
        0                             \
    }

enum {
    ARCH_SAVED_CALL_NUMBER = ARCH_GENERAL_REGISTERS,
    ARCH_SAVED_PC,
    ARCH_SAVED_MODE,
    ARCH_SAVED_THREAD_POINTER,
    ARCH_SAVED_WORDS,
    ARCH_UREGS = 27,
    ARCH_HOOK_SAVES = ARCH_GENERAL_REGISTERS,
};

static inline uint64_t arch_fixed_saved_word(uint64_t index)
{
    (void)index;
    return 0;
}

static inline unsigned arch_saved_index(unsigned number)
{
    return number;
}

static inline bool arch_mode_is_32_bit(uint64_t mode)
{
    (void)mode;
    return false;
}

enum {
    ARCH_STATUS_32_BIT_CALL = 1,
    ARCH_CALL_PUSHES = 0,
    ARCH_RED_ZONE = 0,
    ARCH_RETURN_SLOT = 1,
    ARCH_FRAME_POINTER_SLOT = 2,
};

#define ARCH_KERNEL_CALL_NUMBER "unknown"
#define ARCH_KERNEL_ARGUMENT_0 "unknown"
#define ARCH_KERNEL_ARGUMENT_1 "unknown"
#define ARCH_KERNEL_32_BIT_ARGUMENT_0 "unknown"
#define ARCH_KERNEL_32_BIT_ARGUMENT_1 "unknown"
#define ARCH_KERNEL_THREAD_POINTER "unknown"

enum {
    ARCH_GLIBC_TID_OFFSET = 0,
    ARCH_MUSL_TID_OFFSET = 0,
    ARCH_HWCAP2_READS_THREAD_POINTER = 0,
};

static inline uint64_t arch_linkage_frame_size(uint64_t pc)
{
    (void)pc;
    return 0;
}

enum {
    ARCH_CONTEXT_FRAME_POINTER,
    ARCH_CONTEXT_BASE_POINTER,
    ARCH_CONTEXT_STACK_POINTER,
    ARCH_CONTEXT_PC,
};

static inline bool arch_ends_in_call(uint64_t code)
{
    (void)code;
    return false;
}

#define ARCH_ELF_MACHINE EM_NONE
#define ARCH_RELOCATION_RELATIVE UINT32_MAX
#define ARCH_RELOCATION_IFUNC (UINT32_MAX - 1)
#define ARCH_RELOCATION_JUMP_SLOT (UINT32_MAX - 2)
#define ARCH_RELOCATION_GLOBAL (UINT32_MAX - 3)

#endif
