#include "engine/process/hooks/guards.h"

#include "agent/guard.h"
#include "agent/mappings.h"
#include "patch/system_calls.h"
#include "symbols/space.h"
#include "target/target.h"

static const uint32_t guarded[] = {GUARD_CALLS};
static const uint32_t guarded_with_map[] = {GUARD_CALLS, MAPPINGS_CALLS_BEFORE};
static const uint32_t mapping[] = {MAPPINGS_CALLS_AROUND};

/* A guard that cannot be placed leaves the program as it would be with none: no reason to stop. */
static int hook_loader(struct sites *sites, const struct object *object, struct error *err)
{
    uint64_t function = object_find_symbol(object, "_dl_debug_state");
    int rc = function ? plan_add_entry(sites->plan, function, err) : 0;

    if (rc < 0 || !function)
        return rc;

    struct hook_uses *uses = sites_add(&sites->functions, function);

    if (!uses)
        return error_no_memory(err);
    uses->is_loader = true;
    return 0;
}

static int hook_system_calls(struct sites *sites, const struct object *object, struct error *err)
{
    struct wanted_calls wanted = {.before = {guarded, ARRAY_LENGTH(guarded)}};

    if (sites->keeps_map)
        wanted = (struct wanted_calls){{guarded_with_map, ARRAY_LENGTH(guarded_with_map)},
                                       {mapping, ARRAY_LENGTH(mapping)},
                                       .is_exhaustive = true};
    return plan_add_system_calls(sites->plan, object, &wanted, err);
}

/* No result changes, so -q leaves the notice out. */
static void give_up_map(struct sites *sites, struct error *why)
{
    error_prefix(why, "probes will read the memory of pid %d slowly, through the kernel",
                 sites->traced->pid);
    if (!sites->traced->tracing->setup.options->quiet)
        traced_notice(sites->traced->tracing, why->message);
    sites->keeps_map = false;
}

int guards_plan(struct sites *sites, struct error *err)
{
    struct space *space = target_space(sites->traced->target);

    for (size_t i = sites->first_object; i < space_object_count(space); i++) {
        const struct object *object = space_object(space, i);
        int rc = 0;

        if (object->is_gone || object->is_vdso)
            continue;
        if ((object->is_loader || object->is_executable) && !object->is_go)
            rc = hook_loader(sites, object, err);
        if (rc == -ENOTSUP && sites->keeps_map)
            give_up_map(sites, err);
        if (rc != -ENOMEM && !sites->traced->awaits_loader)
            rc = object->is_go ? error_set(err, -ENOTSUP, "%s is Go code", object->name)
                               : hook_system_calls(sites, object, err);
        if (rc == -ENOMEM)
            return rc;
        if (rc < 0 && sites->keeps_map)
            give_up_map(sites, err);
    }
    return 0;
}
