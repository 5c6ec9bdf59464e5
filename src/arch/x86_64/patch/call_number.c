#include "arch/x86_64/patch/call_number.h"

#include "arch/x86_64/patch/indirect.h"

enum {
    MOST_QUESTIONS = 512
};

/* What does this register hold just before this instruction? */
struct question {
    const struct routine *routine;
    const struct instruction *instruction;
    ZydisRegister reg;
};

struct search {
    struct possible_numbers *result;
    struct question questions[MOST_QUESTIONS];
    size_t count;
};

static void ask(struct search *search, struct question question)
{
    for (size_t i = 0; i < search->count; i++)
        if (search->questions[i].instruction == question.instruction &&
            search->questions[i].reg == question.reg)
            return;
    if (search->count == MOST_QUESTIONS)
        search->result->is_any = true;
    else
        search->questions[search->count++] = question;
}

static void add_number(struct possible_numbers *result, uint32_t number)
{
    for (size_t i = 0; i < result->count; i++)
        if (result->items[i] == number)
            return;
    if (result->count == ARRAY_LENGTH(result->items))
        result->is_any = true;
    else
        result->items[result->count++] = number;
}

static bool survives_calls(ZydisRegister reg)
{
    return reg == ZYDIS_REGISTER_RBX || reg == ZYDIS_REGISTER_RBP ||
           (reg >= ZYDIS_REGISTER_R12 && reg <= ZYDIS_REGISTER_R15);
}

/* Takes the register's value from just after the instruction back to just before it. */
static void step_back(struct search *search, struct question question)
{
    const struct instruction *instruction = question.instruction;
    struct full_instruction full;

    if ((instruction_is_call(instruction) && !survives_calls(question.reg)) ||
        (instruction->flow == FLOW_SYSTEM_CALL && question.reg == ZYDIS_REGISTER_RAX) ||
        !instruction_decode_fully(question.routine->code->object, instruction->address, &full)) {
        search->result->is_any = true;
        return;
    }
    if (!instruction_writes(&full, question.reg)) {
        ask(search, question);
        return;
    }

    const ZydisDecodedOperand *from = &full.operands[1];
    bool is_whole = full.head.operand_width >= 32;
    bool is_move = is_whole && full.head.mnemonic == ZYDIS_MNEMONIC_MOV;

    if (is_move && from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        add_number(search->result, (uint32_t)from->imm.value.u);
    } else if (is_move && from->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        question.reg =
            ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, from->reg.value);
        ask(search, question);
    } else if (is_whole && full.head.mnemonic == ZYDIS_MNEMONIC_XOR &&
               from->type == ZYDIS_OPERAND_TYPE_REGISTER &&
               from->reg.value == full.operands[0].reg.value) {
        add_number(search->result, 0);
    } else {
        search->result->is_any = true;
    }
}

static void answer(struct search *search, struct question question)
{
    const struct routine *routine = question.routine;
    const struct instruction *instruction = question.instruction;
    bool is_entry = instruction == routine->head->instructions;
    bool is_reached =
        instruction > routine->instructions && instruction_falls_through(instruction - 1);

    if (is_reached)
        step_back(search, (struct question){routine, instruction - 1, question.reg});
    for (const struct routine *member = routine->head; member; member = family_next(member)) {
        for (size_t i = 0; i < member->count; i++) {
            const struct instruction *source = &member->instructions[i];

            if (source->target != instruction->address || !instruction_is_direct_jump(source))
                continue;
            step_back(search, (struct question){member, source, question.reg});
            is_reached = true;
        }
    }
    if (is_entry || (!is_reached && !instruction->is_filler))
        search->result->is_any = true;
}

static bool jumps_indirectly(const struct routine *head)
{
    for (const struct routine *member = head; member; member = family_next(member))
        for (size_t i = 0; i < member->count; i++)
            if (member->instructions[i].flow == FLOW_INDIRECT_JUMP)
                return true;
    return false;
}

int call_number_find(struct routine *routine, const struct instruction *call,
                     struct possible_numbers *out)
{
    struct search search = {.result = out};

    *out = (struct possible_numbers){0};
    ask(&search, (struct question){routine, call, ZYDIS_REGISTER_RAX});
    for (size_t i = 0; i < search.count && !out->is_any; i++)
        answer(&search, search.questions[i]);
    if (out->is_any || search.count == 1 || !jumps_indirectly(routine->head))
        return 0;

    /* A jump table may lead onto one of the paths. */
    if (indirect_study(routine->head) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < search.count; i++)
        out->is_any |= search.questions[i].instruction->is_pinned;
    return 0;
}
