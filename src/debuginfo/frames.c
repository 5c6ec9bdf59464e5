#include "debuginfo/frames.h"

#include "debuginfo/code.h"

enum {
    MOST_FRAMES = 64
};

/* Lists the inlined copies that hold the address, from the outermost. */
static size_t list_copies(Dwarf_Die block, uint64_t address, Dwarf_Die copies[MOST_FRAMES])
{
    size_t count = 0;

    for (int depth = 0; block.addr && depth < LONGEST_CHAIN && count < MOST_FRAMES; depth++) {
        block = die_child_holding(&block, address);
        if (block.addr && dwarf_tag(&block) == DW_TAG_inlined_subroutine && !die_is_tail(&block))
            copies[count++] = block;
    }
    return count;
}

static const struct source_frame *read_frames(struct debuginfo *info, uint64_t address)
{
    const struct described_function *function = units_function_holding(info, address);
    uint64_t place = address - info->object->bias;
    Dwarf_Die copies[MOST_FRAMES];

    if (!function)
        return NULL;

    size_t count = list_copies(function->die, place, copies);
    const struct rows *rows = rows_of(info, function->unit);
    size_t row = rows_from(rows, place + 1);
    struct source_frame *frames =
        debuginfo_keep(info, arena_array(&info->arena, count + 1, sizeof(*frames)));

    if (frames && row > 0)
        *frames = (struct source_frame){NULL, rows->items[row - 1].file, rows->items[row - 1].line};
    for (size_t i = 0; frames && i < count; i++) {
        Dwarf_Die *copy = &copies[count - 1 - i];
        struct coordinates call = die_called_at(copy);

        frames[i].function = die_function_name(info, copy);
        frames[i + 1] =
            (struct source_frame){NULL, *call.file ? call.file : NULL, (uint32_t)call.line};
    }
    return frames;
}

const struct source_frame *debuginfo_frames(const struct object *object, uint64_t address)
{
    static const struct source_frame unknown;
    struct debuginfo *info = debuginfo_open(object, false);

    if (!info || !info->dwarf)
        return NULL;

    const struct source_frame *frames = map_get(&info->frames, &address, sizeof(address));

    if (!frames) {
        frames = read_frames(info, address) ?: &unknown;
        debuginfo_grew(info, map_put(&info->frames, &address, sizeof(address), (void *)frames));
    }
    return frames == &unknown ? NULL : frames;
}
