/*
 * fire.c - what happens when a thread reaches a hook.
 */
#include "agent/agent.h"
#include "agent/calls.h"
#include "agent/guard.h"
#include "agent/threads.h"
#include "arch/arch.h"
#include "builtins/builtin.h"
#include "dif/run.h"
#include "dif/usage.h"
#include "runtime/record.h"

/* A firing's own frames reach at least this far below the program's stack pointer. */
enum {
    HOOK_FRAME_SIZE = 256
};

static void read_floats(uint64_t *words)
{
#pragma GCC unroll 8
    for (unsigned i = 0; i < FLOAT_WORDS; i++)
        words[i] = system_vector_register(i);
}

static uint64_t saved_register(const struct cpu_registers *cpu, unsigned number)
{
    return ((const uint64_t *)cpu)[arch_saved_index(number)];
}

static void copy_argument_registers(uint64_t *words, const struct cpu_registers *cpu)
{
    static const uint8_t numbers[ARGUMENT_REGISTERS] = ARCH_FUNCTION_ARGUMENTS;

#pragma GCC unroll 6
    for (unsigned i = 0; i < ARGUMENT_REGISTERS; i++)
        words[i] = saved_register(cpu, numbers[i]);
}

static void run_probes(struct firing *firing, const struct site_probes *probes, unsigned usage)
{
    if (usage & DIF_USES_FLOATS)
        read_floats(firing->floats);
    for (uint32_t i = 0; i < probes->count; i++)
        dif_run_probe(firing, &probes->items[i]);
}

/* The caller's stack may end before the last of these words, and then no argument is there. */
static void keep_stack_words(struct firing *firing, uint64_t *words)
{
    uint64_t count = ARGUMENT_WORDS - ARGUMENT_REGISTERS;

    if (firing_try_read(firing, words, firing->stack_arguments, count * sizeof(*words)))
        return;
    for (uint64_t i = 0; i < count; i++)
        if (!firing_try_read(firing, &words[i], firing->stack_arguments + i * sizeof(*words),
                             sizeof(*words)))
            words[i] = 0;
}

static void at_entry(struct firing *firing, const struct site *site)
{
    firing->stack_arguments = firing->stack_pointer + sizeof(uint64_t);
    if (site->probes.count) {
        copy_argument_registers(firing->arguments, firing->cpu);
        run_probes(firing, &site->probes, site->usage);
    }
    if (!site->paired)
        return;

    struct entry_values *values = calls_values(calls_enter(firing, site));

    if (site->return_usage & DIF_USES_ENTRY_WORDS) {
        keep_stack_words(firing, values->words + ARGUMENT_REGISTERS);
        read_floats(values->words + ARGUMENT_WORDS);
    }
    if (site->return_usage & (DIF_USES_ENTRY_REGISTERS | DIF_USES_ENTRY_WORDS))
        copy_argument_registers(values->words, firing->cpu);
    if (site->return_usage & DIF_USES_ENTRY_TIMESTAMP)
        values->timestamp = firing_timestamp(firing);
}

static void fire_return(struct firing *firing, const struct site *site, const struct site *entry,
                        const struct entry_values *values)
{
    bool has_result = site->kind == SITE_RETURN;

    /* A function that this one jumped to has no offset in it. */
    firing->arguments[0] = site->owner == entry ? site->offset : UINT64_MAX;
    firing->arguments[1] = has_result ? saved_register(firing->cpu, ARCH_RESULT) : 0;
    firing->arguments[2] = has_result ? saved_register(firing->cpu, ARCH_SECOND_RESULT) : 0;
    for (int i = 3; i < FIRING_ARGUMENTS; i++)
        firing->arguments[i] = 0;
    firing->entry = values;
    firing->lacks_result = !has_result;
    run_probes(firing, &entry->returns, entry->return_usage);
    firing->lacks_result = false;
}

static void at_return(struct firing *firing, const struct site *site)
{
    const struct site *owner = site->owner;
    const struct entry_values *values = NULL;
    const struct site *entry = calls_leave(firing, &values);

    firing->stack_arguments = 0;
    if (owner && owner->self_contained && entry != owner)
        fire_return(firing, site, owner, NULL);
    for (; entry; entry = calls_leave(firing, &values))
        fire_return(firing, site, entry, values);
}

