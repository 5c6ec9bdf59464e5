/*
 * rows.h - prints the rows of aggregations.
 */
#ifndef DOWSE_OUTPUT_TEXT_ROWS_H
#define DOWSE_OUTPUT_TEXT_ROWS_H

#include "output/text/formatter.h"
#include "output/writer.h"

/* The formatter appends to the writer. With no `format`, the options choose the layout. */
void rows_print(const struct formatter *formatter, struct writer *writer, const struct table *table,
                const struct format *format);

#endif
