/*
 * symbols.c - an object's symbols, by name and by address.
 */
#include <string.h>

#include "symbols/clones.h"
#include "symbols/search.h"
#include "symbols/symtab.h"
#include "symbols/tables.h"
#include "symbols/thread_local.h"

/* What makes a name less likely to be the one that a user knows; the worst is the highest. */
enum obscurity {
    OBSCURE_WEAK = 1 << 0, /* as bcmp is, beside memcmp */
    OBSCURE_UNEXPORTED = 1 << 1,
    OBSCURE_LOCAL = 1 << 2,
    OBSCURE_UNDERSCORE = 1 << 3,
    OBSCURE_OLD_VERSION = 1 << 4,
    OBSCURE_UNTYPED = 1 << 5,
};

static uint64_t find_in(const struct object *object, struct symtab table, const char *name)
{
    uint64_t fallback = 0;
    size_t first;
    size_t end = symtab_candidates(&table, name, &first);

    for (size_t i = first; i < end; i++) {
        const Elf64_Sym *entry = &table.entries[i];
        const char *found;

        if (entry->st_name >= table.names.size || (char)table.names.data[entry->st_name] != *name)
            continue;
        found = symtab_defined_name(&table, i);
        if (!found || strcmp(found, name) != 0)
            continue;
        if (ELF64_ST_BIND(entry->st_info) != STB_LOCAL && !symtab_is_old_version(&table, i))
            return object->bias + entry->st_value;
        fallback = object->bias + entry->st_value;
    }
    return fallback;
}

uint64_t object_find_symbol(const struct object *object, const char *name)
{
    uint64_t address = find_in(object, object->tables->exports, name);

    return address ? address : find_in(object, symtab_static(&object->tables->elf), name);
}

uint64_t object_find_copy(const struct object *library, const char *name)
{
    const struct space *space = library->tables->space;

    for (size_t i = 0; i < space_object_count(space); i++) {
        const struct object *object = space_object(space, i);

        if (object->is_executable && !object->is_gone)
            return find_in(object, object->tables->exports, name);
    }
    return 0;
}

/* The executable's block ends at the thread pointer. */
bool object_find_thread_block(const struct object *object, uint64_t *offset)
{
    const Elf64_Phdr *block = elf_file_header(&object->tables->elf, PT_TLS);

    if (!object->is_executable || !block || block->p_align == 0)
        return false;
    *offset = -block->p_memsz & -block->p_align;
    return true;
}

bool object_find_thread_local(const struct object *object, const char *name, uint64_t *offset)
{
    uint64_t in_block;
    uint64_t size;

    if (!object_find_thread_block(object, offset) ||
        !object_find_thread_symbol(object, name, &in_block, &size))
        return false;
    *offset += in_block;
    return true;
}

static bool names_cold_part(const char *name)
{
    size_t length;

    return strchr(name, '.') && clone_kind_of(name, &length) == CLONE_COLD;
}

/* Returns false for an entry that names nothing of use. */
static bool classify(const struct object *object, const Elf64_Sym *entry, struct symbol *symbol)
{
    bool is_code = object_has_code_at(object, symbol->address);

    switch (ELF64_ST_TYPE(entry->st_info)) {
    case STT_FUNC:
        symbol->kind = names_cold_part(symbol->name) ? SYMBOL_COLD_PART : SYMBOL_FUNCTION;
        return is_code;
    case STT_GNU_IFUNC:
        symbol->kind = SYMBOL_IFUNC;
        return is_code;
    case STT_NOTYPE:
        symbol->kind = SYMBOL_LABEL;
        return is_code && ELF64_ST_BIND(entry->st_info) != STB_LOCAL;
    default:
        symbol->kind = SYMBOL_DATA;
        return true;
    }
}

