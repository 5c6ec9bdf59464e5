/*
 * misses.h - counts the firings that the kernel leaves out. A zeroed struct misses is ready.
 */
#ifndef DOWSE_ENGINE_KERNEL_MISSES_H
#define DOWSE_ENGINE_KERNEL_MISSES_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/vector.h"

struct attacher;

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

/* Each follows an attachment of that kind. A kernel that hides what it needs is no error. */
int misses_watch_tracepoint(struct attacher *attacher, const char *name, struct error *err);
int misses_watch_samples(struct attacher *attacher, int link, struct error *err);

/*
 * A kprobe's site takes its `run_counts` from the first, which gives 0 if the kernel needs none.
 * `runs` is then the offset of this kprobe's count, or 0.
 */
uint32_t misses_make_run_counts(struct attacher *attacher, size_t probe_count);
int misses_watch_kprobe(struct attacher *attacher, int link, uint32_t runs, struct error *err);

/* Only what is missed between the start and the end is reported, to the sink. */
void misses_start(struct attacher *attacher);
void misses_report(struct attacher *attacher);
void misses_end(struct attacher *attacher);

void misses_release(struct misses *misses);

#endif
