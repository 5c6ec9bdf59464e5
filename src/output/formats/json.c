#include "output/formats/json.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "output/escape.h"
#include "output/text/dump.h"
#include "output/text/formatter.h"

static bool is_plain(char byte)
{
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

/* Returns how many bytes it took. */
static size_t append_character(struct text *out, const char *bytes, size_t size)
{
    size_t length = escape_character_length(bytes, size);

    if (*bytes == '"' || *bytes == '\\' || *bytes == '\n' || *bytes == '\t')
        escape_as_c(out, bytes, 1);
    else if (length == 0)
        text_printf(out, "\\\\x%02x", (uint8_t)*bytes);
    else if (!escape_is_harmless(bytes, length)) /* A control character's last byte is its code. */
        text_printf(out, "\\u%04x", (uint8_t)bytes[length - 1]);
    else
        text_append(out, bytes, length);
    return length ? length : 1;
}

/* With its quotes. A byte that is not UTF-8 becomes the four characters \xNN. */
static void json_string(struct text *out, const char *bytes, size_t size)
{
    text_append(out, "\"", 1);
    for (size_t at = 0; at < size;) {
        size_t start = at;

        while (at < size && is_plain(bytes[at]))
            at++;
        text_append(out, bytes + start, at - start);
        if (at < size)
            at += append_character(out, bytes + at, size - at);
    }
    text_append(out, "\"", 1);
}

void json_c_string(struct text *out, const char *string)
{
    json_string(out, string, strlen(string));
}

static void append_hex(struct text *out, const char *bytes, size_t size)
{
    text_append(out, "\"", 1);
    for (size_t i = 0; i < size; i++)
        text_printf(out, "%02x", (uint8_t)bytes[i]);
    text_append(out, "\"", 1);
}

static void append_stack(struct text *out, const struct value *stack)
{
    const char *end = stack->bytes + stack->size;

    text_append(out, "[", 1);
    for (const char *frame = stack->bytes, *newline;
         (newline = memchr(frame, '\n', (size_t)(end - frame))); frame = newline + 1) {
        if (frame != stack->bytes)
            text_append(out, ",", 1);
        json_string(out, frame, (size_t)(newline - frame));
    }
    text_append(out, "]", 1);
}

/* JSON has no number for an infinity or a NaN. */
static void append_real(struct text *out, double real, bool is_float)
{
    if (isfinite(real))
        number_append_shortest(out, real, is_float, 0);
    else
        text_printf(out, "\"%f\"", real);
}

void json_value(struct text *out, const struct value *value)
{
    if (value->field->kind == DIF_FIELD_FLOAT)
        append_real(out, value_real(value->integer, value->field->size),
                    value->field->size == sizeof(float));
    else if (!value->bytes)
        number_append_decimal(out, value->integer, value->field->is_signed, 0);
    else if (value->field->kind == DIF_FIELD_STACK)
        append_stack(out, value);
    else if (value->field->kind == DIF_FIELD_BYTES)
        append_hex(out, value->bytes, value->size);
    else
        json_string(out, value->bytes, value->size);
}

static void append_values(struct text *out, const struct value *values, size_t count)
{
    text_append(out, "[", 1);
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            text_append(out, ",", 1);
        json_value(out, &values[i]);
    }
    text_append(out, "]", 1);
}

static void append_text(struct text *out, struct text *text)
{
    text_puts(out, ",\"text\":");
    json_string(out, text_string(text), text->length);
    out->failed |= text->failed;
}

void json_add_action(struct text *actions, struct text *scratch,
                     const struct value_context *context, const struct dif_action *action,
                     const struct value *values)
{
    const struct formatter formatter = {.out = scratch, .context = context};

    scratch->length = 0;
    text_puts(actions, actions->length ? ",{\"action\":" : "{\"action\":");
    switch (action->kind) {
    case DIF_ACTION_PRINTF:
        text_puts(actions, "\"printf\",\"values\":");
        append_values(actions, values, action->fields.count);
        formatter_printf(&formatter, action->format, values, action->fields.count);
        append_text(actions, scratch);
        break;
    case DIF_ACTION_TRACEMEM:
        text_puts(actions, "\"tracemem\",\"value\":");
        append_hex(actions, values[0].bytes, dump_traced_size(action, values));
        break;
    case DIF_ACTION_PRINT:
        text_puts(actions, "\"print\",\"value\":");
        json_value(actions, &values[1]);
        dump_printed(scratch, values, context->options->printsize);
        append_text(actions, scratch);
        break;
    default:
        text_puts(actions, "\"trace\",\"value\":");
        if (values[0].bytes && dump_is_text(values[0].field->type, values[0].bytes))
            json_string(actions, values[0].bytes, strnlen(values[0].bytes, values[0].size));
        else
            json_value(actions, &values[0]);
    }
    text_append(actions, "}", 1);
}

