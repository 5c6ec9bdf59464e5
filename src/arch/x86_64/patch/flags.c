#include "arch/x86_64/patch/flags.h"

#include "arch/x86_64/patch/instruction.h"

enum {
    ARITHMETIC_FLAGS = ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF |
                       ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF,
    INSTRUCTION_BUDGET = 96,
};

/* A shift by zero, or a repeat of none, leaves the flags alone. */
static bool may_keep_flags(const struct full_instruction *full)
{
    ZydisInstructionCategory category = full->head.meta.category;
    const ZydisDecodedOperand *count =
        &full->operands[full->head.operand_count_visible > 2 ? 2 : 1];

    if (category == ZYDIS_CATEGORY_SHIFT || category == ZYDIS_CATEGORY_ROTATE)
        return count->type != ZYDIS_OPERAND_TYPE_IMMEDIATE || count->imm.value.u % 32 == 0;
    return category == ZYDIS_CATEGORY_STRINGOP;
}

static uint32_t overwritten_by(const struct full_instruction *full)
{
    const ZydisAccessedFlags *flags = full->head.cpu_flags;

    if (may_keep_flags(full))
        return 0;
    return flags->modified | flags->set_0 | flags->set_1 | flags->undefined;
}

static bool may_read(const struct object *object, uint64_t address, uint32_t flags, int *budget)
{
    struct instruction brief;
    struct full_instruction full;

    while ((*budget)-- > 0 && instruction_decode(object_bytes(object, address), address, &brief) &&
           instruction_decode_fully(object, address, &full)) {
        if (full.head.cpu_flags->tested & flags || brief.flow == FLOW_SYSTEM_CALL)
            return true;
        flags &= ~overwritten_by(&full);
        if (flags == 0)
            return false;
        if (brief.flow == FLOW_JUMP || brief.flow == FLOW_CALL) {
            address = brief.target;
            continue;
        }
        if (brief.flow == FLOW_INDIRECT_CALL || !instruction_falls_through(&brief))
            return true;
        if (instruction_is_direct_jump(&brief) && may_read(object, brief.target, flags, budget))
            return true;
        address = instruction_end(&brief);
    }
    return true;
}

bool flags_may_be_live(const struct object *object, uint64_t address)
{
    int budget = INSTRUCTION_BUDGET;

    return may_read(object, address, ARITHMETIC_FLAGS, &budget);
}
