#include "output/aggregations/tally.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/parts.h"

/*
 * The tally of a function with a scale. Each item is a bucket's number and then its state.
 *
 * The tally of any other function is its one state. If zeros are a possible minimum or maximum, a
 * word follows that is set once the state has a value.
 */
struct bucket_list {
    uint64_t *items;
    uint32_t count;
    uint32_t capacity;
};

static bool has_scale(const struct aggregating *how)
{
    return aggregating_scale(how) != SCALE_NONE;
}

static bool has_extreme(const struct aggregating *how)
{
    return aggregating_parts(how) & (PART_MIN | PART_MAX);
}

size_t tally_size(const struct aggregating *how)
{
    if (has_scale(how))
        return sizeof(struct bucket_list);
    return (aggregating_words(how) + has_extreme(how)) * sizeof(uint64_t);
}

/* The index of the bucket's item, or of the place where it belongs. */
static size_t find_item(const struct bucket_list *list, size_t item_words, uint32_t bucket)
{
    size_t low = 0;

    for (size_t high = list->count; low < high;) {
        size_t middle = (low + high) / 2;

        if (list->items[middle * item_words] < bucket)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int insert_item(struct bucket_list *list, size_t item_words, size_t index, uint32_t bucket)
{
    size_t item_size = item_words * sizeof(uint64_t);

    if (list->count == list->capacity) {
        uint32_t capacity = list->capacity + list->capacity / 2 + 1;
        uint64_t *items = realloc(list->items, capacity * item_size);

        if (!items)
            return -ENOMEM;
        list->items = items;
        list->capacity = capacity;
    }

    uint64_t *item = list->items + index * item_words;
    memmove(item + item_words, item, (list->count++ - index) * item_size);
    memset(item, 0, item_size);
    *item = bucket;
    return 0;
}

int tally_add(const struct aggregating *how, void *tally, uint32_t bucket, const uint64_t *words)
{
    unsigned parts = aggregating_parts(how);
    size_t state_words = parts_words(parts);

    if (!has_scale(how)) {
        uint64_t *state = tally;

        parts_merge(parts, state, words, has_extreme(how) && !state[state_words]);
        if (has_extreme(how))
            state[state_words] = true;
        return 0;
    }

    struct bucket_list *list = tally;
    size_t index = find_item(list, state_words + 1, bucket);
    size_t at = index * (state_words + 1);
    bool is_new = index == list->count || list->items[at] != bucket;

    if (is_new && insert_item(list, state_words + 1, index, bucket) < 0)
        return -ENOMEM;
    parts_merge(parts, &list->items[at + 1], words, is_new);
    return 0;
}

void tally_clear(const struct aggregating *how, void *tally)
{
    if (has_scale(how))
        free(((struct bucket_list *)tally)->items);
    memset(tally, 0, tally_size(how));
}

size_t tally_cell_count(const struct aggregating *how, const void *tally)
{
    if (!tally)
        return 0;
    return has_scale(how) ? ((const struct bucket_list *)tally)->count : 1;
}

struct cell tally_cell(const struct aggregating *how, const void *tally, size_t index)
{
    unsigned parts = aggregating_parts(how);
    const uint64_t *state = tally;
    struct cell cell = {0};

    if (has_scale(how)) {
        state = ((const struct bucket_list *)tally)->items + index * (parts_words(parts) + 1);
        cell.bucket = (uint32_t)*state++;
    }
    if (parts & PART_SUM)
        cell.sum = (int128)(((uint128)state[1] << 64) + (uint128)(int64_t)state[0]);
    if (parts & PART_COUNT)
        cell.count = (int64_t)state[parts_offset(parts, PART_COUNT)];
    if (parts & PART_SQUARES)
        memcpy(cell.squares, &state[parts_offset(parts, PART_SQUARES)], sizeof(cell.squares));
    if (parts & PART_MIN)
        cell.least = (int64_t)state[parts_offset(parts, PART_MIN)];
    if (parts & PART_MAX)
        cell.most = (int64_t)state[parts_offset(parts, PART_MAX)];
    return cell;
}

int64_t tally_bucket_count(const struct aggregating *how, const void *tally, uint32_t bucket)
{
    size_t index = tally ? find_item(tally, aggregating_words(how) + 1, bucket) : 0;

    if (index == tally_cell_count(how, tally))
        return 0;

    struct cell cell = tally_cell(how, tally, index);
    return cell.bucket == bucket ? cell.count : 0;
}
