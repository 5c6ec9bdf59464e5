/*
 * sqlite_output.c - a database with a table for each event and each aggregation.
 *
 * An event's table has a colon in its name and an aggregation's starts with @, so neither can take
 * the name of `probes` or `problems`.
 */
#include <string.h>

#include "output/formats/database.h"
#include "output/text/dump.h"
#include "output/text/formatter.h"

struct sqlite_output {
    struct output base;
    struct database *database;
    struct map probe_ids; /* by host and names */
    struct text table;
    struct flat_row other; /* any row but a record's */

    /* The record in hand. */
    const struct record *record;
    const struct probe *probe;
    const char *host;
    struct flat_row row;
    struct text text; /* what its printf() and print() actions make */
    bool has_actions;
    bool has_printa;
};

static const char *const reserved[] = {"timestamp", "walltimestamp", "cpu",  "pid",
                                       "tid",       "probe",         "text", NULL};

static void add_string(struct flat_row *row, const char *name, const char *string)
{
    if (string)
        flat_add_text(row, name, string, strlen(string));
    else
        flat_add_null(row, name);
}

static void add_integer(struct flat_row *row, const char *name, int128 integer)
{
    flat_add_number(row, name, figure_of_integer(integer));
}

static void add_times(struct sqlite_output *self, struct flat_row *row)
{
    if (!self->record) {
        flat_add_null(row, "timestamp");
        flat_add_null(row, "walltimestamp");
        return;
    }
    add_integer(row, "timestamp", (int64_t)self->record->timestamp);
    add_integer(row, "walltimestamp", output_wall_time(&self->base, self->record));
}

/* Returns the id of the probe's row in `probes`. `event` names the table of its records. */
static uintptr_t find_probe(struct sqlite_output *self, const char *event)
{
    const struct probe *probe = self->probe;
    struct flat_row *row = &self->other;

    flat_start(row, NULL);
    add_string(row, "host", self->host);
    add_string(row, "event", event);
    add_string(row, "provider", probe->provider);
    add_string(row, "module", probe->module);
    add_string(row, "function", probe->function);
    add_string(row, "name", probe->name);

    uintptr_t id =
        (uintptr_t)map_get(&self->probe_ids, text_string(&row->bytes), row->bytes.length);
    if (id)
        return id;
    id = self->probe_ids.count + 1;
    row->bytes.failed |=
        map_put(&self->probe_ids, text_string(&row->bytes), row->bytes.length, (void *)id) < 0;
    add_integer(row, "id", id);
    database_insert(self->database, "probes", row);
    return id;
}

static void begin_record(struct output *output, const struct record *record,
                         const struct probe *probe)
{
    struct sqlite_output *self = (struct sqlite_output *)output;

    self->record = record;
    self->probe = probe;
    self->host = output_host(output, NULL);
    self->has_actions = self->has_printa = false;
    self->text.length = 0;
    flat_start(&self->row, NULL);
    add_times(self, &self->row);
    add_integer(&self->row, "cpu", record->cpu);
    add_integer(&self->row, "pid", record->pid);
    add_integer(&self->row, "tid", record->tid);
    self->row.reserved = reserved;
}

static void add_action(struct output *output, const struct dif_action *action,
                       const struct value *values)
{
    struct sqlite_output *self = (struct sqlite_output *)output;
    const struct formatter formatter = {.out = &self->text, .context = output->context};

    self->has_actions = true;
    flat_add_action(&self->row, self->probe, action, values);
    if (action->kind == DIF_ACTION_PRINTF)
        formatter_printf(&formatter, action->format, values, action->fields.count);
    else if (action->kind == DIF_ACTION_PRINT)
        dump_printed(&self->text, values, output->context->options->printsize);
}

static void add_event(struct output *output, struct trace_source *source)
{
    struct sqlite_output *self = (struct sqlite_output *)output;

    self->has_actions = true;
    self->host = output_host(output, source);
    flat_add_event(&self->row, source);
    if (source->operations->print)
        source->operations->print(source, &self->text);
}

static void end_record(struct output *output)
{
    struct sqlite_output *self = (struct sqlite_output *)output;
    struct flat_row *row = &self->row;

    if (self->has_actions || !(self->has_printa || output->context->options->quiet)) {
        self->table.length = 0;
        flat_name_event(&self->table, self->probe, self->record->pid);
        row->reserved = NULL;
        add_integer(row, "probe", find_probe(self, text_string(&self->table)));
        if (self->text.length)
            flat_add_text(row, "text", self->text.data, self->text.length);
        row->bytes.failed |= self->table.failed || self->text.failed;
        database_insert(self->database, text_string(&self->table), row);
    }
    self->record = NULL;
}

