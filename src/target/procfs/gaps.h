/*
 * gaps.h - finds room in a process's address space.
 */
#ifndef DOWSE_TARGET_PROCFS_GAPS_H
#define DOWSE_TARGET_PROCFS_GAPS_H

#include "target/procfs/procfs.h"

struct gaps {
    procfs_regions regions;
    uint64_t heap_start;
    uint64_t stack_limit;
};

/* Replaces a zeroed or earlier reading. Returns 0 or a negative errno. */
int gaps_read(struct gaps *gaps, int tid);
void gaps_release(struct gaps *gaps);

/*
 * Takes whole pages within [lowest, highest), as high as possible. They are never where the stack
 * may grow, and in the heap's way only if nothing else is free. Returns 0, -EEXIST or -ENOMEM.
 */
int gaps_take(struct gaps *gaps, uint64_t lowest, uint64_t highest, uint64_t size,
              uint64_t *address);

#endif
