/*
 * reader.h - one object's DWARF, and what has been made of it so far. Only this folder sees it.
 *
 * Nothing in DWARF is trusted: every chain of references is followed for a bounded distance.
 * Running out of memory sets `failed`, and the answers that follow are only placeholders.
 */
#ifndef DOWSE_DEBUGINFO_READER_H
#define DOWSE_DEBUGINFO_READER_H

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/map.h"
#include "base/vector.h"
#include "debuginfo/debuginfo.h"
#include "patch/callers.h"
#include "symbols/object.h"

enum {
    LONGEST_CHAIN = 200
};

/* A function that has code. Where several entries claim the same code, only the first is one. */
struct described_function {
    Dwarf_Die die;
    struct unit *unit;
    struct described_function *next; /* in the unit */
};

struct unit {
    Dwarf_Die root;
    struct described_function *functions;
    struct rows *rows;  /* see rows.c */
    bool has_functions; /* they have been listed */
    bool has_inlined;   /* its inlined copies have been listed */
    bool lacks_split_file;
    bool knows_if_optimised; /* see rust.c */
    bool is_optimised;
};

/* A name to look for in units. */
struct mention {
    const char *name;
    size_t size;          /* with its NUL */
    struct bytes strings; /* .debug_str; empty if every unit must be taken to hold the name */
};

struct unit_range {
    struct address_range code; /* as in the file */
    size_t unit;
};

struct debuginfo {
    const struct object *object;
    Dwarf *dwarf;        /* NULL if there is none to be had */
    const char *absence; /* then, why */
    bool has_fetched;
    bool failed;
    struct elf_file supplement; /* what dwz moved out */
    Dwarf *supplement_dwarf;
    struct arena arena;

    VECTOR(struct unit) units;
    VECTOR(struct unit_range) ranges;
    struct map functions; /* from an entry address in the file, to a struct described_function */

    struct map names;    /* see names.c */
    struct map imported; /* the shared units whose names are there */
    size_t named_units;  /* and how many of `units` */
    struct map choices;  /* what a unit, or the object, was found to mean by a name */
    struct map types;    /* by the place of their entries */
    VECTOR(struct record *) unfilled;
    struct map signatures;
    struct callers callers;

    struct inlined *inlined; /* see inlined.c */
    unsigned inlined_searches;
    bool has_partial_units;
    struct map sites;
    struct map frames; /* see frames.c */
    const struct fetch *thread_block;
    Dwarf_CFI *call_frames;
};

/* Borrows the object's reader, which is opened on first use. Returns NULL if memory runs out. */
struct debuginfo *debuginfo_open(const struct object *object, bool may_fetch);

/* The contents of one of DWARF's sections, inflated. */
struct bytes debuginfo_section(const struct debuginfo *info, const char *name);

/* As object_fetch_thread_block, and the same each time. */
const struct fetch *debuginfo_thread_block(struct debuginfo *info);

/* These note a failure to allocate, and pass their argument on. */
void *debuginfo_keep(struct debuginfo *info, const void *allocated);
bool debuginfo_grew(struct debuginfo *info, int rc);

/* Formats a phrase in the arena. Never NULL. */
#define debuginfo_phrase(info, ...) \
    (debuginfo_keep(info, arena_printf(&(info)->arena, __VA_ARGS__)) ?: "")

/* units.c */

void units_list(struct debuginfo *info);

/* The entry that holds a unit's contents, which may be in a file of its own. */
Dwarf_Die unit_contents(struct unit *unit);

/* Finds the function that is entered at an address of the process. */
bool units_find_function(struct debuginfo *info, uint64_t address, Dwarf_Die *out);

/* Sets the unit's `functions`. */
void units_load_functions(struct debuginfo *info, struct unit *unit);

/* The function whose code, cold part included, holds an address of the process; or NULL. */
const struct described_function *units_function_holding(struct debuginfo *info, uint64_t address);

/* A unit that holds the address, but whose .dwo file is missing; or NULL. */
const struct unit *units_find_incomplete(const struct debuginfo *info, uint64_t address);

#define FOR_EACH_CHILD(child, parent)                                                         \
    for (Dwarf_Die child, *more = dwarf_child(parent, &(child)) == 0 ? &(child) : NULL; more; \
         more = dwarf_siblingof(&(child), &(child)) == 0 ? more : NULL)

/* These look at the entry's origin and declaration too. A missing attribute is false. */
bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *out);
bool die_number(Dwarf_Die *die, unsigned attribute, uint64_t *out);
bool die_flag(Dwarf_Die *die, unsigned attribute);

/* The abstract entry that this one is an instance of, or itself. */
Dwarf_Die die_origin(Dwarf_Die *die);

bool die_is_record(Dwarf_Die *die);
bool die_is_declaration(Dwarf_Die *die);
bool die_is_from_gcc(Dwarf_Die *die);
bool die_is_in_rust(Dwarf_Die *die);
bool die_is_in_c(Dwarf_Die *die);
bool die_is_in_cxx(Dwarf_Die *die);

/* names.c */

/* Finds an entry in the whole object, where no two differ in what the name means. */
bool names_find_entry(struct debuginfo *info, enum debug_name_kind kind, const char *name,
                      Dwarf_Die *out);

/* likeness.c */

/* A digest of a type, to compare those of different units. */
struct likeness {
    uint64_t outline; /* the pointers and arrays, and the name of what they lead to */
    uint64_t layout;  /* of that; 0 if it is only declared */
};

struct likeness likeness_of(Dwarf_Die *type);

/* Of the entry's DW_AT_type. */
struct likeness likeness_of_target(Dwarf_Die *die);
bool likenesses_agree(struct likeness left, struct likeness right);

/* location.c */

/* Whether a step of an expression pushes an address, and that address as the file has it. */
bool location_read_address(Dwarf_Attribute *location, Dwarf_Op *step, uint64_t *out);

/* types.c */

/* D cannot compute with one, so it is a struct of two words. */
#define WIDE_INTEGER_NAME "__int128"

/* Every struct and union that comes from DWARF is one of these. */
struct record {
    struct type type;
    Dwarf_Die die;
    enum {
        RECORD_UNFILLED,
        RECORD_FILLING,
        RECORD_FILLED
    } state;
};

/* These never return NULL. What cannot be read is an incomplete struct. */
const struct type *types_read(struct debuginfo *info, Dwarf_Die *die);
const struct type *types_read_target(struct debuginfo *info, Dwarf_Die *die);

/* Returns NULL if memory runs out. */
const struct type *types_void_pointer(struct debuginfo *info);

/* Whether it fills one vector register, as __m128 and __float128 do. */
bool type_is_vector(const struct type *type);

/* rust.c */

enum {
    RUST_SLICE_MEMBERS = 2
};

/*
 * Takes a filled record. For a Vec or a String, gives the members that a slice has, `data_ptr` and
 * `length`. The first is left with no type; it points at `element`.
 */
bool rust_find_slice(const struct record *record, Dwarf_Die *element,
                     struct type_member slice[RUST_SLICE_MEMBERS]);

/* classes.c */

/* Whether C++ passes a class as a pointer to a copy, because copying it runs code. */
bool class_is_passed_by_address(const struct type *type);

/* The name of a C++ type with its scope, or else `name`. */
const char *class_full_name(struct debuginfo *info, Dwarf_Die *die, const char *name);

/* mentions.c */
void mention_prepare(const struct debuginfo *info, const char *name, struct mention *out);
bool unit_may_mention(const struct debuginfo *info, struct unit *unit,
                      const struct mention *mention);

#endif
