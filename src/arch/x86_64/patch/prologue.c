#include "patch/prologue.h"

#include "arch/arch.h"
#include "arch/x86_64/patch/instruction.h"
#include "base/vector.h"

enum {
    WORD = 8,
    LONGEST_PROLOGUE = 1024, /* bytes */
    GENERAL = 16,
    TRACKED = 32, /* the general registers, then the vector ones */
};

static const ZydisRegister by_dwarf_number[GENERAL] = {
    ZYDIS_REGISTER_RAX, ZYDIS_REGISTER_RDX, ZYDIS_REGISTER_RCX, ZYDIS_REGISTER_RBX,
    ZYDIS_REGISTER_RSI, ZYDIS_REGISTER_RDI, ZYDIS_REGISTER_RBP, ZYDIS_REGISTER_RSP,
    ZYDIS_REGISTER_R8,  ZYDIS_REGISTER_R9,  ZYDIS_REGISTER_R10, ZYDIS_REGISTER_R11,
    ZYDIS_REGISTER_R12, ZYDIS_REGISTER_R13, ZYDIS_REGISTER_R14, ZYDIS_REGISTER_R15};

/* What a register holds: the low `kept` bytes of an argument word. */
struct content {
    struct argument_word word;
    uint32_t kept;
};

struct tracker {
    struct prologue *prologue;
    struct content registers[TRACKED];
};

/* NULL for a register that is not tracked. */
static struct content *content_of(struct tracker *tracker, ZydisRegister part)
{
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);

    if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15)
        return &tracker->registers[whole - ZYDIS_REGISTER_RAX];
    if (whole >= ZYDIS_REGISTER_ZMM0 && whole <= ZYDIS_REGISTER_ZMM15)
        return &tracker->registers[GENERAL + whole - ZYDIS_REGISTER_ZMM0];
    return NULL;
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister reg)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == reg;
}

static bool is_high_byte(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
           operand->reg.value >= ZYDIS_REGISTER_AH && operand->reg.value <= ZYDIS_REGISTER_BH;
}

static bool find_slot(const struct prologue *prologue, const ZydisDecodedOperand *operand,
                      int64_t *offset)
{
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.index != ZYDIS_REGISTER_NONE)
        return false;

    bool is_from_frame = operand->mem.base == ZYDIS_REGISTER_RBP && prologue->has_frame_pointer;

    *offset = (is_from_frame ? prologue->frame_pointer : prologue->stack_pointer) +
              operand->mem.disp.value;
    return is_from_frame || operand->mem.base == ZYDIS_REGISTER_RSP;
}

static struct content read_slot(const struct prologue *prologue, int64_t offset)
{
    for (size_t i = prologue->count; i-- > 0;) {
        const struct prologue_store *store = &prologue->stores[i];

        if (store->offset < offset + WORD && offset < store->offset + store->size)
            return (struct content){store->word, store->offset == offset ? store->kept : 0};
    }
    if (offset < WORD || offset % WORD != 0 || offset / WORD > ARGUMENT_WORDS - ARGUMENT_REGISTERS)
        return (struct content){0};
    return (struct content){
        {DIF_ARRAY_ARGUMENTS, (uint32_t)(ARGUMENT_REGISTERS + offset / WORD - 1)}, WORD};
}

static struct content read_operand(struct tracker *tracker, const ZydisDecodedOperand *operand)
{
    struct content content = {0};
    const struct prologue *prologue = tracker->prologue;
    bool is_register = operand->type == ZYDIS_OPERAND_TYPE_REGISTER && !is_high_byte(operand);
    const struct content *held = is_register ? content_of(tracker, operand->reg.value) : NULL;
    int64_t offset;

    if (held)
        content = *held;
    else if (find_slot(prologue, operand, &offset))
        content = read_slot(prologue, offset);
    if (content.kept > operand->size / 8U)
        content.kept = operand->size / 8U;
    return content;
}

static void write_operand(struct tracker *tracker, const ZydisDecodedOperand *operand,
                          struct content content)
{
    struct prologue *prologue = tracker->prologue;
    uint32_t size = operand->size / 8U;
    int64_t offset;

    if (content.kept > size || is_high_byte(operand))
        content.kept = is_high_byte(operand) ? 0 : size;
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && content_of(tracker, operand->reg.value))
        *content_of(tracker, operand->reg.value) = content;
    else if (find_slot(prologue, operand, &offset))
        prologue->stores[prologue->count++] =
            (struct prologue_store){offset, size, content.kept, content.word};
}

