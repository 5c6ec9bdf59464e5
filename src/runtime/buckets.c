/*
 * buckets.c - which bucket of a scale holds a value, and the reverse.
 *
 * SCALE_POWERS: a bucket for zero, and one for each power of two on either side of it.
 * SCALE_LINEAR: an underflow bucket, `levels` equal steps, and an overflow bucket.
 * SCALE_LOG_LINEAR: a middle bucket for values under factor^low, and on either side of it the steps
 * of each magnitude, then an overflow bucket.
 * SCALE_FINE: a bucket for each small number, and then 64 for each power of two.
 * The scales for doubles use the leading bits of the value.
 */
#include "runtime/parts.h"

static uint64_t absolute(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

/* The distance from the middle bucket. INT64_MIN shares the last one. */
static uint32_t quantize_distance(uint64_t size)
{
    uint32_t bits = size ? 64 - (uint32_t)__builtin_clzll(size) : 0;

    return bits < QUANTIZE_ZERO_BUCKET ? bits : QUANTIZE_ZERO_BUCKET;
}

static uint32_t fine_distance(uint64_t size)
{
    uint32_t shift = 63 - FINE_BITS - (uint32_t)__builtin_clzll(size | 1 << FINE_BITS);

    return (shift << FINE_BITS) + (uint32_t)(size >> shift);
}

/* How many of a double's leading bits its bucket has. */
static uint32_t real_bucket_bits(enum aggregating_scale scale)
{
    return 64 - DOUBLE_FRACTION_BITS + (scale == SCALE_FINE_REAL ? FINE_BITS : 0);
}

static uint32_t lquantize_bucket(const struct aggregating *how, int64_t value)
{
    if (value < how->base)
        return 0;

    uint64_t level = ((uint64_t)value - (uint64_t)(int64_t)how->base) / (uint32_t)how->step;
    return (level < (uint32_t)how->levels ? (uint32_t)level : (uint32_t)how->levels) + 1;
}

/* The steps that fall in [factor^magnitude, factor^(magnitude + 1)). None is narrower than 1. */
static uint32_t magnitude_steps(const struct aggregating *how, int32_t magnitude)
{
    uint32_t factor = (uint32_t)how->factor;
    uint32_t steps = (uint32_t)how->steps;

    return magnitude == 0 && steps > factor ? factor - 1 : steps - steps / factor;
}

/* The width of a step in the magnitude that begins at `start`. */
static uint64_t step_width(const struct aggregating *how, uint64_t start)
{
    uint64_t width = start * (uint32_t)how->factor / (uint32_t)how->steps;

    return width ? width : 1;
}

/* The buckets between the middle one and an overflow bucket, which come before `magnitude`. */
static uint32_t steps_before(const struct aggregating *how, int32_t magnitude)
{
    if (magnitude == how->low)
        return 0;
    return magnitude_steps(how, how->low) +
           magnitude_steps(how, 1) * (uint32_t)(magnitude - how->low - 1);
}

static uint32_t llquantize_middle(const struct aggregating *how)
{
    return steps_before(how, how->high + 1) + 1;
}

static uint32_t llquantize_distance(const struct aggregating *how, uint64_t size)
{
    uint64_t start = 1;
    int32_t magnitude = 0;

    while (magnitude <= how->high && magnitude < 64 && size >= start * (uint32_t)how->factor) {
        start *= (uint32_t)how->factor;
        magnitude++;
    }
    if (size == 0 || magnitude < how->low)
        return 0;
    if (magnitude > how->high)
        return llquantize_middle(how);

    uint64_t width = step_width(how, start);
    return 1 + steps_before(how, magnitude) + (uint32_t)(size / width - start / width);
}

/* The least size at `distance` from the middle bucket, which is at least 1. */
static uint64_t llquantize_size(const struct aggregating *how, uint32_t distance)
{
    uint32_t step = distance - 1;
    uint64_t start = 1;

    for (int32_t magnitude = 0; magnitude <= how->high; magnitude++) {
        uint32_t steps = magnitude < how->low ? 0 : magnitude_steps(how, magnitude);

        if (step < steps)
            break;
        step -= steps;
        start *= (uint32_t)how->factor;
    }

    uint64_t width = step_width(how, start);
    return step ? (start / width + step) * width : start;
}

static uint32_t middle_bucket(const struct aggregating *how)
{
    if (aggregating_scale(how) == SCALE_LOG_LINEAR)
        return llquantize_middle(how);
    return aggregating_scale(how) == SCALE_FINE ? FINE_ZERO_BUCKET : QUANTIZE_ZERO_BUCKET;
}

uint32_t aggregating_bucket_count(const struct aggregating *how)
{
    switch (aggregating_scale(how)) {
    case SCALE_NONE:
        return 1;
    case SCALE_LINEAR:
        return (uint32_t)how->levels + 2;
    case SCALE_EXPONENT:
    case SCALE_FINE_REAL:
        return 1U << real_bucket_bits(aggregating_scale(how));
    default:
        return 2 * middle_bucket(how) + 1;
    }
}

uint32_t aggregating_bucket(const struct aggregating *how, int64_t value)
{
    uint32_t distance;

    switch (aggregating_scale(how)) {
    case SCALE_NONE:
        return 0;
    case SCALE_POWERS:
        distance = quantize_distance(absolute(value));
        break;
    case SCALE_LINEAR:
        return lquantize_bucket(how, value);
    case SCALE_LOG_LINEAR:
        distance = llquantize_distance(how, absolute(value));
        break;
    case SCALE_FINE:
        distance = fine_distance(absolute(value));
        break;
    default:
        return (uint32_t)((double_order((uint64_t)value) ^ REAL_SIGN) >>
                          (64 - real_bucket_bits(aggregating_scale(how))));
    }
    return value < 0 ? middle_bucket(how) - distance : middle_bucket(how) + distance;
}

int64_t aggregating_bucket_value(const struct aggregating *how, uint32_t bucket)
{
    if (aggregating_scale(how) == SCALE_LINEAR)
        return bucket ? how->base + (int64_t)(bucket - 1) * how->step : (int64_t)how->base - 1;

    uint32_t middle = middle_bucket(how);
    uint32_t distance = bucket < middle ? middle - bucket : bucket - middle;
    if (distance == 0)
        return 0;

    uint64_t size = aggregating_scale(how) == SCALE_POWERS ? UINT64_C(1) << (distance - 1)
                                                           : llquantize_size(how, distance);
    return (int64_t)(bucket < middle ? -size : size);
}
