#include "patch/callers.h"

#include <string.h>

#include "arch/x86_64/patch/instruction.h"
#include "symbols/search.h"

enum {
    OPCODE_CALL = 0xe8,
    OPCODE_JUMP = 0xe9,
    OPCODE_SHORT_JUMP = 0xeb,
    OPCODE_SHORT_BRANCH = 0x70, /* the low four bits are the condition */
    OPCODE_ESCAPE = 0x0f,
    OPCODE_BRANCH = 0x80,
    LONGEST_BRANCH = 6,
    VECTOR_ARGUMENTS = 8,
    CALL_DEPTH = 2,
    LOOK_AHEAD = 256, /* instructions, over all paths */
};

/* Where the bytes would branch to, counted from their start; 0 if they are no branch. */
static int64_t branch_distance(const uint8_t *code)
{
    int32_t distance;

    if (code[0] == OPCODE_SHORT_JUMP || (code[0] & 0xf0) == OPCODE_SHORT_BRANCH)
        return 2 + (int8_t)code[1];

    int skipped = code[0] == OPCODE_ESCAPE && (code[1] & 0xf0) == OPCODE_BRANCH ? 2 : 1;
    if (skipped == 1 && code[0] != OPCODE_CALL && code[0] != OPCODE_JUMP)
        return 0;
    memcpy(&distance, code + skipped, sizeof(distance));
    return (int64_t)distance + skipped + (int64_t)sizeof(distance);
}

/* Marks where each function starts, one bit for each byte of code. */
static uint8_t *map_functions(const struct object *object, struct address_range bounds)
{
    uint8_t *starts = calloc((bounds.end - bounds.start) / 8 + 1, 1);

    for (uint64_t at = bounds.start; starts && (at = object_next_boundary(object, at)) < bounds.end;
         at++)
        starts[(at - bounds.start) / 8] |= (uint8_t)(1U << (at - bounds.start) % 8);
    return starts;
}

static int scan_segment(struct callers *callers, uint64_t start, struct address_range bounds,
                        const uint8_t *starts)
{
    struct bytes code = object_bytes(callers->object, start);

    for (size_t i = 0; i + LONGEST_BRANCH <= code.size; i++) {
        int64_t distance = branch_distance(code.data + i);
        uint64_t place = start + i + (uint64_t)distance - bounds.start;

        if (distance && place < bounds.end - bounds.start && starts[place / 8] >> place % 8 & 1 &&
            vector_push(&callers->sites, (struct call_site){bounds.start + place, start + i}) < 0)
            return -ENOMEM;
    }
    return 0;
}

int callers_load(struct callers *callers)
{
    const struct object *object = callers->object;

    if (callers->is_loaded)
        return 0;

    struct address_range bounds = object_code_bounds(object);
    uint8_t *starts = object_load(object) == 0 ? map_functions(object, bounds) : NULL;
    int rc = starts ? 0 : -ENOMEM;

    for (size_t i = 0; rc == 0 && i < object->segment_count; i++)
        if (object->segments[i].executable)
            rc = scan_segment(callers, object->segments[i].start, bounds, starts);
    free(starts);
    callers->is_loaded = true;
    return rc < 0 ? rc : vector_sort_addresses(&callers->sites);
}

const struct call_site *callers_of(const struct callers *callers, uint64_t function, size_t *count)
{
    size_t first = vector_count_below(&callers->sites, function);

    *count = vector_count_below(&callers->sites, function + 1) - first;
    return *count ? &callers->sites.items[first] : NULL;
}

static bool is_part_of(ZydisRegister part, ZydisRegister whole)
{
    return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part) == whole;
}

