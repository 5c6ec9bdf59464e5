/*
 * timers.c - profile-N, as a clock event on each CPU.
 */
#include "engine/kernel/timers.h"

#include <bpf/libbpf.h>

#include "engine/kernel/misses.h"
#include "engine/kernel/registers.h"

/* arg0 is where the kernel was interrupted, and arg1 where a program was; the other is 0. */
static void describe_sample(struct ebpf_code *code, unsigned usage, void *context)
{
    uint32_t in_program = ebpf_labels(code, 2);
    uint32_t done = in_program + 1;

    (void)usage;
    (void)context;
    ebpf_load(code, WORD_SIZE, BPF_REG_0, EBPF_CONTEXT, PT_IP);
    ebpf_jump_constant(code, BPF_JSGE, BPF_REG_0, 0, in_program);
    ebpf_store(code, WORD_SIZE, EBPF_FIRING, argument_at(0), BPF_REG_0);
    ebpf_goto(code, done);
    ebpf_bind(code, in_program);
    ebpf_store(code, WORD_SIZE, EBPF_FIRING, argument_at(1), BPF_REG_0);
    ebpf_bind(code, done);
}

static void select_sample(struct ebpf_code *code, uint32_t ignore, void *context)
{
    (void)ignore;
    (void)context;
    ebpf_site_call(code, "take_sample");
    ebpf_set(code, BPF_REG_0, 0);
}

int link_software_event(struct attacher *attacher, enum perf_sw_ids kind, uint64_t period,
                        int program, struct error *err)
{
    struct perf_event_attr event = {
        .type = PERF_TYPE_SOFTWARE, .config = kind, .sample_period = period};
    int cpu_count = libbpf_num_possible_cpus();

    for (int cpu = 0; cpu < cpu_count; cpu++) {
        int rc = attacher_link_event(attacher, &event, -1, cpu, program, 0, err);
        bool is_offline = rc == -ENODEV;

        if (rc < 0 && !is_offline) {
            error_prefix(err, "a perf event on CPU %d", cpu);
            return rc;
        }
    }
    return 0;
}

static int attach_timer(struct attacher *attacher, const struct probe *probe, struct error *err)
{
    static const struct ebpf_site site = {.name = "dowse_profile",
                                          .type = BPF_PROG_TYPE_PERF_EVENT,
                                          .select = select_sample,
                                          .describe = describe_sample};
    int program = attacher_load(attacher, &site, &probe, 1, err);
    int rc = program < 0 ? program
                         : link_software_event(attacher, PERF_COUNT_SW_CPU_CLOCK,
                                               (uint64_t)probe->period, program, err);

    return rc < 0 ? rc
                  : misses_watch_samples(
                        attacher, attacher->links.items[attacher->links.count - 1].descriptor, err);
}

int attach_timers(struct attacher *attacher, const demand_list *demands, struct error *err)
{
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < demands->count; i++)
        rc = attach_timer(attacher, demands->items[i].probe, err);
    return rc;
}
