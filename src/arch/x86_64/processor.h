/*
 * processor.h - x86-64's instructions for probe-time code. Include it through arch/processor.h.
 */
#ifndef DOWSE_ARCH_X86_64_PROCESSOR_H
#define DOWSE_ARCH_X86_64_PROCESSOR_H

#include <linux/rseq.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/platform/x86.h>
#include <sys/syscall.h>

#include "arch/x86_64/description.h"
#include "arch/x86_64/marks.h"

/* Returns the result, or a negative errno. The call is marked as dowse's own; see marks.h. */
static inline int64_t system_call_array(int64_t number, const uint64_t arguments[6])
{
    register uint64_t fourth __asm__("r10") = arguments[3];
    register uint64_t fifth __asm__("r8") = arguments[4];
    register uint64_t sixth __asm__("r9") = arguments[5];

    __asm__ volatile("lea %c[mark](%%rsp), %%r15; syscall"
                     : "+a"(number)
                     : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(fourth),
                       "r"(fifth), "r"(sixth), [mark] "i"(ARCH_AGENT_MARK)
                     : "rcx", "r11", "r15", "memory");
    return number;
}

static inline uint64_t system_cycles(void)
{
    return __builtin_ia32_rdtsc();
}

/* Linux keeps the CPU's number where rdpid reads it, and as the limit of a segment. */
enum {
    CPU_NUMBER_SEGMENT = 0x7b,
    CPU_NUMBER_MASK = 0xfff
};

/* Whether system_cpu() may use the quicker of its two instructions. For dowse's own process. */
#define system_has_quick_cpu() CPU_FEATURE_PRESENT(RDPID)

static inline uint32_t system_cpu(bool has_fast_cpu_number)
{
    uint64_t number = 0;

    if (has_fast_cpu_number)
        __asm__ volatile("rdpid %0" : "=r"(number));
    else
#ifdef BUILDING_AGENT
        __asm__ volatile("lsl %k1, %k0" : "+r"(number) : "r"(CPU_NUMBER_SEGMENT) : "cc");
#else /* A program that uses libdowse may run under Valgrind, which has neither instruction. */
        number = (uint64_t)sched_getcpu();
#endif
    return (uint32_t)number & CPU_NUMBER_MASK;
}

/*
 * Copies whole words, in a restartable sequence that first checks that `*permit` is not zero. The
 * sequence is described in `sequence`, and made current through `current`. A string's copy stops
 * after the word that holds a NUL. Returns the bytes before that word, or `size`, which is not 0;
 * or -1 if there was no permit or the sequence was interrupted.
 */
/* NOLINTNEXTLINE(readability-non-const-parameter): the assembly writes through it. */
static inline int64_t system_copy_in_sequence(uint64_t *current, struct rseq_cs *sequence,
                                              const uint64_t *permit, void *to, uint64_t from,
                                              uint64_t size, bool is_string)
{
    int64_t at = 0;
    uint64_t word;
    uint64_t zeros;

    __asm__ volatile(
        "   lea 1f(%%rip), %[word]; mov %[word], 8(%[sequence])\n"
        "   movq $3f - 1f, 16(%[sequence])\n"
        "   lea 4f(%%rip), %[word]; mov %[word], 24(%[sequence])\n"
        "   mov %[sequence], (%[current])\n"
        "1: cmpq $0, %[permit]; je 4f\n"
        "2: mov (%[from], %[at]), %[word]; mov %[word], (%[to], %[at])\n"
        "   lea (%[word], %[minus_ones]), %[zeros]; not %[word]\n"
        "   and %[word], %[zeros]; test %[tops], %[zeros]; jnz 3f\n"
        "   add $8, %[at]; cmp %[size], %[at]; jb 2b\n"
        "3: jmp 5f\n"
        "   .byte 0x0f, 0xb9, 0x3d; .long %c[signature]\n"
        "4: mov $-1, %[at]\n"
        "5: movq $0, (%[current])"
        : [at] "+&r"(at), [word] "=&r"(word), [zeros] "=&r"(zeros)
        : [current] "r"(current), [sequence] "r"(sequence), [permit] "m"(*permit), [to] "r"(to),
          [from] "r"(from), [size] "rm"(size), [minus_ones] "r"(-UINT64_C(0x0101010101010101)),
          [tops] "rm"(is_string ? UINT64_C(0x8080808080808080) : 0),
          [signature] "i"(ARCH_SEQUENCE_SIGNATURE)
        : "cc", "memory");
    return at;
}

/* The low word of a vector register. Probe-time code changes none, so it is the program's. */
static inline uint64_t system_vector_register(unsigned index)
{
    uint64_t value = 0;

#define READ(n)       \
    if (index == (n)) \
    __asm__ volatile("movq %%xmm" #n ", %0" : "=r"(value))
#define READ_FOUR(a, b, c, d) \
    READ(a);                  \
    READ(b);                  \
    READ(c);                  \
    READ(d)
    READ_FOUR(0, 1, 2, 3);
    READ_FOUR(4, 5, 6, 7);
    READ_FOUR(8, 9, 10, 11);
    READ_FOUR(12, 13, 14, 15);
#undef READ_FOUR
#undef READ
    return value;
}

/* The first word of the thread's control block, which holds the thread pointer. It may fault. */
static inline uint64_t system_thread_word(void)
{
    uint64_t pointer;

    __asm__ volatile("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

/* The thread pointer itself: by an instruction, if the kernel allows it, or by a system call. */
static inline uint64_t system_thread_pointer(bool by_instruction)
{
    enum {
        GET_FS = 0x1003
    };
    uint64_t pointer = 0;

    if (by_instruction)
        __asm__ volatile("rdfsbase %0" : "=r"(pointer));
    else
        system_call_array(ARCH_THREAD_POINTER_CALL, (uint64_t[6]){GET_FS, (uintptr_t)&pointer});
    return pointer;
}

static inline void system_pause(void)
{
    __builtin_ia32_pause();
}

#endif
