/*
 * load.c - loads from the program's memory through a window, as runtime/window.h describes.
 *
 * An address outside the window, D's own included, takes the detour to dif_execute, which opens the
 * window if it can. So does a load that the kernel has restarted.
 */
#include "arch/arch.h"
#include "arch/x86_64/jit/translator.h"
#include "dif/arithmetic.h"

#define WINDOW(index, member) \
    mem(RBX, offsetof(struct firing, windows.items[0].member) + sizeof(struct window) * (index), 8)

/* Labels of one load, from the first. */
enum {
    SEQUENCE_DESCRIPTOR,
    SEQUENCE_START,
    SEQUENCE_END,
    SEQUENCE_LABELS
};

struct sequence {
    uint32_t labels;
    uint32_t miss;
};

void translator_find_sequence_word(struct translator *translator)
{
    if (translator->holds_sequence_word)
        EMIT(translator->assembler, MOV, reg(R15), FIRING(windows.current_sequence));
}

/* Changes rax and rcx. */
static struct sequence begin_sequence(struct translator *translator)
{
    struct assembler *assembler = translator->assembler;
    struct sequence sequence = {assembler_labels(assembler, SEQUENCE_LABELS),
                                translator_detour(translator, DETOUR_EXECUTE, FAULT_NONE)};

    if (!assembler->out_of_memory)
        translator->detours.items[translator->detours.count - 1].sequence = sequence.labels;
    translator->has_sequences = true;
    assembler_load_address(assembler, RAX, sequence.labels + SEQUENCE_DESCRIPTOR);
    if (!translator->holds_sequence_word)
        EMIT(assembler, MOV, reg(RCX), FIRING(windows.current_sequence));
    EMIT(assembler, MOV, mem(translator->holds_sequence_word ? R15 : RCX, 0, 8), reg(RAX));
    assembler_bind(assembler, sequence.labels + SEQUENCE_START);
    return sequence;
}

/* Changes rax. */
static void check_window(struct translator *translator, struct operand address, uint32_t miss)
{
    struct assembler *assembler = translator->assembler;
    uint32_t window = translator_window(translator);

    EMIT(assembler, MOV, reg(RAX), address);
    EMIT(assembler, SUB, reg(RAX), WINDOW(window, start));
    EMIT(assembler, CMP, reg(RAX), WINDOW(window, size));
    JUMP(assembler, JNB, miss);
}

void translate_foreign_load(struct translator *translator)
{
    enum dif_opcode opcode = dif_opcode(translator_word(translator));
    struct operand result = translator_result(translator);
    enum gpr to = result.kind == OPERAND_REGISTER ? result.base : RAX;
    struct sequence sequence = begin_sequence(translator);
    struct operand address =
        translator_in_register(translator, translator_read(translator, 0), RCX);

    check_window(translator, address, sequence.miss);
    assembler_widen(translator->assembler, to, mem(address.base, 0, dif_access_size(opcode)),
                    dif_load_is_signed(opcode));
    assembler_bind(translator->assembler, sequence.labels + SEQUENCE_END);
    translator_move(translator, result, reg(to), RAX);
}

