#include "arch/x86_64/jit/translator.h"

#include "agent/agent.h"
#include "runtime/scan.h"

static const enum gpr pool[ALLOCATED_GPRS] = {RSI, RDI, R8, R9, R10, R11, RBP, R12, R13, R14, R15};

unsigned translator_gprs(uint32_t allocated)
{
    unsigned gprs = 0;

    for (unsigned i = 0; i < ALLOCATED_GPRS; i++)
        if (allocated >> i & 1)
            gprs |= GPR_BIT(pool[i]);
    return gprs;
}

static struct operand operand_of(const struct translator *translator, const struct place *place)
{
    if (place->kind == PLACE_ARGUMENT)
        return translator->arguments[place->number];
    if (place->kind == PLACE_CONSTANT)
        return imm(place->constant);
    if (place->kind == PLACE_REGISTER)
        return reg(pool[place->number]);
    return FIRING_WORD(registers, place->number);
}

struct operand translator_read(const struct translator *translator, unsigned index)
{
    return operand_of(translator, &translator->allocation.steps[translator->at].reads[index]);
}

struct operand translator_result(const struct translator *translator)
{
    return operand_of(translator, &translator->allocation.steps[translator->at].result);
}

unsigned translator_push_count(const struct translator *translator)
{
    const uint32_t *code = translator->object->code;
    unsigned count = 0;

    while (count < translator->at && dif_form(code[translator->at - count - 1]) == DIF_FORM_PUSH)
        count++;
    return count;
}

struct operand translator_pushed(const struct translator *translator, unsigned index)
{
    uint32_t at = translator->at - translator_push_count(translator) + index;

    return operand_of(translator, &translator->allocation.steps[at].reads[0]);
}

static bool is_small(struct operand operand)
{
    return operand.kind == OPERAND_IMMEDIATE && operand.value == (int32_t)operand.value;
}

struct operand translator_in_register(struct translator *translator, struct operand operand,
                                      enum gpr spare)
{
    if (operand.kind == OPERAND_REGISTER)
        return operand;
    EMIT(translator->assembler, MOV, reg(spare), operand);
    return reg(spare);
}

struct operand translator_as_source(struct translator *translator, struct operand operand,
                                    enum gpr spare)
{
    if (operand.kind != OPERAND_IMMEDIATE || is_small(operand))
        return operand;
    return translator_in_register(translator, operand, spare);
}

struct operand translator_register_or_small(struct translator *translator, struct operand operand,
                                            enum gpr spare)
{
    return is_small(operand) ? operand : translator_in_register(translator, operand, spare);
}

void translator_move(struct translator *translator, struct operand to, struct operand from,
                     enum gpr spare)
{
    if (to.kind == OPERAND_MEMORY)
        from = translator_register_or_small(translator, from, spare);
    else if (operand_is(from, to.base))
        return;
    EMIT(translator->assembler, MOV, to, from);
}

void translator_find_nul(struct assembler *assembler, enum gpr word)
{
    EMIT(assembler, MOV, reg(R11), reg(word));
    EMIT_WITH_CONSTANT(assembler, SUB, R11, SCAN_ONES);
    EMIT(assembler, OR, reg(R11), reg(word));
    EMIT(assembler, XOR, reg(R11), reg(word));
    EMIT_WITH_CONSTANT(assembler, AND, R11, SCAN_TOPS);
}

/* The mask keeps the marks above the first too, but the word has a zero at every mark. */
void translator_end_at_nul(struct assembler *assembler, enum gpr word)
{
    EMIT(assembler, SUB, reg(R11), imm(1));
    EMIT(assembler, AND, reg(word), reg(R11));
}

void translator_load_site(struct assembler *assembler, enum gpr to, struct operand hook_word)
{
    assembler_load_address(assembler, to, assembler_label_at(assembler, 0));
    EMIT(assembler, ADD, reg(to), hook_word);
}

void translator_load_probe(struct translator *translator, bool store)
{
    struct assembler *assembler = translator->assembler;

    if (translator->hook_word.kind == OPERAND_NONE) {
        EMIT(assembler, MOV, reg(RAX), FIRING(probe));
        return;
    }
    translator_load_site(assembler, RAX, translator->hook_word);
    EMIT(assembler, MOV, reg(RAX), mem(RAX, offsetof(struct site, probes.items), 8));
    if (store)
        EMIT(assembler, MOV, FIRING(probe), reg(RAX));
}

