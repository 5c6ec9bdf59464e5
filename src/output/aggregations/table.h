/*
 * table.h - one or more aggregations joined by key, with their rows in order.
 */
#ifndef DOWSE_OUTPUT_AGGREGATIONS_TABLE_H
#define DOWSE_OUTPUT_AGGREGATIONS_TABLE_H

#include "output/aggregations/totals.h"

/* Zeroed, it ascends by the first column's value, and then by key. */
struct table_order {
    bool by_key;
    bool descending;
    size_t first_key;
    size_t first_column;
};

/* It borrows the columns, and is valid until one of them changes. */
struct table {
    struct totals *const *columns;
    size_t column_count;
    size_t key_count;
    size_t row_count;

    struct table_order order;
    struct table_row *rows;
    struct value *keys; /* room for those of two rows */
};

/* There is at least one column. Returns 0 or -ENOMEM. */
int table_init(struct table *table, struct totals *const *columns, size_t column_count,
               struct table_order order);
void table_release(struct table *table);

/* Borrows a row's keys until the next call. */
const struct value *table_keys(const struct table *table, size_t row);

/* It is empty where the column lacks the row's key. */
struct result table_result(const struct table *table, size_t row, size_t column);

/* Keeps the `count` greatest entries, or for a negative count the least. Returns 0 or -ENOMEM. */
int table_truncate(struct totals *totals, int64_t count);

#endif
