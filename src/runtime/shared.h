/*
 * shared.h - the memory that dowse shares with traced processes.
 *
 * It is mapped at different addresses in each, so it holds offsets. All zeros is a valid start.
 *
 *     struct control | owners | indexed arrays | globals | dynamic variables | speculations | slots
 * | pool
 *
 * A slot belongs to one thread at a time:
 *
 *     struct firing | variables | buffers | calls | two aggregation tables | ring
 *
 * The last three start small, and a thread that needs more takes it from the pool (pool.h).
 */
#ifndef DOWSE_RUNTIME_SHARED_H
#define DOWSE_RUNTIME_SHARED_H

#include <stdbool.h>
#include <stdint.h>

#include "runtime/exchange.h"
#include "runtime/fault.h"
#include "runtime/request.h"

/* The file's name, as /proc shows it in a process, and the least that it is ever cut to. */
#define SHARED_NAME "dowse"
#define SHARED_LEAST_SIZE (UINT64_C(32) << 20)

/* nanoseconds = `nanoseconds` + ((cycles now - `cycles`) * `scale` >> 32), on CLOCK_MONOTONIC. */
struct clock_rate {
    uint64_t cycles;
    uint64_t nanoseconds;
    int64_t scale; /* 0 where the cycle counter cannot be trusted */
};

struct clock {
    struct clock_rate rates[2]; /* dowse writes the other one, then changes `current` */
    uint32_t current;
    int64_t wall_offset;
    uint64_t start; /* the timestamp of BEGIN */
};

enum stop_reason {
    STOP_NONE,
    STOP_EXIT,
    STOP_FULL
};

struct control {
    /*
     * The low half is the offset, in each slot, of the aggregation table to update. The high half
     * counts the changes. It is all 0 while probes must not fire.
     */
    uint64_t table;
    uint64_t stop; /* an enum stop_reason << 32 | the exit status */
    struct clock clock;

    /* Written by many threads, so kept off the line that every firing reads. */
    _Alignas(128) uint32_t slots_used;
    uint32_t progress; /* changes while dowse reads records, for a thread that waits its turn */
    uint64_t thread_serial;
    uint64_t pool_used;
    uint64_t drops[DROP_COUNT];
    struct request_queue requests;
};

/* Part of the shared memory, or of a slot. */
struct extent {
    uint64_t offset;
    uint64_t size;
};

enum ring_policy {
    RING_DROP,
    RING_FILL,
    RING_OVERWRITE,
    RING_BLOCK
};

/* Where everything lies, and the limits. Each process has its own copy, and it never changes. */
struct layout {
    struct extent owners; /* a uint64_t for each slot: pid << 32 | tid, or 0 if it is free */
    struct extent indexed;
    struct extent globals;
    struct extent dynamic;
    struct extent speculations;
    uint64_t first_slot;
    uint64_t slot_size;
    uint32_t slot_count;
    uint32_t page_size;
    struct extent pool;
    struct exchange_layout exchange;

    /* Within a slot. */
    struct extent locals;
    struct extent thread_variables;
    struct extent temporaries;
    struct extent key;
    struct extent builtin_state;
    struct extent scratch;
    struct extent record;
    struct extent calls;
    struct extent tables[2];
    struct extent ring; /* its size is the capacity; as much again follows (ring.h) */

    uint32_t indexed_rows;
    uint32_t dynamic_buckets; /* a power of two */
    uint32_t table_chains;    /* of a table in a slot; a power of two */
    bool heap_grows;
    bool tables_grow;
    bool ring_grows;
    uint32_t speculation_count;
    uint32_t speculation_size;
    uint32_t call_depth;
    uint32_t call_words; /* argument words kept from each entry */
    uint32_t strsize;
    uint64_t loop_limit;
    enum ring_policy ring_policy;
};

#endif