void translator_read_clock(struct assembler *assembler, uint64_t clock)
{
    uint32_t known = assembler_labels(assembler, 1);

    EMIT(assembler, MOV, reg(RAX), FIRING(timestamp));
    EMIT(assembler, TEST, reg(RAX), reg(RAX));
    JUMP(assembler, JNZ, known);
    EMIT(assembler, MOV, reg(RCX), imm(clock));
    EMIT(assembler, MOV, reg32(RAX), mem(RCX, offsetof(struct clock, current), 4));
    EMIT(assembler, AND, reg32(RAX), imm(1));
    EMIT(assembler, IMUL, reg32(RAX), reg32(RAX), imm(sizeof(struct clock_rate)));
    EMIT(assembler, LEA, reg(RCX), mem_indexed(RCX, RAX, 1, offsetof(struct clock, rates), 8));
    EMIT_BARE(assembler, RDTSC);
    EMIT(assembler, SHL, reg(RDX), imm(32));
    EMIT(assembler, OR, reg(RAX), reg(RDX));
    EMIT(assembler, SUB, reg(RAX), mem(RCX, offsetof(struct clock_rate, cycles), 8));
    EMIT(assembler, IMUL, mem(RCX, offsetof(struct clock_rate, scale), 8));
    EMIT(assembler, SHRD, reg(RAX), reg(RDX), imm(32));
    EMIT(assembler, ADD, reg(RAX), mem(RCX, offsetof(struct clock_rate, nanoseconds), 8));
    EMIT(assembler, MOV, FIRING(timestamp), reg(RAX));
    assembler_bind(assembler, known);
}

uint32_t translator_detour(struct translator *translator, enum detour_kind kind, enum fault fault)
{
    struct detour detour = {kind, fault, assembler_labels(translator->assembler, 1),
                            .instruction = translator->at};

    if (vector_push(&translator->detours, detour) < 0)
        translator->assembler->out_of_memory = true;
    return detour.label;
}

static bool may_read_memory(uint32_t word)
{
    return dif_form(word) == DIF_FORM_LOAD || dif_form(word) == DIF_FORM_COPY ||
           dif_form(word) == DIF_FORM_CALL || dif_form(word) == DIF_FORM_ARRAY;
}

/* Clauses start at different windows, and each gives its reads the next ones in turn. */
uint32_t translator_window(const struct translator *translator)
{
    enum {
        CLAUSE_STRIDE = 5,
        LONGEST_LOOK = 256 /* instructions, to keep translating linear */
    };
    uint32_t first = translator->at - translator->at % LONGEST_LOOK;
    uint32_t window = translator->object->clause * CLAUSE_STRIDE + first / LONGEST_LOOK;

    for (uint32_t at = first; at < translator->at; at++)
        window += may_read_memory(translator->object->code[at]);
    return window % WINDOWS;
}

void translator_execute(struct translator *translator)
{
    struct assembler *assembler = translator->assembler;
    uint32_t word = translator_word(translator);
    unsigned pushes = translator_push_count(translator);
    unsigned reads[3];
    unsigned live = translator_gprs(translator->allocation.steps[translator->at].live_across);
    unsigned saved = (live | translator->preserved) & CALLER_SAVED_GPRS;

    for (unsigned i = 0; i < pushes; i++)
        translator_move(translator, FIRING_WORD(operands, i), translator_pushed(translator, i),
                        RAX);
    for (unsigned i = dif_reads(word, reads); i--;)
        translator_move(translator, FIRING_WORD(operands, pushes + i),
                        translator_read(translator, i), RAX);

    if (translator->hook_word.kind != OPERAND_NONE)
        translator_load_probe(translator, true);
    if (may_read_memory(word))
        EMIT(assembler, MOV, FIRING(windows.chosen), imm(translator_window(translator)));

    if (__builtin_parity(saved))
        saved |= GPR_BIT(RCX); /* to keep the stack aligned */
    assembler_push(assembler, saved);
    EMIT(assembler, MOV, reg(RDI), reg(RBX));
    EMIT(assembler, LEA, reg(RSI), FIRING_WORD(operands, 0));
    EMIT(assembler, MOV, reg32(RDX), imm((uint64_t)(int32_t)word));
    EMIT(assembler, CALL, FIRING(execute));
    assembler_pop(assembler, saved);
    translator_load_kept(translator);
    if (may_read_memory(word))
        translator_find_sequence_word(translator);

    EMIT(assembler, CMP, FIRING(fault), imm(FAULT_NONE));
    JUMP(assembler, JNZ, translator_detour(translator, DETOUR_FAULT, FAULT_NONE));
    if (dif_writes(word) && translator_result(translator).kind != OPERAND_IMMEDIATE)
        translator_move(translator, translator_result(translator), reg(RAX), RAX);
}
