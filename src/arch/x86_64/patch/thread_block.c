/*
 * thread_block.c - finds an object's thread-local variables.
 *
 * The executable's block is at a fixed distance from the thread pointer. A library's is found as
 * its own code finds it, by a word that the loader has filled in.
 */
#include "symbols/thread_local.h"

#include "dif/fetch.h"
#include "symbols/tables.h"

enum {
    WORD = sizeof(uint64_t),
    VECTOR_POINTER = WORD, /* in the thread's control block, to its vector of blocks */
};

/* Whether the relocation is about the object's own block, and for which offset in it. */
static bool is_own(const struct object *object, const Elf64_Rela *relocation, uint64_t *offset)
{
    const struct symtab *symbols = &object->tables->exports;
    size_t index = ELF64_R_SYM(relocation->r_info);

    *offset = (uint64_t)relocation->r_addend;
    if (index == 0 || index >= symbols->count)
        return index == 0;
    *offset += symbols->entries[index].st_value;
    return symbols->entries[index].st_shndx != SHN_UNDEF;
}

/* An entry of that vector has two words in glibc, and one in musl. */
static const struct fetch *fetch_by_module(const struct object *object, struct arena *arena,
                                           const struct fetch *module)
{
    bool is_glibc = space_find_symbol(object->tables->space, "gnu_get_libc_version");
    const struct fetch *thread = fetch_variable(arena, VARIABLE_THREAD_POINTER);
    const struct fetch *vector =
        fetch_load(arena, fetch_apply(arena, DIF_ADD, thread, VECTOR_POINTER), WORD);
    const struct fetch *offset = fetch_apply(arena, DIF_MUL, module, is_glibc ? 2 * WORD : WORD);
    const struct fetch *block =
        fetch_load(arena, fetch_combine(arena, DIF_ADD, vector, offset), WORD);

    /* glibc marks a block that is not there yet with -1, which an offset would wrap. */
    return fetch_combine(arena, DIF_MUL, block, fetch_apply(arena, DIF_BG, block, 0));
}

const struct fetch *object_fetch_thread_block(const struct object *object, struct arena *arena)
{
    const struct elf_file *elf = &object->tables->elf;
    struct bytes table = elf_file_dynamic_table(elf, DT_RELA, _Alignof(Elf64_Rela));
    uint64_t size = elf_file_dynamic_value(elf, DT_RELASZ);
    const Elf64_Rela *relocations = (const Elf64_Rela *)table.data;
    const struct fetch *thread = fetch_variable(arena, VARIABLE_THREAD_POINTER);
    uint64_t module_word = 0;
    uint64_t offset;

    if (object_find_thread_block(object, &offset))
        return fetch_apply(arena, DIF_ADD, thread, offset);
    for (size_t i = 0; i < (size < table.size ? size : table.size) / sizeof(*relocations); i++) {
        uint64_t type = ELF64_R_TYPE(relocations[i].r_info);
        uint64_t word = object->bias + relocations[i].r_offset;

        if (type == R_X86_64_DTPMOD64 && is_own(object, &relocations[i], &offset))
            module_word = word;
        if (type == R_X86_64_TPOFF64 && is_own(object, &relocations[i], &offset))
            return fetch_combine(arena, DIF_ADD, fetch_apply(arena, DIF_ADD, thread, -offset),
                                 fetch_load(arena, fetch_constant(arena, word), WORD));
    }
    return module_word
               ? fetch_by_module(object, arena,
                                 fetch_load(arena, fetch_constant(arena, module_word), WORD))
               : NULL;
}
