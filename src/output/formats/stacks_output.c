/*
 * stacks_output.c - the folded and flamegraph formats.
 *
 * Folded stacks are written at each printa(). A flame graph is drawn once, at the end.
 */
#include <inttypes.h>

#include "output/formats/flamegraph.h"
#include "output/formats/snapshots.h"
#include "output/formats/stack_keys.h"

struct stacks_output {
    struct snapshot_output base;
    struct profile_notes notes;
};

static void take_snapshots(struct output *output, const struct table *table)
{
    struct stacks_output *self = (struct stacks_output *)output;

    for (size_t column = 0; column < table->column_count; column++) {
        struct text *text = snapshots_replace(&self->base, table->columns[column]);

        if (!stack_keys_shows(output->context->program, &table->columns[column]->aggregation))
            self->notes.left_out_aggregations = true;
        else if (text)
            folded_append(text, output->context->program, table, column, &self->notes);
    }
}

static void list_stacks(struct stacks_output *self, struct folded_stacks *list)
{
    for (size_t i = 0; i < self->base.snapshots.count; i++)
        if (folded_read(list, &self->base.snapshots.items[i].text) < 0)
            self->base.base.writer->pending.failed = true;
    folded_merge(list);
    self->notes.has_stacks |= list->stacks.count > 0;
}

static void write_folded(struct output *output, const struct table *table)
{
    struct stacks_output *self = (struct stacks_output *)output;
    struct folded_stacks list = {0};

    take_snapshots(output, table);
    list_stacks(self, &list);
    for (size_t i = 0; i < list.stacks.count; i++) {
        text_append(&output->writer->pending, list.stacks.items[i].frames,
                    list.stacks.items[i].size);
        text_printf(&output->writer->pending, " %" PRIu64 "\n", list.stacks.items[i].count);
        writer_flush_if_full(output->writer);
    }
    vector_release(&list.stacks);
    for (size_t i = 0; i < self->base.snapshots.count; i++)
        self->base.snapshots.items[i].text.length = 0;
}

static const char *remark(struct output *output)
{
    const struct stacks_output *self = (const struct stacks_output *)output;

    return stack_keys_remark(&self->notes) ?: snapshots_remark(&self->base);
}

static const char *draw(struct output *output)
{
    struct folded_stacks list = {0};

    list_stacks((struct stacks_output *)output, &list);
    flamegraph_draw(&output->writer->pending, &list);
    writer_replace_file(output->writer);
    vector_release(&list.stacks);
    return remark(output);
}

struct output *folded_output_create(struct writer *writer, const struct value_context *context)
{
    static const struct output_operations operations = {
        .action = snapshots_leave_out,
        .summary = write_folded,
        .finish = remark,
        .destroy = snapshots_destroy,
    };

    return output_allocate(sizeof(struct stacks_output), &operations, writer, context);
}

struct output *flamegraph_output_create(struct writer *writer, const struct value_context *context)
{
    static const struct output_operations operations = {
        .action = snapshots_leave_out,
        .summary = take_snapshots,
        .finish = draw,
        .destroy = snapshots_destroy,
    };

    return output_allocate(sizeof(struct stacks_output), &operations, writer, context);
}
