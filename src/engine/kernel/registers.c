#include "engine/kernel/registers.h"

enum {
    INDEX_SHIFT = 44 /* above the bits in which two of a thread's stack pointers differ */
};

void registers_copy(struct ebpf_code *code, int16_t to, uint8_t base, int16_t offset)
{
    ebpf_load(code, WORD_SIZE, BPF_REG_0, base, offset);
    ebpf_store(code, WORD_SIZE, EBPF_FIRING, to, BPF_REG_0);
}

void registers_read(struct ebpf_code *code, enum bpf_func_id helper, unsigned size)
{
    ebpf_store_constant(code, WORD_SIZE, BPF_REG_10, -WORD_SIZE, 0);
    ebpf_alu(code, BPF_MOV, BPF_REG_1, BPF_REG_10);
    ebpf_alu_constant(code, BPF_ADD, BPF_REG_1, -WORD_SIZE);
    ebpf_set(code, BPF_REG_2, size);
    ebpf_call_helper(code, helper);
    ebpf_alu(code, BPF_MOV, BPF_REG_1, BPF_REG_0);
    ebpf_load(code, WORD_SIZE, BPF_REG_0, BPF_REG_10, -WORD_SIZE);
}

void select_by_cookie(struct ebpf_code *code, uint32_t ignore, void *context)
{
    (void)ignore;
    (void)context;
    ebpf_alu(code, BPF_MOV, BPF_REG_1, EBPF_CONTEXT);
    ebpf_call_helper(code, BPF_FUNC_get_attach_cookie);
    ebpf_alu(code, BPF_MOV, BPF_REG_9, BPF_REG_0);
    ebpf_alu_constant(code, BPF_RSH, BPF_REG_9, 32);
    ebpf_alu_constant(code, BPF_AND, BPF_REG_0, INT32_MAX);
    ebpf_alu(code, BPF_MOV, BPF_REG_8, BPF_REG_0);
}

/* A tail call leaves the stack pointer as it was, so the index tells the two calls apart. */
static void emit_call_identity(struct ebpf_code *code, int32_t adjustment)
{
    ebpf_load(code, WORD_SIZE, BPF_REG_0, EBPF_CONTEXT, PT_SP);
    ebpf_alu_constant(code, BPF_ADD, BPF_REG_0, adjustment);
    ebpf_alu_constant(code, BPF_LSH, BPF_REG_8, INDEX_SHIFT);
    ebpf_alu(code, BPF_XOR, BPF_REG_0, BPF_REG_8);
    ebpf_store(code, WORD_SIZE, EBPF_FIRING, EBPF_AT(call), BPF_REG_0);
}

void registers_copy_arguments(struct ebpf_code *code)
{
    for (uint32_t i = 0; i < ARGUMENT_REGISTERS; i++)
        registers_copy(code, argument_at(i), EBPF_CONTEXT, registers_argument(i));
}

void registers_at_entry(struct ebpf_code *code)
{
    registers_copy_arguments(code);
    ebpf_load(code, WORD_SIZE, BPF_REG_0, EBPF_CONTEXT, PT_SP);
    ebpf_alu_constant(code, BPF_ADD, BPF_REG_0, ARCH_CALL_PUSHES);
    ebpf_store(code, WORD_SIZE, EBPF_FIRING, EBPF_AT(stack_arguments), BPF_REG_0);
    emit_call_identity(code, 0);
}

void registers_at_return(struct ebpf_code *code, bool has_returned)
{
    registers_copy(code, argument_at(1), EBPF_CONTEXT, PT_REGISTER(ARCH_RESULT));
    registers_copy(code, argument_at(2), EBPF_CONTEXT, PT_REGISTER(ARCH_SECOND_RESULT));
    emit_call_identity(code, has_returned ? -ARCH_CALL_PUSHES : 0);
}
