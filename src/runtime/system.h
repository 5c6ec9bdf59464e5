/*
 * system.h - the little that probe-time code needs from the processor and the kernel.
 *
 * Nothing here touches errno in the traced process.
 */
#ifndef DOWSE_RUNTIME_SYSTEM_H
#define DOWSE_RUNTIME_SYSTEM_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "arch/processor.h"

/* Probe-time code shares memory with other threads and with dowse. */
#define load_relaxed(place) __atomic_load_n(place, __ATOMIC_RELAXED)
#define load_acquire(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define store_relaxed(place, value) __atomic_store_n(place, value, __ATOMIC_RELAXED)
#define store_release(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
#define compare_and_swap(place, expected, value) \
    __sync_bool_compare_and_swap(place, expected, value)

/* Orders this thread's accesses against its own signal handlers. */
#define compiler_barrier() __atomic_signal_fence(__ATOMIC_SEQ_CST)

/* Returns the result, or a negative errno. Missing arguments are zero. */
#define system_call(number, ...) system_call_array(number, (const uint64_t[6]){__VA_ARGS__})

/*
 * Reads the calling process's memory, and returns how many bytes it could: the kernel stops at the
 * first page that would fault. `tid` is the calling thread's id, or 0 to have it looked up.
 */
static inline uint64_t read_through_kernel(uint32_t tid, void *to, uint64_t address, uint64_t size)
{
    struct iovec local = {to, size};
    struct iovec remote = {(void *)address, size};
    int64_t got =
        system_call(SYS_process_vm_readv, tid ? tid : (uint64_t)system_call(SYS_gettid, 0),
                    (uintptr_t)&local, 1, (uintptr_t)&remote, 1);

    return got < 0 ? 0 : (uint64_t)got;
}

#endif
