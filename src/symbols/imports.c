/*
 * imports.c - what relocations tell: the global offset table, IFUNCs and pointers to code.
 */
#include <string.h>

#include "arch/arch.h"
#include "symbols/search.h"
#include "symbols/symtab.h"
#include "symbols/tables.h"

typedef int relocation_visitor(void *context, const Elf64_Rela *relocation);

static int visit_table(struct bytes table, uint64_t size, relocation_visitor *visit, void *context)
{
    const Elf64_Rela *relocations = (const Elf64_Rela *)table.data;
    size_t count = (size < table.size ? size : table.size) / sizeof(*relocations);
    int rc = 0;

    for (size_t i = 0; rc >= 0 && i < count; i++)
        rc = visit(context, &relocations[i]);
    return rc;
}

static int visit_relocations(const struct elf_file *elf, relocation_visitor *visit, void *context)
{
    size_t alignment = _Alignof(Elf64_Rela);
    int rc;

    if (elf64_getehdr(elf->handle)->e_machine != ARCH_ELF_MACHINE)
        return 0;
    if (!elf_file_header(elf, PT_DYNAMIC))
        return visit_table(
            elf_file_section_bytes(elf, elf_file_section(elf, ".rela.plt"), alignment), UINT64_MAX,
            visit, context);
    rc = visit_table(elf_file_dynamic_table(elf, DT_RELA, alignment),
                     elf_file_dynamic_value(elf, DT_RELASZ), visit, context);
    if (rc < 0)
        return rc;
    return visit_table(elf_file_dynamic_table(elf, DT_JMPREL, alignment),
                       elf_file_dynamic_value(elf, DT_PLTRELSZ), visit, context);
}

struct slot_loader {
    const struct object *object;
    struct bytes symbols;
    struct bytes names;
};

static int add_slot(void *context, const Elf64_Rela *relocation)
{
    const struct slot_loader *loader = context;
    const Elf64_Sym *symbols = (const Elf64_Sym *)loader->symbols.data;
    uint64_t type = ELF64_R_TYPE(relocation->r_info);
    uint64_t index = ELF64_R_SYM(relocation->r_info);
    struct slot slot = {.address = loader->object->bias + relocation->r_offset, .symbol = index};

    if (type == ARCH_RELOCATION_IFUNC)
        slot.resolver = loader->object->bias + (uint64_t)relocation->r_addend;
    else if ((type == ARCH_RELOCATION_JUMP_SLOT || type == ARCH_RELOCATION_GLOBAL) &&
             index < loader->symbols.size / sizeof(*symbols))
        slot.name = bytes_string(loader->names, symbols[index].st_name);
    return slot.name || slot.resolver ? vector_push(&loader->object->tables->slots, slot) : 0;
}

static int load_slots(const struct object *object)
{
    struct object_tables *tables = object->tables;
    struct slot_loader loader = {.object = object};

    if (tables->has_slots)
        return 0;
    loader.symbols = elf_file_dynamic_table(&tables->elf, DT_SYMTAB, _Alignof(Elf64_Sym));
    loader.names = elf_file_dynamic_table(&tables->elf, DT_STRTAB, 1);
    tables->slots.count = 0;
    if (visit_relocations(&tables->elf, add_slot, &loader) < 0 ||
        vector_sort_addresses(&tables->slots) < 0)
        return -ENOMEM;
    tables->has_slots = true;
    return 0;
}

/* A slot that is not bound yet points into the middle of the linkage table, or nowhere. */
static uint64_t bound_function(struct space *space, const struct slot *slot)
{
    struct address_range function;
    uint64_t value;

    if (space_read(space, slot->address, &value, sizeof(value)) < 0 ||
        !space_function_at(space, value, &function) || function.start != value)
        return 0;
    return value;
}

struct definitions {
    uint32_t version; /* that is wanted, or 0 for any */
    size_t count;     /* of different addresses */
    const struct object *object;
    struct symbol last;
};

static void add_definitions(const struct object *object, const char *name,
                            struct definitions *found)
{
    struct symtab table = object->tables->exports;
    size_t first;
    size_t end = symtab_candidates(&table, name, &first);

    for (size_t i = first; i < end; i++) {
        const char *defined = symtab_defined_name(&table, i);
        uint64_t address = object->bias + table.entries[i].st_value;
        bool is_ifunc = ELF64_ST_TYPE(table.entries[i].st_info) == STT_GNU_IFUNC;
        uint32_t version;

        if (!defined || strcmp(defined, name) != 0 || address == found->last.address)
            continue;
        version = symtab_version(&object->tables->elf, &table, i);
        if (version && found->version && version != found->version)
            continue;
        found->count++;
        found->object = object;
        found->last = (struct symbol){
            .address = address, .name = defined, .kind = is_ifunc ? SYMBOL_IFUNC : SYMBOL_FUNCTION};
    }
}

/* The loader looks in the executable first, and never in the vDSO. */
static struct definitions find_definitions(struct space *space, const char *name, uint32_t version)
{
    struct definitions found = {.version = version};

    for (size_t i = 0; i < space_object_count(space); i++) {
        const struct object *object = space_object(space, i);

        if (object->is_gone || object->is_vdso)
            continue;
        add_definitions(object, name, &found);
        if (object->is_executable && found.count > 0)
            break;
    }
    return found;
}

