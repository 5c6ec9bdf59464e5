/*
 * processor.h - x86-64's instructions for probe-time code. Include it through arch/processor.h.
 */
#ifndef DOWSE_ARCH_X86_64_PROCESSOR_H
#define DOWSE_ARCH_X86_64_PROCESSOR_H

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/platform/x86.h>

/* Returns the result, or a negative errno. */
static inline int64_t system_call_array(int64_t number, const uint64_t arguments[6])
{
    register uint64_t fourth __asm__("r10") = arguments[3];
    register uint64_t fifth __asm__("r8") = arguments[4];
    register uint64_t sixth __asm__("r9") = arguments[5];

    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(fourth),
                       "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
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

static inline uint32_t system_cpu(bool has_rdpid)
{
    uint64_t number = 0;

    if (has_rdpid)
        __asm__ volatile("rdpid %0" : "=r"(number));
    else
#ifdef BUILDING_AGENT
        __asm__ volatile("lsl %k1, %k0" : "+r"(number) : "r"(CPU_NUMBER_SEGMENT) : "cc");
#else /* A program that uses libdowse may run under Valgrind, which has neither instruction. */
        number = (uint64_t)sched_getcpu();
#endif
    return (uint32_t)number & CPU_NUMBER_MASK;
}

static inline void system_pause(void)
{
    __builtin_ia32_pause();
}

#endif
