/*
 * figure.h - a number that an aggregation gives: an integer, which may need over 64 bits, or a
 * real.
 */
#ifndef DOWSE_OUTPUT_AGGREGATIONS_FIGURE_H
#define DOWSE_OUTPUT_AGGREGATIONS_FIGURE_H

#include <stdint.h>

#include "base/format.h"
#include "base/text.h"

__extension__ typedef __int128 int128;
__extension__ typedef unsigned __int128 uint128;

struct figure {
    int128 integer;
    double real;
    bool is_real;
};

static inline struct figure figure_of_integer(int128 integer)
{
    return (struct figure){.integer = integer};
}

static inline struct figure figure_of_real(long double real)
{
    return (struct figure){.real = (double)real, .is_real = true};
}

static inline uint128 int128_magnitude(int128 integer)
{
    return integer < 0 ? -(uint128)integer : (uint128)integer;
}

/* Whether the figure is an integer that an int64_t holds. */
static inline bool figure_is_narrow(struct figure figure)
{
    return !figure.is_real && figure.integer == (int64_t)figure.integer;
}

long double figure_real(struct figure figure);

/* Drops any fraction, and stops at the ends of the type's range. A NaN gives 0. */
int64_t figure_clamp(struct figure figure);

/* As figure_clamp, but to the nearest integer. It sets *is_inexact if that changes the value. */
int64_t figure_round(struct figure figure, bool *is_inexact);

/* The divisor is not 0. */
struct figure figure_divide(struct figure figure, int64_t divisor);

/* In decimal, to the right of a column. A negative width means the left. */
void figure_append(struct text *out, struct figure figure, int width);

/* For an integer conversion of printa(). It shows all of the figure, so a real keeps its fraction.
 */
void figure_convert(struct text *out, const struct format_part *part, struct figure figure);

#endif
