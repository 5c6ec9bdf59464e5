#include "engine/process/hooks/plans.h"

enum {
    MOST_HOOKS_KEPT = 20000 /* in all; each takes a few kilobytes of decoded code */
};

static void move_to_front(struct plans *plans, size_t index, struct plan *plan)
{
    for (; index > 0; index--)
        plans->items[index] = plans->items[index - 1];
    plans->items[0] = plan;
}

bool plans_lend(struct plans *plans, struct plan *plan)
{
    for (size_t i = 0; i < plans->count; i++) {
        if (plan_repeat(plan, plans->items[i])) {
            move_to_front(plans, i, plans->items[i]);
            return true;
        }
    }
    return false;
}

void plans_take(struct plans *plans, struct plan *plan)
{
    if (!plan_keep(plan)) {
        plan_destroy(plan);
        return;
    }
    if (plans->count == PLANS_KEPT)
        plan_destroy(plans->items[--plans->count]);
    move_to_front(plans, plans->count++, plan);
}

void plans_trim(struct plans *plans)
{
    size_t total = 0;
    size_t kept = 0;

    for (size_t i = 0; i < plans->count; i++) {
        size_t hooks;

        plan_hooks(plans->items[i], &hooks);
        if (total + hooks > MOST_HOOKS_KEPT) {
            plan_destroy(plans->items[i]);
            continue;
        }
        total += hooks;
        plans->items[kept++] = plans->items[i];
    }
    plans->count = kept;
}

void plans_release(struct plans *plans)
{
    while (plans->count)
        plan_destroy(plans->items[--plans->count]);
}
