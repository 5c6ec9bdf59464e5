#include "output/formats/database.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "output/escape.h"
#include "output/formats/sqlite_library.h"

enum {
    /* The log holds a whole transaction, so this bounds its size. */
    MOST_UNCOMMITTED_ROWS = 100000
};

/* With a write-ahead log, a reader never makes dowse wait, and SIGKILL loses no committed row. */
#define SET_UP "PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL"
/* Without one, a database is a single file, which can be read where nothing can be written. */
#define TIDY_UP "PRAGMA journal_mode = DELETE"

struct sql_table {
    const char *name;   /* quoted */
    struct map columns; /* by their names in lower case */
};

struct database {
    struct writer *writer;
    struct sqlite_library sqlite;
    sqlite3 *connection;
    bool is_in_place; /* it is the writer's file, and not a temporary one */
    bool is_in_transaction;
    size_t uncommitted_rows;

    struct map tables;      /* by the names that they were asked for by */
    struct map table_names; /* those in use, in lower case */
    struct map insertions;  /* statements, by the names of the table and the columns */
    struct arena arena;
    struct text key;
    struct text sql;
};

static bool has_failed(const struct database *database)
{
    return database->writer->failure != 0;
}

static bool check(struct database *database, int code)
{
    if (code != SQLITE_OK && code != SQLITE_DONE)
        writer_fail(database->writer, code == SQLITE_FULL ? ENOSPC : EIO,
                    database->sqlite.errmsg(database->connection));
    return !has_failed(database);
}

static bool check_memory(struct database *database, bool is_enough)
{
    if (!is_enough || database->key.failed || database->sql.failed)
        writer_fail(database->writer, ENOMEM, NULL);
    return !has_failed(database);
}

static bool execute(struct database *database, const char *sql)
{
    return check_memory(database, true) &&
           check(database, database->sqlite.exec(database->connection, sql, NULL, NULL, NULL));
}

static void commit(void *context)
{
    struct database *database = context;

    if (database->is_in_transaction)
        execute(database, "COMMIT");
    database->is_in_transaction = false;
    database->uncommitted_rows = 0;
}

static void open_connection(struct database *database)
{
    char path[PATH_MAX] = ""; /* to SQLite, a temporary database */
    struct error err;

    if (sqlite_library_load(&database->sqlite, &err) < 0) {
        writer_fail(database->writer, ENOENT, err.message);
        return;
    }
    database->is_in_place = writer_lend_file(database->writer, path, commit, database);
    if (check(database, database->sqlite.open_v2(path, &database->connection,
                                                 SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE |
                                                     SQLITE_OPEN_NOMUTEX,
                                                 NULL)))
        execute(database, SET_UP);
}

struct database *database_create(struct writer *writer)
{
    struct database *database = calloc(1, sizeof(*database));

    if (!database)
        return NULL;
    database->writer = writer;
    writer_refuse_terminal(writer);
    if (!has_failed(database))
        open_connection(database);
    return database;
}

/* A name must be UTF-8, or many programs could not list it. */
static void append_quoted(struct text *out, const char *name)
{
    text_puts(out, "\"");
    while (*name) {
        size_t length = strcspn(name, "\"");

        escape_for_terminal(out, name, length);
        name += length;
        if (*name) {
            text_puts(out, "\"\"");
            name++;
        }
    }
    text_puts(out, "\"");
}

/* SQLite ignores the case of names. Returns whether this one was new to the set. */
static bool claim_name(struct database *database, struct map *names, const char *name)
{
    struct text lower = {0};

    append_quoted(&lower, name);
    for (size_t i = 0; i < lower.length; i++)
        if (isascii(lower.data[i]))
            lower.data[i] = (char)tolower(lower.data[i]);

    bool is_new = !lower.failed && !map_get(names, lower.data, lower.length);
    check_memory(database, !lower.failed &&
                               (!is_new || map_put(names, lower.data, lower.length, names) == 0));
    text_release(&lower);
    return is_new;
}

/* SQLite keeps the names that start with sqlite_ for itself. */
static const char *choose_table_name(struct database *database, const char *wanted)
{
    struct text name = {0};

    if (strncasecmp(wanted, "sqlite_", strlen("sqlite_")) == 0)
        text_puts(&name, "_");
    text_puts(&name, wanted);
    while (check_memory(database, !name.failed) &&
           !claim_name(database, &database->table_names, text_string(&name)))
        text_puts(&name, "_");
    database->sql.length = 0;
    append_quoted(&database->sql, text_string(&name));
    text_release(&name);
    return arena_strndup(&database->arena, text_string(&database->sql), database->sql.length);
}

static void append_column_names(struct text *sql, const struct flat_row *row)
{
    for (size_t i = 0; i < row->columns.count; i++) {
        text_puts(sql, i ? ", " : " (");
        append_quoted(sql, flat_name(row, &row->columns.items[i]));
    }
    text_puts(sql, ")");
}

/* Columns are given no type, so SQLite converts no value. */
static struct sql_table *find_table(struct database *database, const char *name,
                                    const struct flat_row *row)
{
    struct sql_table *table = map_get_string(&database->tables, name);
    struct text *sql = &database->sql;
    bool is_new = !table;

    if (is_new) {
        table = arena_alloc(&database->arena, sizeof(*table));
        if (!table || !(table->name = choose_table_name(database, name)) ||
            map_put_string(&database->tables, name, table) < 0)
            return NULL;
        sql->length = 0;
        text_printf(sql, "CREATE TABLE %s", table->name);
        append_column_names(sql, row);
        execute(database, text_string(sql));
    }
    for (size_t i = 0; i < row->columns.count; i++) {
        const char *column = flat_name(row, &row->columns.items[i]);

        if (!claim_name(database, &table->columns, column) || is_new)
            continue;
        sql->length = 0;
        text_printf(sql, "ALTER TABLE %s ADD COLUMN ", table->name);
        append_quoted(sql, column);
        execute(database, text_string(sql));
    }
    return table;
}

