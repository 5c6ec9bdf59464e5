/*
 * openmetrics_output.c - aggregations as metrics, in the text format that Prometheus reads.
 *
 * Each exposition holds every aggregation that has been printed so far, as it was printed last.
 */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/map.h"
#include "output/formats/snapshots.h"

struct family {
    struct text *out;
    const struct table *table;
    size_t column;
    struct text name;
    struct text labels;   /* of the row in hand, each with a comma after it */
    struct map spellings; /* how many rows have had labels that another key could share */
    uint32_t first_bucket;
    uint32_t last_bucket;
};

/* A byte that is spelled out as \377 looks like those four characters, and all NaNs look alike. */
static void tell_apart(struct family *family)
{
    struct text *labels = &family->labels;

    if (!strstr(text_string(labels), "\\\\") && !strstr(text_string(labels), "nan\""))
        return;

    uintptr_t earlier = (uintptr_t)map_get(&family->spellings, labels->data, labels->length);
    if (map_put(&family->spellings, labels->data, labels->length, (void *)(earlier + 1)) < 0)
        labels->failed = true;
    if (earlier)
        text_printf(labels, "variant=\"%" PRIuPTR "\",", earlier);
}

static void spell_labels(struct family *family, size_t row, struct text *scratch)
{
    const struct value *keys = table_keys(family->table, row);

    family->labels.length = 0;
    for (size_t i = 0; i < family->table->key_count; i++) {
        scratch->length = 0;
        snapshots_spell_key(scratch, &keys[i]);
        text_printf(&family->labels, "key%zu=\"", i);
        for (const char *next = text_string(scratch); *next; next++) {
            if (*next == '\\' || *next == '"' || *next == '\n')
                text_append(&family->labels, "\\", 1);
            text_append(&family->labels, *next == '\n' ? "n" : next, 1);
        }
        text_puts(&family->labels, "\",");
    }
    tell_apart(family);
    family->out->failed |= scratch->failed || family->labels.failed;
}

/* Ends a sample's line. */
static void put_value(struct text *out, struct figure value)
{
    text_puts(out, " ");
    if (value.is_real && isnan(value.real))
        text_puts(out, "NaN");
    else if (value.is_real && isinf(value.real))
        text_puts(out, value.real < 0 ? "-Inf" : "+Inf");
    else
        figure_append(out, value, 0);
    text_puts(out, "\n");
}

static void put_sample(struct family *family, const char *suffix, struct figure value)
{
    text_printf(family->out, "%s%s", text_string(&family->name), suffix);
    if (family->labels.length > 0)
        text_printf(family->out, "{%.*s}", (int)family->labels.length - 1, family->labels.data);
    put_value(family->out, value);
}

static void put_count_and_sum(struct family *family, const struct result *result)
{
    if (result->how->keeps_sum)
        put_sample(family, "_sum", figure_divide(result_sum(result), result->divisor));
    put_sample(family, "_count", result_value(result));
}

static void put_histogram(struct family *family, const struct result *result)
{
    uint32_t unbounded = aggregating_bucket_count(result->how) - 1;
    const char *name = text_string(&family->name);
    const char *labels = text_string(&family->labels);
    int128 total = 0;

    for (uint32_t bucket = family->first_bucket;
         bucket <= family->last_bucket && bucket < unbounded; bucket++) {
        total += result_bucket(result, bucket);
        text_printf(family->out, "%s_bucket{%sle=\"%" PRId64 "\"}", name, labels,
                    histogram_bucket_top(result->how, bucket));
        put_value(family->out, figure_divide(figure_of_integer(total), result->divisor));
    }
    text_printf(family->out, "%s_bucket{%sle=\"+Inf\"}", name, labels);
    put_value(family->out, result_value(result));
    put_count_and_sum(family, result);
}

static void put_summary(struct family *family, const struct result *result)
{
    const struct aggregator *aggregator = aggregator_of(result->how);
    bool is_empty = result_count(result).integer == 0;

    for (size_t i = 0; i < aggregator->column_count; i++) {
        text_printf(family->out, "%s{%squantile=\"%g\"}", text_string(&family->name),
                    text_string(&family->labels),
                    (double)aggregator->columns[i].permille / PERMILLE);
        put_value(family->out, is_empty ? figure_of_real(NAN) : result_column(result, i));
    }
    put_count_and_sum(family, result);
}

/* Every row gets the same buckets, so that a query can add rows up. */
static void choose_buckets(struct family *family)
{
    family->first_bucket = UINT32_MAX;
    for (size_t row = 0; row < family->table->row_count; row++) {
        struct result result = table_result(family->table, row, family->column);
        uint32_t first;
        uint32_t last;

        if (!result_span(&result, &first, &last))
            continue;
        if (first < family->first_bucket)
            family->first_bucket = first;
        if (last > family->last_bucket)
            family->last_bucket = last;
    }
}

