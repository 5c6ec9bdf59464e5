#include "codegen/bpf/loops.h"

#include <stddef.h>

#include "runtime/bpf/memory.h"

/*
 * The wrapper's frame, in words: these two, the saved registers, the function's own frame, and
 * last the inherited registers, which are the only part whose contents the verifier knows.
 */
enum {
    RESUME_WORD, /* 0 at first; then a loop head's index, plus one */
    RESULT_WORD,
    FIRST_REGISTER_WORD,
    WORD = sizeof(uint64_t),
    CALLEE_SAVED = 0x3c0, /* r6 to r9 */
};

/* Each instruction has a label for each of these. */
enum {
    LABEL_HERE,
    LABEL_SUSPEND,
    LABEL_RESUME,
    LABELS
};

struct splitter {
    const struct ebpf_flow *flow;
    struct ebpf_code *code;
    uint32_t labels;
    bool is_callback;
    unsigned inherited; /* the caller's own registers, which the function reads and never changes */
    unsigned saved;     /* the others that are live at the start or at any loop head */
    int memory;         /* the shared map */
    uint32_t leave;     /* the label that ends a turn */
    int frame_words;
};

static uint32_t label(const struct splitter *splitter, int64_t at, unsigned kind)
{
    return splitter->labels + (uint32_t)at * LABELS + kind;
}

static int words_below(unsigned registers, unsigned number)
{
    return __builtin_popcount(registers & ((1U << number) - 1));
}

/* Where the wrapper's frame holds a word of the function's own. */
static int16_t frame_place(const struct splitter *splitter, int index)
{
    return (int16_t)((FIRST_REGISTER_WORD + __builtin_popcount(splitter->saved) + index) * WORD);
}

static int16_t register_place(const struct splitter *splitter, unsigned number)
{
    if (splitter->inherited >> number & 1)
        return frame_place(splitter,
                           splitter->frame_words + words_below(splitter->inherited, number));
    return (int16_t)((FIRST_REGISTER_WORD + words_below(splitter->saved, number)) * WORD);
}

/*
 * Stores r2 as RESUME_WORD of the wrapper's frame, which r1 points at, and spoils r1 and r3.
 *
 * The store's offset is a zero that is read from memory. To the verifier it could be that of any
 * word before the inherited registers, so it forgets what they all hold. Every turn then starts in
 * the same state as the first, and is not checked again.
 */
static void store_and_forget(const struct splitter *splitter, struct ebpf_code *code)
{
    ebpf_set_wide(code, BPF_REG_3, BPF_PSEUDO_MAP_VALUE, (uint32_t)splitter->memory,
                  offsetof(struct ebpf_control, zero));
    ebpf_load(code, WORD, BPF_REG_3, BPF_REG_3, 0);
    ebpf_alu_constant(code, BPF_AND, BPF_REG_3, frame_place(splitter, splitter->frame_words - 1));
    ebpf_alu(code, BPF_ADD, BPF_REG_1, BPF_REG_3);
    ebpf_store(code, WORD, BPF_REG_1, RESUME_WORD * WORD, BPF_REG_2);
}

/* Below the function's frame, the callback keeps its context, and room for one register. */
static int16_t own_place(const struct splitter *splitter, int index)
{
    return (int16_t)(-(splitter->frame_words + 1 + index) * WORD);
}

