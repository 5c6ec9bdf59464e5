/*
 * extremes.c - min() and max().
 */
#include "output/aggregations/result.h"
#include "output/value.h"
#include "runtime/parts.h"

struct figure result_extreme(const struct result *result, int64_t extreme)
{
    if (result->how->is_real)
        return figure_of_real(value_real(double_flip((uint64_t)extreme), sizeof(double)));
    return figure_of_integer(extreme);
}

static struct figure least(const struct result *result)
{
    bool has_cells = tally_cell_count(result->how, result->tally) > 0;

    return result_extreme(result, has_cells ? tally_cell(result->how, result->tally, 0).least : 0);
}

static struct figure most(const struct result *result)
{
    size_t count = tally_cell_count(result->how, result->tally);

    return result_extreme(result,
                          count ? tally_cell(result->how, result->tally, count - 1).most : 0);
}

const struct aggregator min_aggregator = {.value = least};
const struct aggregator max_aggregator = {.value = most};
