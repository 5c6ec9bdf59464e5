/*
 * Packs fields into records and keys, and sends records to dowse or to a speculation.
 */
#include "runtime/bpf/common.h"
#include "runtime/encoding.h"

enum {
    LOCK_TRIES = 100000
};

#define CURSOR(destination)                                                         \
    ((struct ebpf_cursor *)memory_at(slot + offsetof(struct ebpf_firing, cursors) + \
                                     (destination) * sizeof(struct ebpf_cursor)))
#define HEADER(record) ((struct record_header *)memory_at(record))

/* Returns where `size` more bytes go, or 0. A buffer has a spare word past its end. */
static uint64_t reserve(uint64_t slot, uint64_t destination, uint64_t size)
{
    struct ebpf_cursor *cursor = CURSOR(destination);
    uint64_t at = cursor->at;
    bool fits = at + size <= cursor->end;

    cursor->at = fits ? (uint32_t)(at + size) : cursor->end + 1;
    return fits ? at : 0;
}

ENTRY put_integer(uint64_t slot, uint64_t destination, uint64_t value, uint64_t size)
{
    uint64_t to = reserve(slot, destination, size);

    if (to)
        WORD_AT(to) = value;
    return 0;
}

/* A string within two words, such as execname, needs no loop and no helper. Returns if it was one.
 */
ENTRY put_short_string(uint64_t slot, uint64_t destination, uint64_t address, uint64_t limit)
{
    uint64_t from = try_to_borrow(slot, address, 2 * sizeof(uint64_t));

    if (!from)
        return false;

    uint64_t first = WORD_AT(from);
    uint64_t second = WORD_AT(from + sizeof(uint64_t));
    uint64_t length = bytes_before_nul(first);

    if (length == sizeof(uint64_t))
        length += bytes_before_nul(second);
    if (length == 2 * sizeof(uint64_t) || length > limit)
        return false;

    uint64_t to = reserve(slot, destination, length + 1);

    if (to)
        WORD_AT(to) = first;
    if (to && length >= sizeof(uint64_t))
        WORD_AT(to + sizeof(uint64_t)) = second;
    return true;
}

ENTRY put_string(uint64_t slot, uint64_t destination, uint64_t address, uint64_t size)
{
    uint64_t limit = smaller(size - 1, CONTROL->strsize);

    if (put_short_string(slot, destination, address, limit))
        return 0;

    uint64_t string = borrow_string(slot, address, limit);
    uint64_t length = STRING_LENGTH(string);
    uint64_t to = string ? reserve(slot, destination, length + 1) : 0;
    long copied;

    if (!to)
        return 0;
    /* Another CPU may shorten a global string meanwhile, so only the copy decides its end. */
    copied = bpf_probe_read_kernel_str(memory_at(to), SIZE(length + 1),
                                       memory_at(STRING_OFFSET(string)));
    CURSOR(destination)->at = (uint32_t)(to + (copied > 0 ? (uint64_t)copied : length + 1));
    return 0;
}

/* Returns where they went, or 0. */
ENTRY put_bytes(uint64_t slot, uint64_t destination, uint64_t address, uint64_t size)
{
    uint64_t from = borrow(slot, address, size, false);
    uint64_t to = from ? reserve(slot, destination, size) : 0;

    if (to)
        copy_apart(to, from, size);
    return to;
}

ENTRY put_event(uint64_t slot, uint64_t destination, uint64_t address)
{
    uint16_t size = (uint16_t)FIRING->event_size;

    put_integer(slot, destination, size, sizeof(size));
    return put_bytes(slot, destination, address, size);
}

ENTRY put_frames(uint64_t slot, uint64_t destination, uint64_t address, uint64_t size)
{
    uint64_t from = borrow(slot, address, sizeof(struct frames), false);
    uint64_t count = smaller(((struct frames *)memory_at(from))->count,
                             (size - sizeof(struct frames)) / sizeof(uint64_t));
    uint64_t to =
        put_bytes(slot, destination, address, sizeof(struct frames) + count * sizeof(uint64_t));

    if (to)
        ((struct frames *)memory_at(to))->count = (uint32_t)count;
    return 0;
}

/* The last exit() gives the status, and outranks a full buffer. */
static void stop_tracing(enum stop_reason reason, uint32_t status)
{
    struct record_header wake_up = {.size = sizeof(wake_up), .kind = EBPF_RECORD_WAKE_UP};
    uint64_t stop = (uint64_t)reason << 32 | status;

    if (__sync_val_compare_and_swap(&CONTROL->stop, 0, stop) == 0)
        bpf_ringbuf_output(BOUND(EBPF_RECORDS), &wake_up, sizeof(wake_up), BPF_RB_FORCE_WAKEUP);
    else if (reason == STOP_EXIT)
        CONTROL->stop = stop;
}

ENTRY exit_tracing(uint64_t slot, uint64_t status)
{
    (void)slot;
    stop_tracing(STOP_EXIT, (uint32_t)status);
    return 0;
}

/* The ring is larger than the limit, and END may use the rest. */
ENTRY send_record(uint64_t slot, uint64_t record)
{
    uint64_t size = HEADER(record)->size;
    uint64_t limit = CONTROL->record_limit;
    uint64_t unread = bpf_ringbuf_query(BOUND(EBPF_RECORDS), BPF_RB_AVAIL_DATA);
    bool limited = !PROBE->is_end;

    if (limited && (size > limit || (!CONTROL->fills && unread + size > limit)))
        return count_drop(DROP_RECORD);
    if (limited && CONTROL->fills && __sync_fetch_and_add(&CONTROL->filled, size) + size > limit) {
        stop_tracing(STOP_FULL, 0);
        return 0;
    }
    /* A wake-up costs an interrupt, so only the record that passes an eighth of the limit asks. */
    bool wakes = unread <= limit / 8 && unread + size + 2 * BPF_RINGBUF_HDR_SZ > limit / 8;

    if (bpf_ringbuf_output(BOUND(EBPF_RECORDS), memory_at(record), SIZE(size),
                           wakes ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP) < 0)
        count_drop(DROP_RECORD);
    return 0;
}

