/*
 * Lets a firing at a system call's entry wait for a page of the program's.
 *
 * A probe there cannot take a page fault, so it cannot read a string that the program has not yet
 * touched. But the call is about to read that string itself. So the firing is parked: its slot is
 * copied into a map, and its clauses stop. It is resumed, at the instruction that failed, after the
 * thread's next page fault; or, for the last time, when the call returns.
 */
#include "runtime/bpf/common.h"

enum {
    MAPPING_READS = 1
};

static struct ebpf_thread_key parking_key(uint64_t list)
{
    return (struct ebpf_thread_key){bpf_get_current_task(), list, bpf_get_current_pid_tgid()};
}

static uint64_t current_memory(void)
{
    return kernel_word(bpf_get_current_task() + CONTROL->offsets.task_memory);
}

ENTRY is_mapped(uint64_t slot, uint64_t address)
{
    uint64_t mapping = find_mapping(slot, address);

    return address >= kernel_word(mapping + CONTROL->offsets.mapping_start) &&
           address < kernel_word(mapping + CONTROL->offsets.mapping_end) &&
           kernel_word(mapping + CONTROL->offsets.mapping_flags) & MAPPING_READS;
}

/* Follows a fault. Returns true, with the fault cleared, if the firing has been parked. */
ENTRY park_firing(uint64_t slot, uint64_t list)
{
    struct ebpf_thread_key key = parking_key(list);
    uint64_t memory = current_memory();

    if (FIRING->fault != FAULT_BAD_ADDRESS || !FIRING->resume_at ||
        !is_mapped(slot, FIRING->fault_value))
        return false;
    firing_time(slot);
    FIRING->resume_memory = memory;
    if (bpf_map_update_elem(BOUND(EBPF_PARKED), &key, FIRING, BPF_NOEXIST) < 0)
        return false;
    __sync_fetch_and_add(&CONTROL->parked_firings, 1);
    FIRING->fault = FAULT_NONE;
    FIRING->progress.enabling.position = 0;
    return true;
}

/* Returns the id of the probe whose firing this thread has parked, or 0. */
ENTRY find_parked(uint64_t list)
{
    struct ebpf_thread_key key = parking_key(list);
    const struct ebpf_firing *parked = bpf_map_lookup_elem(BOUND(EBPF_PARKED), &key);

    return parked ? parked->progress.id : 0;
}

/* The firing has been started for the same probe, but in another slot and another program. */
ENTRY resume_firing(uint64_t slot, uint64_t list)
{
    const uint64_t rest = offsetof(struct ebpf_firing, speculating);
    struct ebpf_thread_key key = parking_key(list);
    uint64_t memory = current_memory();
    const struct ebpf_firing *parked = bpf_map_lookup_elem(BOUND(EBPF_PARKED), &key);
    struct ebpf_firing *firing = FIRING;

    if (!parked) {
        firing->progress.enabling.position = 0;
        return 0;
    }
    bpf_probe_read_kernel(firing, offsetof(struct ebpf_firing, active), parked);
    bpf_probe_read_kernel(memory_at(slot + rest), SIZE(CONTROL->slot_size - rest),
                          &parked->speculating);
    firing->timestamp = parked->timestamp;
    firing->progress.loops_left = parked->progress.loops_left;
    firing->progress.next = firing->progress.probe + parked->progress.next - parked->progress.probe;
    firing->progress.enabling = *(struct ebpf_enabling *)memory_at(firing->progress.next);
    firing->cursors[EBPF_TO_RECORD].at =
        firing->record + parked->cursors[EBPF_TO_RECORD].at - parked->record;
    firing->regions[REGION_SCRATCH].size = parked->resume_scratch;
    firing->regions[REGION_EVENT].size = parked->regions[REGION_EVENT].size;
    /* After an exec the address is another program's, so the fault stands. */
    if (memory != parked->resume_memory)
        firing->fault = FAULT_BAD_ADDRESS;
    bpf_map_delete_elem(BOUND(EBPF_PARKED), &key);
    __sync_fetch_and_add(&CONTROL->parked_firings, UINT64_MAX);
    return 0;
}
