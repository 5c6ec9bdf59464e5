/*
 * miss_counts.h - where the kernel counts what it leaves out. A zeroed struct misses is ready.
 */
#ifndef DOWSE_ENGINE_KERNEL_MISS_COUNTS_H
#define DOWSE_ENGINE_KERNEL_MISS_COUNTS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"

/* One of the kernel's own counts. */
struct miss_counter {
    uint64_t address;
    uint64_t mask; /* of the word there */
};

/* A kprobe in a kernel that does not count the hits at which it runs no program. */
struct kprobe_counts {
    uint64_t hits; /* the kernel's per-CPU pointer */
    const uint64_t *runs;
    int64_t missed_at_start;
};

struct misses {
    VECTOR(struct kprobe_counts) kprobes;
    VECTOR(uint64_t) cpu_offsets; /* that per-CPU pointers are added to */
    VECTOR(struct miss_counter) counters;
    int witness; /* a program; 0 until it is needed, and negative if it is of no use */
    uint64_t reported;
    bool has_ended;
};

#endif
