#include "runtime/patience.h"

#include "runtime/clock.h"

enum {
    SPINS = 200,
    SHORTEST_NAP = 20000,
    LONGEST_NAP = 10000000,
    NAP_GROWTH = 8, /* by this fraction, so that many waiters do not starve whom they wait for */
    ROUNDS_WITHOUT_A_CLOCK = 10000000,
    LOCK_PATIENCE = 500000000
};

bool patience_wait(struct patience *patience, const struct environment *environment,
                   uint64_t nanoseconds)
{
    system_pause();
    if (++patience->rounds < SPINS)
        return true;

    uint64_t now = environment_now(environment);

    if (!now)
        return patience->rounds < ROUNDS_WITHOUT_A_CLOCK;
    if (!patience->started)
        patience->started = now;
    if (environment->system_calls) {
        struct timespec nap = {.tv_nsec = SHORTEST_NAP + patience->nap};

        system_call(SYS_nanosleep, (uintptr_t)&nap);
        if (nap.tv_nsec < LONGEST_NAP)
            patience->nap += (uint32_t)nap.tv_nsec / NAP_GROWTH;
    }
    return (int64_t)(now - patience->started) < (int64_t)nanoseconds;
}

bool patience_wait_for_lock(uint32_t *lock, const struct environment *environment)
{
    struct patience patience = {0};

    for (;;) {
        uint32_t state = load_relaxed(lock);

        if (state == PATIENCE_UNLOCKED &&
            compare_and_swap(lock, PATIENCE_UNLOCKED, PATIENCE_LOCKED))
            return true;
        if (state == PATIENCE_ABANDONED)
            return false;
        if (!patience_wait(&patience, environment, LOCK_PATIENCE)) {
            (void)compare_and_swap(lock, PATIENCE_LOCKED, PATIENCE_ABANDONED);
            return false;
        }
    }
}