/* Copies a string whose last word lies in the page of its first, and within `limit` bytes. */
static void emit_string_read(struct translator *translator, struct operand from, int64_t to,
                             uint64_t limit)
{
    struct assembler *assembler = translator->assembler;
    struct sequence sequence = begin_sequence(translator);
    struct operand copy = mem_indexed(RBX, RCX, 1, (uint64_t)to, 8);
    uint32_t loop = assembler_labels(assembler, 1);

    translator_move(translator, reg(RDX), from, RAX);
    check_window(translator, reg(RDX), sequence.miss);

    /* r10 becomes the highest offset at which a word may be read. */
    EMIT(assembler, MOV, reg32(RAX), reg32(RDX));
    EMIT(assembler, AND, reg32(RAX), imm(MEMORY_PAGE - 1));
    EMIT(assembler, MOV, reg32(R10), imm(MEMORY_PAGE - sizeof(uint64_t)));
    EMIT(assembler, SUB, reg(R10), reg(RAX));
    if (limit < MEMORY_PAGE) {
        EMIT(assembler, MOV, reg32(RAX), imm(limit - sizeof(uint64_t)));
        EMIT(assembler, CMP, reg(R10), reg(RAX));
        EMIT(assembler, CMOVNLE, reg(R10), reg(RAX));
    }
    EMIT(assembler, MOV, reg(RCX), imm(-sizeof(uint64_t)));
    assembler_bind(assembler, loop);
    EMIT(assembler, ADD, reg(RCX), imm(sizeof(uint64_t)));
    EMIT(assembler, CMP, reg(RCX), reg(R10));
    JUMP(assembler, JNLE, sequence.miss);
    EMIT(assembler, MOV, reg(RAX), mem_indexed(RDX, RCX, 1, 0, 8));
    EMIT(assembler, MOV, copy, reg(RAX));
    translator_find_nul(assembler, RAX);
    JUMP(assembler, JZ, loop);
    assembler_bind(assembler, sequence.labels + SEQUENCE_END);
    translator_end_at_nul(assembler, RAX);
    EMIT(assembler, MOV, copy, reg(RAX));
}

bool translate_string_read(struct translator *translator)
{
    uint32_t word = translator_word(translator);
    bool is_call = allocation_is_copyinstr(translator->jit->program, word);

    if (!is_call && dif_opcode(word) != DIF_COPYS)
        return false;

    struct operand from =
        is_call ? translator_pushed(translator, 1) : translator_read(translator, 0);
    struct operand to = is_call ? translator_pushed(translator, 0) : translator_read(translator, 2);
    struct operand size = is_call ? imm(translator->jit->layout->strsize + UINT64_C(1))
                                  : translator_read(translator, 1);
    struct operand place;

    if (to.kind != OPERAND_IMMEDIATE || size.kind != OPERAND_IMMEDIATE ||
        size.value <= (int64_t)sizeof(uint64_t) ||
        (from.kind == OPERAND_IMMEDIATE && address_is_own((uint64_t)from.value)) ||
        !translator_locate(translator, (uint64_t)to.value, (uint64_t)size.value, &place) ||
        place.base != RBX)
        return false;
    emit_string_read(translator, from, place.value, (uint64_t)size.value - 1);
    translator_load_kept(translator);
    if (is_call && translator_result(translator).kind != OPERAND_IMMEDIATE)
        translator_move(translator, translator_result(translator), to, RAX);
    return true;
}

void translator_emit_sequence(struct translator *translator, uint32_t labels)
{
    const uint32_t signature = ARCH_SEQUENCE_SIGNATURE;
    struct assembler *assembler = translator->assembler;
    struct text *image = assembler->image;

    if (assembler->out_of_memory)
        return;

    const size_t *offsets = assembler->labels.items + labels;
    size_t at = assembler_align(assembler);
    struct rseq_cs sequence = {
        .start_ip = offsets[SEQUENCE_START],
        .post_commit_offset = offsets[SEQUENCE_END] - offsets[SEQUENCE_START],
        .abort_ip = at + sizeof(sequence) + sizeof(signature),
    };

    assembler_bind(assembler, labels + SEQUENCE_DESCRIPTOR);
    text_append(image, &sequence, sizeof(sequence));
    text_append(image, &signature, sizeof(signature));
    if (vector_push(translator->jit->pointers, at + offsetof(struct rseq_cs, start_ip)) < 0 ||
        vector_push(translator->jit->pointers, at + offsetof(struct rseq_cs, abort_ip)) < 0)
        assembler->out_of_memory = true;
}

void translator_leave_sequences(struct assembler *assembler)
{
    EMIT(assembler, MOV, reg(RCX), FIRING(windows.current_sequence));
    EMIT(assembler, MOV, mem(RCX, 0, 8), imm(0));
}
