/*
 * mini_debug.c - MiniDebugInfo: a small ELF file of symbols, packed with xz in .gnu_debugdata.
 */
#include <lzma.h>
#include <sys/mman.h>

#include "symbols/tables.h"

enum {
    LARGEST_UNPACKED = 1 << 28,
    FIRST_GUESS = 8, /* of how much larger it is than the section */
};

/* Returns LZMA_BUF_ERROR if it needs more room. */
static lzma_ret unpack(struct bytes packed, size_t room, struct elf_file *out)
{
    uint8_t *file = mmap(NULL, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uint64_t most_memory = LARGEST_UNPACKED;
    size_t used = 0;
    size_t size = 0;

    if (file == MAP_FAILED)
        return LZMA_MEM_ERROR;

    lzma_ret result = lzma_stream_buffer_decode(&most_memory, 0, NULL, packed.data, &used,
                                                packed.size, file, &size, room);

    if (result == LZMA_OK)
        elf_file_adopt(out, file, room);
    else
        munmap(file, room);
    return result;
}

const struct elf_file *object_mini_debug_elf(const struct object *object)
{
    struct object_tables *tables = object->tables;
    struct bytes packed =
        elf_file_section_bytes(&tables->elf, elf_file_section(&tables->elf, ".gnu_debugdata"), 1);

    for (size_t room = packed.size * FIRST_GUESS;
         !tables->mini_elf.handle && room > 0 && room <= LARGEST_UNPACKED &&
         unpack(packed, room, &tables->mini_elf) == LZMA_BUF_ERROR;)
        room *= 2;
    return tables->mini_elf.handle ? &tables->mini_elf : NULL;
}
