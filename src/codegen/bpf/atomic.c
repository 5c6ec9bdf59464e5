/*
 * The instructions addg and casg.
 */
#include "codegen/bpf/exchange.h"
#include "codegen/bpf/translator.h"
#include "dif/names.h"

enum {
    WORD = sizeof(uint64_t)
};

struct atomic {
    const struct ebpf_translator *translator;
    const struct dif_variable *variable;
    uint32_t word;
    bool adds;
    bool is_integer;
    uint32_t size;   /* of what is updated */
    uint32_t values; /* the last operands, which follow any offset */
};

static void emit_atomic(const struct atomic *atomic, int32_t operation, uint8_t from)
{
    uint8_t size = atomic->size == WORD ? BPF_DW : BPF_W;

    ebpf_emit(atomic->translator->code,
              ebpf_instruction(BPF_STX | BPF_ATOMIC | size, BPF_REG_1, from, 0, operation));
}

/* Leaves the word's offset in r2, or ends the clause. */
static void put_offset(const struct atomic *atomic)
{
    const struct ebpf_translator *translator = atomic->translator;
    uint32_t well = ebpf_labels(translator->code, 1);

    ebpf_put_pushed(translator, BPF_REG_2, atomic->values + 1);
    ebpf_alu_constant(translator->code, BPF_AND, BPF_REG_2, -WORD);
    ebpf_jump_constant(translator->code, BPF_JLT, BPF_REG_2, (int32_t)atomic->variable->value.size,
                       well);
    ebpf_raise(translator, FAULT_BAD_INDEX);
    ebpf_bind(translator->code, well);
}

/* Updates the value at r1, and leaves r1 at the word that was updated and its old value in r0. */
static void update(const struct atomic *atomic)
{
    const struct ebpf_translator *translator = atomic->translator;

    if (!atomic->is_integer) {
        put_offset(atomic);
        ebpf_alu(translator->code, BPF_ADD, BPF_REG_1, BPF_REG_2);
    }
    ebpf_put_pushed(translator, BPF_REG_0, atomic->values);
    if (atomic->adds) {
        emit_atomic(atomic, BPF_ADD | BPF_FETCH, BPF_REG_0);
    } else {
        ebpf_put_pushed(translator, BPF_REG_2, 1);
        emit_atomic(atomic, BPF_CMPXCHG, BPF_REG_2);
    }
}

static void extend_result(const struct atomic *atomic)
{
    if (atomic->variable->value.is_signed)
        ebpf_extend(atomic->translator->code, atomic->size, BPF_REG_0);
}

/* The copy that user probes read gets the same change, by an addition, as those commute. */
static void update_exported_copy(const struct atomic *atomic)
{
    const struct ebpf_translator *translator = atomic->translator;
    struct ebpf_code *code = translator->code;
    uint32_t done = ebpf_labels(code, 1);

    ebpf_put_pushed(translator, BPF_REG_2, 1);
    if (!atomic->adds) {
        ebpf_put_pushed(translator, BPF_REG_3, 2);
        ebpf_jump(code, BPF_JNE, BPF_REG_0, BPF_REG_3, done);
        ebpf_alu(code, BPF_SUB, BPF_REG_2, BPF_REG_3);
    }
    emit_atomic(atomic, BPF_ADD, BPF_REG_2);
    ebpf_bind(code, done);
}

static void update_variable(const struct atomic *atomic)
{
    ebpf_point_at_global(atomic->translator, atomic->word);
    update(atomic);
    extend_result(atomic);
    if (ebpf_point_at_exported_copy(atomic->translator, atomic->word))
        update_exported_copy(atomic);
}

/* The old value waits in the firing while the runtime is called. */
static void update_element(const struct atomic *atomic)
{
    const struct ebpf_translator *translator = atomic->translator;
    const struct ebpf_elements *elements =
        ebpf_layout_elements(translator->layout, atomic->variable);
    struct ebpf_code *code = translator->code;
    uint32_t leave = ebpf_labels(code, 2);
    uint32_t done = leave + 1;

    if (!atomic->is_integer)
        put_offset(atomic); /* a fault must come before the element is entered */
    ebpf_start_element_key(translator, atomic->word, atomic->values + !atomic->is_integer);
    ebpf_set(code, BPF_REG_0, 0);
    if (!atomic->adds)
        ebpf_put_pushed(translator, BPF_REG_0, 2);
    ebpf_store(code, WORD, EBPF_FIRING, EBPF_AT(operands), BPF_REG_0);
    ebpf_put_pushed(translator, BPF_REG_4, 1);
    ebpf_call_with_map(translator, "enter_element", elements);
    ebpf_jump_constant(code, BPF_JEQ, BPF_REG_0, 0, done);

    ebpf_store_constant(code, WORD, EBPF_FIRING, EBPF_AT(operands), 0);
    ebpf_set_wide(code, BPF_REG_1, BPF_PSEUDO_MAP_FD, (uint32_t)elements->descriptor, 0);
    ebpf_alu(code, BPF_MOV, BPF_REG_2, EBPF_FIRING);
    ebpf_alu_constant(code, BPF_ADD, BPF_REG_2, (int32_t)translator->layout->key.offset);
    ebpf_call_helper(code, BPF_FUNC_map_lookup_elem);
    ebpf_set(code, BPF_REG_4, 1);
    ebpf_jump_constant(code, BPF_JEQ, BPF_REG_0, 0, leave);
    ebpf_alu(code, BPF_MOV, BPF_REG_1, BPF_REG_0);
    update(atomic);
    ebpf_store(code, WORD, EBPF_FIRING, EBPF_AT(operands), BPF_REG_0);
    ebpf_load(code, WORD, BPF_REG_4, BPF_REG_1, 0);
    ebpf_bind(code, leave);
    ebpf_call_with_map(translator, "leave_element", elements);

    ebpf_bind(code, done);
    if (!dif_fields_are_integers(&atomic->variable->keys))
        ebpf_check_fault(translator);
    ebpf_load(code, WORD, BPF_REG_0, EBPF_FIRING, EBPF_AT(operands));
    extend_result(atomic);
}

void ebpf_translate_atomic(const struct ebpf_translator *translator, uint32_t word)
{
    const struct dif_variable *variable = dif_user_variable(translator->program, dif_index(word));
    struct atomic atomic = {
        .translator = translator,
        .variable = variable,
        .word = word,
        .adds = dif_opcode(word) == DIF_ADDG,
        .is_integer = dif_field_encoding(&variable->value) == ENCODE_INTEGER,
    };

    atomic.size = atomic.is_integer ? variable->value.size : WORD;
    atomic.values = atomic.adds ? 1 : 2;
    (variable->keys.count ? update_element : update_variable)(&atomic);
    ebpf_keep_result(translator);
}
