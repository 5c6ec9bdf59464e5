#include "trace/recording/reader_class.h"

#include <string.h>

#include "trace/recorder/tracepoints.h"

enum {
    SEQUENCE_BYTES = 4096 /* the most that a TRACE_EVENT records of one */
};

static const struct type *type_of(const struct recorded_field *field, struct arena *arena,
                                  uint32_t strsize)
{
    if (field->kind == EVENT_STRING)
        return type_string(arena, strsize);

    const struct type *element =
        field->kind == EVENT_REAL
            ? type_basic(field->size == sizeof(float) ? BASIC_FLOAT : BASIC_DOUBLE)
            : type_integer(field->size, field->kind == EVENT_SIGNED);
    if (!field->count)
        return element;
    return type_array(arena, element,
                      field->count == EVENT_SEQUENCE ? SEQUENCE_BYTES / field->size : field->count);
}

/* How many numbers the field has. Moves *payload past a sequence's length. */
static size_t take_count(const struct recorded_field *field, const char **payload)
{
    uint16_t count;

    if (field->count != EVENT_SEQUENCE)
        return field->count ? field->count : 1;
    memcpy(&count, *payload, sizeof(count));
    *payload += sizeof(count);
    return count;
}

/* Packed, so that an event that does not vary is its own payload. */
static int lay_out(struct trace_class *base, struct arena *arena, uint32_t strsize)
{
    const struct reader_class *class = (const struct reader_class *)base;
    struct type_member *members = arena_array(arena, class->base.field_count + 1, sizeof(*members));
    struct type *payload = type_create(arena, TYPE_STRUCT, NULL);

    if (!members || !payload)
        return -ENOMEM;
    for (uint32_t i = 0; i < class->base.field_count; i++) {
        members[i] = (struct type_member){.name = class->base.fields[i].name,
                                          .type = type_of(&class->base.fields[i], arena, strsize),
                                          .bit_offset = 8 * payload->size};
        if (!members[i].type)
            return -ENOMEM;
        payload->size += type_size(members[i].type);
    }
    payload->members = members;
    payload->count = base->numbered = class->base.field_count;
    base->payload = payload;
    return 0;
}

int reader_class_init(struct reader_class *class, const struct event_class *recorded,
                      int64_t clock_offset, struct arena *arena)
{
    const struct probe *probe = recorded->probe;

    class->base = (struct trace_class){
        .title = arena_printf(arena, "%s:%s:%s:%s", probe->provider, probe->module, probe->function,
                              probe->name),
        .probe = *probe,
        .origin = recorded->has_own_fields ? TRACE_OWN_FIELDS
                  : recorded->holds_reads  ? TRACE_READS
                                           : TRACE_BODY,
        .has_texts = recorded->has_texts,
        .contexts = TRACE_ALL_CONTEXTS,
        .has_format = *recorded->print != '\0',
        .clock_offset = clock_offset,
        .lay_out = lay_out,
    };
    class->base.fields = recorded->fields;
    class->base.field_count = recorded->field_count;
    for (uint32_t i = 0; i < class->base.field_count; i++) {
        const struct recorded_field *field = &class->base.fields[i];

        class->varies |= field->kind == EVENT_STRING || field->count == EVENT_SEQUENCE;
        class->fixed_size += (size_t)field->size * (field->count ? field->count : 1);
    }
    class->base.packed_size = class->varies ? 0 : (uint32_t)(EVENT_HEADER_SIZE + class->fixed_size);
    if (*recorded->print && !(class->base.printer = tracepoint_printer(recorded, arena)))
        return -ENOMEM;
    return class->base.title ? 0 : -ENOMEM;
}

size_t reader_class_measure(const struct reader_class *class, const char *bytes, size_t available)
{
    size_t size = 0;

    for (uint32_t i = 0; i < class->base.field_count && size <= available; i++) {
        const struct recorded_field *field = &class->base.fields[i];
        const char *at = bytes + size;

        if (field->kind == EVENT_STRING) {
            size += strnlen(at, available - size) + 1;
        } else if (field->count == EVENT_SEQUENCE && available - size < sizeof(uint16_t)) {
            size += sizeof(uint16_t);
        } else {
            size_t count = take_count(field, &at);

            size = (size_t)(at - bytes) + count * field->size;
        }
    }
    return size;
}

const uint8_t *reader_class_load(const struct reader_class *class, const char *payload,
                                 uint8_t *buffer)
{
    for (uint32_t i = 0; i < class->base.field_count; i++) {
        const struct recorded_field *field = &class->base.fields[i];
        const struct type_member *member = &class->base.payload->members[i];
        uint8_t *to = buffer + member->bit_offset / 8;
        bool is_string = field->kind == EVENT_STRING;
        size_t size = is_string ? strlen(payload) : take_count(field, &payload) * field->size;
        size_t room = member->type->size - is_string;
        size_t kept = size < room ? size : room;

        memcpy(to, payload, kept);
        memset(to + kept, 0, is_string ? 1 : room - kept);
        payload += size + is_string;
    }
    return buffer;
}

static void read_number(const struct recorded_field *field, const char *bytes,
                        struct trace_item *item)
{
    unsigned spare = 64 - 8 * field->size;
    float single;

    if (field->size == sizeof(uint64_t))
        memcpy(&item->integer, bytes, sizeof(uint64_t));
    else
        memcpy(&item->integer, bytes, field->size);
    if (field->kind == EVENT_SIGNED) {
        item->kind = TRACE_ITEM_SIGNED;
        item->integer = (uint64_t)((int64_t)(item->integer << spare) >> spare);
    } else if (field->kind != EVENT_REAL) {
        item->kind = field->kind == EVENT_POINTER ? TRACE_ITEM_HEXADECIMAL : TRACE_ITEM_UNSIGNED;
    } else if (field->size == sizeof(single)) {
        memcpy(&single, bytes, sizeof(single));
        item->kind = TRACE_ITEM_FLOAT;
        item->real = single;
    } else {
        item->kind = TRACE_ITEM_DOUBLE;
        memcpy(&item->real, bytes, sizeof(item->real));
    }
}

void recorded_fields_visit(const struct recorded_field *fields, size_t count, const char *payload,
                           trace_visitor *visit, void *context)
{
    for (const struct recorded_field *field = fields; field < fields + count; field++) {
        struct trace_item item = {.name = field->name};

        if (field->kind == EVENT_STRING) {
            item.kind = TRACE_ITEM_STRING;
            item.text = payload;
            item.size = strlen(payload);
            payload += item.size + 1;
        } else if (field->count) {
            item.kind = TRACE_ITEM_ARRAY;
            item.size = take_count(field, &payload);
            visit(context, &item);
            for (size_t left = item.size; left; left--, payload += field->size) {
                item = (struct trace_item){0};
                read_number(field, payload, &item);
                visit(context, &item);
            }
            item = (struct trace_item){.kind = TRACE_ITEM_ARRAY_END};
        } else {
            read_number(field, payload, &item);
            payload += field->size;
        }
        visit(context, &item);
    }
}