/* A reader would take such a name for part of another metric, and refuse the whole file. */
static bool has_reserved_ending(const char *name)
{
    static const char *const endings[] = {"_total", "_sum", "_count", "_bucket"};
    const char *ending = strrchr(name, '_');

    for (size_t i = 0; ending && i < ARRAY_LENGTH(endings); i++)
        if (strcmp(ending, endings[i]) == 0)
            return true;
    return false;
}

static bool is_aggregation(const struct dif_program *program, const char *name)
{
    for (size_t i = 0; i < program->aggregations.count; i++)
        if (strcmp(program->aggregations.items[i].name, name) == 0)
            return true;
    return false;
}

/* A name that had to be changed gives way to an aggregation that the script itself named so. */
static void choose_name(struct text *out, const struct dif_program *program,
                        const struct dif_aggregation *aggregation)
{
    static const char prefix[] = "dowse_";
    bool is_counter = aggregation->how.function == AGGREGATE_COUNT;
    bool is_changed = !*aggregation->name;

    text_printf(out, "%s%s", prefix, is_changed ? "aggregation" : aggregation->name);
    if (!is_counter && has_reserved_ending(text_string(out))) {
        text_puts(out, "_value");
        is_changed = true;
    }
    while (is_changed && !out->failed && is_aggregation(program, text_string(out) + strlen(prefix)))
        text_puts(out, "_value");
    if (is_counter)
        text_puts(out, "_total");
}

static const char *type_of(const struct aggregating *how)
{
    if (aggregating_is_histogram(how))
        return "histogram";
    if (aggregator_of(how)->columns)
        return "summary";
    return how->function == AGGREGATE_COUNT ? "counter" : "gauge";
}

static void put_family(struct family *family, const struct dif_program *program,
                       struct text *scratch)
{
    const struct dif_aggregation *aggregation =
        &family->table->columns[family->column]->aggregation;
    const struct aggregating *how = &aggregation->how;

    choose_name(&family->name, program, aggregation);
    family->out->failed |= family->name.failed;
    text_printf(family->out, "# HELP %s @%s = %s()\n# TYPE %s %s\n", text_string(&family->name),
                aggregation->name, aggregator_name(how), text_string(&family->name), type_of(how));
    if (aggregating_is_histogram(how))
        choose_buckets(family);
    for (size_t row = 0; row < family->table->row_count; row++) {
        struct result result = table_result(family->table, row, family->column);

        if (!result.tally)
            continue;
        spell_labels(family, row, scratch);
        if (aggregating_is_histogram(how))
            put_histogram(family, &result);
        else if (aggregator_of(how)->columns)
            put_summary(family, &result);
        else
            put_sample(family, "", result_value(&result));
    }
}

static void take_snapshots(struct output *output, const struct table *table)
{
    struct snapshot_output *self = (struct snapshot_output *)output;

    for (size_t column = 0; column < table->column_count; column++) {
        struct family family = {.out = snapshots_replace(self, table->columns[column]),
                                .table = table,
                                .column = column};

        if (family.out)
            put_family(&family, output->context->program, &self->scratch);
        text_release(&family.name);
        text_release(&family.labels);
        map_release(&family.spellings);
    }
}

static void expose(struct output *output)
{
    struct snapshot_output *self = (struct snapshot_output *)output;
    struct text *out = &output->writer->pending;

    for (size_t i = 0; i < self->snapshots.count; i++) {
        struct text *text = &self->snapshots.items[i].text;

        text_append(out, text_string(text), text->length);
        out->failed |= text->failed;
    }
    text_puts(out, "# EOF\n");
    writer_replace_file(output->writer);
    self->has_changed = false;
}

/* What is printed once tracing is over waits for the rest, to make one last exposition. */
static void begin_record(struct output *output, const struct record *record,
                         const struct probe *probe)
{
    (void)record;
    ((struct snapshot_output *)output)->is_ending |= probe->kind == PROBE_END;
}

static void end_record(struct output *output)
{
    const struct snapshot_output *self = (const struct snapshot_output *)output;
    struct engine *engine = output->context->engine;
    int status;

    if (self->has_changed && !self->is_ending &&
        engine->operations->state(engine, &status) != ENGINE_EXITED)
        expose(output);
}

static const char *finish(struct output *output)
{
    const struct snapshot_output *self = (const struct snapshot_output *)output;

    if (self->has_changed || self->snapshots.count == 0)
        expose(output);
    return snapshots_remark(self);
}

struct output *openmetrics_output_create(struct writer *writer, const struct value_context *context)
{
    static const struct output_operations operations = {
        .begin_record = begin_record,
        .action = snapshots_leave_out,
        .end_record = end_record,
        .summary = take_snapshots,
        .finish = finish,
        .destroy = snapshots_destroy,
    };

    return output_allocate(sizeof(struct snapshot_output), &operations, writer, context);
}
