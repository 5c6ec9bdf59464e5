/*
 * placement.c - decides where each argument and the result really are.
 *
 * The ABI is the better guide where it holds: unoptimised code's locations are right only after
 * the prologue. But a compiler that sees every call may drop, replace or reorder arguments, and
 * drop the result. gcc renames a function when it does so; clang does not.
 */
#include <string.h>

#include "arch/arch.h"
#include "debuginfo/function.h"
#include "symbols/frame_rows.h"

enum {
    ABOVE_FRAME_POINTER = ARCH_FRAME_POINTER_SLOT * sizeof(uint64_t), /* to the frame's end */
    LONGEST_RELAY = 4, /* of functions that return another's result */
};

bool spots_equal(const struct spot *left, const struct spot *right)
{
    return left->kind == right->kind && left->value == right->value &&
           left->word_count == right->word_count && left->lost_words == right->lost_words &&
           memcmp(left->words, right->words, left->word_count * sizeof(*left->words)) == 0;
}

static bool is_in_registers(const struct spot *spot)
{
    return spot->kind == SPOT_WORDS || spot->kind == SPOT_BEHIND_WORD;
}

static bool is_global(const struct debuginfo *info, uint64_t address)
{
    const struct symbol *symbol = object_symbol_holding(info->object, address);

    return symbol && symbol->is_global;
}

static bool is_called_directly(struct debuginfo *info, uint64_t address)
{
    size_t count = 0;

    if (debuginfo_grew(info, callers_load(&info->callers)))
        callers_of(&info->callers, address, &count);
    return count > 0;
}

/* clang may name the register that it has just moved an argument to, from one of the other kind. */
static bool is_of_other_kind(const struct parameter *parameter)
{
    const struct spot *spot = &parameter->by_dwarf;

    for (uint32_t i = 0; parameter->by_abi.kind == SPOT_WORDS && i < spot->word_count; i++)
        if (!(spot->lost_words >> i & 1) &&
            spot->words[i].array != parameter->by_abi.words[i].array)
            return true;
    return false;
}

/* An unoptimised `register` parameter's one location holds only after the prologue. */
static bool has_entry_location(const struct function *function, const struct parameter *parameter)
{
    enum spot_kind kind = parameter->by_dwarf.kind;

    return (is_in_registers(&parameter->by_dwarf) || kind == SPOT_CONSTANT) &&
           (function->is_optimised || parameter->has_location_list) &&
           !(function->is_from_clang && is_of_other_kind(parameter));
}

/* gcc does not record an attribute such as ms_abi, but the locations give it away. */
static bool contradicts_abi(const struct function *function)
{
    for (size_t i = 0; i < function->count; i++) {
        const struct parameter *parameter = &function->parameters[i];
        const struct spot *by_abi = &parameter->by_abi;
        const struct spot *by_dwarf = &parameter->by_dwarf;

        if (by_abi->kind != SPOT_WORDS)
            continue;
        if (by_dwarf->kind == SPOT_STACK ||
            (by_dwarf->kind == SPOT_WORDS && !by_dwarf->lost_words &&
             has_entry_location(function, parameter) &&
             memcmp(by_abi->words, by_dwarf->words, sizeof(*by_abi->words)) != 0))
            return true;
    }
    return false;
}

static uint64_t convention_of(struct function *function)
{
    uint64_t convention = DW_CC_normal;

    die_number(&function->die, DW_AT_calling_convention, &convention);
    return convention;
}

/* Newer versions of clang mark a function whose arguments they have changed as DW_CC_nocall. */
static bool has_c_convention(struct function *function)
{
    return (convention_of(function) == DW_CC_normal || convention_of(function) == DW_CC_nocall) &&
           (die_is_in_c(&function->die) || die_is_in_cxx(&function->die)) &&
           (function->is_from_clang || !contradicts_abi(function) || function->is_clone);
}

