#include "trace/recorder/tracepoints.h"

#include <errno.h>
#include <string.h>

#include "providers/events/event.h"

/* The field that holds the text of an event whose format only its program can evaluate. */
#define TEXT_FIELD "dowse_text"

static const enum recorded_kind kinds[] = {
    [DOWSE_TP_UNSIGNED] = EVENT_UNSIGNED,
    [DOWSE_TP_SIGNED] = EVENT_SIGNED,
    [DOWSE_TP_POINTER] = EVENT_POINTER,
    [DOWSE_TP_FLOAT] = EVENT_REAL,
};

static const struct event_description *event_of(const struct probe *probe)
{
    return (const struct event_description *)probe->signature;
}

/* A run of char is text unless the format dumps it, and what CTF has no type for is bytes. */
static struct recorded_field recorded_as(const struct event_description *event, size_t index)
{
    const struct event_field *field = &event->fields[index];
    bool is_dumped = index < 64 && event->dumped >> index & 1;
    const struct dowse_tp_field *layout = &field->layout;
    struct recorded_field recorded = {field->name, EVENT_POINTER, 1, 0};
    bool is_bytes = layout->kind == DOWSE_TP_OTHER || layout->item_size > sizeof(uint64_t);

    if (layout->shape == DOWSE_TP_SHAPE_STRING ||
        (layout->shape != DOWSE_TP_SHAPE_FIELD && layout->item_size == 1 && !is_dumped &&
         strcmp(field->type_name, "char") == 0))
        return (struct recorded_field){field->name, EVENT_STRING, 0, 0};
    if (!is_bytes) {
        recorded.kind = kinds[layout->kind];
        recorded.size = layout->item_size;
    }
    if (layout->shape == DOWSE_TP_SHAPE_DYNAMIC || layout->size < recorded.size)
        recorded.count = EVENT_SEQUENCE;
    else if (layout->shape == DOWSE_TP_SHAPE_ARRAY || is_bytes)
        recorded.count = layout->size / recorded.size;
    return recorded;
}

int tracepoint_describe(struct event_class *class, struct arena *arena)
{
    const struct event_description *event = event_of(class->probe);
    struct recorded_field *fields = arena_array(arena, event->field_count + 1, sizeof(*fields));

    if (!fields)
        return -ENOMEM;
    for (size_t i = 0; i < event->field_count; i++)
        fields[i] = recorded_as(event, i);
    class->fields = fields;
    class->field_count = (uint32_t)event->field_count;
    class->print = event->print;
    if (event->needs_values) {
        fields[class->field_count++] = (struct recorded_field){TEXT_FIELD, EVENT_STRING, 0, 0};
        class->print = "\"%s\", __get_str(" TEXT_FIELD ")";
    }
    return 0;
}

bool tracepoint_has_only_numbers(const struct probe *probe)
{
    const struct event_description *event = event_of(probe);

    for (size_t i = 0; i < event->field_count; i++) {
        struct recorded_field field = recorded_as(event, i);

        if (field.count || field.kind == EVENT_STRING)
            return false;
    }
    return event->field_count > 0 && !event->needs_values;
}

/* A field that is not one number. */
static void pack_run(const struct event_description *event, size_t index, const char *bytes,
                     size_t size, struct text *out)
{
    const struct event_field *field = &event->fields[index];
    struct recorded_field recorded = recorded_as(event, index);
    size_t start = field->layout.offset;
    size_t length = field->layout.size;

    if (field->layout.shape >= DOWSE_TP_SHAPE_DYNAMIC) {
        uint16_t place[2];

        memcpy(place, bytes + start, sizeof(place));
        start = place[0] < size ? place[0] : size;
        length = place[1] < size - start ? place[1] : size - start;
    }
    if (recorded.kind == EVENT_STRING) {
        text_append(out, bytes + start, strnlen(bytes + start, length));
        text_append(out, "", 1);
        return;
    }
    if (recorded.count == EVENT_SEQUENCE)
        text_append(out, &(uint16_t){(uint16_t)(length / recorded.size)}, sizeof(uint16_t));
    text_append(out, bytes + start, length - length % recorded.size);
}

