/*
 * stddev.c - stddev(), the standard deviation of the population.
 *
 * The usual formula subtracts two nearly equal sums, so it is worked in integers that are wide
 * enough to be exact. Rounding either sum would swamp a small spread of large values.
 */
#include <math.h>

#include "output/aggregations/result.h"

/* A number of 192 bits. */
struct huge {
    uint128 high;
    uint64_t low;
};

/* The values of a cell, measured from `mean`, which is their mean less its fraction. */
struct spread {
    uint64_t mean; /* without its sign */
    uint64_t remainder;
    struct huge squares;
};

static struct huge subtract(struct huge left, struct huge right)
{
    return (struct huge){left.high - right.high - (left.low < right.low), left.low - right.low};
}

static struct huge multiply(uint128 left, uint64_t right)
{
    uint128 low = (uint128)(uint64_t)left * right;

    return (struct huge){(left >> 64) * right + (low >> 64), (uint64_t)low};
}

/* The quotient must fit. */
static uint128 divide(struct huge amount, uint64_t divisor)
{
    return (amount.high / divisor << 64) + (amount.high % divisor << 64 | amount.low) / divisor;
}

/* With sum = count * mean + remainder, the squares of (x - mean) add up to the following. */
static struct spread spread_of(const struct cell *cell)
{
    uint128 sum = int128_magnitude(cell->sum);
    uint64_t mean = (uint64_t)(sum / (uint64_t)cell->count);
    uint64_t remainder = (uint64_t)(sum % (uint64_t)cell->count);
    struct huge squares = {(uint128)cell->squares[2] << 64 | cell->squares[1], cell->squares[0]};

    return (struct spread){mean, remainder, subtract(squares, multiply(sum + remainder, mean))};
}

static uint64_t square_root(uint128 square)
{
    uint64_t root = 0;

    for (uint64_t bit = UINT64_C(1) << 63; bit; bit >>= 1)
        if ((uint128)(root | bit) * (root | bit) <= square)
            root |= bit;
    return root;
}

static uint64_t deviation_of_integers(const struct cell *cell)
{
    uint64_t count = (uint64_t)cell->count;

    if (count == 0)
        return 0;

    struct spread spread = spread_of(cell);
    uint128 excess = ((uint128)spread.remainder * spread.remainder + count - 1) / count;
    return square_root(
        divide(subtract(spread.squares, (struct huge){.low = (uint64_t)excess}), count));
}

/* Each exponent has a cell. Their spreads add up, and so do the distances between their means. */
static long double deviation_of_reals(const struct result *result)
{
    long double count = 0;
    long double mean = 0;
    long double squares = 0;

    for (size_t i = 0; i < tally_cell_count(result->how, result->tally); i++) {
        struct cell cell = tally_cell(result->how, result->tally, i);
        long double unit = result_real_unit(result, cell.bucket);
        long double added = (long double)cell.count;

        if (isinf(unit))
            return NAN;
        if (cell.count <= 0)
            continue;

        struct spread spread = spread_of(&cell);
        long double fraction = (long double)spread.remainder / added;
        long double distance = ((long double)spread.mean + fraction) * unit - mean;
        long double within = (long double)spread.squares.high * 0x1p64L +
                             (long double)spread.squares.low - fraction * fraction * added;

        squares += within * unit * unit + distance * distance * count * added / (count + added);
        count += added;
        mean += distance * added / count;
    }
    return squares > 0 ? sqrtl(squares / count) : 0;
}

static struct figure deviation(const struct result *result)
{
    struct cell cell = {0};

    if (result->how->is_real)
        return figure_of_real(deviation_of_reals(result));
    if (result->tally)
        cell = tally_cell(result->how, result->tally, 0);
    return figure_of_integer(deviation_of_integers(&cell));
}

const struct aggregator stddev_aggregator = {.value = deviation};
