/*
 * openmetrics_output.c - aggregations as metrics, in the text format that Prometheus reads.
 *
 * Each exposition holds every aggregation that has been printed so far, as it was printed last.
 */
#include <inttypes.h>
#include <string.h>

#include "output/formats/snapshots.h"

struct family {
    struct text *out;
    const struct table *table;
    size_t column;
    const char *name;
    const char *suffix; /* of the family's name */
    struct text labels; /* of the row in hand, each with a comma after it */
    uint32_t first_bucket;
    uint32_t last_bucket;
};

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
    family->out->failed |= scratch->failed || family->labels.failed;
}

static void put_sample(struct family *family, const char *suffix, int64_t value)
{
    text_printf(family->out, "dowse_%s%s%s", family->name, family->suffix, suffix);
    if (family->labels.length > 0)
        text_printf(family->out, "{%.*s}", (int)family->labels.length - 1, family->labels.data);
    text_printf(family->out, " %" PRId64 "\n", value);
}

static void put_histogram(struct family *family, const struct result *result)
{
    uint32_t unbounded = aggregating_bucket_count(result->how) - 1;
    const char *labels = text_string(&family->labels);
    uint64_t total = 0;

    for (uint32_t bucket = family->first_bucket; bucket <= family->last_bucket; bucket++) {
        total += (uint64_t)result_bucket(result, bucket);
        if (bucket != unbounded)
            text_printf(family->out, "dowse_%s%s_bucket{%sle=\"%" PRId64 "\"} %" PRId64 "\n",
                        family->name, family->suffix, labels, tally_bucket_top(result->how, bucket),
                        result_normalize(result, (int64_t)total));
    }
    text_printf(family->out, "dowse_%s%s_bucket{%sle=\"+Inf\"} %" PRId64 "\n", family->name,
                family->suffix, labels, result_normalize(result, (int64_t)total));
    put_sample(family, "_count", result_normalize(result, (int64_t)total));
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

static void put_family(struct family *family, struct text *scratch)
{
    const struct dif_aggregation *aggregation =
        &family->table->columns[family->column]->aggregation;
    bool is_histogram = aggregating_is_histogram(aggregation->how.function);
    bool is_counter = aggregation->how.function == AGGREGATE_COUNT;
    const char *type = is_counter ? "counter" : "gauge";

    family->name = *aggregation->name ? aggregation->name : "aggregation";
    family->suffix = has_reserved_ending(family->name) ? "_value" : "";
    if (is_counter)
        family->suffix = "_total";
    text_printf(family->out, "# HELP dowse_%s%s @%s = %s()\n# TYPE dowse_%s%s %s\n", family->name,
                family->suffix, aggregation->name, tally_function_name(&aggregation->how),
                family->name, family->suffix, is_histogram ? "histogram" : type);
    if (is_histogram)
        choose_buckets(family);
    for (size_t row = 0; row < family->table->row_count; row++) {
        struct result result = table_result(family->table, row, family->column);

        if (!result.tally)
            continue;
        spell_labels(family, row, scratch);
        if (is_histogram)
            put_histogram(family, &result);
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
            put_family(&family, &self->scratch);
        text_release(&family.labels);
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

/* What END prints waits for the aggregations that it doesn't, to make one last exposition. */
static void begin_record(struct output *output, const struct record *record,
                         const struct probe *probe)
{
    (void)record;
    ((struct snapshot_output *)output)->is_ending |= probe->kind == PROBE_END;
}

static void end_record(struct output *output)
{
    const struct snapshot_output *self = (const struct snapshot_output *)output;

    if (self->has_changed && !self->is_ending)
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
