#include "output/formats/flat.h"

#include <string.h>

#include "base/number.h"
#include "output/field_name.h"
#include "output/formats/json.h"
#include "output/text/dump.h"
#include "trace/recorder/tracepoints.h"
#include "trace/recording/reader_class.h"

#define DIGITS "0123456789"

void flat_start(struct flat_row *row, const char *const *reserved)
{
    row->columns.count = 0;
    row->bytes.length = 0;
    row->reserved = reserved;
    row->field_count = 0;
    row->next_name_length = 0;
}

void flat_release(struct flat_row *row)
{
    vector_release(&row->columns);
    text_release(&row->bytes);
    text_release(&row->name);
    text_release(&row->payload);
    map_release(&row->event_classes);
    arena_release(&row->arena);
}

static bool is_alike(const char *left, const char *right)
{
    return ((*left ^ *right) & ~('a' ^ 'A')) == 0 && strcasecmp(left, right) == 0;
}

static bool is_taken(const struct flat_row *row, const char *name)
{
    for (const char *const *reserved = row->reserved; reserved && *reserved; reserved++)
        if (is_alike(*reserved, name))
            return true;
    for (size_t i = 0; i < row->columns.count; i++)
        if (is_alike(flat_name(row, &row->columns.items[i]), name))
            return true;
    return false;
}

/* A name that is taken gains a _, as in `pid_`. `data` has the column's size in bytes. */
static void add_column(struct flat_row *row, const char *name, struct flat_column column,
                       const char *data)
{
    column.name = row->bytes.length;
    text_puts(&row->bytes, name);
    while (!row->bytes.failed && is_taken(row, text_string(&row->bytes) + column.name))
        text_puts(&row->bytes, "_");
    text_append(&row->bytes, "", 1);
    column.start = row->bytes.length;
    text_append(&row->bytes, data, column.size);
    if (row->name.failed || (!row->bytes.failed && vector_push(&row->columns, column) < 0))
        row->bytes.failed = true;
}

void flat_add_null(struct flat_row *row, const char *name)
{
    add_column(row, name, (struct flat_column){.kind = FLAT_NULL}, NULL);
}

void flat_add_number(struct flat_row *row, const char *name, struct figure number)
{
    add_column(row, name, (struct flat_column){number, .kind = FLAT_NUMBER}, NULL);
}

void flat_add_text(struct flat_row *row, const char *name, const char *text, size_t size)
{
    add_column(row, name, (struct flat_column){.kind = FLAT_TEXT, .size = size}, text);
}

/* The functions from here on give their column the name that is in `row->name`. */

static void add_bytes(struct flat_row *row, enum flat_kind kind, const char *bytes, size_t size)
{
    add_column(row, text_string(&row->name), (struct flat_column){.kind = kind, .size = size},
               bytes);
}

static void add_real(struct flat_row *row, double real, bool is_float)
{
    add_column(
        row, text_string(&row->name),
        (struct flat_column){figure_of_real(real), .kind = is_float ? FLAT_FLOAT : FLAT_NUMBER},
        NULL);
}

/* An enumerator's name goes in a column of its own, so that each column has one type. */
static void add_integer(struct flat_row *row, uint64_t integer, bool is_signed, const char *label,
                        size_t label_size)
{
    flat_add_number(row, text_string(&row->name),
                    figure_of_integer(is_signed ? (int128)(int64_t)integer : (int128)integer));
    if (!label)
        return;
    text_puts(&row->name, "_label");
    add_bytes(row, FLAT_TEXT, label, label_size);
}

static void add_value(struct flat_row *row, const struct value *value)
{
    const struct dif_field *field = value->field;
    const char *label = NULL;

    if (field->kind == DIF_FIELD_FLOAT) {
        add_real(row, value_real(value->integer, field->size), field->size == sizeof(float));
    } else if (!value->bytes) {
        if (field->type && type_kind(field->type) == TYPE_ENUM)
            label = type_enumerator_name(field->type, (int64_t)value->integer);
        add_integer(row, value->integer, field->is_signed, label, label ? strlen(label) : 0);
    } else if (field->kind == DIF_FIELD_STACK) {
        add_bytes(row, FLAT_STACK, value->bytes, value->size);
    } else {
        add_bytes(row, field->kind == DIF_FIELD_BYTES && !field->printer ? FLAT_BYTES : FLAT_TEXT,
                  value->bytes, value->size);
    }
}

static void set_name(struct flat_row *row, const char *prefix, const uint32_t *number)
{
    row->name.length = 0;
    text_puts(&row->name, prefix);
    if (number)
        number_append_decimal(&row->name, *number, false, 0);
}

void flat_add_keys(struct flat_row *row, const struct value *keys, size_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        set_name(row, "key", &i);
        if (keys)
            add_value(row, &keys[i]);
        else
            flat_add_null(row, text_string(&row->name));
    }
}

/* Events. */

struct event_walk {
    struct flat_row *row;
    VECTOR(size_t) prefixes; /* the length of the name before each struct that is open */
    size_t array_depth;
    struct text array;
};

static void visit_array_item(struct event_walk *walk, const struct trace_item *item)
{
    struct trace_item unnamed = *item;

    if (walk->array_depth == 0) {
        unnamed.name = NULL;
        walk->array.length = 0;
        text_puts(&walk->array, "["); /* so that no comma comes first */
    }
    walk->array_depth += item->kind == TRACE_ITEM_ARRAY;
    walk->array_depth -= item->kind == TRACE_ITEM_ARRAY_END;
    json_append_item(&walk->array, &unnamed);
    if (walk->array.failed)
        walk->row->bytes.failed = true;
    else if (walk->array_depth == 0)
        add_bytes(walk->row, FLAT_JSON, walk->array.data + 1, walk->array.length - 1);
}