static void copy_body(struct splitter *splitter)
{
    const struct ebpf_flow *flow = splitter->flow;
    struct ebpf_code *code = splitter->code;

    for (uint32_t at = 0; at < flow->count; at++) {
        struct bpf_insn instruction = flow->instructions[at];
        const struct ebpf_flow_step *step = &flow->steps[at];

        if (!step->is_reached)
            continue;
        ebpf_bind(code, label(splitter, at, LABEL_HERE));
        if (splitter->is_callback && instruction.code == (BPF_JMP | BPF_EXIT)) {
            ebpf_load(code, WORD, BPF_REG_1, BPF_REG_10, own_place(splitter, 0));
            ebpf_store(code, WORD, BPF_REG_1, RESULT_WORD * WORD, BPF_REG_0);
            ebpf_set(code, BPF_REG_0, 1);
            ebpf_set(code, BPF_REG_2, 1);
            ebpf_goto(code, splitter->leave);
            continue;
        }
        if (ebpf_is_jump(instruction))
            ebpf_emit_jump(code, instruction,
                           label(splitter, ebpf_flow_target(flow, at),
                                 step->jump_closes_loop ? LABEL_SUSPEND : LABEL_HERE));
        else
            ebpf_emit(code, instruction);
        if (instruction.code == EBPF_WIDE_LOAD)
            ebpf_emit(code, flow->instructions[at + 1]);
        if (step->next_closes_loop)
            ebpf_goto(code, label(splitter, ebpf_flow_next(flow, at), LABEL_SUSPEND));
    }
}

void ebpf_copy_reached(const struct ebpf_flow *flow, struct ebpf_code *out)
{
    copy_body(&(struct splitter){flow, out, .labels = ebpf_labels(out, flow->count * LABELS)});
}

static void survey(struct splitter *splitter)
{
    const struct ebpf_flow *flow = splitter->flow;

    splitter->inherited = flow->steps[0].live & CALLEE_SAVED;
    for (uint32_t at = 0; at < flow->count; at++) {
        struct bpf_insn instruction = flow->instructions[at];
        unsigned class = BPF_CLASS(instruction.code);
        unsigned base = class == BPF_LDX ? instruction.src_reg : instruction.dst_reg;

        if (at == 0 || flow->steps[at].is_loop_head)
            splitter->saved |= flow->steps[at].live & ~splitter->inherited;
        if ((class == BPF_LDX || class == BPF_ST || class == BPF_STX) && base == BPF_REG_10 &&
            -instruction.off > splitter->frame_words * WORD)
            splitter->frame_words = (-instruction.off + WORD - 1) / WORD;
    }
}

/* Copies the function's frame to or from the wrapper's, which r1 points at, by way of r0. */
static void copy_frame(const struct splitter *splitter, bool saving)
{
    for (int i = 0; i < splitter->frame_words; i++) {
        int16_t own = (int16_t)(-(i + 1) * WORD);
        int16_t kept = frame_place(splitter, i);

        ebpf_load(splitter->code, WORD, BPF_REG_0, saving ? BPF_REG_10 : BPF_REG_1,
                  (int16_t)(saving ? own : kept));
        ebpf_store(splitter->code, WORD, saving ? BPF_REG_1 : BPF_REG_10,
                   (int16_t)(saving ? kept : own), BPF_REG_0);
    }
}

static void emit_resume(const struct splitter *splitter, uint32_t at)
{
    /* r1 is last, as it points at the others. */
    static const uint8_t order[] = {0, 2, 3, 4, 5, 6, 7, 8, 9, 1};

    for (size_t i = 0; i < sizeof(order); i++) {
        if (splitter->flow->steps[at].live >> order[i] & 1)
            ebpf_load(splitter->code, WORD, order[i], BPF_REG_1,
                      register_place(splitter, order[i]));
    }
}

static void emit_suspend(const struct splitter *splitter, uint32_t at)
{
    struct ebpf_code *code = splitter->code;
    unsigned live = splitter->flow->steps[at].live & splitter->saved;

    ebpf_bind(code, label(splitter, at, LABEL_SUSPEND));
    if (live >> BPF_REG_1 & 1)
        ebpf_store(code, WORD, BPF_REG_10, own_place(splitter, 1), BPF_REG_1);
    ebpf_load(code, WORD, BPF_REG_1, BPF_REG_10, own_place(splitter, 0));
    for (uint8_t number = 0; number < (uint8_t)BPF_REG_10; number++) {
        if (!(live >> number & 1))
            continue;
        if (number == BPF_REG_1)
            ebpf_load(code, WORD, BPF_REG_0, BPF_REG_10, own_place(splitter, 1));
        ebpf_store(code, WORD, BPF_REG_1, register_place(splitter, number),
                   number == BPF_REG_1 ? BPF_REG_0 : number);
    }
    copy_frame(splitter, true);
    ebpf_set(code, BPF_REG_0, 0);
    ebpf_set(code, BPF_REG_2, at + 1);
    ebpf_goto(code, splitter->leave);
}

