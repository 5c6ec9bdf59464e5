/*
 * Translates one clause, an instruction at a time.
 */
#include <stdio.h>

#include "builtins/builtin.h"
#include "codegen/bpf/exchange.h"
#include "codegen/bpf/translator.h"
#include "codegen/bpf/usage.h"
#include "dif/arithmetic.h"

enum {
    WORD = sizeof(uint64_t),
    ALLOCATED_WORDS = (1 << (EBPF_WORDS - DIF_REGISTERS)) - 1, /* as a mask */
};

static void check_divisor(const struct ebpf_translator *translator)
{
    uint32_t well = ebpf_labels(translator->code, 1);

    ebpf_jump_constant(translator->code, BPF_JNE, BPF_REG_2, 0, well);
    ebpf_raise(translator, FAULT_DIVIDE_BY_ZERO);
    ebpf_bind(translator->code, well);
}

static void translate_arithmetic(const struct ebpf_translator *translator, enum dif_opcode opcode)
{
    static const uint8_t operations[] = {
        [DIF_OR] = BPF_OR,    [DIF_XOR] = BPF_XOR,  [DIF_AND] = BPF_AND,  [DIF_SLL] = BPF_LSH,
        [DIF_SRL] = BPF_RSH,  [DIF_SUB] = BPF_SUB,  [DIF_ADD] = BPF_ADD,  [DIF_MUL] = BPF_MUL,
        [DIF_UDIV] = BPF_DIV, [DIF_UREM] = BPF_MOD, [DIF_SRA] = BPF_ARSH,
    };
    struct ebpf_code *code = translator->code;

    ebpf_put_read(translator, BPF_REG_0, 0);
    if (opcode == DIF_NOT) {
        ebpf_alu_constant(code, BPF_XOR, BPF_REG_0, -1);
    } else if (opcode != DIF_MOV) {
        ebpf_put_read(translator, BPF_REG_2, 1);
        if (dif_divides(opcode))
            check_divisor(translator);
        if (opcode == DIF_SLL || opcode == DIF_SRL || opcode == DIF_SRA)
            ebpf_alu_constant(code, BPF_AND, BPF_REG_2, 63);
        if (opcode == DIF_SDIV || opcode == DIF_SREM) {
            ebpf_alu(code, BPF_MOV, BPF_REG_1, BPF_REG_0);
            ebpf_call_plain(translator, opcode == DIF_SDIV ? "divide_signed" : "remainder_signed");
        } else {
            ebpf_alu(code, operations[opcode], BPF_REG_0, BPF_REG_2);
        }
    }
    ebpf_keep_result(translator);
}

/* Passes the registers that the instruction reads, after the slot. */
static void call_with_reads(const struct ebpf_translator *translator, uint32_t word,
                            const char *name)
{
    unsigned reads[3];

    for (unsigned i = dif_reads(word, reads); i-- > 0;)
        ebpf_put_read(translator, (uint8_t)(BPF_REG_2 + i), i);
    ebpf_call_runtime(translator, name, NULL);
    ebpf_check_fault(translator);
}

/* Leaves what is compared in r0 and r2. */
static void translate_comparison(const struct ebpf_translator *translator, uint32_t word)
{
    if (dif_opcode(word) == DIF_SCMP)
        call_with_reads(translator, word, "compare_strings");
    else
        ebpf_put_read(translator, BPF_REG_0, 0);
    if (dif_opcode(word) == DIF_CMP)
        ebpf_put_read(translator, BPF_REG_2, 1);
    else
        ebpf_set(translator->code, BPF_REG_2, 0);
}

static void spend_iteration(const struct ebpf_translator *translator)
{
    struct ebpf_code *code = translator->code;
    uint32_t well = ebpf_labels(code, 1);

    ebpf_load(code, sizeof(uint32_t), BPF_REG_2, EBPF_FIRING, EBPF_AT(progress.loops_left));
    ebpf_jump_constant(code, BPF_JNE, BPF_REG_2, 0, well);
    ebpf_raise(translator, FAULT_LOOP_LIMIT);
    ebpf_bind(code, well);
    ebpf_alu_constant(code, BPF_SUB, BPF_REG_2, 1);
    ebpf_store(code, sizeof(uint32_t), EBPF_FIRING, EBPF_AT(progress.loops_left), BPF_REG_2);
}

