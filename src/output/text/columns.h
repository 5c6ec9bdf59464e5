/*
 * columns.h - prints a value that has no format, in a column as wide as DTrace's.
 */
#ifndef DOWSE_OUTPUT_TEXT_COLUMNS_H
#define DOWSE_OUTPUT_TEXT_COLUMNS_H

#include "output/text/formatter.h"

/* For trace(). */
void columns_print_traced(const struct formatter *formatter, const struct value *value);

/* For an aggregation's key. */
void columns_print_key(const struct formatter *formatter, const struct value *value);

/* Of a key that is a number, without the space before it. */
int columns_key_width(const struct dif_field *field);

#endif
