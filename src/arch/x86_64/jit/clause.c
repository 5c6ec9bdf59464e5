/*
 * clause.c - translates a whole clause.
 */
#include "arch/x86_64/jit/translator.h"
#include "dif/arithmetic.h"
#include "dif/compact.h"

bool jit_is_available(void)
{
    return true;
}

/* The registers that some instruction's code changes, besides those of the clause's values. */
static unsigned scratch_registers(struct translator *translator)
{
    enum {
        LOADS_WORTH_A_REGISTER = 4
    };
    unsigned scratch = GPR_BIT(RAX) | GPR_BIT(RCX);
    unsigned loads = 0;

    for (uint32_t at = 0; at < translator->object->length; at++) {
        uint32_t word = translator->object->code[at];

        scratch |= translator_update_changes(translator, word);
        if (dif_divides(dif_opcode(word)))
            scratch |= GPR_BIT(RDX);
        if (dif_opcode(word) == DIF_COPYS ||
            allocation_is_copyinstr(translator->jit->program, word))
            scratch |= TEXT_GPRS;
        loads += dif_form(word) == DIF_FORM_LOAD;
        if (dif_form(word) == DIF_FORM_BRANCH && dif_label(word) <= at && loads)
            loads += LOADS_WORTH_A_REGISTER;
    }
    translator->holds_sequence_word = loads >= LOADS_WORTH_A_REGISTER;
    return scratch | (translator->holds_sequence_word ? GPR_BIT(R15) : 0);
}

int translator_init(struct translator *translator, struct assembler *assembler,
                    const struct jit *jit, const struct dif_object *object, unsigned reserved,
                    struct error *err)
{
    uint32_t available = 0;

    *translator = (struct translator){.assembler = assembler, .jit = jit, .object = object};
    translator->scratch = scratch_registers(translator) | translator_choose_kept(translator);
    for (unsigned i = 0; i < ALLOCATED_GPRS; i++)
        if (!(translator_gprs(1U << i) & (reserved | translator->scratch)))
            available |= 1U << i;
    if (allocation_create(jit->program, object, available, &translator->allocation) < 0)
        return error_no_memory(err);
    for (unsigned i = 0; i < ARGUMENT_REGISTERS; i++)
        translator->arguments[i] = FIRING_WORD(arguments, i);
    translator->compact_size = dif_compact_size(object);
    translator->changed = translator->scratch | translator_gprs(translator->allocation.used);
    translator->first_label = assembler_labels(assembler, object->length + 1);
    translator->done = translator->first_label + object->length;
    translator->faulted = assembler_labels(assembler, 1);
    return 0;
}

void translator_release(struct translator *translator)
{
    allocation_release(&translator->allocation);
    vector_release(&translator->detours);
}

static void translate_return(struct translator *translator)
{
    struct assembler *assembler = translator->assembler;
    struct operand value = translator_read(translator, 0);
    bool is_last = translator->at + 1 == translator->object->length;

    if (translator->returns_value)
        translator_move(translator, reg(RAX), value, RAX);
    if (translator->recorded && value.kind != OPERAND_IMMEDIATE) {
        EMIT(assembler, CMP, value, imm(0));
        JUMP(assembler, JZ, translator->done);
    }

    bool records = translator->recorded && (value.kind != OPERAND_IMMEDIATE || value.value);

    if (!is_last || (translator->recorded && !records))
        JUMP(assembler, JMP, records ? translator->recorded : translator->done);
}

static void translate_bound(struct translator *translator)
{
    translate_comparison(translator);
    JUMP(translator->assembler, JNB, translator_detour(translator, DETOUR_EXECUTE, FAULT_NONE));
}

