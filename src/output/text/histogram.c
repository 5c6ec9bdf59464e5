#include "output/text/histogram.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum {
    LABEL_WIDTH = 16,
    BARS_WIDTH = 40,
    COUNT_WIDTH = 9
};

/* Under aggzoom, the share of the room that the longest bar takes. */
#define ZOOMED_SHARE 0.95L

void bar_scale_add(struct bar_scale *scale, long double amount)
{
    if (!isfinite(amount))
        return;
    scale->total += fabsl(amount);
    scale->greatest = fmaxl(scale->greatest, fabsl(amount));
    scale->has_positives |= amount > 0;
    scale->has_negatives |= amount < 0;
}

/* The bar's length, if a whole share has this much room. */
static long double bar_length(const struct bar_scale *scale, long double amount, size_t room,
                              const struct options *options)
{
    if (amount == 0 || !isfinite(amount))
        return 0;
    return fabsl(amount) * (long double)room /
           (options->aggzoom ? scale->greatest / ZOOMED_SHARE : scale->total);
}

long double bar_scale_share(const struct bar_scale *scale, long double amount,
                            const struct options *options)
{
    return bar_length(scale, amount, 1, options);
}

void histogram_choose_buckets(const struct result *result, uint32_t *first, uint32_t *last)
{
    const struct aggregating *how = result->how;

    if (!result_span(result, first, last)) {
        if (how->function == AGGREGATE_LQUANTIZE)
            *first = 1;
        else
            *first = aggregating_bucket(how, 0) + (how->function == AGGREGATE_LLQUANTIZE);
        *last = *first;
    }
    *first -= *first > 0;
    *last += *last + 1 < aggregating_bucket_count(how);
}

void histogram_label(char label[HISTOGRAM_LABEL_SIZE], const struct aggregating *how,
                     uint32_t bucket)
{
    int64_t value = aggregating_bucket_value(how, bucket);
    bool is_linear = how->function == AGGREGATE_LQUANTIZE;
    const char *relation = "";

    if (how->function == AGGREGATE_QUANTIZE) {
        relation = "";
    } else if (bucket + 1 == aggregating_bucket_count(how)) {
        relation = ">= ";
    } else if (bucket == 0) {
        relation = is_linear ? "< " : "<= ";
        value += is_linear;
    } else if (!is_linear && value == 0 && how->low > 0) {
        relation = "abs() < ";
        value = aggregating_bucket_value(how, bucket + 1);
    }
    snprintf(label, HISTOGRAM_LABEL_SIZE, "%s%" PRId64, relation, value);
}

/* Unicode's block elements come in eighths of a column. Returns the columns that were filled. */
static size_t draw_blocks(struct text *out, long double length)
{
    static const char *const blocks[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    size_t eighths = (size_t)(length * 8 + 0.5L);

    for (size_t i = 0; i < eighths / 8; i++)
        text_puts(out, "█");
    text_puts(out, blocks[eighths % 8]);
    return (eighths + 7) / 8;
}

/* Negative amounts grow left from the axis, and positive ones right. */
void histogram_draw_bar(struct text *out, const struct bar_scale *scale, long double amount,
                        struct figure count, const struct options *options)
{
    size_t left_room = scale->has_negatives ? BARS_WIDTH >> scale->has_positives : 0;
    size_t right_room = BARS_WIDTH - left_room;
    long double length = bar_length(scale, amount, amount < 0 ? left_room : right_room, options);
    size_t left = amount < 0 ? (size_t)(length + 0.5L) : 0;
    size_t right = amount > 0 ? (size_t)(length + 0.5L) : 0;

    text_fill(out, ' ', 1 + left_room - left);
    text_fill(out, '@', left);
    text_puts(out, "|");
    if (options->encoding == CHART_UTF8 && !scale->has_negatives)
        right = draw_blocks(out, length);
    else
        text_fill(out, '@', right);
    text_fill(out, ' ', right_room - right + 1);
    figure_append(out, count, -COUNT_WIDTH);
    text_puts(out, "\n");
}

void histogram_draw(struct text *out, const struct result *result, const struct options *options)
{
    struct bar_scale scale = {0};
    uint32_t first;
    uint32_t last;

    histogram_choose_buckets(result, &first, &last);
    for (uint32_t bucket = first; bucket <= last; bucket++)
        bar_scale_add(&scale, (long double)result_bucket(result, bucket));
    text_puts(out, "\n           value" HISTOGRAM_TITLES);
    for (uint32_t bucket = first; bucket <= last; bucket++) {
        int64_t amount = result_bucket(result, bucket);
        char label[HISTOGRAM_LABEL_SIZE];

        histogram_label(label, result->how, bucket);
        text_printf(out, "%*s", LABEL_WIDTH, label);
        histogram_draw_bar(out, &scale, (long double)amount,
                           figure_of_integer(result_normalize(result, amount)), options);
    }
}
