#include "arch/x86_64/jit/assembler.h"

#include <string.h>

enum {
    CACHE_LINE = 64,
    TRAP = 0xcc
};

static ZydisRegister zydis_register(enum gpr gpr, uint32_t size)
{
    if (gpr == NO_GPR)
        return ZYDIS_REGISTER_NONE;
    if (size == 1) /* Zydis numbers ah to bh between bl and spl. */
        return ZydisRegisterEncode(ZYDIS_REGCLASS_GPR8, (ZyanU8)(gpr < RSP ? gpr : gpr + 4));
    return ZydisRegisterEncode(size == 2   ? ZYDIS_REGCLASS_GPR16
                               : size == 4 ? ZYDIS_REGCLASS_GPR32
                                           : ZYDIS_REGCLASS_GPR64,
                               (ZyanU8)gpr);
}

static ZydisEncoderOperand zydis_operand(const struct operand *operand)
{
    ZydisEncoderOperand result = {.type = ZYDIS_OPERAND_TYPE_IMMEDIATE};

    if (operand->kind == OPERAND_REGISTER) {
        result.type = ZYDIS_OPERAND_TYPE_REGISTER;
        result.reg.value = zydis_register(operand->base, operand->size);
    } else if (operand->kind == OPERAND_MEMORY) {
        result.type = ZYDIS_OPERAND_TYPE_MEMORY;
        result.mem.base = zydis_register(operand->base, 8);
        result.mem.index = zydis_register(operand->index, 8);
        result.mem.scale = operand->scale;
        result.mem.displacement = operand->value;
        result.mem.size = (ZyanU16)operand->size;
    } else {
        result.imm.s = operand->value;
    }
    return result;
}

static ZydisEncoderRequest make_request(ZydisMnemonic mnemonic, const struct operand operands[3])
{
    ZydisEncoderRequest request = {.machine_mode = ZYDIS_MACHINE_MODE_LONG_64,
                                   .mnemonic = mnemonic};

    for (unsigned i = 0; i < 3 && operands[i].kind != OPERAND_NONE; i++)
        request.operands[request.operand_count++] = zydis_operand(&operands[i]);
    return request;
}

static void encode(struct assembler *assembler, const ZydisEncoderRequest *request)
{
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    ZyanUSize length = sizeof(bytes);

    if (ZYAN_SUCCESS(ZydisEncoderEncodeInstruction(request, bytes, &length)))
        text_append(assembler->image, bytes, length);
    else
        assembler->refused = request->mnemonic;
}

void assembler_emit(struct assembler *assembler, ZydisMnemonic mnemonic,
                    const struct operand operands[3])
{
    ZydisEncoderRequest request = make_request(mnemonic, operands);

    encode(assembler, &request);
}

size_t assembler_align(struct assembler *assembler)
{
    text_fill(assembler->image, (char)TRAP, -assembler->image->length % CACHE_LINE);
    return assembler->image->length;
}

uint32_t assembler_labels(struct assembler *assembler, uint32_t count)
{
    uint32_t first = (uint32_t)assembler->labels.count;

    while (count--)
        if (vector_push(&assembler->labels, 0) < 0)
            assembler->out_of_memory = true;
    return first;
}

void assembler_bind(struct assembler *assembler, uint32_t label)
{
    if (!assembler->out_of_memory)
        assembler->labels.items[label] = assembler->image->length;
}

uint32_t assembler_label_at(struct assembler *assembler, size_t offset)
{
    if (vector_push(&assembler->labels, offset) < 0)
        assembler->out_of_memory = true;
    return (uint32_t)assembler->labels.count - 1;
}

static void encode_with_label(struct assembler *assembler, const ZydisEncoderRequest *request,
                              uint32_t label)
{
    encode(assembler, request);
    if (vector_push(&assembler->uses, (struct label_use){assembler->image->length, label}) < 0)
        assembler->out_of_memory = true;
}

