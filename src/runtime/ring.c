#include "runtime/ring.h"

#include <string.h>

#include "runtime/clock.h"
#include "runtime/patience.h"
#include "runtime/record.h"

enum {
    /* A full ring that overwrites loses a packet at a time, so even a small one has this many. */
    LEAST_PACKETS = 4
};

static const struct ring_segment *segment_of(const struct ring *ring)
{
    return &ring->segments[ring->newest];
}

static uint64_t capacity_of(const struct firing *firing)
{
    const struct ring *ring = &firing->ring;

    return ring->newest ? ring_capacity_of(segment_of(ring)->buffer.place)
                        : firing_layout(firing)->ring.size;
}

static uint64_t limit_of(const struct ring *ring)
{
    return ring->newest ? ring_capacity_of(segment_of(ring)->buffer.place) : ring->limit;
}

static uint64_t offset_of(const struct firing *firing, uint64_t position)
{
    return (position - segment_of(&firing->ring)->start) % capacity_of(firing);
}

static uint8_t *place_of(struct firing *firing, uint64_t position)
{
    uint8_t *buffer = firing->ring.newest ? segment_of(&firing->ring)->buffer.address
                                          : firing_slot_part(firing, firing_layout(firing)->ring);

    return buffer + offset_of(firing, position);
}

static bool has_room(const struct ring *ring, uint64_t size)
{
    return ring->head + size - ring->known_tail <= limit_of(ring) &&
           (!ring->newest || size <= pool_size_of(segment_of(ring)->buffer.place) - limit_of(ring));
}

static bool has_room_now(struct ring *ring, uint64_t size)
{
    uint64_t tail = load_acquire(&ring->tail);

    ring->known_tail = tail > segment_of(ring)->start ? tail : segment_of(ring)->start;
    return has_room(ring, size);
}

/* The reader frees the memory of the old segment, once it has read it. */
static bool grow(struct firing *firing, uint64_t size)
{
    struct ring *ring = &firing->ring;
    struct pool_buffer old = segment_of(ring)->buffer;
    struct ring_segment next = {.start = ring->head};

    if (ring->newest + 1 == RING_SEGMENTS || !pool_take(firing, old.place, 8 * size, &next.buffer))
        return false;
    ring->end = 0;
    ring->segments[ring->newest + 1] = next;
    store_release(&ring->newest, ring->newest + 1);
    pool_leave(firing->environment, old, false);
    return has_room_now(ring, size);
}

static bool overwrite_oldest(struct firing *firing, uint64_t size)
{
    struct ring *ring = &firing->ring;

    while (!has_room(ring, size)) {
        const struct packet_header *oldest = (const void *)place_of(firing, ring->known_tail);

        if (ring->known_tail >= ring->packet)
            ring->known_tail = ring->head;
        else if (oldest->packet_bits)
            ring->known_tail += oldest->packet_bits / 8;
        else
            return false;
    }
    store_release(&ring->tail, ring->known_tail);
    return true;
}

/* A reader that has read no ring for a second is not waited for again until it reads this one. */
static bool wait_for_reader(struct firing *firing, uint64_t size)
{
    struct ring *ring = &firing->ring;
    struct patience patience = {0};
    uint32_t seen = 0;

    while (ring->gave_up_at != ring->known_tail + 1) {
        uint32_t progress = load_relaxed(&firing->environment->control->progress);

        if (has_room_now(ring, size))
            return true;
        if (progress != seen)
            patience_renew(&patience);
        seen = progress;
        if (!patience_wait(&patience, firing->environment, NANOSECONDS_PER_SECOND))
            ring->gave_up_at = ring->known_tail + 1;
    }
    return false;
}

static bool make_room(struct firing *firing, uint64_t size)
{
    enum ring_policy policy = firing_layout(firing)->ring_policy;
    struct ring *ring = &firing->ring;

    if (has_room(ring, size) || has_room_now(ring, size))
        return true;
    if (firing_layout(firing)->ring_grows)
        return grow(firing, size);
    if (size > ring->limit)
        return false;
    if (policy == RING_OVERWRITE)
        return overwrite_oldest(firing, size);
    return policy == RING_BLOCK && wait_for_reader(firing, size);
}

/*
 * A load that spans two recent stores must wait for both. A body is mostly 16-bit indices and sizes
 * and then whole words, so its words are taken from where they end.
 */
static inline void copy_body(uint8_t *to, const uint8_t *from, uint64_t size)
{
    uint64_t at = size % sizeof(uint16_t);

    if (at)
        to[0] = from[0];
    for (; at < size % sizeof(uint64_t); at += sizeof(uint16_t))
        __builtin_memcpy(to + at, from + at, sizeof(uint16_t));
    for (; at < size; at += sizeof(uint64_t)) {
        uint64_t word;

        __builtin_memcpy(&word, from + at, sizeof(word));
        __asm__("" : "+r"(word)); /* keeps the loop from becoming a call */
        __builtin_memcpy(to + at, &word, sizeof(word));
    }
}

