/*
 * result.h - reads a tally as the result of its aggregating function.
 */
#ifndef DOWSE_OUTPUT_AGGREGATIONS_RESULT_H
#define DOWSE_OUTPUT_AGGREGATIONS_RESULT_H

#include "output/aggregations/tally.h"

struct result {
    const struct aggregating *how;
    const void *tally; /* NULL reads as empty */
    int64_t divisor;   /* from normalize(); never 0 */
};

enum {
    PERMILLE = 1000
};

/* One of the values that a summary shows after its count. */
struct summary_column {
    const char *name;  /* fit to be a name in JSON or SQL */
    const char *title; /* for people */
    int32_t permille;  /* which percentile it is */
};

/* What makes a function's result. Each row of runtime/aggregating.def has one, in functions/. */
struct aggregator {
    /* Not normalized. For a histogram or a summary, it is how many values were counted. */
    struct figure (*value)(const struct result *result);
    /* What rows are sorted by; NULL means the value. */
    long double (*rank)(const struct result *result);
    /* A function that has these is a *summary*. */
    const struct summary_column *columns;
    size_t column_count;
};

#define AGGREGATING(NAME, name, parts, scale) extern const struct aggregator name##_aggregator;
#include "runtime/aggregating.def"
#undef AGGREGATING

const struct aggregator *aggregator_of(const struct aggregating *how);
const char *aggregator_name(const struct aggregating *how);

/* The aggregator's value. It is normalized, unless it is a summary's count. */
struct figure result_value(const struct result *result);

/* Orders results of one aggregation. result_rank settles most comparisons, and is never a NaN. */
int result_compare(const struct result *left, const struct result *right);
long double result_rank(const struct result *result);

/* Statistics for any function that has the parts for them, not normalized (functions/sums.c). */

struct figure result_count(const struct result *result);
struct figure result_sum(const struct result *result);

/* For doubles: what a significand of 1 is worth in the bucket, with the bucket's sign. */
long double result_real_unit(const struct result *result, uint32_t bucket);

/* Extremes (functions/extremes.c): the figure that a cell's `least` or `most` stands for. */

struct figure result_extreme(const struct result *result, int64_t extreme);

/* Percentiles (functions/percentile.c): the least value that `rank` in `out_of` do not exceed. */

struct figure result_percentile(const struct result *result, int32_t rank, int32_t out_of);

/* A summary's value in one of its columns, normalized. */
struct figure result_column(const struct result *result, size_t column);

/* Histograms (functions/histogram.c). */

/* One bucket's count, and a count as it is shown. */
int64_t result_bucket(const struct result *result, uint32_t bucket);
int64_t result_normalize(const struct result *result, int64_t count);

/* The first and last buckets that are not zero. Returns false if all are. */
bool result_span(const struct result *result, uint32_t *first, uint32_t *last);

/* The greatest value in a bucket, which must not be the last. */
int64_t histogram_bucket_top(const struct aggregating *how, uint32_t bucket);

#endif
