#include "output/formats/folded.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "output/formats/snapshots.h"

static bool has_stack(const struct dif_aggregation *aggregation)
{
    for (uint32_t i = 0; i < aggregation->keys.count; i++)
        if (aggregation->keys.items[i].kind == DIF_FIELD_STACK)
            return true;
    return false;
}

/* Ends with a semicolon. The frame can have none of its own, and no newline. */
static void append_frame(struct text *out, const struct value *frame)
{
    size_t start = out->length;

    snapshots_spell_key(out, frame);
    for (size_t i = start; i < out->length; i++) {
        if (out->data[i] == ';')
            out->data[i] = ':';
        else if (out->data[i] == '\n' || out->data[i] == '\t')
            out->data[i] = ' ';
    }
    text_puts(out, out->length == start ? "-;" : ";");
}

/* Without their offsets, the calls that one function makes share a frame. */
static void append_stack(struct text *out, const struct value *stack)
{
    const char *last = stack->size ? memrchr(stack->bytes, '\n', stack->size) : NULL;
    size_t whole = last ? (size_t)(last + 1 - stack->bytes) : 0;

    if (whole < stack->size)
        text_puts(out, "[cut to strsize];");
    for (size_t end = whole; end > 0;) {
        const char *before = memrchr(stack->bytes, '\n', end - 1);
        struct value frame = {.field = stack->field, .bytes = before ? before + 1 : stack->bytes};
        size_t start = (size_t)(frame.bytes - stack->bytes);
        const char *plus = memrchr(frame.bytes, '+', end - start);
        bool has_offset = plus && stack->bytes + end - plus > 3 && memcmp(plus, "+0x", 3) == 0;

        frame.size = has_offset ? (size_t)(plus - frame.bytes) : end - 1 - start;
        append_frame(out, &frame);
        end = start;
    }
}

/* A recording keeps a stack as its text: a line for each module`function. */
static bool is_stack(const struct value *key)
{
    if (key->field->kind != DIF_FIELD_STRING)
        return key->field->kind == DIF_FIELD_STACK;

    const char *end = memchr(key->bytes, '\n', key->size);
    return end && memchr(key->bytes, '`', (size_t)(end - key->bytes));
}

static void append_keys(struct text *out, const struct value *keys, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!is_stack(&keys[i]))
            append_frame(out, &keys[i]);
    for (size_t i = count; i-- > 0;)
        if (is_stack(&keys[i]))
            append_stack(out, &keys[i]);
}

bool folded_append(struct text *out, const struct dif_program *program, const struct table *table,
                   size_t column)
{
    const struct dif_aggregation *aggregation = &table->columns[column]->aggregation;
    size_t with_stacks = 0;
    bool is_alone;

    for (size_t i = 0; i < program->aggregations.count; i++)
        with_stacks += has_stack(&program->aggregations.items[i]);
    if (with_stacks > 0 && !has_stack(aggregation))
        return false;
    is_alone = (with_stacks > 0 ? with_stacks : program->aggregations.count) == 1;

    for (size_t row = 0; row < table->row_count && !out->failed; row++) {
        struct result result = table_result(table, row, column);
        struct figure weight = result_value(&result);
        size_t start = out->length;

        if (weight.is_real)
            weight.real = round(weight.real);
        if (figure_clamp(weight) <= 0)
            continue;
        if (!is_alone)
            text_printf(out, "@%s;", aggregation->name);
        append_keys(out, table_keys(table, row), table->key_count);
        if (out->length == start)
            text_puts(out, "-;");
        out->length -= !out->failed;
        text_printf(out, " %" PRId64 "\n", figure_clamp(weight));
    }
    return true;
}

int folded_read(struct folded_stacks *list, struct text *lines)
{
    const char *line = text_string(lines);

    for (const char *end; !lines->failed && (end = strchr(line, '\n')); line = end + 1) {
        const char *space = memrchr(line, ' ', (size_t)(end - line));
        struct folded_stack stack = {line, (size_t)(space - line), strtoull(space, NULL, 10)};

        if (vector_push(&list->stacks, stack) < 0)
            return -ENOMEM;
    }
    return lines->failed ? -ENOMEM : 0;
}

/* The end sorts first, and then a semicolon, so that the stacks through one frame lie together. */
static int rank_at(const struct folded_stack *stack, size_t at)
{
    if (at == stack->size)
        return -2;
    return stack->frames[at] == ';' ? -1 : (uint8_t)stack->frames[at];
}

static int compare_stacks(const void *left, const void *right)
{
    const struct folded_stack *a = left;
    const struct folded_stack *b = right;
    size_t at = 0;

    while (at < a->size && at < b->size && a->frames[at] == b->frames[at])
        at++;
    return rank_at(a, at) - rank_at(b, at);
}

void folded_merge(struct folded_stacks *list)
{
    struct folded_stack *stacks = list->stacks.items;
    size_t kept = 1;

    if (list->stacks.count < 2)
        return;
    qsort(stacks, list->stacks.count, sizeof(*stacks), compare_stacks);
    for (size_t i = 1; i < list->stacks.count; i++) {
        if (compare_stacks(&stacks[kept - 1], &stacks[i]) == 0)
            stacks[kept - 1].count += stacks[i].count;
        else
            stacks[kept++] = stacks[i];
    }
    list->stacks.count = kept;
}
