#include "output/formats/snapshots.h"

#include <string.h>

#include "base/number.h"
#include "output/escape.h"

struct text *snapshots_replace(struct snapshot_output *output, const struct totals *totals)
{
    const char *name = totals->aggregation.name;
    size_t index = 0;

    while (index < output->snapshots.count &&
           strcmp(output->snapshots.items[index].name, name) != 0)
        index++;
    if (index == output->snapshots.count &&
        vector_push(&output->snapshots, (struct snapshot){.name = name}) < 0) {
        output->base.writer->pending.failed = true;
        return NULL;
    }
    output->has_changed = true;
    output->snapshots.items[index].text.length = 0;
    return &output->snapshots.items[index].text;
}

void snapshots_spell_key(struct text *out, const struct value *key)
{
    if (key->field->kind == DIF_FIELD_FLOAT)
        number_append_shortest(out, value_real(key->integer, key->field->size),
                               key->field->size == sizeof(float), 0);
    else if (!key->bytes)
        number_append_decimal(out, key->integer, key->field->is_signed, 0);
    else
        escape_for_terminal(out, key->bytes, key->size);
}

void snapshots_leave_out(struct output *output, const struct dif_action *action,
                         const struct value *values)
{
    (void)action;
    (void)values;
    ((struct snapshot_output *)output)->left_out_actions = true;
}

void snapshots_destroy(struct output *output)
{
    struct snapshot_output *self = (struct snapshot_output *)output;

    for (size_t i = 0; i < self->snapshots.count; i++)
        text_release(&self->snapshots.items[i].text);
    vector_release(&self->snapshots);
    text_release(&self->scratch);
    free(self);
}

const char *snapshots_remark(const struct snapshot_output *output)
{
    return output->left_out_actions
               ? "this -x oformat shows only aggregations, so printf() and trace() were left out"
               : NULL;
}
