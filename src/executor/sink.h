/*
 * sink.h - what running clauses produce, and the callbacks that receive it.
 */
#ifndef DOWSE_EXECUTOR_SINK_H
#define DOWSE_EXECUTOR_SINK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "runtime/aggregating.h"
#include "runtime/fault.h"
#include "trace/event.h"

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
    uint32_t serial;      /* as in struct event_thread */
};

struct fault_report {
    uint32_t epid; /* names one of the script's enablings */
    enum fault fault;
    uint32_t instruction;
    uint64_t value; /* the address, size or index at fault */
    uint64_t timestamp;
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
    /* May be NULL. The native executor has delivered all its records up to this time. */
    void (*horizon)(void *context, uint64_t time);
};

enum engine_state {
    ENGINE_RUNNING,
    ENGINE_EXITED,   /* a clause called exit() */
    ENGINE_FINISHED, /* every target has ended, or a fill buffer is full */
};

#endif
