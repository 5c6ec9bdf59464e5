#include "patch/plan.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "arch/x86_64/patch/arrivals.h"
#include "arch/x86_64/patch/capture.h"
#include "arch/x86_64/patch/crowd.h"
#include "arch/x86_64/patch/flags.h"
#include "arch/x86_64/patch/plain_entry.h"
#include "arch/x86_64/patch/planner.h"
#include "symbols/search.h"

/* A little less than a 32-bit displacement spans, as an operand may point outside its object. */
#define REACH UINT64_C(0x7f000000)

enum {
    REQUESTS_BETWEEN_RELEASES = 4096
};

int plan_create(struct space *space, size_t first_object, struct plan **out, struct error *err)
{
    struct plan *plan = calloc(1, sizeof(*plan));

    if (!plan)
        return error_no_memory(err);
    plan->space = space;
    plan->first_object = first_object;
    if (reuse_start(plan) < 0) {
        plan_destroy(plan);
        return error_no_memory(err);
    }
    *out = plan;
    return 0;
}

void plan_destroy(struct plan *plan)
{
    if (!plan)
        return;
    vector_release(&plan->patches);
    vector_release(&plan->areas);
    vector_release(&plan->far_islands);
    vector_release(&plan->islands);
    vector_release(&plan->placed);
    map_release(&plan->imports);
    vector_release(&plan->hooks);
    for (size_t i = 0; i < plan->codes.count; i++)
        code_release(plan->codes.items[i]);
    vector_release(&plan->codes);
    layout_release(&plan->layout);
    arena_release(&plan->emitted);
    reuse_release(plan);
    free(plan);
}

/* Returns NULL if there is nothing against it. */
static const char *why_not_patch(const struct plan *plan, const struct object *object)
{
    if (!object || object->is_gone)
        return "it is not in a mapped object";
    if (object->index < plan->first_object)
        return "its object has been patched already";
    if (object->is_go)
        return "it is in a Go program, whose small, moving stacks cannot hold a probe";
    if (elf_file_dynamic_value(object_elf(object), DT_FLAGS) & DF_TEXTREL)
        return "the loader relocates its object's code";
    if (object->end - object->start > REACH)
        return "its object is too large for a jump to span";
    return NULL;
}

static struct code *code_of(struct plan *plan, const struct object *object)
{
    struct code *code;

    for (size_t i = plan->codes.count; i-- > 0;) {
        if (plan->codes.items[i]->object == object)
            return plan->codes.items[i];
    }
    code = layout_allocate(&plan->layout, sizeof(*code));
    if (!code ||
        !layout_check(&plan->layout, vector_reserve(&plan->codes, plan->codes.count + 1)) ||
        !layout_check(&plan->layout, code_start(code, plan->space, object)))
        return NULL;
    plan->codes.items[plan->codes.count++] = code;
    return code;
}

struct routine *plan_routine_at(struct plan *plan, uint64_t address)
{
    const struct object *object = space_object_at(plan->space, address);
    struct code *code = why_not_patch(plan, object) ? NULL : code_of(plan, object);
    struct routine *routine;

    if (!code || !layout_check(&plan->layout, code_routine_at(code, address, &routine)))
        return NULL;
    return routine;
}

static int refuse_capture(const struct routine *routine, const struct instruction *instruction,
                          const char *what, struct error *err)
{
    if (routine->defect)
        return error_set(err, -ENOTSUP, "%s", routine->defect);
    if (instruction->may_be_data)
        return error_set(err, -ENOTSUP, "what looks like the %s at offset %#" PRIx64 " may be data",
                         what, instruction->address - routine->start);
    return error_set(err, -ENOTSUP, "the %s at offset %#" PRIx64 "%s %s", what,
                     instruction->address - routine->start,
                     routine == routine->head ? "" : " of its cold part",
                     instruction->is_immovable ? "cannot be moved" : "has no room for a jump");
}

int plan_site(struct plan *plan, struct site site, const char *what, struct error *err)
{
    if (!capture(&plan->layout, site.routine, site.instruction) &&
        !crowd_capture(&plan->layout, site.routine))
        return refuse_capture(site.routine, site.instruction, what, err);
    layout_add_site(&plan->layout, site);
    return 0;
}

