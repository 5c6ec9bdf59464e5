#include "output/formats/stack_keys.h"

#include <string.h>

static bool has_stack(const struct dif_aggregation *aggregation)
{
    for (uint32_t i = 0; i < aggregation->keys.count; i++)
        if (aggregation->keys.items[i].kind == DIF_FIELD_STACK)
            return true;
    return false;
}

static size_t count_with_stacks(const struct dif_program *program)
{
    size_t count = 0;

    for (size_t i = 0; i < program->aggregations.count; i++)
        count += has_stack(&program->aggregations.items[i]);
    return count;
}

bool stack_keys_shows(const struct dif_program *program, const struct dif_aggregation *aggregation)
{
    return has_stack(aggregation) || count_with_stacks(program) == 0;
}

size_t stack_keys_count_shown(const struct dif_program *program)
{
    return count_with_stacks(program) ?: program->aggregations.count;
}

bool stack_keys_is_stack(const struct value *key)
{
    if (key->field->kind != DIF_FIELD_STRING)
        return key->field->kind == DIF_FIELD_STACK;

    const char *end = memchr(key->bytes, '\n', key->size);
    return end && memchr(key->bytes, '`', (size_t)(end - key->bytes));
}

size_t stack_keys_trim_offset(const char *frame, size_t length)
{
    const char *plus = memrchr(frame, '+', length);

    return plus && frame + length - plus >= 3 && memcmp(plus, "+0x", 3) == 0
               ? (size_t)(plus - frame)
               : length;
}

const char *stack_keys_remark(const struct profile_notes *notes)
{
    if (notes->has_rounded)
        return "this -x oformat holds only whole numbers of 64 bits, so some values were rounded; "
               "scale them in the script";
    if (notes->left_out_negatives)
        return "this -x oformat left out the rows whose values are negative";
    if (!notes->has_stacks)
        return "there are no stacks to show; they come from an aggregation such as "
               "@[ustack()] = count()";
    if (notes->left_out_aggregations)
        return "this -x oformat left out the aggregations that have no stack for a key";
    return NULL;
}
