#include "trace/ftrace/classes.h"

#include "providers/kernel/tracepoint.h"

/* Where a field's bytes are in one record. */
struct extent {
    size_t start;
    size_t size;
};

static bool is_integer_size(size_t size)
{
    return size == 1 || size == 2 || size == 4 || size == 8;
}

static bool is_among(const char *type, const char *list)
{
    size_t length = strlen(type);

    for (const char *at = list; length && (at = strstr(at, type)); at++)
        if (at[-1] == ',' && at[length] == ',')
            return true;
    return false;
}

/* A system call's event has an unsigned word for each argument. The declared type says more. */
static void narrow_argument(const char *type, struct shape *shape)
{
    if (strncmp(type, "const ", strlen("const ")) == 0)
        type += strlen("const ");
    if (is_among(type, ",int,pid_t,clockid_t,timer_t,key_t,key_serial_t,mqd_t,rwf_t,__s32,"))
        *shape = (struct shape){.kind = SHAPE_SIGNED, .length = 32};
    else if (is_among(type, ",unsigned int,unsigned,uid_t,gid_t,qid_t,u32,__u32,"))
        shape->length = 32;
    else if (is_among(type, ",umode_t,"))
        shape->length = 16;
    else if (is_among(type, ",long,off_t,loff_t,"))
        shape->kind = SHAPE_SIGNED;
}

static bool is_text(const struct tep_format_field *field)
{
    const char *type = field->type;

    if (field->flags & TEP_FIELD_IS_DYNAMIC)
        type += strcspn(type, " ") + (strchr(type, ' ') != NULL);
    if (strncmp(type, "const ", strlen("const ")) == 0)
        type += strlen("const ");
    return strncmp(type, "char", strlen("char")) == 0 && !strchr(type, '*');
}

/* A field of no size holds the rest of the record. What has no integer type is bytes. */
static struct shape *shape_of(const struct tep_format_field *field, struct arena *arena)
{
    bool varies = field->flags & TEP_FIELD_IS_DYNAMIC || field->size == 0;
    bool is_array = varies || field->flags & TEP_FIELD_IS_ARRAY;
    size_t size = is_array ? field->elementsize : (size_t)field->size;
    struct shape *shape = arena_array(arena, 2, sizeof(*shape));
    struct shape number = {.kind = field->flags & TEP_FIELD_IS_POINTER  ? SHAPE_HEXADECIMAL
                                   : field->flags & TEP_FIELD_IS_SIGNED ? SHAPE_SIGNED
                                                                        : SHAPE_UNSIGNED,
                           .length = 8 * size};

    if (!shape)
        return NULL;
    if (!is_integer_size(size))
        number = (struct shape){.kind = SHAPE_HEXADECIMAL, .length = 8};
    if (is_array && is_text(field)) {
        shape->kind = SHAPE_STRING;
    } else if (is_array || !is_integer_size(size)) {
        shape[1] = number;
        *shape = (struct shape){
            .kind = varies ? SHAPE_SEQUENCE : SHAPE_ARRAY,
            .length = varies ? 0 : 8 * (uint64_t)(uint32_t)field->size / number.length,
            .part_count = 1,
            .parts = arena_copy(arena, &(struct shape *){&shape[1]}, sizeof(struct shape *))};
    } else {
        *shape = number;
        if (size >= sizeof(uint32_t) && strcmp(field->event->system, SYSTEM_CALL_EVENTS) == 0)
            narrow_argument(field->type, shape);
    }
    shape->name = arena_strdup(arena, field->name);
    return shape->name && (shape->parts || !shape->part_count) ? shape : NULL;
}

struct ftrace_class *ftrace_declare(struct trace *trace, struct tep_event *event)
{
    struct arena *arena = &trace->arena;
    size_t room = (size_t)event->format.nr_fields + 1;
    struct ftrace_class *class = arena_alloc(arena, sizeof(*class));
    struct tep_format_field **fields = arena_array(arena, room, sizeof(struct tep_format_field *));
    struct probe probe = {.provider = "sdt",
                          .module = arena_strdup(arena, event->system),
                          .function = "",
                          .name = arena_strdup(arena, event->name)};
    struct foreign_description description = {
        .title = arena_printf(arena, "sdt:%s::%s", event->system, event->name),
        .members = {.kind = SHAPE_STRUCT,
                    .parts = arena_array(arena, room, sizeof(struct shape *))},
        .contexts = TRACE_TIME | TRACE_TID | TRACE_CPU | TRACE_EXECNAME};
    struct shape *members = &description.members;

