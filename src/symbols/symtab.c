#include "symbols/symtab.h"

#include <string.h>

enum {
    VERSION_HIDDEN = 0x8000
};

/* A GNU hash table. Each bucket holds the first of a run of symbols, or 0. */
struct gnu_hash {
    const uint32_t *buckets;
    size_t bucket_count;
    size_t first_hashed;
    const uint32_t *chains; /* from that symbol on; the low bit ends a run */
    size_t chain_count;
};

static bool read_gnu_hash(struct bytes table, struct gnu_hash *out)
{
    const uint32_t *words = (const uint32_t *)table.data;
    size_t word_count = table.size / sizeof(*words);
    size_t buckets = word_count < 4 ? SIZE_MAX : 4 + 2 * (size_t)words[2];

    if (buckets > word_count || words[0] == 0 || words[0] > word_count - buckets)
        return false;
    *out = (struct gnu_hash){words + buckets, words[0], words[1], words + buckets + words[0],
                             word_count - buckets - words[0]};
    return true;
}

static size_t end_of_run(const struct gnu_hash *hash, size_t index)
{
    if (index == 0 || index < hash->first_hashed)
        return index;
    while (index - hash->first_hashed < hash->chain_count &&
           !(hash->chains[index - hash->first_hashed] & 1))
        index++;
    return index + 1;
}

/* The last run ends at the last symbol. */
static size_t count_by_gnu_hash(struct bytes table)
{
    struct gnu_hash hash;
    size_t last = 0;

    if (!read_gnu_hash(table, &hash))
        return 0;
    for (size_t i = 0; i < hash.bucket_count; i++) {
        if (hash.buckets[i] > last)
            last = hash.buckets[i];
    }
    return last > 0 ? end_of_run(&hash, last) : hash.first_hashed;
}

size_t symtab_candidates(const struct symtab *table, const char *name, size_t *first)
{
    struct gnu_hash hash;
    uint32_t code = 5381;
    size_t end;

    *first = 0;
    if (!read_gnu_hash(table->gnu_hash, &hash))
        return table->count;
    for (; *name; name++)
        code = code * 33 + (uint8_t)*name;
    *first = hash.buckets[code % hash.bucket_count];
    end = end_of_run(&hash, *first);
    return end < table->count ? end : table->count;
}

static size_t count_dynamic_symbols(const struct elf_file *elf)
{
    struct bytes hash = elf_file_dynamic_table(elf, DT_HASH, sizeof(uint32_t));

    if (hash.size >= 2 * sizeof(uint32_t))
        return ((const uint32_t *)hash.data)[1];
    return count_by_gnu_hash(elf_file_dynamic_table(elf, DT_GNU_HASH, sizeof(uint32_t)));
}

struct symtab symtab_dynamic(const struct elf_file *elf)
{
    struct bytes entries = elf_file_dynamic_table(elf, DT_SYMTAB, _Alignof(Elf64_Sym));
    size_t room = entries.size / sizeof(Elf64_Sym);
    size_t count = count_dynamic_symbols(elf);

    return (struct symtab){
        .entries = (const Elf64_Sym *)entries.data,
        .count = count < room ? count : room,
        .names = elf_file_dynamic_table(elf, DT_STRTAB, 1),
        .versions = elf_file_dynamic_table(elf, DT_VERSYM, sizeof(Elf64_Versym)),
        .gnu_hash = elf_file_dynamic_table(elf, DT_GNU_HASH, sizeof(uint32_t)),
        .is_dynamic = true,
    };
}

struct symtab symtab_static(const struct elf_file *elf)
{
    const Elf64_Shdr *section = elf_file_section(elf, ".symtab");
    struct bytes entries = elf_file_section_bytes(elf, section, _Alignof(Elf64_Sym));

    if (!section)
        return (struct symtab){0};
    return (struct symtab){
        .entries = (const Elf64_Sym *)entries.data,
        .count = entries.size / sizeof(Elf64_Sym),
        .names = elf_file_section_bytes(elf, elf_file_section_at(elf, section->sh_link), 1),
    };
}

const char *symtab_defined_name(const struct symtab *table, size_t index)
{
    const Elf64_Sym *entry = &table->entries[index];
    unsigned type = ELF64_ST_TYPE(entry->st_info);
    const char *name;

    if (entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS ||
        (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_OBJECT && type != STT_NOTYPE))
        return NULL;
    name = bytes_string(table->names, entry->st_name);
    return name && *name ? name : NULL;
}

static unsigned version_field(const struct symtab *table, size_t index)
{
    bool has_one = index < table->versions.size / sizeof(Elf64_Versym);

    return has_one ? ((const Elf64_Versym *)table->versions.data)[index] : VER_NDX_GLOBAL;
}

bool symtab_is_old_version(const struct symtab *table, size_t index)
{
    return version_field(table, index) & VERSION_HIDDEN;
}

static bool read_record(struct bytes table, size_t offset, void *record, size_t size)
{
    if (offset > table.size || size > table.size - offset)
        return false;
    memcpy(record, table.data + offset, size);
    return true;
}

static uint32_t defined_version(struct bytes table, unsigned number)
{
    Elf64_Verdef version = {.vd_next = 1};

    for (size_t at = 0; version.vd_next && read_record(table, at, &version, sizeof(version));
         at += version.vd_next) {
        if (version.vd_ndx == number)
            return version.vd_hash;
    }
    return 0;
}

static uint32_t needed_version(struct bytes table, unsigned number)
{
    Elf64_Verneed library = {.vn_next = 1};

    for (size_t at = 0; library.vn_next && read_record(table, at, &library, sizeof(library));
         at += library.vn_next) {
        Elf64_Vernaux version = {.vna_next = 1};

        for (size_t next = at + library.vn_aux;
             version.vna_next && read_record(table, next, &version, sizeof(version));
             next += version.vna_next) {
            if (version.vna_other == number)
                return version.vna_hash;
        }
    }
    return 0;
}

uint32_t symtab_version(const struct elf_file *elf, const struct symtab *table, size_t index)
{
    unsigned number = version_field(table, index) & ~(unsigned)VERSION_HIDDEN;
    uint32_t hash;

    if (number <= VER_NDX_GLOBAL)
        return 0;
    hash = defined_version(elf_file_dynamic_table(elf, DT_VERDEF, 1), number);
    return hash ? hash : needed_version(elf_file_dynamic_table(elf, DT_VERNEED, 1), number);
}
