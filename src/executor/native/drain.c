/*
 * drain.c - merges every thread's ring into one stream of records, in time order.
 */
#include <string.h>
#include <sys/mman.h>

#include "executor/delivery.h"
#include "executor/native/state.h"
#include "runtime/system.h"

enum {
    READ_AHEAD = 1024,
    BACKLOG = 512 << 10, /* unread bytes, in a ring that can grow, at which dowse stops pausing */
    RELEASE_INTERVAL = 64 << 10, /* bytes read before the writer is given the room */
    PROGRESS_INTERVAL = 256,     /* records, or runs of them */
    LONGEST_DELAY = 100000000,   /* how long one unfinished firing holds back the others' records */
};

static void release(const struct cursor *cursor)
{
    if (cursor->released)
        store_release(cursor->released, cursor->position);
}

static void advance(struct cursor *cursor, uint64_t size)
{
    cursor->position += size;
    cursor->offset += size;
    if (cursor->offset >= cursor->capacity)
        cursor->offset -= cursor->capacity;
}

/* How many bytes the next header or event may take. */
static uint64_t available(const struct cursor *cursor)
{
    uint64_t written = cursor->head - cursor->position;

    if (written > cursor->capacity || cursor->offset > cursor->buffer_size)
        return 0;
    return written < cursor->buffer_size - cursor->offset ? written
                                                          : cursor->buffer_size - cursor->offset;
}

static bool enter_packet(struct cursor *cursor)
{
    struct packet_header header;

    if (available(cursor) < sizeof(header))
        return false;
    memcpy(&header, cursor->buffer + cursor->offset, sizeof(header));
    cursor->time = header.begin;
    cursor->thread = header.thread;
    cursor->thread.execname[EVENT_EXECNAME_SIZE - 1] = '\0';
    advance(cursor, sizeof(header));
    return header.magic == PACKET_MAGIC;
}

/* Sets the cursor's `next`, if the event there is sound. */
static bool read_event(const struct machine *machine, struct cursor *cursor, uint32_t id)
{
    const uint8_t *event = cursor->buffer + cursor->offset;
    struct long_event about = {.epid = id & EVENT_ID_MASK, .kind = RECORD_COMPACT};
    uint64_t size = EVENT_HEADER_SIZE;

    if (id == RING_LONG_EVENT) {
        size += sizeof(about);
        if (available(cursor) < size)
            return false;
        memcpy(&about, event + EVENT_HEADER_SIZE, sizeof(about));
        if (about.kind != RECORD_ACTIONS &&
            (about.kind != RECORD_FAULT || about.size != sizeof(struct fault_record)))
            return false;
    }
    if (!about.epid || about.epid > machine->compact_sizes.count)
        return false;
    if (id != RING_LONG_EVENT) /* DIF_NOT_COMPACT makes it too large. */
        about.size = (uint32_t)machine->compact_sizes.items[about.epid - 1];
    if (size + about.size > available(cursor) || about.size > INT32_MAX)
        return false;
    cursor->next_size = (uint32_t)size + about.size;
    cursor->next = (struct record_header){
        .size = (uint32_t)sizeof(cursor->next) + about.size,
        .epid = about.epid,
        .timestamp = packet_event_time(event, cursor->time),
        .pid = cursor->thread.pid,
        .tid = cursor->thread.tid,
        .cpu = (uint16_t)cursor->thread.cpu,
        .kind = about.kind,
        .serial = cursor->thread.serial,
    };
    return true;
}

/* Points the cursor into its segment. If that makes no sense, it is left with nothing to read. */
static void enter_segment(const struct machine *machine, struct cursor *cursor)
{
    const struct ring *ring = &cursor->firing->ring;
    const struct ring_segment *segment = &ring->segments[cursor->segment];
    struct extent first =
        cursor->firing == machine->firing ? machine->environment.layout.ring : machine->layout.ring;
    uint32_t newest = load_acquire(&ring->newest);
    uint64_t start = cursor->segment ? load_relaxed(&segment->start) : 0;
    const uint8_t *grown = NULL;

    cursor->buffer = firing_slot_part(cursor->firing, first);
    cursor->buffer_size = cursor->segment ? 0 : 2 * first.size;
    cursor->capacity = first.size;
    cursor->place = cursor->segment ? load_relaxed(&segment->buffer.place) : 0;
    if (cursor->place && (grown = machine_pool_buffer(machine, cursor->place))) {
        cursor->buffer = grown;
        cursor->buffer_size = pool_size_of(cursor->place);
        cursor->capacity = ring_capacity_of(cursor->place);
    }
    cursor->offset = (cursor->position - start) % cursor->capacity;
    cursor->head = cursor->segment < newest && newest < RING_SEGMENTS
                       ? load_relaxed(&segment[1].start)
                       : UINT64_MAX;
    cursor->has_next_segment = cursor->head < cursor->end;
    if (!cursor->has_next_segment)
        cursor->head = cursor->end;
}

