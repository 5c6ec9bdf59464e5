#include "session/api/rows.h"

#include <math.h>
#include <string.h>

#include "session/api/handle.h"
#include "session/api/values.h"
#include "session/consume.h"

struct dowse_row {
    struct text name;
    struct value_list keys;
    struct result result;
    uint32_t first_bucket;
    uint32_t bucket_count;
};

static int fill_row(struct dowse_row *row, const struct table *table, size_t index, size_t column)
{
    uint32_t last;

    row->name.length = 0;
    text_puts(&row->name, "@");
    text_puts(&row->name, table->columns[column]->aggregation.name);
    text_append(&row->name, "", 1);
    value_list_clear(&row->keys);
    value_list_add(&row->keys, table_keys(table, index), table->key_count);
    row->bucket_count = 0;
    if (aggregating_is_histogram(row->result.how) &&
        result_span(&row->result, &row->first_bucket, &last))
        row->bucket_count = last - row->first_bucket + 1;
    return row->name.failed ? -ENOMEM : value_list_seal(&row->keys);
}

int rows_visit(const struct table *table, dowse_row_handler *visit, void *context, int *verdict)
{
    struct dowse_row row = {0};
    int rc = 0;

    *verdict = 0;
    for (size_t i = 0; rc == 0 && !*verdict && i < table->row_count * table->column_count; i++) {
        size_t index = i / table->column_count;
        size_t column = i % table->column_count;

        row.result = table_result(table, index, column);
        if (row.result.tally && (rc = fill_row(&row, table, index, column)) == 0)
            *verdict = visit(context, &row);
    }
    text_release(&row.name);
    value_list_release(&row.keys);
    return rc;
}

/* The indices of the aggregations that a name stands for. They may be past the session's totals. */
static int find_range(const struct session *session, const char *name, size_t *first, size_t *end,
                      struct error *err)
{
    const struct dif_program *program = script_program(session->script);

    *first = 0;
    *end = program->aggregations.count;
    if (!name)
        return 0;
    while (*first < *end &&
           (*name != '@' || strcmp(program->aggregations.items[*first].name, name + 1) != 0))
        ++*first;
    if (*first == *end)
        return error_set(err, -ENOENT, "the script has no aggregation named %s%s", name,
                         *name == '@' ? "" : "; a name starts with @");
    *end = *first + 1;
    return 0;
}

static int walk(struct dowse *dowse, const char *name, dowse_row_handler *visit, void *context,
                struct error *err)
{
    struct session *session = dowse->session;
    int verdict = 0;
    size_t i;
    size_t end;
    int rc = find_range(session, name, &i, &end, err);

    if (rc == 0 && dowse->phase == PHASE_TRACING)
        rc = session_collect(session, err);
    for (; rc == 0 && !verdict && i < end && i < session->totals.count; i++) {
        struct totals *totals = &session->totals.items[i];
        struct table table;

        if (table_init(&table, &totals, 1, consume_order(&session->options)) < 0)
            return error_no_memory(err);
        if (rows_visit(&table, visit, context, &verdict) < 0)
            rc = error_no_memory(err);
        table_release(&table);
    }
    if (verdict < 0)
        error_format(err, "the visitor ended the walk");
    return rc ?: verdict;
}

int dowse_walk(struct dowse *dowse, const char *name, dowse_row_handler *visit, void *context)
{
    HANDLE_CALL(dowse, PHASE_TRACING | PHASE_FINISHED, walk(dowse, name, visit, context, &err));
}

static int clear(struct session *session, const char *name, struct error *err)
{
    size_t i;
    size_t end;
    int rc = find_range(session, name, &i, &end, err);

    for (; rc == 0 && i < end && i < session->totals.count; i++)
        if (table_truncate(&session->totals.items[i], 0) < 0)
            rc = error_no_memory(err);
    return rc;
}

int dowse_clear(struct dowse *dowse, const char *name)
{
    HANDLE_CALL(dowse, PHASE_TRACING | PHASE_FINISHED, clear(dowse->session, name, &err));
}

const char *dowse_row_aggregation(const struct dowse_row *row)
{
    return row->name.data;
}

const char *dowse_row_function(const struct dowse_row *row)
{
    return aggregator_name(row->result.how);
}

size_t dowse_row_key_count(const struct dowse_row *row)
{
    return row->keys.values.count;
}

const struct dowse_value *dowse_row_key(const struct dowse_row *row, size_t index)
{
    return value_list_borrow(&row->keys, index);
}

int64_t dowse_row_value(const struct dowse_row *row)
{
    int128 total = 0;

    if (!aggregating_is_histogram(row->result.how))
        return figure_clamp(result_value(&row->result));
    for (uint32_t i = 0; i < row->bucket_count; i++)
        total += dowse_row_bucket(row, i, NULL, NULL);
    return figure_clamp(figure_of_integer(total));
}

double dowse_row_real(const struct dowse_row *row)
{
    if (aggregating_is_histogram(row->result.how))
        return (double)dowse_row_value(row);
    return (double)figure_real(result_value(&row->result));
}

double dowse_row_percentile(const struct dowse_row *row, int32_t rank, int32_t out_of)
{
    enum aggregating_scale scale = aggregating_scale(row->result.how);

    if ((scale != SCALE_FINE && scale != SCALE_FINE_REAL) || rank < 0 || rank > out_of || !out_of)
        return NAN;
    return (double)figure_real(
        figure_divide(result_percentile(&row->result, rank, out_of), row->result.divisor));
}

size_t dowse_row_bucket_count(const struct dowse_row *row)
{
    return row->bucket_count;
}

int64_t dowse_row_bucket(const struct dowse_row *row, size_t index, int64_t *least, int64_t *most)
{
    const struct aggregating *how = row->result.how;
    uint32_t bucket = row->first_bucket + (uint32_t)index;

    if (index >= row->bucket_count)
        return 0;
    if (least)
        *least = bucket ? histogram_bucket_top(how, bucket - 1) + 1 : INT64_MIN;
    if (most)
        *most = bucket + 1 < aggregating_bucket_count(how) ? histogram_bucket_top(how, bucket)
                                                           : INT64_MAX;
    return result_normalize(&row->result, result_bucket(&row->result, bucket));
}
