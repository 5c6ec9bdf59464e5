#include "arch/x86_64/patch/reuse.h"

#include <string.h>

#include "arch/x86_64/patch/planner.h"

enum {
    LONGEST_PATCH = 16
};

int reuse_start(struct plan *plan)
{
    for (size_t i = 0; i < space_object_count(plan->space); i++) {
        const struct object *object = space_object(plan->space, i);

        if (!object->is_gone && vector_push(&plan->reuse.objects, object) < 0)
            return -ENOMEM;
        plan->reuse.new_objects += !object->is_gone && i >= plan->first_object;
    }
    return 0;
}

void reuse_release(struct plan *plan)
{
    for (size_t i = 0; plan->reuse.is_kept && i < plan->reuse.objects.count; i++)
        object_let_go(plan->reuse.objects.items[i]);
    if (plan->reuse.is_kept)
        space_destroy(plan->space);
    vector_release(&plan->reuse.objects);
    vector_release(&plan->reuse.requests);
}

int reuse_note(struct plan *plan, struct plan_request request, struct error *err)
{
    if (request.result < 0)
        request.why = arena_strdup(&plan->layout.arena, err->message);
    if ((request.result < 0 && !request.why) || vector_push(&plan->reuse.requests, request) < 0)
        return error_no_memory(err);
    return request.result;
}

/* What another tracer has done to one process says nothing of the next. */
bool plan_keep(struct plan *plan)
{
    if (plan->reuse.model)
        return false;
    for (size_t i = 0; i < plan->codes.count; i++)
        if (plan->codes.items[i]->differs_from_file)
            return false;
    for (size_t i = 0; i < plan->areas.count; i++)
        if (!plan->areas.items[i].object)
            return false;
    for (size_t i = 0; i < plan->reuse.objects.count; i++)
        object_keep(plan->reuse.objects.items[i]);
    space_retain(plan->space);
    plan->reuse.is_kept = true;
    return true;
}

/* What to add to an address of `from`'s process, to get the same place in `to`'s. */
static uint64_t shift_at(const struct plan *from, const struct plan *to, uint64_t address)
{
    for (size_t i = from->reuse.objects.count; i--;) {
        const struct object *object = from->reuse.objects.items[i];

        /* A patch may reach into the rest of an object's last page. */
        if (address >= object->start && address <= ((object->end - 1) | (PLAN_PAGE - 1)))
            return to->reuse.objects.items[i]->bias - object->bias;
    }
    return 0;
}

static uint64_t from_model(const struct plan *plan, uint64_t address)
{
    return address + shift_at(plan->reuse.model, plan, address);
}

static bool has_same_files(const struct plan *plan, const struct plan *model)
{
    if (plan->reuse.objects.count != model->reuse.objects.count ||
        plan->reuse.new_objects != model->reuse.new_objects)
        return false;
    for (size_t i = 0; i < plan->reuse.objects.count; i++)
        if (!object_is_same_file(plan->reuse.objects.items[i], model->reuse.objects.items[i]))
            return false;
    return true;
}

/* The model's patches are those of the last process that it served, at the model's addresses. */
static bool has_same_code(const struct plan *plan, const struct plan *model)
{
    uint8_t page[PLAN_PAGE + LONGEST_PATCH];
    uint64_t start = 0;
    size_t size = 0;

    for (size_t i = 0; i < model->patches.count; i++) {
        const struct plan_patch *patch = &model->patches.items[i];
        uint64_t address = patch->address + shift_at(model, plan, patch->address);

        if (address < start || address + patch->size > start + size) {
            start = address;
            size = PLAN_PAGE - address % PLAN_PAGE;
            size = size < patch->size ? patch->size : size;
            if (space_read(plan->space, start, page, size) < 0)
                return false;
        }
        if (memcmp(page + (address - start), patch->original, patch->size) != 0)
            return false;
    }
    return true;
}

bool plan_repeat(struct plan *plan, struct plan *model)
{
    if (has_same_files(plan, model) && has_same_code(plan, model))
        plan->reuse.model = model;
    return plan->reuse.model != NULL;
}

int reuse_answer(struct plan *plan, struct plan_request request, struct return_summary *summary,
                 struct error *err)
{
    struct reuse *reuse = &plan->reuse;
    const struct reuse *model = &reuse->model->reuse;

    if (reuse->answered == model->requests.count)
        reuse->has_strayed = true;
    if (reuse->has_strayed)
        return 0;

    const struct plan_request *known = &model->requests.items[reuse->answered++];

    reuse->has_strayed = known->type != request.type || known->detail != request.detail ||
                         from_model(plan, known->address) != request.address;
    if (summary)
        *summary = known->summary;
    return known->result < 0 && !reuse->has_strayed
               ? error_set(err, known->result, "%s", known->why)
               : 0;
}

int reuse_finish(struct plan *plan, struct error *err)
{
    const struct plan *model = plan->reuse.model;

    if (plan->reuse.has_strayed || plan->reuse.answered < model->reuse.requests.count)
        return error_set(err, -ERESTART, "the process needs other hooks than the one before");
    if (vector_reserve(&plan->hooks, model->hooks.count) < 0 ||
        vector_reserve(&plan->areas, model->areas.count) < 0)
        return error_no_memory(err);
    for (size_t i = 0; i < model->hooks.count; i++) {
        struct hook hook = model->hooks.items[i];
        uint64_t shift = shift_at(model, plan, hook.function);

        hook.address += shift;
        hook.function += shift;
        hook.word = 0;
        hook.handler = 0;
        plan->hooks.items[plan->hooks.count++] = hook;
    }
    for (size_t i = 0; i < model->areas.count; i++) {
        struct plan_area area = model->areas.items[i];

        area.shift = shift_at(model, plan, area.object->start);
        area.lowest += area.shift;
        area.highest += area.shift;
        plan->areas.items[plan->areas.count++] = area;
    }
    return 0;
}

/* The model emits at its own addresses, where each area lies as far from its code as it does here.
 */
int reuse_emit(struct plan *plan, struct error *err)
{
    struct plan *model = plan->reuse.model;

    for (size_t i = 0; i < plan->hooks.count; i++) {
        model->hooks.items[i].word = plan->hooks.items[i].word;
        model->hooks.items[i].handler = plan->hooks.items[i].handler;
    }
    for (size_t i = 0; i < plan->areas.count; i++) {
        model->areas.items[i].shift = plan->areas.items[i].shift;
        model->areas.items[i].address = plan->areas.items[i].address - plan->areas.items[i].shift;
    }

    int rc = plan_emit(model, err);

    if (rc < 0)
        return rc;
    if (vector_reserve(&plan->patches, model->patches.count) < 0)
        return error_no_memory(err);
    for (size_t i = 0; i < plan->areas.count; i++)
        plan->areas.items[i].code = model->areas.items[i].code;
    for (size_t i = 0; i < model->patches.count; i++) {
        plan->patches.items[i] = model->patches.items[i];
        plan->patches.items[i].address = from_model(plan, model->patches.items[i].address);
    }
    plan->patches.count = model->patches.count;
    return 0;
}

/* An object's trampolines move with it. A pc outside every object is none of the plan's business.
 */
uint64_t reuse_convert_pc(const struct plan *plan, uint64_t pc,
                          uint64_t (*convert)(const struct plan *plan, uint64_t pc))
{
    const struct object *object =
        space_object_at(plan->space, pc & -PLAN_PAGE) ?: space_object_at(plan->space, pc);
    uint64_t shift = shift_at(plan, plan->reuse.model, pc);

    return object && !object->is_gone ? convert(plan->reuse.model, pc + shift) - shift : pc;
}