static bool peek_in_segment(struct machine *machine, struct cursor *cursor)
{
    while (available(cursor) >= EVENT_HEADER_SIZE) {
        uint32_t id = packet_event_id(cursor->buffer + cursor->offset);

        __builtin_prefetch(cursor->buffer + cursor->offset + READ_AHEAD);
        if (id != EVENT_ID_OF_PACKET && read_event(machine, cursor, id))
            return true;
        if (id != EVENT_ID_OF_PACKET || !enter_packet(cursor))
            break;
    }
    machine->corrupt += cursor->position != cursor->head;
    cursor->position = cursor->head;
    release(cursor);
    return false;
}

/* Returns false at the end of what was there when the drain began. */
static bool peek(struct machine *machine, struct cursor *cursor)
{
    while (!peek_in_segment(machine, cursor)) {
        if (!cursor->has_next_segment)
            return false;

        uint8_t *finished = machine_pool_buffer(machine, cursor->place);
        if (finished)
            madvise(finished, pool_size_of(cursor->place), MADV_REMOVE);
        cursor->segment++;
        enter_segment(machine, cursor);
    }
    return true;
}

/*
 * A writer that overwrites moves its tail first. So of a copy, all that lies past the tail as it
 * stands afterwards is whole.
 */
static int read_overwritten(const struct machine *machine, struct cursor *cursor,
                            const struct ring *ring, struct arena *copies)
{
    cursor->released = NULL;
    if (!machine->is_stopped && cursor->head != cursor->position && !cursor->segment) {
        uint64_t used = cursor->capacity + load_relaxed(&ring->overrun) % cursor->capacity;

        cursor->buffer_size = cursor->head < used ? cursor->head : used;
        cursor->buffer = arena_copy(copies, cursor->buffer, cursor->buffer_size);
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
    }

    uint64_t tail = load_acquire(&ring->tail);

    if (cursor->position < tail)
        cursor->position = tail;
    if (cursor->head < cursor->position)
        cursor->head = cursor->position;
    cursor->offset = cursor->position % cursor->capacity;
    cursor->has_next_segment = false;
    return cursor->buffer ? 0 : -ENOMEM;
}

/* Ring 0 is dowse's own. */
static int start_cursor(struct machine *machine, uint32_t index, struct arena *copies)
{
    struct firing *firing = index ? machine_slot(machine, index - 1) : machine->firing;
    struct cursor *cursor = &machine->cursors.items[index];
    uint64_t backlog = machine->layout.ring_grows ? BACKLOG : machine->layout.ring.size / 8;

    cursor->end = load_acquire(&firing->ring.head);
    if (cursor->end == cursor->position)
        return 0;
    cursor->firing = firing;
    cursor->released = &firing->ring.tail;
    enter_segment(machine, cursor);
    if (machine->layout.ring_policy == RING_OVERWRITE &&
        read_overwritten(machine, cursor, &firing->ring, copies) < 0)
        return -ENOMEM;
    if (cursor->end - cursor->position > backlog && index)
        machine->is_behind = true;
    if (!peek(machine, cursor))
        return 0;
    return merge_add(&machine->due, cursor, (int64_t)cursor->next.timestamp, index);
}

/* Records up to this time are all in their rings. */
static uint64_t find_horizon(const struct machine *machine)
{
    if (machine->is_stopped || !machine->has_processes)
        return UINT64_MAX;

    uint64_t now = environment_now(&machine->environment);
    uint64_t horizon = now;

    for (uint32_t i = 0; i < machine_slots_used(machine); i++) {
        uint64_t firing_since = load_acquire(&machine_slot(machine, i)->timestamp);

        if (firing_since < horizon && firing_since + LONGEST_DELAY > now)
            horizon = firing_since;
    }
    return horizon;
}

