/*
 * exits.c - finds and hooks every way in which a call of a function can end.
 */
#include <inttypes.h>
#include <string.h>

#include "arch/x86_64/patch/arrivals.h"
#include "arch/x86_64/patch/planner.h"

enum {
    LONGEST_STUB_CHAIN = 4
};

/* Where a family's code hands over to other code. */
struct link {
    struct link *next;
    struct routine *routine; /* NULL where it is not known */
    bool is_tail_call;       /* otherwise the code is shared, and runs in the same call */
};

/* In a family's head. */
struct exits {
    struct link *links;
    bool is_hooked;
    bool is_complete; /* with its entry and all shared code, so that its calls can be followed */
    bool is_hopeless;
    bool has_guessed_exit; /* in a cold part that may be a function */
    unsigned last_walk;
};

bool plan_has_exits(const struct routine *function)
{
    return function->exits && function->exits->is_complete;
}

static struct exits *exits_of(struct plan *plan, struct routine *head)
{
    if (!head->exits)
        head->exits = layout_allocate(&plan->layout, sizeof(*head->exits));
    return head->exits;
}

static void add_link(struct plan *plan, struct routine *from, struct routine *to, bool is_tail_call)
{
    struct exits *exits = from->head->exits;
    struct link *link = layout_allocate(&plan->layout, sizeof(*link));

    if (!link)
        return;
    *link = (struct link){exits->links, to, is_tail_call};
    layout_set(&plan->layout, exits->links, link);
}

static struct import import_of(struct plan *plan, const struct object *object,
                               const struct instruction *jump)
{
    struct import *import;

    if (jump->flow != FLOW_INDIRECT_JUMP || !jump->displacement_offset)
        return (struct import){0};
    import = map_get(&plan->imports, &jump->target, sizeof(jump->target));
    if (import)
        return *import;
    import = layout_allocate(&plan->layout, sizeof(*import));
    if (!import)
        return (struct import){0};
    layout_check(&plan->layout, object_import_at(object, jump->target, import));
    layout_check(&plan->layout,
                 map_put(&plan->imports, &jump->target, sizeof(jump->target), import));
    return *import;
}

/* A stub of the linkage table is a nameless jump through an import, perhaps after an endbr64. */
static struct import stub_at(struct plan *plan, uint64_t address)
{
    const struct object *object = space_object_at(plan->space, address);
    const struct symbol *symbol = object ? object_symbol_from(object, address) : NULL;
    struct full_instruction full;
    struct instruction jump;

    if (!object || (symbol && symbol->address == address) ||
        !instruction_decode_fully(object, address, &full))
        return (struct import){0};
    if (full.head.mnemonic == ZYDIS_MNEMONIC_ENDBR64)
        address += full.head.length;
    if (!instruction_decode(object_bytes(object, address), address, &jump))
        return (struct import){0};
    return import_of(plan, object, &jump);
}

/* The function that an import leads to, or NULL. */
static struct routine *follow_import(struct plan *plan, struct import import)
{
    for (int i = 0; import.function && i < LONGEST_STUB_CHAIN; i++) {
        const struct object *object = space_object_at(plan->space, import.function);
        struct import next = stub_at(plan, import.function);
        struct routine *callee;

        if (next.is_import) {
            import = next;
            continue;
        }
        /* The vDSO is the kernel's, and is patched only for a probe that asks for it. */
        if (!object || object->is_vdso)
            return NULL;
        callee = plan_routine_at(plan, import.function);
        return callee && callee->start == import.function && callee->is_function ? callee : NULL;
    }
    return NULL;
}

static int hook_tail_call(struct plan *plan, struct site site, struct error *err)
{
    add_link(plan, site.routine, site.callee, true);
    return plan_site(plan, site, "jump", err);
}

