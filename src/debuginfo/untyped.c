/*
 * untyped.c - gives argN the source's meaning where the compiler has changed a function's
 * arguments: it is what the Nth word would hold, had the call followed the calling convention.
 */
#include "debuginfo/function.h"
#include "dif/fetch.h"

static struct untyped_argument *fill(struct debuginfo *info, struct untyped_argument with)
{
    struct untyped_argument *all =
        debuginfo_keep(info, arena_array(&info->arena, UNTYPED_ARGUMENTS, sizeof(*all)));

    for (size_t i = 0; all && i < UNTYPED_ARGUMENTS; i++)
        all[i] = with;
    return all;
}

const struct untyped_argument *untyped_all_lost(struct debuginfo *info, const char *loss)
{
    return fill(info, (struct untyped_argument){.loss = loss});
}

/* A word of the value, or its address if it is in memory. */
static const struct fetch *find_start(struct arena *arena, const struct argument *argument,
                                      uint32_t word)
{
    if (word >= argument->word_count)
        return NULL;
    if (argument->fetches)
        return argument->fetches[word];
    return fetch_apply(
        arena, DIF_ADD,
        fetch_element(arena, argument->words[word].array, argument->words[word].index),
        argument->displacement);
}

static bool is_in_memory(const struct argument *argument)
{
    return argument->place == ARGUMENT_BEHIND_WORD || argument->place == ARGUMENT_BEHIND_FETCH;
}

static const struct fetch *find_word(struct arena *arena, const struct argument *argument,
                                     uint32_t word)
{
    uint64_t offset = (uint64_t)word * WORD_SIZE;
    uint64_t rest = type_size(argument->type) - offset;
    uint64_t size = rest < WORD_SIZE ? rest : WORD_SIZE;
    const struct fetch *value;

    if (argument->place == ARGUMENT_LOST ||
        (offset < 64 && argument->lost_bytes >> offset & UINT8_MAX))
        return NULL;
    if (argument->place == ARGUMENT_CONSTANT)
        value = fetch_constant(arena, argument->constant);
    else if (is_in_memory(argument))
        value = fetch_load(
            arena, fetch_apply(arena, DIF_ADD, find_start(arena, argument, 0), offset), size);
    else
        value = find_start(arena, argument, word);
    return fetch_extend(arena, value, size,
                        type_is_integer(argument->type) && type_is_signed(argument->type));
}

static void put(struct untyped_argument *all, uint64_t index, const struct fetch *fetch,
                const struct argument *argument)
{
    if (index < UNTYPED_ARGUMENTS)
        all[index] = (struct untyped_argument){
            fetch, argument->loss ? argument->loss : "the compiler optimised part of it out"};
}

static void put_parameter(struct arena *arena, const struct spot *by_abi,
                          const struct argument *argument, struct untyped_argument *all)
{
    if (by_abi->kind == SPOT_BEHIND_WORD)
        put(all, by_abi->words[0].index,
            is_in_memory(argument) ? find_start(arena, argument, 0) : NULL, argument);
    for (uint32_t i = 0; by_abi->kind == SPOT_WORDS && i < by_abi->word_count; i++)
        if (by_abi->words[i].array == DIF_ARRAY_ARGUMENTS)
            put(all, by_abi->words[i].index, find_word(arena, argument, i), argument);
    for (uint32_t i = 0; by_abi->kind == SPOT_STACK && i < UNTYPED_ARGUMENTS &&
                         (uint64_t)i * WORD_SIZE < type_size(argument->type);
         i++)
        put(all, ARGUMENT_REGISTERS + by_abi->value / WORD_SIZE + i, find_word(arena, argument, i),
            argument);
}

const struct untyped_argument *untyped_from_source(struct debuginfo *info,
                                                   const struct function *function,
                                                   const struct argument *arguments)
{
    struct untyped_argument rest = {fetch_constant(&info->arena, 0),
                                    "the debug information does not show how it would be passed"};

    for (size_t i = 0; i < function->count; i++)
        if (function->parameters[i].by_abi.kind == SPOT_UNKNOWN || function->is_variadic)
            rest.fetch = NULL;

    struct untyped_argument *all = fill(info, rest);

    if (all && function->result.by_abi.kind == SPOT_BEHIND_WORD)
        all[0] = (struct untyped_argument){.loss = "it would be the address of the result"};
    for (size_t i = 0; all && i < function->count; i++)
        put_parameter(&info->arena, &function->parameters[i].by_abi, &arguments[i], all);
    return all;
}

const struct untyped_argument *untyped_without_result(struct debuginfo *info)
{
    struct untyped_argument *all =
        fill(info, (struct untyped_argument){fetch_constant(&info->arena, 0), ""});

    if (!all)
        return NULL;
    all[0].fetch = fetch_variable(&info->arena, VARIABLE_ARG0);
    all[1] = all[2] = (struct untyped_argument){
        .loss = "no caller is seen to use the result, so the compiler may have dropped it; "
                "uregs[] has the registers as they are"};
    return all;
}
