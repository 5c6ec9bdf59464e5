/*
 * aggregate.c - updates an aggregation in place, if its entry heads its chain and its keys are
 * integers or `execname`.
 *
 * Anything else takes the detour to table_update.
 */
#include "arch/x86_64/jit/translator.h"
#include "runtime/table.h"

#define ENTRY(member) mem(RAX, offsetof(struct table_entry, member), sizeof(uint32_t))
#define ENTRY_WORD(index) \
    mem(RAX, offsetof(struct table_entry, words) + sizeof(uint64_t) * (index), sizeof(uint64_t))

struct update {
    struct translator *translator;
    uint32_t index;
    unsigned parts;
    enum aggregating_scale scale;
    unsigned key_count;
    unsigned word_count;
    struct operand words[DIF_MAX_OPERANDS]; /* of the key; those of execname are relative to rcx */
    uint32_t miss;
};

/* Returns false if some key is neither an integer nor execname. */
static bool find_key_words(struct update *update, const struct dif_fields *keys)
{
    for (uint32_t i = 0; i < keys->count; i++) {
        enum encoding encoding = dif_field_encoding(&keys->items[i]);

        if (encoding == ENCODE_NOTHING)
            continue;

        struct operand key = translator_pushed(update->translator, update->key_count++);

        if (encoding == ENCODE_INTEGER && update->word_count < ARRAY_LENGTH(update->words)) {
            update->words[update->word_count++] = key;
            continue;
        }
        if (encoding != ENCODE_STRING || key.kind != OPERAND_IMMEDIATE ||
            (uint64_t)key.value != address_make(REGION_CONTEXT, 0) ||
            update->word_count + KEY_LEAST_STRING_WORDS > ARRAY_LENGTH(update->words))
            return false;
        for (unsigned k = 0; k < KEY_LEAST_STRING_WORDS; k++)
            update->words[update->word_count++] =
                mem(RCX, offsetof(struct environment, execname) + k * sizeof(uint64_t), 8);
    }
    return true;
}

/* May change rcx. */
static struct operand key_word(const struct update *update, unsigned index)
{
    struct operand word = update->words[index];

    if (word.kind == OPERAND_MEMORY && word.base == RCX)
        EMIT(update->translator->assembler, MOV, reg(RCX), FIRING(environment));
    return word;
}

static struct operand value_of(const struct update *update, unsigned index)
{
    return translator_pushed(update->translator, update->key_count + index);
}

/* Leaves the bucket in edx, as aggregating_bucket gives it. Negative values take the detour. */
static void emit_bucket(const struct update *update)
{
    struct assembler *assembler = update->translator->assembler;
    struct operand value = translator_in_register(update->translator, value_of(update, 0), RDX);

    EMIT(assembler, TEST, value, value);
    if (update->scale == SCALE_POWERS) {
        JUMP(assembler, JLE, update->miss);
        EMIT(assembler, BSR, reg(RDX), value);
        EMIT(assembler, ADD, reg32(RDX), imm(QUANTIZE_ZERO_BUCKET + 1));
        return;
    }
    JUMP(assembler, JS, update->miss);
    translator_move(update->translator, reg(RDX), value, RAX);
    EMIT(assembler, MOV, reg(RCX), value);
    EMIT(assembler, OR, reg(RCX), imm(1 << FINE_BITS));
    EMIT(assembler, BSR, reg(RCX), reg(RCX));
    EMIT(assembler, SUB, reg32(RCX), imm(FINE_BITS));
    EMIT(assembler, SHR, reg(RDX), reg_sized(RCX, 1));
    EMIT(assembler, SHL, reg32(RCX), imm(FINE_BITS));
    EMIT(assembler, LEA, reg32(RDX), mem_indexed(RDX, RCX, 1, FINE_ZERO_BUCKET, 8));
}

/* Leaves the key's and the bucket's parts of table_chain in rax. */
static void emit_hash(const struct update *update)
{
    struct translator *translator = update->translator;
    struct assembler *assembler = translator->assembler;

    EMIT(assembler, MOV, reg(RAX), imm(update->word_count ? KEY_MULTIPLIER : 0));
    for (unsigned i = 0; i < update->word_count; i++) {
        struct operand key = key_word(update, i);

        if (key.kind == OPERAND_IMMEDIATE)
            key = translator_in_register(translator, key, RCX);
        if (i) {
            EMIT(assembler, ROL, reg(RAX), imm(32));
            EMIT(assembler, XOR, reg(RAX), key);
            key = translator_in_register(translator, imm(KEY_MULTIPLIER), RCX);
        }
        EMIT(assembler, IMUL, reg(RAX), key);
    }
    if (update->word_count)
        EMIT(assembler, SHR, reg(RAX), imm(64 - translator->jit->layout->table_bucket_bits));
    if (update->scale == SCALE_POWERS) {
        EMIT(assembler, ADD, reg(RAX), reg(RDX));
    } else if (update->scale == SCALE_FINE) {
        EMIT(assembler, MOV, reg32(RCX), reg32(RDX));
        EMIT(assembler, AND, reg32(RCX),
             imm((1U << translator->jit->layout->table_bucket_bits) - 1));
        EMIT(assembler, ADD, reg(RAX), reg(RCX));
    }
}

static void require_equal(const struct update *update, struct operand member, struct operand value)
{
    EMIT(update->translator->assembler, CMP, member, value);
    JUMP(update->translator->assembler, JNZ, update->miss);
}

