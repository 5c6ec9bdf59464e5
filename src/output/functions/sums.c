/*
 * sums.c - count(), sum() and avg().
 */
#include <math.h>

#include "output/aggregations/result.h"
#include "runtime/parts.h"

enum {
    /* A double is its significand times 2 to the power of its exponent less this. */
    EXPONENT_BIAS = 1023 + DOUBLE_FRACTION_BITS
};

struct figure result_count(const struct result *result)
{
    size_t cell_count = tally_cell_count(result->how, result->tally);
    int128 count = 0;

    for (size_t i = 0; i < cell_count; i++)
        count += tally_cell(result->how, result->tally, i).count;
    return figure_of_integer(count);
}

long double result_real_unit(const struct result *result, uint32_t bucket)
{
    int spare_bits = 64 - __builtin_ctz(aggregating_bucket_count(result->how));
    uint64_t bits = double_flip((uint64_t)bucket << spare_bits ^ REAL_SIGN);
    int exponent = (int)((bits & REAL_INFINITY) >> DOUBLE_FRACTION_BITS);
    long double sign = bits & REAL_SIGN ? -1 : 1;

    if (exponent == DOUBLE_INFINITE_EXPONENT)
        return sign * INFINITY;
    return ldexpl(sign, (exponent ? exponent : 1) - EXPONENT_BIAS);
}

/* Each bucket's sum is exact. What adding them up rounds off is kept too, and added back last. */
static long double sum_reals(const struct result *result)
{
    long double sum = 0;
    long double lost = 0;

    for (size_t i = 0; i < tally_cell_count(result->how, result->tally); i++) {
        struct cell cell = tally_cell(result->how, result->tally, i);
        long double unit = result_real_unit(result, cell.bucket);

        if (isinf(unit)) {
            sum += cell.sum ? NAN : unit;
            continue;
        }

        uint64_t low = (uint64_t)cell.sum;
        const long double terms[] = {(long double)(cell.sum - low) * unit, (long double)low * unit};
        for (size_t j = 0; j < 2; j++) {
            long double total = sum + terms[j];

            lost += fabsl(sum) >= fabsl(terms[j]) ? sum - total + terms[j] : terms[j] - total + sum;
            sum = total;
        }
    }
    if (isnan(sum))
        return NAN;
    return isinf(sum) ? sum : sum + lost;
}

struct figure result_sum(const struct result *result)
{
    size_t cell_count = tally_cell_count(result->how, result->tally);
    uint128 sum = 0;

    if (result->how->is_real)
        return figure_of_real(sum_reals(result));
    for (size_t i = 0; i < cell_count; i++)
        sum += (uint128)tally_cell(result->how, result->tally, i).sum;
    return figure_of_integer((int128)sum);
}

static struct figure average(const struct result *result)
{
    int64_t count = figure_clamp(result_count(result));

    /* The sum may be too great for a double, though the average is not. */
    if (result->how->is_real)
        return figure_of_real(count ? sum_reals(result) / (long double)count : 0);
    return count ? figure_divide(result_sum(result), count) : figure_of_integer(0);
}

const struct aggregator count_aggregator = {.value = result_count};
const struct aggregator sum_aggregator = {.value = result_sum};
const struct aggregator avg_aggregator = {.value = average};
