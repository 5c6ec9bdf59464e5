#include "arch/x86_64/patch/crowd.h"

#include <string.h>

#include "arch/x86_64/patch/capture.h"
#include "symbols/space.h"

enum {
    LONGEST_CROWD = 2000, /* neighbours that are captured for one function's sake */
    /*
     * For a byte that may be the top of a displacement. The first few are above the opcodes, and
     * neighbours start from different ones; either keeps islands from piling up.
     */
    FIRST_CHOICE = 0xf5,
    SPREAD = 8,
    CHOICES = 48,
    FARTHEST_ISLAND = 0x70000000,
    /* The process may map more before the island is, and the kernel puts that under what is there.
     */
    CLEARANCE = 128 << 20,
    LARGEST_ISLANDS = 64 << 10,
    PAGE = 4096
};

static bool capture_crowded(struct layout *layout, struct routine *routine, unsigned depth);

static bool is_unmapped(struct layout *layout, const struct code *code, uint64_t island)
{
    const procfs_regions *regions = &layout->regions;

    if (!regions->count)
        procfs_memory_map(procfs_thread_with_memory(space_pid(code->space)), &layout->regions);
    for (size_t i = 0; i < regions->count; i++) {
        const struct procfs_region *region = &regions->items[i];
        uint64_t margin = region->end - region->start > LARGEST_ISLANDS ? CLEARANCE : PAGE;

        if (island < region->end && island + margin > region->start)
            return false;
    }
    return regions->count > 0;
}

/* Above an object, an island might be in the way of the heap or the stack. */
static bool is_free(struct layout *layout, const struct code *code, uint64_t island)
{
    uint64_t start = code->object->start;

    if (island >= start || start - island > FARTHEST_ISLAND || !is_unmapped(layout, code, island))
        return false;
    for (size_t i = 0; i < layout->detours.count; i++)
        if (layout->detours.items[i]->island - island + FORM_NEAR - 1 < 2 * FORM_NEAR - 1)
            return false;
    return true;
}

/* Sets the bytes of `jump` that lie in the detour, but for the opcode, to reach a free island. */
static bool aim(struct layout *layout, struct detour *detour, uint8_t jump[FORM_NEAR])
{
    uint64_t end = detour_address(detour) + (detour->prefix != 0) + FORM_NEAR;
    unsigned choices = detour->form == FORM_PUNNED ? 1 : CHOICES;

    for (unsigned i = 0; i < choices; i++) {
        int32_t displacement;

        memset(jump + 1, (int)(FIRST_CHOICE - end % SPREAD - i), detour->form - 1U);
        memcpy(&displacement, jump + 1, sizeof(displacement));
        if (is_free(layout, detour->routine->code, end + (uint64_t)displacement)) {
            layout_set(layout, detour->island, end + (uint64_t)displacement);
            layout_set(layout, detour->far_opcode, jump[0]);
            return true;
        }
    }
    return false;
}

static bool is_in_island(const struct layout *layout, uint64_t address)
{
    for (size_t i = 0; i < layout->detours.count; i++)
        if (address - layout->detours.items[i]->island < FORM_NEAR)
            return true;
    return false;
}

/* Finds what a neighbour's byte will be, and sees that it stays so. */
static bool fix_byte(struct layout *layout, struct routine *routine, uint64_t address,
                     unsigned depth, uint8_t *byte)
{
    const struct instruction *instruction = routine_instruction_holding(routine, address);
    uint8_t jump[1 + FORM_NEAR] = {OPCODE_NEAR_JUMP};

    if (address == routine->start && routine->is_function && instruction && !instruction->detour &&
        depth < LONGEST_CROWD && !capture_crowded(layout, routine, depth + 1))
        capture(layout, routine, routine->instructions);
    routine_verify(routine);
    if (!instruction || routine->defect)
        return false;

    struct detour *detour = instruction->detour;
    if (detour && (!detour->is_settled || (!detour->island && !aim(layout, detour, jump))))
        return false;
    if (detour && address - detour_address(detour) < detour_jump(detour, detour->island, jump)) {
        *byte = jump[address - detour_address(detour)];
        return true;
    }
    capture_forbid(layout, routine, address);
    *byte = routine->bytes[address - routine->start];
    return !is_in_island(layout, address);
}

/*
 * In a row of 1-byte functions, equal opcodes would make equal displacements, and so islands that
 * overlap. Some are calls instead, in a cycle of eight in which no three in a row come twice. A
 * call overwrites the word below the stack pointer, which is of no use to a lone ret.
 */
static uint8_t choose_opcode(struct detour *detour, const struct detour *next)
{
    static const bool is_call[] = {false, false, false, true, false, true, true, true};

    if (detour->form != FORM_PUNNED || detour->routine->instructions->flow != FLOW_RETURN)
        return OPCODE_NEAR_JUMP;
    detour->turn = (uint8_t)((next ? next->turn + 1U : 0) % ARRAY_LENGTH(is_call));
    return is_call[detour->turn] ? OPCODE_CALL : OPCODE_NEAR_JUMP;
}

static bool complete_jump(struct layout *layout, struct detour *detour, unsigned depth)
{
    struct routine *routine = detour->routine;
    struct routine *holder = routine;
    const struct routine *next = NULL;
    uint8_t jump[FORM_NEAR];

    for (uint64_t address = routine->limit; address < routine->start + FORM_NEAR; address++) {
        if (!routine_holds(holder, address) &&
            !(layout_check(layout, code_routine_at(routine->code, address, &holder)) && holder))
            return false;
        if (!fix_byte(layout, holder, address, depth, &jump[address - routine->start]))
            return false;
        next = next ? next : holder;
    }
    jump[0] = choose_opcode(detour, next ? next->instructions->detour : NULL);
    return aim(layout, detour, jump);
}

static bool capture_crowded(struct layout *layout, struct routine *routine, unsigned depth)
{
    struct checkpoint checkpoint = layout_checkpoint(layout);

    if (routine->limit - routine->start >= FORM_NEAR || !routine->is_function ||
        routine->has_no_far_island || routine->start < CLEARANCE)
        return false;

    struct detour *detour = capture_reserve_whole(layout, routine);
    if (detour && complete_jump(layout, detour, depth)) {
        capture_settle_whole(layout, detour);
        return true;
    }
    layout_roll_back(layout, checkpoint);
    routine->has_no_far_island = true; /* or each function before it would try again */
    return false;
}

bool crowd_capture(struct layout *layout, struct routine *routine)
{
    return capture_crowded(layout, routine, 0);
}
