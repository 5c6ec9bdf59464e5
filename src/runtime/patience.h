/*
 * patience.h - the only ways in which a firing waits. Each wait ends, whatever the other side does.
 */
#ifndef DOWSE_RUNTIME_PATIENCE_H
#define DOWSE_RUNTIME_PATIENCE_H

#include "runtime/firing.h"
#include "runtime/system.h"

/* Zero it before the first wait. */
struct patience {
    uint64_t started;
    uint32_t rounds;
    uint32_t nap; /* nanoseconds */
};

/* Starts the time again, when the other side has shown that it is at work. */
static inline void patience_renew(struct patience *patience)
{
    patience->started = 0;
}

/* Waits a moment. Returns false once `nanoseconds` have passed since the first call. */
bool patience_wait(struct patience *patience, const struct environment *environment,
                   uint64_t nanoseconds);

enum {
    PATIENCE_UNLOCKED,
    PATIENCE_LOCKED,
    PATIENCE_ABANDONED
};

bool patience_wait_for_lock(uint32_t *lock, const struct environment *environment);

/*
 * Takes a lock that is held for a few instructions. Its holder may have been stopped or killed, so
 * this gives up in the end, and then at once until the lock is released.
 */
static inline bool patience_lock(uint32_t *lock, const struct environment *environment)
{
    return compare_and_swap(lock, PATIENCE_UNLOCKED, PATIENCE_LOCKED) ||
           patience_wait_for_lock(lock, environment);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the atomic store writes through it. */
static inline void patience_unlock(uint32_t *lock)
{
    store_release(lock, PATIENCE_UNLOCKED);
}

#endif
