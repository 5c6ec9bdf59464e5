#include "output/text/histogram.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/number.h"

enum {
    LABEL_WIDTH = 16,
    BARS_WIDTH = 40,
    COUNT_WIDTH = 9
};

/* Negative totals grow left from the axis, and positive ones right. */
struct scale {
    long double total;
    size_t left;
    size_t right;
};

static long double magnitude(int64_t amount)
{
    return amount < 0 ? -(long double)amount : (long double)amount;
}

/* One empty bucket shows on either side of the rest. An empty histogram shows three. */
static void choose_rows(const struct result *result, uint32_t *first, uint32_t *last)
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

static struct scale choose_scale(const struct result *result, uint32_t first, uint32_t last)
{
    struct scale scale = {0};
    bool has_positives = false;
    bool has_negatives = false;

    for (uint32_t bucket = first; bucket <= last; bucket++) {
        int64_t amount = result_bucket(result, bucket);

        has_positives |= amount > 0;
        has_negatives |= amount < 0;
        scale.total += magnitude(amount);
    }
    if (has_negatives)
        scale.left = has_positives ? BARS_WIDTH / 2 : BARS_WIDTH;
    scale.right = BARS_WIDTH - scale.left;
    return scale;
}

static void draw_label(struct text *out, const struct aggregating *how, uint32_t bucket)
{
    int64_t value = aggregating_bucket_value(how, bucket);
    bool is_linear = how->function == AGGREGATE_LQUANTIZE;
    const char *relation = NULL;
    char label[2 * LABEL_WIDTH];

    if (how->function == AGGREGATE_QUANTIZE) {
        relation = NULL;
    } else if (bucket + 1 == aggregating_bucket_count(how)) {
        relation = ">=";
    } else if (bucket == 0) {
        relation = is_linear ? "<" : "<=";
        value += is_linear;
    } else if (!is_linear && value == 0 && how->low > 0) {
        relation = "abs() <";
        value = aggregating_bucket_value(how, bucket + 1);
    }
    if (!relation) {
        number_append_decimal(out, (uint64_t)value, true, LABEL_WIDTH);
        return;
    }
    snprintf(label, sizeof(label), "%s %" PRId64, relation, value);
    text_printf(out, "%*s", LABEL_WIDTH, label);
}

static size_t bar_length(const struct scale *scale, int64_t amount, size_t room)
{
    return (size_t)(magnitude(amount) * (long double)room / scale->total + 0.5L);
}

static void draw_bar(struct text *out, const struct scale *scale, int64_t amount)
{
    size_t left = amount < 0 ? bar_length(scale, amount, scale->left) : 0;
    size_t right = amount > 0 ? bar_length(scale, amount, scale->right) : 0;

    text_fill(out, ' ', 1 + scale->left - left);
    text_fill(out, '@', left);
    text_puts(out, "|");
    text_fill(out, '@', right);
    text_fill(out, ' ', scale->right - right + 1);
}

void histogram_draw(struct text *out, const struct result *result)
{
    uint32_t first;
    uint32_t last;

    choose_rows(result, &first, &last);

    struct scale scale = choose_scale(result, first, last);
    text_puts(out, "\n           value  ------------- Distribution ------------- count    \n");
    for (uint32_t bucket = first; bucket <= last; bucket++) {
        int64_t amount = result_bucket(result, bucket);

        draw_label(out, result->how, bucket);
        draw_bar(out, &scale, amount);
        number_append_decimal(out, (uint64_t)result_normalize(result, amount), true, -COUNT_WIDTH);
        text_puts(out, "\n");
    }
}
