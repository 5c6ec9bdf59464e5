/*
 * signature.c - turns what is known of functions into the signature of an entry or return probe.
 */
#include <string.h>

#include "debuginfo/function.h"

enum {
    UREG_STACK_POINTER = 19
};

struct signature_key {
    uint64_t address;
    uint64_t name;
    uint64_t at_return;
};

struct builder {
    struct debuginfo *info;
    bool at_return;
};

static void lose(struct argument *argument, const char *loss)
{
    argument->place = ARGUMENT_LOST;
    argument->loss = loss;
}

static struct argument_word *add_words(const struct builder *builder, struct argument *argument,
                                       enum argument_place place, uint32_t count)
{
    struct argument_word *words = debuginfo_keep(
        builder->info, arena_array(&builder->info->arena, count + 1, sizeof(*words)));

    argument->place = place;
    argument->words = words;
    argument->word_count = count;
    return words;
}

static struct argument_word as_kept(struct argument_word word, bool is_kept)
{
    if (is_kept)
        word.array =
            word.array == DIF_ARRAY_FLOATS ? DIF_ARRAY_ENTRY_FLOATS : DIF_ARRAY_ENTRY_ARGUMENTS;
    return word;
}

static void place_in_words(const struct builder *builder, struct argument *argument,
                           const struct spot *spot, bool is_kept)
{
    struct argument_word *words = add_words(
        builder, argument, spot->kind == SPOT_WORDS ? ARGUMENT_IN_WORDS : ARGUMENT_BEHIND_WORD,
        spot->word_count);

    for (uint32_t i = 0; words && i < spot->word_count; i++)
        words[i] = as_kept(spot->words[i], is_kept);
    for (uint32_t i = 0; i < spot->word_count; i++)
        if (spot->lost_words >> i & 1)
            argument->lost_bytes |= (uint64_t)UINT8_MAX << i * WORD_SIZE;
    if (spot->words[0].index >= ARGUMENT_WORDS)
        lose(argument, "it is too far up the stack");
}

static void place_on_stack(const struct builder *builder, struct argument *argument,
                           uint64_t offset)
{
    uint64_t first = ARGUMENT_REGISTERS + offset / WORD_SIZE;
    uint64_t count = (type_size(argument->type) + WORD_SIZE - 1) / WORD_SIZE;
    bool is_in_words = offset % WORD_SIZE == 0 && first + count <= ARGUMENT_WORDS;
    struct argument_word *words;

    /* A member of a large struct is best read where it lies. */
    if (!builder->at_return && (count > SMALL_WORDS || !is_in_words)) {
        words = add_words(builder, argument, ARGUMENT_BEHIND_WORD, 1);
        if (words)
            *words = (struct argument_word){DIF_ARRAY_UREGS, UREG_STACK_POINTER};
        argument->displacement = WORD_SIZE + offset;
    } else if (is_in_words) {
        words = add_words(builder, argument, ARGUMENT_IN_WORDS, (uint32_t)count);
        for (uint32_t i = 0; words && i < count; i++)
            words[i] = as_kept((struct argument_word){DIF_ARRAY_ARGUMENTS, (uint32_t)first + i},
                               builder->at_return);
    } else {
        lose(argument, debuginfo_phrase(builder->info,
                                        "a return probe keeps only the first %d bytes of the "
                                        "arguments on the stack; save it in an entry probe",
                                        (ARGUMENT_WORDS - ARGUMENT_REGISTERS) * WORD_SIZE));
    }
}

static const char *explain_nowhere(const struct parameter *parameter)
{
    if (type_kind(parameter->type) == TYPE_VOID)
        return "the function returns void";
    return parameter->by_abi.kind == SPOT_NOWHERE ? "its type is empty"
                                                  : "the compiler optimised it out";
}

static const char *explain_unknown(const struct parameter *parameter, bool is_result)
{
    if (parameter->by_abi.kind == SPOT_UNKNOWN)
        return "the debug information does not say enough of the function's types to show how it "
               "is passed (clang's -fstandalone-debug gives more)";
    if (is_result)
        return "this function does not follow the usual calling convention, and the compiler may "
               "have dropped its result; uregs[] has the registers as they are";
    return "this function does not follow the usual calling convention, and the debug information "
           "does not say where it is on entry; the compiler may have optimised it out";
}

