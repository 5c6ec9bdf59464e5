#include "engine/kernel/usdt.h"

#include <dowse/tracepoint/layout.h>
#include <string.h>

#include "engine/kernel/registers.h"
#include "engine/kernel/uprobe_link.h"
#include "symbols/space.h"
#include "types/signature.h"

/* Sites that run one program. */
struct site_group {
    struct probe_point point; /* the operands that are used; the rest are of size 0 */
    bool is_event;
    uint32_t event_room;           /* 0 unless a clause reads the event's fields */
    int32_t thread_pointer_offset; /* in struct task_struct */
    struct uprobe_batch batch;
};

typedef VECTOR(struct site_group) group_list;

static void add_register(struct ebpf_code *code, uint8_t name, int32_t scale)
{
    if (name == USDT_NO_REGISTER)
        return;
    ebpf_load(code, WORD_SIZE, BPF_REG_1, EBPF_CONTEXT,
              (int16_t)(name == USDT_RSP ? PT_SP : (name - USDT_FIRST_SAVED) * WORD_SIZE));
    ebpf_alu_constant(code, BPF_MUL, BPF_REG_1, scale);
    ebpf_alu(code, BPF_ADD, BPF_REG_0, BPF_REG_1);
}

static void emit_thread_pointer(struct ebpf_code *code, const struct site_group *group)
{
    ebpf_call_helper(code, BPF_FUNC_get_current_task);
    ebpf_alu(code, BPF_MOV, BPF_REG_3, BPF_REG_0);
    ebpf_alu_constant(code, BPF_ADD, BPF_REG_3, group->thread_pointer_offset);
    registers_read(code, BPF_FUNC_probe_read_kernel, WORD_SIZE);
}

/* Reads at the address in r0. If it cannot, it leaves that address, and jumps. */
static void emit_read(struct ebpf_code *code, unsigned size, uint32_t index, uint32_t failed)
{
    uint32_t was_read = ebpf_labels(code, 1);

    ebpf_store(code, WORD_SIZE, EBPF_FIRING, argument_at(index), BPF_REG_0);
    ebpf_alu(code, BPF_MOV, BPF_REG_3, BPF_REG_0);
    registers_read(code, BPF_FUNC_probe_read_user, size);
    ebpf_jump_constant(code, BPF_JEQ, BPF_REG_1, 0, was_read);
    ebpf_load(code, WORD_SIZE, BPF_REG_0, EBPF_FIRING, EBPF_AT(unread_arguments));
    ebpf_alu_constant(code, BPF_OR, BPF_REG_0, 1 << index);
    ebpf_store(code, WORD_SIZE, EBPF_FIRING, EBPF_AT(unread_arguments), BPF_REG_0);
    ebpf_goto(code, failed);
    ebpf_bind(code, was_read);
}

static void emit_operand(struct ebpf_code *code, const struct site_group *group, uint32_t index)
{
    const struct usdt_operand *operand = &group->point.operands[index];
    int32_t spare_bits = (WORD_SIZE - operand->size) * 8;
    uint32_t done = ebpf_labels(code, 1);

    if (operand->is_thread_local)
        emit_thread_pointer(code, group);
    else
        ebpf_set(code, BPF_REG_0, 0);
    ebpf_set(code, BPF_REG_1, (uint64_t)operand->displacement);
    ebpf_alu(code, BPF_ADD, BPF_REG_0, BPF_REG_1);
    add_register(code, operand->base, 1);
    add_register(code, operand->index, operand->scale);
    if (operand->kind != USDT_VALUE)
        emit_read(code, operand->size, index, done);
    ebpf_alu_constant(code, BPF_LSH, BPF_REG_0, spare_bits - operand->shift);
    ebpf_alu_constant(code, operand->is_signed ? BPF_ARSH : BPF_RSH, BPF_REG_0, spare_bits);
    ebpf_store(code, WORD_SIZE, EBPF_FIRING, argument_at(index), BPF_REG_0);
    ebpf_bind(code, done);
}

static void describe_operands(struct ebpf_code *code, unsigned usage, void *context)
{
    const struct site_group *group = context;

    (void)usage;
    for (uint32_t i = 0; i < POINT_OPERANDS; i++)
        if (group->point.operands[i].size)
            emit_operand(code, group, i);
}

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

