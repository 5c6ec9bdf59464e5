/*
 * The instruction that updates an aggregation.
 *
 * With a key of integers, the entry at the head of the chain is tried in line, as it is nearly
 * always the one. The runtime does the rest.
 */
#include "codegen/bpf/translator.h"

enum {
    WORD = sizeof(uint64_t),
    OFFSET = sizeof(uint32_t),
    /* These bound a program's size, and the branches that the verifier puts aside. */
    MOST_QUICK_UPDATES = 32,
    LONGEST_QUICK_KEY = 4 * WORD,
    /* The first two are the runtime's arguments too. */
    UPDATE = BPF_REG_2,
    VALUE = BPF_REG_5,
    SLOT = BPF_REG_4,
    ENTRY = BPF_REG_3,
};

#define IN_ENTRY(member) ((int16_t)offsetof(struct ebpf_table_entry, member))

/* Leaves a histogram's bucket in r0. */
static void find_bucket(const struct ebpf_translator *translator, const struct aggregating *how)
{
    const int32_t linear[] = {how->base, how->step, how->levels, 0};
    const int32_t logarithmic[] = {how->factor, how->low, how->high, how->steps};
    bool is_linear = how->function == AGGREGATE_LQUANTIZE;

    ebpf_put_pushed(translator, BPF_REG_1, 2);
    if (how->function == AGGREGATE_QUANTIZE) {
        ebpf_call_plain(translator, "quantize_bucket");
        return;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(linear); i++)
        ebpf_alu_constant(translator->code, BPF_MOV, (uint8_t)(BPF_REG_2 + i),
                          (is_linear ? linear : logarithmic)[i]);
    ebpf_call_plain(translator, is_linear ? "linear_bucket" : "log_linear_bucket");
}

static void load_key_word(const struct ebpf_translator *translator, uint32_t at)
{
    ebpf_load(translator->code, WORD, BPF_REG_1, EBPF_FIRING,
              (int16_t)(translator->layout->key.offset + at));
}

/* Leaves in r0 what ebpf_hash_start and ebpf_hash_word give. */
static void hash_key(const struct ebpf_translator *translator, uint32_t size)
{
    struct ebpf_code *code = translator->code;

    ebpf_set(code, BPF_REG_3, EBPF_HASH_MULTIPLIER);
    ebpf_alu(code, BPF_MOV, BPF_REG_0, SLOT);
    ebpf_alu_constant(code, BPF_LSH, BPF_REG_0, EBPF_HASH_SLOT_SHIFT);
    ebpf_alu(code, BPF_ADD, BPF_REG_0, UPDATE);
    ebpf_alu(code, BPF_MUL, BPF_REG_0, BPF_REG_3);
    for (uint32_t at = 0; at < size; at += WORD) {
        ebpf_alu(code, BPF_MOV, BPF_REG_1, BPF_REG_0);
        ebpf_alu_constant(code, BPF_RSH, BPF_REG_1, 32);
        ebpf_alu(code, BPF_XOR, BPF_REG_0, BPF_REG_1);
        load_key_word(translator, at);
        ebpf_alu(code, BPF_XOR, BPF_REG_0, BPF_REG_1);
        ebpf_alu(code, BPF_MUL, BPF_REG_0, BPF_REG_3);
    }
}

/* Points ENTRY at the offset in r0. */
static void point_into_tables(const struct ebpf_translator *translator)
{
    const int32_t *bindings = translator->layout->bindings;

    ebpf_alu_constant(translator->code, BPF_AND, BPF_REG_0, bindings[EBPF_TABLES_MASK]);
    ebpf_set_wide(translator->code, ENTRY, BPF_PSEUDO_MAP_VALUE, (uint32_t)bindings[EBPF_TABLES],
                  0);
    ebpf_alu(translator->code, BPF_ADD, ENTRY, BPF_REG_0);
}