static void emit_callback(struct splitter *splitter)
{
    const struct ebpf_flow *flow = splitter->flow;
    struct ebpf_code *code = splitter->code;

    ebpf_store(code, WORD, BPF_REG_10, own_place(splitter, 0), BPF_REG_2);
    ebpf_alu(code, BPF_MOV, BPF_REG_1, BPF_REG_2);
    copy_frame(splitter, false);
    ebpf_load(code, WORD, BPF_REG_0, BPF_REG_1, RESUME_WORD * WORD);
    for (uint32_t at = 0; at < flow->count; at++) {
        if (flow->steps[at].is_loop_head)
            ebpf_jump_constant(code, BPF_JEQ, BPF_REG_0, (int32_t)at + 1,
                               label(splitter, at, LABEL_RESUME));
    }
    emit_resume(splitter, 0);
    copy_body(splitter);
    for (uint32_t at = 0; at < flow->count; at++) {
        if (!flow->steps[at].is_loop_head)
            continue;
        emit_suspend(splitter, at);
        ebpf_bind(code, label(splitter, at, LABEL_RESUME));
        emit_resume(splitter, at);
        ebpf_goto(code, label(splitter, at, LABEL_HERE));
    }
    ebpf_bind(code, splitter->leave);
    store_and_forget(splitter, code);
    ebpf_exit(code);
}

static void emit_wrapper(const struct splitter *splitter, struct ebpf_code *code,
                         uint32_t callback_number)
{
    int size =
        frame_place(splitter, splitter->frame_words + __builtin_popcount(splitter->inherited));

    for (uint8_t number = 0; number < (uint8_t)BPF_REG_10; number++) {
        if (splitter->flow->steps[0].live >> number & 1)
            ebpf_store(code, WORD, BPF_REG_10, (int16_t)(register_place(splitter, number) - size),
                       number);
    }
    /* The verifier would remember a zero that it knew to be one. */
    ebpf_set_wide(code, BPF_REG_2, BPF_PSEUDO_MAP_VALUE, (uint32_t)splitter->memory,
                  offsetof(struct ebpf_control, zero));
    ebpf_load(code, WORD, BPF_REG_2, BPF_REG_2, 0);
    ebpf_store(code, WORD, BPF_REG_10, (int16_t)(RESUME_WORD * WORD - size), BPF_REG_2);
    ebpf_store(code, WORD, BPF_REG_10, (int16_t)(RESULT_WORD * WORD - size), BPF_REG_2);
    ebpf_alu(code, BPF_MOV, BPF_REG_1, BPF_REG_10);
    ebpf_alu_constant(code, BPF_ADD, BPF_REG_1, -size);
    store_and_forget(splitter, code);

    ebpf_set(code, BPF_REG_1, EBPF_MAX_TURNS);
    ebpf_set_wide(code, BPF_REG_2, BPF_PSEUDO_FUNC, callback_number, 0);
    ebpf_alu(code, BPF_MOV, BPF_REG_3, BPF_REG_10);
    ebpf_alu_constant(code, BPF_ADD, BPF_REG_3, -size);
    ebpf_set(code, BPF_REG_4, 0);
    ebpf_call_helper(code, BPF_FUNC_loop);
    ebpf_load(code, WORD, BPF_REG_0, BPF_REG_10, (int16_t)(RESULT_WORD * WORD - size));
}

void ebpf_split_loops(const struct ebpf_flow *flow, uint32_t callback_number, int memory,
                      struct ebpf_code *wrapper, struct ebpf_code *callback)
{
    struct splitter splitter = {flow, callback, ebpf_labels(callback, flow->count * LABELS),
                                .is_callback = true, .memory = memory};

    splitter.leave = ebpf_labels(callback, 1);
    survey(&splitter);
    emit_callback(&splitter);
    emit_wrapper(&splitter, wrapper, callback_number);
}
