/*
 * unwinding.c - gives a process the tables by which its probes walk the stack.
 */
#include "agent/agent.h"
#include "dif/usage.h"
#include "engine/process/traced.h"
#include "symbols/unwind_table.h"
#include "target/target.h"

int traced_add_unwinding(struct traced *traced, struct error *err)
{
    struct installation *installed = &traced->installed;
    struct tracee *tracee = target_tracee(traced->target);
    struct space *space = target_space(traced->target);
    uint64_t pointer =
        installed->agent.process + offsetof(struct agent_process, environment.unwind_tables);
    struct text tables = {0};
    uint64_t address = 0;
    int rc = 0;
    size_t first = installed->newest_unwind_set ? target_first_new_object(traced->target) : 0;

    if (!(installed->usage & DIF_USES_STACK))
        return 0;
    if (unwind_table_build(space, first, installed->newest_unwind_set, &tables) < 0)
        rc = error_no_memory(err);
    if (rc == 0)
        rc = traced_reserve(traced, tables.length, &address, err);
    if (rc == 0)
        rc = tracee_write(tracee, address, tables.data, tables.length, err);
    /* The pointer is not written in one store. */
    if (rc == 0)
        rc = tracee_hold(tracee, err);
    if (rc == 0)
        rc = tracee_write(tracee, pointer, &address, sizeof(address), err);
    if (rc == 0)
        installed->newest_unwind_set = address;
    text_release(&tables);
    return rc;
}