/* A bucket's bounds are inclusive, or null where it has none. */
static void add_bucket(struct flat_row *row, const struct result *result, uint32_t bucket)
{
    if (bucket > 0)
        add_integer(row, "min", histogram_bucket_top(result->how, bucket - 1) + 1);
    else
        flat_add_null(row, "min");
    if (bucket + 1 < aggregating_bucket_count(result->how))
        add_integer(row, "max", histogram_bucket_top(result->how, bucket));
    else
        flat_add_null(row, "max");
    add_integer(row, "count", result_normalize(result, result_bucket(result, bucket)));
}

/* `bucket` matters only to a histogram. With no `keys`, the row serves to name the columns. */
static const struct flat_row *make_row(struct sqlite_output *self, const struct value *keys,
                                       size_t key_count, const struct result *result,
                                       uint32_t bucket)
{
    const struct aggregator *aggregator = aggregator_of(result->how);
    struct flat_row *row = &self->other;

    flat_start(row, NULL);
    add_times(self, row);
    flat_add_keys(row, keys, key_count);
    if (aggregating_is_histogram(result->how))
        add_bucket(row, result, bucket);
    else
        flat_add_number(row, aggregator->columns ? "count" : "value", result_value(result));
    for (size_t i = 0; aggregator->columns && i < aggregator->column_count; i++)
        flat_add_number(row, aggregator->columns[i].name, result_column(result, i));
    return row;
}

static void write_aggregation(struct sqlite_output *self, const struct table *table, size_t column)
{
    struct result result = totals_result(table->columns[column], NULL);
    const char *name = text_string(&self->table);

    database_declare(self->database, name, make_row(self, NULL, table->key_count, &result, 0));
    for (size_t row = 0; row < table->row_count; row++) {
        const struct value *keys = table_keys(table, row);

        result = table_result(table, row, column);
        if (result.tally && !aggregating_is_histogram(result.how)) {
            database_insert(self->database, name,
                            make_row(self, keys, table->key_count, &result, 0));
            continue;
        }
        for (size_t i = 0; i < tally_cell_count(result.how, result.tally); i++) {
            struct cell cell = tally_cell(result.how, result.tally, i);

            if (cell.count)
                database_insert(self->database, name,
                                make_row(self, keys, table->key_count, &result, cell.bucket));
        }
    }
}

static void write_aggregations(struct output *output, const struct table *table)
{
    struct sqlite_output *self = (struct sqlite_output *)output;

    for (size_t column = 0; column < table->column_count; column++) {
        self->table.length = 0;
        text_printf(&self->table, "@%s", table->columns[column]->aggregation.name);
        self->other.bytes.failed |= self->table.failed;
        write_aggregation(self, table, column);
    }
}

static void printa(struct output *output, const struct table *table, const struct format *format)
{
    (void)format;
    ((struct sqlite_output *)output)->has_printa = true;
    write_aggregations(output, table);
}

static const struct flat_row *make_problem(struct sqlite_output *self,
                                           const struct problem *problem)
{
    flat_start(&self->other, NULL);
    add_string(&self->other, "type", problem->type);
    add_integer(&self->other, "count", problem->count);
    add_string(&self->other, "message", problem->message);
    return &self->other;
}

static void write_problem(struct output *output, const struct problem *problem)
{
    struct sqlite_output *self = (struct sqlite_output *)output;

    database_insert(self->database, "problems", make_problem(self, problem));
}

static const char *finish(struct output *output)
{
    database_finish(((struct sqlite_output *)output)->database);
    return NULL;
}

static void destroy(struct output *output)
{
    struct sqlite_output *self = (struct sqlite_output *)output;

    database_destroy(self->database);
    map_release(&self->probe_ids);
    flat_release(&self->row);
    flat_release(&self->other);
    text_release(&self->table);
    text_release(&self->text);
    free(self);
}

struct output *sqlite_output_create(struct writer *writer, const struct value_context *context)
{
    static const struct output_operations operations = {
        .begin_record = begin_record,
        .action = add_action,
        .event = add_event,
        .printa = printa,
        .end_record = end_record,
        .summary = write_aggregations,
        .finish = finish,
        .problem = write_problem,
        .destroy = destroy,
    };
    struct sqlite_output *self =
        (struct sqlite_output *)output_allocate(sizeof(*self), &operations, writer, context);

    if (!self || !(self->database = database_create(writer))) {
        free(self);
        return NULL;
    }
    database_declare(self->database, "problems", make_problem(self, &(struct problem){0}));
    return &self->base;
}
