/*
 * histogram.c - quantize(), lquantize() and llquantize().
 */
#include "output/aggregations/result.h"

int64_t result_bucket(const struct result *result, uint32_t bucket)
{
    return tally_bucket_count(result->how, result->tally, bucket);
}

int64_t result_normalize(const struct result *result, int64_t count)
{
    return figure_clamp(figure_divide(figure_of_integer(count), result->divisor));
}

bool result_span(const struct result *result, uint32_t *first, uint32_t *last)
{
    bool found = false;

    for (size_t i = 0; i < tally_cell_count(result->how, result->tally); i++) {
        struct cell cell = tally_cell(result->how, result->tally, i);

        if (!cell.count)
            continue;
        *last = cell.bucket;
        if (!found)
            *first = *last;
        found = true;
    }
    return found;
}

/* Below zero, a bucket is known by its top; elsewhere, and always for lquantize, by its bottom. */
int64_t histogram_bucket_top(const struct aggregating *how, uint32_t bucket)
{
    int64_t next = aggregating_bucket_value(how, bucket + 1);

    if (next > 0 || aggregating_scale(how) == SCALE_LINEAR)
        return next - 1;
    return aggregating_bucket_value(how, bucket);
}

/* As in DTrace, this is the sum of the values, each taken to be its bucket's label. */
static long double rank(const struct result *result)
{
    const struct aggregating *how = result->how;
    long double sum = 0;

    for (size_t i = 0; i < tally_cell_count(how, result->tally); i++) {
        struct cell cell = tally_cell(how, result->tally, i);
        bool overflows =
            aggregating_scale(how) == SCALE_LINEAR && cell.bucket > (uint32_t)how->levels;

        sum += (long double)(aggregating_bucket_value(how, cell.bucket) + overflows) *
               (long double)cell.count;
    }
    return sum;
}

const struct aggregator quantize_aggregator = {.value = result_count, .rank = rank};
const struct aggregator lquantize_aggregator = {.value = result_count, .rank = rank};
const struct aggregator llquantize_aggregator = {.value = result_count, .rank = rank};
