/*
 * abi.c - where the System V ABI for x86-64 puts arguments and results (its section 3.2.3).
 *
 * After a type that cannot be classified, the places of the later arguments are unknown too.
 */
#include <string.h>

#include "debuginfo/function.h"

/* Of two classes in one word, the later in this list wins. */
enum word_class {
    CLASS_NONE,
    CLASS_SSE_UPPER,
    CLASS_SSE,
    CLASS_X87,
    CLASS_INTEGER,
    CLASS_MEMORY,
    CLASS_UNKNOWN,
};

enum {
    WIDEST_VECTOR = 64,
    RESULT_WORD = 1,
};

struct classes {
    enum word_class words[SMALL_WORDS];
    enum word_class worst;
    bool has_wide_vector;
};

/* The next free register of each kind, and the next free byte of the stack. */
struct allocation {
    uint32_t integer;
    uint32_t vector;
    uint64_t stack;
};

static void merge(struct classes *classes, uint64_t offset, enum word_class class)
{
    if (offset < SMALL_SIZE) {
        enum word_class *word = &classes->words[offset / WORD_SIZE];

        if (*word != CLASS_NONE && *word != class && (*word == CLASS_X87 || class == CLASS_X87))
            classes->worst = CLASS_UNKNOWN; /* compilers differ on such unions */
        if (class > *word)
            *word = class;
    }
    if (class > classes->worst)
        classes->worst = class;
}

static void classify_at(struct classes *classes, const struct type *type, uint64_t offset);

static void classify_members(struct classes *classes, const struct type *record, uint64_t offset)
{
    for (uint64_t i = 0; i < record->count; i++) {
        const struct type_member *member = &record->members[i];
        uint64_t start = offset + member->bit_offset / 8;

        if (!member->bit_size) {
            classify_at(classes, member->type, start);
            continue;
        }
        merge(classes, start, CLASS_INTEGER);
        merge(classes, offset + (member->bit_offset + member->bit_size - 1) / 8, CLASS_INTEGER);
    }
}

static void classify_at(struct classes *classes, const struct type *type, uint64_t offset)
{
    type = type_resolve(type);
    if (type_is_record(type)) {
        if (type->is_incomplete || (!type->count && type->size > 1))
            merge(classes, offset, CLASS_UNKNOWN);
        classify_members(classes, type, offset);
    } else if (type->kind == TYPE_ARRAY && !type_is_vector(type)) {
        uint64_t stride = type_size(type->target);

        for (uint64_t at = 0; stride && at < type->size && at < SMALL_SIZE; at += stride)
            classify_at(classes, type->target, offset + at);
    } else if (!type->size || offset % type->alignment != 0) {
        merge(classes, offset, type->size ? CLASS_MEMORY : CLASS_UNKNOWN);
    } else {
        enum word_class class = CLASS_INTEGER;

        if (type->kind == TYPE_FLOAT || type_is_vector(type))
            class = type->kind == TYPE_FLOAT && type->size > WORD_SIZE ? CLASS_X87 : CLASS_SSE;
        classes->has_wide_vector |= type->size > SMALL_SIZE;
        merge(classes, offset, class);
        if (type->size > WORD_SIZE)
            merge(classes, offset + WORD_SIZE, class == CLASS_SSE ? CLASS_SSE_UPPER : class);
    }
}

static struct classes classify(const struct type *type)
{
    struct classes classes = {0};
    uint64_t size = type_size(type);

    classify_at(&classes, type, 0);
    /* Whether a wide vector goes in a register depends on the compiler's flags. */
    if (classes.has_wide_vector && size <= WIDEST_VECTOR)
        classes.worst = CLASS_UNKNOWN;
    else if (size > SMALL_SIZE)
        merge(&classes, 0, CLASS_MEMORY);
    if (classes.words[1] == CLASS_SSE_UPPER && classes.words[0] != CLASS_SSE)
        classes.words[1] = CLASS_SSE;
    return classes;
}

static struct spot take_registers(const struct classes *classes, const struct type *type,
                                  struct allocation *next)
{
    struct spot spot = {.kind = SPOT_WORDS};

