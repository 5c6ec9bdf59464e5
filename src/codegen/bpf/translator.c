#include "codegen/bpf/translator.h"

#include "base/file_base.h"
#include "codegen/bpf/usage.h"

enum {
    WORD = sizeof(uint64_t)
};

static int16_t word_of(struct place place)
{
    uint32_t index = place.number + (place.kind == PLACE_REGISTER ? DIF_REGISTERS : 0);

    return (int16_t)((place.kind == PLACE_ARGUMENT ? EBPF_AT(arguments) : EBPF_AT(words)) +
                     (int)index * WORD);
}

static void put_constant(const struct ebpf_translator *translator, uint8_t to, uint64_t value)
{
    if (!translator->site->is_in_any_process || !ebpf_is_file_address(value)) {
        ebpf_set(translator->code, to, value);
        return;
    }
    ebpf_load(translator->code, WORD, to, EBPF_FIRING, EBPF_AT(file_base));
    ebpf_alu_constant(translator->code, BPF_ADD, to, (int32_t)(value - SPACE_FILE_BASE));
}

void ebpf_put_place(const struct ebpf_translator *translator, uint8_t to, struct place place)
{
    if (place.kind == PLACE_CONSTANT)
        put_constant(translator, to, place.constant);
    else
        ebpf_load(translator->code, WORD, to, EBPF_FIRING, word_of(place));
}

void ebpf_put_read(const struct ebpf_translator *translator, uint8_t to, unsigned position)
{
    ebpf_put_place(translator, to, translator->allocation.steps[translator->at].reads[position]);
}

void ebpf_put_pushed(const struct ebpf_translator *translator, uint8_t to, uint32_t distance)
{
    ebpf_put_place(translator, to,
                   translator->allocation.steps[translator->at - distance].reads[0]);
}

void ebpf_keep_result(const struct ebpf_translator *translator)
{
    struct place result = translator->allocation.steps[translator->at].result;

    if (result.kind != PLACE_CONSTANT)
        ebpf_store(translator->code, WORD, EBPF_FIRING, word_of(result), BPF_REG_0);
}

void ebpf_point_at(const struct ebpf_translator *translator, uint8_t to, uint32_t offset)
{
    ebpf_set_wide(translator->code, to, BPF_PSEUDO_MAP_VALUE,
                  (uint32_t)translator->layout->bindings[EBPF_MEMORY], offset);
}

void ebpf_point_at_offset(const struct ebpf_translator *translator, uint8_t to, uint8_t from)
{
    ebpf_alu_constant(translator->code, BPF_AND, from,
                      translator->layout->bindings[EBPF_MEMORY_MASK]);
    ebpf_point_at(translator, to, 0);
    ebpf_alu(translator->code, BPF_ADD, to, from);
}

/* For a tracepoint's program, zero would hide the event from perf's other users. */
void ebpf_leave_program(const struct ebpf_translator *translator)
{
    ebpf_set(translator->code, BPF_REG_0, translator->site->type == BPF_PROG_TYPE_TRACEPOINT);
    ebpf_exit(translator->code);
}

void ebpf_leave_firing(const struct ebpf_translator *translator)
{
    if (translator->site->next_item)
        ebpf_goto(translator->code, translator->next_item);
    else
        ebpf_leave_program(translator);
}

void ebpf_call_plain(const struct ebpf_translator *translator, const char *name)
{
    ebpf_linker_call(translator->linker, translator->code,
                     ebpf_linker_find(translator->linker, name, 0));
}

void ebpf_call_runtime(const struct ebpf_translator *translator, const char *name,
                       const struct ebpf_elements *elements)
{
    ebpf_load(translator->code, sizeof(uint32_t), BPF_REG_1, EBPF_FIRING, EBPF_AT(slot));
    ebpf_linker_call(
        translator->linker, translator->code,
        ebpf_linker_find(translator->linker, name, elements ? elements->descriptor : 0));
}

static void emit_leave(const struct ebpf_translator *translator)
{
    struct ebpf_code *code = translator->code;

    ebpf_store_constant(code, sizeof(uint32_t), EBPF_FIRING, EBPF_AT(fault_instruction),
                        (int32_t)translator->at);
    if (translator->site->parks && translator->has_context)
        ebpf_store_constant(code, sizeof(uint32_t), EBPF_FIRING, EBPF_AT(resume_at),
                            ebpf_may_read_program(translator->object->code[translator->at])
                                ? (int32_t)translator->at + 1
                                : 0);
    ebpf_set(code, BPF_REG_0, 0);
    ebpf_goto(code, translator->labels + translator->object->length);
}

/* The short way is the one that falls through, so the verifier has few branches put aside at once.
 */
void ebpf_check_fault(const struct ebpf_translator *translator)
{
    uint32_t well = ebpf_labels(translator->code, 1);

    ebpf_load(translator->code, sizeof(uint32_t), BPF_REG_1, EBPF_FIRING, EBPF_AT(fault));
    ebpf_jump_constant(translator->code, BPF_JEQ, BPF_REG_1, FAULT_NONE, well);
    emit_leave(translator);
    ebpf_bind(translator->code, well);
}

void ebpf_raise(const struct ebpf_translator *translator, enum fault fault)
{
    ebpf_store_constant(translator->code, sizeof(uint32_t), EBPF_FIRING, EBPF_AT(fault),
                        (int32_t)fault);
    ebpf_store(translator->code, WORD, EBPF_FIRING, EBPF_AT(fault_value), BPF_REG_2);
    emit_leave(translator);
}

/* Goes on only for a program whose stack the runtime cannot walk. */
static void walk_user_stack(const struct ebpf_translator *translator, uint32_t done)
{
    uint32_t cannot = ebpf_labels(translator->code, 1);

    ebpf_call_runtime(translator, "start_walk", NULL);
    ebpf_jump_constant(translator->code, BPF_JEQ, BPF_REG_0, false, cannot);
    ebpf_call_runtime(translator, "walk_stack", NULL);
    ebpf_goto(translator->code, done);
    ebpf_bind(translator->code, cannot);
}

void ebpf_fetch_stack(const struct ebpf_translator *translator, enum ebpf_stack_kind kind)
{
    struct ebpf_code *code = translator->code;
    int16_t stack = (int16_t)(EBPF_AT(stacks) + (int)(kind * sizeof(struct ebpf_stack)));
    uint32_t done = ebpf_labels(code, 1);

    if (!translator->has_context)
        return;
    if (kind == EBPF_USER_STACK && translator->is_own) {
        ebpf_store_constant(code, WORD, EBPF_FIRING, stack, 0);
        return;
    }
    if (kind == EBPF_USER_STACK && translator->layout->bindings[EBPF_CHUNKS] > 0)
        walk_user_stack(translator, done);
    ebpf_alu(code, BPF_MOV, BPF_REG_1, EBPF_CONTEXT);
    ebpf_alu(code, BPF_MOV, BPF_REG_2, EBPF_FIRING);
    ebpf_alu_constant(code, BPF_ADD, BPF_REG_2,
                      stack + (int)offsetof(struct ebpf_stack, addresses));
    ebpf_set(code, BPF_REG_3, EBPF_MAX_FRAMES * WORD);
    ebpf_set(code, BPF_REG_4,
             kind == EBPF_USER_STACK ? BPF_F_USER_STACK : translator->site->skipped_frames);
    ebpf_call_helper(code, BPF_FUNC_get_stack);
    ebpf_store(code, WORD, EBPF_FIRING, stack, BPF_REG_0);
    ebpf_bind(code, done);
}
