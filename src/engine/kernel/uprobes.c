/*
 * uprobes.c - a process's functions, as uprobes.
 *
 * A return probe goes on each return instruction, where those are the function's only ways out.
 * Otherwise it is a uretprobe, which changes the return address while the call lasts. That breaks
 * exceptions and moving stacks, so it is not used in a process that may have them.
 */
#include "dif/fetch.h"
#include "engine/kernel/events.h"
#include "engine/kernel/registers.h"
#include "engine/kernel/uprobe_link.h"
#include "patch/plan.h"
#include "symbols/file_space.h"
#include "symbols/space.h"
#include "types/signature.h"

enum {
    /* Each site that reads registers may have clauses of its own, and a program holds them all. */
    MOST_SITES_IN_PROGRAM = 48
};

enum batch_kind {
    BATCH_ENTRY,
    BATCH_PAIRED_ENTRY,
    BATCH_OFFSET,
    BATCH_INSTRUCTION,
    BATCH_PAIRED_INSTRUCTION,
    BATCH_URETPROBE,
    BATCH_PAIRED_URETPROBE,
    BATCH_COUNT
};

/* One address of a return probe. */
struct returning {
    const struct demand *demand;
    uint64_t function;
    bool is_self_contained;
};

struct process_probes {
    struct attacher *attacher;
    struct space *space;
    struct uprobe_batch batches[BATCH_COUNT];
    VECTOR(struct returning) returns;
};

/* A function has no frame yet, or none any more, so this needs no unwind table. */
static void find_caller(struct ebpf_code *code, unsigned usage)
{
    if (!(usage & DIF_USES_STACK))
        return;
    ebpf_load(code, WORD_SIZE, BPF_REG_3, EBPF_CONTEXT, PT_SP);
    registers_read(code, BPF_FUNC_probe_read_user, WORD_SIZE);
    ebpf_store(code, WORD_SIZE, EBPF_FIRING, EBPF_AT(callers[EBPF_USER_STACK]), BPF_REG_0);
}

static void describe_offset(struct ebpf_code *code, unsigned usage, void *context)
{
    (void)usage;
    (void)context;
    registers_at_entry(code);
}

static void describe_entry(struct ebpf_code *code, unsigned usage, void *context)
{
    describe_offset(code, usage, context);
    find_caller(code, usage);
}

/* The cookie's detail is the instruction's offset. */
static void describe_instruction(struct ebpf_code *code, unsigned usage, void *context)
{
    (void)context;
    ebpf_extend(code, sizeof(int32_t), BPF_REG_9);
    ebpf_store(code, WORD_SIZE, EBPF_FIRING, argument_at(0), BPF_REG_9);
    registers_at_return(code, false);
    find_caller(code, usage);
}

static void describe_uretprobe(struct ebpf_code *code, unsigned usage, void *context)
{
    (void)usage;
    (void)context;
    ebpf_store_constant(code, WORD_SIZE, EBPF_FIRING, argument_at(0), -1);
    registers_at_return(code, true);
    registers_copy(code, EBPF_AT(callers[EBPF_USER_STACK]), EBPF_CONTEXT, PT_IP);
}

static const struct uprobe_batch empty_batches[BATCH_COUNT] = {
    [BATCH_ENTRY].site = {.describe = describe_entry},
    [BATCH_PAIRED_ENTRY].site = {.describe = describe_entry, .pairing = EBPF_ENTRY},
    [BATCH_OFFSET].site = {.describe = describe_offset},
    [BATCH_INSTRUCTION].site = {.describe = describe_instruction},
    [BATCH_PAIRED_INSTRUCTION].site = {.describe = describe_instruction, .pairing = EBPF_RETURN},
    [BATCH_URETPROBE] = {.site = {.describe = describe_uretprobe}, .is_return = true},
    [BATCH_PAIRED_URETPROBE] = {.site = {.describe = describe_uretprobe, .pairing = EBPF_RETURN},
                                .is_return = true},
};

/* Attaches the sites that have gathered, if another might not fit in their program. */
static int make_room(struct process_probes *process, const struct demand *demand, struct error *err)
{
    struct uprobe_batch *batch = &process->batches[BATCH_OFFSET];

    if (demand->probe->kind != PROBE_POINT || !(demand->usage & DIF_USES_CPU_REGISTERS) ||
        batch->probes.count < MOST_SITES_IN_PROGRAM)
        return 0;

    int rc = uprobe_batch_attach(process->attacher, batch, err);

    uprobe_batch_release(batch);
    *batch = empty_batches[BATCH_OFFSET];
    return rc;
}

static int add_demand(struct process_probes *process, const struct demand *demand,
                      struct error *err)
{
    const struct probe *probe = demand->probe;
    struct uprobe_batch *batch =
        &process->batches[probe->kind == PROBE_ENTRY ? BATCH_ENTRY : BATCH_OFFSET];
    int rc = 0;

