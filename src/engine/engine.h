/*
 * engine.h - runs a script's enablings, and hands back what they produce.
 *
 * A session calls: create, fire BEGIN, start; then wait, drain, collect and fire ticks until the
 * state is no longer ENGINE_RUNNING or the user interrupts; then stop, fire END, drain, collect.
 */
#ifndef DOWSE_ENGINE_ENGINE_H
#define DOWSE_ENGINE_ENGINE_H

#include <stdint.h>

#include "base/error.h"
#include "base/options.h"
#include "engine/matcher.h"
#include "engine/verify.h"
#include "executor/sink.h"
#include "executor/split.h"
#include "lang/script.h"
#include "target/tree.h"

struct replay;
struct space;

struct engine_setup {
    struct script *script;
    struct catalog *catalog;
    const struct options *options;
    struct tree *tree; /* all the traced processes */
    struct matcher *matcher;
    struct target *const *targets; /* those that the user named */
    size_t target_count;
    struct replay *replay; /* NULL when tracing live */
    struct split *split;   /* NULL unless the other live engine runs part of the script */
    struct engine_sink sink;
};

struct engine {
    const struct engine_operations *operations;
};

struct engine_operations {
    /* Runs the clauses of BEGIN, END or a tick probe, now. */
    int (*fire)(struct engine *engine, const struct probe *probe, struct error *err);
    /* May be NULL. Follows BEGIN; then the session has the tree arm the processes. */
    int (*start)(struct engine *engine, struct error *err);
    /* Waits for at most this long, or until a signal or a drain is due. Live, by tree_wait. */
    int (*wait)(struct engine *engine, int64_t nanoseconds, struct error *err);
    /* Delivers records and faults in time order, then drop counts. May collect too. */
    int (*drain)(struct engine *engine, struct error *err);
    /* May be NULL. Under bufpolicy=ring, delivers the records that are held now. */
    int (*snapshot)(struct engine *engine, struct error *err);
    /* Delivers the aggregation updates so far. */
    int (*collect)(struct engine *engine, struct error *err);
    enum engine_state (*state)(struct engine *engine, int *exit_status);
    /* Disarms the probes. Only END fires after this. */
    int (*stop)(struct engine *engine, struct error *err);
    /* Borrows the address space that a struct frames names, or returns NULL. */
    struct space *(*space)(struct engine *engine, uint32_t number);
    void (*destroy)(struct engine *engine);
};

#endif