int plan_entry(struct plan *plan, struct routine *function, struct error *err)
{
    struct site site = {
        .kind = SITE_ENTRY, .routine = function, .instruction = function->instructions};
    const struct arrival *loops;
    size_t count;
    int rc;

    if (!layout_check(&plan->layout, arrivals_find(function)))
        return error_no_memory(err);
    if (function->defect)
        return error_set(err, -ENOTSUP, "%s", function->defect);
    if (function->restarts_indirectly)
        return error_set(err, -ENOTSUP, "a jump table leads back to its first byte");
    rc = plan_site(plan, site, "instruction", err);

    /* Going round a loop is not a call, so such a jump must go to the copy, past the hook. */
    loops = arrivals_at(function, function->start, &count);
    for (size_t i = 0; rc == 0 && i < count; i++) {
        if (!capture(&plan->layout, loops[i].routine, loops[i].source))
            rc = refuse_capture(loops[i].routine, loops[i].source, "jump to its first byte", err);
    }
    return rc;
}

static int find_routine(struct plan *plan, uint64_t address, struct routine **out,
                        struct error *err)
{
    const char *reason = why_not_patch(plan, space_object_at(plan->space, address));

    *out = plan_routine_at(plan, address);
    if (!*out)
        return error_set(err, -ENOTSUP, "%s",
                         reason ? reason : "no symbol or unwind entry gives its bounds");
    return 0;
}

static int find_function(struct plan *plan, uint64_t address, struct routine **out,
                         struct error *err)
{
    int rc = find_routine(plan, address, out, err);

    if (rc == 0 && ((*out)->start != address || (*out)->head != *out))
        return error_set(err, -ENOTSUP, "it starts inside another function");
    return rc;
}

static int add_entry(struct plan *plan, struct plan_request *request, struct error *err)
{
    const struct object *object = space_object_at(plan->space, request->address);
    struct code *code = why_not_patch(plan, object) ? NULL : code_of(plan, object);
    struct routine *routine = NULL;

    if (code && !layout_check(&plan->layout, plain_entry_at(code, request->address, &routine)))
        return -ENOMEM;

    int rc = routine ? 0 : find_function(plan, request->address, &routine, err);

    return rc < 0 ? rc : plan_entry(plan, routine, err);
}

static int add_return(struct plan *plan, struct plan_request *request, struct error *err)
{
    struct routine *routine;
    int rc = find_function(plan, request->address, &routine, err);

    return rc < 0 ? rc : plan_exits(plan, routine, &request->summary, err);
}

static int add_point(struct plan *plan, struct plan_request *request, struct error *err)
{
    struct site site = {.kind = SITE_POINT};
    int rc = find_routine(plan, request->address, &site.routine, err);

    if (rc == 0)
        site.instruction = routine_instruction_at(site.routine, request->address);
    if (rc == 0 && !site.instruction)
        rc = error_set(err, -ENOTSUP, "no instruction starts there");
    return rc < 0 ? rc : plan_site(plan, site, "instruction", err);
}

/*
 * A large program's code need not stay in dowse's memory once it has been read. A file that was
 * rebuilt from a process's memory has no sections, and nothing to read its pages from again.
 */
static void release_pages(const struct object *object)
{
    for (size_t i = 0; object && i < object->segment_count; i++) {
        struct bytes bytes = object_bytes(object, object->segments[i].start);
        /* libelf may have changed the headers, in the first page. */
        uintptr_t start = ((uintptr_t)bytes.data | (PLAN_PAGE - 1)) + 1;
        uintptr_t end = ((uintptr_t)bytes.data + bytes.size) & -PLAN_PAGE;

        if (!object->segments[i].writable && start < end &&
            elf_file_section_at(object_elf(object), 1))
            madvise((void *)start, end - start, MADV_DONTNEED);
    }
}

/* Keeps all that a request does to the layout, or none of it. `summary` may be NULL. */
static int carry_out(struct plan *plan, enum request_type type, uint64_t address,
                     struct return_summary *summary, struct error *err)
{
    static int (*const steps[])(struct plan *, struct plan_request *, struct error *) = {
        [ASKED_ENTRY] = add_entry, [ASKED_RETURN] = add_return, [ASKED_POINT] = add_point};
    struct plan_request request = {type, .address = address};
    struct checkpoint checkpoint = layout_checkpoint(&plan->layout);

