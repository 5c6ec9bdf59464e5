#include "runtime/record.h"

#include <string.h>

#include "runtime/speculation.h"
#include "runtime/system.h"

static int64_t encode_string(struct firing *firing, uint64_t address, uint32_t size, uint8_t *to,
                             uint64_t room)
{
    uint64_t limit = size < room ? size : room;
    uint32_t length;

    /* Where the room may be too small, only a string that ends within it will do. */
    if (limit < size && (!firing_borrow_string(firing, address, &length) || length >= limit))
        return -1;

    int64_t copied = firing_copy_string(firing, (char *)to, address, limit - 1);

    return copied < 0 ? -1 : copied + 1;
}

static int64_t encode_bytes(struct firing *firing, uint64_t address, uint64_t size, uint8_t *to,
                            uint64_t room)
{
    const void *from = firing_borrow(firing, address, size, ACCESS_READ);

    if (!from || size > room)
        return -1;
    memcpy(to, from, size);
    return (int64_t)size;
}

static int64_t encode_frames(struct firing *firing, uint64_t address, uint32_t size, uint8_t *to,
                             uint64_t room)
{
    uint32_t most = (uint32_t)((size - sizeof(struct frames)) / sizeof(uint64_t));
    const void *from = firing_borrow(firing, address, sizeof(struct frames), ACCESS_READ);
    uint32_t count;

    if (!from)
        return -1;
    memcpy(&count, from, sizeof(count));
    if (count > most)
        count = most;

    int64_t encoded =
        encode_bytes(firing, address, sizeof(struct frames) + count * sizeof(uint64_t), to, room);

    if (encoded >= 0)
        memcpy(to, &count, sizeof(count));
    return encoded;
}

static int64_t encode_event(struct firing *firing, uint8_t *to, uint64_t room)
{
    uint16_t size = (uint16_t)firing->event_size;

    if (!firing->event)
        firing_fault(firing, FAULT_BAD_ADDRESS, address_make(REGION_EVENT, 0));
    if (!firing->event || room < sizeof(size) + size)
        return -1;
    __builtin_memcpy(to, &size, sizeof(size));
    memcpy(to + sizeof(size), firing->event, size);
    return (int64_t)sizeof(size) + size;
}

static int64_t encode_field(struct firing *firing, const struct image_field *field,
                            uint64_t operand, uint8_t *to, uint64_t room)
{
    switch (field->encoding) {
    case ENCODE_INTEGER:
        if (room >= sizeof(operand))
            __builtin_memcpy(to, &operand, sizeof(operand));
        else if (room >= field->size)
            memcpy(to, &operand, field->size);
        else
            return -1;
        return field->size;
    case ENCODE_STRING:
        return encode_string(firing, operand, field->size, to, room);
    case ENCODE_EVENT:
        return encode_event(firing, to, room);
    case ENCODE_FRAMES:
        return encode_frames(firing, operand, field->size, to, room);
    default:
        return encode_bytes(firing, operand, field->size, to, room);
    }
}

int64_t record_encode(struct firing *firing, const struct image_fields *fields,
                      const uint64_t *operands, uint8_t *to, uint64_t room)
{
    uint64_t used = 0;

    for (uint32_t i = 0; i < fields->count; i++) {
        int64_t size = encode_field(firing, &fields->items[i], operands[i], to + used, room - used);

        if (size < 0)
            return -1;
        used += (uint64_t)size;
    }
    return (int64_t)used;
}

void record_add(struct firing *firing, uint32_t action, const uint64_t *operands)
{
    struct extent buffer = firing_layout(firing)->record;
    uint8_t *to = firing_slot_part(firing, buffer) + firing->record_size;
    uint64_t room = buffer.size - firing->record_size;
    const struct image_clause *clause = firing->enabling->clause;
    uint16_t index = (uint16_t)action;
    uint64_t index_size = clause->compact_size < 0 ? sizeof(index) : 0;
    int64_t size = -1;

    if (room >= index_size)
        size = record_encode(firing, &clause->actions[action], operands, to + index_size,
                             room - index_size);
    if (size < 0) {
        firing->record_overflowed = true;
        return;
    }
    if (index_size)
        __builtin_memcpy(to, &index, sizeof(index));
    firing->record_size += index_size + (uint64_t)size;
}

static inline struct record_header make_header(struct firing *firing, enum record_kind kind,
                                               uint64_t size)
{
    return (struct record_header){
        .size = (uint32_t)(sizeof(struct record_header) + size),
        .epid = firing->enabling->epid,
        .timestamp = firing_timestamp(firing),
        .pid = firing->pid,
        .tid = firing->tid,
        .cpu = (uint16_t)system_cpu(firing->environment->has_fast_cpu_number),
        .kind = (uint16_t)kind,
        .serial = (uint32_t)firing->serial & ~EVENT_KERNEL_SERIAL,
    };
}

void record_finish(struct firing *firing)
{
    const uint8_t *body = firing_slot_part(firing, firing_layout(firing)->record);

    if (firing->record_overflowed) {
        firing_drop(firing, firing->speculating ? DROP_SPECULATION : DROP_RECORD);
        return;
    }

    int32_t compact_size = firing->enabling->clause->compact_size;
    struct record_header header = compact_size < 0
                                      ? make_header(firing, RECORD_ACTIONS, firing->record_size)
                                      : make_header(firing, RECORD_COMPACT, (uint32_t)compact_size);

    if (firing->speculating)
        speculation_write(firing, &header, body);
    else
        ring_write(firing, &header, body);
}

void record_fault(struct firing *firing)
{
    struct fault_record body = {firing->fault, firing->fault_instruction, firing->fault_value};
    struct record_header header = make_header(firing, RECORD_FAULT, sizeof(body));

    ring_write(firing, &header, &body);
}

void firing_stop_tracing(struct firing *firing, enum stop_reason reason, int32_t status)
{
    struct control *control = firing->environment->control;
    uint64_t stop = (uint64_t)reason << 32 | (uint32_t)status;

    if (reason == STOP_EXIT)
        store_release(&control->stop, stop);
    else
        (void)compare_and_swap(&control->stop, 0, stop);
    if (firing->environment->exchange)
        store_release(&((struct exchange *)firing->environment->exchange)->has_stopped, true);
    __atomic_store_n(&control->table, 0, __ATOMIC_SEQ_CST);
}
