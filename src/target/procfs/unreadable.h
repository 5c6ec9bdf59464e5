/*
 * unreadable.h - finds memory that /proc/PID/maps shows as readable, but where a load can fault or
 * block: under a protection key or userfaultfd, in a guard region, or left out of a forked child.
 */
#ifndef DOWSE_TARGET_PROCFS_UNREADABLE_H
#define DOWSE_TARGET_PROCFS_UNREADABLE_H

#include "target/procfs/procfs.h"

struct procfs_range {
    uint64_t start;
    uint64_t end;
};

typedef VECTOR(struct procfs_range) procfs_ranges;

/*
 * Fills an empty vector with ranges that are in order and apart. The kernel walks the process's
 * page tables for this, which takes milliseconds for each gigabyte.
 */
int procfs_unreadable_ranges(int tid, procfs_ranges *out);

#endif
