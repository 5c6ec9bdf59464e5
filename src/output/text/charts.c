#include "output/text/charts.h"

#include <langinfo.h>
#include <locale.h>
#include <math.h>
#include <string.h>

#include "output/text/columns.h"

enum {
    STRING_WIDTH = 16,
    LEAST_DIGITS = 4 /* that a label has room for */
};

static bool locale_is_utf8(void)
{
    locale_t locale = newlocale(LC_CTYPE_MASK, "", 0);
    bool is_utf8 = locale && strcmp(nl_langinfo_l(CODESET, locale), "UTF-8") == 0;

    if (locale)
        freelocale(locale);
    return is_utf8;
}

/* A label may have a relation before its number, as in ">= 30". */
static int label_width(const char *label)
{
    const char *space = strrchr(label, ' ');
    size_t digits = strlen(space ? space + 1 : label);
    size_t relation = space ? strlen(label) - digits + 1 : 0;

    return (int)(relation + (digits > LEAST_DIGITS ? digits : LEAST_DIGITS));
}

/* lquantize() shows its whole range; the others, what any row needs. */
static void plan_buckets(struct chart *chart, const struct aggregating *how)
{
    chart->first = UINT32_MAX;
    for (size_t row = 0; row < chart->table->row_count; row++) {
        struct result result = table_result(chart->table, row, 0);
        uint32_t first;
        uint32_t last;

        if (!result_span(&result, &first, &last))
            continue;
        histogram_choose_buckets(&result, &first, &last);
        chart->first = first < chart->first ? first : chart->first;
        chart->last = last > chart->last ? last : chart->last;
    }
    if (aggregating_scale(how) == SCALE_LINEAR) {
        chart->first = 0;
        chart->last = aggregating_bucket_count(how) - 1;
    } else if (chart->first == UINT32_MAX) {
        histogram_choose_buckets(&(struct result){.how = how}, &chart->first, &chart->last);
    }
    histogram_label(chart->least, how, chart->first);
    histogram_label(chart->most, how, chart->last);
    chart->least_width = label_width(chart->least);
    chart->most_width = label_width(chart->most);
}

bool chart_plan(struct chart *chart, const struct formatter *formatter, const struct table *table)
{
    const struct options *options = formatter->context->options;
    const struct aggregating *how = &table->columns[0]->aggregation.how;

    *chart = (struct chart){formatter, table, .is_packed = aggregating_is_histogram(how)};
    if (table->column_count > 1)
        return false;
    if (chart->is_packed && options->aggpack) {
        chart->uses_blocks = options->encoding == CHART_BY_LOCALE ? locale_is_utf8()
                                                                  : options->encoding == CHART_UTF8;
        plan_buckets(chart, how);
        return true;
    }
    if (!options->agghist || (how->function != AGGREGATE_COUNT && how->function != AGGREGATE_SUM))
        return false;
    for (size_t row = 0; row < table->row_count; row++) {
        struct result result = table_result(table, row, 0);

        bar_scale_add(&chart->scale, figure_real(aggregator_of(how)->value(&result)));
    }
    return true;
}

static bool is_text(const struct value *key)
{
    return key->bytes && key->field->kind != DIF_FIELD_STACK && key->field->kind != DIF_FIELD_BYTES;
}

/* A stack or a dump takes lines of its own, so the rest of its row starts at the margin. */
static void print_key_titles(const struct chart *chart)
{
    const struct value *keys = table_keys(chart->table, 0);
    size_t start = chart->formatter->out->length;

    for (size_t i = 0; i < chart->table->key_count; i++) {
        if (keys[i].bytes && !is_text(&keys[i]))
            chart->formatter->out->length = start;
        else
            text_printf(chart->formatter->out, " %*s",
                        keys[i].bytes ? STRING_WIDTH : columns_key_width(keys[i].field), "key");
    }
}

void chart_print_heading(const struct chart *chart)
{
    struct text *out = chart->formatter->out;

    text_puts(out, "\n");
    print_key_titles(chart);
    if (!chart->is_packed) {
        text_puts(out, HISTOGRAM_TITLES);
        return;
    }
    text_printf(out, " %*s .", chart->least_width, "min");
    text_fill(out, '-', chart->last - chart->first + 1);
    text_printf(out, ". %-*s | count\n", chart->most_width, "max");
}

static void print_packed(const struct chart *chart, const struct result *result)
{
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const letters[] = {"_", "_", "x", "x", "x", "x", "X", "X"};
    const struct options *options = chart->formatter->context->options;
    struct text *out = chart->formatter->out;
    struct bar_scale scale = {0};

    for (uint32_t bucket = chart->first; bucket <= chart->last; bucket++)
        bar_scale_add(&scale, (long double)result_bucket(result, bucket));
    text_printf(out, " %*s :", chart->least_width, chart->least);
    for (uint32_t bucket = chart->first; bucket <= chart->last; bucket++) {
        long double amount = (long double)result_bucket(result, bucket);
        size_t height = (size_t)fminl(bar_scale_share(&scale, amount, options) * 8, 7);

        if (amount <= 0)
            text_puts(out, amount < 0 ? "-" : " ");
        else
            text_puts(out, chart->uses_blocks ? blocks[height] : letters[height]);
    }
    text_printf(out, ": %-*s | ", chart->most_width, chart->most);
    figure_append(out, result_value(result), 0);
    text_puts(out, "\n");
}

void chart_print_row(const struct chart *chart, size_t row)
{
    const struct formatter *formatter = chart->formatter;
    const struct value *keys = table_keys(chart->table, row);
    struct result result = table_result(chart->table, row, 0);

    for (size_t i = 0; i < chart->table->key_count; i++) {
        if (!is_text(&keys[i])) {
            columns_print_key(formatter, &keys[i]);
            continue;
        }
        text_puts(formatter->out, " ");
        formatter_string(formatter, keys[i].bytes, keys[i].size, STRING_WIDTH);
    }
    if (chart->is_packed)
        print_packed(chart, &result);
    else
        histogram_draw_bar(formatter->out, &chart->scale,
                           figure_real(aggregator_of(result.how)->value(&result)),
                           result_value(&result), formatter->context->options);
}