static bool is_move(const struct full_instruction *instruction)
{
    static const ZydisMnemonic moves[] = {
        ZYDIS_MNEMONIC_MOV,    ZYDIS_MNEMONIC_MOVZX,  ZYDIS_MNEMONIC_MOVSX, ZYDIS_MNEMONIC_MOVSXD,
        ZYDIS_MNEMONIC_MOVSS,  ZYDIS_MNEMONIC_MOVSD,  ZYDIS_MNEMONIC_MOVD,  ZYDIS_MNEMONIC_MOVQ,
        ZYDIS_MNEMONIC_MOVAPS, ZYDIS_MNEMONIC_VMOVSS, ZYDIS_MNEMONIC_VMOVSD};

    for (size_t i = 0; i < ARRAY_LENGTH(moves); i++)
        if (instruction->head.mnemonic == moves[i])
            return instruction->head.operand_count_visible == 2;
    return false;
}

/* Returns false if the instruction changes the stack pointer in some other way. */
static bool track_stack(struct prologue *prologue, const struct full_instruction *instruction)
{
    const ZydisDecodedOperand *operands = instruction->operands;
    ZydisMnemonic mnemonic = instruction->head.mnemonic;

    if (mnemonic == ZYDIS_MNEMONIC_MOV && is_register(operands, ZYDIS_REGISTER_RBP) &&
        is_register(operands + 1, ZYDIS_REGISTER_RSP)) {
        prologue->has_frame_pointer = true;
        prologue->frame_pointer = prologue->stack_pointer;
    } else if (instruction_writes(instruction, ZYDIS_REGISTER_RBP)) {
        prologue->has_frame_pointer = false;
    }
    if (mnemonic == ZYDIS_MNEMONIC_PUSH)
        prologue->stack_pointer -= WORD;
    else if (mnemonic == ZYDIS_MNEMONIC_SUB && is_register(operands, ZYDIS_REGISTER_RSP) &&
             operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        prologue->stack_pointer -= operands[1].imm.value.s;
    else
        return !instruction_writes(instruction, ZYDIS_REGISTER_RSP);
    return true;
}

static void track_values(struct tracker *tracker, const struct full_instruction *instruction)
{
    const ZydisDecodedOperand *operands = instruction->operands;

    /* A bool is masked, which changes nothing. */
    if (instruction->head.mnemonic == ZYDIS_MNEMONIC_AND && operands->size == 8 &&
        operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operands[1].imm.value.u == 1)
        return;
    if (is_move(instruction)) {
        write_operand(tracker, operands, read_operand(tracker, operands + 1));
        return;
    }
    for (size_t i = 0; i < instruction->head.operand_count; i++)
        if (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
            instruction->head.mnemonic != ZYDIS_MNEMONIC_PUSH)
            write_operand(tracker, &operands[i], (struct content){0});
}

static bool starts_epilogue(const struct full_instruction *instruction)
{
    return instruction->head.mnemonic == ZYDIS_MNEMONIC_POP ||
           (instruction->head.mnemonic == ZYDIS_MNEMONIC_ADD &&
            is_register(instruction->operands, ZYDIS_REGISTER_RSP));
}

/* Returns the address at which it stopped, or 0 if it lost track of the stack pointer. */
static uint64_t track(struct tracker *tracker, const struct object *object, uint64_t at,
                      uint64_t end)
{
    static const uint8_t integers[ARGUMENT_REGISTERS] = ARCH_FUNCTION_ARGUMENTS;
    struct prologue *prologue = tracker->prologue;
    struct full_instruction full;
    struct instruction brief;

    *prologue = (struct prologue){0};
    for (uint32_t i = 0; i < ARGUMENT_REGISTERS; i++)
        *content_of(tracker, by_dwarf_number[integers[i]]) =
            (struct content){{DIF_ARRAY_ARGUMENTS, i}, WORD};
    for (uint32_t i = 0; i < FLOAT_WORDS; i++)
        tracker->registers[GENERAL + i] = (struct content){{DIF_ARRAY_FLOATS, i}, WORD};
    while (at < end && prologue->count + ZYDIS_MAX_OPERAND_COUNT <= PROLOGUE_MOST_STORES &&
           instruction_decode(object_bytes(object, at), at, &brief) && brief.flow == FLOW_NEXT &&
           instruction_decode_fully(object, at, &full) && !starts_epilogue(&full)) {
        track_values(tracker, &full);
        if (!track_stack(prologue, &full))
            return 0;
        at = instruction_end(&brief);
    }
    return at;
}

bool prologue_read(const struct object *object, uint64_t function, struct prologue *out)
{
    return track(&(struct tracker){.prologue = out}, object, function, function + LONGEST_PROLOGUE);
}

bool prologue_trace_register(const struct object *object, uint64_t function, uint64_t address,
                             unsigned number, struct argument_word *out)
{
    struct prologue prologue;
    struct tracker tracker = {.prologue = &prologue};

    if (number >= GENERAL || address - function > LONGEST_PROLOGUE ||
        track(&tracker, object, function, address) != address)
        return false;

    const struct content *content = content_of(&tracker, by_dwarf_number[number]);

    *out = content->word;
    return content->kept == WORD;
}
