#include "arch/x86_64/jit/keys.h"

#include "runtime/key.h"

enum {
    WORD = sizeof(uint64_t)
};

static unsigned count_strings(const struct dif_fields *fields)
{
    unsigned count = 0;

    for (uint32_t i = 0; i < fields->count; i++)
        count += dif_field_encoding(&fields->items[i]) == ENCODE_STRING;
    return count;
}

/* Registers are chosen before operands are known, so this guesses which strings are execname. */
unsigned key_changes(const struct dif_object *object, const struct dif_fields *fields)
{
    enum {
        LONGEST_LOOK = 256
    };
    unsigned strings = count_strings(fields);
    bool has_execname = false;

    for (uint32_t at = 0; strings == 1 && at < object->length && at < LONGEST_LOOK; at++)
        has_execname |=
            object->code[at] >> 8 == dif_make_indexed(DIF_LDGS, VARIABLE_EXECNAME, 0) >> 8;
    return strings > has_execname ? TEXT_GPRS : 0;
}

static bool add_piece(struct key_code *key, struct operand operand, uint32_t string_limit)
{
    if (key->piece_count == KEY_MOST_PIECES)
        return false;
    key->pieces[key->piece_count++] = (struct key_piece){operand, string_limit};
    return true;
}

static bool add_string(struct key_code *key, struct operand address, uint32_t size)
{
    const struct layout *layout = key->translator->jit->layout;
    uint32_t limit = size - 1 < layout->strsize ? size - 1 : layout->strsize;
    struct operand place;

    if (address.kind != OPERAND_IMMEDIATE || limit < EXECNAME_SIZE)
        return false;
    if ((uint64_t)address.value == address_make(REGION_CONTEXT, 0))
        return add_piece(key, mem(RCX, offsetof(struct environment, execname), WORD), 0) &&
               add_piece(key, mem(RCX, offsetof(struct environment, execname) + WORD, WORD), 0);
    key->is_built = true;
    return (key->translator->scratch & TEXT_GPRS) == TEXT_GPRS &&
           layout->key.offset + layout->key.size <= INT32_MAX &&
           translator_locate(key->translator, (uint64_t)address.value, limit, &place) &&
           place.base == RBX && add_piece(key, place, limit);
}

bool key_plan(struct key_code *key, struct translator *translator, const struct dif_fields *fields)
{
    *key = (struct key_code){.translator = translator};
    for (uint32_t i = 0; i < fields->count; i++) {
        enum encoding encoding = dif_field_encoding(&fields->items[i]);

        if (encoding == ENCODE_NOTHING)
            continue;

        struct operand operand = translator_pushed(translator, key->operand_count++);

        if (encoding == ENCODE_INTEGER
                ? !add_piece(key, operand, 0)
                : encoding != ENCODE_STRING || !add_string(key, operand, fields->items[i].size))
            return false;
    }
    return true;
}

static bool is_execname(struct operand word)
{
    return word.kind == OPERAND_MEMORY && word.base == RCX;
}

/* May change rcx. */
static struct operand word_of(const struct key_code *key, unsigned index)
{
    struct operand word = key->pieces[index].operand;

    if (is_execname(word))
        EMIT(key->translator->assembler, MOV, reg(RCX), FIRING(environment));
    return word;
}

/* As key_mix, on the hash in rax. */
static void emit_mix(struct assembler *assembler, struct operand word)
{
    EMIT(assembler, ROL, reg(RAX), imm(32));
    EMIT(assembler, XOR, reg(RAX), word);
    EMIT_WITH_CONSTANT(assembler, IMUL, RAX, KEY_MULTIPLIER);
}

/* The word of the buffer whose index, plus `more`, is in r10. */
static struct operand buffer_word(const struct key_code *key, int more)
{
    return mem_indexed(RBX, R10, WORD,
                       key->translator->jit->layout->key.offset + (uint64_t)(more * WORD), WORD);
}

/* As key_add_word, for the word in rdx. */
static void emit_add_word(const struct key_code *key)
{
    struct assembler *assembler = key->translator->assembler;

    EMIT(assembler, MOV, buffer_word(key, 0), reg(RDX));
    EMIT(assembler, ADD, reg32(R10), imm(1));
    emit_mix(assembler, reg(RDX));
}

