/*
 * merge.h - merges sources whose items are each in time order into one sequence in time order.
 *
 * The caller adds each source with the time of its first item. It then takes an item from
 * merge_first(), and either tells the time of that source's next item or removes the source.
 * A zeroed merge is empty and ready.
 */
#ifndef DOWSE_BASE_MERGE_H
#define DOWSE_BASE_MERGE_H

#include <stdint.h>

#include "base/vector.h"

struct merge_entry {
    int64_t time;
    uint64_t rank; /* of two items with one time, that of the lower rank comes first */
    void *source;
};

struct merge {
    VECTOR(struct merge_entry) heap;
};

/* Returns 0 or -ENOMEM. */
int merge_add(struct merge *merge, void *source, int64_t time, uint64_t rank);
void merge_remove_first(struct merge *merge);
void merge_release(struct merge *merge);

/* Moves the first source down to its place. For merge_advance_first. */
void merge_reorder(struct merge *merge);

/* The source of the earliest item, or NULL if no source is left. */
static inline void *merge_first(const struct merge *merge)
{
    return merge->heap.count ? merge->heap.items[0].source : NULL;
}

/* The first source now stands at an item of this time. */
static inline void merge_advance_first(struct merge *merge, int64_t time)
{
    merge->heap.items[0].time = time;
    if (merge->heap.count > 1)
        merge_reorder(merge);
}

/*
 * The earliest time among the sources other than the first, or INT64_MAX. The first source's items
 * before that time may be taken as one run.
 */
static inline int64_t merge_others_time(const struct merge *merge)
{
    int64_t time = INT64_MAX;

    for (size_t child = 1; child < merge->heap.count && child <= 2; child++)
        if (merge->heap.items[child].time < time)
            time = merge->heap.items[child].time;
    return time;
}

#endif