static void fill_header(uint64_t slot, enum record_kind kind, uint64_t size)
{
    uint64_t now = firing_time(slot);
    uint64_t ids = current_ids();
    uint64_t started = kernel_word(bpf_get_current_task() + CONTROL->offsets.task_start_time);
    uint16_t cpu = (uint16_t)bpf_get_smp_processor_id();
    const struct ebpf_firing *firing = FIRING;

    *HEADER(firing->record) = (struct record_header){
        .size = (uint32_t)size,
        .epid = firing->progress.enabling.epid,
        .timestamp = now,
        .pid = (uint32_t)(ids >> 32),
        .tid = (uint32_t)ids,
        .cpu = cpu,
        .kind = (uint16_t)kind,
        .serial = (uint32_t)(started ^ started >> 32) | EVENT_KERNEL_SERIAL,
    };
}

ENTRY finish_record(uint64_t slot, uint64_t is_conditional)
{
    struct ebpf_cursor cursor = FIRING->cursors[EBPF_TO_RECORD];
    uint64_t record = FIRING->record;

    if (cursor.at > cursor.end)
        return FIRING->speculating ? count_drop(DROP_SPECULATION) : count_drop(DROP_RECORD);
    if (is_conditional && cursor.at == record + sizeof(struct record_header))
        return 0;
    fill_header(slot, RECORD_ACTIONS, cursor.at - record);
    return FIRING->speculating ? write_speculation(slot, record) : send_record(slot, record);
}

/* Returns whether ERROR is to fire. Every call in progress at the start returns with no entry. */
ENTRY report_fault(uint64_t slot, uint64_t in_error)
{
    const struct ebpf_firing *firing = FIRING;
    uint64_t record = firing->record;

    if (firing->fault == FAULT_NO_ENTRY && !in_error)
        return count_drop(DROP_UNPAIRED);
    *(struct fault_record *)memory_at(record + sizeof(struct record_header)) =
        (struct fault_record){firing->fault, firing->fault_instruction, firing->fault_value};
    fill_header(slot, RECORD_FAULT, sizeof(struct record_header) + sizeof(struct fault_record));
    send_record(slot, record);
    return true;
}

static uint64_t speculation_offset(uint64_t id)
{
    return CONTROL->speculations +
           (id - 1) * (sizeof(struct ebpf_speculation) + CONTROL->speculation_size);
}

#define SPECULATION(id) \
    ((struct ebpf_speculation *)memory_at(ALIGNED(speculation_offset(id), uint64_t)))

ENTRY open_speculation(void)
{
    for (uint64_t id = 1; id <= CONTROL->speculation_count; id++) {
        if (__sync_val_compare_and_swap(&SPECULATION(id)->open, 0, 1) == 0)
            return id;
    }
    return count_drop(DROP_SPECULATION_UNAVAILABLE);
}

static uint64_t checked_speculation(uint64_t slot, uint64_t id)
{
    return id > CONTROL->speculation_count ? raise_fault(slot, FAULT_ILLEGAL_OPERATION, id) : id;
}

static void unlock_speculation(uint64_t id)
{
    __sync_lock_test_and_set(&SPECULATION(id)->lock, 0);
}

/* Locks it if it is open. The holder may be a firing that this one has interrupted, so it gives up.
 */
ENTRY lock_speculation(uint64_t id)
{
    if (!id)
        return false;
    for (uint64_t tries = 0; __sync_val_compare_and_swap(&SPECULATION(id)->lock, 0, 1); tries++) {
        if (tries == LOCK_TRIES)
            return count_drop(DROP_SPECULATION);
    }
    if (SPECULATION(id)->open)
        return true;
    unlock_speculation(id);
    return false;
}

static void close_speculation(uint64_t id)
{
    SPECULATION(id)->used = 0;
    SPECULATION(id)->open = 0;
    unlock_speculation(id);
}

ENTRY select_speculation(uint64_t slot, uint64_t id)
{
    FIRING->speculating = true;
    FIRING->speculation = id <= CONTROL->speculation_count ? (uint32_t)id : 0;
    return 0;
}

ENTRY write_speculation(uint64_t slot, uint64_t record)
{
    uint64_t id = FIRING->speculation;
    uint64_t size = HEADER(record)->size;
    uint64_t used;

    if (!lock_speculation(id))
        return 0;
    used = SPECULATION(id)->used;
    if (used + size > CONTROL->speculation_size) {
        count_drop(DROP_SPECULATION);
    } else {
        copy_apart(speculation_offset(id) + sizeof(struct ebpf_speculation) + used, record, size);
        SPECULATION(id)->used = used + size;
    }
    unlock_speculation(id);
    return 0;
}

ENTRY commit_speculation(uint64_t slot, uint64_t id)
{
    uint64_t record = speculation_offset(id) + sizeof(struct ebpf_speculation);

    if (!lock_speculation(checked_speculation(slot, id)))
        return 0;
    for (uint64_t end = record + SPECULATION(id)->used; record < end;
         record += HEADER(record)->size) {
        uint64_t now = firing_time(slot);

        HEADER(record)->timestamp = now;
        send_record(slot, record);
    }
    close_speculation(id);
    return 0;
}

ENTRY discard_speculation(uint64_t slot, uint64_t id)
{
    if (lock_speculation(checked_speculation(slot, id)))
        close_speculation(id);
    return 0;
}
