/*
 * text_output.c - DTrace's default output, to the byte.
 */
#include <string.h>

#include "base/map.h"
#include "base/number.h"
#include "output/output.h"
#include "output/text/dump.h"
#include "output/text/formatter.h"
#include "output/text/histogram.h"

enum {
    PROBE_WIDTH = 32,
    FLOW_WIDTH = 41,
    TRACED_STRING_WIDTH = 33,
    KEY_STRING_WIDTH = 50,
    RESULT_WIDTH = 16,
    SUMMARY_WIDTH = 10
};

/* Where one thread is in the indented flow of calls. */
struct flow {
    size_t depth;
    const struct probe *probe; /* of its last record */
    uint32_t epid;
};

struct text_output {
    struct output base;
    bool has_heading;
    struct text label;
    struct map flows; /* by thread id */
    struct arena arena;
};

static struct formatter formatter_of(const struct output *output)
{
    return (struct formatter){&output->writer->pending, output->context,
                              output->writer->is_terminal};
}

static struct flow *flow_of(struct text_output *text, uint32_t tid)
{
    struct flow *flow = map_get(&text->flows, &tid, sizeof(tid));

    if (flow)
        return flow;
    flow = arena_alloc(&text->arena, sizeof(*flow));
    return flow && map_put(&text->flows, &tid, sizeof(tid), flow) == 0 ? flow : NULL;
}

static void label_probe(struct text *label, const struct probe *probe)
{
    text_puts(label, probe->function);
    text_append(label, ":", 1);
    text_puts(label, probe->name);
}

/* Only the first clause of a firing moves the flow. A probe's later clauses have greater ids. */
static void label_flow(struct text_output *text, const struct record *record,
                       const struct probe *probe)
{
    struct flow *flow = flow_of(text, record->tid);

    if (!flow) {
        text->label.failed = true;
        return;
    }

    bool is_first = probe != flow->probe || record->epid <= flow->epid;
    bool enters = is_first && strcmp(probe->name, "entry") == 0;
    bool returns = is_first && strcmp(probe->name, "return") == 0;
    bool is_system_call = strcmp(probe->provider, "syscall") == 0;

    flow->probe = probe;
    flow->epid = record->epid;
    flow->depth -= returns && flow->depth;
    text_fill(&text->label, ' ', 2 * flow->depth);
    flow->depth += enters;
    if (enters)
        text_puts(&text->label, is_system_call ? " => " : " -> ");
    else if (returns)
        text_puts(&text->label, is_system_call ? " <= " : " <- ");
    else
        text_puts(&text->label, " | ");
    if (enters || returns)
        text_puts(&text->label, probe->function);
    else
        label_probe(&text->label, probe);
}

static void begin_record(struct output *output, const struct record *record,
                         const struct probe *probe)
{
    struct text_output *text = (struct text_output *)output;
    const struct options *options = output->context->options;
    const struct formatter formatter = formatter_of(output);
    struct text *out = formatter.out;

    if (options->quiet && !options->flowindent)
        return;
    if (!text->has_heading && options->flowindent)
        text_printf(out, "CPU %-*s\n", FLOW_WIDTH, "FUNCTION");
    else if (!text->has_heading)
        text_printf(out, "CPU     ID %*s\n", PROBE_WIDTH, "FUNCTION:NAME");
    text->has_heading = true;
    text->label.length = 0;
    number_append_decimal(out, record->cpu, false, 3);
    text_append(out, " ", 1);
    if (options->flowindent) {
        label_flow(text, record, probe);
    } else {
        number_append_decimal(out, probe->id, false, 6);
        text_append(out, " ", 1);
        label_probe(&text->label, probe);
    }
    out->failed |= text->label.failed;
    formatter_string(&formatter, text_string(&text->label), text->label.length,
                     options->flowindent ? -FLOW_WIDTH : PROBE_WIDTH);
    text_append(out, " ", 1);
}

static void end_record(struct output *output)
{
    if (!output->context->options->quiet)
        text_append(&output->writer->pending, "\n", 1);
}

/* After a space, unless the width is 0. */
static void print_number(struct text *out, const struct value *value, int width)
{
    const struct dif_field *field = value->field;

    if (width)
        text_append(out, " ", 1);
    if (field->kind == DIF_FIELD_FLOAT)
        number_append_shortest(out, value_real(value->integer, field->size),
                               field->size == sizeof(float), width);
    else
        number_append_decimal(out, value->integer, field->is_signed, width);
}

