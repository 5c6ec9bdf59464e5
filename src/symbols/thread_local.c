#include "symbols/thread_local.h"

#include <string.h>

#include "symbols/tables.h"

static const Elf64_Sym *find_in(struct symtab table, const char *name)
{
    for (size_t i = 0; i < table.count; i++) {
        const Elf64_Sym *entry = &table.entries[i];

        if (ELF64_ST_TYPE(entry->st_info) == STT_TLS && entry->st_shndx != SHN_UNDEF &&
            strcmp(bytes_string(table.names, entry->st_name) ?: "", name) == 0)
            return entry;
    }
    return NULL;
}

bool object_find_thread_symbol(const struct object *object, const char *name, uint64_t *offset,
                               uint64_t *size)
{
    const Elf64_Sym *entry = find_in(object->tables->exports, name)
                                 ?: find_in(symtab_static(&object->tables->elf), name);

    if (entry) {
        *offset = entry->st_value;
        *size = entry->st_size;
    }
    return entry;
}