uint64_t placement_deepest_frame(const struct object *object, uint64_t address)
{
    const struct frame_entry *entry = frames_holding(object, address);
    struct frame_rows rows;
    int64_t deepest = 0;

    if (!entry)
        return 0;
    for (frame_rows_start(&rows, object, entry); frame_rows_next(&rows);) {
        if (rows.state.cfa.kind != RULE_REGISTER || rows.state.cfa.reg != ARCH_STACK_POINTER)
            return 0;
        if (rows.state.cfa.offset > deepest)
            deepest = rows.state.cfa.offset;
    }
    return (uint64_t)deepest;
}

/* clang places a stack argument from the frame pointer, or the stack pointer after the prologue. */
static struct spot find_above_frame(const struct debuginfo *info, struct function *function,
                                    const struct parameter *parameter)
{
    uint8_t base = location_frame_base(&function->die);
    struct spot spot = {.kind = SPOT_STACK, .value = parameter->by_dwarf.value};

    if (base == DW_OP_reg0 + ARCH_FRAME_POINTER && (int64_t)spot.value >= ABOVE_FRAME_POINTER) {
        spot.value -= ABOVE_FRAME_POINTER;
        return spot;
    }

    /* Pushes for a call make the frame seem larger, so the answer needs the ABI's support. */
    uint64_t depth = base == DW_OP_reg0 + ARCH_STACK_POINTER
                         ? placement_deepest_frame(info->object, function->address)
                         : 0;
    spot.value -= depth;
    return depth && spots_equal(&spot, &parameter->by_abi) ? spot : (struct spot){0};
}

static struct spot trust_dwarf(const struct debuginfo *info, struct function *function,
                               const struct parameter *parameter, bool is_c_like)
{
    const struct spot *spot = &parameter->by_dwarf;

    if (has_entry_location(function, parameter) || spot->kind == SPOT_NOWHERE)
        return *spot;
    /* Other conventions have the function itself store its registers above the return address. */
    if (spot->kind == SPOT_STACK && is_c_like)
        return *spot;
    if (spot->kind == SPOT_FRAME && is_c_like)
        return find_above_frame(info, function, parameter);
    return (struct spot){0};
}

/* After `a = b`, both may be said to be in b's register. Which one arrived there is not known. */
static void drop_shared_registers(struct function *function)
{
    for (size_t i = 0; i < function->count; i++) {
        struct spot *spot = &function->parameters[i].spot;
        struct spot shared = *spot;

        for (size_t j = i + 1; is_in_registers(&shared) && j < function->count; j++)
            if (spots_equal(&shared, &function->parameters[j].spot))
                *spot = function->parameters[j].spot = (struct spot){0};
    }
}

static bool dwarf_confirms(const struct parameter *parameter, uint32_t word)
{
    const struct spot *spot = &parameter->by_dwarf;

    return is_in_registers(spot) && !(spot->lost_words >> word & 1) &&
           memcmp(&spot->words[word], &parameter->by_abi.words[word], sizeof(*spot->words)) == 0;
}

static bool is_read(const struct debuginfo *info, const struct function *function,
                    struct argument_word word)
{
    return function_reads_argument(info->object, function->address, word.array == DIF_ARRAY_FLOATS,
                                   word.index);
}

/* clang's callers pass rubbish for whatever they can see that the function does not use. */
static struct spot drop_rubbish(const struct debuginfo *info, const struct function *function,
                                const struct parameter *parameter)
{
    struct spot spot = parameter->by_abi;
    enum spot_kind located = parameter->by_dwarf.kind;

    if (spot.kind == SPOT_STACK && (located == SPOT_WORDS || located == SPOT_CONSTANT))
        located = SPOT_NOWHERE; /* It is overwritten at once. */
    if (spot.kind != SPOT_WORDS || located == SPOT_FRAME)
        return located == SPOT_NOWHERE ? (struct spot){.kind = SPOT_NOWHERE} : spot;
    for (uint32_t i = 0; i < spot.word_count; i++)
        if (!dwarf_confirms(parameter, i) && !is_read(info, function, spot.words[i]))
            spot.lost_words |= 1U << i;
    return spot.lost_words == (1U << spot.word_count) - 1 ? (struct spot){.kind = SPOT_NOWHERE}
                                                          : spot;
}