/* A %c may have printed a NUL, which a string cannot hold. */
static void pack_text(const struct event_description *event, const char *bytes, size_t size,
                      struct text *out)
{
    size_t start = out->length;

    event_print(&event->signature, bytes, size, out);
    if (!out->failed && out->length > start)
        out->length = start + strnlen(out->data + start, out->length - start);
    text_append(out, "", 1);
}

bool tracepoint_pack(const struct probe *probe, const char *bytes, size_t size, struct text *out)
{
    const struct event_description *event = event_of(probe);

    if (size < event->fixed_size)
        return false;
    for (size_t i = 0; i < event->field_count; i++) {
        const struct dowse_tp_field *layout = &event->fields[i].layout;

        if (layout->shape == DOWSE_TP_SHAPE_FIELD && layout->size == sizeof(uint64_t))
            text_append(out, bytes + layout->offset, sizeof(uint64_t));
        else if (layout->shape == DOWSE_TP_SHAPE_FIELD)
            text_append(out, bytes + layout->offset, layout->size);
        else
            pack_run(event, i, bytes, size, out);
    }
    if (event->needs_values)
        pack_text(event, bytes, size, out);
    return true;
}

static struct event_field laid_out(const struct recorded_field *recorded, uint32_t offset)
{
    struct event_field field = {recorded->name, "", {offset, recorded->size, recorded->size, 0, 0}};
    struct dowse_tp_field *layout = &field.layout;

    if (recorded->kind == EVENT_STRING)
        return (struct event_field){
            recorded->name,
            "char",
            {offset, sizeof(uint32_t), 1, DOWSE_TP_SHAPE_STRING, DOWSE_TP_SIGNED}};
    while (kinds[layout->kind] != recorded->kind)
        layout->kind++;
    if (recorded->count == EVENT_SEQUENCE) {
        layout->shape = DOWSE_TP_SHAPE_DYNAMIC;
        layout->size = sizeof(uint32_t);
    } else if (recorded->count) {
        layout->shape = DOWSE_TP_SHAPE_ARRAY;
        layout->size *= recorded->count;
    }
    return field;
}

const struct signature *tracepoint_printer(const struct event_class *class, struct arena *arena)
{
    struct event_field *fields = arena_array(arena, class->field_count + 1, sizeof(*fields));
    struct event_description event = {
        .fields = fields, .field_count = class->field_count, .print = class->print};

    if (!fields)
        return NULL;
    for (uint32_t i = 0; i < class->field_count; i++) {
        fields[i] = laid_out(&class->fields[i], event.fixed_size);
        event.fixed_size += fields[i].layout.size;
    }
    return event_prepare_print(&event, arena) < 0 ? NULL : arena_copy(arena, &event, sizeof(event));
}

void tracepoint_print(const struct signature *printer, const char *payload, struct text *scratch,
                      struct text *out)
{
    const struct event_description *event = (const struct event_description *)printer;

    if (!scratch) {
        event_print(printer, payload, event->fixed_size, out);
        return;
    }
    scratch->length = 0;
    text_fill(scratch, 0, event->fixed_size);
    for (size_t i = 0; i < event->field_count && !scratch->failed; i++) {
        const struct dowse_tp_field *layout = &event->fields[i].layout;
        size_t size = layout->size;
        uint16_t count;

        if (layout->shape < DOWSE_TP_SHAPE_DYNAMIC) {
            memcpy(scratch->data + layout->offset, payload, size);
            payload += size;
            continue;
        }
        if (layout->shape == DOWSE_TP_SHAPE_STRING) {
            size = strlen(payload) + 1;
        } else {
            memcpy(&count, payload, sizeof(count));
            payload += sizeof(count);
            size = (size_t)count * layout->item_size;
        }
        memcpy(scratch->data + layout->offset,
               (uint16_t[]){(uint16_t)scratch->length, (uint16_t)size}, sizeof(uint32_t));
        text_append(scratch, payload, size);
        payload += size;
    }
    out->failed |= scratch->failed;
    if (!scratch->failed)
        event_print(printer, scratch->data, scratch->length, out);
}
