/*
 * The instructions that use variables, arrays and records.
 */
#include <limits.h>

#include "codegen/bpf/exchange.h"
#include "codegen/bpf/translator.h"
#include "dif/names.h"

enum {
    WORD = sizeof(uint64_t),
    OFFSET = sizeof(uint32_t),
};

/* Sets r1 to the address of something in the slot. */
static void point_into_slot(const struct ebpf_translator *translator, uint32_t offset)
{
    ebpf_alu(translator->code, BPF_MOV, BPF_REG_1, EBPF_FIRING);
    ebpf_alu_constant(translator->code, BPF_ADD, BPF_REG_1, (int32_t)offset);
}

static void get_id(const struct ebpf_translator *translator, enum variable_id id)
{
    if (translator->site->gives_ids)
        ebpf_load(translator->code, WORD, BPF_REG_0, EBPF_FIRING, EBPF_AT(ids));
    else
        ebpf_call_helper(translator->code, BPF_FUNC_get_current_pid_tgid);
    if (id == VARIABLE_TID)
        ebpf_alu_constant(translator->code, BPF_LSH, BPF_REG_0, 32);
    ebpf_alu_constant(translator->code, BPF_RSH, BPF_REG_0, 32);
}

/* These are in many predicates and keys, and cost less than a call of the runtime would. */
static bool get_in_line(const struct ebpf_translator *translator, enum variable_id id)
{
    struct ebpf_code *code = translator->code;

    if ((id == VARIABLE_PID || id == VARIABLE_TID) && !translator->layout->has_pid_namespace)
        get_id(translator, id);
    else if (id == VARIABLE_ID)
        ebpf_load(code, sizeof(uint32_t), BPF_REG_0, EBPF_FIRING, EBPF_AT(progress.id));
    else if (id == VARIABLE_ERRNO)
        ebpf_load(code, WORD, BPF_REG_0, EBPF_FIRING, EBPF_AT(error_number));
    else if (id == VARIABLE_CPU)
        ebpf_call_helper(code, BPF_FUNC_get_smp_processor_id);
    else
        return false;
    return true;
}

static void get_builtin_variable(const struct ebpf_translator *translator, enum variable_id id)
{
    if (get_in_line(translator, id)) {
        ebpf_keep_result(translator);
        return;
    }
    switch (id) {
#define VARIABLE(NAME, name, number, type)                 \
    case VARIABLE_##NAME:                                  \
        ebpf_call_runtime(translator, "get_" #NAME, NULL); \
        break;
#include "runtime/variables.def"
#undef VARIABLE
    default:
        break;
    }
    ebpf_keep_result(translator);
    if ((id >= VARIABLE_ARG6 && id <= VARIABLE_ARG9) || id >= VARIABLE_ENTRY_TIMESTAMP)
        ebpf_check_fault(translator);
}

void ebpf_translate_variable(const struct ebpf_translator *translator, uint32_t word)
{
    const struct dif_variable *variable = dif_user_variable(translator->program, dif_index(word));
    const struct ebpf_layout *layout = translator->layout;
    struct ebpf_code *code = translator->code;

    if (!variable) {
        get_builtin_variable(translator, (enum variable_id)dif_index(word));
        return;
    }
    if (variable->scope == DIF_SCOPE_GLOBAL)
        ebpf_point_at_global(translator, word);
    else if (variable->scope == DIF_SCOPE_THREAD)
        point_into_slot(translator, layout->thread_variables.offset + variable->offset);
    else
        point_into_slot(translator, layout->locals.offset + variable->offset);

    if (dif_form(word) == DIF_FORM_PUT) {
        ebpf_put_read(translator, BPF_REG_0, 0);
        ebpf_store(code, variable->value.size, BPF_REG_1, 0, BPF_REG_0);
        return;
    }
    ebpf_load(code, variable->value.size, BPF_REG_0, BPF_REG_1, 0);
    if (variable->value.is_signed)
        ebpf_extend(code, variable->value.size, BPF_REG_0);
    ebpf_keep_result(translator);
}

static uint32_t operand_count(const struct dif_fields *fields)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < fields->count; i++)
        count += dif_field_encoding(&fields->items[i]) != ENCODE_NOTHING;
    return count;
}

