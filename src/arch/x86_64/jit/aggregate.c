/*
 * aggregate.c - updates an aggregation in place, if its entry heads its chain.
 *
 * Anything else takes the detour to table_update.
 */
#include "arch/x86_64/jit/keys.h"
#include "runtime/table.h"

#define ENTRY(member) mem(RAX, offsetof(struct table_entry, member), sizeof(uint32_t))
#define ENTRY_WORD(index) \
    mem(RAX, offsetof(struct table_entry, words) + sizeof(uint64_t) * (index), sizeof(uint64_t))

struct update {
    struct translator *translator;
    uint32_t index;
    unsigned parts;
    enum aggregating_scale scale;
    struct key_code key;
    uint32_t miss;
};

static struct operand value_of(const struct update *update, unsigned index)
{
    return translator_pushed(update->translator, update->key.operand_count + index);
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

/* Leaves in eax what table_chain masks. */
static void emit_hash(const struct update *update)
{
    struct assembler *assembler = update->translator->assembler;

    key_emit_hash(&update->key);
    if (update->key.operand_count)
        EMIT(assembler, BSWAP, reg(RAX));
    if (update->index)
        EMIT(assembler, ADD, reg32(RAX), imm(table_chain(INT32_MAX, 0, update->index, 0)));
    if (update->scale != SCALE_NONE)
        EMIT(assembler, ADD, reg32(RAX), reg32(RDX));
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

    emit_hash(update);
    EMIT(assembler, MOV, reg32(RCX), mem(RBX, offsetof(struct firing, table), 4));
    EMIT(assembler, AND, reg32(RAX),
         mem_indexed(RBX, RCX, 1, offsetof(struct table, current_mask), 4));
    EMIT(assembler, MOV, reg(RCX),
         mem_indexed(RBX, RCX, 1, offsetof(struct table, current.address), 8));
    EMIT(assembler, MOV, reg32(RAX), mem_indexed(RCX, RAX, 4, offsetof(struct table, heads), 4));
    EMIT(assembler, ADD, reg(RAX), reg(RCX));
    require_equal(update, ENTRY(tag), imm(table_tag(update->index, parts_words(update->parts))));
    if (update->scale != SCALE_NONE)
        require_equal(update, ENTRY(bucket), reg32(RDX));
    key_emit_comparison(&update->key, ENTRY(key_words), ENTRY_WORD(parts_words(update->parts)));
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

static const struct dif_fields *keys_of(const struct dif_program *program, uint32_t word)
{
    return &program->updates.items[dif_label(word)].keys;
}

unsigned translator_update_changes(const struct translator *translator, uint32_t word)
{
    if (dif_opcode(word) != DIF_AGG)
        return 0;

    const struct aggregating *how = how_of(translator->jit->program, word);
    bool changes_rdx =
        aggregating_scale(how) != SCALE_NONE || aggregating_parts(how) & PART_SQUARES;

    return (changes_rdx ? GPR_BIT(RDX) : 0) |
           key_changes(translator->object, keys_of(translator->jit->program, word));
}

bool translate_aggregate(struct translator *translator)
{
    const struct dif_program *program = translator->jit->program;
    const struct aggregating *how = how_of(program, translator_word(translator));
    struct update update = {translator, .index = dif_label(translator_word(translator)),
                            .parts = aggregating_parts(how), .scale = aggregating_scale(how)};

    if (!key_plan(&update.key, translator, keys_of(program, translator_word(translator))) ||
        (update.scale != SCALE_NONE && update.scale != SCALE_POWERS && update.scale != SCALE_FINE))
        return false;
    update.miss = translator_detour(translator, DETOUR_EXECUTE, FAULT_NONE);
    key_emit_build(&update.key, update.miss);
    if (update.scale != SCALE_NONE)
        emit_bucket(&update);
    emit_lookup(&update);
    emit_parts(&update);
    return true;
}
