/*
 * processor.h - for an architecture with no agent, where probe-time code runs only inside dowse.
 */
#ifndef DOWSE_ARCH_GENERIC_PROCESSOR_H
#define DOWSE_ARCH_GENERIC_PROCESSOR_H

#include <errno.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>

static inline int64_t system_call_array(int64_t number, const uint64_t arguments[6])
{
    long result = syscall(number, arguments[0], arguments[1], arguments[2], arguments[3],
                          arguments[4], arguments[5]);

    return result == -1 ? -errno : result;
}

static inline uint64_t system_cycles(void)
{
    return 0;
}

#define system_has_quick_cpu() false

static inline uint32_t system_cpu(bool is_quick)
{
    (void)is_quick;
    return (uint32_t)sched_getcpu();
}

/* With no agent there is no memory map, and so nothing is ever copied this way. */
#define system_copy_in_sequence(current, sequence, permit, to, from, size, is_string) \
    ((void)(to), (void)(size), (void)(is_string), INT64_C(-1))

static inline uint64_t system_vector_register(unsigned index)
{
    (void)index;
    return 0;
}

static inline uint64_t system_thread_word(void)
{
    return 0;
}

static inline void system_pause(void)
{
}

#endif
