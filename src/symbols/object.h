/*
 * object.h - what is in one mapped ELF object: its bytes, symbols, functions and imports.
 *
 * Every address is the process's. Functions that return an int return 0 or -ENOMEM.
 */
#ifndef DOWSE_SYMBOLS_OBJECT_H
#define DOWSE_SYMBOLS_OBJECT_H

#include "symbols/elf_file.h"
#include "symbols/space.h"

enum symbol_kind {
    SYMBOL_FUNCTION,
    SYMBOL_IFUNC,     /* the address is that of a resolver, which chooses the function */
    SYMBOL_COLD_PART, /* code that a compiler moved out of a function */
    SYMBOL_LABEL,     /* global and among code, but untyped: it may be data */
    SYMBOL_DATA,
};

struct symbol {
    uint64_t address;
    uint64_t size;
    const char *name; /* with no version; lives as long as the space */
    enum symbol_kind kind;
    uint8_t obscurity; /* of the names of one address, users know the least obscure */
    bool is_global;    /* other files of its object can use it */
    bool is_exported;  /* and other objects too */
    bool is_weak;
    bool is_old_version; /* only programs linked against an older release use it */
    bool is_from_debug_file;
};

/* Orders two names of one address, the better known first: the less obscure, then the shorter. */
int symbol_compare_names(const char *a, uint8_t a_obscurity, const char *b, uint8_t b_obscurity);

/* The file's contents, from `address` to the end of its segment. */
struct bytes object_bytes(const struct object *object, uint64_t address);

/* The segment that holds `address`, or NULL. */
const struct segment *object_segment_at(const struct object *object, uint64_t address);

bool object_has_code_at(const struct object *object, uint64_t address);

/* From the start of the first executable segment to the end of the last. */
struct address_range object_code_bounds(const struct object *object);

const struct elf_file *object_elf(const struct object *object);

/* The separate debug file, found by build id or debug link; or NULL. */
const struct elf_file *object_debug_elf(const struct object *object);

/* The same; but failing that, it asks debuginfod, once. */
const struct elf_file *object_fetch_debug_elf(const struct object *object);

/* The symbols that a stripped file keeps in its .gnu_debugdata section; or NULL. */
const struct elf_file *object_mini_debug_elf(const struct object *object);

/* Opens the file that dwz made of what several files share. `referrer` gives its name and id. */
bool object_open_supplement(const struct object *object, const struct elf_file *referrer,
                            const char *name, struct bytes build_id, struct elf_file *out);

/* What a later folder keeps with an object. It is destroyed before the object's ELF files. */
struct attachment {
    void *state;
    void (*destroy)(void *state);
};

struct attachment *object_debuginfo(const struct object *object);

/* The address of the executable's own definition of what a library exports, or 0. */
uint64_t object_find_copy(const struct object *library, const char *name);

/* The offset from the thread pointer of the object's thread-local variables, if that is fixed. */
bool object_find_thread_block(const struct object *object, uint64_t *offset);

/* The offset from the thread pointer of one of the executable's thread-local variables. */
bool object_find_thread_local(const struct object *object, const char *name, uint64_t *offset);

/* Builds the tables of symbols and of call frames, which the look-ups below use. */
int object_load(const struct object *object);

/* Loads the object, and adds the symbols of its debug file. This moves every struct symbol. */
int object_load_debug_symbols(const struct object *object);

/* In address order; of several names for one address, the best known comes first. */
const struct symbol *object_symbols(const struct object *object, size_t *count);

/* The first symbol at or above `address`, or NULL. */
const struct symbol *object_symbol_from(const struct object *object, uint64_t address);

/* The best symbol that holds `address`, or NULL. */
const struct symbol *object_symbol_holding(const struct object *object, uint64_t address);

bool symbol_is_mangled(const char *name);

/* The symbol's name without the suffixes of a clone (clones.h); `name` itself if it has none. */
const char *object_cloned_from(const struct object *object, const char *name);

/* The name as its source spelled it, if it is C++'s or Rust's. `name` must outlive the object. */
const char *object_demangle(const struct object *object, const char *name);

/* The bounds of the function, or cold part, that holds `address`. No two overlap. */
bool object_function_at(const struct object *object, uint64_t address, struct address_range *out);

/* The lowest address, at or above this one, where a symbol or call frame starts; or UINT64_MAX. */
uint64_t object_next_boundary(const struct object *object, uint64_t address);

/* Where a jump through a word of the object goes. */
struct import {
    bool is_import;    /* the word is an entry of the global offset table */
    uint64_t function; /* 0 unless it is certain */
};

int object_import_at(const struct object *object, uint64_t address, struct import *out);

/* The implementation that the loader chose for an IFUNC, or 0 if it hasn't chosen yet. */
int object_chosen_function(const struct object *object, const struct symbol *ifunc, uint64_t *out);

/* Reads words of the file, with its pointers into itself as they will be once it is relocated. */
void object_read_relocated(const struct object *object, uint64_t address, uint64_t *words,
                           size_t count);

/* Visits each address in the object's code that its initialised data may hold. */
typedef int pointer_visitor(void *context, uint64_t pointer);
int object_visit_code_pointers(const struct object *object, pointer_visitor *visit, void *context);

#endif