static void print_string(const struct formatter *formatter, const struct value *value, int width)
{
    struct formatter plain = *formatter;

    plain.for_terminal &= value->field->kind != DIF_FIELD_CONSTANT;
    if (width)
        text_append(formatter->out, "  ", 2);
    formatter_string(&plain, value->bytes, value->size, -width);
}

/* DTrace shows keys of one and two bytes as unsigned. */
static void print_key(const struct formatter *formatter, const struct value *value)
{
    static const uint8_t widths[] = {[1] = 3, [2] = 5, [4] = 8, [8] = 16};
    struct value key = *value;
    uint32_t size = key.field->size;

    if (!key.bytes) {
        if (size <= 2 && key.integer == value_extend(key.integer, 8 * size, true))
            key.integer = value_extend(key.integer, 8 * size, false);
        print_number(formatter->out, &key, widths[size]);
    } else if (key.field->kind == DIF_FIELD_STACK) {
        formatter_stack(formatter, &key, (size_t)formatter->context->options->stackindent, 0);
    } else if (key.field->kind == DIF_FIELD_BYTES) {
        dump_bytes(formatter->out, key.bytes, key.size, key.size);
    } else {
        print_string(formatter, &key, KEY_STRING_WIDTH);
    }
}

static void print_traced(const struct formatter *formatter, const struct value *value)
{
    static const uint8_t widths[] = {[1] = 3, [2] = 5, [4] = 10, [8] = 19};
    const struct options *options = formatter->context->options;
    enum encoding encoding = dif_field_encoding(value->field);

    if (!value->bytes)
        print_number(formatter->out, value, options->quiet ? 0 : widths[value->field->size]);
    else if (encoding == ENCODE_FRAMES || encoding == ENCODE_BYTES)
        print_key(formatter, value);
    else if (options->rawbytes)
        dump_bytes(formatter->out, value->bytes, value->size,
                   (size_t)formatter->context->program->strsize + 1);
    else
        print_string(formatter, value, options->quiet ? 0 : TRACED_STRING_WIDTH);
}

static void print_action(struct output *output, const struct dif_action *action,
                         const struct value *values)
{
    const struct formatter formatter = formatter_of(output);

    switch (action->kind) {
    case DIF_ACTION_PRINTF:
        formatter_printf(&formatter, action->format, values, action->fields.count);
        break;
    case DIF_ACTION_TRACEMEM:
        dump_bytes(formatter.out, values[0].bytes, values[0].size,
                   dump_traced_size(action, values));
        break;
    case DIF_ACTION_PRINT:
        dump_printed(formatter.out, values, output->context->options->printsize);
        break;
    default:
        print_traced(&formatter, &values[0]);
    }
}

static void print_keys(const struct formatter *formatter, const struct table *table, size_t row)
{
    const struct value *keys = table_keys(table, row);

    for (size_t i = 0; i < table->key_count; i++)
        print_key(formatter, &keys[i]);
}

static void print_result(struct text *out, const struct result *result)
{
    size_t column_count = aggregator_of(result->how)->column_count;

    if (aggregating_is_histogram(result->how)) {
        histogram_draw(out, result);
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

        print_result(formatter->out, &result);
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

static void print_rows(struct output *output, const struct table *table,
                       const struct format *format)
{
    const struct formatter formatter = formatter_of(output);

    if (!format && table->row_count > 0)
        print_titles(&formatter, table);
    for (size_t row = 0; row < table->row_count && !output->writer->failure; row++) {
        if (format)
            formatter_row(&formatter, format, table, row);
        else
            print_row(&formatter, table, row);
        writer_flush_if_full(output->writer);
    }
}

static void print_newline(struct output *output)
{
    text_append(&output->writer->pending, "\n", 1);
}

static void print_aggregations(struct output *output, const struct table *table,
                               const struct format *format)
{
    if (!format)
        print_newline(output);
    print_rows(output, table, format);
}

static void print_summary(struct output *output, const struct table *table)
{
    print_rows(output, table, NULL);
}

static void destroy(struct output *output)
{
    struct text_output *text = (struct text_output *)output;

    text_release(&text->label);
    map_release(&text->flows);
    arena_release(&text->arena);
    free(text);
}

struct output *text_output_create(struct writer *writer, const struct value_context *context)
{
    static const struct output_operations operations = {
        .begin_record = begin_record,
        .action = print_action,
        .printa = print_aggregations,
        .end_record = end_record,
        .end_trace = print_newline,
        .summary = print_summary,
        .destroy = destroy,
    };

    return output_allocate(sizeof(struct text_output), &operations, writer, context);
}