static uint8_t rate_obscurity(const struct symtab *table, size_t index, const char *name)
{
    const Elf64_Sym *entry = &table->entries[index];
    const char *version = table->is_dynamic ? NULL : strchr(name, '@');
    bool is_old = version ? version[1] != '@' : symtab_is_old_version(table, index);

    return (uint8_t)((table->is_dynamic ? 0 : OBSCURE_UNEXPORTED) |
                     (ELF64_ST_BIND(entry->st_info) == STB_LOCAL ? OBSCURE_LOCAL : 0) |
                     (ELF64_ST_BIND(entry->st_info) == STB_WEAK ? OBSCURE_WEAK : 0) |
                     (*name == '_' ? OBSCURE_UNDERSCORE : 0) | (is_old ? OBSCURE_OLD_VERSION : 0) |
                     (ELF64_ST_TYPE(entry->st_info) == STT_NOTYPE ? OBSCURE_UNTYPED : 0));
}

/* The linker joins these from pieces, and musl gives each the size of its first piece alone. */
static bool is_pieced_together(const char *name)
{
    return strcmp(name, "_init") == 0 || strcmp(name, "_fini") == 0;
}

static int add_symbols(const struct object *object, struct symtab table, bool is_debug_file)
{
    struct object_tables *tables = object->tables;

    if (vector_reserve(&tables->symbols, tables->symbols.count + table.count) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < table.count; i++) {
        struct symbol symbol = {
            .address = object->bias + table.entries[i].st_value,
            .size = table.entries[i].st_size,
            .name = symtab_defined_name(&table, i),
            .is_global = ELF64_ST_BIND(table.entries[i].st_info) != STB_LOCAL,
            .is_exported = table.is_dynamic,
            .is_from_debug_file = is_debug_file,
        };

        if (!symbol.name || !classify(object, &table.entries[i], &symbol))
            continue;
        if (symbol.kind == SYMBOL_FUNCTION && is_pieced_together(symbol.name))
            symbol.size = 0;
        symbol.obscurity = rate_obscurity(&table, i, symbol.name);
        symbol.is_weak = symbol.obscurity & OBSCURE_WEAK;
        symbol.is_old_version = symbol.obscurity & OBSCURE_OLD_VERSION;
        if (!table.is_dynamic && strchr(symbol.name, '@'))
            symbol.name = arena_strndup(&tables->arena, symbol.name, strcspn(symbol.name, "@"));
        if (!symbol.name)
            return -ENOMEM;
        tables->symbols.items[tables->symbols.count++] = symbol;
    }
    return 0;
}

int symbol_compare_names(const char *a, uint8_t a_obscurity, const char *b, uint8_t b_obscurity)
{
    if (a_obscurity != b_obscurity)
        return a_obscurity - b_obscurity;
    if (strlen(a) != strlen(b))
        return strlen(a) < strlen(b) ? -1 : 1;
    return strcmp(a, b);
}

static int compare_aliases(const void *left, const void *right)
{
    const struct symbol *a = left;
    const struct symbol *b = right;

    return symbol_compare_names(a->name, a->obscurity, b->name, b->obscurity);
}

static int sort_symbols(struct object_tables *tables)
{
    struct symbol *symbols = tables->symbols.items;
    size_t end;

    if (vector_sort_addresses(&tables->symbols) < 0)
        return -ENOMEM;
    for (size_t first = 0; first < tables->symbols.count; first = end) {
        end = first + 1;
        while (end < tables->symbols.count && symbols[end].address == symbols[first].address)
            end++;
        if (end - first > 1)
            qsort(&symbols[first], end - first, sizeof(*symbols), compare_aliases);
    }
    return 0;
}

int object_load(const struct object *object)
{
    struct object_tables *tables = object->tables;

    if (tables->has_symbols)
        return 0;
    if (frames_load(object) < 0 || add_symbols(object, tables->exports, false) < 0 ||
        add_symbols(object, symtab_static(&tables->elf), false) < 0 || sort_symbols(tables) < 0) {
        tables->symbols.count = 0;
        return -ENOMEM;
    }
    tables->has_symbols = true;
    return 0;
}