static const char *packer_of(enum encoding encoding)
{
    switch (encoding) {
    case ENCODE_INTEGER:
        return "put_integer";
    case ENCODE_STRING:
        return "put_string";
    case ENCODE_BYTES:
        return "put_bytes";
    case ENCODE_EVENT:
        return "put_event";
    default:
        return "put_frames";
    }
}

/* Packs fields whose operands are followed by `later` other pushes. */
static void put_fields(const struct ebpf_translator *translator, enum ebpf_destination destination,
                       const struct dif_fields *fields, uint32_t later, bool is_element)
{
    uint32_t distance = operand_count(fields) + later;

    for (uint32_t i = 0; i < fields->count; i++) {
        enum encoding encoding = dif_field_encoding(&fields->items[i]);

        if (encoding == ENCODE_NOTHING)
            continue;
        ebpf_set(translator->code, BPF_REG_2, destination);
        ebpf_put_pushed(translator, BPF_REG_3, distance--);
        ebpf_set(translator->code, BPF_REG_4, fields->items[i].size);
        ebpf_call_runtime(translator,
                          is_element && ebpf_is_long_string(&fields->items[i])
                              ? "put_key_string"
                              : packer_of(encoding),
                          NULL);
    }
}

/* Adds r0 to the key at r1. It stores whole words, as a load of one stalls on narrower stores. */
static void pack_integer(struct ebpf_code *code, uint32_t at, uint32_t size)
{
    int16_t word = (int16_t)(at / WORD * WORD);
    int32_t used = (int32_t)(at % WORD * CHAR_BIT);
    int32_t spare = (int32_t)((WORD - size) * CHAR_BIT);

    if (spare) {
        ebpf_alu_constant(code, BPF_LSH, BPF_REG_0, spare);
        ebpf_alu_constant(code, BPF_RSH, BPF_REG_0, spare);
    }
    if (used > spare) {
        ebpf_alu(code, BPF_MOV, BPF_REG_2, BPF_REG_0);
        ebpf_alu_constant(code, BPF_RSH, BPF_REG_2, WORD * CHAR_BIT - used);
        ebpf_store(code, WORD, BPF_REG_1, (int16_t)(word + WORD), BPF_REG_2);
    }
    if (used) {
        ebpf_alu_constant(code, BPF_LSH, BPF_REG_0, used);
        ebpf_load(code, WORD, BPF_REG_2, BPF_REG_1, word);
        ebpf_alu(code, BPF_OR, BPF_REG_0, BPF_REG_2);
    }
    ebpf_store(code, WORD, BPF_REG_1, word, BPF_REG_0);
}

/* A key of integers alone needs no call, and its last word is padded with zeros. */
void ebpf_put_key(const struct ebpf_translator *translator, const struct dif_fields *keys,
                  uint32_t start, uint32_t later)
{
    struct ebpf_code *code = translator->code;
    bool is_fixed = dif_fields_are_integers(keys);
    uint32_t distance = operand_count(keys) + later;

    point_into_slot(translator, translator->layout->key.offset);
    for (uint32_t i = 0; is_fixed && i < keys->count; i++) {
        if (dif_field_encoding(&keys->items[i]) == ENCODE_NOTHING)
            continue;
        ebpf_put_pushed(translator, BPF_REG_0, distance--);
        pack_integer(code, start, keys->items[i].size);
        start += keys->items[i].size;
    }
    ebpf_load(code, OFFSET, BPF_REG_0, EBPF_FIRING, EBPF_AT(key));
    ebpf_alu_constant(code, BPF_ADD, BPF_REG_0, (int32_t)start);
    ebpf_store(code, OFFSET, EBPF_FIRING, EBPF_AT(cursors[EBPF_TO_KEY].at), BPF_REG_0);
    if (!is_fixed)
        put_fields(translator, EBPF_TO_KEY, keys, later,
                   start > 0); /* only an element's has a prefix */
}

