/*
 * symtab.h - the raw symbol tables of an ELF file.
 */
#ifndef DOWSE_SYMBOLS_SYMTAB_H
#define DOWSE_SYMBOLS_SYMTAB_H

#include "symbols/elf_file.h"

struct symtab {
    const Elf64_Sym *entries;
    size_t count;
    struct bytes names;
    struct bytes versions;
    struct bytes gnu_hash;
    bool is_dynamic;
};

/* Both are empty where the file has none. The dynamic table needs no section headers. */
struct symtab symtab_dynamic(const struct elf_file *elf);
struct symtab symtab_static(const struct elf_file *elf);

/* The entries from *first up to the result are the only ones that can define a name. */
size_t symtab_candidates(const struct symtab *table, const char *name, size_t *first);

/* The name of an entry that defines an address, or NULL. */
const char *symtab_defined_name(const struct symtab *table, size_t index);

/* Whether only programs linked against an older release bind to this entry. */
bool symtab_is_old_version(const struct symtab *table, size_t index);

/* The hash of the version that a dynamic symbol needs, or of the one that it defines; or 0. */
uint32_t symtab_version(const struct elf_file *elf, const struct symtab *table, size_t index);

#endif
