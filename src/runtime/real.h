/*
 * real.h - IEEE 754 arithmetic on the bits of doubles, done in integers.
 *
 * A probe must leave the program's floating-point registers and flags alone, and BPF has none.
 * Results are those of the hardware when it rounds to nearest, but every NaN is the same one.
 */
#ifndef DOWSE_RUNTIME_REAL_H
#define DOWSE_RUNTIME_REAL_H

#include <stdbool.h>
#include <stdint.h>

#define REAL_SIGN (UINT64_C(1) << 63)
#define REAL_INFINITY UINT64_C(0x7ff0000000000000)
#define REAL_NAN UINT64_C(0x7ff8000000000000)

/* How two numbers compare. Each is a bit, so that a set of them is an operator such as <=. */
enum real_order {
    REAL_LESS = 1 << 0,
    REAL_EQUAL = 1 << 1,
    REAL_GREATER = 1 << 2,
    REAL_UNORDERED = 1 << 3, /* one is a NaN */
};

/* The widths of a format's fields, in bits. */
struct real_format {
    uint64_t exponent, fraction;
};

#define REAL_FLOAT ((struct real_format){8, 23})
#define REAL_DOUBLE ((struct real_format){11, 52})

/* A finite number: significand * 2^exponent. */
struct real_parts {
    uint64_t is_negative;
    int64_t exponent;
    uint64_t significand;
};

/* Shifts right, and sets the lowest bit if a set bit was lost, which is all that rounding needs. */
static inline uint64_t real_shift_sticky(uint64_t value, uint64_t count)
{
    if (count > 63)
        return value != 0;
    return value >> count | (value >> count << count != value);
}

/* Moves the significand's highest set bit to bit 63. */
static inline struct real_parts real_normalise(struct real_parts parts)
{
    int64_t zeros = __builtin_clzll(parts.significand | 1);

    parts.significand <<= zeros;
    parts.exponent -= zeros;
    return parts;
}

static inline struct real_parts real_unpack(uint64_t bits, struct real_format format)
{
    uint64_t largest = (UINT64_C(1) << format.exponent) - 1;
    uint64_t biased = bits >> format.fraction & largest;
    uint64_t hidden = UINT64_C(1) << format.fraction;

    return real_normalise((struct real_parts){
        .is_negative = bits >> (format.exponent + format.fraction) & 1,
        .exponent = (int64_t)(biased + !biased - largest / 2 - format.fraction),
        .significand = (bits & (hidden - 1)) | (biased ? hidden : 0),
    });
}

/* Rounds to the nearest number of the format, and a tie to the even one. */
static inline uint64_t real_pack(struct real_parts parts, struct real_format format)
{
    uint64_t sign = parts.is_negative * (UINT64_C(1) << (format.exponent + format.fraction));
    int64_t largest = (INT64_C(1) << format.exponent) - 1;

    parts = real_normalise(parts);

    int64_t biased = parts.exponent + 63 + largest / 2;
    if (!parts.significand)
        return sign;
    if (biased >= largest)
        return sign | (uint64_t)largest << format.fraction;
    if (biased < 1) {
        parts.significand = real_shift_sticky(parts.significand, (uint64_t)(1 - biased));
        biased = 1;
    }

    uint64_t kept = parts.significand >> (63 - format.fraction);
    uint64_t rest = parts.significand << (format.fraction + 1);

    /* The hidden bit, and any carry from rounding, add to the exponent. */
    kept += (rest | (kept & 1)) > REAL_SIGN;
    return sign | (((uint64_t)(biased - 1) << format.fraction) + kept);
}

static inline uint64_t real_magnitude(uint64_t bits)
{
    return bits & ~REAL_SIGN;
}

static inline bool real_is_nan(uint64_t bits)
{
    return real_magnitude(bits) > REAL_INFINITY;
}

static inline uint64_t real_add(uint64_t left, uint64_t right)
{
    uint64_t larger = real_magnitude(left) < real_magnitude(right) ? right : left;
    uint64_t smaller = left ^ right ^ larger;

    if ((left ^ right) == REAL_SIGN)
        return real_magnitude(left) < REAL_INFINITY ? 0 : REAL_NAN;
    if (real_magnitude(larger) >= REAL_INFINITY)
        return real_is_nan(larger) ? REAL_NAN : larger;

    struct real_parts sum = real_unpack(larger, REAL_DOUBLE);
    struct real_parts other = real_unpack(smaller, REAL_DOUBLE);

    sum.significand >>= 1; /* leaves room for a carry */
    sum.exponent++;

    uint64_t aligned =
        real_shift_sticky(other.significand, (uint64_t)(sum.exponent - other.exponent));
    sum.significand += sum.is_negative == other.is_negative ? aligned : -aligned;
    return real_pack(sum, REAL_DOUBLE);
}

