/*
 * instruction.h - what patching needs to know of one x86-64 instruction.
 */
#ifndef DOWSE_ARCH_X86_64_PATCH_INSTRUCTION_H
#define DOWSE_ARCH_X86_64_PATCH_INSTRUCTION_H

#include <Zydis/Zydis.h>

#include "symbols/object.h"

enum flow {
    FLOW_NEXT,
    FLOW_JUMP,
    FLOW_BRANCH,         /* jcc */
    FLOW_COUNTED_BRANCH, /* loop and jrcxz, which have no long form */
    FLOW_CALL,
    FLOW_INDIRECT_CALL,
    FLOW_INDIRECT_JUMP,
    FLOW_RETURN,
    FLOW_SYSTEM_CALL,
    FLOW_STOP,
};

/* How much a function has on the stack when it reaches an instruction. */
enum depth {
    DEPTH_UNKNOWN,
    DEPTH_NONE, /* rsp points at the return address */
    DEPTH_SOME,
};

enum jump_role {
    JUMP_WITHIN,
    JUMP_AWAY,
    JUMP_UNCLEAR,
};

struct instruction {
    uint64_t address;
    uint64_t target;       /* where it branches, or an address that it names; or 0 */
    struct detour *detour; /* that it has moved to, or NULL */
    uint8_t length;
    uint8_t flow;
    uint8_t depth;
    uint8_t role;                /* of an indirect jump */
    uint8_t displacement_offset; /* of a rip-relative operand, or 0 */
    uint8_t sites;               /* a bit for each enum site_kind that is planned here */
    bool is_filler : 1;          /* nop or int3 */
    bool takes_address : 1;      /* `target` is a value, and is not read */
    bool is_immovable : 1;
    bool is_pinned : 1;   /* control may arrive by a way that cannot be redirected */
    bool is_target : 1;   /* a direct jump arrives */
    bool may_be_data : 1; /* nothing is known to run it, so it is immovable */
    bool is_unused : 1;   /* and nothing in its family could */
    bool is_dead : 1;     /* filler that control never reaches */
};

/* With its operands, which take much longer to decode. */
struct full_instruction {
    ZydisDecodedInstruction head;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* These return false where the bytes hold no instruction. */
bool instruction_decode(struct bytes code, uint64_t address, struct instruction *out);
bool instruction_decode_fully(const struct object *object, uint64_t address,
                              struct full_instruction *out);

/* Whether it changes any part of a 64-bit register. */
bool instruction_writes(const struct full_instruction *instruction, ZydisRegister reg);

static inline uint64_t instruction_end(const struct instruction *instruction)
{
    return instruction->address + instruction->length;
}

static inline bool instruction_is_direct_jump(const struct instruction *instruction)
{
    return instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH ||
           instruction->flow == FLOW_COUNTED_BRANCH;
}

static inline bool instruction_is_call(const struct instruction *instruction)
{
    return instruction->flow == FLOW_CALL || instruction->flow == FLOW_INDIRECT_CALL;
}

static inline bool instruction_falls_through(const struct instruction *instruction)
{
    return instruction->flow != FLOW_JUMP && instruction->flow != FLOW_INDIRECT_JUMP &&
           instruction->flow != FLOW_RETURN && instruction->flow != FLOW_STOP;
}

#endif