static void find_first_entry(const struct ebpf_translator *translator, uint32_t key_size,
                             uint32_t key_place, uint32_t missed)
{
    struct ebpf_code *code = translator->code;

    ebpf_load(code, OFFSET, SLOT, EBPF_FIRING, EBPF_AT(slot));
    hash_key(translator, key_size);
    ebpf_alu_constant(code, BPF_RSH, BPF_REG_0, (int32_t)translator->layout->chain_shift);
    ebpf_alu_constant(code, BPF_LSH, BPF_REG_0, __builtin_ctz(OFFSET));
    ebpf_load(code, WORD, BPF_REG_1, EBPF_FIRING, EBPF_AT(active));
    ebpf_alu(code, BPF_ADD, BPF_REG_0, BPF_REG_1);
    ebpf_alu_constant(code, BPF_ADD, BPF_REG_0, sizeof(struct ebpf_table) - EBPF_FIRING_IN_TABLE);
    point_into_tables(translator);
    ebpf_load(code, OFFSET, BPF_REG_0, ENTRY, 0);
    /* An empty chain leads to the first table's header, whose zeros match no update. */
    point_into_tables(translator);
    ebpf_load(code, WORD, BPF_REG_0, ENTRY, IN_ENTRY(update));
    ebpf_jump(code, BPF_JNE, BPF_REG_0, UPDATE, missed);
    ebpf_set(code, BPF_REG_1, (uint64_t)key_size << 32);
    ebpf_alu(code, BPF_OR, BPF_REG_1, SLOT);
    ebpf_load(code, WORD, BPF_REG_0, ENTRY, IN_ENTRY(owner));
    ebpf_jump(code, BPF_JNE, BPF_REG_0, BPF_REG_1, missed);
    for (uint32_t at = 0; at < key_size; at += WORD) {
        load_key_word(translator, at);
        ebpf_load(code, WORD, BPF_REG_0, ENTRY, (int16_t)(key_place + at));
        ebpf_jump(code, BPF_JNE, BPF_REG_0, BPF_REG_1, missed);
    }
}

static void apply(struct ebpf_code *code, enum aggregating_function function, uint32_t done)
{
    int16_t word = IN_ENTRY(words);

    ebpf_load(code, WORD, BPF_REG_0, ENTRY, word);
    if (function == AGGREGATE_AVG) {
        ebpf_alu_constant(code, BPF_ADD, BPF_REG_0, 1);
        ebpf_store(code, WORD, ENTRY, word, BPF_REG_0);
        word += WORD;
        ebpf_load(code, WORD, BPF_REG_0, ENTRY, word);
    }
    if (function == AGGREGATE_MIN || function == AGGREGATE_MAX)
        ebpf_jump(code, function == AGGREGATE_MIN ? BPF_JSGE : BPF_JSLE, VALUE, BPF_REG_0, done);
    else
        ebpf_alu(code, BPF_ADD, VALUE, BPF_REG_0);
    ebpf_store(code, WORD, ENTRY, word, VALUE);
    ebpf_goto(code, done);
}

static bool can_be_quick(const struct ebpf_translator *translator, const struct dif_fields *keys,
                         enum aggregating_function function)
{
    return translator->quick_updates < MOST_QUICK_UPDATES && function != AGGREGATE_STDDEV &&
           dif_fields_are_integers(keys) && ebpf_packed_size(keys) <= LONGEST_QUICK_KEY &&
           translator->layout->key.offset <= INT16_MAX - LONGEST_QUICK_KEY;
}

void ebpf_translate_aggregate(struct ebpf_translator *translator, uint32_t word)
{
    const struct dif_update *update = &translator->program->updates.items[dif_label(word)];
    const struct aggregating *how =
        &translator->program->aggregations.items[update->aggregation].how;
    uint32_t key_place = sizeof(struct ebpf_table_entry) + aggregating_words(how->function) * WORD;
    struct ebpf_code *code = translator->code;
    uint32_t missed = ebpf_labels(code, 2);
    uint32_t done = missed + 1;

    ebpf_put_key(translator, &update->keys, 0, aggregating_operands(how->function));
    if (!dif_fields_are_integers(&update->keys))
        ebpf_check_fault(translator);
    if (aggregating_is_histogram(how->function)) {
        find_bucket(translator, how);
        ebpf_alu(code, BPF_MOV, UPDATE, BPF_REG_0);
        ebpf_alu_constant(code, BPF_LSH, UPDATE, 32);
        ebpf_alu_constant(code, BPF_OR, UPDATE, (int32_t)dif_label(word) + 1);
    } else {
        ebpf_set(code, UPDATE, dif_label(word) + 1);
    }
    if (how->function == AGGREGATE_COUNT)
        ebpf_set(code, VALUE, 1);
    else
        ebpf_put_pushed(translator, VALUE, 1);
    if (can_be_quick(translator, &update->keys, how->function)) {
        translator->quick_updates++;
        find_first_entry(translator, (uint32_t)ebpf_packed_size(&update->keys), key_place, missed);
        apply(code, how->function, done);
    }
    ebpf_bind(code, missed);
    ebpf_set(code, BPF_REG_3, how->function);
    ebpf_set(code, BPF_REG_4, key_place);
    ebpf_call_runtime(translator, "aggregate", NULL);
    ebpf_bind(code, done);
}
