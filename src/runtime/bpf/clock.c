/*
 * vtimestamp: the time that a thread has spent on a CPU.
 *
 * The scheduler's own total moves only at ticks and switches. So a program on sched_switch starts a
 * clock for each CPU from that total, and the clock then follows CLOCK_MONOTONIC. It can run ahead
 * of the total, which leaves out the time that a hypervisor steals. A thread that has read the
 * clock therefore keeps its last value in a note, and never sees it go back.
 */
#include "runtime/bpf/common.h"

enum {
    TASK_IS_DEAD = 0x80,
    CLOCK_READS = 3, /* a probe in a program may be preempted as it reads */
};

static uint64_t scheduler_total(uint64_t task)
{
    return kernel_word(task + CONTROL->offsets.task_run_time);
}

static void keep_clock(uint64_t task, uint64_t time)
{
    bpf_map_update_elem(BOUND(EBPF_NOTES), &(struct ebpf_thread_key){.task = task},
                        &(struct ebpf_note){.time = time}, BPF_ANY);
}

ENTRY start_clock(uint64_t task, uint64_t now)
{
    uint64_t total = scheduler_total(task);
    const struct ebpf_note *note =
        bpf_map_lookup_elem(BOUND(EBPF_NOTES), &(struct ebpf_thread_key){.task = task});

    if (note && note->time > total)
        total = note->time;

    struct ebpf_cpu *cpu = this_cpu();

    cpu->task = task;
    cpu->clock_offset = total - now;
    cpu->clock_was_read = false;
    return 0;
}

/* dowse runs this once on each CPU, for a thread that may never be switched out. */
ENTRY start_current_clock(void)
{
    uint64_t task = bpf_get_current_task();

    return this_cpu()->task == task ? 0 : start_clock(task, bpf_ktime_get_ns());
}

/* It takes the arguments of sched_switch. */
ENTRY switch_clock(uint64_t is_preempted, uint64_t last, uint64_t next, uint64_t last_state)
{
    uint64_t now = bpf_ktime_get_ns();
    struct ebpf_cpu *cpu = this_cpu();

    (void)is_preempted;
    cpu->last_task = cpu->task == last ? last : 0;
    cpu->last_clock = now + cpu->clock_offset;
    cpu->last_task_ended = last_state & TASK_IS_DEAD;
    if (cpu->last_task_ended)
        bpf_map_delete_elem(BOUND(EBPF_NOTES), &(struct ebpf_thread_key){.task = last});
    else if (cpu->clock_was_read)
        keep_clock(last, cpu->last_clock);
    return start_clock(next, now);
}

uint64_t thread_clock(void)
{
    uint64_t task = bpf_get_current_task();
    volatile struct ebpf_cpu *cpu = this_cpu();
    uint64_t time = 0;

    /* A probe such as sched:::off-cpu fires in a thread whose clock has just been stopped. */
    if (cpu->task != task && cpu->last_task == task) {
        if (!cpu->last_task_ended)
            keep_clock(task, cpu->last_clock);
        return cpu->last_clock;
    }
    if (cpu->task != task)
        return scheduler_total(task);
#pragma unroll
    for (int i = 0; i < CLOCK_READS; i++) {
        uint64_t offset = cpu->clock_offset;

        cpu->clock_was_read = true;
        time = bpf_ktime_get_ns() + offset;
        if (cpu->clock_offset == offset)
            break;
    }
    return time;
}