    if (classes->worst == CLASS_NONE)
        return (struct spot){.kind = SPOT_NOWHERE};
    /* A word of padding takes no register, so any word may stand for it. */
    for (uint64_t at = 0; at < type_size(type); at += WORD_SIZE) {
        enum word_class class = classes->words[spot.word_count];
        struct argument_word *word = &spot.words[spot.word_count++];

        if (class == CLASS_INTEGER)
            *word = (struct argument_word){DIF_ARRAY_ARGUMENTS, next->integer++};
        else if (class == CLASS_SSE)
            *word = (struct argument_word){DIF_ARRAY_FLOATS, next->vector++};
        else if (class == CLASS_SSE_UPPER)
            spot.kind = SPOT_UNREADABLE;
    }
    return spot;
}

static struct spot take_stack(const struct type *type, struct allocation *next)
{
    uint64_t alignment = type_resolve(type)->alignment;
    uint64_t step = alignment > WORD_SIZE ? alignment : WORD_SIZE;
    struct spot spot = {.kind = SPOT_STACK, .value = (next->stack + step - 1) / step * step};

    next->stack = spot.value + type_size(type);
    return spot;
}

static struct spot behind_word(uint64_t index)
{
    return (struct spot){.kind = SPOT_BEHIND_WORD,
                         .words = {{DIF_ARRAY_ARGUMENTS, (uint32_t)index}},
                         .word_count = 1};
}

static struct spot place_argument(const struct function *function, const struct type *type,
                                  struct allocation *next)
{
    if (class_is_passed_by_address(type)) {
        if (next->integer < ARGUMENT_REGISTERS)
            return behind_word(next->integer++);
        return behind_word(ARGUMENT_REGISTERS +
                           take_stack(type_basic(BASIC_LONG), next).value / WORD_SIZE);
    }

    struct classes classes = classify(type);
    if (classes.worst == CLASS_UNKNOWN)
        return (struct spot){0};
    if (classes.worst == CLASS_MEMORY || classes.worst == CLASS_X87)
        return take_stack(type, next);

    struct allocation after = *next;
    struct spot spot = take_registers(&classes, type, &after);
    if (after.integer <= ARGUMENT_REGISTERS && after.vector <= FLOAT_WORDS) {
        *next = after;
        return spot;
    }
    /* Before version 18, clang departs from the ABI for an __int128 that finds no registers. */
    if (function->is_from_clang && strcmp(type_resolve(type)->name ?: "", WIDE_INTEGER_NAME) == 0)
        return (struct spot){0};
    return take_stack(type, next);
}

/* A complex long double comes back in two x87 registers, though a struct like it does not. */
static bool is_complex_x87(const struct type *type)
{
    type = type_resolve(type);
    return type_is_record(type) && !((const struct record *)type)->die.addr && type->count &&
           type->members[0].type == type_basic(BASIC_LONG_DOUBLE);
}

/* A result in memory is at an address that the caller passes first, and that is returned. */
static struct spot place_result(const struct type *type)
{
    if (type_kind(type) == TYPE_VOID)
        return (struct spot){.kind = SPOT_NOWHERE};
    if (class_is_passed_by_address(type))
        return behind_word(RESULT_WORD);

    struct classes classes = classify(type);
    if (classes.worst == CLASS_UNKNOWN)
        return (struct spot){0};
    if (classes.worst == CLASS_X87 || is_complex_x87(type))
        return (struct spot){.kind = SPOT_UNREADABLE};
    if (classes.worst == CLASS_MEMORY)
        return behind_word(RESULT_WORD);
    return take_registers(&classes, type, &(struct allocation){.integer = RESULT_WORD});
}

/* A definition in the old style is passed a double where it declares a float. */
static bool is_promoted(struct function *function, const struct type *type)
{
    return type_resolve(type) == type_basic(BASIC_FLOAT) && die_is_in_c(&function->die) &&
           !die_flag(&function->die, DW_AT_prototyped);
}

void abi_place(struct function *function)
{
    struct spot last = function->result.by_abi = place_result(function->result.type);
    struct allocation next = {.integer = last.kind == SPOT_BEHIND_WORD};

    for (size_t i = 0; last.kind != SPOT_UNKNOWN && i < function->count; i++) {
        struct parameter *parameter = &function->parameters[i];

        last = place_argument(function, parameter->type, &next);
        if (!is_promoted(function, parameter->type))
            parameter->by_abi = last;
    }
}
