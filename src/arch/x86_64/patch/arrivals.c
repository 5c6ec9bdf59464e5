#include "arch/x86_64/patch/arrivals.h"

#include <string.h>

#include "arch/x86_64/patch/indirect.h"
#include "symbols/search.h"

static int add_arrival(struct routine *routine, struct routine *from, struct instruction *source)
{
    struct instruction *hit = routine_instruction_holding(routine, source->target);

    if (from->head != routine->head)
        routine->is_entered_midway = true;
    if (hit->address != source->target)
        hit->is_immovable = hit->is_pinned = true;
    if (source->flow == FLOW_CALL)
        hit->is_pinned = true;
    if (source->flow == FLOW_CALL || hit->address != source->target)
        return 0;
    hit->is_target = true;
    return vector_push(&routine->arrivals, (struct arrival){source->target, from, source});
}

static bool is_direct(const struct instruction *instruction)
{
    return instruction_is_direct_jump(instruction) || instruction->flow == FLOW_CALL;
}

static int add_family_arrivals(struct routine *routine)
{
    for (struct routine *member = routine->head; member; member = family_next(member)) {
        for (size_t i = 0; i < member->count; i++) {
            struct instruction *source = &member->instructions[i];

            if (is_direct(source) && routine_holds(routine, source->target) &&
                add_arrival(routine, member, source) < 0)
                return -ENOMEM;
        }
    }
    return 0;
}

/* Decodes what looks like a jump from another family, to see whether it is one. */
static int check_reference(void *context, struct reference reference)
{
    struct routine *routine = context;
    struct routine *from;
    struct instruction *source;
    struct instruction *hit;

    if ((reference.target == routine->start && routine->is_function) ||
        family_member_at(routine, reference.field))
        return 0;
    if (code_routine_at(routine->code, reference.field, &from) < 0)
        return -ENOMEM;
    source = from ? routine_instruction_holding(from, reference.field) : NULL;
    if (source)
        return is_direct(source) && source->target == reference.target
                   ? add_arrival(routine, from, source)
                   : 0;

    /* Code that cannot be decoded is given the benefit of the doubt. */
    hit = routine_instruction_at(routine, reference.target);
    if (hit)
        hit->is_pinned = routine->is_entered_midway = true;
    return 0;
}

/* How the instruction in hand comes to run. */
enum reach {
    REACH_NONE, /* it follows a ret or a jump */
    REACH_KNOWN,
    REACH_LABEL, /* its address is taken, but perhaps as that of data */
    REACH_ORPHAN,
};

static enum reach reach_of(const struct instruction *instruction, enum reach before)
{
    if (before == REACH_KNOWN || instruction->is_target)
        return REACH_KNOWN;
    if (instruction->may_be_data)
        return REACH_LABEL;
    if (instruction->is_pinned)
        return REACH_KNOWN;
    if (before == REACH_NONE && (!instruction->is_filler || instruction->detour))
        return REACH_ORPHAN;
    return before;
}

static void mark_by_predecessors(struct routine *routine)
{
    enum reach reach = REACH_KNOWN;

    routine->instructions[0].is_pinned = true;
    for (size_t i = 0; i < routine->count; i++) {
        struct instruction *instruction = &routine->instructions[i];

        reach = reach_of(instruction, reach);
        instruction->is_dead = reach == REACH_NONE;
        instruction->may_be_data = reach == REACH_LABEL || reach == REACH_ORPHAN;
        instruction->is_unused = reach == REACH_ORPHAN && !routine->head->jumps_blindly;
        if (instruction->is_dead)
            memset(routine->uses + (instruction->address - routine->start), BYTE_SPARE,
                   instruction->length);
        if (instruction->may_be_data)
            instruction->is_immovable = routine->has_unknown_arrivals = true;
        if (instruction->may_be_data || (i > 0 && instruction_is_call(instruction - 1)))
            instruction->is_pinned = true;
        /* Data has no end that can be seen. */
        if (!instruction_falls_through(instruction) && reach != REACH_LABEL)
            reach = REACH_NONE;
    }
}

static int mark(struct routine *routine)
{
    struct code *code = routine->code;

    routine->arrivals.count = 0;
    if (indirect_study(routine->head) < 0 || add_family_arrivals(routine) < 0 ||
        references_visit(&code->references, code->object,
                         (struct address_range){routine->start, routine->limit}, check_reference,
                         routine) < 0 ||
        vector_sort_addresses(&routine->arrivals) < 0)
        return -ENOMEM;
    mark_by_predecessors(routine);
    return 0;
}

int arrivals_find(struct routine *routine)
{
    if (routine->has_arrivals)
        return 0;
    routine_verify(routine);
    if (!routine->defect && mark(routine) < 0)
        return -ENOMEM;
    routine->has_arrivals = true;
    return 0;
}

const struct arrival *arrivals_at(const struct routine *routine, uint64_t address, size_t *count)
{
    size_t first = vector_count_below(&routine->arrivals, address);

    *count = vector_count_below(&routine->arrivals, address + 1) - first;
    return *count > 0 ? &routine->arrivals.items[first] : NULL;
}
