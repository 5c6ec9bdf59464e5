#include "arch/x86_64/patch/layout.h"

#include <string.h>

void layout_release(struct layout *layout)
{
    vector_release(&layout->regions);
    vector_release(&layout->journal);
    vector_release(&layout->sites);
    vector_release(&layout->detours);
    arena_release(&layout->arena);
}

bool layout_check(struct layout *layout, int rc)
{
    layout->out_of_memory |= rc < 0;
    return rc >= 0;
}

void *layout_allocate(struct layout *layout, size_t size)
{
    void *memory = arena_alloc(&layout->arena, size);

    layout->out_of_memory |= !memory;
    return memory;
}

struct checkpoint layout_checkpoint(const struct layout *layout)
{
    return (struct checkpoint){layout->detours.count, layout->sites.count, layout->journal.count};
}

void layout_roll_back(struct layout *layout, struct checkpoint checkpoint)
{
    while (layout->journal.count > checkpoint.changes) {
        const struct change *change = &layout->journal.items[--layout->journal.count];

        memcpy(change->place, &change->old_value, change->size);
    }
    layout->detours.count = checkpoint.detours;
    layout->sites.count = checkpoint.sites;
}

void layout_remember(struct layout *layout, void *place, size_t size)
{
    struct change change = {.place = place, .size = size};

    memcpy(&change.old_value, place, size);
    layout_check(layout, vector_push(&layout->journal, change));
}

void layout_add_site(struct layout *layout, struct site site)
{
    struct instruction *instruction = site.instruction;
    unsigned bit = 1U << site.kind;

    if (instruction->sites & bit)
        return;
    site.address = instruction->address;
    layout_set(layout, instruction->sites, (uint8_t)(instruction->sites | bit));
    layout_check(layout, vector_push(&layout->sites, site));
}

size_t detour_jump(const struct detour *detour, uint64_t target, uint8_t bytes[1 + FORM_NEAR])
{
    bool is_short = detour->form != FORM_NEAR && !detour->far_opcode;
    size_t start = detour->prefix != 0;
    uint64_t end = detour_address(detour) + start + (is_short ? FORM_SHORT : FORM_NEAR);
    uint32_t displacement = (uint32_t)(target - end);

    bytes[0] = detour->prefix;
    bytes[start] = is_short ? OPCODE_SHORT_JUMP : OPCODE_NEAR_JUMP;
    if (detour->far_opcode)
        bytes[start] = detour->far_opcode;
    memcpy(bytes + start + 1, &displacement, sizeof(displacement));
    return start + detour->form;
}
