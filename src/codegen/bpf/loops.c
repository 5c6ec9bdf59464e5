#include "codegen/bpf/loops.h"

#include <stddef.h>

#include "runtime/bpf/memory.h"

/* The wrapper's frame, in words: these two, the saved registers, then the function's own frame. */
enum {
    RESUME_WORD, /* 0 at first; then a loop head's index, plus one */
    RESULT_WORD,
    FIRST_REGISTER_WORD,
    WORD = sizeof(uint64_t),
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
    unsigned saved; /* the registers that are live at the start or at any loop head */
    int frame_words;
};

static uint32_t label(const struct splitter *splitter, int64_t at, unsigned kind)
{
    return splitter->labels + (uint32_t)at * LABELS + kind;
}

static int16_t register_place(const struct splitter *splitter, unsigned number)
{
    return (int16_t)((FIRST_REGISTER_WORD +
                      __builtin_popcount(splitter->saved & ((1U << number) - 1))) *
                     WORD);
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

    for (uint32_t at = 0; at < flow->count; at++) {
        struct bpf_insn instruction = flow->instructions[at];
        unsigned class = BPF_CLASS(instruction.code);
        unsigned base = class == BPF_LDX ? instruction.src_reg : instruction.dst_reg;

        if (at == 0 || flow->steps[at].is_loop_head)
            splitter->saved |= flow->steps[at].live;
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
        int16_t kept = (int16_t)(register_place(splitter, BPF_REG_10) + i * WORD);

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
    unsigned live = splitter->flow->steps[at].live;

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
    ebpf_store_constant(code, WORD, BPF_REG_1, RESUME_WORD * WORD, (int32_t)at + 1);
    copy_frame(splitter, true);
    ebpf_set(code, BPF_REG_0, 0);
    ebpf_exit(code);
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
}

static void emit_wrapper(const struct splitter *splitter, struct ebpf_code *code,
                         uint32_t callback_number, int memory)
{
    int size = register_place(splitter, BPF_REG_10) + splitter->frame_words * WORD;
    uint64_t filled = 0;

    for (uint8_t number = 0; number < (uint8_t)BPF_REG_10; number++) {
        int16_t place = register_place(splitter, number);

        if (splitter->flow->steps[0].live >> number & 1) {
            ebpf_store(code, WORD, BPF_REG_10, (int16_t)(place - size), number);
            filled |= UINT64_C(1) << place / WORD;
        }
    }
    /*
     * Linux 6.1 checks a callback only once, with the frame as it is here, so that must stand for
     * every turn. Each word is loaded anew, or the verifier would know them to be equal.
     */
    ebpf_set_wide(code, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, (uint32_t)memory,
                  offsetof(struct ebpf_control, zero));
    for (int place = 0; place < size; place += WORD, filled >>= 1) {
        if (filled & 1)
            continue;
        ebpf_load(code, WORD, BPF_REG_0, BPF_REG_1, 0);
        ebpf_store(code, WORD, BPF_REG_10, (int16_t)(place - size), BPF_REG_0);
    }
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
                                .is_callback = true};

    survey(&splitter);
    emit_callback(&splitter);
    emit_wrapper(&splitter, wrapper, callback_number, memory);
}