int object_load_debug_symbols(const struct object *object)
{
    struct object_tables *tables = object->tables;
    const struct elf_file *debug = NULL;
    size_t count_before;

    if (object_load(object) < 0)
        return -ENOMEM;
    if (!tables->has_debug_symbols && symtab_static(&tables->elf).count == 0)
        debug = object_debug_elf(object) ?: object_mini_debug_elf(object);
    count_before = tables->symbols.count;
    if (debug &&
        (add_symbols(object, symtab_static(debug), true) < 0 || sort_symbols(tables) < 0)) {
        tables->symbols.count = count_before;
        return -ENOMEM;
    }
    tables->has_debug_symbols |= debug != NULL; /* debuginfod may yet be asked */
    return 0;
}

const struct symbol *object_symbols(const struct object *object, size_t *count)
{
    *count = object->tables->symbols.count;
    return object->tables->symbols.items;
}

const struct symbol *object_symbol_from(const struct object *object, uint64_t address)
{
    const struct object_tables *tables = object->tables;
    size_t index = vector_count_below(&tables->symbols, address);

    return index < tables->symbols.count ? &tables->symbols.items[index] : NULL;
}

/* The best symbol at the highest address below this one, or NULL. */
static const struct symbol *symbol_below(const struct object *object, uint64_t address)
{
    const struct object_tables *tables = object->tables;
    size_t count = vector_count_below(&tables->symbols, address);

    return count ? object_symbol_from(object, tables->symbols.items[count - 1].address) : NULL;
}

uint64_t object_next_boundary(const struct object *object, uint64_t address)
{
    const struct symbol *symbol = object_symbol_from(object, address);
    const struct frame_entry *frame = frames_from(object, address);
    uint64_t boundary = symbol ? symbol->address : UINT64_MAX;

    return frame && frame->start < boundary ? frame->start : boundary;
}

static uint64_t guess_end(const struct object *object, uint64_t address)
{
    uint64_t end = object_next_boundary(object, address + 1);
    const Elf64_Shdr *section;

    for (size_t i = 1; (section = elf_file_section_at(&object->tables->elf, i)); i++) {
        uint64_t section_end = object->bias + section->sh_addr + section->sh_size;

        if (section->sh_flags & SHF_EXECINSTR && section_end > address && section_end < end)
            end = section_end;
    }
    return end;
}

/* A symbol with no size ends with its call frame, or else where the next thing starts. */
static uint64_t symbol_end(const struct object *object, const struct symbol *symbol)
{
    const struct segment *segment = object_segment_at(object, symbol->address);
    const struct frame_entry *frame = frames_holding(object, symbol->address);
    const struct symbol *outer = symbol_below(object, symbol->address);
    uint64_t end = symbol->address + symbol->size;

    if (!segment || (symbol->size == 0 && symbol->kind == SYMBOL_DATA))
        return symbol->address;
    if (symbol->size == 0 && outer && outer->address + outer->size > symbol->address)
        end = outer->address + outer->size;
    else if (symbol->size == 0)
        end = frame ? frame->end : guess_end(object, symbol->address);
    return end >= symbol->address && end < segment->end ? end : segment->end;
}

const struct symbol *object_symbol_holding(const struct object *object, uint64_t address)
{
    const struct symbol *symbol = symbol_below(object, address + 1);

    if (!symbol || address >= symbol_end(object, symbol))
        return NULL;
    /* In a stripped file, what follows a symbol of no known extent may be a function with none. */
    if (symbol->size == 0 && address > symbol->address && !frames_holding(object, address) &&
        symtab_static(&object->tables->elf).count == 0 && !symbol->is_from_debug_file)
        return NULL;
    return symbol;
}

bool object_function_at(const struct object *object, uint64_t address, struct address_range *out)
{
    const struct symbol *before = symbol_below(object, address + 1);
    const struct symbol *next = object_symbol_from(object, address + 1);
    uint64_t before_end = before ? symbol_end(object, before) : 0;
    const struct frame_entry *frame = frames_holding(object, address);

    if (address < before_end && before->kind != SYMBOL_DATA)
        *out = (struct address_range){before->address, before_end};
    else if (address >= before_end && frame)
        *out = (struct address_range){frame->start > before_end ? frame->start : before_end,
                                      frame->end};
    else
        return false;
    if (next && next->address < out->end)
        out->end = next->address;
    return true;
}
