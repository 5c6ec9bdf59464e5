/*
 * formatter.h - carries out the formats of printf, printa, system and freopen.
 */
#ifndef DOWSE_OUTPUT_TEXT_FORMATTER_H
#define DOWSE_OUTPUT_TEXT_FORMATTER_H

#include "output/aggregations/table.h"
#include "output/value.h"

struct formatter {
    struct text *out;
    const struct value_context *context;
    bool for_terminal; /* escape the control characters of strings that the script did not write */
};

void formatter_printf(const struct formatter *formatter, const struct format *format,
                      const struct value *values, size_t count);

/* Conversions take the row's keys in turn; those with @ take its results, and repeat the last. */
void formatter_row(const struct formatter *formatter, const struct format *format,
                   const struct table *table, size_t row);

/* As "%*s": a negative width pads on the right. */
void formatter_string(const struct formatter *formatter, const char *bytes, size_t size, int width);

/* A newline, then each frame on a line of its own. */
void formatter_stack(const struct formatter *formatter, const struct value *stack, size_t indent,
                     int width);

#endif
