/*
 * state.h - what the machine's files share.
 */
#ifndef DOWSE_EXECUTOR_NATIVE_STATE_H
#define DOWSE_EXECUTOR_NATIVE_STATE_H

#include "base/merge.h"
#include "executor/native/clock.h"
#include "executor/native/machine.h"

/* Where the drain is in one ring. */
struct cursor {
    uint64_t position;
    uint64_t time; /* of the last event */
    struct event_thread thread;
    uint32_t segment;

    /* For one drain. */
    uint64_t *released; /* where to say how far it has read; NULL if the writer moves the tail */
    struct firing *firing;
    uint64_t end; /* the ring's head; `head` is where the drain stops in this segment */
    bool has_next_segment;
    uint64_t place; /* of the segment's buffer */
    const uint8_t *buffer;
    uint64_t buffer_size;
    uint64_t capacity;
    uint64_t offset; /* of `position` */
    uint64_t head;
    struct record_header next;
    uint32_t next_size; /* in the ring */
};

struct machine {
    const struct dif_program *program;
    const struct options *options;
    const struct engine_sink *sink;
    VECTOR(int32_t) compact_sizes; /* for each enabling */

    struct layout layout;
    int descriptor;
    struct control *control;
    struct clock_keeper clock;
    const struct split *split; /* NULL unless the kernel runs part of the script */
    bool has_quick_clock;      /* in that case: the vDSO tells the time with no system call */
    bool has_processes;
    bool barrier_is_slow; /* some process has not registered for membarrier */
    bool is_stopped;      /* no thread is firing, or ever will */

    /* dowse's own thread. Its slot is private, and its ring has room kept back for END. */
    struct environment environment;
    struct firing *firing;
    void *image;
    size_t image_size;
    VECTOR(const struct image_probe *) probes; /* by id */

    VECTOR(struct cursor) cursors; /* dowse's own ring's, then each slot's */
    struct merge due;              /* those that stand at a record */
    struct text key;
    uint64_t switches; /* between the aggregation tables */
    bool has_stuck_thread;
    bool is_behind;
    uint64_t swept_serial; /* control.thread_serial at the last sweep */
    uint64_t sweep_due;
    uint64_t corrupt;
    uint64_t reported_drops[DROP_COUNT];
};

uint32_t machine_slots_used(const struct machine *machine);

/* Traced threads can write all of it. */
struct firing *machine_slot(const struct machine *machine, uint32_t index);

/* Returns NULL unless the place, which a traced thread wrote, is inside the pool. */
uint8_t *machine_pool_buffer(const struct machine *machine, uint64_t place);

/* Returns once every traced thread's earlier stores are visible, and it can see ours (collect.c).
 */
void machine_barrier(const struct machine *machine);

/* Now and then, frees the self-> arrays of threads whose slots have been given up (sweep.c). */
void machine_sweep(struct machine *machine);

/* As machine_collect, but does not wait long for a thread that is in a firing. */
int machine_make_room(struct machine *machine, struct error *err);

#endif
