/*
 * Clause-local variables, the pairing of returns with entries, and ERROR.
 */
#include "runtime/bpf/common.h"

static void start_probe(uint64_t slot, uint64_t probe)
{
    const struct ebpf_probe *about = memory_at(probe);
    struct ebpf_firing *firing = FIRING;

    firing->progress.probe = (uint32_t)probe;
    firing->progress.next = (uint32_t)(probe + sizeof(*about));
    firing->progress.enabling = about->enablings[0];
    firing->progress.id = about->id;
    firing->progress.loops_left = CONTROL->loop_limit;
    firing->regions[REGION_NAMES] = about->names;
}

ENTRY clear_locals(uint64_t slot)
{
    struct ebpf_span locals = FIRING->regions[REGION_LOCAL];

    return zero_bytes(locals.offset, locals.size);
}

struct call_key {
    uint64_t thread;
    uint64_t task;
    uint64_t call;
};

_Static_assert(sizeof(struct call_key) == EBPF_CALL_KEY_SIZE, "the map is made for it");

static struct call_key call_key(uint64_t slot)
{
    return (struct call_key){bpf_get_current_pid_tgid(), bpf_get_current_task(), FIRING->call};
}

/* The map forgets the oldest entries, so calls that never return take no room for long. */
ENTRY keep_entry(uint64_t slot)
{
    struct call_key key = call_key(slot);
    uint64_t now = firing_time(slot);
    struct ebpf_firing *firing = FIRING;

    firing->entry.timestamp = now;
    __builtin_memcpy(firing->entry.arguments, firing->arguments, sizeof(firing->arguments));
    if (firing->stack_arguments) {
        read_foreign(&firing->entry.arguments[ARGUMENT_REGISTERS], firing->stack_arguments,
                     (EBPF_ARGUMENTS - ARGUMENT_REGISTERS) * sizeof(uint64_t));
    }
    if (bpf_map_update_elem(BOUND(EBPF_CALLS), &key, &FIRING->entry, BPF_ANY) < 0)
        count_drop(DROP_CALL);
    return 0;
}

ENTRY take_entry(uint64_t slot)
{
    struct call_key key = call_key(slot);
    const struct ebpf_entry *entry = bpf_map_lookup_elem(BOUND(EBPF_CALLS), &key);

    if (!entry)
        return 0;
    FIRING->entry = *entry;
    FIRING->has_entry = true;
    return (uint64_t)bpf_map_delete_elem(BOUND(EBPF_CALLS), &key);
}

/* ERROR interrupts a firing, whose later clauses then go on with their own arguments. */
ENTRY begin_error(uint64_t slot, uint64_t probe, uint64_t clause)
{
    struct ebpf_firing *firing = FIRING;

    firing->saved_progress = firing->progress;
    __builtin_memcpy(firing->saved_arguments, firing, sizeof(firing->saved_arguments));
    __builtin_memset(firing, 0, sizeof(firing->saved_arguments));
    firing->arguments[1] = PROBE->id;
    firing->arguments[2] = clause;
    firing->arguments[3] = firing->fault_instruction * sizeof(uint32_t);
    firing->arguments[4] = firing->fault;
    firing->arguments[5] = firing->fault_value;
    firing->fault = FAULT_NONE;
    start_probe(slot, probe);
    return 0;
}

ENTRY end_error(uint64_t slot)
{
    struct ebpf_firing *firing = FIRING;

    firing->progress = firing->saved_progress;
    __builtin_memcpy(firing, firing->saved_arguments, sizeof(firing->saved_arguments));
    firing->regions[REGION_NAMES] = PROBE->names;
    return 0;
}

_Static_assert(offsetof(struct ebpf_firing, stack_arguments) == EBPF_ARGUMENTS * sizeof(uint64_t),
               "it is saved with the arguments");
