/*
 * tally.h - what one key of one aggregation has gathered: a state for each bucket that was touched.
 *
 * A tally is tally_size() bytes, aligned to 8. A zeroed one is empty, and it may be moved.
 */
#ifndef DOWSE_OUTPUT_AGGREGATIONS_TALLY_H
#define DOWSE_OUTPUT_AGGREGATIONS_TALLY_H

#include <stddef.h>

#include "output/aggregations/figure.h"
#include "runtime/aggregating.h"

size_t tally_size(const struct aggregating *how);

/* Merges what a probe gathered. The caller has checked the bucket. Returns 0 or -ENOMEM. */
int tally_add(const struct aggregating *how, void *tally, uint32_t bucket, const uint64_t *words);

/* Empties the tally, and frees what it holds. */
void tally_clear(const struct aggregating *how, void *tally);

/* One bucket's state, taken apart. A part that the function lacks is zero. */
struct cell {
    int128 sum;
    int64_t count;
    int64_t least, most;
    uint64_t squares[3];
    uint32_t bucket;
};

/* Cells ascend by bucket. A NULL tally has none, and a function with no scale has at most one. */
size_t tally_cell_count(const struct aggregating *how, const void *tally);
struct cell tally_cell(const struct aggregating *how, const void *tally, size_t index);

/* The count in a bucket, for a function that has a scale. */
int64_t tally_bucket_count(const struct aggregating *how, const void *tally, uint32_t bucket);

#endif
