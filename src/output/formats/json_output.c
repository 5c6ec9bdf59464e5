/*
 * json_output.c - one JSON object a line.
 *
 * Each value appears twice: in the list of actions or keys, which keeps the script's order, and as
 * a member with a name, which a query engine takes for a column.
 */
#include "base/number.h"
#include "output/formats/flat.h"
#include "output/formats/json.h"

struct json_output {
    struct output base;
    /* The record in hand. Its line is written whole, as other lines may have to come first. */
    const struct record *record;
    const struct probe *probe;
    const char *host;
    struct text actions;
    struct flat_row flat;
    bool has_line; /* something of it has been written */
    struct text scratch;
};

static const char *const reserved[] = {"type", "host",  "timestamp", "walltimestamp", "cpu", "pid",
                                       "tid",  "probe", "event",     "actions",       NULL};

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

/* `record` may be NULL. */
static void begin_line(struct json_output *json, const char *type, const char *host,
                       const struct record *record)
{
    struct text *out = &json->base.writer->pending;

    put_string(out, "{\"type\":", type);
    if (host)
        put_string(out, ",\"host\":", host);
    else
        text_puts(out, ",\"host\":null");
    if (!record)
        return;
    put_number(out, ",\"timestamp\":", record->timestamp);
    text_puts(out, ",\"walltimestamp\":");
    number_append_decimal(out, (uint64_t)output_wall_time(&json->base, record), true, 0);
}

static void put_column(struct text *out, const struct flat_row *row,
                       const struct flat_column *column)
{
    struct dif_field field = {.kind = DIF_FIELD_STRING};
    const char *bytes = row->bytes.data + column->start;

    if (column->kind == FLAT_STACK || column->kind == FLAT_BYTES)
        field.kind = column->kind == FLAT_STACK ? DIF_FIELD_STACK : DIF_FIELD_BYTES;
    put_string(out, ",", flat_name(row, column));
    text_puts(out, ":");
    if (column->kind == FLAT_NUMBER || column->kind == FLAT_FLOAT)
        json_figure(out, column->number, column->kind == FLAT_FLOAT);
    else if (column->kind == FLAT_JSON)
        text_append(out, bytes, column->size);
    else
        json_value(out, &(struct value){&field, .bytes = bytes, .size = column->size});
}

/* Adds the flat members, and empties them for the next line. */
static void end_line(struct json_output *json)
{
    struct text *out = &json->base.writer->pending;

    for (size_t i = 0; i < json->flat.columns.count; i++)
        put_column(out, &json->flat, &json->flat.columns.items[i]);
    text_puts(out, "}\n");
    out->failed |= json->flat.bytes.failed;
    flat_start(&json->flat, reserved);
}

static void write_record(struct json_output *json)
{
    struct text *out = &json->base.writer->pending;

    begin_line(json, "record", json->host, json->record);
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
    json->scratch.length = 0;
    flat_name_event(&json->scratch, json->probe, json->record->pid);
    put_string(out, "],\"event\":", text_string(&json->scratch));
    end_line(json);
    out->failed |= json->actions.failed || json->scratch.failed;
    json->actions.length = 0;
    json->has_line = true;
}

static void begin_record(struct output *output, const struct record *record,
                         const struct probe *probe)
{
    struct json_output *json = (struct json_output *)output;

    json->record = record;
    json->probe = probe;
    json->host = output_host(output, NULL);
    json->has_line = false;
    flat_start(&json->flat, reserved);
}

static void add_action(struct output *output, const struct dif_action *action,
                       const struct value *values)
{
    struct json_output *json = (struct json_output *)output;

    json_add_action(&json->actions, &json->scratch, output->context, action, values);
    flat_add_action(&json->flat, json->probe, action, values);
}

static void add_event(struct output *output, struct trace_source *source)
{
    struct json_output *json = (struct json_output *)output;

    json_add_event(&json->actions, &json->scratch, source);
    flat_add_event(&json->flat, source);
    json->host = output_host(output, source);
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
    struct json_output *json = (struct json_output *)output;
    const char *host = output_host(output, NULL);
    struct text *out = &output->writer->pending;

    for (size_t row = 0; row < table->row_count && !output->writer->failure; row++) {
        for (size_t column = 0; column < table->column_count; column++) {
            if (!table_result(table, row, column).tally)
                continue;
            begin_line(json, "aggregation", host, json->record);
            text_puts(out, ",");
            json_row_members(out, table, row, column);
            flat_add_keys(&json->flat, table_keys(table, row), table->key_count);
            end_line(json);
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

    begin_line((struct json_output *)output, problem->type, output_host(output, NULL), NULL);
    put_number(out, ",\"count\":", problem->count);
    put_string(out, ",\"message\":", problem->message);
    text_puts(out, "}\n");
}

static void destroy(struct output *output)
{
    struct json_output *json = (struct json_output *)output;

    text_release(&json->actions);
    flat_release(&json->flat);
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
