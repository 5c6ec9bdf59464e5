/*
 * split.h - how a script is divided between the process engine and the kernel engine.
 *
 * engine/mixed plans it, and both executors follow it.
 */
#ifndef DOWSE_EXECUTOR_SPLIT_H
#define DOWSE_EXECUTOR_SPLIT_H

#include "base/vector.h"
#include "providers/probe.h"
#include "runtime/exchange.h"

struct split {
    enum attachment_way own_probes; /* where BEGIN, END and ticks run */
    struct exchange_layout layout;
    VECTOR(struct exchange_variable) variables;

    /* The kernel's executor makes the exchange, and owns it. */
    int descriptor;
    uint8_t *memory;
};

/* Whether this engine runs the probe's clauses. `split` is NULL if one engine runs them all. */
static inline bool split_gives(const struct split *split, const struct probe *probe,
                               enum attachment_way engine)
{
    if (!split || probe->kind == PROBE_ERROR)
        return true;
    return (probe_is_dowses_own(probe) ? split->own_probes : probe->ways.preferred) == engine;
}

#endif
