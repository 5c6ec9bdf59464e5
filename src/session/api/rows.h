/*
 * rows.h - shows the rows of aggregations to a caller.
 */
#ifndef DOWSE_SESSION_API_ROWS_H
#define DOWSE_SESSION_API_ROWS_H

#include <dowse/dowse.h>

#include "output/aggregations/table.h"

/* Stops at a result other than 0, and leaves that in `verdict`. Returns 0 or -ENOMEM. */
int rows_visit(const struct table *table, dowse_row_handler *visit, void *context, int *verdict);

#endif
