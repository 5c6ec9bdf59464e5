#include "session/api/values.h"

#include <math.h>

#include "trace/shape.h"

struct dowse_value {
    struct value decoded;
};

void value_list_clear(struct value_list *list)
{
    list->values.count = 0;
    list->bytes.length = 0;
    arena_release(&list->names);
}

void value_list_add(struct value_list *list, const struct value *values, size_t count)
{
    for (const struct value *value = values; value < values + count; value++) {
        list->bytes.failed |= vector_push(&list->values, *value) < 0;
        if (!value->bytes)
            continue;
        text_append(&list->bytes, value->bytes, value->size);
        text_append(&list->bytes, "", 1);
    }
}

struct event_walk {
    struct value_list *list;
    struct text name;
    struct {
        size_t name_length;
        size_t next_index;
    } outer[SHAPE_MOST_DEPTH + 1];
    size_t depth;
};

static void add_leaf(struct value_list *list, const char *name, const struct trace_item *item)
{
    static const struct dif_field fields[] = {
        [TRACE_ITEM_SIGNED] = {.kind = DIF_FIELD_INTEGER, .size = 8, .is_signed = true},
        [TRACE_ITEM_UNSIGNED] = {.kind = DIF_FIELD_INTEGER, .size = 8},
        [TRACE_ITEM_HEXADECIMAL] = {.kind = DIF_FIELD_INTEGER, .size = 8},
        [TRACE_ITEM_FLOAT] = {.kind = DIF_FIELD_FLOAT, .size = 8},
        [TRACE_ITEM_DOUBLE] = {.kind = DIF_FIELD_FLOAT, .size = 8},
        [TRACE_ITEM_STRING] = {.kind = DIF_FIELD_STRING},
    };
    struct value value = {.field = &fields[item->kind],
                          .integer = item->integer,
                          .name = arena_strdup(&list->names, name)};

    if (value.field->kind == DIF_FIELD_FLOAT) {
        memcpy(&value.integer, &item->real, sizeof(item->real));
    } else if (item->kind == TRACE_ITEM_STRING) {
        value.bytes = item->text;
        value.size = item->size;
    } else if (item->text) {
        value.label = arena_strndup(&list->names, item->text, item->size);
        list->bytes.failed |= !value.label;
    }
    list->bytes.failed |= !value.name;
    value_list_add(list, &value, 1);
}

static void add_item(void *context, const struct trace_item *item)
{
    struct event_walk *walk = context;

    if (item->kind == TRACE_ITEM_STRUCT_END || item->kind == TRACE_ITEM_ARRAY_END) {
        walk->depth--;
        return;
    }
    walk->name.length = walk->outer[walk->depth].name_length;
    if (item->name)
        text_printf(&walk->name, "%s%s", walk->depth ? "." : "", item->name);
    else
        text_printf(&walk->name, "[%zu]", walk->outer[walk->depth].next_index++);
    if (item->kind != TRACE_ITEM_STRUCT && item->kind != TRACE_ITEM_ARRAY) {
        add_leaf(walk->list, text_string(&walk->name), item);
        return;
    }
    walk->outer[++walk->depth].name_length = walk->name.length;
    walk->outer[walk->depth].next_index = 0;
}

void value_list_add_event(struct value_list *list, struct trace_source *source)
{
    struct event_walk walk = {.list = list};

    source->operations->visit(source, add_item, &walk);
    list->bytes.failed |= walk.name.failed;
    text_release(&walk.name);
}

int value_list_seal(struct value_list *list)
{
    const char *next = list->bytes.data;

    if (list->bytes.failed)
        return -ENOMEM;
    for (size_t i = 0; i < list->values.count; i++) {
        struct value *value = &list->values.items[i];

        if (!value->bytes)
            continue;
        value->bytes = next;
        next += value->size + 1;
    }
    return 0;
}

const struct dowse_value *value_list_borrow(const struct value_list *list, size_t index)
{
    return index < list->values.count ? (const struct dowse_value *)&list->values.items[index]
                                      : NULL;
}

void value_list_release(struct value_list *list)
{
    vector_release(&list->values);
    text_release(&list->bytes);
    arena_release(&list->names);
}

enum dowse_value_kind dowse_value_get_kind(const struct dowse_value *value)
{
    const struct dif_field *field = value->decoded.field;

    if (field->kind == DIF_FIELD_FLOAT)
        return DOWSE_VALUE_REAL;
    if (!value->decoded.bytes)
        return field->is_signed ? DOWSE_VALUE_SIGNED : DOWSE_VALUE_UNSIGNED;
    if (field->kind == DIF_FIELD_STACK)
        return DOWSE_VALUE_STACK;
    return field->kind == DIF_FIELD_BYTES && !field->printer ? DOWSE_VALUE_BYTES
                                                             : DOWSE_VALUE_STRING;
}

double dowse_value_real(const struct dowse_value *value)
{
    switch (dowse_value_get_kind(value)) {
    case DOWSE_VALUE_REAL:
        return value_real(value->decoded.integer, value->decoded.field->size);
    case DOWSE_VALUE_SIGNED:
        return (double)(int64_t)value->decoded.integer;
    case DOWSE_VALUE_UNSIGNED:
        return (double)value->decoded.integer;
    default:
        return 0;
    }
}

/* A real that does not fit gives the nearest that does. */
int64_t dowse_value_signed(const struct dowse_value *value)
{
    if (dowse_value_get_kind(value) != DOWSE_VALUE_REAL)
        return value->decoded.bytes ? 0 : (int64_t)value->decoded.integer;

    double real = dowse_value_real(value);
    if (isnan(real))
        return 0;
    if (real >= 0x1p63)
        return INT64_MAX;
    return real <= -0x1p63 ? INT64_MIN : (int64_t)real;
}

uint64_t dowse_value_unsigned(const struct dowse_value *value)
{
    if (dowse_value_get_kind(value) != DOWSE_VALUE_REAL)
        return (uint64_t)dowse_value_signed(value);

    double real = dowse_value_real(value);
    if (real >= 0x1p64)
        return UINT64_MAX;
    return real > 0 ? (uint64_t)real : 0;
}

const char *dowse_value_bytes(const struct dowse_value *value, size_t *size)
{
    if (size)
        *size = value->decoded.bytes ? value->decoded.size : 0;
    return value->decoded.bytes ?: "";
}

const char *dowse_value_name(const struct dowse_value *value)
{
    return value->decoded.name;
}

const char *dowse_value_label(const struct dowse_value *value)
{
    return value->decoded.label;
}