static uint64_t least(uint64_t left, uint64_t right)
{
    return left < right ? left : right;
}

static uint64_t packet_end(const struct ring *ring)
{
    return ring->packet + least(PACKET_PAGE, limit_of(ring) / LEAST_PACKETS);
}

static bool continues_packet(const struct ring *ring, const struct record_header *header)
{
    return header->cpu == ring->cpu && header->timestamp - ring->time <= UINT32_MAX &&
           header->tid == ring->tid && header->pid == ring->pid;
}

static void note_overrun(struct firing *firing, uint64_t position, uint64_t size)
{
    uint64_t capacity = capacity_of(firing);
    uint64_t end = offset_of(firing, position) + size;

    if (end > capacity + firing->ring.overrun)
        store_relaxed(&firing->ring.overrun, end - capacity);
}

/* Only a writer that overwrites needs to know where a packet ends. */
static void close_packet(struct firing *firing)
{
    struct ring *ring = &firing->ring;
    struct packet_header *header = (void *)place_of(firing, ring->packet);

    if (firing_layout(firing)->ring_policy == RING_OVERWRITE && ring->packet >= ring->known_tail)
        header->packet_bits = (uint32_t)(8 * (ring->head - ring->packet));
}

static void open_packet(struct firing *firing, const struct record_header *first)
{
    struct ring *ring = &firing->ring;
    struct packet_header *header = (void *)place_of(firing, ring->head);

    close_packet(firing);
    header->magic = PACKET_MAGIC;
    header->begin = first->timestamp;
    header->thread.serial = first->serial;
    header->thread.cpu = ring->cpu = first->cpu;
    header->thread.pid = ring->pid = first->pid;
    header->thread.tid = ring->tid = first->tid;
    __builtin_memcpy(header->thread.execname, firing->environment->execname, EVENT_EXECNAME_SIZE);
    note_overrun(firing, ring->head, sizeof(*header));
    ring->packet = ring->head;
    store_release(&ring->head, ring->head + sizeof(*header));
}

/*
 * Readies the ring for an event that does not simply follow the last. `end` stays 0 until all is
 * done, since the thread may be killed here, or leave by a signal handler's longjmp.
 */
__attribute__((noinline)) static bool prepare(struct firing *firing,
                                              const struct record_header *header, uint64_t size)
{
    const struct layout *layout = firing_layout(firing);
    struct ring *ring = &firing->ring;
    bool opens =
        !ring->end || !continues_packet(ring, header) || ring->head + size > packet_end(ring);
    uint64_t needed = size + (opens ? sizeof(struct packet_header) : 0);

    if (size > UINT32_MAX / 8 - PACKET_PAGE || !make_room(firing, needed)) {
        if (layout->ring_policy == RING_FILL && needed <= ring->limit)
            firing_stop_tracing(firing, STOP_FULL, 0);
        else
            firing_drop(firing, DROP_RECORD);
        return false;
    }
    ring->end = 0;
    compiler_barrier();
    if (opens)
        open_packet(firing, header);
    note_overrun(firing, ring->head, size);

    uint64_t lap = ring->head - offset_of(firing, ring->head);

    ring->origin = (uintptr_t)place_of(firing, lap) - (uintptr_t)firing - lap;
    ring->time = header->timestamp;
    compiler_barrier();
    ring->end = least(least(packet_end(ring), lap + capacity_of(firing)),
                      ring->known_tail + limit_of(ring));
    return true;
}

void ring_write(struct firing *firing, const struct record_header *header, const void *body)
{
    struct ring *ring = &firing->ring;
    bool is_compact = header->kind == RECORD_COMPACT;
    uint32_t body_size = header->size - (uint32_t)sizeof(*header);
    uint64_t size = EVENT_HEADER_SIZE + (is_compact ? 0 : sizeof(struct long_event)) + body_size;

    if ((ring->head + size > ring->end || !continues_packet(ring, header)) &&
        !prepare(firing, header, size))
        return;

    uint8_t *to = (uint8_t *)((uintptr_t)firing + ring->origin + ring->head);

    packet_put_event(to, is_compact ? header->epid : RING_LONG_EVENT, header->timestamp);
    if (!is_compact) {
        struct long_event about = {body_size, header->epid & EVENT_ID_MASK, (uint8_t)header->kind};

        __builtin_memcpy(to + EVENT_HEADER_SIZE, &about, sizeof(about));
    }
    copy_body(to + size - body_size, body, body_size);
    store_release(&ring->head, ring->head + size);
    compiler_barrier();
    ring->time = header->timestamp;
}