    if (!class || !fields || !probe.module || !probe.name || !description.title || !members->parts)
        return NULL;
    for (struct tep_format_field *field = event->format.fields;
         field && members->part_count + 1 < room; field = field->next) {
        fields[members->part_count] = field;
        if (!(members->parts[members->part_count++] = shape_of(field, arena)))
            return NULL;
    }
    description.numbered = members->part_count;
    *class = (struct ftrace_class){foreign_declare(trace, &description), event, fields};
    if (!class->declared)
        return NULL;
    class->declared->base.probe = probe;
    class->declared->base.has_format = true;
    class->declared->base.gives_tid_as_pid = true;
    return class;
}

/* A field of varying length is 16 bits of offset and 16 of size. It has been checked to fit. */
static struct extent extent_of(const struct tep_format_field *field,
                               const struct tep_record *record)
{
    struct extent extent = {(size_t)field->offset, (size_t)field->size};

    if (field->size == 0)
        return (struct extent){extent.start, (size_t)record->size - extent.start};
    if (!(field->flags & TEP_FIELD_IS_DYNAMIC))
        return extent;

    size_t place =
        tep_read_number(field->event->tep, (char *)record->data + extent.start, field->size);
    size_t base = field->flags & TEP_FIELD_IS_RELATIVE ? extent.start + extent.size : 0;
    return (struct extent){base + (place & UINT16_MAX), place >> 16 & UINT16_MAX};
}

/* A stack trace declares eight callers and has as many as it needs, so an array may be cut short.
 */
bool ftrace_fits(const struct ftrace_class *class, const struct tep_record *record)
{
    for (size_t i = 0; i < class->declared->members.part_count; i++) {
        const struct tep_format_field *field = class->fields[i];
        bool may_be_cut = !field->next && class->declared->members.parts[i]->kind == SHAPE_ARRAY;

        if (field->offset < 0 || field->size < 0 || field->offset > record->size ||
            (!may_be_cut && field->size > record->size - field->offset))
            return false;

        struct extent extent = extent_of(field, record);
        if (!may_be_cut && extent.start + extent.size > (size_t)record->size)
            return false;
    }
    return true;
}

static void view_number(const struct tep_format_field *field, const struct shape *shape,
                        const char *bytes, size_t size, trace_visitor *visit, void *context)
{
    uint64_t spare = 64 - shape->length;
    uint64_t bits = (uint64_t)tep_read_number(field->event->tep, bytes, (int)size) << spare;

    bits = shape->kind == SHAPE_SIGNED ? (uint64_t)((int64_t)bits >> spare) : bits >> spare;

    struct trace_item item = shape_number(shape, shape->name, bits, NULL);
    visit(context, &item);
}

void ftrace_view(const struct ftrace_class *class, size_t member, const struct tep_record *record,
                 trace_visitor *visit, void *context)
{
    const struct shape *shape = class->declared->members.parts[member];
    const struct tep_format_field *field = class->fields[member];
    struct extent extent = extent_of(field, record);
    const char *bytes = (const char *)record->data + extent.start;
    size_t left = (size_t)record->size - extent.start;
    size_t size = extent.size < left ? extent.size : left;

    if (shape->kind == SHAPE_STRING) {
        visit(context, &(struct trace_item){.kind = TRACE_ITEM_STRING,
                                            .name = shape->name,
                                            .text = bytes,
                                            .size = strnlen(bytes, size)});
    } else if (shape_is_integer(shape)) {
        view_number(field, shape, bytes, size, visit, context);
    } else {
        size_t step = shape->parts[0]->length / 8;

        visit(context, &(struct trace_item){.kind = TRACE_ITEM_ARRAY, .name = shape->name});
        for (size_t at = 0; at + step <= size; at += step)
            view_number(field, shape->parts[0], bytes + at, step, visit, context);
        visit(context, &(struct trace_item){.kind = TRACE_ITEM_ARRAY_END});
    }
}