static void emit_add_string(const struct key_code *key, const struct key_piece *piece)
{
    struct assembler *assembler = key->translator->assembler;
    uint32_t loop = assembler_labels(assembler, 1);
    uint32_t last = assembler_labels(assembler, 1);
    uint32_t done = assembler_labels(assembler, 1);

    EMIT(assembler, XOR, reg32(RCX), reg32(RCX));
    assembler_bind(assembler, loop);
    EMIT(assembler, MOV, reg(RDX), mem_indexed(RBX, RCX, 1, (uint64_t)piece->operand.value, WORD));
    translator_find_nul(assembler, RDX);
    JUMP(assembler, JNZ, last);
    emit_add_word(key);
    EMIT(assembler, ADD, reg32(RCX), imm(WORD));
    EMIT(assembler, CMP, reg32(RCX), imm(piece->string_limit - WORD));
    JUMP(assembler, JBE, loop);
    JUMP(assembler, JMP, key->miss);

    assembler_bind(assembler, last);
    translator_end_at_nul(assembler, RDX);
    emit_add_word(key);
    EMIT(assembler, TEST, reg32(RCX), reg32(RCX));
    JUMP(assembler, JNZ, done);
    EMIT(assembler, XOR, reg32(RDX), reg32(RDX));
    emit_add_word(key);
    assembler_bind(assembler, done);
}

/* Leaves the count of words in r10, and the hash in r11. */
void key_emit_build(struct key_code *key, uint32_t miss)
{
    struct assembler *assembler = key->translator->assembler;

    key->miss = miss;
    if (!key->is_built)
        return;
    EMIT(assembler, XOR, reg32(RAX), reg32(RAX));
    EMIT(assembler, XOR, reg32(R10), reg32(R10));
    for (unsigned i = 0; i < key->piece_count; i++) {
        if (key->pieces[i].string_limit) {
            emit_add_string(key, &key->pieces[i]);
            continue;
        }
        translator_move(key->translator, reg(RDX), word_of(key, i), RDX);
        emit_add_word(key);
    }
    EMIT(assembler, MOV, reg(R11), reg(RAX));
}

void key_emit_hash(const struct key_code *key)
{
    struct translator *translator = key->translator;
    struct assembler *assembler = translator->assembler;

    if (key->is_built || !key->piece_count) {
        EMIT(assembler, MOV, reg(RAX), key->is_built ? reg(R11) : imm(0));
        return;
    }

    /* If the remembered hash is stale, the look-up misses, and that brings it up to date. */
    bool is_remembered = is_execname(key->pieces[0].operand);

    EMIT(assembler, MOV, reg(RAX), is_remembered ? FIRING(execname_hash) : imm(KEY_MULTIPLIER));
    for (unsigned i = is_remembered ? KEY_LEAST_STRING_WORDS : 0; i < key->piece_count; i++) {
        struct operand word = word_of(key, i);

        if (word.kind == OPERAND_IMMEDIATE)
            word = translator_in_register(translator, word, RCX);
        if (i)
            emit_mix(assembler, word);
        else
            EMIT(assembler, IMUL, reg(RAX), word);
    }
}

void key_emit_comparison(const struct key_code *key, struct operand count, struct operand first)
{
    struct assembler *assembler = key->translator->assembler;

    for (unsigned i = 0; !key->is_built && i < key->piece_count; i++) {
        EMIT(assembler, CMP, mem(first.base, (uint64_t)first.value + i * WORD, WORD),
             translator_register_or_small(key->translator, word_of(key, i), RCX));
        JUMP(assembler, JNZ, key->miss);
    }
    if (!key->is_built)
        return;

    uint32_t loop = assembler_labels(assembler, 1);

    EMIT(assembler, CMP, count, reg32(R10));
    JUMP(assembler, JNZ, key->miss);
    assembler_bind(assembler, loop);
    EMIT(assembler, MOV, reg(RCX), buffer_word(key, -1));
    EMIT(assembler, CMP, mem_indexed(first.base, R10, WORD, (uint64_t)first.value - WORD, WORD),
         reg(RCX));
    JUMP(assembler, JNZ, key->miss);
    EMIT(assembler, SUB, reg32(R10), imm(1));
    JUMP(assembler, JNZ, loop);
}
