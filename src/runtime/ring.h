/*
 * ring.h - carries records from one thread to the consumer, as the packets of packet.h.
 *
 * One writer, one reader, no locks. The writer's release store of `head` pairs with the reader's
 * acquire load, and the same holds for `tail` the other way. Under RING_OVERWRITE the writer moves
 * `tail` too, a packet at a time.
 *
 * Positions count bytes from the start of tracing. A packet's header or an event starts at its
 * position modulo the capacity, and is never split: the buffer has room beyond the capacity.
 *
 * A ring that may grow goes on in a larger buffer when it is full. The reader finishes each such
 * *segment* before it goes to the next, and positions are then taken from the segment's start.
 *
 * A compact record (dif/compact.h) is the event whose id is its epid, with just its fields. Any
 * other has the id RING_LONG_EVENT, then a struct long_event, then its body.
 */
#ifndef DOWSE_RUNTIME_RING_H
#define DOWSE_RUNTIME_RING_H

#include <stdbool.h>
#include <stdint.h>

#include "runtime/packet.h"
#include "runtime/pool.h"

enum {
    RING_SEGMENTS = 9
};

/* The first is the ring in the slot. */
struct ring_segment {
    struct pool_buffer buffer;
    uint64_t start;
};

/* An eighth of a buffer from the pool is for what reaches past the capacity. */
static inline uint64_t ring_capacity_of(uint64_t place)
{
    return pool_size_of(place) / 8 * 7;
}

/*
 * Machine code may append a compact record itself, if its thread is on `cpu`, it comes less than
 * 2^32 ns after `time`, and it ends at or before `end`. It stores `head` before `time`.
 */
struct ring {
    _Alignas(64) uint64_t head;
    uint64_t end;
    uint64_t origin; /* with `head`, makes the distance from the slot to write at */
    uint64_t time;   /* of the last event */
    uint32_t cpu;

    uint32_t pid; /* of the open packet; a speculation may hold another thread's records */
    uint32_t tid;
    uint64_t packet;              /* its position */
    uint64_t limit;               /* the most that may be unread in the first segment */
    uint64_t overrun;             /* the furthest that anything has reached past the capacity */
    uint64_t known_tail;          /* spares the writer the reader's cache line */
    uint64_t gave_up_at;          /* one more than `tail` when a wait last ran out */
    _Alignas(64) uint32_t newest; /* a release store publishes each new segment */
    struct ring_segment segments[RING_SEGMENTS];
    _Alignas(64) uint64_t tail;
};

enum record_kind {
    RECORD_ACTIONS,
    RECORD_FAULT,
    RECORD_COMPACT
};

/* A record outside a packet: on its way to a ring, in a speculation, or in the kernel's buffer. */
struct record_header {
    uint32_t size; /* with this header */
    uint32_t epid;
    uint64_t timestamp;
    uint32_t pid;
    uint32_t tid;
    uint16_t cpu;
    uint16_t kind;
    uint32_t serial; /* as in struct event_thread */
};

enum {
    RING_LONG_EVENT = 0
};

struct long_event {
    uint32_t size; /* of the body */
    uint32_t epid : 8 * EVENT_ID_SIZE;
    uint32_t kind : 8;
};

/* The body of a RECORD_FAULT. */
struct fault_record {
    uint32_t fault;
    uint32_t instruction;
    uint64_t value;
};

/* Gives a ring a new writer, or a new limit. The next record starts a packet. */
static inline void ring_adopt(struct ring *ring, uint64_t limit)
{
    ring->end = 0;
    ring->limit = limit;
}

/* Probe context. Writes a whole record, or counts a drop. */
void ring_write(struct firing *firing, const struct record_header *header, const void *body);

#endif
