/*
 * aggregating.h - describes the aggregating functions in terms that every engine implements.
 *
 * A function's state is made of a few *parts*, such as a count and a sum. A function may also have
 * a *scale*, which divides values into buckets, and it then has a state for each bucket. At the
 * probe the bucket is treated as part of the key, so every entry of a table is a few words.
 */
#ifndef DOWSE_RUNTIME_AGGREGATING_H
#define DOWSE_RUNTIME_AGGREGATING_H

#include <stdbool.h>
#include <stdint.h>

/* A state has its parts in this order. runtime/parts.h updates and merges them. */
enum aggregating_part {
    /*
     * Two signed words, worth `low + carries * 2^64`. The second changes only when adding to the
     * first overflows, so compiled code can add to one word and leave overflows to the runtime.
     */
    PART_SUM = 1 << 0,
    PART_COUNT = 1 << 1,
    PART_SQUARES = 1 << 2, /* their sum, in three words from the lowest */
    PART_MIN = 1 << 3,
    PART_MAX = 1 << 4,

    /* These take no room, but change what is added to the parts. */
    PARTS_ARE_WEIGHTED = 1 << 5, /* a second operand says how many times the value counts */
    PARTS_ARE_REAL = 1 << 6,     /* the value is the bits of a double; see runtime/parts.h */
};

enum aggregating_scale {
    SCALE_NONE,
    SCALE_POWERS,
    SCALE_LINEAR,
    SCALE_LOG_LINEAR,
    SCALE_FINE, /* no bucket is wider than 1/64 of its values */

    /* For doubles, these take the place of SCALE_NONE and SCALE_FINE. */
    SCALE_EXPONENT,
    SCALE_FINE_REAL,
};

enum aggregating_function {
#define AGGREGATING(NAME, name, parts, scale) AGGREGATE_##NAME,
#include "runtime/aggregating.def"
#undef AGGREGATING
    AGGREGATING_FUNCTION_COUNT
};

enum {
    AGGREGATE_MAX_WORDS = 8,
    QUANTIZE_ZERO_BUCKET = 63,
    QUANTIZE_BUCKETS = 127,
    /* SCALE_FINE has 1 << FINE_BITS buckets for each power of two. */
    FINE_BITS = 6,
    FINE_ZERO_BUCKET = (65 - FINE_BITS) << FINE_BITS,
};

struct aggregating {
    enum aggregating_function function;
    int32_t base, step, levels;       /* lquantize */
    int32_t factor, low, high, steps; /* llquantize */
    int32_t rank, out_of;             /* percentile */
    bool is_real;                     /* the values are doubles; never so for a histogram */
    bool keeps_sum;                   /* the output format needs a sum, whatever the function */
};

static inline enum aggregating_scale aggregating_scale(const struct aggregating *how)
{
    static const uint8_t scales[] = {
#define AGGREGATING(NAME, name, parts, scale) scale,
#include "runtime/aggregating.def"
#undef AGGREGATING
    };
    enum aggregating_scale scale = scales[how->function];

    if (how->is_real)
        return scale == SCALE_FINE ? SCALE_FINE_REAL : SCALE_EXPONENT;
    return scale;
}

/* Whether the buckets are the result, and not only a means to it. */
static inline bool aggregating_is_histogram(const struct aggregating *how)
{
    enum aggregating_scale scale = aggregating_scale(how);

    return scale >= SCALE_POWERS && scale <= SCALE_LOG_LINEAR;
}

/* A mask of enum aggregating_part. */
static inline unsigned aggregating_parts(const struct aggregating *how)
{
    static const uint8_t masks[] = {
#define AGGREGATING(NAME, name, parts, scale) parts,
#include "runtime/aggregating.def"
#undef AGGREGATING
    };

    return masks[how->function] | (how->keeps_sum ? PART_SUM : 0U) |
           (aggregating_is_histogram(how) ? PARTS_ARE_WEIGHTED : 0U) |
           (how->is_real ? PARTS_ARE_REAL : 0U);
}

/* How many operands follow an update's keys: a value, and for a histogram its weight. */
static inline unsigned aggregating_operands(const struct aggregating *how)
{
    unsigned parts = aggregating_parts(how);

    return parts & PARTS_ARE_WEIGHTED ? 2 : parts != PART_COUNT;
}

static inline unsigned parts_words(unsigned parts)
{
    return (parts & PART_SUM ? 2U : 0) + (parts & PART_COUNT ? 1U : 0) +
           (parts & PART_SQUARES ? 3U : 0) + (parts & PART_MIN ? 1U : 0) +
           (parts & PART_MAX ? 1U : 0);
}

/* The index of a part's first word in the state. */
static inline unsigned parts_offset(unsigned parts, enum aggregating_part part)
{
    return parts_words(parts & (part - 1));
}

static inline unsigned aggregating_words(const struct aggregating *how)
{
    return parts_words(aggregating_parts(how));
}

/* Buckets ascend with the values they hold, as DTrace prints them. SCALE_NONE has one. */
uint32_t aggregating_bucket_count(const struct aggregating *how);
uint32_t aggregating_bucket(const struct aggregating *how, int64_t value);

/* Of the values in a histogram's bucket, the nearest to zero; for lquantize, to its base. */
int64_t aggregating_bucket_value(const struct aggregating *how, uint32_t bucket);

#endif
