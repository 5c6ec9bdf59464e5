/*
 * tables.h - the private part of an object. Each table is built on first use.
 */
#ifndef DOWSE_SYMBOLS_TABLES_H
#define DOWSE_SYMBOLS_TABLES_H

#include "base/arena.h"
#include "base/map.h"
#include "base/vector.h"
#include "symbols/frames.h"
#include "symbols/object.h"
#include "symbols/symtab.h"
#include "symbols/unwind_table.h"

/* An entry of the global offset table. */
struct slot {
    uint64_t address;
    const char *name;  /* what the loader looks up, or NULL */
    size_t symbol;     /* its index among the dynamic symbols */
    uint64_t resolver; /* or else, the function that it asks */
};

/* One open file, for all the objects that map it. It is closed with the last of them. */
struct shared_file {
    struct file_cache *cache; /* or NULL */
    size_t users;
    dev_t device; /* as a process's map gives them */
    ino_t inode;
    struct elf_file elf;
    struct text identity;
    struct unwind_table unwind_table; /* empty until it is wanted */
    const struct object *namer;       /* whose symbols name the file's addresses for all; or NULL */
};

struct object_tables {
    struct space *space;
    struct shared_file *file;
    struct elf_file elf; /* borrowed from `file` */
    struct elf_file debug_elf;
    struct elf_file mini_elf;
    struct symtab exports; /* and imports */
    const char *debug_path;
    struct attachment debuginfo;
    struct arena arena;

    VECTOR(struct symbol) symbols;     /* by address; of several names, the best first */
    VECTOR(struct frame_entry) frames; /* by address */
    VECTOR(struct slot) slots;         /* by address */
    struct map demangled;              /* by the address of the mangled name */
    struct bytes frame_section;
    uint64_t frame_section_address;

    size_t keepers;
    bool was_announced; /* by space_next_unloaded */
    bool has_symbols;
    bool has_frames;
    bool has_slots;
    bool has_debug_symbols;
    bool sought_debug_elf;
    bool fetched_debug_elf;
};

#endif