static void at_point(struct firing *firing, const struct site *site)
{
    firing->stack_arguments = 0;
    firing->is_at_point = true;
    firing->event =
        site->is_event ? (const uint8_t *)saved_register(firing->cpu, ARCH_EVENT_FIELDS) : NULL;
    firing->event_size =
        site->is_event ? (uint32_t)saved_register(firing->cpu, ARCH_EVENT_SIZE) : 0;
    copy_argument_registers(firing->arguments, firing->cpu);
    run_probes(firing, &site->probes, site->usage);
    firing->is_at_point = false;
    firing->event = NULL;
}

/*
 * A thread is already firing either because this is a signal handler, or because a handler left by
 * longjmp and the firing will never end. It has been left if its frames are where ours are now.
 */
static bool was_abandoned(const struct firing *firing, uint64_t stack_pointer)
{
    return firing->stack_pointer - stack_pointer + HOOK_FRAME_SIZE < 2 * HOOK_FRAME_SIZE;
}

static bool has_clauses(const struct site *site)
{
    return site->probes.count || site->kind == SITE_RETURN || site->kind == SITE_TAIL_UNKNOWN;
}

static void dispatch(struct firing *firing, const struct site *site)
{
    switch (site->kind) {
    case SITE_ENTRY:
        at_entry(firing, site);
        break;
    case SITE_RETURN:
    case SITE_TAIL_UNKNOWN:
        at_return(firing, site);
        break;
    case SITE_TAIL_CALL:
        calls_mark_jump(firing);
        break;
    case SITE_POINT:
        at_point(firing, site);
        break;
    default:
        break;
    }
}

static void fire(struct firing *firing, const struct cpu_registers *cpu, const struct site *site)
{
    uint64_t stack_pointer = (uintptr_t)(cpu + 1) + HOOK_STACK_OFFSET;
    const struct control *control = firing->environment->control;

    if (firing->stack_pointer) {
        if (!was_abandoned(firing, stack_pointer)) {
            if (has_clauses(site) && load_relaxed(&control->table))
                firing_drop(firing, DROP_NESTED);
            return;
        }
        firing_drop(firing, DROP_NESTED);
        firing->timestamp = 0;
        firing->fault = FAULT_NONE;
        firing->is_at_point = firing->lacks_result = false;
    }
    store_relaxed(&firing->stack_pointer, stack_pointer);
    compiler_barrier();
    firing->table = load_acquire(&control->table);
    if (firing->table && !environment_is_stopped(firing->environment)) {
        firing->cpu = cpu;
        firing->pc = site->address;
        dispatch(firing, site);
    }
    store_relaxed(&firing->timestamp, 0);
    store_release(&firing->stack_pointer, 0);
}

void agent_fire(const struct cpu_registers *cpu, const struct site *site,
                struct agent_process *process)
{
    struct control *control = process->environment.control;
    bool full = false;

    if (site->kind >= SITE_SYSTEM_CALL) {
        guard_system_call(process, site, cpu);
        return;
    }

    struct firing *firing = threads_find(process, &full);

    if (!firing) {
        if (full && has_clauses(site) && load_relaxed(&control->table))
            __atomic_fetch_add(&control->drops[DROP_THREAD], 1, __ATOMIC_RELAXED);
        if (full && site->is_loader)
            guard_loader(process, NULL);
        return;
    }
    fire(firing, cpu, site);
    if (firing->pending_signals && !firing->stack_pointer)
        builtin_send_signals(__atomic_exchange_n(&firing->pending_signals, 0, __ATOMIC_RELAXED));
    if (site->is_loader)
        guard_loader(process, firing);
}

void agent_fault(struct firing *firing, uint32_t index)
{
    firing->enabling = &firing->probe->enablings[index];
    firing->cpu = NULL;
    dif_handle_fault(firing);
    store_relaxed(&firing->timestamp, 0);
}

void agent_record(struct firing *firing, uint32_t index)
{
    firing->enabling = &firing->probe->enablings[index];
    record_begin(firing);
    record_finish(firing);
}