/* What a pointer points to, or a large struct's members, may be passed in its stead. */
static bool may_be_expanded(const struct parameter *parameter)
{
    if (parameter->by_abi.kind == SPOT_STACK && type_is_record(parameter->type))
        return parameter->spot.kind != SPOT_STACK;
    return (type_kind(parameter->type) == TYPE_POINTER ||
            parameter->by_abi.kind == SPOT_BEHIND_WORD || parameter->by_abi.kind == SPOT_UNKNOWN) &&
           !is_in_registers(&parameter->spot) && parameter->by_dwarf.kind != SPOT_FRAME;
}

/*
 * How many registers of one kind are still used as the ABI has them. Dropping an argument moves the
 * later ones down, so a register that is in use vouches for those before it.
 */
static uint32_t count_intact(const struct debuginfo *info, const struct function *function,
                             enum dif_array array)
{
    uint32_t intact = 0;
    bool is_at_end = true;

    for (size_t i = 0; i < function->count; i++)
        if (may_be_expanded(&function->parameters[i]))
            return 0;
    for (size_t i = function->count; !intact && i-- > 0;) {
        const struct parameter *parameter = &function->parameters[i];

        /* An argument from the stack may have moved into a register that was freed. */
        is_at_end &=
            parameter->by_abi.kind != SPOT_STACK || type_size(parameter->type) > SMALL_SIZE;
        for (uint32_t word = parameter->by_abi.word_count; !intact && word-- > 0;) {
            struct argument_word place = parameter->by_abi.words[word];

            if (place.array != array ||
                (array == DIF_ARRAY_ARGUMENTS && place.index >= ARGUMENT_REGISTERS))
                continue;
            if (dwarf_confirms(parameter, word) || (is_at_end && is_read(info, function, place)))
                intact = place.index + 1;
            is_at_end = false;
        }
    }
    return intact;
}

/* clang gives no place at entry to an argument that it stores at once, or to a pair of floats. */
static void infer_from_abi(const struct debuginfo *info, struct function *function)
{
    uint32_t integers = count_intact(info, function, DIF_ARRAY_ARGUMENTS);
    uint32_t floats = count_intact(info, function, DIF_ARRAY_FLOATS);

    for (size_t i = 0; i < function->count; i++) {
        struct parameter *parameter = &function->parameters[i];
        const struct spot *by_abi = &parameter->by_abi;
        bool is_intact = is_in_registers(by_abi) && parameter->spot.kind != SPOT_CONSTANT;

        for (uint32_t word = 0; word < by_abi->word_count; word++)
            is_intact &= by_abi->words[word].index <
                         (by_abi->words[word].array == DIF_ARRAY_FLOATS ? floats : integers);
        if (is_intact)
            parameter->spot = drop_rubbish(info, function, parameter);
    }
}

static bool has_result_in(struct debuginfo *info, uint64_t address, bool is_float)
{
    Dwarf_Die die;

    if (!units_find_function(info, address, &die))
        return false;

    const struct type *type = types_read_target(info, &die);
    return is_float ? type_kind(type) == TYPE_FLOAT
                    : type_is_integer(type) || type_kind(type) == TYPE_POINTER;
}

/* Whether some caller reads the result, so that the compiler cannot have dropped it. */
static bool result_is_used(struct debuginfo *info, uint64_t address, bool is_float, int relays)
{
    size_t count = 0;
    const struct call_site *sites = debuginfo_grew(info, callers_load(&info->callers))
                                        ? callers_of(&info->callers, address, &count)
                                        : NULL;

    for (size_t i = 0; i < count; i++) {
        enum result_use use = callers_result_use(&info->callers, &sites[i], is_float);
        const struct symbol *caller = object_symbol_holding(info->object, sites[i].address);

        if (use == RESULT_READ)
            return true;
        if (use == RESULT_RETURNED && caller && caller->address != address &&
            relays < LONGEST_RELAY && has_result_in(info, caller->address, is_float) &&
            (caller->is_global || result_is_used(info, caller->address, is_float, relays + 1)))
            return true;
    }
    return false;
}

