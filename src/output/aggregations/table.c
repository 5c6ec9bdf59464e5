#include "output/aggregations/table.h"

#include <string.h>

struct table_row {
    long double rank; /* of the column that sorts first; it settles most comparisons */
    const struct entry *entry;
    const struct totals *owner;
};

static struct result result_of(const struct table *table, const struct table_row *row,
                               size_t column)
{
    const struct totals *totals = table->columns[column];

    return totals_result(totals,
                         totals == row->owner ? row->entry : totals_find(totals, row->entry));
}

/* Integers compare as unsigned, as DTrace's do. */
static int compare_values(const struct value *left, const struct value *right)
{
    if (left->field->kind == DIF_FIELD_FLOAT) {
        double left_real = value_real(left->integer, left->field->size);
        double right_real = value_real(right->integer, right->field->size);

        if (left_real < right_real || left_real > right_real)
            return left_real < right_real ? -1 : 1;
    }
    if (!left->bytes || !right->bytes)
        return (left->integer > right->integer) - (left->integer < right->integer);

    int order =
        memcmp(left->bytes, right->bytes, left->size < right->size ? left->size : right->size);
    return order ? order : (left->size > right->size) - (left->size < right->size);
}

static int compare_keys(const struct table *table, const struct table_row *left,
                        const struct table_row *right)
{
    struct value *left_keys = table->keys;
    struct value *right_keys = table->keys + table->key_count;
    size_t key = table->order.first_key;
    int order = 0;

    totals_keys(left->owner, left->entry, left_keys);
    totals_keys(right->owner, right->entry, right_keys);
    for (size_t i = 0; i < table->key_count && !order; i++) {
        order = compare_values(&left_keys[key], &right_keys[key]);
        key = key + 1 < table->key_count ? key + 1 : 0;
    }
    return order;
}

static int compare_results(const struct table *table, const struct table_row *left,
                           const struct table_row *right)
{
    int order = (left->rank > right->rank) - (left->rank < right->rank);

    if (table->column_count == 1 && !aggregating_is_histogram(&left->owner->aggregation.how))
        return order;
    for (size_t i = 0; i < table->column_count && !order; i++) {
        size_t column = (table->order.first_column + i) % table->column_count;
        struct result left_result = result_of(table, left, column);
        struct result right_result = result_of(table, right, column);

        order = result_compare(&left_result, &right_result);
    }
    return order;
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct table *table = context;
    const struct table_row *first = table->order.descending ? right : left;
    const struct table_row *second = table->order.descending ? left : right;
    int order = table->order.by_key ? 0 : compare_results(table, first, second);

    return order ? order : compare_keys(table, first, second);
}

/* Adds a row for each of the column's keys that no earlier column has. */
static void add_rows(struct table *table, size_t column)
{
    const struct totals *totals = table->columns[column];

    for (const struct entry *entry = NULL; (entry = totals_next(totals, entry));) {
        struct table_row row = {.entry = entry, .owner = totals};
        size_t earlier = 0;

        while (earlier < column && !totals_find(table->columns[earlier], entry))
            earlier++;
        if (earlier < column)
            continue;

        struct result result = result_of(table, &row, table->order.first_column);
        row.rank = result_rank(&result);
        table->rows[table->row_count++] = row;
    }
}

int table_init(struct table *table, struct totals *const *columns, size_t column_count,
               struct table_order order)
{
    size_t key_count = columns[0]->aggregation.keys.count;
    size_t most_rows = 0;

    for (size_t i = 0; i < column_count; i++)
        most_rows += columns[i]->count;
    if (order.first_key >= key_count)
        order.first_key = 0;
    if (order.first_column >= column_count)
        order.first_column = 0;
    *table = (struct table){
        .columns = columns,
        .column_count = column_count,
        .key_count = key_count,
        .order = order,
        .rows = calloc(most_rows + 1, sizeof(*table->rows)),
        .keys = calloc(2 * key_count + 1, sizeof(*table->keys)),
    };
    if (!table->rows || !table->keys) {
        table_release(table);
        return -ENOMEM;
    }
    for (size_t i = 0; i < column_count; i++)
        add_rows(table, i);
    qsort_r(table->rows, table->row_count, sizeof(*table->rows), compare_rows, table);
    return 0;
}

void table_release(struct table *table)
{
    free(table->rows);
    free(table->keys);
}

const struct value *table_keys(const struct table *table, size_t row)
{
    totals_keys(table->rows[row].owner, table->rows[row].entry, table->keys);
    return table->keys;
}

struct result table_result(const struct table *table, size_t row, size_t column)
{
    return result_of(table, &table->rows[row], column);
}

int table_truncate(struct totals *totals, int64_t count)
{
    uint64_t wanted = count < 0 ? -(uint64_t)count : (uint64_t)count;
    struct table table;

    if (wanted >= totals->count)
        return 0;
    if (wanted == 0)
        return totals_keep(totals, NULL, 0);
    if (table_init(&table, &totals, 1, (struct table_order){.descending = count > 0}) < 0)
        return -ENOMEM;

    const struct entry **entries = calloc(wanted, sizeof(const struct entry *));
    for (size_t i = 0; entries && i < wanted; i++)
        entries[i] = table.rows[i].entry;

    int rc = entries ? totals_keep(totals, entries, wanted) : -ENOMEM;
    free((void *)entries);
    table_release(&table);
    return rc;
}
