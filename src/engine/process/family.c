#include "engine/process/family.h"

#include "dif/usage.h"
#include "executor/native/layout.h"
#include "symbols/space.h"
#include "target/target.h"

struct ledger traced_ledger(const struct traced *traced)
{
    return (struct ledger){target_tracee(traced->target), target_pid(traced->target),
                           traced->installed.ledger};
}

void traced_notice(const struct tracing *tracing, const char *message)
{
    tracing->setup.sink.notice(tracing->setup.sink.context, message);
}

static bool is_target(const struct family *family, const struct target *target)
{
    for (size_t i = 0; i < family->tracing->setup.target_count; i++)
        if (family->tracing->setup.targets[i] == target)
            return true;
    return false;
}

static int add_member(struct family *family, struct traced member, struct traced **out,
                      struct error *err)
{
    struct traced *copy = malloc(sizeof(*copy));

    if (!copy || vector_push(&family->members, copy) < 0) {
        free(copy);
        return error_no_memory(err);
    }
    *copy = member;
    *out = copy;
    return 0;
}

int family_init(struct family *family, struct tracing *tracing, struct error *err)
{
    const struct engine_setup *setup = &tracing->setup;
    int rc = 0;

    *family =
        (struct family){tracing, .verified_objects = script_program(setup->script)->objects.count};
    for (size_t i = 0; rc == 0 && i < setup->target_count; i++) {
        struct target *target = setup->targets[i];
        struct traced member = {tracing, target, target_pid(target), (uint32_t)i + 1,
                                .is_new = target_was_spawned(target)};
        struct traced *added;

        rc = vector_push(&family->spaces, target_space(target)) < 0
                 ? error_no_memory(err)
                 : add_member(family, member, &added, err);
    }
    return rc;
}

/* A space stays if some probe is in it, as records that are yet to be printed may name it. */
static void remove_member(struct family *family, size_t index)
{
    struct traced *member = family->members.items[index];
    struct space *space = target_space(member->target);
    bool is_named =
        !member->is_copy && catalog_remove_process(family->tracing->setup.catalog, space);

    family->members.items[index] = family->members.items[--family->members.count];
    machine_forget_process(family->tracing->machine, target_pid(member->target));
    if (!is_target(family, member->target)) {
        if (is_named)
            space_close(target_take_space(member->target));
        else if (!member->is_copy)
            family->spaces.items[member->space_number - 1] = NULL;
        target_destroy(member->target);
    }
    free(member);
}

void family_release(struct family *family)
{
    while (family->members.count)
        remove_member(family, 0);
    for (size_t i = family->tracing ? family->tracing->setup.target_count : 0;
         i < family->spaces.count; i++)
        space_destroy(family->spaces.items[i]);
    vector_release(&family->members);
    vector_release(&family->spaces);
}

void family_reap(struct family *family)
{
    for (size_t i = family->members.count; i--;)
        if (target_has_ended(family->members.items[i]->target, NULL))
            remove_member(family, i);
}

int family_add(struct family *family, const struct traced *like, struct target *target,
               struct traced **out, struct error *err)
{
    struct traced member = {like->tracing,      target,          like->named_pid,
                            like->space_number, .is_copy = true, .installed = like->installed};

    for (size_t i = family->members.count; i--;)
        if (target_pid(family->members.items[i]->target) == target_pid(target))
            remove_member(family, i);

    int rc = target_read_space(target, err);

    if (rc == 0)
        rc = add_member(family, member, out, err);
    if (rc < 0)
        target_destroy(target);
    return rc;
}

int family_offer_space(struct family *family, struct traced *member, struct error *err)
{
    if (vector_push(&family->spaces, target_space(member->target)) < 0)
        return error_no_memory(err);
    member->is_copy = false;
    member->space_number = (uint32_t)family->spaces.count;
    return catalog_add_child(family->tracing->setup.catalog, target_space(member->target),
                             member->named_pid, err);
}

static int rematch(struct family *family, struct error *err)
{
    struct tracing *tracing = family->tracing;
    const struct dif_program *program = script_program(tracing->setup.script);
    int rc = script_rematch(tracing->setup.script, err);
    size_t count;

    if (rc == 0 && family->verified_objects < program->objects.count) {
        rc = engine_verify(program, family->verified_objects, err);
        if (rc == 0)
            rc = layout_fits(machine_layout(tracing->machine), program, err);
    }
    if (rc < 0)
        return rc;
    family->verified_objects = program->objects.count;

    const struct enabling *enablings = script_enablings(tracing->setup.script, &count);

    return machine_enable(tracing->machine, enablings, count, err);
}

/* Keys get their names as they are collected, which must be before the addresses are used again. */
static int forget_unloaded(struct traced *member, const bool *was_gone, size_t count,
                           struct error *err)
{
    const struct tracing *tracing = member->tracing;
    struct ledger ledger = traced_ledger(member);
    bool has_unloaded = false;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < count; i++) {
        const struct object *object = space_object(target_space(member->target), i);

        if (!object->is_gone || was_gone[i])
            continue;
        has_unloaded = true;
        rc = ledger_forget(&ledger, object->start, object->end, err);
    }
    if (rc == 0 && has_unloaded && dif_has_addresses_in_keys(script_program(tracing->setup.script)))
        rc = machine_collect(tracing->machine, err);
    return rc;
}

static int refresh(struct traced *member, struct error *err)
{
    struct space *space = target_space(member->target);
    size_t count = space_object_count(space);
    bool *was_gone = calloc(count + 1, sizeof(*was_gone));

    if (!was_gone)
        return error_no_memory(err);
    for (size_t i = 0; i < count; i++)
        was_gone[i] = space_object(space, i)->is_gone;

    int rc = space_refresh(space, err);

    if (rc == 0)
        rc = forget_unloaded(member, was_gone, count, err);
    free(was_gone);
    return rc;
}

int family_update(struct family *family, struct traced *member, struct error *err)
{
    int rc = refresh(member, err);

    if (rc == 0 && member->armed_objects < space_object_count(target_space(member->target))) {
        rc = rematch(family, err);
        if (rc == 0)
            rc = traced_arm(member, err);
    }
    tracee_release(target_tracee(member->target));
    member->is_new = false;
    return rc;
}

/* A command that could not be traced is never run. A running process may load more meanwhile. */
static int start_member(struct family *family, struct traced *member, struct error *err)
{
    bool was_running = !member->is_new;
    int rc = traced_arm(member, err);

    if (rc == 0 || was_running)
        tracee_release(target_tracee(member->target));
    member->is_new = false;
    if (rc == 0 && was_running && member->installed.agent.blob)
        rc = family_update(family, member, err);
    return rc;
}

int family_start(struct family *family, struct error *err)
{
    for (size_t i = 0; i < family->members.count; i++) {
        int rc = start_member(family, family->members.items[i], err);

        if (rc < 0) {
            error_prefix(err, "cannot trace pid %d", target_pid(family->members.items[i]->target));
            return rc;
        }
    }
    return 0;
}

void family_detach(struct family *family)
{
    for (size_t i = 0; i < family->members.count; i++) {
        struct traced *member = family->members.items[i];
        struct ledger ledger = traced_ledger(member);
        struct error why;

        if (!ledger.address || tracee_never_ran(ledger.tracee))
            continue;

        int rc = ledger_close(&ledger, &why);

        member->installed.ledger = 0;
        if (rc < 0 && rc != -ESRCH && rc != -ESTALE) {
            error_prefix(&why, "pid %d keeps its probes, which now do nothing", ledger.pid);
            traced_notice(family->tracing, why.message);
        }
    }
}
