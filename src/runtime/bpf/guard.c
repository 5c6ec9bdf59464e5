/*
 * The probe's side of runtime/bpf/guard.h. It runs in a sleepable program.
 */
#include "runtime/bpf/common.h"

#define GUARD_PATIENCE UINT64_C(2000000000) /* nanoseconds */

enum {
    SHARES_MEMORY = 0x100, /* these two are clone's flags */
    IS_THREAD = 0x10000,
    CALL_CLONE = 56,
    CALL_FORK = 57,
    CALL_VFORK = 58,
    CALL_EXECVE = 59,
    CALL_EXECVEAT = 322,
    CALL_CLONE3 = 435,
    NO_GUARD = -1,
};

#define PLACE(ticket)                                                              \
    ((uint64_t *)memory_at(ALIGNED(offsetof(struct ebpf_control, waiting.places) + \
                                       ebpf_place_of(ticket) * sizeof(uint64_t),   \
                                   uint64_t)))

static int guard_of_call(uint32_t number)
{
    if (number == CALL_EXECVE || number == CALL_EXECVEAT)
        return EBPF_GUARD_EXEC;
    if (number == CALL_FORK || number == CALL_VFORK)
        return number == CALL_FORK ? EBPF_GUARD_FORK : EBPF_GUARD_VFORK;
    if (number == CALL_CLONE)
        return EBPF_GUARD_CLONE;
    return number == CALL_CLONE3 ? EBPF_GUARD_CLONE3 : NO_GUARD;
}

static int choose_guard(int guard, uint64_t first, uint64_t second, bool goes_by_memory)
{
    uint64_t already_probed = goes_by_memory ? SHARES_MEMORY : IS_THREAD;

    if (guard == EBPF_GUARD_SYSCALL_FUNCTION) {
        guard = guard_of_call((uint32_t)first);
        first = second;
    }
    if (guard == EBPF_GUARD_CLONE3)
        bpf_probe_read_user(&first, sizeof(first), (void *)first);
    if (guard == EBPF_GUARD_CLONE || guard == EBPF_GUARD_CLONE3)
        return first & already_probed ? NO_GUARD : EBPF_GUARD_FORK;
    if (guard == EBPF_GUARD_VFORK)
        return goes_by_memory ? NO_GUARD : EBPF_GUARD_FORK;
    return guard;
}

/* BPF cannot sleep; but before it reads a page, this helper gives up the CPU if another wants it.
 */
ENTRY give_way(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    uint64_t code =
        kernel_word((uint64_t)bpf_task_pt_regs(task) + ARCH_SAVED_PC * sizeof(uint64_t));
    uint8_t byte;

    return (uint64_t)bpf_copy_from_user_task(&byte, sizeof(byte), (void *)code, task, 0);
}

ENTRY wait_for_dowse(uint64_t ticket, uint64_t deadline)
{
    while (*(volatile uint64_t *)PLACE(ticket) - ticket < EBPF_TICKET_DONE &&
           bpf_ktime_get_ns() < deadline)
        give_way();
    return 0;
}

/*
 * `first` and `second` are the argument registers. A perf event goes by memory: it fires in a child
 * that shares its process's, so that child needs none of its own. A link goes by process.
 */
ENTRY run_guard(uint64_t cookie, uint64_t first, uint64_t second, uint64_t goes_by_memory)
{
    int guard = choose_guard((int)cookie, first, second, goes_by_memory);

    if (guard == NO_GUARD || CONTROL->halted)
        return 0;

    uint64_t ids = current_ids();
    uint64_t ticket = __sync_add_and_fetch(&CONTROL->waiting.last_ticket, EBPF_TICKET_STEP);
    struct ebpf_guard_request request = {ticket, (uint32_t)guard, (int32_t)(cookie >> 32),
                                         (int32_t)(ids >> 32), (int32_t)ids};
    bool waits = !CONTROL->waiting.is_unattended;

    *PLACE(ticket) = ticket;
    if (bpf_ringbuf_output(BOUND(EBPF_REQUESTS), &request, sizeof(request), BPF_RB_FORCE_WAKEUP) ==
            0 &&
        waits)
        wait_for_dowse(ticket, bpf_ktime_get_ns() + GUARD_PATIENCE);

    uint64_t state =
        __sync_val_compare_and_swap(PLACE(ticket), ticket, ticket + EBPF_TICKET_DONE) - ticket;

    if (state == EBPF_TICKET_DONE)
        return 0;
    CONTROL->waiting.is_unattended = true;
    return count_drop(DROP_REQUEST);
}