    if (plan->reuse.model)
        return reuse_answer(plan, request, summary, err);
    if (plan->reuse.requests.count % REQUESTS_BETWEEN_RELEASES == REQUESTS_BETWEEN_RELEASES - 1)
        release_pages(space_object_at(plan->space, address));
    request.result = steps[type](plan, &request, err);
    if (request.result < 0)
        layout_roll_back(&plan->layout, checkpoint);
    plan->layout.journal.count = 0;
    if (summary)
        *summary = request.summary;
    return plan->layout.out_of_memory ? error_no_memory(err) : reuse_note(plan, request, err);
}

int plan_add_entry(struct plan *plan, uint64_t function, struct error *err)
{
    return carry_out(plan, ASKED_ENTRY, function, NULL, err);
}

int plan_add_return(struct plan *plan, uint64_t function, struct return_summary *summary,
                    struct error *err)
{
    return carry_out(plan, ASKED_RETURN, function, summary, err);
}

int plan_add_point(struct plan *plan, uint64_t address, struct error *err)
{
    return carry_out(plan, ASKED_POINT, address, NULL, err);
}

static enum hook_kind hook_kind_of(const struct site *site)
{
    if (site->kind == SITE_BEFORE_CALL)
        return HOOK_SYSTEM_CALL;
    if (site->kind == SITE_AFTER_CALL)
        return HOOK_SYSTEM_RETURN;
    if (site->kind == SITE_ENTRY)
        return HOOK_ENTRY;
    if (site->kind == SITE_POINT)
        return HOOK_POINT;
    if (site->instruction->flow == FLOW_RETURN)
        return HOOK_RETURN;
    return site->callee && plan_has_exits(site->callee) ? HOOK_TAIL_CALL : HOOK_TAIL_UNKNOWN;
}

static int compare_sites(const void *left, const void *right)
{
    const struct site *a = left;
    const struct site *b = right;

    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    return (int)a->kind - (int)b->kind;
}