    if (probe->object->is_vdso)
        return error_set(err, -ENOTSUP, "a uprobe needs a file, and the vDSO has none");
    if (probe->address_count == 0)
        return error_set(err, -ENOTSUP, "the implementation of this IFUNC cannot be found");
    if (demand->usage & DIF_USES_FLOATS)
        return error_set(err, -ENOTSUP, "a uprobe cannot read floating-point registers");
    for (size_t i = 0; rc == 0 && i < probe->address_count; i++) {
        struct uprobe place = {probe, probe->addresses[i],
                               probe->points ? probe->points[i].semaphore : 0, batch->probes.count};

        if (probe->kind == PROBE_RETURN)
            rc = vector_push(&process->returns, (struct returning){demand, place.address, false});
        else
            rc = uprobe_batch_add(batch, place, probe);
    }
    return rc < 0 ? error_no_memory(err) : 0;
}

/* Two uprobes at one address run in no set order, so a function that is only a ret won't do. */
static bool leaves_only_by_returns(uint64_t function, const struct hook *hooks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (hooks[i].function == function && hooks[i].kind != HOOK_ENTRY &&
            (hooks[i].kind != HOOK_RETURN || hooks[i].address == function))
            return false;
    return true;
}

static bool may_unwind(struct space *space, const struct object *object)
{
    return object->is_go || space_is_file(space) ||
           space_find_symbol(space, "_Unwind_RaiseException");
}

static int add_return(struct process_probes *process, size_t index, const struct hook *hooks,
                      size_t count, struct error *err)
{
    const struct returning *returning = &process->returns.items[index];
    const struct probe *probe = returning->demand->probe;
    uint64_t function = returning->function;
    struct uprobe start = {probe, function, 0, index};
    bool is_paired = returning->demand->usage & DIF_USES_ENTRY;
    int rc = 0;

    if (returning->is_self_contained && leaves_only_by_returns(function, hooks, count)) {
        for (size_t i = 0; rc == 0 && i < count; i++) {
            struct uprobe place = {probe, hooks[i].address, 0,
                                   cookie_make(index, (uint32_t)(hooks[i].address - function))};

            if (hooks[i].function == function && hooks[i].kind == HOOK_RETURN)
                rc = uprobe_batch_add(&process->batches[BATCH_INSTRUCTION + is_paired], place,
                                      probe);
        }
    } else if (may_unwind(process->space, probe->object)) {
        return error_set(err, -ENOTSUP, "it needs a uretprobe, which would break the program's %s",
                         probe->object->is_go ? "moving stacks" : "exceptions");
    } else {
        rc = uprobe_batch_add(&process->batches[BATCH_URETPROBE + is_paired], start, probe);
    }
    if (rc == 0 && is_paired)
        rc = uprobe_batch_add(&process->batches[BATCH_PAIRED_ENTRY], start, &silent_entry);
    return rc < 0 ? error_no_memory(err) : 0;
}

/* The process engine's planner knows how each function ends. */
static int add_returns(struct process_probes *process, struct error *err)
{
    struct plan *plan = NULL;
    const struct hook *hooks = NULL;
    size_t count = 0;
    int rc = plan_create(process->space, 0, &plan, err);

    for (size_t i = 0; rc == 0 && i < process->returns.count; i++) {
        struct returning *returning = &process->returns.items[i];
        struct return_summary summary;

        rc = plan_add_return(plan, returning->function, &summary, err);
        returning->is_self_contained = rc == 0 && summary.self_contained;
        rc = rc == -ENOTSUP ? 0 : rc;
    }
    if (rc == 0)
        rc = plan_finish(plan, err);
    if (rc == 0)
        hooks = plan_hooks(plan, &count);
    for (size_t i = 0; rc == 0 && i < process->returns.count; i++)
        rc = attacher_skip(process->attacher, process->returns.items[i].demand->probe,
                           add_return(process, i, hooks, count, err), err);
    plan_destroy(plan);
    return rc;
}

static int attach_process(struct attacher *attacher, const demand_list *demands,
                          struct space *space, struct error *err)
{
    struct process_probes process = {.attacher = attacher, .space = space};
    int rc = 0;

    for (size_t i = 0; i < BATCH_COUNT; i++)
        process.batches[i] = empty_batches[i];
    for (size_t i = 0; rc == 0 && i < demands->count; i++) {
        const struct demand *demand = &demands->items[i];

        if (demand->probe->space != space || demand->probe->is_event)
            continue;
        rc = make_room(&process, demand, err);
        if (rc == 0)
            rc = attacher_skip(attacher, demand->probe, add_demand(&process, demand, err), err);
    }
    if (rc == 0 && process.returns.count > 0)
        rc = add_returns(&process, err);
    for (size_t i = 0; i < BATCH_COUNT; i++) {
        if (rc == 0)
            rc = uprobe_batch_attach(attacher, &process.batches[i], err);
        uprobe_batch_release(&process.batches[i]);
    }
    vector_release(&process.returns);
    return rc;
}

int attach_uprobes(struct attacher *attacher, const demand_list *demands, struct error *err)
{
    int rc = attach_events(attacher, demands, err);

    for (size_t i = 0; rc == 0 && i < demands->count; i++) {
        struct space *space = demands->items[i].probe->space;
        size_t first = 0;

        while (demands->items[first].probe->space != space)
            first++;
        if (first == i)
            rc = attach_process(attacher, demands, space, err);
    }
    return rc;
}