static struct argument make_argument(const struct builder *builder,
                                     const struct parameter *parameter, bool is_result)
{
    struct argument argument = {.name = parameter->name, .type = parameter->type};
    const struct spot *spot = &parameter->spot;

    switch (spot->kind) {
    case SPOT_WORDS:
    case SPOT_BEHIND_WORD:
        place_in_words(builder, &argument, spot, builder->at_return && !is_result);
        break;
    case SPOT_STACK:
        place_on_stack(builder, &argument, spot->value);
        break;
    case SPOT_CONSTANT:
        argument.place = ARGUMENT_CONSTANT;
        argument.constant = spot->value;
        break;
    case SPOT_NOWHERE:
        lose(&argument, explain_nowhere(parameter));
        break;
    case SPOT_UNREADABLE:
        lose(&argument,
             "it is in an x87 register or fills a vector register, and probes read neither");
        break;
    case SPOT_UNKNOWN:
    case SPOT_FRAME:
    case SPOT_BEHIND_FRAME:
        lose(&argument, explain_unknown(parameter, is_result));
    }
    return argument;
}

/* A clone with no debug information may have lost any argument, and moved the rest. */
static void distrust_registers(const struct builder *builder, uint64_t address,
                               struct signature *signature)
{
    struct debuginfo *info = builder->info;
    const struct untyped_argument *lost = untyped_all_lost(
        info, "the compiler may have dropped or moved arguments in this clone of the function, and "
              "no debug information says how; build it with -g, or read the registers in uregs[]");

    if (!builder->at_return) {
        signature->untyped = lost;
        return;
    }
    signature->entry_untyped = lost;
    if (!placement_result_is_used(info, address))
        signature->untyped = untyped_without_result(info);
}

/* clang changes the arguments of a static function without renaming it. */
static bool may_be_changed(struct function *function)
{
    return !function->is_prototype && !function->is_variadic &&
           (die_is_in_c(&function->die) || die_is_in_cxx(&function->die)) &&
           (function->is_clone || (function->is_from_clang && function->is_optimised));
}

static void place_untyped(const struct builder *builder, const struct function *function,
                          struct signature *signature)
{
    const struct untyped_argument *from_source =
        untyped_from_source(builder->info, function, signature->named);

    if (!builder->at_return) {
        signature->untyped = from_source;
        return;
    }
    signature->entry_untyped = from_source;
    if (function->result.spot.kind == SPOT_UNKNOWN && function->is_clone)
        signature->untyped = untyped_without_result(builder->info);
}

static void build(const struct builder *builder, const char *name, uint64_t address,
                  struct signature *signature)
{
    static const struct argument_word offset_word = {DIF_ARRAY_ARGUMENTS, 0};
    struct debuginfo *info = builder->info;
    struct function function;

    signature->absence = function_read(info, name, address, &function);
    if (signature->absence) {
        if (function_is_clone(info, address))
            distrust_registers(builder, address, signature);
        return;
    }

    /* The parameters, and then what a return probe numbers: an offset and the result. */
    struct argument *arguments =
        debuginfo_keep(info, arena_array(&info->arena, function.count + 2, sizeof(*arguments)));
    if (!arguments)
        return;
    for (size_t i = 0; i < function.count; i++)
        arguments[i] = make_argument(builder, &function.parameters[i], false);
    arguments[function.count] =
        (struct argument){.type = type_basic(BASIC_INT), .words = &offset_word, .word_count = 1};
    arguments[function.count + 1] = make_argument(builder, &function.result, true);

    signature->named = arguments;
    signature->named_count = function.count;
    signature->is_variadic = function.is_variadic;
    signature->numbered = builder->at_return ? arguments + function.count : arguments;
    signature->numbered_count = builder->at_return ? 2 : function.count;
    if (may_be_changed(&function))
        place_untyped(builder, &function, signature);
}

int debuginfo_signature(const struct object *object, const char *name, uint64_t address,
                        bool at_return, const struct signature **out, struct error *err)
{
    struct debuginfo *info = debuginfo_open(object, true);

    if (!info)
        return error_no_memory(err);

    const struct signature_key key = {address, map_hash(name, strlen(name)), at_return};
    struct signature *signature = map_get(&info->signatures, &key, sizeof(key));

    if (!signature &&
        (signature = debuginfo_keep(info, arena_alloc(&info->arena, sizeof(*signature))))) {
        build(&(struct builder){info, at_return}, name, address, signature);
        debuginfo_grew(info, map_put(&info->signatures, &key, sizeof(key), signature));
    }
    *out = signature;
    return info->failed ? error_no_memory(err) : 0;
}