static inline uint64_t real_multiply(uint64_t left, uint64_t right)
{
    if (real_is_nan(left) || real_is_nan(right))
        return REAL_NAN;
    if (real_magnitude(left) == REAL_INFINITY || real_magnitude(right) == REAL_INFINITY)
        return real_magnitude(left) && real_magnitude(right)
                   ? ((left ^ right) & REAL_SIGN) | REAL_INFINITY
                   : REAL_NAN;

    struct real_parts a = real_unpack(left, REAL_DOUBLE);
    struct real_parts b = real_unpack(right, REAL_DOUBLE);
    uint64_t a_low = (uint32_t)a.significand;
    uint64_t b_low = (uint32_t)b.significand;
    uint64_t low = a_low * b_low;
    uint64_t first = (a.significand >> 32) * b_low + (low >> 32);
    uint64_t second = (b.significand >> 32) * a_low + (uint32_t)first;
    uint64_t high = (a.significand >> 32) * (b.significand >> 32) + (first >> 32) + (second >> 32);

    return real_pack((struct real_parts){a.is_negative ^ b.is_negative,
                                         a.exponent + b.exponent + 64,
                                         high | ((uint32_t)(low | second) != 0)},
                     REAL_DOUBLE);
}

static inline uint64_t real_divide(uint64_t left, uint64_t right)
{
    /* Long division, of 53-bit numbers in 64-bit words. */
    enum {
        SPARE_BITS = 11,
        STEPS = 5
    };
    uint64_t sign = (left ^ right) & REAL_SIGN;

    if (real_is_nan(left) || real_is_nan(right))
        return REAL_NAN;
    if (real_magnitude(left) == REAL_INFINITY || !real_magnitude(right))
        return real_magnitude(left) == real_magnitude(right) ? REAL_NAN : sign | REAL_INFINITY;
    if (real_magnitude(right) == REAL_INFINITY)
        return sign;

    struct real_parts a = real_unpack(left, REAL_DOUBLE);
    struct real_parts b = real_unpack(right, REAL_DOUBLE);
    uint64_t divisor = b.significand >> SPARE_BITS;
    uint64_t rest = a.significand >> SPARE_BITS;
    uint64_t quotient = rest >= divisor;

    rest -= quotient * divisor;
#pragma GCC unroll 5
    for (unsigned i = 0; i < STEPS; i++) {
        quotient = quotient << SPARE_BITS | (rest << SPARE_BITS) / divisor;
        rest = (rest << SPARE_BITS) % divisor;
    }
    return real_pack((struct real_parts){sign >> 63,
                                         a.exponent - b.exponent - (int64_t)SPARE_BITS * STEPS - 1,
                                         quotient << 1 | (rest != 0)},
                     REAL_DOUBLE);
}

/* Returns an enum real_order. */
static inline uint64_t real_compare(uint64_t left, uint64_t right)
{
    int64_t first = (int64_t)(left & REAL_SIGN ? -real_magnitude(left) : left);
    int64_t second = (int64_t)(right & REAL_SIGN ? -real_magnitude(right) : right);

    if (real_is_nan(left) || real_is_nan(right))
        return REAL_UNORDERED;
    if (first == second)
        return REAL_EQUAL;
    return first < second ? REAL_LESS : REAL_GREATER;
}

static inline struct real_parts real_unpack_integer(uint64_t value, uint64_t is_signed)
{
    uint64_t is_negative = is_signed && value & REAL_SIGN;

    return (struct real_parts){is_negative, 0, is_negative ? -value : value};
}

static inline uint64_t real_from_integer(uint64_t value, uint64_t is_signed)
{
    return real_pack(real_unpack_integer(value, is_signed), REAL_DOUBLE);
}

/* Gives a float. Going by way of a double would round twice. */
static inline uint64_t real_float_from_integer(uint64_t value, uint64_t is_signed)
{
    return real_pack(real_unpack_integer(value, is_signed), REAL_FLOAT);
}

/* Rounds toward zero. A NaN, or a number that is out of range, gives the end of the range. */
static inline uint64_t real_to_integer(uint64_t bits, uint64_t is_signed)
{
    struct real_parts parts = real_unpack(bits, REAL_DOUBLE);

    if (parts.exponent < -63)
        return 0;
    if (parts.exponent >= 0 && (is_signed || parts.is_negative))
        return parts.is_negative ? REAL_SIGN : INT64_MAX;
    if (parts.exponent > 0)
        return UINT64_MAX;

    uint64_t magnitude = parts.significand >> -parts.exponent;
    return parts.is_negative ? -magnitude : magnitude;
}

static inline uint64_t real_from_float(uint64_t bits)
{
    enum {
        FLOAT_INFINITY = 0x7f800000
    };

    if ((bits & FLOAT_INFINITY) == FLOAT_INFINITY)
        return (bits & INT32_MAX) > FLOAT_INFINITY ? REAL_NAN : bits >> 31 << 63 | REAL_INFINITY;
    return real_pack(real_unpack(bits, REAL_FLOAT), REAL_DOUBLE);
}

static inline uint64_t real_to_float(uint64_t bits)
{
    enum {
        FLOAT_NAN = 0x7fc00000
    };

    return real_is_nan(bits) ? FLOAT_NAN : real_pack(real_unpack(bits, REAL_DOUBLE), REAL_FLOAT);
}

/* From the two words of an 80-bit long double: its significand, and its sign and exponent. */
static inline uint64_t real_from_long_double(uint64_t low, uint64_t high)
{
    enum {
        LARGEST = 0x7fff
    };

    if ((high & LARGEST) == LARGEST && low << 1)
        return REAL_NAN;
    return real_pack(
        (struct real_parts){high >> 15 & 1, (int64_t)(high & LARGEST) - LARGEST / 2 - 63, low},
        REAL_DOUBLE);
}

#endif
