/*
 * flow.h - where control goes in one eBPF function, and which registers it needs there.
 *
 * Until the program is linked, a call of a function has that function's number in `imm` and its
 * number of parameters in `off`.
 */
#ifndef DOWSE_CODEGEN_BPF_FLOW_H
#define DOWSE_CODEGEN_BPF_FLOW_H

#include "codegen/bpf/code.h"

struct ebpf_flow_step {
    bool is_reached;
    bool is_loop_head;
    bool jump_closes_loop; /* without such edges, the function has no cycle */
    bool next_closes_loop;
    uint16_t live; /* a bit for each register that is needed before the instruction */
};

struct ebpf_flow {
    const struct bpf_insn *instructions;
    uint32_t count;
    struct ebpf_flow_step *steps;
    bool has_loops;
};

/* The code has been resolved, and outlives the flow. Returns 0 or -ENOMEM. */
int ebpf_flow_create(const struct ebpf_code *code, struct ebpf_flow *flow);
void ebpf_flow_release(struct ebpf_flow *flow);

bool ebpf_is_jump(struct bpf_insn instruction);
bool ebpf_is_function_call(struct bpf_insn instruction);

/* Each gives an instruction's index, or -1 if control cannot go that way. */
int64_t ebpf_flow_next(const struct ebpf_flow *flow, uint32_t at);
int64_t ebpf_flow_target(const struct ebpf_flow *flow, uint32_t at);

#endif
