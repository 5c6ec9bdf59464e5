/*
 * database.h - a SQLite database whose tables and columns are made as rows need them.
 *
 * Names are quoted and values are bound, so neither is ever read as SQL. The first failure is given
 * to the writer, and nothing is done after it.
 */
#ifndef DOWSE_OUTPUT_FORMATS_DATABASE_H
#define DOWSE_OUTPUT_FORMATS_DATABASE_H

#include "output/formats/flat.h"

struct database;

/*
 * A file that was named for the results is replaced, and grows whenever the writer is flushed.
 * Anything else, such as a pipe, gets the whole database at the end. Returns NULL without memory.
 */
struct database *database_create(struct writer *writer);

/* Makes sure that there is a table with the row's columns; and then, for the second, adds the row.
 */
void database_declare(struct database *database, const char *table, const struct flat_row *row);
void database_insert(struct database *database, const char *table, const struct flat_row *row);

/* Rows that come after this are ignored. */
void database_finish(struct database *database);
void database_destroy(struct database *database);

#endif
