/*
 * spaces.h - the address spaces of whichever processes turn up in stacks. A zeroed one is ready.
 *
 * A process's mappings are read when its addresses are first named, so one that has ended by then,
 * and was not a target, shows bare addresses.
 */
#ifndef DOWSE_ENGINE_KERNEL_SPACES_H
#define DOWSE_ENGINE_KERNEL_SPACES_H

#include "base/map.h"
#include "symbols/space.h"

struct spaces {
    struct map by_pid;
    uint64_t generation;
};

/* `traced` is the tree's space for that pid, if it has one. Returns NULL if it cannot be read. */
struct space *spaces_find(struct spaces *spaces, int pid, struct space *traced);

/* Has each space read again when it is next found, as its process may have mapped more. */
void spaces_grow_stale(struct spaces *spaces);

void spaces_release(struct spaces *spaces);

#endif
