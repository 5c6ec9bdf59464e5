/*
 * plans.h - the last few patch plans, kept for the processes that have the same files.
 *
 * The workers of a server, a program that a shell runs again and a library that comes back all need
 * the hooks that the first one did. A zeroed cache is empty.
 */
#ifndef DOWSE_ENGINE_PROCESS_PLANS_H
#define DOWSE_ENGINE_PROCESS_PLANS_H

#include "patch/plan.h"

enum {
    PLANS_KEPT = 16
};

struct plans {
    struct plan *items[PLANS_KEPT]; /* the one used last comes first */
    size_t count;
};

/* Has a new plan repeat a kept one, if one suits it. Returns whether it does. */
bool plans_lend(struct plans *plans, struct plan *plan);

/* Takes a plan that has been written to its process, and keeps it or destroys it. */
void plans_take(struct plans *plans, struct plan *plan);

/* Frees the plans that are too large to keep once the running processes have all been armed. */
void plans_trim(struct plans *plans);

void plans_release(struct plans *plans);

#endif
