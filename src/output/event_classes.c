#include "output/event_classes.h"

#include <string.h>

#include "base/map.h"
#include "output/field_name.h"
#include "output/own_fields.h"
#include "trace/recorder/tracepoints.h"
#include "types/signature.h"

struct describer {
    struct arena *arena;
    struct recorded_field *fields;
    uint32_t count;
    struct map taken; /* names */
    const char *name; /* for the next field; NULL if the format gave none */
    bool failed;
};

bool event_class_names_process(const struct dif_action *action)
{
    return action->format && action->fields.count == 1 &&
           strcmp(action->format->text, OWN_FIELDS_EXECNAME) == 0;
}

bool event_class_takes(const struct dif_action *action)
{
    if (event_class_names_process(action))
        return false;
    return action->kind == DIF_ACTION_TRACE || action->kind == DIF_ACTION_TRACEMEM ||
           action->kind == DIF_ACTION_PRINT || action->kind == DIF_ACTION_PRINTF;
}

static void read_name(struct describer *describer, const struct format_part *part)
{
    size_t length;
    const char *name = field_name_find(part, &length);

    describer->name = length ? arena_strndup(describer->arena, name, length) : NULL;
}

static struct recorded_field shape_of(const struct dif_field *field)
{
    switch (field->kind) {
    case DIF_FIELD_INTEGER:
        if (field->type && type_kind(field->type) == TYPE_POINTER)
            return (struct recorded_field){NULL, EVENT_POINTER, field->size, 0};
        return (struct recorded_field){NULL, field->is_signed ? EVENT_SIGNED : EVENT_UNSIGNED,
                                       field->size, 0};
    case DIF_FIELD_FLOAT:
        return (struct recorded_field){NULL, EVENT_REAL, field->size, 0};
    case DIF_FIELD_BYTES:
        return (struct recorded_field){NULL, EVENT_POINTER, 1, field->size};
    default:
        return (struct recorded_field){field->kind == DIF_FIELD_STACK ? "stack" : NULL,
                                       EVENT_STRING, 0, 0};
    }
}

static void add_field(struct describer *describer, const struct dif_field *value)
{
    struct recorded_field field = shape_of(value);
    uint32_t number = describer->count;

    if (describer->name)
        field.name = describer->name;
    if (!field.name)
        field.name = arena_printf(describer->arena, "field%u", number);
    while (field.name && map_get_string(&describer->taken, field.name))
        field.name = arena_printf(describer->arena, "%s_%u", field.name, number);
    describer->failed |=
        !field.name || map_put_string(&describer->taken, field.name, describer) < 0;
    describer->fields[describer->count++] = field;
    describer->name = NULL;
}

/* A name that ends a format is for the next action's value. */
static void add_action(struct describer *describer, const struct dif_action *action)
{
    const struct dif_field *value = action->fields.items;
    const struct dif_field *end = value + action->fields.count;

    for (size_t i = 0; action->format && i < action->format->part_count; i++) {
        const struct format_part *part = &action->format->parts[i];

        if (part->flags & FORMAT_WIDTH_ARGUMENT && value < end)
            add_field(describer, value++);
        if (part->flags & FORMAT_PRECISION_ARGUMENT && value < end)
            add_field(describer, value++);
        read_name(describer, part);
        if (part->conversion && value < end)
            add_field(describer, value++);
    }
    while (value < end)
        add_field(describer, value++);
}

static const char *kernel_print_format(const struct probe *probe)
{
    const struct signature *signature = NULL;
    struct error ignored;

    if (probe->in_kernel.source == KERNEL_TRACEPOINT)
        probe_find_signature(probe, &signature, &ignored);
    return signature ? signature->print : NULL;
}

int event_class_describe(struct event_class *class, const struct enabling *enabling,
                         const uint32_t *actions, size_t count, struct arena *arena)
{
    const struct dif_object *object = enabling->object;
    struct describer describer = {.arena = arena};
    size_t total = 0;

    class->probe = enabling->probe;
    class->has_own_fields = object->is_filled;
    if (object->is_filled && enabling->probe->is_event)
        return tracepoint_describe(class, arena);
    if (object->is_filled)
        class->print = kernel_print_format(enabling->probe);
    for (size_t i = 0; i < count; i++)
        total += object->actions[actions[i]].fields.count;
    describer.fields = arena_array(arena, total + 1, sizeof(*describer.fields));
    if (!describer.fields)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++)
        add_action(&describer, &object->actions[actions[i]]);
    map_release(&describer.taken);
    class->fields = describer.fields;
    class->field_count = describer.count;
    class->has_texts = object->is_filled && describer.count && !describer.failed &&
                       event_find_pointer(describer.fields, describer.count - 1) >= 0;
    return describer.failed ? -ENOMEM : 0;
}
