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

void translate_foreign_load(struct translator *translator)
{
    struct assembler *assembler = translator->assembler;
    enum dif_opcode opcode = dif_opcode(translator_word(translator));
    struct operand result = translator_result(translator);
    enum gpr to = result.kind == OPERAND_REGISTER ? result.base : RAX;
    uint32_t window = translator_window(translator);
    uint32_t labels = assembler_labels(assembler, SEQUENCE_LABELS);
    uint32_t miss = translator_detour(translator, DETOUR_EXECUTE, FAULT_NONE);

    if (!assembler->out_of_memory)
        translator->detours.items[translator->detours.count - 1].sequence = labels;
    assembler_load_address(assembler, RAX, labels + SEQUENCE_DESCRIPTOR);
    EMIT(assembler, MOV, reg(RCX), FIRING(windows.current_sequence));
    EMIT(assembler, MOV, mem(RCX, 0, 8), reg(RAX));
    assembler_bind(assembler, labels + SEQUENCE_START);

    struct operand address =
        translator_in_register(translator, translator_read(translator, 0), RCX);

    EMIT(assembler, MOV, reg(RAX), address);
    EMIT(assembler, SUB, reg(RAX), WINDOW(window, start));
    EMIT(assembler, CMP, reg(RAX), WINDOW(window, size));
    JUMP(assembler, JNB, miss);
    assembler_widen(assembler, to, mem(address.base, 0, dif_access_size(opcode)),
                    dif_load_is_signed(opcode));
    assembler_bind(assembler, labels + SEQUENCE_END);
    translator_move(translator, result, reg(to), RAX);
    translator->has_sequences = true;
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
