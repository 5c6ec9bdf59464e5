/*
 * percentile.c - percentile() and percentiles().
 *
 * A bucket knows how many values it has, and the least and the greatest. So the counts give the
 * bucket that holds a percentile exactly, and only the place inside that bucket is estimated.
 */
#include "base/vector.h"
#include "output/aggregations/result.h"
#include "runtime/parts.h"

enum {
    SORTING_PERMILLE = 990
};

static const struct summary_column columns[] = {
    {"min", "min", 0},   {"p50", "p50", 500},    {"p90", "p90", 900},
    {"p99", "p99", 990}, {"p999", "p99.9", 999}, {"max", "max", PERMILLE},
};

/* How far an estimate may be from a value in the cell, and still be within 1% of it. */
static int128 tolerance(const struct result *result, const struct cell *cell)
{
    if (result->how->is_real)
        return (INT64_C(1) << DOUBLE_FRACTION_BITS) / 101;
    return (int128)int128_magnitude(cell->least < 0 ? cell->most : cell->least) / 100;
}

/* The values are taken to be evenly spaced, as far as that cannot be more than 1% wrong. */
static int64_t estimate(const struct result *result, const struct cell *cell, int64_t place)
{
    if (place == 0 || cell->least >= cell->most)
        return cell->least;
    if (place == cell->count - 1)
        return cell->most;

    int128 width = (int128)cell->most - cell->least;
    int128 reach = tolerance(result, cell);
    int128 offset = (width * place + (cell->count - 1) / 2) / (cell->count - 1);

    if (offset < width - reach)
        offset = width - reach;
    return (int64_t)(cell->least + (offset < reach ? offset : reach));
}

struct figure result_percentile(const struct result *result, int32_t rank, int32_t out_of)
{
    int128 wanted = (result_count(result).integer * rank + out_of - 1) / out_of;
    int128 before = wanted > 0 ? wanted - 1 : 0;

    for (size_t i = 0; i < tally_cell_count(result->how, result->tally); i++) {
        struct cell cell = tally_cell(result->how, result->tally, i);

        if (before < cell.count)
            return result_extreme(result, estimate(result, &cell, (int64_t)before));
        before -= cell.count;
    }
    return result_extreme(result, 0);
}

struct figure result_column(const struct result *result, size_t column)
{
    int32_t permille = aggregator_of(result->how)->columns[column].permille;

    return figure_divide(result_percentile(result, permille, PERMILLE), result->divisor);
}

static struct figure chosen_percentile(const struct result *result)
{
    return result_percentile(result, result->how->rank, result->how->out_of);
}

static long double rank_by_tail(const struct result *result)
{
    return figure_real(result_percentile(result, SORTING_PERMILLE, PERMILLE));
}

const struct aggregator percentile_aggregator = {.value = chosen_percentile};
const struct aggregator percentiles_aggregator = {result_count, rank_by_tail, columns,
                                                  ARRAY_LENGTH(columns)};
