/*
 * misses.h - counts the firings that the kernel leaves out.
 */
#ifndef DOWSE_ENGINE_KERNEL_MISSES_H
#define DOWSE_ENGINE_KERNEL_MISSES_H

#include "engine/kernel/attacher.h"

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
