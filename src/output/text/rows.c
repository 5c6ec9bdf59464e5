#include "output/text/rows.h"

#include "output/text/charts.h"
#include "output/text/columns.h"
#include "output/text/histogram.h"

enum {
    RESULT_WIDTH = 16,
    SUMMARY_WIDTH = 10
};

static void print_keys(const struct formatter *formatter, const struct table *table, size_t row)
{
    const struct value *keys = table_keys(table, row);

    for (size_t i = 0; i < table->key_count; i++)
        columns_print_key(formatter, &keys[i]);
}

static void print_result(const struct formatter *formatter, const struct result *result)
{
    struct text *out = formatter->out;
    size_t column_count = aggregator_of(result->how)->column_count;

    if (aggregating_is_histogram(result->how)) {
        histogram_draw(out, result, formatter->context->options);
        return;
    }
    text_append(out, " ", 1);
    figure_append(out, result_value(result), column_count ? SUMMARY_WIDTH : RESULT_WIDTH);
    for (size_t i = 0; i < column_count; i++) {
        text_append(out, " ", 1);
        figure_append(out, result_column(result, i), SUMMARY_WIDTH);
    }
}

static void print_row(const struct formatter *formatter, const struct table *table, size_t row)
{
    print_keys(formatter, table, row);
    for (size_t i = 0; i < table->column_count; i++) {
        struct result result = table_result(table, row, i);

        print_result(formatter, &result);
    }
    text_append(formatter->out, "\n", 1);
}

/* The width of the last line of the first row's keys. */
static size_t measure_keys(struct formatter formatter, const struct table *table)
{
    struct text keys = {0};
    size_t width = 0;

    formatter.out = &keys;
    print_keys(&formatter, table, 0);
    while (width < keys.length && keys.data[keys.length - 1 - width] != '\n')
        width++;
    text_release(&keys);
    return width;
}

/* Names the columns of the table's summaries, if it has any. */
static void print_titles(const struct formatter *formatter, const struct table *table)
{
    size_t blank = 0;
    bool has_titles = false;

    for (size_t i = 0; i < table->column_count; i++) {
        const struct aggregator *aggregator = aggregator_of(&table->columns[i]->aggregation.how);

        if (!aggregator->columns) {
            blank += 1 + RESULT_WIDTH;
            continue;
        }
        text_fill(formatter->out, ' ', blank + (has_titles ? 0 : measure_keys(*formatter, table)));
        text_printf(formatter->out, " %*s", SUMMARY_WIDTH, "count");
        for (size_t j = 0; j < aggregator->column_count; j++)
            text_printf(formatter->out, " %*s", SUMMARY_WIDTH, aggregator->columns[j].title);
        blank = 0;
        has_titles = true;
    }
    if (has_titles)
        text_append(formatter->out, "\n", 1);
}

void rows_print(const struct formatter *formatter, struct writer *writer, const struct table *table,
                const struct format *format)
{
    struct chart chart;
    bool is_chart = !format && table->row_count > 0 && chart_plan(&chart, formatter, table);

    if (is_chart)
        chart_print_heading(&chart);
    else if (!format && table->row_count > 0)
        print_titles(formatter, table);
    for (size_t row = 0; row < table->row_count && !writer->failure; row++) {
        if (format)
            formatter_row(formatter, format, table, row);
        else if (is_chart)
            chart_print_row(&chart, row);
        else
            print_row(formatter, table, row);
        writer_flush_if_full(writer);
    }
}