/* Some instructions name a register as an input only to overwrite it, or to adjust the stack. */
static bool ignores_input(const struct full_instruction *instruction)
{
    const ZydisDecodedOperand *operands = instruction->operands;
    bool is_with_itself = operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                          operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                          operands[0].reg.value == operands[1].reg.value;

    switch (instruction->head.mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_CPUID:
        return true;
    case ZYDIS_MNEMONIC_OR:
    case ZYDIS_MNEMONIC_AND:
        return operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
               operands[1].imm.value.s ==
                   (instruction->head.mnemonic == ZYDIS_MNEMONIC_OR ? -1 : 0);
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_SBB:
        return is_with_itself;
    default:
        return false;
    }
}

/* A vector instruction often keeps part of its destination, so only arithmetic is said to read it.
 */
static bool reads_destination(const struct full_instruction *instruction, ZydisRegister reg)
{
    static const char *const verbs[] = {"add", "sub", "mul", "div", "min", "max", "comi", "ucomi"};
    const char *name = ZydisMnemonicGetString(instruction->head.mnemonic);

    for (size_t i = 0; i < ARRAY_LENGTH(verbs); i++)
        if (strncmp(name, verbs[i], strlen(verbs[i])) == 0)
            return true;
    return ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_GPR64;
}

static bool reads(const struct full_instruction *instruction, ZydisRegister reg)
{
    bool overwrites_vector =
        instruction_writes(instruction, reg) && !reads_destination(instruction, reg);

    if (ignores_input(instruction) || overwrites_vector)
        return false;
    for (size_t i = 0; i < instruction->head.operand_count; i++) {
        const ZydisDecodedOperand *operand = &instruction->operands[i];

        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY
                ? is_part_of(operand->mem.base, reg) || is_part_of(operand->mem.index, reg)
                : operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                      operand->actions & ZYDIS_OPERAND_ACTION_READ &&
                      is_part_of(operand->reg.value, reg))
            return true;
    }
    return false;
}

static bool decode(const struct object *object, uint64_t address, struct instruction *brief,
                   struct full_instruction *full)
{
    return instruction_decode(object_bytes(object, address), address, brief) &&
           instruction_decode_fully(object, address, full);
}

/* Before a variadic call, al counts the vector registers that hold arguments. */
static bool announces_vectors(const struct full_instruction *instruction)
{
    const ZydisDecodedOperand *source = &instruction->operands[1];

    return instruction->head.mnemonic == ZYDIS_MNEMONIC_MOV &&
           source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && source->imm.value.u >= 1 &&
           source->imm.value.u <= VECTOR_ARGUMENTS;
}

/* Stays within `bounds`: what follows a call that never returns is some other function. */
static enum result_use follow(const struct object *object, struct address_range bounds,
                              uint64_t address, ZydisRegister reg, int *budget)
{
    struct instruction brief;
    struct full_instruction full;
    bool passes_vectors = false;

    while (--*budget > 0 && address >= bounds.start && address < bounds.end &&
           decode(object, address, &brief, &full)) {
        if (instruction_writes(&full, ZYDIS_REGISTER_RAX))
            passes_vectors = reg == ZYDIS_REGISTER_ZMM0 && announces_vectors(&full);
        if (reads(&full, reg) || (passes_vectors && instruction_is_call(&brief)))
            return RESULT_READ;
        if (brief.flow == FLOW_RETURN)
            return RESULT_RETURNED;
        if (instruction_writes(&full, reg) || instruction_is_call(&brief) ||
            (brief.flow != FLOW_JUMP && !instruction_falls_through(&brief)))
            break;
        if (brief.flow == FLOW_BRANCH && brief.target > address &&
            follow(object, bounds, brief.target, reg, budget) == RESULT_READ)
            return RESULT_READ;
        address = brief.flow == FLOW_JUMP ? brief.target : instruction_end(&brief);
    }
    return RESULT_UNCLEAR;
}

/* Decodes the caller from its start, to show that the site is an instruction. */
static bool find_instruction(const struct object *object, uint64_t start, uint64_t address,
                             struct instruction *out)
{
    for (; start <= address && instruction_decode(object_bytes(object, start), start, out);
         start = instruction_end(out))
        if (start == address)
            return true;
    return false;
}

