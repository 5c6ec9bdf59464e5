#include "codegen/bpf/code.h"

static uint8_t size_bits(unsigned size)
{
    static const uint8_t bits[] = {[1] = BPF_B, [2] = BPF_H, [4] = BPF_W, [8] = BPF_DW};

    return bits[size];
}

struct bpf_insn ebpf_instruction(unsigned opcode, unsigned to, unsigned from, int16_t offset,
                                 int32_t value)
{
    return (struct bpf_insn){(uint8_t)opcode, to & 0xf, from & 0xf, offset, value};
}

void ebpf_emit(struct ebpf_code *code, struct bpf_insn instruction)
{
    if (vector_push(&code->instructions, instruction) < 0)
        code->out_of_memory = true;
}

void ebpf_alu(struct ebpf_code *code, uint8_t operation, uint8_t to, uint8_t from)
{
    ebpf_emit(code, ebpf_instruction(BPF_ALU64 | BPF_X | operation, to, from, 0, 0));
}

void ebpf_alu_constant(struct ebpf_code *code, uint8_t operation, uint8_t to, int32_t value)
{
    ebpf_emit(code, ebpf_instruction(BPF_ALU64 | BPF_K | operation, to, 0, 0, value));
}

void ebpf_set_wide(struct ebpf_code *code, uint8_t to, uint8_t kind, uint32_t low, uint32_t high)
{
    ebpf_emit(code, ebpf_instruction(EBPF_WIDE_LOAD, to, kind, 0, (int32_t)low));
    ebpf_emit(code, ebpf_instruction(0, 0, 0, 0, (int32_t)high));
}

void ebpf_set(struct ebpf_code *code, uint8_t to, uint64_t value)
{
    if ((int64_t)value == (int32_t)value)
        ebpf_alu_constant(code, BPF_MOV, to, (int32_t)value);
    else
        ebpf_set_wide(code, to, 0, (uint32_t)value, (uint32_t)(value >> 32));
}

void ebpf_load(struct ebpf_code *code, unsigned size, uint8_t to, uint8_t base, int16_t offset)
{
    ebpf_emit(code, ebpf_instruction(BPF_LDX | BPF_MEM | size_bits(size), to, base, offset, 0));
}

void ebpf_extend(struct ebpf_code *code, unsigned size, uint8_t value)
{
    if (size < sizeof(uint64_t)) {
        ebpf_alu_constant(code, BPF_LSH, value, (int32_t)(64 - 8 * size));
        ebpf_alu_constant(code, BPF_ARSH, value, (int32_t)(64 - 8 * size));
    }
}

void ebpf_store(struct ebpf_code *code, unsigned size, uint8_t base, int16_t offset, uint8_t from)
{
    ebpf_emit(code, ebpf_instruction(BPF_STX | BPF_MEM | size_bits(size), base, from, offset, 0));
}

void ebpf_store_constant(struct ebpf_code *code, unsigned size, uint8_t base, int16_t offset,
                         int32_t value)
{
    ebpf_emit(code, ebpf_instruction(BPF_ST | BPF_MEM | size_bits(size), base, 0, offset, value));
}

void ebpf_atomic(struct ebpf_code *code, int32_t operation, uint8_t base, int16_t offset,
                 uint8_t from)
{
    ebpf_emit(code, ebpf_instruction(BPF_STX | BPF_ATOMIC | BPF_DW, base, from, offset, operation));
}

void ebpf_increment(struct ebpf_code *code, uint8_t base, int16_t offset)
{
    ebpf_set(code, BPF_REG_0, 1);
    ebpf_atomic(code, BPF_ADD, base, offset, BPF_REG_0);
}

void ebpf_call_helper(struct ebpf_code *code, enum bpf_func_id helper)
{
    ebpf_emit(code, ebpf_instruction(BPF_JMP | BPF_CALL, 0, 0, 0, (int32_t)helper));
}

void ebpf_exit(struct ebpf_code *code)
{
    ebpf_emit(code, ebpf_instruction(BPF_JMP | BPF_EXIT, 0, 0, 0, 0));
}

uint32_t ebpf_labels(struct ebpf_code *code, uint32_t count)
{
    size_t first = code->labels.count;

    if (vector_reserve(&code->labels, first + count) < 0)
        code->out_of_memory = true;
    else
        code->labels.count += count;
    return (uint32_t)first;
}

void ebpf_bind(struct ebpf_code *code, uint32_t label)
{
    if (!code->out_of_memory)
        code->labels.items[label] = (uint32_t)code->instructions.count;
}

void ebpf_emit_jump(struct ebpf_code *code, struct bpf_insn instruction, uint32_t label)
{
    if (vector_push(&code->jumps, (struct ebpf_jump){(uint32_t)code->instructions.count, label}) <
        0)
        code->out_of_memory = true;
    ebpf_emit(code, instruction);
}

void ebpf_goto(struct ebpf_code *code, uint32_t label)
{
    ebpf_emit_jump(code, ebpf_instruction(BPF_JMP | BPF_JA, 0, 0, 0, 0), label);
}

void ebpf_jump(struct ebpf_code *code, uint8_t condition, uint8_t left, uint8_t right,
               uint32_t label)
{
    ebpf_emit_jump(code, ebpf_instruction(BPF_JMP | BPF_X | condition, left, right, 0, 0), label);
}

void ebpf_jump_constant(struct ebpf_code *code, uint8_t condition, uint8_t left, int32_t right,
                        uint32_t label)
{
    ebpf_emit_jump(code, ebpf_instruction(BPF_JMP | BPF_K | condition, left, 0, 0, right), label);
}

int ebpf_resolve(struct ebpf_code *code)
{
    if (code->out_of_memory)
        return -ENOMEM;
    for (size_t i = 0; i < code->jumps.count; i++) {
        struct ebpf_jump jump = code->jumps.items[i];
        int64_t distance = (int64_t)code->labels.items[jump.label] - jump.at - 1;

        if (distance != (int16_t)distance)
            return -E2BIG;
        code->instructions.items[jump.at].off = (int16_t)distance;
    }
    return 0;
}

void ebpf_code_release(struct ebpf_code *code)
{
    vector_release(&code->instructions);
    vector_release(&code->labels);
    vector_release(&code->jumps);
    code->out_of_memory = false;
}