static int keep_used_operands(const struct probe_point *point, unsigned usage,
                              struct probe_point *out, struct error *err)
{
    memset(out, 0, sizeof(*out));
    for (size_t i = 0; i < point->operand_count; i++) {
        const struct usdt_operand *operand = &point->operands[i];
        unsigned own_use = i < ARGUMENT_REGISTERS ? (unsigned)DIF_USES_ARGUMENT << i : 0;

        if (!(usage & (own_use | DIF_USES_ANY_ARGUMENT)))
            continue;
        if (operand->kind == USDT_UNKNOWN || operand->kind == USDT_VECTOR)
            return error_set(err, -ENOTSUP, "arg%zu is where a uprobe cannot read it", i);
        out->operands[i] = *operand;
    }
    return 0;
}

/* A probe cannot wait for a page, so dowse has the kernel map each one that it can foresee. */
static void touch_globals(struct space *space, const struct probe_point *point)
{
    for (size_t i = 0; i < POINT_OPERANDS; i++) {
        const struct usdt_operand *operand = &point->operands[i];
        uint64_t value;

        if (operand->size && operand->kind != USDT_VALUE && !operand->base && !operand->index &&
            !operand->is_thread_local)
            space_read(space, (uint64_t)operand->displacement, &value, operand->size);
    }
}

/* Returns NULL when memory runs out. */
static struct site_group *find_group(group_list *groups, const struct site_group *like)
{
    for (size_t i = 0; i < groups->count; i++) {
        struct site_group *group = &groups->items[i];

        if (group->is_event == like->is_event && group->event_room == like->event_room &&
            memcmp(group->point.operands, like->point.operands, sizeof(like->point.operands)) == 0)
            return group;
    }
    return vector_push(groups, *like) < 0 ? NULL : &groups->items[groups->count - 1];
}

static int add_site(const struct attacher *attacher, group_list *groups,
                    const struct demand *demand, size_t site, struct error *err)
{
    static const uint8_t port[] = {DOWSE_TP_PORT_CODE};
    const struct probe *probe = demand->probe;
    struct site_group like = {
        .is_event = probe->is_event,
        .event_room = probe->is_event && demand->reads_event ? attacher->event_size : 0};
    int rc = keep_used_operands(&probe->points[site], demand->usage, &like.point, err);

    if (rc < 0)
        return rc;
    touch_globals(probe->space, &like.point);

    /* An event's uprobe follows its ports, and so leaves them all to other tracers. */
    struct site_group *group = find_group(groups, &like);
    struct uprobe place = {
        probe, probe->addresses[site] + (probe->is_event ? DOWSE_TP_PORTS * sizeof(port) : 0),
        probe->points[site].semaphore, group ? group->batch.probes.count : 0};

    return group && uprobe_batch_add(&group->batch, place, probe) == 0 ? 0 : error_no_memory(err);
}

static int attach_group(struct attacher *attacher, struct site_group *group, struct error *err)
{
    struct type_member base = {0};

    for (size_t i = 0; i < POINT_OPERANDS; i++)
        if (group->point.operands[i].is_thread_local &&
            !kernel_find_member(attacher->kernel, "task_struct.thread.fsbase", &base))
            return error_set(err, -ENOTSUP, "a thread-local USDT operand needs the kernel's BTF");
    group->thread_pointer_offset = (int32_t)(base.bit_offset / 8);
    group->batch.site.describe = group->is_event ? describe_event : describe_operands;
    group->batch.site.context = group;
    group->batch.site.may_lack_arguments = !group->is_event;
    return uprobe_batch_attach(attacher, &group->batch, err);
}

int attach_usdt(struct attacher *attacher, const demand_list *demands, struct error *err)
{
    group_list groups = {0};
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < demands->count; i++) {
        const struct probe *probe = demands->items[i].probe;

        for (size_t k = 0; rc == 0 && probe->points && k < probe->address_count; k++)
            rc = attacher_skip(attacher, probe,
                               add_site(attacher, &groups, &demands->items[i], k, err), err);
    }
    for (size_t i = 0; i < groups.count; i++) {
        struct site_group *group = &groups.items[i];

        if (rc == 0)
            rc = attach_group(attacher, group, err);
        uprobe_batch_release(&group->batch);
    }
    vector_release(&groups);
    return rc;
}