bool callers_confirm(const struct callers *callers, const struct call_site *site)
{
    struct address_range bounds;
    struct instruction call;

    return object_function_at(callers->object, site->address, &bounds) &&
           find_instruction(callers->object, bounds.start, site->address, &call) &&
           (call.flow == FLOW_CALL || call.flow == FLOW_JUMP);
}

uint64_t function_only_jumps_to(const struct object *object, uint64_t function)
{
    struct full_instruction first;
    struct instruction jump;

    if (instruction_decode_fully(object, function, &first) &&
        first.head.mnemonic == ZYDIS_MNEMONIC_ENDBR64)
        function += first.head.length;
    return instruction_decode(object_bytes(object, function), function, &jump) &&
                   jump.flow == FLOW_JUMP
               ? jump.target
               : 0;
}

uint64_t code_skip_padding(const struct object *object, uint64_t address)
{
    struct instruction next;

    while (instruction_decode(object_bytes(object, address), address, &next) && next.is_filler &&
           next.flow == FLOW_NEXT)
        address = instruction_end(&next);
    return address;
}

bool code_jumps_to(const struct object *object, uint64_t start, uint64_t end, uint64_t target)
{
    struct instruction next;

    for (; start < end && instruction_decode(object_bytes(object, start), start, &next);
         start = instruction_end(&next))
        if (instruction_is_direct_jump(&next) && next.target == target)
            return true;
    return false;
}

/* gcc keeps a caller's own values in any register that it knows the callee leaves alone. */
static bool may_change(const struct object *object, uint64_t address, ZydisRegister reg, int depth)
{
    struct address_range bounds;
    struct instruction brief;
    struct full_instruction full;

    if (depth > CALL_DEPTH || !object_function_at(object, address, &bounds))
        return false;
    for (; address < bounds.end && decode(object, address, &brief, &full);
         address = instruction_end(&brief)) {
        bool leaves = brief.flow == FLOW_CALL || brief.flow == FLOW_JUMP;

        if (instruction_writes(&full, reg) || brief.flow == FLOW_INDIRECT_CALL ||
            brief.flow == FLOW_INDIRECT_JUMP)
            return true;
        if (leaves && (brief.target < bounds.start || brief.target >= bounds.end) &&
            may_change(object, brief.target, reg, depth + 1))
            return true;
    }
    return false;
}

enum result_use callers_result_use(const struct callers *callers, const struct call_site *site,
                                   bool is_float)
{
    struct address_range bounds;
    struct instruction call;
    ZydisRegister reg = is_float ? ZYDIS_REGISTER_ZMM0 : ZYDIS_REGISTER_RAX;
    int budget = LOOK_AHEAD;

    if (!object_function_at(callers->object, site->address, &bounds) ||
        !find_instruction(callers->object, bounds.start, site->address, &call) ||
        !may_change(callers->object, site->target, reg, 0))
        return RESULT_UNCLEAR;
    if (call.flow != FLOW_CALL)
        return RESULT_RETURNED;
    return follow(callers->object, bounds, instruction_end(&call), reg, &budget);
}

bool function_reads_argument(const struct object *object, uint64_t function, bool is_float,
                             uint32_t index)
{
    static const ZydisRegister integers[] = {ZYDIS_REGISTER_RDI, ZYDIS_REGISTER_RSI,
                                             ZYDIS_REGISTER_RDX, ZYDIS_REGISTER_RCX,
                                             ZYDIS_REGISTER_R8,  ZYDIS_REGISTER_R9};
    struct address_range bounds;
    int budget = LOOK_AHEAD;

    return object_function_at(object, function, &bounds) &&
           follow(object, bounds, function,
                  is_float ? (ZydisRegister)(ZYDIS_REGISTER_ZMM0 + index) : integers[index],
                  &budget) == RESULT_READ;
}
