/*
 * Times a wait that one kernel event begins and another ends, such as one for a lock.
 */
#include "runtime/bpf/common.h"

/* A wait may begin several times. It keeps the first time, and the bits that all details share. */
ENTRY begin_wait(uint64_t owner, uint64_t subject, uint64_t detail)
{
    struct ebpf_thread_key key = {bpf_get_current_task(), owner, subject};
    struct ebpf_note *note = bpf_map_lookup_elem(BOUND(EBPF_NOTES), &key);
    struct ebpf_note fresh = {bpf_ktime_get_ns(), (uint8_t)detail};

    if (note)
        note->detail &= detail;
    else if (bpf_map_update_elem(BOUND(EBPF_NOTES), &key, &fresh, BPF_ANY) < 0)
        count_drop(DROP_MISSED);
    return 0;
}

/* Returns the wait's nanoseconds and its detail, or 0 if none has begun. */
ENTRY end_wait(uint64_t owner, uint64_t subject)
{
    struct ebpf_thread_key key = {bpf_get_current_task(), owner, subject};
    const struct ebpf_note *note = bpf_map_lookup_elem(BOUND(EBPF_NOTES), &key);

    if (!note)
        return 0;

    uint64_t wait = (bpf_ktime_get_ns() - note->time) << EBPF_WAIT_DETAIL_BITS | note->detail;

    bpf_map_delete_elem(BOUND(EBPF_NOTES), &key);
    return wait;
}