/* Offers the sink the events at the first cursor as they lie. Returns how many bytes it took. */
static int64_t offer_run(const struct machine *machine, struct cursor *cursor, uint64_t horizon)
{
    uint64_t in_lap = cursor->capacity - cursor->offset;
    struct event_run run = {
        .thread = &cursor->thread,
        .bytes = cursor->buffer + cursor->offset,
        .size = available(cursor) < in_lap ? available(cursor) : in_lap,
        .time = cursor->time,
        .others = (uint64_t)merge_others_time(&machine->due),
        .horizon = horizon,
    };
    int rc = machine->sink->run(machine->sink->context, &run);

    cursor->time = run.time;
    return rc < 0 ? rc : run.bytes - (cursor->buffer + cursor->offset);
}

static int deliver(const struct machine *machine, struct cursor *cursor, uint64_t horizon)
{
    const struct record_header *header = &cursor->next;
    int64_t taken = machine->sink->run && header->kind == RECORD_COMPACT
                        ? offer_run(machine, cursor, horizon)
                        : 0;
    uint64_t before = cursor->position;
    int rc = taken < 0 ? (int)taken : 0;

    if (taken == 0) {
        const uint8_t *end = cursor->buffer + cursor->offset + cursor->next_size;

        taken = cursor->next_size;
        cursor->time = header->timestamp;
        rc = engine_deliver(machine->sink, header, end - (header->size - sizeof(*header)),
                            cursor->thread.execname);
    }
    advance(cursor, taken < 0 ? 0 : (uint64_t)taken);
    if (cursor->position / RELEASE_INTERVAL != before / RELEASE_INTERVAL)
        release(cursor);
    return rc;
}

static int deliver_in_order(struct machine *machine, uint64_t horizon)
{
    struct cursor *cursor;
    int rc = 0;

    for (uint32_t turn = 0;
         rc >= 0 && (cursor = merge_first(&machine->due)) && cursor->next.timestamp <= horizon;
         turn++) {
        if (turn % PROGRESS_INTERVAL == 0)
            store_relaxed(&machine->control->progress, machine->control->progress + 1);
        rc = deliver(machine, cursor, horizon);
        if (peek(machine, cursor))
            merge_advance_first(&machine->due, (int64_t)cursor->next.timestamp);
        else
            merge_remove_first(&machine->due);
    }
    for (; (cursor = merge_first(&machine->due)); merge_remove_first(&machine->due))
        release(cursor);
    return rc < 0 ? rc : 0;
}

static int drain_rings(struct machine *machine, struct error *err)
{
    uint64_t horizon = find_horizon(machine);
    uint32_t count = machine_slots_used(machine) + 1;
    struct arena copies = {0};
    int rc = 0;

    machine->due.heap.count = 0;
    while (rc == 0 && machine->cursors.count < count)
        rc = vector_push(&machine->cursors, (struct cursor){0});
    for (uint32_t i = 0; rc == 0 && i < count; i++)
        rc = start_cursor(machine, i, &copies);
    rc = rc < 0 ? error_no_memory(err) : deliver_in_order(machine, horizon);
    if (rc == 0 && machine->sink->horizon)
        machine->sink->horizon(machine->sink->context, horizon);
    arena_release(&copies);
    return rc;
}

int machine_snapshot(struct machine *machine, struct error *err)
{
    return machine->layout.ring_policy == RING_OVERWRITE ? drain_rings(machine, err) : 0;
}

static void report_drops(struct machine *machine)
{
    uint64_t totals[DROP_COUNT];

    for (int kind = 0; kind < DROP_COUNT; kind++)
        totals[kind] = load_relaxed(&machine->control->drops[kind]) + machine->firing->drops[kind];
    for (uint32_t i = 0; i < machine_slots_used(machine); i++)
        for (int kind = 0; kind < DROP_COUNT; kind++)
            totals[kind] += load_relaxed(&machine_slot(machine, i)->drops[kind]);
    totals[DROP_CORRUPT] += machine->corrupt;
    engine_report_drops(machine->sink, totals, machine->reported_drops);
}

int machine_drain(struct machine *machine, struct error *err)
{
    enum ring_policy policy = machine->layout.ring_policy;
    int rc = 0;

    clock_adjust(&machine->clock);
    machine->is_behind = false;
    if (machine->is_stopped || (policy != RING_FILL && policy != RING_OVERWRITE))
        rc = drain_rings(machine, err);
    if (rc == 0 && machine_tables_are_filling(machine)) {
        machine->is_behind = true;
        rc = machine_make_room(machine, err);
    }
    machine_sweep(machine);
    report_drops(machine);
    return rc;
}

bool machine_is_behind(const struct machine *machine)
{
    return machine->is_behind;
}
