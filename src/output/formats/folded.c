#include "output/formats/folded.h"

#include <inttypes.h>
#include <string.h>

#include "output/formats/snapshots.h"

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

static void append_stack(struct text *out, const struct value *stack)
{
    const char *last = stack->size ? memrchr(stack->bytes, '\n', stack->size) : NULL;
    size_t whole = last ? (size_t)(last + 1 - stack->bytes) : 0;

    if (whole < stack->size)
        text_puts(out, STACK_KEYS_CUT ";");
    for (size_t end = whole; end > 0;) {
        const char *before = memrchr(stack->bytes, '\n', end - 1);
        struct value frame = {.field = stack->field, .bytes = before ? before + 1 : stack->bytes};
        size_t start = (size_t)(frame.bytes - stack->bytes);

        frame.size = stack_keys_trim_offset(frame.bytes, end - 1 - start);
        append_frame(out, &frame);
        end = start;
    }
}

static void append_keys(struct text *out, const struct value *keys, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!stack_keys_is_stack(&keys[i]))
            append_frame(out, &keys[i]);
    for (size_t i = count; i-- > 0;)
        if (stack_keys_is_stack(&keys[i]))
            append_stack(out, &keys[i]);
}

void folded_append(struct text *out, const struct dif_program *program, const struct table *table,
                   size_t column, struct profile_notes *notes)
{
    const struct dif_aggregation *aggregation = &table->columns[column]->aggregation;
    bool is_alone = stack_keys_count_shown(program) == 1;

    for (size_t row = 0; row < table->row_count && !out->failed; row++) {
        struct result result = table_result(table, row, column);
        int64_t weight = figure_round(result_value(&result), &notes->has_rounded);
        size_t start = out->length;

        notes->left_out_negatives |= weight < 0;
        if (weight <= 0)
            continue;
        if (!is_alone)
            text_printf(out, "@%s;", aggregation->name);
        append_keys(out, table_keys(table, row), table->key_count);
        if (out->length == start)
            text_puts(out, "-;");
        out->length -= !out->failed;
        text_printf(out, " %" PRId64 "\n", weight);
    }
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
