#include "dif/run.h"

#include <string.h>

#include "dif/interpret.h"
#include "runtime/record.h"
#include "runtime/system.h"

static void run_clause(struct firing *firing, const struct image_enabling *enabling)
{
    const struct image_clause *clause = enabling->clause;

    firing->enabling = enabling;
    firing->scratch_used = 0;
    record_begin(firing);

    uint64_t passed = clause->native ? clause->native(firing) : dif_interpret(firing);

    if (passed && clause->records &&
        (!clause->conditional || clause->compact_size >= 0 || firing->record_size ||
         firing->record_overflowed))
        record_finish(firing);
}

static void refuse_clause(struct firing *firing, const struct image_enabling *enabling)
{
    firing->enabling = enabling;
    firing->fault_instruction = 0;
    firing_fault(firing, FAULT_NO_RESULT, 0);
}

static void clear_locals(struct firing *firing)
{
    uint8_t *locals = firing_slot_part(firing, firing_layout(firing)->locals);

    for (const struct image_run *run = firing->probe->image->runs_to_clear; run->size; run++)
        memset(locals + run->offset, 0, run->size);
}

static void run_error_clauses(struct firing *firing, const struct image_probe *error)
{
    if (error->uses_locals && !firing->probe->uses_locals)
        clear_locals(firing);
    firing->probe = error;
    firing->stack_arguments = 0;
    firing->loops_left = firing_layout(firing)->loop_limit;
    for (uint32_t i = 0; i < error->enabling_count; i++) {
        firing->fault = FAULT_NONE;
        run_clause(firing, &error->enablings[i]);
        if (firing->fault)
            record_fault(firing);
    }
}

/* ERROR interrupts a firing, whose later clauses then go on with their own arguments. */
static void fire_error(struct firing *firing, const struct image_probe *error)
{
    const struct image_probe *probe = firing->probe;
    uint64_t stack_arguments = firing->stack_arguments;
    uint64_t loops_left = firing->loops_left;
    uint64_t arguments[FIRING_ARGUMENTS];

    memcpy(arguments, firing->arguments, sizeof(arguments));
    memset(firing->arguments, 0, sizeof(arguments));
    firing->arguments[1] = probe->id;
    firing->arguments[2] = firing->enabling->clause->number;
    firing->arguments[3] = firing->fault_instruction * sizeof(uint32_t);
    firing->arguments[4] = firing->fault;
    firing->arguments[5] = firing->fault_value;

    run_error_clauses(firing, error);

    memcpy(firing->arguments, arguments, sizeof(arguments));
    firing->loops_left = loops_left;
    firing->stack_arguments = stack_arguments;
    firing->probe = probe;
}

void dif_handle_fault(struct firing *firing)
{
    const struct image_probe *error = firing->probe->image->error;

    /* Every call in progress at an attach ends this way, and the script is not at fault. */
    if (firing->fault == FAULT_NO_ENTRY) {
        firing_drop(firing, DROP_UNPAIRED);
    } else {
        record_fault(firing);
        if (error)
            fire_error(firing, error);
    }
    firing->fault = FAULT_NONE;
}

void dif_run_probe(struct firing *firing, const struct image_probe *probe)
{
    const struct control *control = firing->environment->control;

    firing->probe = probe;
    firing->loops_left = firing_layout(firing)->loop_limit;
    *(uint64_t *)firing_builtin_state(firing) = 0;
    if (firing->lacks_result)
        firing->arguments[ARGUMENT_LACKS_RESULT] = 1;
    if (probe->uses_locals)
        clear_locals(firing);
    for (uint32_t i = 0; i < probe->enabling_count; i++) {
        if (i && load_relaxed(&control->stop) && !probe->ignores_exit)
            break;
        if (firing->lacks_result && probe->enablings[i].clause->reads_result)
            refuse_clause(firing, &probe->enablings[i]);
        else
            run_clause(firing, &probe->enablings[i]);
        if (firing->fault)
            dif_handle_fault(firing);
    }
}
