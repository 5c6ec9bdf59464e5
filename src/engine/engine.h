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
#include "lang/script.h"
#include "runtime/fault.h"
#include "target/tree.h"
#include "trace/event.h"

struct replay;
struct space;

/* One firing of one clause. `data` is a private copy or stays put, but its content is untrusted. */
struct record {
    uint32_t epid; /* names one of the script's enablings */
    uint32_t cpu;
    uint32_t pid;
    uint32_t tid;
    uint64_t timestamp;
    const uint8_t *data; /* as struct dif_object describes */
    size_t size;
    bool is_compact;
    const char *execname; /* NULL if the engine does not know it */
};

struct fault_report {
    uint32_t epid; /* names one of the script's enablings */
    enum fault fault;
    uint32_t instruction;
    uint64_t value; /* the address, size or index at fault */
};

/* What one key has gathered since the last collection. The key and the bucket are untrusted. */
struct aggregation_delta {
    uint32_t update; /* names one of the program's updates */
    uint32_t bucket;
    const uint8_t *key;
    size_t key_size;
    uint64_t words[AGGREGATE_MAX_WORDS];
};

/* A negative result from a callback ends the engine call, and is returned by it. */
struct engine_sink {
    void *context;
    /* May call engine_collect. */
    int (*record)(void *context, const struct record *record);
    int (*fault)(void *context, const struct fault_report *report);
    int (*delta)(void *context, const struct aggregation_delta *delta);
    void (*drops)(void *context, enum drop kind, uint64_t count);
    /* A line for standard error, such as a skipped probe or a target's exit. */
    void (*notice)(void *context, const char *message);
    /* May be NULL. Takes compact records from the front of a run, in place of `record`. */
    int (*run)(void *context, struct event_run *run);
};

struct engine_setup {
    struct script *script;
    struct catalog *catalog;
    const struct options *options;
    struct tree *tree; /* all the traced processes */
    struct matcher *matcher;
    struct target *const *targets; /* those that the user named */
    size_t target_count;
    struct replay *replay; /* NULL when tracing live */
    struct engine_sink sink;
};

enum engine_state {
    ENGINE_RUNNING,
    ENGINE_EXITED,   /* a clause called exit() */
    ENGINE_FINISHED, /* every target has ended, or a fill buffer is full */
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

/* Checks the program's tables, and its objects from `first_object` on. */
int engine_verify(const struct dif_program *program, size_t first_object, struct error *err);

#endif