static sqlite3_stmt *prepare_insertion(struct database *database, const char *name,
                                       const struct flat_row *row)
{
    const struct sql_table *table = find_table(database, name, row);
    struct text *sql = &database->sql;
    sqlite3_stmt *statement = NULL;

    if (!check_memory(database, table != NULL) || !table)
        return NULL;
    sql->length = 0;
    text_printf(sql, "INSERT INTO %s", table->name);
    append_column_names(sql, row);
    for (size_t i = 0; i < row->columns.count; i++)
        text_puts(sql, i ? ", ?" : " VALUES (?");
    text_puts(sql, ")");
    if (check_memory(database, true) &&
        check(database, database->sqlite.prepare_v2(database->connection, text_string(sql), -1,
                                                    &statement, NULL)) &&
        check_memory(database, map_put(&database->insertions, database->key.data,
                                       database->key.length, statement) == 0))
        return statement;
    database->sqlite.finalize(statement);
    return NULL;
}

/* Returns NULL after a failure. */
static sqlite3_stmt *find_insertion(struct database *database, const char *table,
                                    const struct flat_row *row)
{
    struct text *key = &database->key;

    if (!database->connection || !check_memory(database, !row->bytes.failed))
        return NULL;
    key->length = 0;
    text_append(key, table, strlen(table) + 1);
    for (const struct flat_column *column = row->columns.items;
         column < row->columns.items + row->columns.count; column++)
        text_append(key, flat_name(row, column), column->start - column->name);
    if (!database->is_in_transaction)
        database->is_in_transaction = execute(database, "BEGIN");
    if (!check_memory(database, true))
        return NULL;
    return map_get(&database->insertions, key->data, key->length)
               ?: prepare_insertion(database, table, row);
}

void database_declare(struct database *database, const char *table, const struct flat_row *row)
{
    find_insertion(database, table, row);
}

/* SQLite has no NaN, and no integer beyond int64_t. As text they stay exact. */
static int bind_number(struct database *database, sqlite3_stmt *statement, int place,
                       struct figure number)
{
    if (figure_is_narrow(number))
        return database->sqlite.bind_int64(statement, place, (int64_t)number.integer);
    if (number.is_real && !isnan(number.real))
        return database->sqlite.bind_double(statement, place, number.real);
    database->sql.length = 0;
    figure_append(&database->sql, number, 0);
    return database->sqlite.bind_text64(statement, place, text_string(&database->sql),
                                        database->sql.length, SQLITE_TRANSIENT, SQLITE_UTF8);
}

static bool is_utf8(const char *bytes, size_t size)
{
    for (size_t at = 0, length; at < size; at += length)
        if (!(length = isascii(bytes[at]) ? 1 : escape_character_length(bytes + at, size - at)))
            return false;
    return true;
}

static int bind_column(struct database *database, sqlite3_stmt *statement,
                       const struct flat_row *row, size_t index)
{
    const struct flat_column *column = &row->columns.items[index];
    const char *bytes = row->bytes.data + column->start;
    int place = (int)index + 1;

    if (column->kind == FLAT_NULL)
        return database->sqlite.bind_null(statement, place);
    if (column->kind == FLAT_NUMBER || column->kind == FLAT_FLOAT)
        return bind_number(database, statement, place, column->number);
    if (column->kind == FLAT_BYTES || !is_utf8(bytes, column->size))
        return database->sqlite.bind_blob64(statement, place, bytes, column->size, SQLITE_STATIC);
    return database->sqlite.bind_text64(statement, place, bytes, column->size, SQLITE_STATIC,
                                        SQLITE_UTF8);
}

void database_insert(struct database *database, const char *table, const struct flat_row *row)
{
    sqlite3_stmt *statement = find_insertion(database, table, row);

    if (!statement)
        return;
    for (size_t i = 0; i < row->columns.count; i++)
        if (!check(database, bind_column(database, statement, row, i)))
            return;
    check(database, database->sqlite.step(statement));
    database->sqlite.reset(statement);
    if (++database->uncommitted_rows == MOST_UNCOMMITTED_ROWS)
        commit(database);
}

static void copy_to_writer(struct database *database)
{
    sqlite3_int64 size;
    unsigned char *bytes = database->sqlite.serialize(database->connection, "main", &size, 0);

    if (check_memory(database, bytes != NULL))
        writer_write(database->writer, bytes, (size_t)size);
    database->sqlite.free(bytes);
}

static void close_connection(struct database *database)
{
    size_t cursor = 0;

    if (database->is_in_place)
        writer_reclaim_file(database->writer);
    if (!database->connection)
        return;
    for (sqlite3_stmt *statement; (statement = map_next(&database->insertions, &cursor));)
        database->sqlite.finalize(statement);
    /* This fails while a reader has the database open, and then the log stays for it. */
    database->sqlite.exec(database->connection, TIDY_UP, NULL, NULL, NULL);
    database->sqlite.close(database->connection);
    database->connection = NULL;
}

void database_finish(struct database *database)
{
    commit(database);
    if (!database->is_in_place && !has_failed(database))
        copy_to_writer(database);
    close_connection(database);
}

void database_destroy(struct database *database)
{
    size_t cursor = 0;

    if (!database)
        return;
    close_connection(database);
    for (struct sql_table *table; (table = map_next(&database->tables, &cursor));)
        map_release(&table->columns);
    map_release(&database->tables);
    map_release(&database->table_names);
    map_release(&database->insertions);
    arena_release(&database->arena);
    text_release(&database->key);
    text_release(&database->sql);
    free(database);
}