static int list_hooks(struct plan *plan)
{
    struct layout *layout = &plan->layout;

    if (layout->sites.count > 0)
        qsort(layout->sites.items, layout->sites.count, sizeof(struct site), compare_sites);
    for (size_t i = 0; i < layout->sites.count; i++) {
        const struct site *site = &layout->sites.items[i];
        struct hook hook = {
            .kind = hook_kind_of(site),
            .address = site->address,
            .function = site->routine->head->start,
            .is_in_cold_part = site->routine != site->routine->head,
            .flags_live = site->kind > SITE_POINT ||
                          flags_may_be_live(site->routine->code->object, site->address),
        };

        if (site->kind == SITE_BEFORE_CALL) {
            const struct instruction *call = site->instruction + 1;

            hook.address = call->address;
            hook.has_return_hook = call + 1 < site->routine->instructions + site->routine->count &&
                                   call[1].sites & 1U << SITE_AFTER_CALL;
        } else if (site->kind == SITE_AFTER_CALL) {
            hook.address = site->instruction[-1].address;
        }
        if (vector_push(&plan->hooks, hook) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int list_islands(struct plan *plan)
{
    for (size_t i = 0; i < plan->layout.detours.count; i++) {
        struct detour *detour = plan->layout.detours.items[i];
        struct placed_detour island = {detour->island, detour, 0};

        if (detour->far_opcode ? vector_push(&plan->far_islands, island) < 0
                               : detour->island && vector_push(&plan->islands, island) < 0)
            return -ENOMEM;
    }
    if (vector_sort_addresses(&plan->far_islands) < 0)
        return -ENOMEM;
    return vector_sort_addresses(&plan->islands);
}

/* These have no choice of place, so they come first. */
static int list_island_areas(struct plan *plan)
{
    for (size_t i = 0; i < plan->far_islands.count; i++) {
        struct placed_detour *island = &plan->far_islands.items[i];
        const struct object *object = island->detour->routine->code->object;
        uint64_t page = island->address & -PLAN_PAGE;

        if ((i == 0 || plan->areas.items[plan->areas.count - 1].highest < page) &&
            vector_push(&plan->areas, (struct plan_area){.lowest = page, .object = object}) < 0)
            return -ENOMEM;
        island->area = plan->areas.count - 1;

        struct plan_area *area = &plan->areas.items[island->area];
        area->highest = (island->address + FORM_NEAR + PLAN_PAGE - 1) & -PLAN_PAGE;
        area->size = area->highest - area->lowest;
        if (area->object != object)
            area->object = NULL;
    }
    plan->island_areas = plan->areas.count;
    return 0;
}

/* Each object gets one area, with its trampolines in the order of their code. */
static int list_areas(struct plan *plan)
{
    const struct object *last = NULL;

    for (size_t i = 0; i < plan->layout.detours.count; i++) {
        struct detour *detour = plan->layout.detours.items[i];

        detour->copies =
            arena_array(&plan->layout.arena, detour->end - detour->first, sizeof(uint32_t));
        if (!detour->copies ||
            vector_push(&plan->placed, (struct placed_detour){detour_address(detour), detour, 0}) <
                0)
            return -ENOMEM;
    }
    if (vector_sort_addresses(&plan->placed) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < plan->placed.count; i++) {
        const struct object *object = plan->placed.items[i].detour->routine->code->object;
        struct plan_area area = {.lowest = object->end > REACH ? object->end - REACH : 0,
                                 .highest = object->start + REACH,
                                 .object = object};

        if (object != last && vector_push(&plan->areas, area) < 0)
            return -ENOMEM;
        plan->placed.items[i].area = plan->areas.count - 1;
        last = object;

        const struct detour *detour = plan->placed.items[i].detour;
        uint64_t *highest = &plan->areas.items[plan->areas.count - 1].highest;
        if (detour->far_opcode && *highest > detour->island + REACH)
            *highest = detour->island + REACH;
    }
    return 0;
}

int plan_finish(struct plan *plan, struct error *err)
{
    if (plan->reuse.model)
        return reuse_finish(plan, err);
    if (plan->layout.out_of_memory || list_hooks(plan) < 0 || list_islands(plan) < 0 ||
        list_island_areas(plan) < 0 || list_areas(plan) < 0)
        return error_no_memory(err);
    plan_measure(plan);
    return 0;
}

struct hook *plan_hooks(struct plan *plan, size_t *count)
{
    *count = plan->hooks.count;
    return plan->hooks.items;
}

struct plan_area *plan_areas(struct plan *plan, size_t *count)
{
    *count = plan->areas.count;
    return plan->areas.items;
}

const struct plan_patch *plan_patches(const struct plan *plan, size_t *count)
{
    *count = plan->patches.count;
    return plan->patches.items;
}

uint64_t plan_move_pc(const struct plan *plan, uint64_t pc)
{
    size_t count = vector_count_below(&plan->placed, pc);
    const struct placed_detour *placed;
    const struct instruction *instruction;
    size_t index;

    if (plan->reuse.model)
        return reuse_convert_pc(plan, pc, plan_move_pc);
    if (count == 0)
        return pc;
    placed = &plan->placed.items[count - 1];
    instruction = routine_instruction_at(placed->detour->routine, pc);
    if (instruction && instruction == placed->detour->routine->instructions + placed->detour->end &&
        instruction[-1].sites & 1U << SITE_BEFORE_CALL)
        return plan->areas.items[placed->area].address + placed->detour->call_hook;
    if (!instruction || instruction->detour != placed->detour || instruction->is_dead)
        return pc;
    index = (size_t)(instruction - placed->detour->routine->instructions);
    return plan->areas.items[placed->area].address +
           placed->detour->copies[index - placed->detour->first];
}

uint64_t plan_restore_pc(const struct plan *plan, uint64_t pc)
{
    size_t index = vector_count_below(&plan->islands, pc);

    if (plan->reuse.model)
        return reuse_convert_pc(plan, pc, plan_restore_pc);
    if (index == plan->islands.count || plan->islands.items[index].address != pc)
        return pc;
    return plan_landing(plan, plan->islands.items[index].detour);
}
