#include "engine/mixed/timeline.h"

#include <string.h>

#include "base/merge.h"
#include "runtime/packet.h"

/* A record's data follows its entry, and is padded so that the next entry is aligned. */
struct entry {
    uint64_t timestamp;
    size_t size; /* with its data */
    bool is_fault;
    char execname[EVENT_EXECNAME_SIZE];
    union {
        struct record record;
        struct fault_report fault;
    };
};

static int add(struct timeline_queue *queue, struct entry entry, const void *data, size_t size)
{
    size_t unit = _Alignof(struct entry);

    entry.size = sizeof(entry) + (size + unit - 1) / unit * unit;

    char *room = text_extend(&queue->entries, entry.size);

    if (!room)
        return -ENOMEM;
    memcpy(room, &entry, sizeof(entry));
    if (size)
        memcpy(room + sizeof(entry), data, size);
    return 0;
}

int timeline_add_record(struct timeline_queue *queue, const struct record *record)
{
    struct entry entry = {.timestamp = record->timestamp, .record = *record};

    if (record->execname)
        memcpy(entry.execname, record->execname,
               strnlen(record->execname, sizeof(entry.execname) - 1));
    return add(queue, entry, record->data, record->size);
}

int timeline_add_fault(struct timeline_queue *queue, const struct fault_report *report)
{
    return add(queue,
               (struct entry){.timestamp = report->timestamp, .is_fault = true, .fault = *report},
               NULL, 0);
}

static struct entry *first_entry(const struct timeline_queue *queue)
{
    return queue->first < queue->entries.length ? (void *)(queue->entries.data + queue->first)
                                                : NULL;
}

static bool is_due(const struct timeline_queue *queue, uint64_t horizon)
{
    return first_entry(queue) && first_entry(queue)->timestamp <= horizon;
}

static int deliver(struct entry *entry, const struct engine_sink *sink)
{
    if (entry->is_fault)
        return sink->fault(sink->context, &entry->fault);
    entry->record.data = (const uint8_t *)(entry + 1);
    if (entry->record.execname)
        entry->record.execname = entry->execname;
    return sink->record(sink->context, &entry->record);
}

static void drop_delivered(struct timeline_queue *queue)
{
    if (queue->first == 0)
        return;
    queue->entries.length -= queue->first;
    memmove(queue->entries.data, queue->entries.data + queue->first, queue->entries.length);
    queue->first = 0;
}

int timeline_deliver(struct timeline_queue *one, struct timeline_queue *other, uint64_t horizon,
                     const struct engine_sink *sink)
{
    struct timeline_queue *const queues[] = {one, other};
    struct merge_entry room[ARRAY_LENGTH(queues)]; /* so that adding cannot fail */
    struct merge merge = {{room, 0, ARRAY_LENGTH(room)}};
    struct timeline_queue *queue;
    int rc = 0;

    for (size_t i = 0; i < ARRAY_LENGTH(queues); i++)
        if (is_due(queues[i], horizon))
            merge_add(&merge, queues[i], (int64_t)first_entry(queues[i])->timestamp, i);
    while (rc >= 0 && (queue = merge_first(&merge))) {
        struct entry *entry = first_entry(queue);

        queue->first += entry->size;
        rc = deliver(entry, sink);
        if (is_due(queue, horizon))
            merge_advance_first(&merge, (int64_t)first_entry(queue)->timestamp);
        else
            merge_remove_first(&merge);
    }
    drop_delivered(one);
    drop_delivered(other);
    return rc < 0 ? rc : 0;
}

void timeline_release(struct timeline_queue *queue)
{
    text_release(&queue->entries);
}
