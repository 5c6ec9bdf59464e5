#include "base/merge.h"

#include <stdbool.h>

static bool is_before(const struct merge_entry *one, const struct merge_entry *other)
{
    return one->time != other->time ? one->time < other->time : one->rank < other->rank;
}

int merge_add(struct merge *merge, void *source, int64_t time, uint64_t rank)
{
    struct merge_entry entry = {time, rank, source};
    size_t at = merge->heap.count;

    if (vector_push(&merge->heap, entry) < 0)
        return -ENOMEM;
    for (; at && is_before(&entry, &merge->heap.items[(at - 1) / 2]); at = (at - 1) / 2)
        merge->heap.items[at] = merge->heap.items[(at - 1) / 2];
    merge->heap.items[at] = entry;
    return 0;
}

void merge_reorder(struct merge *merge)
{
    struct merge_entry *heap = merge->heap.items;
    struct merge_entry moving = heap[0];
    size_t at = 0;

    for (size_t child; (child = 2 * at + 1) < merge->heap.count; at = child) {
        child += child + 1 < merge->heap.count && is_before(&heap[child + 1], &heap[child]);
        if (!is_before(&heap[child], &moving))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moving;
}

void merge_remove_first(struct merge *merge)
{
    merge->heap.items[0] = merge->heap.items[--merge->heap.count];
    merge_reorder(merge);
}

void merge_release(struct merge *merge)
{
    vector_release(&merge->heap);
}
