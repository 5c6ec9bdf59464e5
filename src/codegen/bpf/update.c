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
    QUICK_PARTS = PART_SUM | PART_COUNT | PART_MIN | PART_MAX,
    /* The first two are the runtime's arguments too. */
    UPDATE = BPF_REG_2,
    OPERAND = BPF_REG_5, /* the last one: a histogram's weight, or else the value */
    SLOT = BPF_REG_4,
    ENTRY = BPF_REG_3,
};

#define IN_ENTRY(member) ((int16_t)offsetof(struct ebpf_table_entry, member))

/* Leaves the value's bucket in r0. */
static void find_bucket(const struct ebpf_translator *translator, const struct aggregating *how)
{
    const struct {
        const char *function;
        size_t parameter_count;
        int32_t parameters[4];
    } scales[] = {
        [SCALE_POWERS] = {.function = "quantize_bucket"},
        [SCALE_LINEAR] = {"linear_bucket", 3, {how->base, how->step, how->levels}},
        [SCALE_LOG_LINEAR] = {"log_linear_bucket",
                              4,
                              {how->factor, how->low, how->high, how->steps}},
        [SCALE_FINE] = {.function = "fine_bucket"},
        [SCALE_EXPONENT] = {.function = "exponent_bucket"},
        [SCALE_FINE_REAL] = {.function = "fine_real_bucket"},
    };
    enum aggregating_scale scale = aggregating_scale(how);

    ebpf_put_pushed(translator, BPF_REG_1, aggregating_operands(how));
    for (size_t i = 0; i < scales[scale].parameter_count; i++)
        ebpf_alu_constant(translator->code, BPF_MOV, (uint8_t)(BPF_REG_2 + i),
                          scales[scale].parameters[i]);
    ebpf_call_plain(translator, scales[scale].function);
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

static int16_t part_place(unsigned parts, enum aggregating_part part)
{
    return (int16_t)(IN_ENTRY(words) + (int)parts_offset(parts, part) * WORD);
}

/* This comes before the other parts, since an overflow has the runtime do the whole update. */
static void add_to_sum(struct ebpf_code *code, int16_t place, uint32_t missed)
{
    ebpf_load(code, WORD, BPF_REG_0, ENTRY, place);
    ebpf_alu(code, BPF_MOV, BPF_REG_1, BPF_REG_0);
    ebpf_alu(code, BPF_ADD, BPF_REG_1, OPERAND);
    /* It has overflowed if the total's sign differs from those of both terms. */
    ebpf_alu(code, BPF_MOV, BPF_REG_4, OPERAND);
    ebpf_alu(code, BPF_XOR, BPF_REG_4, BPF_REG_1);
    ebpf_alu(code, BPF_XOR, BPF_REG_0, BPF_REG_1);
    ebpf_alu(code, BPF_AND, BPF_REG_0, BPF_REG_4);
    ebpf_jump_constant(code, BPF_JSLT, BPF_REG_0, 0, missed);
    ebpf_store(code, WORD, ENTRY, place, BPF_REG_1);
}

static void add_to_count(struct ebpf_code *code, int16_t place, bool is_weighted)
{
    ebpf_load(code, WORD, BPF_REG_0, ENTRY, place);
    if (is_weighted)
        ebpf_alu(code, BPF_ADD, BPF_REG_0, OPERAND);
    else
        ebpf_alu_constant(code, BPF_ADD, BPF_REG_0, 1);
    ebpf_store(code, WORD, ENTRY, place, BPF_REG_0);
}

static void keep_extreme(struct ebpf_code *code, int16_t place, uint8_t condition_to_stand)
{
    uint32_t stands = ebpf_labels(code, 1);

    ebpf_load(code, WORD, BPF_REG_0, ENTRY, place);
    ebpf_jump(code, condition_to_stand, OPERAND, BPF_REG_0, stands);
    ebpf_store(code, WORD, ENTRY, place, OPERAND);
    ebpf_bind(code, stands);
}

/* Does what parts_update does, to ENTRY. */
static void update_parts(struct ebpf_code *code, unsigned parts, uint32_t missed)
{
    if (parts & PART_SUM)
        add_to_sum(code, part_place(parts, PART_SUM), missed);
    if (parts & PART_COUNT)
        add_to_count(code, part_place(parts, PART_COUNT), parts & PARTS_ARE_WEIGHTED);
    if (parts & PART_MIN)
        keep_extreme(code, part_place(parts, PART_MIN), BPF_JSGE);
    if (parts & PART_MAX)
        keep_extreme(code, part_place(parts, PART_MAX), BPF_JSLE);
}

static bool can_be_quick(const struct ebpf_translator *translator, const struct dif_fields *keys,
                         unsigned parts)
{
    return translator->quick_updates < MOST_QUICK_UPDATES &&
           (!(parts & ~(unsigned)QUICK_PARTS) || parts == (PART_COUNT | PARTS_ARE_WEIGHTED)) &&
           dif_fields_are_integers(keys) && ebpf_packed_size(keys) <= LONGEST_QUICK_KEY &&
           translator->layout->key.offset <= INT16_MAX - LONGEST_QUICK_KEY;
}

/* Loads the operand this far from the end, or 0 for a function that takes none. */
static void put_operand(const struct ebpf_translator *translator, uint8_t to, unsigned distance)
{
    if (distance)
        ebpf_put_pushed(translator, to, distance);
    else
        ebpf_set(translator->code, to, 0);
}

void ebpf_translate_aggregate(struct ebpf_translator *translator, uint32_t word)
{
    const struct dif_update *update = &translator->program->updates.items[dif_label(word)];
    const struct aggregating *how =
        &translator->program->aggregations.items[update->aggregation].how;
    unsigned parts = aggregating_parts(how);
    unsigned operands = aggregating_operands(how);
    uint32_t key_place = sizeof(struct ebpf_table_entry) + parts_words(parts) * WORD;
    struct ebpf_code *code = translator->code;
    uint32_t missed = ebpf_labels(code, 2);
    uint32_t done = missed + 1;

    ebpf_put_key(translator, &update->keys, 0, operands);
    if (!dif_fields_are_integers(&update->keys))
        ebpf_check_fault(translator);
    if (aggregating_scale(how) != SCALE_NONE) {
        find_bucket(translator, how);
        ebpf_alu(code, BPF_MOV, UPDATE, BPF_REG_0);
        ebpf_alu_constant(code, BPF_LSH, UPDATE, 32);
        ebpf_alu_constant(code, BPF_OR, UPDATE, (int32_t)dif_label(word) + 1);
    } else {
        ebpf_set(code, UPDATE, dif_label(word) + 1);
    }
    put_operand(translator, OPERAND, operands > 0);
    if (can_be_quick(translator, &update->keys, parts)) {
        translator->quick_updates++;
        find_first_entry(translator, (uint32_t)ebpf_packed_size(&update->keys), key_place, missed);
        update_parts(code, parts, missed);
        ebpf_goto(code, done);
    }
    ebpf_bind(code, missed);
    ebpf_set(code, BPF_REG_3, (uint64_t)key_place << 32 | parts);
    put_operand(translator, BPF_REG_4, operands);
    ebpf_call_runtime(translator, "aggregate", NULL);
    ebpf_bind(code, done);
}
