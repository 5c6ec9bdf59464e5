/*
 * code.h - assembles one eBPF function. A zeroed one is empty and ready.
 *
 * Running out of memory, or a jump that is too long, is remembered; ebpf_resolve reports it.
 */
#ifndef DOWSE_CODEGEN_BPF_CODE_H
#define DOWSE_CODEGEN_BPF_CODE_H

#include <linux/bpf.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"

enum {
    EBPF_WIDE_LOAD = BPF_LD | BPF_DW /* and BPF_IMM, which is 0 */
};

/* The kernel keeps the helpers that read memory for programs with a licence like its own. */
#define EBPF_LICENSE "Dual MIT/GPL"

struct ebpf_jump {
    uint32_t at;
    uint32_t label;
};

struct ebpf_code {
    VECTOR(struct bpf_insn) instructions;
    VECTOR(uint32_t) labels;
    VECTOR(struct ebpf_jump) jumps;
    bool out_of_memory;
    struct ebpf_linker *linker; /* for ebpf_site_call; NULL in code that is never loaded */
};

/* Registers are BPF_REG_0 to BPF_REG_10, and operations are BPF_ADD, BPF_JEQ and so on. */

struct bpf_insn ebpf_instruction(unsigned opcode, unsigned to, unsigned from, int16_t offset,
                                 int32_t value);
void ebpf_emit(struct ebpf_code *code, struct bpf_insn instruction);

/* 64-bit `to OPERATION= from`; BPF_MOV copies. */
void ebpf_alu(struct ebpf_code *code, uint8_t operation, uint8_t to, uint8_t from);
void ebpf_alu_constant(struct ebpf_code *code, uint8_t operation, uint8_t to, int32_t value);
void ebpf_set(struct ebpf_code *code, uint8_t to, uint64_t value);

/* The load that takes two instructions. `kind` is 0, or such as BPF_PSEUDO_MAP_VALUE. */
void ebpf_set_wide(struct ebpf_code *code, uint8_t to, uint8_t kind, uint32_t low, uint32_t high);

/* Sizes are 1, 2, 4 or 8 bytes. A load extends with zeros; ebpf_extend then makes it signed. */
void ebpf_load(struct ebpf_code *code, unsigned size, uint8_t to, uint8_t base, int16_t offset);
void ebpf_extend(struct ebpf_code *code, unsigned size, uint8_t value);
void ebpf_store(struct ebpf_code *code, unsigned size, uint8_t base, int16_t offset, uint8_t from);
void ebpf_store_constant(struct ebpf_code *code, unsigned size, uint8_t base, int16_t offset,
                         int32_t value);

/* On a word. `operation` is such as BPF_XCHG. The increment spoils r0. */
void ebpf_atomic(struct ebpf_code *code, int32_t operation, uint8_t base, int16_t offset,
                 uint8_t from);
void ebpf_increment(struct ebpf_code *code, uint8_t base, int16_t offset);

/* Takes r1 to r5, gives r0, and spoils r1 to r5. */
void ebpf_call_helper(struct ebpf_code *code, enum bpf_func_id helper);
void ebpf_exit(struct ebpf_code *code);

/* Returns the first of `count` new labels. */
uint32_t ebpf_labels(struct ebpf_code *code, uint32_t count);
void ebpf_bind(struct ebpf_code *code, uint32_t label);
void ebpf_goto(struct ebpf_code *code, uint32_t label);
void ebpf_jump(struct ebpf_code *code, uint8_t condition, uint8_t left, uint8_t right,
               uint32_t label);
void ebpf_jump_constant(struct ebpf_code *code, uint8_t condition, uint8_t left, int32_t right,
                        uint32_t label);

/* Emits any jump instruction, with its offset to be filled in. */
void ebpf_emit_jump(struct ebpf_code *code, struct bpf_insn instruction, uint32_t label);

/* Fills in the jumps. Returns 0, -ENOMEM, or -E2BIG if one cannot reach its label. */
int ebpf_resolve(struct ebpf_code *code);
void ebpf_code_release(struct ebpf_code *code);

#endif
