/*
 * arithmetic.c - operators, comparisons and branches.
 */
#include "dif/arithmetic.h"
#include "arch/x86_64/jit/translator.h"

static void emit_binary(struct translator *translator, ZydisMnemonic mnemonic, struct operand to,
                        struct operand from)
{
    assembler_emit(translator->assembler, mnemonic, (const struct operand[3]){to, from});
}

static void translate_division(struct translator *translator, enum dif_opcode opcode)
{
    struct assembler *assembler = translator->assembler;
    bool wants_quotient = opcode == DIF_SDIV || opcode == DIF_UDIV;

    translator_move(translator, reg(RCX), translator_read(translator, 1), RCX);
    EMIT(assembler, TEST, reg(RCX), reg(RCX));
    JUMP(assembler, JZ, translator_detour(translator, DETOUR_FAULT, FAULT_DIVIDE_BY_ZERO));
    translator_move(translator, reg(RAX), translator_read(translator, 0), RAX);
    if (opcode == DIF_UDIV || opcode == DIF_UREM) {
        EMIT(assembler, XOR, reg32(RDX), reg32(RDX));
        EMIT(assembler, DIV, reg(RCX));
    } else {
        /* INT64_MIN / -1 would trap, so x / -1 is done as -x / 1. */
        uint32_t divide = assembler_labels(assembler, 1);

        EMIT(assembler, CMP, reg(RCX), imm(UINT64_MAX));
        JUMP(assembler, JNZ, divide);
        EMIT(assembler, NEG, reg(RAX));
        EMIT(assembler, NEG, reg(RCX));
        assembler_bind(assembler, divide);
        EMIT_BARE(assembler, CQO);
        EMIT(assembler, IDIV, reg(RCX));
    }
    translator_move(translator, translator_result(translator), reg(wants_quotient ? RAX : RDX),
                    RAX);
}

static void emit_shift(struct translator *translator, ZydisMnemonic mnemonic, struct operand work,
                       struct operand count)
{
    if (count.kind == OPERAND_IMMEDIATE) {
        emit_binary(translator, mnemonic, work, imm((uint64_t)count.value & 63));
        return;
    }
    translator_move(translator, reg(RCX), count, RCX);
    emit_binary(translator, mnemonic, work, reg_sized(RCX, 1));
}

static void emit_operator(struct translator *translator, enum dif_opcode opcode,
                          struct operand work, struct operand right)
{
    static const ZydisMnemonic mnemonics[] = {
        [DIF_OR] = ZYDIS_MNEMONIC_OR,   [DIF_XOR] = ZYDIS_MNEMONIC_XOR,
        [DIF_AND] = ZYDIS_MNEMONIC_AND, [DIF_SLL] = ZYDIS_MNEMONIC_SHL,
        [DIF_SRL] = ZYDIS_MNEMONIC_SHR, [DIF_SRA] = ZYDIS_MNEMONIC_SAR,
        [DIF_SUB] = ZYDIS_MNEMONIC_SUB, [DIF_ADD] = ZYDIS_MNEMONIC_ADD,
    };

    switch (opcode) {
    case DIF_MOV:
        break;
    case DIF_NOT:
        EMIT(translator->assembler, NOT, work);
        break;
    case DIF_SLL:
    case DIF_SRL:
    case DIF_SRA:
        emit_shift(translator, mnemonics[opcode], work, right);
        break;
    case DIF_MUL:
        right = translator_as_source(translator, right, RCX);
        if (right.kind == OPERAND_IMMEDIATE)
            EMIT(translator->assembler, IMUL, work, work, right);
        else
            EMIT(translator->assembler, IMUL, work, right);
        break;
    default:
        emit_binary(translator, mnemonics[opcode], work,
                    translator_as_source(translator, right, RCX));
    }
}

void translate_arithmetic(struct translator *translator)
{
    enum dif_opcode opcode = dif_opcode(translator_word(translator));
    struct operand result = translator_result(translator);
    struct operand right = translator_read(translator, 1);
    bool in_place = result.kind == OPERAND_REGISTER && !operand_is(right, result.base);
    struct operand work = in_place ? result : reg(RAX);

    if (dif_divides(opcode)) {
        translate_division(translator, opcode);
        return;
    }
    translator_move(translator, work, translator_read(translator, 0), RAX);
    emit_operator(translator, opcode, work, right);
    translator_move(translator, result, work, RAX);
}

void translate_comparison(struct translator *translator)
{
    struct operand left = reg(RAX);
    struct operand right = imm(0);

    if (dif_opcode(translator_word(translator)) == DIF_SCMP) {
        translator_execute(translator);
    } else {
        left = translator_in_register(translator, translator_read(translator, 0), RAX);
        right = translator_as_source(translator, translator_read(translator, 1), RCX);
    }
    EMIT(translator->assembler, CMP, left, right);
}

void translate_branch(struct translator *translator)
{
    static const ZydisMnemonic jumps[][2] = {
        /* When it is taken, and when it is not. */
        [DIF_BA] = {ZYDIS_MNEMONIC_JMP},
        [DIF_BE] = {ZYDIS_MNEMONIC_JZ, ZYDIS_MNEMONIC_JNZ},
        [DIF_BNE] = {ZYDIS_MNEMONIC_JNZ, ZYDIS_MNEMONIC_JZ},
        [DIF_BG] = {ZYDIS_MNEMONIC_JNLE, ZYDIS_MNEMONIC_JLE},
        [DIF_BGU] = {ZYDIS_MNEMONIC_JNBE, ZYDIS_MNEMONIC_JBE},
        [DIF_BGE] = {ZYDIS_MNEMONIC_JNL, ZYDIS_MNEMONIC_JL},
        [DIF_BGEU] = {ZYDIS_MNEMONIC_JNB, ZYDIS_MNEMONIC_JB},
        [DIF_BL] = {ZYDIS_MNEMONIC_JL, ZYDIS_MNEMONIC_JNL},
        [DIF_BLU] = {ZYDIS_MNEMONIC_JB, ZYDIS_MNEMONIC_JNB},
        [DIF_BLE] = {ZYDIS_MNEMONIC_JLE, ZYDIS_MNEMONIC_JNLE},
        [DIF_BLEU] = {ZYDIS_MNEMONIC_JBE, ZYDIS_MNEMONIC_JNBE},
    };
    struct assembler *assembler = translator->assembler;
    uint32_t word = translator_word(translator);
    uint32_t target = translator->first_label + dif_label(word);

    if (dif_label(word) > translator->at) {
        assembler_jump(assembler, jumps[dif_opcode(word)][0], target);
        return;
    }
    if (dif_opcode(word) != DIF_BA)
        assembler_jump(assembler, jumps[dif_opcode(word)][1],
                       translator->first_label + translator->at + 1);
    EMIT(assembler, SUB, reg(translator->kept[0].gpr), imm(1));
    EMIT(assembler, MOV, FIRING(loops_left), reg(translator->kept[0].gpr));
    JUMP(assembler, JNB, target);
    EMIT(assembler, MOV, FIRING(loops_left), imm(0));
    JUMP(assembler, JMP, translator_detour(translator, DETOUR_FAULT, FAULT_LOOP_LIMIT));
}
