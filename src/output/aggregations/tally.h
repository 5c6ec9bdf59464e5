/*
 * tally.h - what one key of one aggregation has gathered, and the result that it stands for.
 *
 * A tally is tally_size() bytes, aligned to 8. A zeroed one is empty, and it may be moved.
 */
#ifndef DOWSE_OUTPUT_AGGREGATIONS_TALLY_H
#define DOWSE_OUTPUT_AGGREGATIONS_TALLY_H

#include <stddef.h>

#include "runtime/aggregating.h"

size_t tally_size(const struct aggregating *how);

/* Merges what a probe gathered. The caller has checked the bucket. Returns 0 or -ENOMEM. */
int tally_add(const struct aggregating *how, void *tally, uint32_t bucket, const uint64_t *words);

/* Empties the tally, and frees what it holds. */
void tally_clear(const struct aggregating *how, void *tally);

const char *tally_function_name(const struct aggregating *how);

/* The greatest value in a histogram's bucket, which must not be the last. */
int64_t tally_bucket_top(const struct aggregating *how, uint32_t bucket);

/* A tally, ready to read. */
struct result {
    const struct aggregating *how;
    const void *tally; /* NULL reads as empty */
    int64_t divisor;   /* from normalize(); never 0 */
};

int64_t result_normalize(const struct result *result, int64_t amount);

/* For any function but a histogram. It is normalized. */
int64_t result_value(const struct result *result);

/* For a histogram: one bucket's total, not normalized. */
int64_t result_bucket(const struct result *result, uint32_t bucket);

/* For a histogram: its first and last buckets that are not zero. Returns false if all are. */
bool result_span(const struct result *result, uint32_t *first, uint32_t *last);

/* What results are sorted by: the value, or the sum of all that a histogram has counted. */
long double result_rank(const struct result *result);

/* Orders results of one aggregation. */
int result_compare(const struct result *left, const struct result *right);

#endif
