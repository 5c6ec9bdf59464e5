/*
 * charts.h - the layouts with one line for each key, under one heading.
 *
 * -x agghist gives each row of a count() or a sum() a bar. -x aggpack turns each row of a histogram
 * on its side, with a character for each bucket.
 */
#ifndef DOWSE_OUTPUT_TEXT_CHARTS_H
#define DOWSE_OUTPUT_TEXT_CHARTS_H

#include "output/text/formatter.h"
#include "output/text/histogram.h"

struct chart {
    const struct formatter *formatter;
    const struct table *table;
    bool is_packed;
    struct bar_scale scale; /* agghist: of all the rows */

    /* aggpack: the buckets that every row shows, and the labels of those two. */
    uint32_t first, last;
    char least[HISTOGRAM_LABEL_SIZE];
    char most[HISTOGRAM_LABEL_SIZE];
    int least_width, most_width;
    bool uses_blocks;
};

/* Returns false if the options ask for no chart of this table. It has at least one row. */
bool chart_plan(struct chart *chart, const struct formatter *formatter, const struct table *table);

void chart_print_heading(const struct chart *chart);
void chart_print_row(const struct chart *chart, size_t row);

#endif