/* For a way out of the family to a known address. */
static int hook_transfer(struct plan *plan, struct site site, uint64_t target, struct error *err)
{
    struct import stub = stub_at(plan, target);
    bool is_in_frame = site.instruction->depth == DEPTH_SOME;
    struct routine *other;

    if (stub.is_import) {
        site.callee = follow_import(plan, stub);
        return is_in_frame ? 0 : hook_tail_call(plan, site, err);
    }
    other = plan_routine_at(plan, target);
    if (other && (is_in_frame || other->start != target || !other->is_function)) {
        add_link(plan, site.routine, other->head, false);
        return 0;
    }
    if (is_in_frame)
        return error_set(err, -ENOTSUP, "it jumps to code whose bounds are not known");
    site.callee = other;
    return hook_tail_call(plan, site, err);
}

/*
 * -mfunction-return=thunk hides a ret from the branch predictor: it calls a place that drops the
 * new return address and returns. That ret is a true return.
 */
static bool is_thunk_call(const struct object *object, uint64_t address)
{
    static const uint8_t drop_and_return[] = {0x48, 0x8d, 0x64, 0x24, 0x08, 0xc3};
    struct instruction call;

    if (!instruction_decode(object_bytes(object, address), address, &call) ||
        call.flow != FLOW_CALL)
        return false;

    struct bytes code = object_bytes(object, call.target);

    return code.size >= sizeof(drop_and_return) &&
           memcmp(code.data, drop_and_return, sizeof(drop_and_return)) == 0;
}

static int hook_if_exit(struct plan *plan, struct routine *routine, struct instruction *instruction,
                        struct error *err)
{
    struct site site = {.kind = SITE_EXIT, .routine = routine, .instruction = instruction};
    uint64_t target = instruction->target;

    if (instruction->is_unused)
        return 0;
    if (instruction->flow == FLOW_RETURN)
        return plan_site(plan, site, "ret", err);
    if (instruction->flow == FLOW_CALL && target > routine->start && target < routine->end &&
        target != instruction_end(instruction) &&
        !is_thunk_call(routine->code->object, instruction->address))
        return error_set(err, -ENOTSUP, "it calls into itself, so a ret may not be a return");
    if (instruction_is_direct_jump(instruction) && !family_member_at(routine, target))
        return hook_transfer(plan, site, target, err);
    if (instruction->flow != FLOW_INDIRECT_JUMP || instruction->role == JUMP_WITHIN)
        return 0;
    if (instruction->role == JUMP_UNCLEAR)
        return error_set(err, -ENOTSUP,
                         "the indirect jump at offset %#" PRIx64 " may or may not leave it",
                         instruction->address - routine->start);
    site.callee = follow_import(plan, import_of(plan, routine->code->object, instruction));
    return hook_tail_call(plan, site, err);
}

/* Assembly may run on into the next function. Compiled code ends so only where it never gets. */
static int hook_run_off(struct plan *plan, struct routine *routine, struct error *err)
{
    struct instruction *last = routine_instruction_holding(routine, routine->end - 1);

    while (last > routine->instructions && last->is_filler && !last->is_target)
        last--;
    if (last->is_unused || !instruction_falls_through(last) || instruction_is_call(last) ||
        family_member_at(routine, routine->limit))
        return 0;
    /* These may run on into a label, but not into a function. */
    if (last->flow == FLOW_SYSTEM_CALL || last->depth == DEPTH_SOME) {
        const struct symbol *next = object_symbol_from(routine->code->object, routine->limit);

        if (!next || next->address != routine->limit || next->kind != SYMBOL_LABEL)
            return 0;
    }
    return hook_transfer(
        plan, (struct site){.kind = SITE_RUN_OFF, .routine = routine, .instruction = last},
        routine->limit, err);
}

