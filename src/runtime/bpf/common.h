/*
 * common.h - what the runtime's files share. They are compiled for BPF, as one unit.
 *
 * An ENTRY is a BPF function of its own, which the kernel verifies once; it takes and gives only
 * words. Everything else is inlined. A function may loop as it likes, since the linker turns loops
 * into calls of bpf_loop. In return no pointer may be kept from one turn of a loop to the next, nor
 * from before a loop to after it: so FIRING and the like make theirs anew at each use.
 *
 * Linux 6.1 allows 8 frames and 512 bytes of stack. A looping clause of ERROR leaves 5 frames, and
 * a function that loops takes two.
 */
#ifndef DOWSE_RUNTIME_BPF_COMMON_H
#define DOWSE_RUNTIME_BPF_COMMON_H

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_helper_defs.h>

#include "arch/arch.h"
#include "runtime/bpf/memory.h"

#define ENTRY __attribute__((noinline)) uint64_t

/* Volatile, so that the compiler neither shares the results nor moves them out of a loop. */
#define BOUND(binding)                                                            \
    __extension__({                                                               \
        uint8_t *bound;                                                           \
        __asm__ volatile("%0 = %1 ll" : "=r"(bound) : "i"(EBPF_TAG + (binding))); \
        bound;                                                                    \
    })
#define MASKED(value, binding)                                                   \
    __extension__({                                                              \
        uint64_t masked = (value);                                               \
        __asm__ volatile("%0 &= %1" : "+r"(masked) : "i"(EBPF_TAG + (binding))); \
        masked;                                                                  \
    })

static inline void *memory_at(uint64_t offset)
{
    return BOUND(EBPF_MEMORY) + MASKED(offset, EBPF_MEMORY_MASK);
}

/* An atomic instruction needs the verifier to see that its word is aligned. */
#define ALIGNED(offset, type) ((offset) & -(uint64_t) _Alignof(type))

#define CONTROL ((struct ebpf_control *)BOUND(EBPF_MEMORY))
#define FIRING ((struct ebpf_firing *)memory_at(slot))
#define PROBE ((const struct ebpf_probe *)memory_at(FIRING->progress.probe))
#define BYTE_AT(offset) (*(uint8_t *)memory_at(offset))
#define WORD_AT(offset) (*(uint64_t *)memory_at(offset))

/* A size that the verifier can see is in bounds. No real one is changed. */
#define SIZE(size) ((uint32_t)MASKED(size, EBPF_SIZE_MASK))

static inline struct ebpf_cpu *this_cpu(void)
{
    uint64_t number = bpf_get_smp_processor_id();

    return memory_at(CONTROL->cpus + number * sizeof(struct ebpf_cpu));
}

/* The first fault stands. Returns 0. */
static inline uint64_t raise_fault(uint64_t slot, enum fault fault, uint64_t value)
{
    struct ebpf_firing *firing = FIRING;

    if (firing->fault == FAULT_NONE) {
        firing->fault = fault;
        firing->fault_value = value;
    }
    return 0;
}

/* Returns 0. */
static inline uint64_t count_drop(enum drop kind)
{
    __sync_fetch_and_add(&CONTROL->drops[kind], 1);
    return 0;
}

static inline uint64_t smaller(uint64_t left, uint64_t right)
{
    return left < right ? left : right;
}

static inline uint64_t size_of(uint64_t value)
{
    return (int64_t)value < 0 ? -value : value;
}

/*
 * BPF has no instruction for this, and clang 14 hangs on being asked for one. It has no branch, as
 * the verifier would follow each of the 64 results apart: it sets every bit below the highest, and
 * counts the rest.
 */
static inline int leading_zeros(uint64_t value)
{
#pragma unroll
    for (int bits = 1; bits < 64; bits *= 2)
        value |= value >> bits;
    value = ~value;
    __asm__ volatile("" : "+r"(value)); /* so that clang does not see what this is */
    value -= value >> 1 & UINT64_C(0x5555555555555555);
    value = (value & UINT64_C(0x3333333333333333)) + (value >> 2 & UINT64_C(0x3333333333333333));
    value = (value + (value >> 4)) & UINT64_C(0x0f0f0f0f0f0f0f0f);
    return (int)(value * UINT64_C(0x0101010101010101) >> 56);
}
#define __builtin_clzll leading_zeros

/* A string in the shared memory, as one word. */
#define STRING(offset, length) ((uint64_t)(offset) << 32 | (length))
#define STRING_OFFSET(string) ((uint64_t)(string) >> 32)
#define STRING_LENGTH(string) ((uint64_t)(uint32_t)(uint64_t)(string))

/* Memory (memory.c). These mean what their namesakes in runtime/firing.h do, and give 0 on a fault.
 */

ENTRY borrow(uint64_t slot, uint64_t address, uint64_t size, uint64_t writing);
ENTRY borrow_string(uint64_t slot, uint64_t address, uint64_t limit);
ENTRY read_bytes(uint64_t slot, uint64_t to, uint64_t address, uint64_t size);
ENTRY read_string(uint64_t slot, uint64_t to, uint64_t address, uint64_t size);
ENTRY load_integer(uint64_t slot, uint64_t address, uint64_t size);
ENTRY measure_string(uint64_t offset, uint64_t limit);
uint64_t move_bytes(uint64_t to, uint64_t from, uint64_t size);
uint64_t try_to_borrow(uint64_t slot, uint64_t address, uint64_t size); /* 0, and no fault */
uint64_t bytes_before_nul(uint64_t word);
uint64_t copy_apart(uint64_t to, uint64_t from, uint64_t size); /* they do not overlap */
ENTRY zero_bytes(uint64_t to, uint64_t size);
ENTRY are_zeros(uint64_t offset, uint64_t size);
ENTRY order_strings(uint64_t left, uint64_t right);
bool read_foreign(void *to, uint64_t address, uint32_t size);

/* The thread (context.c). */

/* 0 if it cannot be read. */
uint64_t kernel_word(uint64_t address);
ENTRY firing_time(uint64_t slot);

/* The pid << 32 | the tid, as dowse sees them; 0 for a task that it cannot see. */
uint64_t current_ids(void);

/* The pid of a task, in the namespace of the current one. */
ENTRY pid_of_task(uint64_t task);
uint64_t parent_of_task(uint64_t task);
uint64_t stack_offset(uint64_t slot, enum ebpf_stack_kind kind);
uint64_t stack_depth(uint64_t slot, enum ebpf_stack_kind kind);

/* Its vtimestamp (clock.c). */
uint64_t thread_clock(void);

/* The kernel's vm_area_struct that may hold an address of the current process (mappings.c). */
ENTRY find_mapping(uint64_t slot, uint64_t address);

/* Records (records.c). */

ENTRY send_record(uint64_t slot, uint64_t record);
ENTRY write_speculation(uint64_t slot, uint64_t record);
ENTRY open_speculation(void);

#endif