static void visit_item(void *context, const struct trace_item *item)
{
    struct event_walk *walk = context;
    struct flat_row *row = walk->row;

    if (walk->array_depth > 0) {
        visit_array_item(walk, item);
        return;
    }
    if (item->kind == TRACE_ITEM_STRUCT_END) {
        walk->prefixes.count -= walk->prefixes.count > 0;
        return;
    }
    row->name.length = walk->prefixes.count ? walk->prefixes.items[walk->prefixes.count - 1] : 0;
    text_puts(&row->name, item->name && *item->name ? item->name : "field");
    if (item->kind == TRACE_ITEM_STRUCT) {
        text_puts(&row->name, "_");
        row->bytes.failed |= vector_push(&walk->prefixes, row->name.length) < 0;
    } else if (item->kind == TRACE_ITEM_ARRAY) {
        visit_array_item(walk, item);
    } else if (item->kind == TRACE_ITEM_STRING) {
        add_bytes(row, FLAT_TEXT, item->text, item->size);
    } else if (item->kind == TRACE_ITEM_FLOAT || item->kind == TRACE_ITEM_DOUBLE) {
        add_real(row, item->real, item->kind == TRACE_ITEM_FLOAT);
    } else {
        add_integer(row, item->integer, item->kind == TRACE_ITEM_SIGNED, item->text, item->size);
    }
}

static void end_walk(struct event_walk *walk)
{
    vector_release(&walk->prefixes);
    text_release(&walk->array);
}

void flat_add_event(struct flat_row *row, struct trace_source *source)
{
    struct event_walk walk = {.row = row};

    source->operations->visit(source, visit_item, &walk);
    end_walk(&walk);
}

static const struct event_class *find_event_class(struct flat_row *row, const struct probe *probe)
{
    struct event_class *class = map_get(&row->event_classes, &probe->id, sizeof(probe->id));

    if (class)
        return class;
    class = arena_alloc(&row->arena, sizeof(*class));
    if (!class)
        return NULL;
    class->probe = probe;
    if (tracepoint_describe(class, &row->arena) < 0 ||
        map_put(&row->event_classes, &probe->id, sizeof(probe->id), class) < 0)
        return NULL;
    return class;
}

/* It goes by way of the form that it has in a recording, so its columns are those of a replay. */
static void add_tracepoint(struct flat_row *row, const struct probe *probe,
                           const struct value *value)
{
    const struct event_class *class = find_event_class(row, probe);
    struct event_walk walk = {.row = row};

    row->payload.length = 0;
    if (!tracepoint_pack(probe, value->event, value->event_size, &row->payload))
        return;
    if (class && !row->payload.failed)
        recorded_fields_visit(class->fields, class->field_count, text_string(&row->payload),
                              visit_item, &walk);
    else
        row->bytes.failed = true;
    end_walk(&walk);
}

/* Actions. */

static void add_field(struct flat_row *row, const struct value *value)
{
    if (row->next_name_length) {
        row->name.length = 0;
        text_append(&row->name, row->next_name, row->next_name_length);
    } else if (value->field->kind == DIF_FIELD_STACK) {
        set_name(row, "stack", NULL);
    } else {
        set_name(row, "field", &row->field_count);
    }
    row->field_count++;
    row->next_name_length = 0;
    add_value(row, value);
}

static void add_formatted(struct flat_row *row, const struct dif_action *action,
                          const struct value *value)
{
    const struct value *end = value + action->fields.count;

    for (size_t i = 0; i < action->format->part_count; i++) {
        const struct format_part *part = &action->format->parts[i];

        if (part->flags & FORMAT_WIDTH_ARGUMENT && value < end)
            add_field(row, value++);
        if (part->flags & FORMAT_PRECISION_ARGUMENT && value < end)
            add_field(row, value++);
        row->next_name = field_name_find(part, &row->next_name_length);
        if (part->conversion && value < end)
            add_field(row, value++);
    }
}

void flat_add_action(struct flat_row *row, const struct probe *probe,
                     const struct dif_action *action, const struct value *values)
{
    if (action->fields.count == 1 && values->event && probe->is_event) {
        add_tracepoint(row, probe, values);
    } else if (action->format) {
        add_formatted(row, action, values);
    } else if (action->kind == DIF_ACTION_TRACEMEM) {
        struct value shown = values[0];

        shown.size = dump_traced_size(action, values);
        add_field(row, &shown);
    } else {
        for (uint32_t i = 0; i < action->fields.count; i++)
            add_field(row, &values[i]);
    }
}

/* The length of the provider's name without the pid that ends it. */
static size_t measure_provider(const char *provider, uint32_t pid)
{
    char digits[NUMBER_ROOM];
    size_t digit_count = (size_t)(number_put_decimal(digits, pid) - digits);
    size_t length = strlen(provider);

    if (length > digit_count && memcmp(provider + length - digit_count, digits, digit_count) == 0)
        return length - digit_count;
    return length;
}

static bool is_provider(const char *provider, const char *name)
{
    size_t length = strlen(name);

    return strncmp(provider, name, length) == 0 &&
           provider[length + strspn(provider + length, DIGITS)] == '\0';
}

void flat_name_event(struct text *out, const struct probe *probe, uint32_t pid)
{
    bool is_in_code = is_provider(probe->provider, "pid") || is_provider(probe->provider, "line");
    bool is_call = strcmp(probe->name, "entry") == 0 || strcmp(probe->name, "return") == 0;

    if (!is_in_code) {
        text_append(out, probe->provider, measure_provider(probe->provider, pid));
        text_puts(out, ":");
    }
    if (is_in_code || (is_call && *probe->function)) {
        text_puts(out, probe->function);
        text_puts(out, ":");
    }
    text_puts(out, probe->name);
}
