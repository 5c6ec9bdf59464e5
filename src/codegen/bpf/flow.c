#include "codegen/bpf/flow.h"

#define BIT(number) (1U << (number))

enum {
    CALLER_SAVED = 0x3f /* r0 to r5 */
};

static bool is_call(struct bpf_insn instruction)
{
    return instruction.code == (BPF_JMP | BPF_CALL);
}

static bool is_exit(struct bpf_insn instruction)
{
    return instruction.code == (BPF_JMP | BPF_EXIT);
}

bool ebpf_is_jump(struct bpf_insn instruction)
{
    unsigned class = BPF_CLASS(instruction.code);

    return (class == BPF_JMP || class == BPF_JMP32) && !is_call(instruction) &&
           !is_exit(instruction);
}

bool ebpf_is_function_call(struct bpf_insn instruction)
{
    return is_call(instruction) && instruction.src_reg == BPF_PSEUDO_CALL;
}

int64_t ebpf_flow_next(const struct ebpf_flow *flow, uint32_t at)
{
    struct bpf_insn instruction = flow->instructions[at];

    if (is_exit(instruction) || instruction.code == (BPF_JMP | BPF_JA))
        return -1;
    return (int64_t)at + (instruction.code == EBPF_WIDE_LOAD ? 2 : 1);
}

int64_t ebpf_flow_target(const struct ebpf_flow *flow, uint32_t at)
{
    return ebpf_is_jump(flow->instructions[at]) ? (int64_t)at + 1 + flow->instructions[at].off : -1;
}

/* A depth-first search. `visits` counts the ways out of each instruction that have been taken. */
static void find_loops(struct ebpf_flow *flow, uint32_t *path, uint32_t *visits)
{
    enum {
        LEFT = 3
    };

    flow->steps[0].is_reached = true;
    for (uint32_t depth = 1; depth > 0;) {
        uint32_t at = path[depth - 1];
        bool jumping = visits[at]++ == 1;
        int64_t to = jumping ? ebpf_flow_target(flow, at) : ebpf_flow_next(flow, at);

        if (visits[at] == LEFT) {
            depth--;
        } else if (to >= 0 && !flow->steps[to].is_reached) {
            flow->steps[to].is_reached = true;
            path[depth++] = (uint32_t)to;
        } else if (to >= 0 && visits[to] != LEFT) {
            *(jumping ? &flow->steps[at].jump_closes_loop : &flow->steps[at].next_closes_loop) =
                true;
            flow->has_loops = flow->steps[to].is_loop_head = true;
        }
    }
}

static unsigned helper_parameters(int32_t helper)
{
    switch (helper) {
    case BPF_FUNC_ktime_get_ns:
    case BPF_FUNC_get_prandom_u32:
    case BPF_FUNC_get_smp_processor_id:
    case BPF_FUNC_get_current_pid_tgid:
    case BPF_FUNC_get_current_uid_gid:
    case BPF_FUNC_get_current_cgroup_id:
    case BPF_FUNC_get_current_task:
    case BPF_FUNC_get_current_task_btf:
        return 0;
    case BPF_FUNC_get_attach_cookie:
    case BPF_FUNC_task_pt_regs:
    case BPF_FUNC_send_signal_thread:
        return 1;
    case BPF_FUNC_map_lookup_elem:
    case BPF_FUNC_map_delete_elem:
    case BPF_FUNC_get_current_comm:
    case BPF_FUNC_ringbuf_query:
        return 2;
    case BPF_FUNC_map_update_elem:
    case BPF_FUNC_get_stack:
    case BPF_FUNC_get_ns_current_pid_tgid:
    case BPF_FUNC_ringbuf_output:
    case BPF_FUNC_loop:
        return 4;
    case BPF_FUNC_copy_from_user_task:
        return 5;
    default: /* those that read or write memory */
        return 3;
    }
}

/* Turns the registers needed after an instruction into those needed before it. */
static unsigned live_before(struct bpf_insn instruction, unsigned live)
{
    unsigned to = BIT(instruction.dst_reg);
    unsigned from = BIT(instruction.src_reg);
    unsigned operand = BPF_SRC(instruction.code) == BPF_X ? from : 0;

    if (is_call(instruction))
        return (live & ~(unsigned)CALLER_SAVED) |
               (BIT(1 + (ebpf_is_function_call(instruction) ? (unsigned)instruction.off
                                                            : helper_parameters(instruction.imm))) -
                2);
    switch (BPF_CLASS(instruction.code)) {
    case BPF_LD:
        return live & ~to;
    case BPF_LDX:
        return (live & ~to) | from;
    case BPF_ST:
        return live | to;
    case BPF_STX:
        return live | to | from |
               (BPF_MODE(instruction.code) == BPF_ATOMIC && instruction.imm == BPF_CMPXCHG);
    case BPF_ALU:
    case BPF_ALU64:
        if (BPF_OP(instruction.code) == BPF_MOV)
            return (live & ~to) | operand;
        return live | to | (BPF_OP(instruction.code) == BPF_END ? 0 : operand);
    default:
        if (is_exit(instruction))
            return BIT(BPF_REG_0);
        return BPF_OP(instruction.code) == BPF_JA ? live : live | to | operand;
    }
}

static void find_live_registers(struct ebpf_flow *flow)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t at = flow->count; at-- > 0;) {
            int64_t next = ebpf_flow_next(flow, at);
            int64_t target = ebpf_flow_target(flow, at);
            unsigned live;

            if (!flow->steps[at].is_reached)
                continue;
            live = (next < 0 ? 0 : flow->steps[next].live) |
                   (target < 0 ? 0 : flow->steps[target].live);
            live = live_before(flow->instructions[at], live) & ~BIT(BPF_REG_10);
            changed |= live != flow->steps[at].live;
            flow->steps[at].live = (uint16_t)live;
        }
    }
}

int ebpf_flow_create(const struct ebpf_code *code, struct ebpf_flow *flow)
{
    size_t count = code->instructions.count;
    uint32_t *words = calloc(2 * count, sizeof(*words));

    *flow = (struct ebpf_flow){code->instructions.items, (uint32_t)count,
                               .steps = calloc(count, sizeof(*flow->steps))};
    if (!words || !flow->steps) {
        free(words);
        ebpf_flow_release(flow);
        return -ENOMEM;
    }
    find_loops(flow, words, words + count);
    find_live_registers(flow);
    free(words);
    return 0;
}

void ebpf_flow_release(struct ebpf_flow *flow)
{
    free(flow->steps);
    flow->steps = NULL;
}
