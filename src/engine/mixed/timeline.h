/*
 * timeline.h - puts the records of two engines in order of time.
 *
 * Each engine drains into a queue of its own, and the timeline then delivers from both.
 */
#ifndef DOWSE_ENGINE_MIXED_TIMELINE_H
#define DOWSE_ENGINE_MIXED_TIMELINE_H

#include "base/text.h"
#include "executor/sink.h"

/* A zeroed queue is empty and ready. */
struct timeline_queue {
    struct text entries;
    size_t first; /* the offset of the next to deliver */
};

/* These copy what they are given, and return 0 or -ENOMEM. */
int timeline_add_record(struct timeline_queue *queue, const struct record *record);
int timeline_add_fault(struct timeline_queue *queue, const struct fault_report *report);

/* Delivers all that is no later than `horizon`, keeping each queue's own order. The sink may fail.
 */
int timeline_deliver(struct timeline_queue *one, struct timeline_queue *other, uint64_t horizon,
                     const struct engine_sink *sink);

void timeline_release(struct timeline_queue *queue);

#endif
