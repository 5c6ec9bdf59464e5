/*
 * parts.h - what the files of this folder share.
 */
#ifndef DOWSE_MODULE_PARTS_H
#define DOWSE_MODULE_PARTS_H

#include <gelf.h>

#include "module/module.h"

enum {
    MODULE_MAX_SIZE = 16 << 20,
    MODULE_STACK_LIMIT = 512, /* bytes, for a function and all that it calls */
};

/* table.c */

/* A row as C sees it. */
struct row {
    uint32_t line;
    const char *title;    /* module:name/arity */
    const char *function; /* module_name_arity */
    const char *result;
    const char *parameters[BUILTIN_MAX_ARITY];
};

struct table {
    const char *file; /* for messages */
    const char *text;
    struct module *module; /* with its name and functions */
    struct row *rows;
};

/* Takes the file and the text, and fills in the rest. */
int table_parse(struct table *table, struct arena *arena, struct error *err);

/* Append C: the prototypes of the rows' functions, and the entries that call them.
 * A row that has an obstacle gets no entry. */
void table_print_prototypes(const struct table *table, struct text *out);
void table_print_entries(const struct table *table, struct text *out);

/* file.c */

int module_save(const struct table *table, const char *path, struct error *err);

/* Creates a file that must not exist yet. */
int module_write_file(const char *path, const void *data, size_t size, struct error *err);

/* object.c */

/* What clang made. */
struct object {
    Elf *elf;
    size_t section_names, symbol_names;
    const Elf64_Sym *symbols;
    size_t symbol_count;
};

/* The bytes outlive it. Close it after a failure too. */
int object_open(struct object *object, struct module_bytes bytes, struct error *err);
void object_close(struct object *object);
const char *object_symbol_name(const struct object *object, const Elf64_Sym *symbol);

/* Each refuses an object that is not fit to run there, and says why. */
int object_check_for_process(const struct object *object, const struct table *table,
                             struct error *err);
int object_check_for_kernel(const struct object *object, struct error *err);

/* One folder for each architecture. */

/* Gives the table's module its code and entries, unless they would harm a traced process. */
int host_link(const struct object *object, const struct table *table, struct arena *arena,
              struct error *err);

#endif