void json_append_item(void *context, const struct trace_item *item)
{
    struct text *out = context;

    if (item->kind == TRACE_ITEM_STRUCT_END || item->kind == TRACE_ITEM_ARRAY_END) {
        text_puts(out, item->kind == TRACE_ITEM_STRUCT_END ? "}" : "]");
        return;
    }
    if (!out->failed && !strchr("{[", out->data[out->length - 1]))
        text_puts(out, ",");
    if (item->name) {
        json_c_string(out, item->name);
        text_puts(out, ":");
    }
    if (item->kind == TRACE_ITEM_STRUCT || item->kind == TRACE_ITEM_ARRAY)
        text_puts(out, item->kind == TRACE_ITEM_STRUCT ? "{" : "[");
    else if (item->kind == TRACE_ITEM_STRING)
        json_string(out, item->text, item->size);
    else if (item->kind == TRACE_ITEM_FLOAT || item->kind == TRACE_ITEM_DOUBLE)
        append_real(out, item->real, item->kind == TRACE_ITEM_FLOAT);
    else
        number_append_decimal(out, item->integer, item->kind == TRACE_ITEM_SIGNED, 0);
}

void json_add_event(struct text *actions, struct text *scratch, struct trace_source *source)
{
    text_puts(actions, "{\"action\":\"event\",\"fields\":{");
    source->operations->visit(source, json_append_item, actions);
    text_puts(actions, "}");
    scratch->length = 0;
    if (source->operations->print && source->operations->print(source, scratch))
        append_text(actions, scratch);
    text_puts(actions, "}");
}

static void append_bound(struct text *out, const struct aggregating *how, uint32_t bucket,
                         int64_t beyond)
{
    if (bucket < aggregating_bucket_count(how) - 1)
        text_printf(out, "%" PRId64, histogram_bucket_top(how, bucket) + beyond);
    else
        text_puts(out, "null");
}

static void append_buckets(struct text *out, const struct result *result)
{
    const char *separator = "";
    uint32_t first;
    uint32_t last;

    text_puts(out, ",\"buckets\":[");
    for (bool more = result_span(result, &first, &last); more && first <= last; first++) {
        if (result_bucket(result, first) == 0)
            continue;
        text_printf(out, "%s{\"min\":", separator);
        append_bound(out, result->how, first - 1, 1);
        text_puts(out, ",\"max\":");
        append_bound(out, result->how, first, 0);
        text_printf(out, ",\"count\":%" PRId64 "}",
                    result_normalize(result, result_bucket(result, first)));
        separator = ",";
    }
    text_append(out, "]", 1);
}

void json_figure(struct text *out, struct figure figure, bool is_float)
{
    if (figure.is_real)
        append_real(out, figure.real, is_float);
    else
        figure_append(out, figure, 0);
}

static void append_figure(struct text *out, const char *name, struct figure figure)
{
    text_printf(out, ",\"%s\":", name);
    json_figure(out, figure, false);
}

void json_row_members(struct text *out, const struct table *table, size_t row, size_t column)
{
    struct result result = table_result(table, row, column);
    const struct aggregator *aggregator = aggregator_of(result.how);

    text_puts(out, "\"name\":");
    json_c_string(out, table->columns[column]->aggregation.name);
    text_printf(out, ",\"function\":\"%s\",\"keys\":", aggregator_name(result.how));
    append_values(out, table_keys(table, row), table->key_count);
    if (aggregating_is_histogram(result.how))
        append_buckets(out, &result);
    else
        append_figure(out, aggregator->columns ? "count" : "value", result_value(&result));
    for (size_t i = 0; aggregator->columns && i < aggregator->column_count; i++)
        append_figure(out, aggregator->columns[i].name, result_column(&result, i));
}
