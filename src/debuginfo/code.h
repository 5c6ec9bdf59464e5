/*
 * code.h - what DWARF says of a place in the code: its line, its function, and where values are.
 *
 * Addresses here are the file's own, with no load bias.
 */
#ifndef DOWSE_DEBUGINFO_CODE_H
#define DOWSE_DEBUGINFO_CODE_H

#include "debuginfo/reader.h"
#include "debuginfo/sites.h"

/*
 * Several statements may start at one address, because the earlier ones need no instruction. gcc
 * numbers them with a "view", and says for each view where the variables are.
 */
#define LAST_VIEW UINT32_MAX

struct position {
    uint64_t address;
    uint32_t view;
};

struct site {
    struct source_site outer;
    struct position position;
    Dwarf_Die function;  /* the one with a frame; .addr is NULL if none is known */
    Dwarf_Die instance;  /* that, or the inlined copy in it that the site belongs to */
    bool is_entry;       /* of that copy */
    struct scope *scope; /* once it has been asked for */
};

/* scope.c */

/* Returns the one lasting site that is like this, or NULL if memory runs out. */
const struct site *sites_intern(struct debuginfo *info, const struct site *like);

/* rows.c */

struct row {
    uint64_t address;
    const char *file;
    uint32_t line;
    uint32_t column;
    uint32_t view;
    bool is_statement;
    bool ends_prologue;
};

/* A unit's line table. */
struct rows {
    const struct row *items; /* by address */
    size_t count;
    /* gcc has marked exactly where each statement starts, in every copy that it made of one. */
    bool has_markers;
};

const struct rows *rows_of(struct debuginfo *info, struct unit *unit);

/* The index of the first row at or above the address. */
size_t rows_from(const struct rows *rows, uint64_t address);

/* Where the function has stored its parameters; its entry, if it is not known to. */
uint64_t rows_find_body(const struct rows *rows, Dwarf_Die *function);

/* A place in the source, from an entry's attributes. `file` is "" where it is not known. */
struct coordinates {
    const char *file;
    uint64_t line;
    uint64_t column;
};

struct coordinates die_declared_at(Dwarf_Die *die);
struct coordinates die_called_at(Dwarf_Die *die);
bool files_agree(const char *left, const char *right);

/* inlined.c */

/* Where a function or an inlined copy is entered. Fails if it has no code. */
bool die_entry(Dwarf_Die *die, struct position *out);

/* 0 if the address is in the entry's code, or else how far it is from the nearest of that. */
uint64_t die_distance(Dwarf_Die *die, uint64_t address);

/* The block or inlined copy right inside this one that holds the address; .addr is NULL for none.
 */
Dwarf_Die die_child_holding(Dwarf_Die *block, uint64_t address);

/* Whether an inlined copy is only the tail that gcc split off a function, and so is no call. */
bool die_is_tail(Dwarf_Die *copy);

/* A function's name as its symbol's would be shown. */
const char *die_function_name(struct debuginfo *info, Dwarf_Die *function);

/* variable.c */

/* Sets the place of a variable whose type is set. `variable` may have no code of its own. */
void variable_place(struct debuginfo *info, const struct site *site, Dwarf_Die *variable,
                    bool is_in_prologue, struct argument *out);

#endif
