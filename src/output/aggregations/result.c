#include "output/aggregations/result.h"

#include <math.h>

static const struct {
    const char *name;
    const struct aggregator *aggregator;
} functions[] = {
#define AGGREGATING(NAME, name, parts, scale) {#name, &name##_aggregator},
#include "runtime/aggregating.def"
#undef AGGREGATING
};

const struct aggregator *aggregator_of(const struct aggregating *how)
{
    return functions[how->function].aggregator;
}

const char *aggregator_name(const struct aggregating *how)
{
    return functions[how->function].name;
}

struct figure result_value(const struct result *result)
{
    const struct aggregator *aggregator = aggregator_of(result->how);

    return figure_divide(aggregator->value(result), aggregator->columns ? 1 : result->divisor);
}

long double result_rank(const struct result *result)
{
    const struct aggregator *aggregator = aggregator_of(result->how);
    long double rank =
        aggregator->rank ? aggregator->rank(result) : figure_real(aggregator->value(result));

    return isnan(rank) ? INFINITY : rank;
}

/* Values of zero add nothing to a histogram's rank, so their count breaks a tie, as in DTrace. */
static int64_t count_zeros(const struct result *result)
{
    if (!aggregating_is_histogram(result->how))
        return 0;

    uint32_t bucket = aggregating_bucket(result->how, 0);
    return aggregating_bucket_value(result->how, bucket) == 0 ? result_bucket(result, bucket) : 0;
}

int result_compare(const struct result *left, const struct result *right)
{
    long double left_rank = result_rank(left);
    long double right_rank = result_rank(right);

    if (left_rank != right_rank)
        return left_rank < right_rank ? -1 : 1;

    int64_t left_zeros = count_zeros(left);
    int64_t right_zeros = count_zeros(right);
    return (left_zeros > right_zeros) - (left_zeros < right_zeros);
}