/* Says where a value that is no integer comes from, or goes to. */
static void choose_element(const struct ebpf_translator *translator, const struct dif_field *value,
                           bool loading)
{
    if (loading)
        ebpf_put_pushed(translator, BPF_REG_2, 1);
    else
        ebpf_put_read(translator, BPF_REG_2, 0);
    ebpf_set(translator->code, BPF_REG_3, value->size);
    if (!loading && value->kind == DIF_FIELD_STRING) {
        ebpf_set(translator->code, BPF_REG_4, value->is_signed);
        ebpf_call_runtime(translator, "choose_string", NULL);
    } else {
        ebpf_set(translator->code, BPF_REG_4, loading);
        ebpf_call_runtime(translator, "choose_bytes", NULL);
    }
}

static void move_word_element(const struct ebpf_translator *translator,
                              const struct dif_field *value, const struct ebpf_elements *elements,
                              bool loading)
{
    int32_t unused = (int32_t)(64 - 8 * value->size);

    if (loading) {
        ebpf_call_runtime(translator, "load_word_element", elements);
        if (value->is_signed)
            ebpf_extend(translator->code, value->size, BPF_REG_0);
        return;
    }
    ebpf_put_read(translator, BPF_REG_3, 0);
    ebpf_alu_constant(translator->code, BPF_LSH, BPF_REG_3, unused);
    ebpf_alu_constant(translator->code, BPF_RSH, BPF_REG_3, unused);
    ebpf_call_runtime(translator, "store_word_element", elements);
}

void ebpf_call_with_map(const struct ebpf_translator *translator, const char *name,
                        const struct ebpf_elements *elements)
{
    ebpf_set(translator->code, BPF_REG_2, elements->key_size);
    ebpf_set(translator->code, BPF_REG_3, elements->value_size);
    ebpf_call_runtime(translator, name, elements);
}

void ebpf_start_element_key(const struct ebpf_translator *translator, uint32_t word, uint32_t later)
{
    const struct dif_variable *array = dif_user_variable(translator->program, dif_index(word));

    ebpf_set(translator->code, BPF_REG_2, dif_index(word));
    ebpf_set(translator->code, BPF_REG_3, array->scope == DIF_SCOPE_THREAD);
    ebpf_call_runtime(translator, "start_key", NULL);
    ebpf_put_key(translator, &array->keys, sizeof(struct ebpf_key_prefix), later);
}

void ebpf_translate_element(const struct ebpf_translator *translator, uint32_t word)
{
    const struct dif_variable *array = dif_user_variable(translator->program, dif_index(word));
    const struct ebpf_elements *elements = ebpf_layout_elements(translator->layout, array);
    bool is_integer = dif_field_encoding(&array->value) == ENCODE_INTEGER;
    bool loading = dif_writes(word);
    const struct ebpf_elements *long_strings = ebpf_layout_long_strings(translator->layout, array);

    if (!is_integer)
        choose_element(translator, &array->value, loading);
    ebpf_start_element_key(translator, word, loading && !is_integer);
    if (is_integer) {
        ebpf_set(translator->code, BPF_REG_2, elements->key_size);
        move_word_element(translator, &array->value, elements, loading);
    } else if (loading) {
        ebpf_call_with_map(translator, "load_element", elements);
        if (long_strings)
            ebpf_call_with_map(translator, "load_long_string", long_strings);
        ebpf_put_pushed(translator, BPF_REG_0, 1);
    } else {
        if (long_strings)
            ebpf_call_with_map(translator, "store_long_string", long_strings);
        ebpf_call_with_map(translator, "store_element", elements);
    }
    if (loading)
        ebpf_keep_result(translator);
    if (!is_integer || !dif_fields_are_integers(&array->keys))
        ebpf_check_fault(translator);
}

void ebpf_translate_record(const struct ebpf_translator *translator, uint32_t word)
{
    const struct dif_fields *fields = &translator->object->actions[dif_label(word)].fields;

    ebpf_set(translator->code, BPF_REG_2, EBPF_TO_RECORD);
    ebpf_set(translator->code, BPF_REG_3, dif_label(word));
    ebpf_set(translator->code, BPF_REG_4, sizeof(uint16_t));
    ebpf_call_runtime(translator, "put_integer", NULL);
    put_fields(translator, EBPF_TO_RECORD, fields, 0, false);
    if (!dif_fields_are_integers(fields))
        ebpf_check_fault(translator);
}
