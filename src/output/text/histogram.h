/*
 * histogram.h - draws a distribution with DTrace's rows of @ signs.
 */
#ifndef DOWSE_OUTPUT_TEXT_HISTOGRAM_H
#define DOWSE_OUTPUT_TEXT_HISTOGRAM_H

#include "base/text.h"
#include "output/aggregations/result.h"

/* Starts with a newline, and ends with one. */
void histogram_draw(struct text *out, const struct result *result);

#endif
