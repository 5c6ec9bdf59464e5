#include "output/aggregations/figure.h"

#include <math.h>
#include <stdlib.h>

#include "base/number.h"

enum {
    MOST_DIGITS = 43 /* of 128 bits, in octal */
};

long double figure_real(struct figure figure)
{
    if (figure_is_narrow(figure)) /* This conversion is one instruction, and the other is a call. */
        return (long double)(int64_t)figure.integer;
    return figure.is_real ? figure.real : (long double)figure.integer;
}

int64_t figure_clamp(struct figure figure)
{
    if (figure_is_narrow(figure))
        return (int64_t)figure.integer;

    long double real = figure_real(figure);
    if (real >= 0x1p63L)
        return INT64_MAX;
    if (real <= -0x1p63L)
        return INT64_MIN;
    return isnan(real) ? 0 : (int64_t)real;
}

int64_t figure_round(struct figure figure, bool *is_inexact)
{
    int64_t whole = figure_clamp(figure.is_real ? figure_of_real(round(figure.real)) : figure);

    *is_inexact |= (long double)whole != figure_real(figure);
    return whole;
}

struct figure figure_divide(struct figure figure, int64_t divisor)
{
    if (divisor == 1)
        return figure;
    if (figure.is_real)
        return figure_of_real(figure.real / (long double)divisor);
    return figure_of_integer(divisor == -1 ? (int128)(0 - (uint128)figure.integer)
                                           : figure.integer / divisor);
}

void figure_append(struct text *out, struct figure figure, int width)
{
    const struct format_part part = {.conversion = 'd',
                                     .flags = width < 0 ? FORMAT_LEFT : 0,
                                     .width = abs(width),
                                     .precision = -1};

    figure_convert(out, &part, figure);
}

static void append_wide(struct text *out, const struct format_part *part, int128 integer, int width)
{
    bool is_hexadecimal = part->conversion == 'x' || part->conversion == 'X';
    unsigned base = part->conversion == 'o' ? 8 : 10;
    const char *digits = part->conversion == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
    char buffer[sizeof("-0x") + MOST_DIGITS] = {0};
    char *first = buffer + sizeof(buffer) - 1;

    if (is_hexadecimal)
        base = 16;
    for (uint128 size = int128_magnitude(integer); size; size /= base)
        *--first = digits[size % base];
    if (part->flags & FORMAT_ALTERNATE && is_hexadecimal)
        *--first = part->conversion;
    if (part->flags & FORMAT_ALTERNATE && base != 10)
        *--first = '0';
    if (integer < 0 || (part->flags & FORMAT_PLUS && base == 10))
        *--first = integer < 0 ? '-' : '+';
    text_printf(out, "%*s", width, first);
}

void figure_convert(struct text *out, const struct format_part *part, struct figure figure)
{
    int width = part->flags & FORMAT_LEFT ? -part->width : part->width;
    uint128 size = int128_magnitude(figure.integer);
    bool shows_sign = part->conversion == 'd' || part->conversion == 'i';

    if (figure.is_real)
        number_append_shortest(out, figure.real, false, width);
    else if (size <= UINT64_MAX && (shows_sign || figure.integer >= 0))
        number_append(out, part, (uint64_t)size, figure.integer < 0);
    else
        append_wide(out, part, figure.integer, width);
}