/* Leaves the entry's address in rax. */
static void emit_lookup(const struct update *update)
{
    struct translator *translator = update->translator;
    struct assembler *assembler = translator->assembler;
    uint64_t first_head =
        offsetof(struct table, heads) +
        sizeof(uint32_t) * table_chain(translator->jit->layout, 0, update->index, 0);

    emit_hash(update);
    EMIT(assembler, MOV, reg32(RCX), mem(RBX, offsetof(struct firing, table), 4));
    EMIT(assembler, ADD, reg(RCX), reg(RBX));
    EMIT(assembler, MOV, reg32(RAX), mem_indexed(RCX, RAX, 4, first_head, 4));
    EMIT(assembler, ADD, reg(RAX), reg(RCX));
    require_equal(update, ENTRY(tag), imm(update->index + 1));
    if (update->scale != SCALE_NONE)
        require_equal(update, ENTRY(bucket), reg32(RDX));
    for (unsigned i = 0; i < update->word_count; i++)
        require_equal(update, ENTRY_WORD(parts_words(update->parts) + i),
                      translator_register_or_small(translator, key_word(update, i), RCX));
}

static struct operand part_word(const struct update *update, enum aggregating_part part,
                                unsigned index)
{
    return ENTRY_WORD(parts_offset(update->parts, part) + index);
}

/* This comes before the other parts, since an overflow has the detour do the whole update. */
static void emit_sum(const struct update *update)
{
    struct translator *translator = update->translator;
    struct assembler *assembler = translator->assembler;

    translator_move(translator, reg(RCX), value_of(update, 0), RCX);
    if (update->parts & PARTS_ARE_WEIGHTED) {
        EMIT(assembler, IMUL, reg(RCX),
             translator_in_register(translator, value_of(update, 1), RDX));
        JUMP(assembler, JO, update->miss);
    }
    EMIT(assembler, ADD, reg(RCX), part_word(update, PART_SUM, 0));
    JUMP(assembler, JO, update->miss);
    EMIT(assembler, MOV, part_word(update, PART_SUM, 0), reg(RCX));
}

static void emit_count(const struct update *update)
{
    struct operand amount = update->parts & PARTS_ARE_WEIGHTED ? value_of(update, 1) : imm(1);

    EMIT(update->translator->assembler, ADD, part_word(update, PART_COUNT, 0),
         translator_register_or_small(update->translator, amount, RCX));
}

static void emit_squares(const struct update *update)
{
    struct assembler *assembler = update->translator->assembler;

    EMIT(assembler, MOV, reg(RCX), reg(RAX));
    translator_move(update->translator, reg(RAX), value_of(update, 0), RAX);
    EMIT(assembler, IMUL, reg(RAX));
    EMIT(assembler, XCHG, reg(RCX), reg(RAX));
    EMIT(assembler, ADD, part_word(update, PART_SQUARES, 0), reg(RCX));
    EMIT(assembler, ADC, part_word(update, PART_SQUARES, 1), reg(RDX));
    EMIT(assembler, ADC, part_word(update, PART_SQUARES, 2), imm(0));
}

static void emit_extreme(const struct update *update, enum aggregating_part part)
{
    struct assembler *assembler = update->translator->assembler;
    struct operand value = translator_in_register(update->translator, value_of(update, 0), RCX);
    uint32_t stands = assembler_labels(assembler, 1);

    EMIT(assembler, CMP, value, part_word(update, part, 0));
    assembler_jump(assembler, part == PART_MIN ? ZYDIS_MNEMONIC_JNL : ZYDIS_MNEMONIC_JLE, stands);
    EMIT(assembler, MOV, part_word(update, part, 0), value);
    assembler_bind(assembler, stands);
}

/* Does what parts_update does, to the entry in rax. */
static void emit_parts(const struct update *update)
{
    if (update->parts & PART_SUM)
        emit_sum(update);
    if (update->parts & PART_COUNT)
        emit_count(update);
    if (update->parts & PART_SQUARES)
        emit_squares(update);
    if (update->parts & PART_MIN)
        emit_extreme(update, PART_MIN);
    if (update->parts & PART_MAX)
        emit_extreme(update, PART_MAX);
}

static const struct aggregating *how_of(const struct dif_program *program, uint32_t word)
{
    return &program->aggregations.items[program->updates.items[dif_label(word)].aggregation].how;
}

bool translator_update_changes_rdx(const struct translator *translator, uint32_t word)
{
    if (dif_opcode(word) != DIF_AGG)
        return false;

    const struct aggregating *how = how_of(translator->jit->program, word);
    return aggregating_scale(how) != SCALE_NONE || aggregating_parts(how) & PART_SQUARES;
}

bool translate_aggregate(struct translator *translator)
{
    const struct dif_program *program = translator->jit->program;
    const struct aggregating *how = how_of(program, translator_word(translator));
    struct update update = {translator, .index = dif_label(translator_word(translator)),
                            .parts = aggregating_parts(how), .scale = aggregating_scale(how)};

    if (!find_key_words(&update, &program->updates.items[update.index].keys) ||
        (update.scale != SCALE_NONE && update.scale != SCALE_POWERS && update.scale != SCALE_FINE))
        return false;
    update.miss = translator_detour(translator, DETOUR_EXECUTE, FAULT_NONE);
    if (update.scale != SCALE_NONE)
        emit_bucket(&update);
    emit_lookup(&update);
    emit_parts(&update);
    return true;
}
