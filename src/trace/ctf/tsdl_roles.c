/*
 * tsdl_roles.c - in CTF 1.8, a field's name and place say what it means to the decoder.
 */
#include "trace/ctf/tsdl_parser.h"

static const struct {
    enum ctf_scope scope;
    enum ctf_role role;
    const char *name;
} meanings[] = {
    {CTF_PACKET_HEADER, CTF_MAGIC, "magic"},
    {CTF_PACKET_HEADER, CTF_STREAM_CLASS_ID, "stream_id"},
    {CTF_PACKET_HEADER, CTF_STREAM_ID, "stream_instance_id"},
    {CTF_PACKET_CONTEXT, CTF_TOTAL_LENGTH, "packet_size"},
    {CTF_PACKET_CONTEXT, CTF_CONTENT_LENGTH, "content_size"},
    {CTF_PACKET_CONTEXT, CTF_CLOCK, "timestamp_begin"},
    {CTF_PACKET_CONTEXT, CTF_END_CLOCK, "timestamp_end"},
    {CTF_PACKET_CONTEXT, CTF_DISCARDED_EVENTS, "events_discarded"},
    {CTF_PACKET_CONTEXT, CTF_SEQUENCE_NUMBER, "packet_seq_num"},
    {CTF_EVENT_HEADER, CTF_EVENT_CLASS_ID, "id"},
    {CTF_EVENT_HEADER, CTF_CLOCK, "timestamp"},
};

struct assigner {
    struct ctf_metadata *metadata;
    enum ctf_byte_order byte_order;
    struct ctf_stream_class *stream;
    enum ctf_scope scope;
};

static bool ends_with(const char *name, const char *end)
{
    return name && strlen(name) >= strlen(end) &&
           strcmp(name + strlen(name) - strlen(end), end) == 0;
}

/* A time that names no clock is on the only one, or if there is none, on one of 1 GHz. */
static const struct ctf_clock *clock_of(struct ctf_metadata *metadata, const char *name)
{
    const struct ctf_clock *clock = NULL;

    if (name)
        clock = map_get_string(&metadata->clocks, name);
    else if (metadata->clocks.count == 0)
        return ctf_add_clock(metadata, "", 1000000000, 0, 0);
    else if (metadata->clocks.count == 1)
        clock = map_next(&metadata->clocks, &(size_t){0});
    if (!clock && name)
        ctf_note_fault(metadata, "no clock is named %s", name);
    else if (!clock)
        ctf_note_fault(metadata, "a timestamp does not say which clock it is on");
    return clock;
}

static void assign_integer(struct assigner *assigner, struct ctf_field *field, bool is_named)
{
    struct ctf_stream_class *stream = assigner->stream;
    const unsigned times = 1U << CTF_CLOCK | 1U << CTF_END_CLOCK;

    for (size_t i = 0; is_named && i < ARRAY_LENGTH(meanings); i++)
        if (meanings[i].scope == assigner->scope &&
            strcmp(meanings[i].name, field->shape.name) == 0)
            field->roles = 1U << meanings[i].role;
    if (field->clock && !field->roles && stream)
        field->roles = assigner->scope == CTF_PACKET_CONTEXT && ends_with(field->shape.name, "_end")
                           ? 1U << CTF_END_CLOCK
                           : 1U << CTF_CLOCK;
    if (!(field->roles & times) || !stream)
        return;
    if (!stream->clock && assigner->scope <= CTF_EVENT_HEADER)
        stream->clock = clock_of(assigner->metadata, field->clock);
    if (!stream->clock || (field->clock && strcmp(field->clock, stream->clock->name) != 0))
        field->roles = 0;
}

/* Names count at any depth of an event's header, and elsewhere only in the scope's own struct. */
static void assign(struct assigner *assigner, struct ctf_field *field, int depth)
{
    if (field->byte_order == CTF_TRACE_ORDER)
        field->byte_order = assigner->byte_order;
    if (shape_is_integer(&field->shape))
        assign_integer(assigner, field,
                       field->shape.name && (depth == 1 || assigner->scope == CTF_EVENT_HEADER));
    for (size_t i = 0; i < field->shape.part_count; i++)
        assign(assigner, ctf_part(field, i), depth + 1);
}

static void assign_scope(struct assigner *assigner, enum ctf_scope scope, struct ctf_field *field)
{
    assigner->scope = scope;
    if (field)
        assign(assigner, field, 0);
}

static struct ctf_stream_class *stream_of(const struct ctf_metadata *metadata,
                                          const struct ctf_event_class *class)
{
    for (size_t i = 0; i < metadata->stream_classes.count; i++)
        if (metadata->stream_classes.items[i]->id == class->stream_class_id ||
            !class->names_stream_class)
            return metadata->stream_classes.items[i];
    return NULL;
}

void tsdl_assign_roles(struct ctf_metadata *metadata, enum ctf_byte_order byte_order)
{
    struct assigner assigner = {.metadata = metadata, .byte_order = byte_order};

    assign_scope(&assigner, CTF_PACKET_HEADER, metadata->packet_header);
    for (size_t i = 0; i < metadata->stream_classes.count; i++) {
        struct ctf_stream_class *class = assigner.stream = metadata->stream_classes.items[i];

        metadata->place = class->place;
        assign_scope(&assigner, CTF_EVENT_HEADER, class->event_header);
        assign_scope(&assigner, CTF_PACKET_CONTEXT, class->packet_context);
        assign_scope(&assigner, CTF_COMMON_CONTEXT, class->common_context);
    }
    for (size_t i = 0; i < metadata->event_classes.count; i++) {
        struct ctf_event_class *class = metadata->event_classes.items[i];

        assigner.stream = stream_of(metadata, class);
        assign_scope(&assigner, CTF_SPECIFIC_CONTEXT, class->context);
        assign_scope(&assigner, CTF_PAYLOAD, class->payload);
    }
}