bool placement_result_is_used(struct debuginfo *info, uint64_t address)
{
    return result_is_used(info, address, false, 0);
}

static struct spot find_altered_result(struct debuginfo *info, const struct function *function)
{
    const struct parameter *result = &function->result;
    struct spot spot = result->by_abi;

    if (spot.kind == SPOT_NOWHERE)
        return spot;
    /* The address may no longer be returned, but it was passed if the arguments left room for it.
     */
    if (spot.kind == SPOT_BEHIND_WORD && count_intact(info, function, DIF_ARRAY_ARGUMENTS)) {
        spot.words[0] = (struct argument_word){DIF_ARRAY_ENTRY_ARGUMENTS, 0};
        return spot;
    }
    if (spot.kind != SPOT_WORDS)
        return (struct spot){0};
    /* gcc drops a result whole. clang may drop one of two words, and move the other. */
    if (spot.word_count == 1 || !function->is_from_clang)
        for (uint32_t i = 0; i < spot.word_count; i++)
            if (result_is_used(info, function->address, spot.words[i].array == DIF_ARRAY_FLOATS, 0))
                return spot;
    return (struct spot){0};
}

static void follow_dwarf(struct debuginfo *info, struct function *function, bool is_c_like)
{
    for (size_t i = 0; i < function->count; i++) {
        struct parameter *parameter = &function->parameters[i];

        parameter->spot = trust_dwarf(info, function, parameter, is_c_like);
    }
    drop_shared_registers(function);
    if (is_c_like && function->is_from_clang)
        infer_from_abi(info, function);
    if (is_c_like || function->result.by_abi.kind == SPOT_NOWHERE)
        function->result.spot = find_altered_result(info, function);
}

static struct spot find_rust_result(struct debuginfo *info, const struct function *function)
{
    struct spot spot = function->result.by_abi;

    if (type_size(function->result.type) > SMALL_SIZE)
        return (struct spot){SPOT_BEHIND_WORD, {{DIF_ARRAY_ENTRY_ARGUMENTS, 0}}, .word_count = 1};
    if (!rust_returns_like_c(function->result.type))
        return (struct spot){0};
    return is_global(info, function->address) || !rust_is_optimised(info, function->address)
               ? spot
               : find_altered_result(info, function);
}

static void follow_rust(struct debuginfo *info, struct function *function)
{
    function->is_optimised = true; /* so one location for the whole function holds at its entry */
    follow_dwarf(info, function, false);
    rust_place_stored_arguments(info, function);
    function->result.spot = find_rust_result(info, function);
}

static void follow_abi(struct debuginfo *info, struct function *function)
{
    for (size_t i = 0; i < function->count; i++) {
        struct parameter *parameter = &function->parameters[i];

        parameter->spot = parameter->by_abi;
        if (parameter->spot.kind == SPOT_UNKNOWN)
            parameter->spot = trust_dwarf(info, function, parameter, true);
        else if (function->is_from_clang && function->is_optimised &&
                 is_called_directly(info, function->address))
            parameter->spot = drop_rubbish(info, function, parameter);
    }
    function->result.spot = function->result.by_abi;
}

void placement_decide(struct debuginfo *info, struct function *function)
{
    if (die_is_in_rust(&function->die))
        follow_rust(info, function);
    else if (!function->is_prototype && !has_c_convention(function))
        follow_dwarf(info, function, false);
    else if (function->is_clone || convention_of(function) == DW_CC_nocall ||
             (function->is_from_clang && function->is_optimised &&
              !is_global(info, function->address) && is_called_directly(info, function->address)))
        follow_dwarf(info, function, true);
    else
        follow_abi(info, function);
}
