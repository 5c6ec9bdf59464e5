/*
 * parts.h - the arithmetic of aggregations, for the interpreter, the kernel and the consumer alike.
 *
 * Probes have no floating-point instructions, so doubles are aggregated as integers. Their bucket
 * fixes their sign and exponent; PART_SUM and PART_SQUARES then add up significands, which loses
 * nothing, and so a result does not depend on the order in which threads ran.
 */
#ifndef DOWSE_RUNTIME_PARTS_H
#define DOWSE_RUNTIME_PARTS_H

#include "runtime/aggregating.h"
#include "runtime/real.h"

enum {
    DOUBLE_FRACTION_BITS = 52,
    DOUBLE_INFINITE_EXPONENT = 0x7ff
};

/* Makes a double's bits into a signed integer that sorts as the double does, and back. */
static inline uint64_t double_flip(uint64_t bits)
{
    return bits & REAL_SIGN ? bits ^ ~REAL_SIGN : bits;
}

/* As double_flip, but a NaN of either sign sorts above every number. */
static inline uint64_t double_order(uint64_t bits)
{
    return real_is_nan(bits) ? real_magnitude(bits) : double_flip(bits);
}

/* With no sign. It is 0 for an infinity, and not for a NaN. */
static inline uint64_t double_significand(uint64_t bits)
{
    uint64_t one = UINT64_C(1) << DOUBLE_FRACTION_BITS;
    uint64_t exponent = bits & REAL_INFINITY;

    return (bits & (one - 1)) | (exponent && exponent != REAL_INFINITY ? one : 0);
}

/* The high word of a signed product, whose low word is `left * right`. BPF has no wider type. */
static inline uint64_t parts_multiply_high(uint64_t left, uint64_t right)
{
    uint64_t lower = (left >> 32) * (uint32_t)right + ((left & UINT32_MAX) * (uint32_t)right >> 32);
    uint64_t upper = (uint32_t)left * (right >> 32) + (uint32_t)lower;

    return (left >> 32) * (right >> 32) + (lower >> 32) + (upper >> 32) - (right & -(left >> 63)) -
           (left & -(right >> 63));
}

static inline void parts_add_sum(uint64_t *sum, uint64_t low, uint64_t carries)
{
    uint64_t total = sum[0] + low;
    uint64_t overflows = ((sum[0] ^ total) & (low ^ total)) >> 63;

    sum[0] = total;
    sum[1] += carries + (-overflows & (-(low >> 63) | 1));
}

/* 1 if `total = left + right`, perhaps plus a carry, has itself carried. It takes no branch. */
static inline uint64_t parts_carry(uint64_t left, uint64_t right, uint64_t total)
{
    return ((left & right) | ((left | right) & ~total)) >> 63;
}

static inline void parts_add_squares(uint64_t *squares, uint64_t low, uint64_t middle,
                                     uint64_t high)
{
    uint64_t new_low = squares[0] + low;
    uint64_t new_middle = squares[1] + middle + parts_carry(squares[0], low, new_low);

    squares[2] += high + parts_carry(squares[1], middle, new_middle);
    squares[1] = new_middle;
    squares[0] = new_low;
}

static inline void parts_keep_extremes(unsigned parts, uint64_t *state, uint64_t least,
                                       uint64_t most, bool is_new)
{
    if (parts & PART_MIN) {
        if (is_new || (int64_t)least < (int64_t)*state)
            *state = least;
        state++;
    }
    if (parts & PART_MAX && (is_new || (int64_t)most > (int64_t)*state))
        *state = most;
}

/* Adds one value to a state. A new state must be zeros. */
static inline void parts_update(unsigned parts, uint64_t *state, uint64_t value, uint64_t weight,
                                bool is_new)
{
    uint64_t term = value;

    if (parts & PARTS_ARE_REAL) {
        term = double_significand(value);
        value = double_order(value);
    }
    if (parts & PART_SUM) {
        uint64_t carries = 0;

        if (parts & PARTS_ARE_WEIGHTED) {
            carries = parts_multiply_high(term, weight) + (term * weight >> 63);
            term *= weight;
        }
        parts_add_sum(state, term, carries);
        state += parts_words(PART_SUM);
    }
    if (parts & PART_COUNT)
        *state++ += parts & PARTS_ARE_WEIGHTED ? weight : 1;
    if (parts & PART_SQUARES) {
        parts_add_squares(state, term * term, parts_multiply_high(term, term), 0);
        state += parts_words(PART_SQUARES);
    }
    parts_keep_extremes(parts, state, value, value, is_new);
}

/* Adds to a state all that another has gathered. A new state must be zeros. */
static inline void parts_merge(unsigned parts, uint64_t *state, const uint64_t *other, bool is_new)
{
    unsigned at = parts_offset(parts, PART_COUNT);

    if (parts & PART_SUM)
        parts_add_sum(state, other[0], other[1]);
    if (parts & PART_COUNT)
        state[at] += other[at];
    at = parts_offset(parts, PART_SQUARES);
    if (parts & PART_SQUARES)
        parts_add_squares(state + at, other[at], other[at + 1], other[at + 2]);
    at = parts_offset(parts, PART_MIN);
    if (parts & (PART_MIN | PART_MAX))
        parts_keep_extremes(parts, state + at, other[at], other[parts_words(parts) - 1], is_new);
}

#endif
