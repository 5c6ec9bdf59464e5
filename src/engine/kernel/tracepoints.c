/*
 * tracepoints.c - attaches to tracepoints through perf events, which give the formatted fields.
 */
#include <string.h>

#include "engine/kernel/attacher.h"
#include "engine/kernel/misses.h"
#include "engine/kernel/registers.h"
#include "engine/kernel/resumers.h"
#include "providers/kernel/tracepoint.h"

/* A number's value; for anything else, the address of the field. */
static void describe_argument(struct ebpf_code *code, const struct argument *field, int16_t to)
{
    int16_t offset = (int16_t)(EBPF_AT(event) + (int)field->event_offset);
    unsigned size = (unsigned)type_size(field->type);

    if (field->place == ARGUMENT_LOCATED_IN_EVENT) {
        ebpf_load(code, sizeof(uint16_t), BPF_REG_1, EBPF_FIRING, offset);
        ebpf_set(code, BPF_REG_0, address_make(REGION_EVENT, 0));
        ebpf_alu(code, BPF_ADD, BPF_REG_0, BPF_REG_1);
    } else if (type_is_integer(field->type) || type_kind(field->type) == TYPE_POINTER) {
        ebpf_load(code, size, BPF_REG_0, EBPF_FIRING, offset);
        if (type_is_signed(field->type))
            ebpf_extend(code, size, BPF_REG_0);
    } else {
        ebpf_set(code, BPF_REG_0, address_make(REGION_EVENT, field->event_offset));
    }
    ebpf_store(code, WORD_SIZE, EBPF_FIRING, to, BPF_REG_0);
}

/* The kernel builds each event in a buffer of the greatest size, so reading past one is safe. */
static void describe_event(struct ebpf_code *code, unsigned usage, void *context)
{
    const struct tracepoint *tracepoint = context;
    const struct signature *signature = &tracepoint->signature;

    if (!(usage & (EBPF_READS_ARGUMENTS | DIF_USES_EVENT)))
        return;
    ebpf_alu(code, BPF_MOV, BPF_REG_1, EBPF_FIRING);
    ebpf_alu_constant(code, BPF_ADD, BPF_REG_1, EBPF_AT(event));
    ebpf_set(code, BPF_REG_2, tracepoint->size);
    ebpf_alu(code, BPF_MOV, BPF_REG_3, EBPF_CONTEXT);
    ebpf_call_helper(code, BPF_FUNC_probe_read_kernel);
    ebpf_store_constant(code, sizeof(uint32_t), EBPF_FIRING, EBPF_AT(event_size),
                        (int32_t)signature->event_size);
    for (uint32_t i = 0; i < signature->numbered_count && i < EBPF_ARGUMENTS; i++)
        if (usage & EBPF_READS_ARGUMENTS)
            describe_argument(code, &signature->numbered[i], argument_at(i));
}

static int link_tracepoint(struct attacher *attacher, const struct probe *probe, int program,
                           size_t index, struct error *err)
{
    int rc = tracepoint_find_id(attacher->kernel, probe->module, probe->name, err);

    /* The program runs on every CPU, whichever one the event is for. */
    if (rc >= 0) {
        struct perf_event_attr event = {.type = PERF_TYPE_TRACEPOINT, .config = (uint32_t)rc};

        rc = attacher_link_event(attacher, &event, -1, 0, program, index, err);
    }
    if (rc == 0)
        rc = misses_watch_tracepoint(attacher, probe->name, err);
    return attacher_skip(attacher, probe, rc, err);
}

static bool begins_system_call(const struct probe *probe)
{
    return strcmp(probe->module, SYSTEM_CALL_EVENTS) == 0 &&
           strncmp(probe->name, "sys_enter", strlen("sys_enter")) == 0;
}

static bool is_in_locking_code(const struct probe *probe)
{
    return strcmp(probe->module, "lock") == 0;
}

static int attach_reader(struct attacher *attacher, const struct probe *probe,
                         uint32_t waiting_list, struct error *err)
{
    const struct tracepoint *tracepoint;
    int rc = tracepoint_find(attacher->kernel, probe->module, probe->name, &tracepoint, err);

    if (rc < 0)
        return rc;

    struct ebpf_site site = {.name = "dowse_sdt",
                             .type = BPF_PROG_TYPE_TRACEPOINT,
                             .describe = describe_event,
                             .context = (void *)tracepoint,
                             .waiting_list = waiting_list,
                             .parks = waiting_list && begins_system_call(probe),
                             .runs_alone = is_in_locking_code(probe)};
    int program = attacher_load(attacher, &site, &probe, 1, err);

    return program < 0 ? program : link_tracepoint(attacher, probe, program, 0, err);
}

/* Probes that read nothing of their events share one program. */
static int attach_others(struct attacher *attacher, const probe_vector *probes, struct error *err)
{
    static const struct ebpf_site site = {
        .name = "dowse_sdt", .type = BPF_PROG_TYPE_TRACEPOINT, .select = select_by_cookie};
    int program = attacher_load(attacher, &site, probes->items, probes->count, err);
    int rc = program < 0 ? program : 0;

    for (size_t i = 0; rc == 0 && i < probes->count; i++)
        rc = link_tracepoint(attacher, probes->items[i], program, i, err);
    return rc;
}

int attach_tracepoints(struct attacher *attacher, const demand_list *demands, struct error *err)
{
    int waiting_list = attach_resumers(attacher, demands, begins_system_call, err);
    int rc = waiting_list < 0 ? waiting_list : 0;
    probe_vector others = {0};

    for (size_t i = 0; rc == 0 && i < demands->count; i++) {
        if (demands->items[i].reads_event || is_in_locking_code(demands->items[i].probe))
            rc = attach_reader(attacher, demands->items[i].probe, (uint32_t)waiting_list, err);
        else if (vector_push(&others, demands->items[i].probe) < 0)
            rc = error_no_memory(err);
    }
    if (rc == 0 && others.count > 0)
        rc = attach_others(attacher, &others, err);
    vector_release(&others);
    return rc;
}
