#include "engine/kernel/events.h"

#include <dowse/tracepoint/layout.h>

#include "engine/kernel/registers.h"
#include "engine/kernel/uprobe_link.h"

/* Sites that run one program. */
struct site_group {
    uint32_t event_room; /* 0 unless a clause reads the event's fields */
    struct uprobe_batch batch;
};

/* See <dowse/tracepoint/layout.h>. An event that is not copied has no size, so its fields fault. */
static void describe_event(struct ebpf_code *code, unsigned usage, void *context)
{
    const struct site_group *group = context;
    uint32_t done = ebpf_labels(code, 1);

    (void)usage;
    registers_copy_arguments(code);
    if (!group->event_room)
        return;
    ebpf_load(code, WORD_SIZE, BPF_REG_8, EBPF_CONTEXT, PT_REGISTER(ARCH_EVENT_SIZE));
    ebpf_jump_constant(code, BPF_JGT, BPF_REG_8, (int32_t)group->event_room, done);
    ebpf_alu(code, BPF_MOV, BPF_REG_1, EBPF_FIRING);
    ebpf_alu_constant(code, BPF_ADD, BPF_REG_1, EBPF_AT(event));
    ebpf_alu(code, BPF_MOV, BPF_REG_2, BPF_REG_8);
    ebpf_load(code, WORD_SIZE, BPF_REG_3, EBPF_CONTEXT, PT_REGISTER(ARCH_EVENT_FIELDS));
    ebpf_call_helper(code, BPF_FUNC_probe_read_user);
    ebpf_jump_constant(code, BPF_JNE, BPF_REG_0, 0, done);
    ebpf_store(code, sizeof(uint32_t), EBPF_FIRING, EBPF_AT(event_size), BPF_REG_8);
    ebpf_bind(code, done);
}

/* An event's uprobe follows its slots, and so leaves them all to other tracers. */
static int add_sites(struct uprobe_batch *batch, const struct probe *probe)
{
    static const uint8_t slot[] = {DOWSE_TP_SLOT_CODE};
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < probe->address_count; i++)
        rc = uprobe_batch_add(batch,
                              (struct uprobe){probe,
                                              probe->addresses[i] + DOWSE_TP_SLOTS * sizeof(slot),
                                              probe->points[i].semaphore, batch->probes.count},
                              probe);
    return rc;
}

int attach_events(struct attacher *attacher, const demand_list *demands, struct error *err)
{
    struct site_group groups[] = {{.event_room = 0}, {.event_room = attacher->event_size}};
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < demands->count; i++) {
        const struct demand *demand = &demands->items[i];

        if (demand->probe->is_event &&
            add_sites(&groups[demand->reads_event].batch, demand->probe) < 0)
            rc = error_no_memory(err);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(groups); i++) {
        groups[i].batch.site.describe = describe_event;
        groups[i].batch.site.context = &groups[i];
        if (rc == 0)
            rc = uprobe_batch_attach(attacher, &groups[i].batch, err);
        uprobe_batch_release(&groups[i].batch);
    }
    return rc;
}