/* Returns false to leave the instruction to dif_execute. */
static bool translate_in_line(struct translator *translator, uint32_t word)
{
    switch (dif_form(word)) {
    case DIF_FORM_NOTHING:
    case DIF_FORM_PUSH:
        return true;
    case DIF_FORM_BINARY:
    case DIF_FORM_UNARY:
        translate_arithmetic(translator);
        return true;
    case DIF_FORM_COMPARE:
    case DIF_FORM_TEST:
        translate_comparison(translator);
        return true;
    case DIF_FORM_CHECK:
        translate_bound(translator);
        return true;
    case DIF_FORM_BRANCH:
        translate_branch(translator);
        return true;
    case DIF_FORM_GET:
    case DIF_FORM_PUT:
    case DIF_FORM_LOAD:
    case DIF_FORM_STORE:
        return translate_access(translator);
    case DIF_FORM_COPY:
    case DIF_FORM_CALL:
        return translate_string_read(translator);
    case DIF_FORM_GET_ELEMENT:
    case DIF_FORM_PUT_ELEMENT:
        return translate_element(translator);
    case DIF_FORM_ATOMIC:
        return translate_element(translator) || translate_atomic_add(translator);
    case DIF_FORM_AGGREGATE:
        return translate_aggregate(translator);
    case DIF_FORM_RECORD:
        return translate_record(translator);
    default:
        return false;
    }
}

static void translate_instruction(struct translator *translator)
{
    uint32_t word = translator_word(translator);
    enum place_kind result = translator->allocation.steps[translator->at].result.kind;
    uint64_t literal;

    if (dif_writes(word) && dif_form(word) != DIF_FORM_CALL &&
        (result == PLACE_CONSTANT || result == PLACE_ARGUMENT))
        return;
    if (allocation_literal(translator->jit->program, translator->object, word, &literal))
        translator_move(translator, translator_result(translator), imm(literal), RAX);
    else if (dif_opcode(word) == DIF_RET)
        translate_return(translator);
    else if (!translate_in_line(translator, word))
        translator_execute(translator);
}

void translator_emit_body(struct translator *translator)
{
    translator_find_sequence_word(translator);
    translator_load_kept(translator);
    for (translator->at = 0; translator->at < translator->object->length; translator->at++) {
        assembler_bind(translator->assembler, translator->first_label + translator->at);
        translate_instruction(translator);
    }
    assembler_bind(translator->assembler,
                   translator->recorded ? translator->recorded : translator->done);
}

void translator_emit_detours(struct translator *translator)
{
    struct assembler *assembler = translator->assembler;

    /* A detour may add another. */
    for (size_t i = 0; i < translator->detours.count; i++) {
        struct detour detour = translator->detours.items[i];

        translator->at = detour.instruction;
        if (detour.sequence)
            translator_emit_sequence(translator, detour.sequence);
        assembler_bind(assembler, detour.label);
        if (detour.kind == DETOUR_EXECUTE) {
            translator_execute(translator);
            JUMP(assembler, JMP, translator->first_label + detour.instruction + 1);
            continue;
        }
        if (detour.fault != FAULT_NONE) {
            EMIT(assembler, MOV, FIRING(fault), imm(detour.fault));
            EMIT(assembler, MOV, FIRING(fault_value), imm(0));
        }
        EMIT(assembler, MOV, FIRING(fault_instruction), imm(detour.instruction));
        JUMP(assembler, JMP, translator->faulted);
    }
    assembler_bind(assembler, translator->faulted);
}

static void emit_function(struct translator *translator)
{
    struct assembler *assembler = translator->assembler;
    unsigned saved = GPR_BIT(RBX) | (translator->changed & ~(unsigned)CALLER_SAVED_GPRS);

    if (!__builtin_parity(saved))
        saved |= GPR_BIT(RCX); /* to align the stack */
    assembler_push(assembler, saved);
    EMIT(assembler, MOV, reg(RBX), reg(RDI));
    translator->returns_value = true;
    translator_emit_body(translator);
    if (translator->has_sequences)
        translator_leave_sequences(assembler);
    assembler_pop(assembler, saved);
    EMIT_BARE(assembler, RET);

    translator_emit_detours(translator);
    EMIT(assembler, XOR, reg32(RAX), reg32(RAX));
    JUMP(assembler, JMP, translator->done);
}

int jit_clause(const struct jit *jit, const struct dif_object *object, size_t *offset,
               struct error *err)
{
    struct assembler assembler = {.image = jit->image};
    struct translator translator;
    int rc = translator_init(&translator, &assembler, jit, object, 0, err);

    if (rc < 0)
        return rc;
    *offset = assembler_align(&assembler);
    emit_function(&translator);
    translator_release(&translator);
    return assembler_finish(&assembler, err);
}
