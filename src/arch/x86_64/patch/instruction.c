#include "arch/x86_64/patch/instruction.h"

static ZydisDecoder make_decoder(void)
{
    ZydisDecoder decoder;

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return decoder;
}

static enum flow flow_of(const ZydisDecodedInstruction *decoded)
{
    bool is_direct = decoded->raw.imm[0].is_relative;

    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
        return is_direct ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
    case ZYDIS_MNEMONIC_CALL:
        return is_direct ? FLOW_CALL : FLOW_INDIRECT_CALL;
    case ZYDIS_MNEMONIC_RET:
        return FLOW_RETURN;
    case ZYDIS_MNEMONIC_LOOP:
    case ZYDIS_MNEMONIC_LOOPE:
    case ZYDIS_MNEMONIC_LOOPNE:
    case ZYDIS_MNEMONIC_JECXZ:
    case ZYDIS_MNEMONIC_JRCXZ:
        return FLOW_COUNTED_BRANCH;
    case ZYDIS_MNEMONIC_SYSCALL:
    case ZYDIS_MNEMONIC_SYSENTER:
    case ZYDIS_MNEMONIC_INT:
    case ZYDIS_MNEMONIC_INT1:
    case ZYDIS_MNEMONIC_INT3:
        return FLOW_SYSTEM_CALL;
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_IRETQ:
        return FLOW_STOP;
    default:
        return is_direct ? FLOW_BRANCH : FLOW_NEXT;
    }
}

static bool mentions_stack_pointer(const ZydisDecodedInstruction *decoded)
{
    enum {
        RSP_OR_SIB = 4
    };

    return decoded->raw.modrm.rm == RSP_OR_SIB && !decoded->raw.rex.B &&
           (decoded->raw.modrm.mod == 3 || decoded->raw.sib.base == RSP_OR_SIB);
}

/*
 * The kernel, signal handlers and the unwinder all look at where a trap or system call was made.
 * A moved call pushes before it reads its operand, so that must not depend on rsp.
 */
static bool is_immovable(const ZydisDecodedInstruction *decoded, const struct instruction *brief)
{
    return brief->flow == FLOW_SYSTEM_CALL || brief->flow == FLOW_STOP ||
           decoded->mnemonic == ZYDIS_MNEMONIC_XBEGIN ||
           decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
           (brief->displacement_offset && decoded->address_width != 64) ||
           (brief->flow == FLOW_INDIRECT_CALL &&
            (mentions_stack_pointer(decoded) || decoded->raw.modrm.reg != 2));
}

static void find_target(const ZydisDecodedInstruction *decoded, struct instruction *out)
{
    if (decoded->raw.imm[0].is_relative) {
        out->target = instruction_end(out) + (uint64_t)decoded->raw.imm[0].value.s;
    } else if (decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM && decoded->raw.modrm.mod == 0 &&
               decoded->raw.modrm.rm == 5 && decoded->raw.disp.size == 32) {
        out->target = instruction_end(out) + (uint64_t)decoded->raw.disp.value;
        out->displacement_offset = decoded->raw.disp.offset;
        out->takes_address = decoded->mnemonic == ZYDIS_MNEMONIC_LEA;
    } else if (decoded->raw.imm[0].size >= 32) {
        out->target = decoded->raw.imm[0].value.u;
        out->takes_address = true;
    } else if (decoded->raw.disp.size >= 32) {
        out->target = (uint64_t)decoded->raw.disp.value;
    }
}

bool instruction_decode(struct bytes code, uint64_t address, struct instruction *out)
{
    ZydisDecoder decoder = make_decoder();
    ZydisDecodedInstruction decoded;

    if (code.size == 0 ||
        ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, code.data, code.size, &decoded)))
        return false;
    *out = (struct instruction){
        .address = address,
        .length = decoded.length,
        .flow = (uint8_t)flow_of(&decoded),
        .is_filler =
            decoded.mnemonic == ZYDIS_MNEMONIC_NOP || decoded.mnemonic == ZYDIS_MNEMONIC_INT3,
    };
    find_target(&decoded, out);
    out->is_immovable = is_immovable(&decoded, out);
    return true;
}

bool instruction_decode_fully(const struct object *object, uint64_t address,
                              struct full_instruction *out)
{
    ZydisDecoder decoder = make_decoder();
    struct bytes code = object_bytes(object, address);

    return code.size > 0 && ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data, code.size,
                                                                &out->head, out->operands));
}

bool instruction_writes(const struct full_instruction *instruction, ZydisRegister reg)
{
    for (size_t i = 0; i < instruction->head.operand_count; i++) {
        const ZydisDecodedOperand *operand = &instruction->operands[i];

        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
            ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value) == reg)
            return true;
    }
    return false;
}
