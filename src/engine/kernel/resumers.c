#include "engine/kernel/resumers.h"

#include <bpf/bpf.h>

#include "engine/kernel/timers.h"

/* The kernel counts a page fault once it has mapped the page, and in the thread that took it. */
static int attach_to_faults(struct attacher *attacher, uint32_t list, const probe_vector *by_id,
                            struct error *err)
{
    const struct ebpf_site site = {.name = "dowse_resume",
                                   .type = BPF_PROG_TYPE_PERF_EVENT,
                                   .waiting_list = list,
                                   .parks = true,
                                   .resumes = true};
    int program = attacher_load(attacher, &site, by_id->items, by_id->count, err);
    int rc = program;

    if (rc >= 0)
        rc = link_software_event(attacher, PERF_COUNT_SW_PAGE_FAULTS_MIN, 1, program, err);
    if (rc >= 0)
        rc = link_software_event(attacher, PERF_COUNT_SW_PAGE_FAULTS_MAJ, 1, program, err);
    return rc;
}

static int attach_to_returns(struct attacher *attacher, uint32_t list, const probe_vector *by_id,
                             struct error *err)
{
    const struct ebpf_site site = {.name = "dowse_resume",
                                   .type = BPF_PROG_TYPE_RAW_TRACEPOINT,
                                   .waiting_list = list,
                                   .resumes = true,
                                   .skipped_frames = TRACER_FRAMES};
    int program = attacher_load(attacher, &site, by_id->items, by_id->count, err);

    return program < 0 ? program
                       : attacher_keep(attacher, bpf_raw_tracepoint_open("sys_exit", program), err);
}

static int add_by_id(probe_vector *by_id, const struct probe *probe)
{
    while (by_id->count <= probe->id)
        if (vector_push(by_id, NULL) < 0)
            return -ENOMEM;
    by_id->items[probe->id] = probe;
    return 0;
}

int attach_resumers(struct attacher *attacher, const demand_list *demands, entry_test *is_entry,
                    struct error *err)
{
    probe_vector by_id = {0};
    uint32_t list = 0;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < demands->count; i++) {
        const struct probe *probe = demands->items[i].probe;

        if (!is_entry(probe))
            continue;
        if (add_by_id(&by_id, probe) < 0)
            rc = error_no_memory(err);
        if (ebpf_machine_follows_pointers(attacher->machine, probe))
            list = probe->in_kernel.source;
    }
    if (rc == 0 && list)
        rc = attach_to_returns(attacher, list, &by_id, err);
    if (rc == 0 && list)
        rc = attach_to_faults(attacher, list, &by_id, err);
    vector_release(&by_id);
    return rc < 0 ? rc : (int)list;
}