static void translate_branch(const struct ebpf_translator *translator, uint32_t word)
{
    /* For each branch, the condition on which it is not taken. */
    static const uint8_t opposites[] = {
        [DIF_BE] = BPF_JNE,   [DIF_BNE] = BPF_JEQ,  [DIF_BG] = BPF_JSLE, [DIF_BGU] = BPF_JLE,
        [DIF_BGE] = BPF_JSLT, [DIF_BGEU] = BPF_JLT, [DIF_BL] = BPF_JSGE, [DIF_BLU] = BPF_JGE,
        [DIF_BLE] = BPF_JSGT, [DIF_BLEU] = BPF_JGT,
    };

    if (dif_is_conditional(word))
        ebpf_jump(translator->code, opposites[dif_opcode(word)], BPF_REG_0, BPF_REG_2,
                  translator->labels + translator->at + 1);
    if (dif_label(word) <= translator->at)
        spend_iteration(translator);
    ebpf_goto(translator->code, translator->labels + dif_label(word));
}

static void translate_bound(const struct ebpf_translator *translator)
{
    ebpf_put_read(translator, BPF_REG_2, 0);
    ebpf_put_read(translator, BPF_REG_0, 1);
    ebpf_jump(translator->code, BPF_JLT, BPF_REG_2, BPF_REG_0,
              translator->labels + translator->at + 1);
    ebpf_raise(translator, FAULT_BAD_INDEX);
}

static void translate_load(const struct ebpf_translator *translator, uint32_t word)
{
    uint32_t size = dif_access_size(dif_opcode(word));

    ebpf_set(translator->code, BPF_REG_3, size);
    call_with_reads(translator, word, "load_integer");
    if (dif_load_is_signed(dif_opcode(word)))
        ebpf_extend(translator->code, size, BPF_REG_0);
    ebpf_keep_result(translator);
}

/* The operands are in the firing. The glue returns before the call, as frames are scarce. */
static void translate_import(const struct ebpf_translator *translator,
                             const struct builtin *function)
{
    struct ebpf_code *code = translator->code;
    uint32_t first = builtin_fills_buffer(function);

    if (builtin_shape(function)) {
        ebpf_set(code, BPF_REG_2, builtin_shape(function));
        ebpf_call_runtime(translator, "start_import", NULL);
        ebpf_check_fault(translator);
    }
    for (uint32_t i = 0; i < function->arity; i++)
        ebpf_load(code, WORD, (uint8_t)(BPF_REG_2 + i), EBPF_FIRING,
                  (int16_t)(EBPF_AT(operands) + (int)(first + i) * WORD));
    ebpf_load(code, sizeof(uint32_t), BPF_REG_1, EBPF_FIRING, EBPF_AT(slot));
    ebpf_linker_call(translator->linker, code, ebpf_linker_import(translator->linker, function));
    if (first) {
        ebpf_alu(code, BPF_MOV, BPF_REG_2, BPF_REG_0);
        ebpf_call_runtime(translator, "finish_import", NULL);
    }
    ebpf_check_fault(translator);
}

static void translate_call(const struct ebpf_translator *translator, uint32_t word)
{
    const struct builtin *builtin = dif_builtin(translator->program, dif_index(word));
    uint32_t count = builtin->arity + builtin_fills_buffer(builtin);
    char name[64];

    _Static_assert(EBPF_CALL_OPERANDS > (int)BUILTIN_MAX_ARITY,
                   "a firing has room for the operands");
    for (uint32_t i = 0; i < count; i++) {
        ebpf_put_pushed(translator, BPF_REG_0, count - i);
        ebpf_store(translator->code, WORD, EBPF_FIRING,
                   (int16_t)(EBPF_AT(operands) + (int)i * WORD), BPF_REG_0);
    }
    snprintf(name, sizeof(name), "call_%s_%u", builtin->name, builtin->arity);
    if (builtin->module)
        translate_import(translator, builtin);
    else
        call_with_reads(translator, word, name);
    ebpf_keep_result(translator);
}

static void translate_by_opcode(const struct ebpf_translator *translator, uint32_t word)
{
    static const char *const functions[] = {
        [DIF_COPYS] = "copy_string",
        [DIF_COPYB] = "copy_bytes",
        [DIF_ZERO] = "clear_bytes",
        [DIF_EXIT] = "exit_tracing",
        [DIF_SPECULATE] = "select_speculation",
        [DIF_COMMIT] = "commit_speculation",
        [DIF_DISCARD] = "discard_speculation",
    };
    enum dif_opcode opcode = dif_opcode(word);

    if (opcode == DIF_EXIT)
        ebpf_announce_exit(translator);
    if (opcode == DIF_RET) {
        ebpf_put_read(translator, BPF_REG_0, 0);
        ebpf_goto(translator->code, translator->labels + translator->object->length);
    } else if (functions[opcode]) {
        call_with_reads(translator, word, functions[opcode]);
    } else {
        ebpf_set(translator->code, BPF_REG_4, dif_access_size(opcode));
        call_with_reads(translator, word, "store_integer");
    }
}

