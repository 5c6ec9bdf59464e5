/*
 * errno_place.h - where a process's C library keeps each thread's errno.
 */
#ifndef DOWSE_PATCH_ERRNO_PLACE_H
#define DOWSE_PATCH_ERRNO_PLACE_H

#include <stdbool.h>
#include <stdint.h>

struct object;
struct space;

/* errno is at the thread pointer plus an offset. */
struct errno_place {
    uint64_t offset;  /* if it is a constant */
    uint64_t held_at; /* or else the address where the loader stores it; 0 for a constant */
};

/* `object` is the probed one. Returns false if the process has no errno that can be found. */
bool errno_place_find(struct space *space, const struct object *object, struct errno_place *out);

#endif
