/*
 * loops.h - rewrites a function into a form that the kernel's verifier accepts.
 *
 * The verifier follows a loop turn by turn, and so refuses most. A function with loops becomes two:
 * a callback that runs from one loop head to the next, and a wrapper that has bpf_loop call it
 * until it is done. Between turns the registers and the stack wait in the wrapper's frame, where
 * the verifier is made to forget their values. Linux 6.1 checks a callback once, in the state of
 * its first turn; later kernels go on until a turn starts in a state that they have seen. As every
 * turn starts in the same state, both check each instruction about once. A pointer survives a turn
 * only if it is in one of r6 to r9 when the function starts, and that register never changes.
 */
#ifndef DOWSE_CODEGEN_BPF_LOOPS_H
#define DOWSE_CODEGEN_BPF_LOOPS_H

#include "codegen/bpf/flow.h"

enum {
    EBPF_MAX_TURNS = 1 << 23 /* bpf_loop's limit; past it, the function returns 0 */
};

/* Copies a function with no loop, less the code that nothing reaches, which the verifier refuses.
 */
void ebpf_copy_reached(const struct ebpf_flow *flow, struct ebpf_code *out);

/* Appends the wrapper, less its exit. It finds the callback by number. `memory` is the shared map.
 */
void ebpf_split_loops(const struct ebpf_flow *flow, uint32_t callback_number, int memory,
                      struct ebpf_code *wrapper, struct ebpf_code *callback);

#endif