static void translate_by_form(struct ebpf_translator *translator, uint32_t word)
{
    switch (dif_form(word)) {
    case DIF_FORM_NOTHING:
    case DIF_FORM_PUSH:
        break;
    case DIF_FORM_BINARY:
    case DIF_FORM_UNARY:
        translate_arithmetic(translator, dif_opcode(word));
        break;
    case DIF_FORM_COMPARE:
    case DIF_FORM_TEST:
        translate_comparison(translator, word);
        break;
    case DIF_FORM_BRANCH:
        translate_branch(translator, word);
        break;
    case DIF_FORM_CHECK:
        translate_bound(translator);
        break;
    case DIF_FORM_LOAD:
        translate_load(translator, word);
        break;
    case DIF_FORM_ARRAY:
        ebpf_set(translator->code, BPF_REG_3, dif_r1(word));
        call_with_reads(translator, word, "get_array");
        ebpf_keep_result(translator);
        break;
    case DIF_FORM_GET:
    case DIF_FORM_PUT:
        ebpf_translate_variable(translator, word);
        break;
    case DIF_FORM_GET_ELEMENT:
    case DIF_FORM_PUT_ELEMENT:
        ebpf_translate_element(translator, word);
        break;
    case DIF_FORM_ATOMIC:
        ebpf_translate_atomic(translator, word);
        break;
    case DIF_FORM_CALL:
        translate_call(translator, word);
        break;
    case DIF_FORM_RECORD:
        ebpf_translate_record(translator, word);
        break;
    case DIF_FORM_AGGREGATE:
        ebpf_translate_aggregate(translator, word);
        break;
    default:
        translate_by_opcode(translator, word);
    }
}

/* A copyin() that is run again must not take its scratch space twice. */
static void prepare_to_park(const struct ebpf_translator *translator)
{
    struct ebpf_code *code = translator->code;

    ebpf_load(code, sizeof(uint32_t), BPF_REG_0, EBPF_FIRING,
              EBPF_AT(regions[REGION_SCRATCH].size));
    ebpf_store(code, sizeof(uint32_t), EBPF_FIRING, EBPF_AT(resume_scratch), BPF_REG_0);
}

/* If the firing was parked in this clause, goes to the instruction that failed. */
static void resume_clause(const struct ebpf_translator *translator)
{
    const struct dif_object *object = translator->object;
    struct ebpf_code *code = translator->code;

    ebpf_load(code, sizeof(uint32_t), BPF_REG_0, EBPF_FIRING, EBPF_AT(resume_at));
    ebpf_store_constant(code, sizeof(uint32_t), EBPF_FIRING, EBPF_AT(resume_at), 0);
    for (uint32_t at = 0; at < object->length; at++)
        if (ebpf_may_read_program(object->code[at]))
            ebpf_jump_constant(code, BPF_JEQ, BPF_REG_0, (int32_t)at + 1, translator->labels + at);
}

static void translate_instruction(struct ebpf_translator *translator)
{
    uint32_t word = translator->object->code[translator->at];
    enum place_kind result = translator->allocation.steps[translator->at].result.kind;
    unsigned stacks = ebpf_instruction_usage(word) & EBPF_USES_STACKS;
    uint64_t literal;

    /* The allocator may know the address that a call yields, but the call has to fill it. */
    if (dif_writes(word) && dif_opcode(word) != DIF_CALL &&
        (result == PLACE_CONSTANT || result == PLACE_ARGUMENT))
        return;
    if (allocation_literal(translator->program, translator->object, word, &literal)) {
        ebpf_put_place(translator, BPF_REG_0,
                       (struct place){.kind = PLACE_CONSTANT, .constant = literal});
        ebpf_keep_result(translator);
        return;
    }
    if (translator->site->parks && translator->has_context && ebpf_may_read_program(word))
        prepare_to_park(translator);
    if (stacks && !translator->has_stacks)
        ebpf_fetch_stack(translator, (enum ebpf_stack_kind)__builtin_ctz(stacks));
    translate_by_form(translator, word);
}

void ebpf_translate_clause(struct ebpf_translator *translator, const struct dif_object *object)
{
    struct ebpf_code *code = translator->code;

    translator->object = object;
    translator->labels = ebpf_labels(code, object->length + 1);
    if (allocation_create(translator->program, object, ALLOCATED_WORDS, &translator->allocation) <
        0) {
        code->out_of_memory = true;
        return;
    }
    if (translator->site->resumes && translator->has_context)
        resume_clause(translator);
    for (translator->at = 0; translator->at < object->length; translator->at++) {
        ebpf_bind(code, translator->labels + translator->at);
        translate_instruction(translator);
    }
    ebpf_bind(code, translator->labels + object->length);
    allocation_release(&translator->allocation);
}
