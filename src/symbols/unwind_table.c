#include "symbols/unwind_table.h"

#include <dwarf.h>
#include <string.h>

#include "arch/arch.h"
#include "symbols/frame_rows.h"
#include "symbols/object.h"
#include "symbols/tables.h"

enum {
    WORD = sizeof(uint64_t),
};

struct builder {
    const struct object *object;
    struct address_range code;
    unwind_rows rows;
};

static uint8_t slot_of(const struct frame_rule *rule)
{
    bool fits = rule->offset < 0 && rule->offset >= -UINT8_MAX * WORD && rule->offset % WORD == 0;

    return rule->kind == RULE_AT_OFFSET && fits ? (uint8_t)(-rule->offset / WORD) : 0;
}

/* Compilers and linkers write only these two expressions for a frame's end. */
static void translate_expression(struct bytes expression, struct unwind_row *row)
{
    struct reader reader = {.rest = expression};
    uint64_t base = reader_unsigned(&reader, 1);
    int64_t offset = reader_sleb(&reader);
    uint64_t next = reader_unsigned(&reader, 1);

    if (base == DW_OP_breg0 + ARCH_FRAME_POINTER && next == DW_OP_deref && reader.rest.size == 0) {
        row->rule = UNWIND_REALIGNED;
        row->offset = (int32_t)offset;
    } else if (base == DW_OP_breg0 + ARCH_STACK_POINTER &&
               next == DW_OP_breg0 + ARCH_RETURN_ADDRESS) {
        row->rule = UNWIND_LINKAGE;
    }
}

static enum unwind_rule rule_for_register(uint32_t reg)
{
    if (reg == ARCH_STACK_POINTER)
        return UNWIND_FROM_STACK_POINTER;
    if (reg == ARCH_FRAME_POINTER)
        return UNWIND_FROM_FRAME_POINTER;
    return reg == ARCH_BASE_POINTER ? UNWIND_FROM_BASE_POINTER : UNWIND_UNKNOWN;
}

static struct unwind_row translate(const struct frame_rows *rows)
{
    const struct frame_state *state = &rows->state;
    struct unwind_row row = {
        .frame_pointer_slot = slot_of(&state->columns[ARCH_FRAME_POINTER]),
        .base_pointer_slot = slot_of(&state->columns[ARCH_BASE_POINTER]),
    };

    if (rows->description.is_signal_frame) {
        row.rule = UNWIND_SIGNAL;
    } else if (slot_of(&state->columns[ARCH_RETURN_ADDRESS]) != ARCH_RETURN_SLOT) {
        row.rule = UNWIND_OUTERMOST;
    } else if (state->cfa.kind == RULE_EXPRESSION) {
        translate_expression(state->cfa.expression, &row);
    } else if (state->cfa.offset == (int32_t)state->cfa.offset) {
        row.rule = (uint8_t)rule_for_register(state->cfa.reg);
        row.offset = (int32_t)state->cfa.offset;
    }
    return row;
}

/* A row replaces one at the same place, and adds nothing to an equal one before it. */
static int add_row(struct builder *builder, uint64_t address, struct unwind_row row)
{
    const struct unwind_row *last;

    row.start = (uint32_t)(address - builder->code.start);
    while (builder->rows.count > 0 &&
           builder->rows.items[builder->rows.count - 1].start >= row.start)
        builder->rows.count--;
    last = builder->rows.count > 0 ? &builder->rows.items[builder->rows.count - 1] : NULL;
    if (last && last->rule == row.rule && last->offset == row.offset &&
        last->frame_pointer_slot == row.frame_pointer_slot &&
        last->base_pointer_slot == row.base_pointer_slot)
        return 0;
    return vector_push(&builder->rows, row);
}

static int list_rows(struct builder *builder)
{
    const struct object *object = builder->object;
    const struct unwind_row unknown = {0};
    struct frame_rows rows;
    int rc;

    builder->rows.count = 0;
    rc = frames_load(object) < 0 ? -ENOMEM : add_row(builder, builder->code.start, unknown);
    for (const struct frame_entry *entry = frames_from(object, 0); rc == 0 && entry;
         entry = frames_from(object, entry->start + 1)) {
        for (frame_rows_start(&rows, object, entry); rc == 0 && frame_rows_next(&rows);)
            rc = add_row(builder, rows.row.start, translate(&rows));
        if (rc == 0)
            rc = add_row(builder, rows.row.end, unknown);
    }
    return rc < 0 ? rc : vector_push(&builder->rows, (struct unwind_row){.start = UINT32_MAX});
}

int unwind_table_rows(const struct object *object, unwind_rows *out)
{
    struct builder builder = {.object = object, .code = object_code_bounds(object)};
    int rc = list_rows(&builder);

    *out = builder.rows;
    return rc;
}

const struct unwind_table *unwind_table_of(const struct object *object)
{
    struct unwind_table *table = &object->tables->file->unwind_table;
    struct address_range code = object_code_bounds(object);
    unwind_rows rows = {0};
    uint32_t index = 0;

    if (!table->bytes.length && unwind_table_rows(object, &rows) == 0) {
        text_append(&table->bytes, rows.items, rows.count * sizeof(*rows.items));
        table->blocks = table->bytes.length;
        for (uint64_t at = 0; at < code.end - code.start; at += UNWIND_BLOCK_SIZE) {
            while (rows.items[index + 1].start <= at)
                index++;
            text_append(&table->bytes, &index, sizeof(index));
        }
        table->hash = map_hash(table->bytes.data, table->bytes.length);
    }
    vector_release(&rows);
    return table->bytes.length && !table->bytes.failed ? table : NULL;
}
