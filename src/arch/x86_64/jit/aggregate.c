/*
 * aggregate.c - updates an aggregation with integer keys in place, if its entry heads its chain.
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
    enum aggregating_function function;
    unsigned key_count;
    uint32_t miss;
};

static struct operand value_of(const struct update *update, unsigned index)
{
    return translator_pushed(update->translator, update->key_count + index);
}

/* Leaves the bucket in edx. Only positive values are done here. */
static void emit_bucket(const struct update *update)
{
    struct assembler *assembler = update->translator->assembler;
    struct operand value = translator_in_register(update->translator, value_of(update, 0), RDX);

    EMIT(assembler, TEST, value, value);
    JUMP(assembler, JLE, update->miss);
    EMIT(assembler, BSR, reg(RDX), value);
    EMIT(assembler, ADD, reg32(RDX), imm(QUANTIZE_ZERO_BUCKET + 1));
}

/* Leaves the key's and the bucket's parts of table_chain in rax. */
static void emit_hash(const struct update *update)
{
    struct translator *translator = update->translator;
    struct assembler *assembler = translator->assembler;

    EMIT(assembler, MOV, reg(RAX), imm(update->key_count ? TABLE_MULTIPLIER : 0));
    for (unsigned i = 0; i < update->key_count; i++) {
        struct operand key = translator_pushed(translator, i);

        if (key.kind == OPERAND_IMMEDIATE)
            key = translator_in_register(translator, key, RCX);
        if (i) {
            EMIT(assembler, ROL, reg(RAX), imm(32));
            EMIT(assembler, XOR, reg(RAX), key);
            key = translator_in_register(translator, imm(TABLE_MULTIPLIER), RCX);
        }
        EMIT(assembler, IMUL, reg(RAX), key);
    }
    if (update->key_count)
        EMIT(assembler, SHR, reg(RAX), imm(64 - translator->jit->layout->table_bucket_bits));
    if (update->function == AGGREGATE_QUANTIZE)
        EMIT(assembler, ADD, reg(RAX), reg(RDX));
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
    if (update->function == AGGREGATE_QUANTIZE)
        require_equal(update, ENTRY(bucket), reg32(RDX));
    for (unsigned i = 0; i < update->key_count; i++)
        require_equal(
            update, ENTRY_WORD(aggregating_words(update->function) + i),
            translator_register_or_small(translator, translator_pushed(translator, i), RCX));
}

static void emit_add(const struct update *update, unsigned word, struct operand amount)
{
    EMIT(update->translator->assembler, ADD, ENTRY_WORD(word),
         translator_register_or_small(update->translator, amount, RCX));
}

static void emit_extreme(const struct update *update)
{
    struct translator *translator = update->translator;
    struct operand value = translator_in_register(translator, value_of(update, 0), RCX);

    EMIT(translator->assembler, CMP, value, ENTRY_WORD(0));
    assembler_jump(translator->assembler,
                   update->function == AGGREGATE_MIN ? ZYDIS_MNEMONIC_JNL : ZYDIS_MNEMONIC_JLE,
                   translator->first_label + translator->at + 1);
    EMIT(translator->assembler, MOV, ENTRY_WORD(0), value);
}

static void emit_function(const struct update *update)
{
    switch (update->function) {
    case AGGREGATE_COUNT:
        emit_add(update, 0, imm(1));
        break;
    case AGGREGATE_SUM:
        emit_add(update, 0, value_of(update, 0));
        break;
    case AGGREGATE_AVG:
        emit_add(update, 0, imm(1));
        emit_add(update, 1, value_of(update, 0));
        break;
    case AGGREGATE_QUANTIZE:
        emit_add(update, 0, value_of(update, 1));
        break;
    default:
        emit_extreme(update);
    }
}

bool translator_quantizes(const struct translator *translator, uint32_t word)
{
    const struct dif_program *program = translator->jit->program;

    return dif_opcode(word) == DIF_AGG &&
           program->aggregations.items[program->updates.items[dif_label(word)].aggregation]
                   .how.function == AGGREGATE_QUANTIZE;
}

bool translate_aggregate(struct translator *translator)
{
    const struct dif_program *program = translator->jit->program;
    struct update update = {translator, .index = dif_label(translator_word(translator))};
    const struct dif_update *about = &program->updates.items[update.index];

    update.function = program->aggregations.items[about->aggregation].how.function;
    if (!dif_fields_are_integers(&about->keys) || update.function == AGGREGATE_STDDEV ||
        update.function > AGGREGATE_QUANTIZE)
        return false;
    update.key_count = translator_push_count(translator) - aggregating_operands(update.function);
    update.miss = translator_detour(translator, DETOUR_EXECUTE, FAULT_NONE);
    if (update.function == AGGREGATE_QUANTIZE)
        emit_bucket(&update);
    emit_lookup(&update);
    emit_function(&update);
    return true;
}