void assembler_jump(struct assembler *assembler, ZydisMnemonic mnemonic, uint32_t label)
{
    ZydisEncoderRequest request = make_request(mnemonic, (const struct operand[3]){imm(0)});

    request.branch_type = ZYDIS_BRANCH_TYPE_NEAR;
    request.branch_width = ZYDIS_BRANCH_WIDTH_32;
    encode_with_label(assembler, &request, label);
}

static void use_label(struct assembler *assembler, ZydisMnemonic mnemonic, enum gpr to,
                      uint32_t label)
{
    ZydisEncoderRequest request =
        make_request(mnemonic, (const struct operand[3]){reg(to), mem(NO_GPR, 0, 8)});

    request.operands[1].mem.base = ZYDIS_REGISTER_RIP;
    encode_with_label(assembler, &request, label);
}

void assembler_load_address(struct assembler *assembler, enum gpr to, uint32_t label)
{
    use_label(assembler, ZYDIS_MNEMONIC_LEA, to, label);
}

void assembler_use_constant(struct assembler *assembler, ZydisMnemonic mnemonic, enum gpr to,
                            uint64_t value)
{
    size_t i = 0;

    while (i < assembler->constants.count && assembler->constants.items[i].value != value)
        i++;
    if (i == assembler->constants.count &&
        vector_push(&assembler->constants,
                    (struct constant){value, assembler_labels(assembler, 1)}) < 0)
        assembler->out_of_memory = true;
    else
        use_label(assembler, mnemonic, to, assembler->constants.items[i].label);
}

void assembler_load_fs(struct assembler *assembler, struct operand to, uint32_t offset)
{
    ZydisEncoderRequest request = make_request(
        ZYDIS_MNEMONIC_MOV, (const struct operand[3]){to, mem(NO_GPR, offset, to.size)});

    request.prefixes = ZYDIS_ATTRIB_HAS_SEGMENT_FS;
    request.address_size_hint = ZYDIS_ADDRESS_SIZE_HINT_64;
    encode(assembler, &request);
}

void assembler_push(struct assembler *assembler, unsigned registers)
{
    for (enum gpr gpr = RAX; gpr < NO_GPR; gpr++)
        if (registers & GPR_BIT(gpr))
            EMIT(assembler, PUSH, reg(gpr));
}

void assembler_pop(struct assembler *assembler, unsigned registers)
{
    for (enum gpr gpr = NO_GPR; gpr-- > RAX;)
        if (registers & GPR_BIT(gpr))
            EMIT(assembler, POP, reg(gpr));
}

int assembler_finish(struct assembler *assembler, struct error *err)
{
    int rc = 0;

    if (assembler->constants.count)
        assembler_align(assembler);
    for (size_t i = 0; i < assembler->constants.count; i++) {
        assembler_bind(assembler, assembler->constants.items[i].label);
        text_append(assembler->image, &assembler->constants.items[i].value, sizeof(uint64_t));
    }
    if (assembler->out_of_memory || assembler->image->failed)
        rc = error_no_memory(err);
    else if (assembler->refused)
        rc = error_set(err, -EINVAL, "the JIT could not encode %s; try -x jit=off",
                       ZydisMnemonicGetString(assembler->refused));
    for (size_t i = 0; rc == 0 && i < assembler->uses.count; i++) {
        const struct label_use *use = &assembler->uses.items[i];
        int32_t distance = (int32_t)(assembler->labels.items[use->label] - use->end);

        memcpy(assembler->image->data + use->end - sizeof(distance), &distance, sizeof(distance));
    }
    vector_release(&assembler->constants);
    vector_release(&assembler->labels);
    vector_release(&assembler->uses);
    return rc;
}

void assembler_widen(struct assembler *assembler, enum gpr to, struct operand from, bool is_signed)
{
    if (from.size == 8)
        EMIT(assembler, MOV, reg(to), from);
    else if (from.size == 4 && is_signed)
        EMIT(assembler, MOVSXD, reg(to), from);
    else if (from.size == 4)
        EMIT(assembler, MOV, reg32(to), from);
    else if (is_signed)
        EMIT(assembler, MOVSX, reg(to), from);
    else
        EMIT(assembler, MOVZX, reg32(to), from);
}
