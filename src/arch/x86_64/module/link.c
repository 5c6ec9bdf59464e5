/*
 * link.c - joins an object's sections into one piece that runs at any address.
 */
#include <stdio.h>
#include <string.h>

#include "arch/x86_64/module/inspect.h"

struct linker {
    const struct object *object;
    uint64_t *starts; /* of each section, in the code */
    size_t section_count;
    uint8_t *code;
    size_t size;
    struct error *err;
};

static bool is_loaded(Elf_Scn *section)
{
    const Elf64_Shdr *header = elf64_getshdr(section);

    return header && header->sh_flags & SHF_ALLOC && header->sh_type == SHT_PROGBITS &&
           header->sh_size;
}

static int gather(struct linker *linker, struct arena *arena)
{
    Elf *elf = linker->object->elf;

    elf_getshdrnum(elf, &linker->section_count);
    if (!(linker->starts = arena_array(arena, linker->section_count, sizeof(*linker->starts))))
        return error_no_memory(linker->err);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (is_loaded(section)) {
            linker->starts[elf_ndxscn(section)] = linker->size;
            linker->size += (elf64_getshdr(section)->sh_size + 15) / 16 * 16;
        }
    }
    if (!(linker->code = arena_alloc(arena, linker->size)))
        return error_no_memory(linker->err);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf_Data *data = is_loaded(section) ? elf_getdata(section, NULL) : NULL;

        if (data)
            memcpy(linker->code + linker->starts[elf_ndxscn(section)], data->d_buf, data->d_size);
    }
    return 0;
}

static bool locate(const struct linker *linker, const Elf64_Sym *symbol, uint64_t *offset)
{
    if (symbol->st_shndx >= linker->section_count ||
        !is_loaded(elf_getscn(linker->object->elf, symbol->st_shndx)))
        return false;
    *offset = linker->starts[symbol->st_shndx] + symbol->st_value;
    return true;
}

static int relocate(const struct linker *linker, Elf_Scn *section)
{
    const Elf64_Shdr *header = elf64_getshdr(section);
    const Elf_Data *data = elf_getdata(section, NULL);

    if (header->sh_type != SHT_RELA || !data ||
        !is_loaded(elf_getscn(linker->object->elf, header->sh_info)))
        return 0;
    for (size_t i = 0; i < data->d_size / sizeof(Elf64_Rela); i++) {
        const Elf64_Rela *relocation = (const Elf64_Rela *)data->d_buf + i;
        const Elf64_Sym *symbol = &linker->object->symbols[ELF64_R_SYM(relocation->r_info)];
        uint64_t place = linker->starts[header->sh_info] + relocation->r_offset;
        uint64_t type = ELF64_R_TYPE(relocation->r_info);
        uint64_t target;

        if ((type != R_X86_64_PC32 && type != R_X86_64_PLT32) || !locate(linker, symbol, &target))
            return error_set(linker->err, -EINVAL,
                             "it needs the absolute address of '%s', which nothing would relocate",
                             object_symbol_name(linker->object, symbol));

        uint32_t distance = (uint32_t)(target + (uint64_t)relocation->r_addend - place);
        memcpy(linker->code + place, &distance, sizeof(distance));
    }
    return 0;
}

static size_t list_functions(const struct linker *linker, struct linked_function *functions)
{
    size_t count = 0;

    for (size_t i = 0; i < linker->object->symbol_count; i++) {
        const Elf64_Sym *symbol = &linker->object->symbols[i];
        uint64_t start;

        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && locate(linker, symbol, &start))
            functions[count++] = (struct linked_function){
                object_symbol_name(linker->object, symbol), start, .end = start + symbol->st_size};
    }
    return count;
}

/* An entry is empty if clang found that calling it is undefined behaviour. */
static bool find_entry(const struct linked_function *functions, size_t count, uint32_t row,
                       uint32_t *entry)
{
    char name[sizeof(MODULE_ENTRY) + 10];

    snprintf(name, sizeof(name), MODULE_ENTRY, row);
    for (size_t i = 0; i < count; i++) {
        *entry = (uint32_t)functions[i].start;
        if (strcmp(functions[i].name, name) == 0)
            return functions[i].end > functions[i].start;
    }
    return false;
}

int host_link(const struct object *object, const struct table *table, struct arena *arena,
              struct error *err)
{
    struct module *module = table->module;
    struct linker linker = {object, .err = err};
    struct linked_function *functions =
        arena_array(arena, object->symbol_count, sizeof(*functions));
    uint32_t *entries = arena_array(arena, module->count, sizeof(*entries));
    int rc = functions && entries ? gather(&linker, arena) : error_no_memory(err);

    for (Elf_Scn *section = NULL; rc == 0 && (section = elf_nextscn(object->elf, section));)
        rc = relocate(&linker, section);
    if (rc < 0)
        return rc;

    size_t count = list_functions(&linker, functions);
    for (uint32_t i = 0; i < module->count; i++)
        if (!find_entry(functions, count, i, &entries[i]))
            return error_set(err, -EINVAL, "%s() has no code, as its behaviour is undefined",
                             table->rows[i].function);
    module->entries = entries;
    module->code = (struct module_bytes){linker.code, linker.size};
    return inspect_code(module->code, functions, count, err);
}
