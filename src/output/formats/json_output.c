/*
 * json_output.c - one JSON object a line.
 */
#include <inttypes.h>

#include "base/number.h"
#include "output/formats/json.h"

struct json_output {
    struct output base;
    /* The record in hand. Its line is written whole, as other lines may have to come first. */
    const struct record *record;
    const struct probe *probe;
    struct text actions;
    bool has_line; /* something of it has been written */
    struct text scratch;
};

static void put_number(struct text *out, const char *prefix, uint64_t number)
{
    text_puts(out, prefix);
    number_append_decimal(out, number, false, 0);
}

static void put_string(struct text *out, const char *prefix, const char *string)
{
    text_puts(out, prefix);
    json_c_string(out, string);
}

static void write_record(struct json_output *json)
{
    struct text *out = &json->base.writer->pending;

    put_number(out, "{\"type\":\"record\",\"timestamp\":", json->record->timestamp);
    put_number(out, ",\"cpu\":", json->record->cpu);
    put_number(out, ",\"pid\":", json->record->pid);
    put_number(out, ",\"tid\":", json->record->tid);
    put_number(out, ",\"probe\":{\"id\":", probe_listed_id(json->probe));
    put_string(out, ",\"provider\":", json->probe->provider);
    put_string(out, ",\"module\":", json->probe->module);
    put_string(out, ",\"function\":", json->probe->function);
    put_string(out, ",\"name\":", json->probe->name);
    text_puts(out, "},\"actions\":[");
    text_append(out, text_string(&json->actions), json->actions.length);
    text_puts(out, "]}\n");
    out->failed |= json->actions.failed;
    json->actions.length = 0;
    json->has_line = true;
}

static void begin_record(struct output *output, const struct record *record,
                         const struct probe *probe)
{
    struct json_output *json = (struct json_output *)output;

    json->record = record;
    json->probe = probe;
    json->has_line = false;
}

static void add_action(struct output *output, const struct dif_action *action,
                       const struct value *values)
{
    struct json_output *json = (struct json_output *)output;

    json_add_action(&json->actions, &json->scratch, output->context, action, values);
}

static void add_event(struct output *output, struct trace_source *source)
{
    struct json_output *json = (struct json_output *)output;

    json_add_event(&json->actions, &json->scratch, source);
}

static void end_record(struct output *output)
{
    struct json_output *json = (struct json_output *)output;

    if (json->actions.length > 0 || !(json->has_line || output->context->options->quiet))
        write_record(json);
    json->record = NULL;
}

static void write_rows(struct output *output, const struct table *table)
{
    const struct json_output *json = (const struct json_output *)output;
    struct text *out = &output->writer->pending;

    for (size_t row = 0; row < table->row_count && !output->writer->failure; row++) {
        for (size_t column = 0; column < table->column_count; column++) {
            if (!table_result(table, row, column).tally)
                continue;
            text_puts(out, "{\"type\":\"aggregation\",");
            if (json->record)
                text_printf(out, "\"timestamp\":%" PRIu64 ",", json->record->timestamp);
            json_row_members(out, table, row, column);
            text_puts(out, "}\n");
        }
        writer_flush_if_full(output->writer);
    }
}

static void printa(struct output *output, const struct table *table, const struct format *format)
{
    struct json_output *json = (struct json_output *)output;

    (void)format;
    if (json->actions.length > 0)
        write_record(json);
    json->has_line = true;
    write_rows(output, table);
}

static void write_problem(struct output *output, const struct problem *problem)
{
    struct text *out = &output->writer->pending;

    put_string(out, "{\"type\":", problem->type);
    put_number(out, ",\"count\":", problem->count);
    put_string(out, ",\"message\":", problem->message);
    text_puts(out, "}\n");
}

static void destroy(struct output *output)
{
    struct json_output *json = (struct json_output *)output;

    text_release(&json->actions);
    text_release(&json->scratch);
    free(json);
}

struct output *json_output_create(struct writer *writer, const struct value_context *context)
{
    static const struct output_operations operations = {
        .begin_record = begin_record,
        .action = add_action,
        .event = add_event,
        .printa = printa,
        .end_record = end_record,
        .summary = write_rows,
        .problem = write_problem,
        .destroy = destroy,
    };

    return output_allocate(sizeof(struct json_output), &operations, writer, context);
}
