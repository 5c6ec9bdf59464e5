/*
 * histogram.h - draws a histogram as DTrace does, with a line and a bar for each bucket.
 */
#ifndef DOWSE_OUTPUT_TEXT_HISTOGRAM_H
#define DOWSE_OUTPUT_TEXT_HISTOGRAM_H

#include "base/options.h"
#include "output/aggregations/result.h"

/* What follows the labels' title in a heading. */
#define HISTOGRAM_TITLES "  ------------- Distribution ------------- count    \n"

enum {
    HISTOGRAM_LABEL_SIZE = 32
};

/* The amounts that are drawn side by side. Zero it, then add each. */
struct bar_scale {
    long double total;
    long double greatest;
    bool has_positives;
    bool has_negatives;
};

void bar_scale_add(struct bar_scale *scale, long double amount);

/* How much of the room an amount's bar takes, from 0 to 1. */
long double bar_scale_share(const struct bar_scale *scale, long double amount,
                            const struct options *options);

/* Draws the axis and the bar, and then ends the line with the `count` to show. */
void histogram_draw_bar(struct text *out, const struct bar_scale *scale, long double amount,
                        struct figure count, const struct options *options);

void histogram_label(char label[HISTOGRAM_LABEL_SIZE], const struct aggregating *how,
                     uint32_t bucket);

/* The buckets to draw: those in use and an empty one on either side, or three if none is used. */
void histogram_choose_buckets(const struct result *result, uint32_t *first, uint32_t *last);

void histogram_draw(struct text *out, const struct result *result, const struct options *options);

#endif
