/*
 * sweep.c - frees the elements of self-> arrays that ended threads have left behind.
 *
 * Such an element's key starts with its thread's serial. A thread has ended if no slot that is in
 * use has that serial any more.
 */
#include <stdlib.h>

#include "executor/native/state.h"
#include "runtime/dynamic.h"
#include "runtime/system.h"

enum {
    LEAST_INTERVAL = 20000000,
    INTERVAL_PER_WORK = 10 /* so sweeping takes at most about a tenth of dowse's time */
};

struct census {
    uint64_t last; /* a thread with a later serial began after the census */
    VECTOR(uint64_t) living;
};

static int compare_serials(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;

    return (a > b) - (a < b);
}

static bool has_ended(void *context, uint64_t serial)
{
    const struct census *census = context;

    return serial <= census->last && !bsearch(&serial, census->living.items, census->living.count,
                                              sizeof(serial), compare_serials);
}

/* A slot's tid is 0 from before its new thread takes a serial until it has stored that. */
static bool take_census(const struct machine *machine, struct census *census)
{
    const uint64_t *owners = (void *)firing_shared_part(machine->firing, machine->layout.owners);

    if (vector_push(&census->living, machine->firing->serial) < 0)
        return false;
    for (uint32_t i = 0; i < machine_slots_used(machine); i++) {
        const struct firing *firing = machine_slot(machine, i);

        if (load_acquire(&owners[i]) &&
            (!load_acquire(&firing->tid) ||
             vector_push(&census->living, load_relaxed(&firing->serial)) < 0))
            return false;
    }
    qsort(census->living.items, census->living.count, sizeof(uint64_t), compare_serials);
    return true;
}

static bool has_thread_arrays(const struct dif_program *program)
{
    for (size_t i = 0; i < program->variables.count; i++)
        if (program->variables.items[i].scope == DIF_SCOPE_THREAD &&
            program->variables.items[i].keys.count > 0)
            return true;
    return false;
}

void machine_sweep(struct machine *machine)
{
    struct census census = {.last = load_acquire(&machine->control->thread_serial)};

    if (!machine->has_processes || census.last == machine->swept_serial ||
        !has_thread_arrays(machine->program))
        return;

    uint64_t start = clock_monotonic();
    if (start >= machine->sweep_due && take_census(machine, &census)) {
        dynamic_sweep(machine->firing, has_ended, &census);
        machine->swept_serial = census.last;
        machine->sweep_due =
            start + LEAST_INTERVAL + (clock_monotonic() - start) * INTERVAL_PER_WORK;
    }
    vector_release(&census.living);
}