/* Looks at the slots that name the IFUNC's resolver; or with `by_name`, the IFUNC itself. */
static int find_choice(const struct object *object, const struct symbol *ifunc, bool by_name,
                       uint64_t *out)
{
    const struct object_tables *tables = object->tables;

    if (load_slots(object) < 0)
        return -ENOMEM;
    for (size_t i = 0; !*out && i < tables->slots.count; i++) {
        const struct slot *slot = &tables->slots.items[i];

        if (by_name ? slot->name && strcmp(slot->name, ifunc->name) == 0
                    : slot->resolver == ifunc->address)
            *out = bound_function(tables->space, slot);
    }
    return 0;
}

int object_chosen_function(const struct object *object, const struct symbol *ifunc, uint64_t *out)
{
    struct space *space = object->tables->space;
    struct definitions found;
    int rc;

    *out = 0;
    rc = find_choice(object, ifunc, false, out);
    if (rc < 0 || *out)
        return rc;
    found = find_definitions(space, ifunc->name, 0);
    if (found.count != 1 || found.last.address != ifunc->address)
        return 0;
    for (size_t i = 0; rc == 0 && !*out && i < space_object_count(space); i++) {
        if (!space_object(space, i)->is_gone)
            rc = find_choice(space_object(space, i), ifunc, true, out);
    }
    return rc;
}

int object_import_at(const struct object *object, uint64_t address, struct import *out)
{
    const struct object_tables *tables = object->tables;
    const struct slot *slot;
    struct definitions found;
    size_t index;

    *out = (struct import){0};
    if (load_slots(object) < 0)
        return -ENOMEM;
    index = vector_count_below(&tables->slots, address);
    if (index == tables->slots.count || tables->slots.items[index].address != address)
        return 0;
    slot = &tables->slots.items[index];
    out->is_import = true;
    out->function = bound_function(tables->space, slot);
    if (out->function || !slot->name)
        return 0;

    /* A lazy binding can be foretold when there is just one thing to bind to. */
    found = find_definitions(tables->space, slot->name,
                             symtab_version(&tables->elf, &tables->exports, slot->symbol));
    if (found.count == 1 && found.last.kind == SYMBOL_IFUNC)
        return object_chosen_function(found.object, &found.last, &out->function);
    if (found.count == 1)
        out->function = found.last.address;
    return 0;
}

struct relocated_words {
    const struct object *object;
    uint64_t address;
    uint64_t *words;
    size_t count;
};

static int apply_relocation(void *context, const Elf64_Rela *relocation)
{
    const struct relocated_words *read = context;
    uint64_t index = (read->object->bias + relocation->r_offset - read->address) / sizeof(uint64_t);

    if (ELF64_R_TYPE(relocation->r_info) == ARCH_RELOCATION_RELATIVE && index < read->count)
        read->words[index] = read->object->bias + (uint64_t)relocation->r_addend;
    return 0;
}

void object_read_relocated(const struct object *object, uint64_t address, uint64_t *words,
                           size_t count)
{
    struct relocated_words read = {object, address, words, count};
    struct bytes data = object_bytes(object, address);

    for (size_t i = 0; i < count && (i + 1) * sizeof(*words) <= data.size; i++) {
        memcpy(&words[i], data.data + i * sizeof(*words), sizeof(*words));
        /* Packed relocations leave their addends in the data. */
        if (object_has_code_at(object, object->bias + words[i]))
            words[i] += object->bias;
    }
    visit_relocations(&object->tables->elf, apply_relocation, &read);
}

struct pointer_search {
    const struct object *object;
    struct address_range code;
    pointer_visitor *visit;
    void *context;
};

static int offer_pointer(const struct pointer_search *search, uint64_t pointer)
{
    if (pointer < search->code.start || pointer >= search->code.end)
        return 0;
    return search->visit(search->context, pointer);
}

static int offer_addend(void *context, const Elf64_Rela *relocation)
{
    const struct pointer_search *search = context;

    if (ELF64_R_TYPE(relocation->r_info) != ARCH_RELOCATION_RELATIVE)
        return 0;
    return offer_pointer(search, search->object->bias + (uint64_t)relocation->r_addend);
}

static int offer_words(const struct pointer_search *search, const struct segment *segment)
{
    const struct object *object = search->object;
    struct bytes data = object_bytes(object, (segment->start + 7) & ~UINT64_C(7));
    uint64_t shift = object->bias - object->tables->elf.relocated_by;
    int rc = 0;

    for (size_t at = 0; rc >= 0 && at + sizeof(uint64_t) <= data.size; at += sizeof(uint64_t)) {
        uint64_t word;

        memcpy(&word, data.data + at, sizeof(word));
        rc = offer_pointer(search, word + shift);
    }
    return rc;
}

int object_visit_code_pointers(const struct object *object, pointer_visitor *visit, void *context)
{
    const struct elf_file *elf = &object->tables->elf;
    struct pointer_search search = {object, object_code_bounds(object), visit, context};
    bool is_fixed = elf64_getehdr(elf->handle)->e_type == ET_EXEC;
    /* Packed relocations leave their addends in the data. */
    bool is_packed = elf_file_dynamic_value(elf, DT_RELR) != 0;
    int rc = 0;

    for (size_t i = 0; rc >= 0 && i < object->segment_count; i++) {
        if (is_fixed || (is_packed && object->segments[i].writable))
            rc = offer_words(&search, &object->segments[i]);
    }
    return rc < 0 ? rc : visit_relocations(elf, offer_addend, &search);
}
