/*
 * system_calls.c - one program for the entries of all system calls, and one for their returns.
 */
#include <bpf/bpf.h>
#include <string.h>

#include "engine/kernel/attacher.h"
#include "engine/kernel/registers.h"
#include "engine/kernel/resumers.h"

enum {
    NUMBER_LIMIT = 1024,
    MAX_ERRNO = 4095,
};

/* The kernel's tracepoints give the registers, and then the number or the result. */
struct side {
    struct attacher *attacher;
    bool is_return;
    bool is_paired;
    bool is_32_bit;
    uint32_t waiting_list;
    int16_t status_offset; /* these four in struct task_struct */
    int16_t ptrace_offset;
    int16_t tid_offset;
    int16_t pid_offset;
    const struct probe *probes[NUMBER_LIMIT];
    size_t count;
};

/* So that dowse can say that the script does not see them. */
static void note_32_bit_call(const struct side *side, struct ebpf_code *code)
{
    if (side->is_32_bit || side->attacher->demands[KERNEL_SYSTEM_CALL_32].count > 0)
        return;
    ebpf_machine_point_at_control(side->attacher->machine, code, BPF_REG_1);
    ebpf_store_constant(code, WORD_SIZE, BPF_REG_1, EBPF_IN_CONTROL(saw_32_bit_call), true);
}

/* Whether dowse itself makes system calls in the traced processes, as it does in a split script. */
static bool filters_calls(const struct side *side)
{
    return !side->is_32_bit && ebpf_machine_control(side->attacher->machine)->exchange.size;
}

/*
 * Changes the number in r0, so that dowse's own calls fire nothing; see runtime/bpf/exchange.c.
 * Nearly every call passes the three tests here, and so needs no call of the runtime.
 */
static void filter_call(const struct side *side, struct ebpf_code *code)
{
    uint32_t is_marked = ebpf_labels(code, 3);
    uint32_t filter = is_marked + 1;
    uint32_t done = is_marked + 2;

    ebpf_load(code, WORD_SIZE, BPF_REG_1, BPF_REG_8, PT_REGISTER(ARCH_AGENT_MARK_REGISTER));
    ebpf_load(code, WORD_SIZE, BPF_REG_2, BPF_REG_8, PT_SP);
    ebpf_alu(code, BPF_SUB, BPF_REG_1, BPF_REG_2);
    ebpf_set(code, BPF_REG_2, false);
    ebpf_jump_constant(code, BPF_JEQ, BPF_REG_1, ARCH_AGENT_MARK, is_marked);
    ebpf_load(code, sizeof(uint32_t), BPF_REG_1, BPF_REG_9, side->ptrace_offset);
    ebpf_jump_constant(code, BPF_JNE, BPF_REG_1, 0, filter);
    ebpf_machine_point_at_control(side->attacher->machine, code, BPF_REG_1);
    ebpf_load(code, WORD_SIZE, BPF_REG_1, BPF_REG_1, EBPF_IN_CONTROL(interrupted_calls));
    ebpf_jump_constant(code, BPF_JNE, BPF_REG_1, 0, filter);
    ebpf_goto(code, done);
    ebpf_bind(code, is_marked);
    ebpf_set(code, BPF_REG_2, true);
    ebpf_bind(code, filter);
    ebpf_alu(code, BPF_MOV, BPF_REG_1, BPF_REG_0);
    ebpf_load(code, WORD_SIZE, BPF_REG_3, EBPF_CONTEXT, WORD_SIZE);
    ebpf_site_call(code, side->is_return ? "filter_return" : "filter_entry");
    ebpf_bind(code, done);
}