static int hook_member(struct plan *plan, struct routine *member, struct error *err)
{
    size_t sites_before = plan->layout.sites.count;
    int rc = 0;

    if (!layout_check(&plan->layout, arrivals_find(member)))
        return error_no_memory(err);
    if (member->defect)
        return error_set(err, -ENOTSUP, "%s", member->defect);
    for (size_t i = 0; rc == 0 && i < member->count; i++)
        rc = hook_if_exit(plan, member, &member->instructions[i], err);
    if (rc == 0)
        rc = hook_run_off(plan, member, err);
    if (member->may_be_function && plan->layout.sites.count > sites_before)
        member->head->exits->has_guessed_exit = true;
    return rc;
}

/* Hooks the exits of a family, and of all the code that it shares. */
static int hook_family(struct plan *plan, struct routine *head, struct error *err)
{
    struct exits *exits = exits_of(plan, head);
    int rc;

    if (!exits)
        return error_no_memory(err);
    if (exits->is_hooked)
        return 0;
    layout_set(&plan->layout, exits->is_hooked, true);
    rc = hook_member(plan, head, err);
    if (rc == 0 && head->cold)
        rc = hook_member(plan, head->cold, err);
    for (size_t i = 0; i < head->annexes.count; i++)
        add_link(plan, head, head->annexes.items[i]->head, false);
    for (const struct link *link = exits->links; rc == 0 && link; link = link->next) {
        rc = link->is_tail_call ? 0 : hook_family(plan, link->routine, err);
        if (rc < 0 && !link->routine->is_function)
            error_prefix(err, "in a part of it that lies elsewhere");
        else if (rc < 0)
            error_prefix(err, "in code that it shares with another function");
    }
    return rc;
}

static int hook_function(struct plan *plan, struct routine *function, struct error *err)
{
    struct exits *exits = exits_of(plan, function);
    int rc;

    if (!exits)
        return error_no_memory(err);
    rc = plan_entry(plan, function, err);
    if (rc == 0)
        rc = hook_family(plan, function, err);
    if (rc == 0)
        layout_set(&plan->layout, exits->is_complete, true);
    return rc;
}

/* A callee that cannot be hooked costs its callers only their result. */
static bool hook_callee(struct plan *plan, struct routine *callee)
{
    struct checkpoint checkpoint = layout_checkpoint(&plan->layout);
    struct exits *exits = callee ? exits_of(plan, callee) : NULL;
    struct error ignored;

    if (!exits || exits->is_hopeless)
        return false;
    if (!exits->is_complete && hook_function(plan, callee, &ignored) < 0) {
        layout_roll_back(&plan->layout, checkpoint);
        exits->is_hopeless = true;
    }
    return exits->is_complete;
}

/* Hooks all that a function's calls can go on to. Returns whether some of it is out of reach. */
static bool follow_links(struct plan *plan, struct routine *function)
{
    VECTOR(struct routine *) pending = {0};
    bool is_open_ended = false;

    function->exits->last_walk = ++plan->walks;
    layout_check(&plan->layout, vector_push(&pending, function));
    while (pending.count > 0) {
        const struct link *link = pending.items[--pending.count]->exits->links;

        for (; link; link = link->next) {
            if (link->is_tail_call && !hook_callee(plan, link->routine)) {
                is_open_ended = true;
            } else if (link->routine->exits->last_walk != plan->walks) {
                link->routine->exits->last_walk = plan->walks;
                layout_check(&plan->layout, vector_push(&pending, link->routine));
            }
        }
    }
    vector_release(&pending);
    return is_open_ended;
}

static bool is_self_contained(const struct routine *function)
{
    for (const struct link *link = function->exits->links; link; link = link->next) {
        if (link->routine)
            return false;
    }
    return !function->exits->has_guessed_exit && !function->is_entered_midway &&
           !(function->cold && function->cold->is_entered_midway);
}

int plan_exits(struct plan *plan, struct routine *function, struct return_summary *summary,
               struct error *err)
{
    int rc = hook_function(plan, function, err);

    if (rc < 0)
        return rc;
    summary->result_may_be_unknown = follow_links(plan, function);
    summary->self_contained = is_self_contained(function);
    return 0;
}
