/*
 * unwinding.c - gives a process the tables by which its probes walk the stack.
 */
#include "agent/agent.h"
#include "base/map.h"
#include "dif/usage.h"
#include "engine/process/traced.h"
#include "symbols/object.h"
#include "symbols/search.h"
#include "symbols/unwind_table.h"

/* Leaves the entry's offsets as addresses. */
static int add_table(struct traced *traced, const struct object *object,
                     struct unwind_object *entry, struct error *err)
{
    const struct unwind_table *table = unwind_table_of(object);
    struct address_range code = object_code_bounds(object);
    uint64_t address = 0;

    if (!table)
        return error_no_memory(err);

    int rc = traced_reserve_once(traced, table->hash, table->bytes.length, &address, err);

    if (rc > 0)
        rc = tracee_write(target_tracee(traced->target), address, table->bytes.data,
                          table->bytes.length, err);
    *entry = (struct unwind_object){code.start, code.end, address, address + table->blocks};
    return rc;
}

static int write_set(struct traced *traced, struct unwind_set *set, uint64_t *address,
                     struct error *err)
{
    size_t size = sizeof(*set) + set->count * sizeof(*set->objects);
    int rc = addresses_sort(set->objects, set->count, sizeof(*set->objects)) < 0
                 ? error_no_memory(err)
                 : traced_reserve_once(traced, map_hash(set, size), size, address, err);

    if (rc <= 0)
        return rc;
    for (size_t i = 0; i < set->count; i++) {
        set->objects[i].rows -= *address;
        set->objects[i].blocks -= *address;
    }
    return tracee_write(target_tracee(traced->target), *address, set, size, err);
}

/* A thread may still be walking by the set before this one, so that is left as it is. */
int traced_add_unwinding(struct traced *traced, struct error *err)
{
    struct tracee *tracee = target_tracee(traced->target);
    const struct space *space = target_space(traced->target);
    uint64_t pointer =
        traced->installed.agent.process + offsetof(struct agent_process, environment.unwind_tables);
    uint64_t address = 0;

    if (!(traced->installed.usage & DIF_USES_STACK))
        return 0;

    struct unwind_set *set =
        calloc(1, sizeof(*set) + space_object_count(space) * sizeof(*set->objects));
    int rc = set ? 0 : error_no_memory(err);

    for (size_t i = 0; rc == 0 && i < space_object_count(space); i++) {
        const struct object *object = space_object(space, i);
        struct address_range code = object_code_bounds(object);

        if (!object->is_gone && code.end - code.start < UINT32_MAX)
            rc = add_table(traced, object, &set->objects[set->count++], err);
    }
    if (rc == 0)
        rc = write_set(traced, set, &address, err);
    free(set);
    /* The pointer is not written in one store. */
    if (rc == 0)
        rc = tracee_hold(tracee, err);
    return rc < 0 ? rc : tracee_write(tracee, pointer, &address, sizeof(address), err);
}