/* Leaves the registers in r8, and the task in r9. */
static void select_call(struct ebpf_code *code, uint32_t ignore, void *context)
{
    const struct side *side = context;
    uint32_t is_wanted = ebpf_labels(code, 1);

    ebpf_call_helper(code, BPF_FUNC_get_current_task_btf);
    ebpf_alu(code, BPF_MOV, BPF_REG_9, BPF_REG_0);
    ebpf_load(code, sizeof(uint32_t), BPF_REG_0, BPF_REG_0, side->status_offset);
    ebpf_alu_constant(code, BPF_AND, BPF_REG_0, ARCH_STATUS_32_BIT_CALL);
    ebpf_jump_constant(code, side->is_32_bit ? BPF_JNE : BPF_JEQ, BPF_REG_0, 0, is_wanted);
    note_32_bit_call(side, code);
    ebpf_goto(code, ignore);
    ebpf_bind(code, is_wanted);
    ebpf_load(code, WORD_SIZE, BPF_REG_8, EBPF_CONTEXT, 0);
    /* The kernel looks at only the low half of a number. */
    if (side->is_return)
        ebpf_load(code, sizeof(uint32_t), BPF_REG_0, BPF_REG_8, PT_CALL_NUMBER);
    else
        ebpf_load(code, sizeof(uint32_t), BPF_REG_0, EBPF_CONTEXT, WORD_SIZE);
    if (filters_calls(side))
        filter_call(side, code);
}

static void copy_arguments(const struct side *side, struct ebpf_code *code,
                           int16_t (*place)(uint32_t index))
{
    static const uint8_t registers[][ARGUMENT_REGISTERS] = {ARCH_SYSTEM_CALL_ARGUMENTS,
                                                            ARCH_SYSTEM_CALL_32_ARGUMENTS};

    for (uint32_t i = 0; i < ARGUMENT_REGISTERS; i++) {
        ebpf_load(code, side->is_32_bit ? sizeof(uint32_t) : WORD_SIZE, BPF_REG_0, BPF_REG_8,
                  PT_REGISTER(registers[side->is_32_bit][i]));
        ebpf_store(code, WORD_SIZE, EBPF_FIRING, place(i), BPF_REG_0);
    }
}

static void copy_ids(const struct side *side, struct ebpf_code *code)
{
    ebpf_load(code, sizeof(uint32_t), BPF_REG_0, BPF_REG_9, side->tid_offset);
    ebpf_load(code, sizeof(uint32_t), BPF_REG_1, BPF_REG_9, side->pid_offset);
    ebpf_alu_constant(code, BPF_LSH, BPF_REG_1, 32);
    ebpf_alu(code, BPF_OR, BPF_REG_0, BPF_REG_1);
    ebpf_store(code, WORD_SIZE, EBPF_FIRING, EBPF_AT(ids), BPF_REG_0);
}

static void describe_entry(struct ebpf_code *code, unsigned usage, void *context)
{
    const struct side *side = context;

    copy_ids(side, code);
    if (usage & EBPF_READS_ARGUMENTS || side->is_paired)
        copy_arguments(side, code, argument_at);
}

static void describe_return(struct ebpf_code *code, unsigned usage, void *context)
{
    const struct side *side = context;
    uint32_t succeeded = ebpf_labels(code, 1);

    copy_ids(side, code);
    if (usage & DIF_USES_ENTRY && !side->is_paired) {
        copy_arguments(side, code, entry_argument_at);
        ebpf_store_constant(code, sizeof(uint32_t), EBPF_FIRING, EBPF_AT(has_entry), 1);
    }
    registers_copy(code, argument_at(0), EBPF_CONTEXT, WORD_SIZE);
    ebpf_store(code, WORD_SIZE, EBPF_FIRING, argument_at(1), BPF_REG_0);
    ebpf_jump_constant(code, BPF_JLT, BPF_REG_0, -MAX_ERRNO, succeeded);
    ebpf_alu_constant(code, BPF_MUL, BPF_REG_0, -1);
    ebpf_store(code, WORD_SIZE, EBPF_FIRING, EBPF_AT(error_number), BPF_REG_0);
    ebpf_bind(code, succeeded);
}

static bool find_offset(struct kernel *kernel, const char *path, int16_t *offset)
{
    struct type_member member;

    if (!kernel_find_member(kernel, path, &member))
        return false;
    *offset = (int16_t)(member.bit_offset / 8);
    return true;
}

static int find_offsets(struct kernel *kernel, struct side *side, struct error *err)
{
    if (find_offset(kernel, "task_struct.thread_info.status", &side->status_offset) &&
        find_offset(kernel, "task_struct.ptrace", &side->ptrace_offset) &&
        find_offset(kernel, "task_struct.pid", &side->tid_offset) &&
        find_offset(kernel, "task_struct.tgid", &side->pid_offset))
        return 0;
    return error_set(err, -ENOTSUP, "this kernel's struct task_struct is not as expected");
}

static int attach_side(struct attacher *attacher, struct side *side, struct error *err)
{
    struct btf_types *types;

    /* The filter has to see both ends of a call. */
    if (side->count == 0 && filters_calls(side))
        side->count = 1;
    if (side->count == 0)
        return 0;

    int rc = kernel_types(attacher->kernel, KERNEL_MODULE, &types, err);
    if (rc == 0)
        rc = find_offsets(attacher->kernel, side, err);
    if (rc < 0)
        return rc;

    enum ebpf_pairing pairing = side->is_return ? EBPF_RETURN : EBPF_ENTRY;
    struct ebpf_site site = {
        .name = side->is_return ? "dowse_sys_exit" : "dowse_sys_enter",
        .type = BPF_PROG_TYPE_TRACING,
        .attach_type = BPF_TRACE_RAW_TP,
        .attach_btf_id = btf_types_find(
            types, TYPE_TYPEDEF, side->is_return ? "btf_trace_sys_exit" : "btf_trace_sys_enter"),
        .select = select_call,
        .describe = side->is_return ? describe_return : describe_entry,
        .context = side,
        .waiting_list = side->waiting_list,
        .parks = side->waiting_list,
        .gives_ids = true,
        .skipped_frames = TRACER_FRAMES,
        .pairing = side->is_paired ? pairing : EBPF_UNPAIRED,
    };
    if (!site.attach_btf_id)
        return error_set(err, -ENOTSUP,
                         "this kernel does not trace system calls; " KERNEL_STILL_WORKS);

    int program = attacher_load(attacher, &site, side->probes, side->count, err);
    return program < 0 ? program
                       : attacher_keep(attacher, bpf_raw_tracepoint_open(NULL, program), err);
}

static void add_probe(struct side *side, uint32_t number, const struct probe *probe)
{
    side->probes[number] = probe;
    if (number >= side->count)
        side->count = number + 1;
}

/* At a return the registers still hold the arguments, unless the call has replaced them. */
static bool needs_pairing(const struct demand *demand)
{
    bool is_exec = strncmp(demand->probe->function, "execve", strlen("execve")) == 0;

    return demand->probe->kind == PROBE_RETURN &&
           demand->usage & (is_exec ? DIF_USES_ENTRY : DIF_USES_ENTRY_TIMESTAMP);
}

/* Adds the entries that the returns need. A thread keeps one entry at most: its latest. */
static void pair_sides(struct side *entries, struct side *returns)
{
    entries->is_paired = returns->is_paired = true;
    for (uint32_t number = 0; number < NUMBER_LIMIT; number++)
        if (returns->probes[number] && !entries->probes[number])
            add_probe(entries, number, &silent_entry);
}

static bool is_entry(const struct probe *probe)
{
    return probe->kind == PROBE_ENTRY;
}

int attach_system_calls(struct attacher *attacher, const demand_list *demands, struct error *err)
{
    bool is_32_bit = demands->items[0].probe->in_kernel.source == KERNEL_SYSTEM_CALL_32;
    struct side entries = {.attacher = attacher, .is_32_bit = is_32_bit};
    struct side returns = {.attacher = attacher, .is_32_bit = is_32_bit, .is_return = true};
    bool is_paired = false;

    for (size_t i = 0; i < demands->count; i++) {
        const struct probe *probe = demands->items[i].probe;

        add_probe(probe->kind == PROBE_RETURN ? &returns : &entries, probe->in_kernel.number,
                  probe);
        is_paired |= needs_pairing(&demands->items[i]);
    }
    if (is_paired)
        pair_sides(&entries, &returns);

    int rc = attach_resumers(attacher, demands, is_entry, err);

    if (rc >= 0) {
        entries.waiting_list = (uint32_t)rc;
        rc = attach_side(attacher, &entries, err);
    }
    return rc < 0 ? rc : attach_side(attacher, &returns, err);
}
