#include "trace/ctf/layout.h"

enum {
    SPARE_IDS = 256 /* a table by id has room for these, and for four times its events */
};

/* In the trace's map of shared things. */
struct class_key {
    const void *owner; /* a layout for a stream class, and a stream's layout for an event class */
    uint64_t id;
};

/* Divides the fields of some scopes into segments. */
struct divider {
    struct ctf_segment *segments; /* with room for one for each scope and field */
    size_t count;
    uint32_t first_mark;
};

static struct ctf_word word_of(const struct ctf_field *field, uint64_t offset)
{
    struct ctf_word word = {.offset = offset};
    uint64_t length = field->shape.length;

    if (field->shape.kind > SHAPE_DOUBLE || field->shape.kind == SHAPE_BOOLEAN ||
        field->is_leb128 || field->is_reversed || field->byte_order != CTF_LITTLE_ENDIAN ||
        (length > 57 && field->alignment < 8))
        return word;
    word.mask = UINT64_MAX >> (64 - length);
    word.sign = field->shape.kind == SHAPE_SIGNED ? UINT64_C(1) << (length - 1) : 0;
    return word;
}

/* Returns the last segment, whose end now has the alignment. */
static struct ctf_segment *align_segment(struct divider *divider, uint64_t alignment)
{
    struct ctf_segment *last = divider->count ? &divider->segments[divider->count - 1] : NULL;

    if (!last || last->last || last->alignment < alignment || last->size > UINT32_MAX) {
        last = &divider->segments[divider->count++];
        *last = (struct ctf_segment){.alignment = alignment};
    }
    last->size = ctf_align(last->size, alignment);
    return last;
}

/* Describes each of the scope's fields in `members`. */
static void divide(struct divider *divider, const struct ctf_field *scope,
                   struct ctf_member *members)
{
    if (scope)
        align_segment(divider, scope->alignment);
    for (size_t i = 0; i < ctf_part_count(scope); i++) {
        const struct ctf_field *field = ctf_part(scope, i);
        struct ctf_segment *segment = align_segment(divider, field->alignment);

        members[i] = (struct ctf_member){.field = field,
                                         .mark = divider->first_mark + (uint32_t)divider->count - 1,
                                         .word = word_of(field, segment->size)};
        if (field->fixed_size == CTF_VARIES)
            segment->last = field;
        else
            segment->size += field->fixed_size;
    }
}

static bool add_usual_variant(struct ctf_usual_header *usual, const struct ctf_field *field);

/* Returns false if the field has no place in a usual header. */
static bool add_usual(struct ctf_usual_header *usual, const struct ctf_field *field)
{
    usual->size = ctf_align(usual->size, field->alignment);
    if (field->alignment > usual->alignment || usual->size > UINT32_MAX)
        return false;
    if (field->fixed_size != CTF_VARIES) {
        usual->size += field->fixed_size;
        return true;
    }
    if (field->shape.kind == SHAPE_VARIANT)
        return add_usual_variant(usual, field);
    for (size_t i = 0; field->shape.kind == SHAPE_STRUCT && i < field->shape.part_count; i++)
        if (!add_usual(usual, ctf_part(field, i)))
            return false;
    if (field->shape.kind == SHAPE_STRUCT)
        return true;

    struct ctf_word word = word_of(field, usual->size);
    if (!word.mask || (field->slot && usual->selector_slot) ||
        (field->roles & 1U << CTF_CLOCK && usual->clock.mask))
        return false;
    if (field->slot) {
        usual->selector = word;
        usual->selector_slot = field->slot;
    }
    if (field->roles & 1U << CTF_EVENT_CLASS_ID)
        usual->id = word;
    if (field->roles & 1U << CTF_CLOCK)
        usual->clock = word;
    usual->size += field->shape.length;
    return true;
}

static bool add_usual_variant(struct ctf_usual_header *usual, const struct ctf_field *field)
{
    const struct ctf_field *option = ctf_part_count(field) ? ctf_part(field, 0) : NULL;
    bool is_first = usual->selected.lower == 0 && usual->selected.upper == UINT64_MAX;

    if (!option || !option->range_count || field->location_slot != usual->selector_slot ||
        !is_first)
        return false;
    usual->selected = option->ranges[0];
    return add_usual(usual, option);
}

static struct ctf_usual_header find_usual_header(const struct ctf_field *header)
{
    struct ctf_usual_header usual = {.alignment = header ? header->alignment : 1,
                                     .selected.upper = UINT64_MAX};

    return !header || add_usual(&usual, header) ? usual : (struct ctf_usual_header){0};
}

static bool remember(struct trace *trace, const void *owner, uint64_t id, void *layout)
{
    return map_put(&trace->shared, &(struct class_key){owner, id}, sizeof(struct class_key),
                   layout) == 0;
}

static void *recall(const struct trace *trace, const void *owner, uint64_t id)
{
    return map_get(&trace->shared, &(struct class_key){owner, id}, sizeof(struct class_key));
}

const struct ctf_stream_layout *ctf_find_stream(const struct ctf_layout *layout, uint64_t id)
{
    return recall(layout->trace, layout, id);
}

const struct ctf_event_layout *ctf_find_event(const struct ctf_layout *layout,
                                              const struct ctf_stream_layout *stream, uint64_t id)
{
    return id < stream->id_count ? stream->by_id[id] : recall(layout->trace, stream, id);
}

static bool add_stream(struct ctf_layout *layout, const struct ctf_stream_class *class,
                       bool is_only)
{
    struct arena *arena = &layout->trace->arena;
    size_t count = ctf_part_count(class->packet_context);
    struct ctf_stream_layout *stream = arena_alloc(arena, sizeof(*stream));
    struct ctf_member *members = arena_array(arena, count + 1, sizeof(*members));
    struct divider divider = {.segments =
                                  arena_array(arena, count + 1, sizeof(struct ctf_segment))};

    if (!stream || !members || !divider.segments)
        return false;
    divide(&divider, class->packet_context, members);
    *stream = (struct ctf_stream_layout){.class = class,
                                         .packet_context = {divider.segments, divider.count},
                                         .usual = find_usual_header(class->event_header),
                                         .shown = members};
    for (size_t i = 0; i < count; i++) {
        members[i].is_in_packet = true;
        if (!members[i].field->roles)
            members[stream->shown_count++] = members[i];
    }
    if (layout->mark_count < divider.count)
        layout->mark_count = (uint32_t)divider.count;
    if (is_only)
        layout->only_stream = stream;
    return remember(layout->trace, layout, class->id, stream);
}

static unsigned read_environment(const struct ctf_metadata *metadata, struct trace_event *out)
{
    static const char *const names[IDENTITY_COUNT] = {IDENTITY_ENTRIES};
    uint32_t *const numbers[] = {&out->pid, &out->tid, &out->cpu};
    unsigned contexts = 0;

    out->execname = "";
    for (enum identity identity = 0; identity < IDENTITY_COUNT; identity++) {
        const struct ctf_entry *entry = map_get_string(&metadata->environment, names[identity]);

        if (!entry || !entry->text != (identity != IDENTITY_EXECNAME))
            continue;
        if (identity == IDENTITY_EXECNAME)
            out->execname = entry->text;
        else
            *numbers[identity] = (uint32_t)entry->number;
        contexts |= identity_context(identity);
    }
    return contexts;
}

static bool declare(struct trace *trace, struct ctf_event_layout *event,
                    const struct ctf_event_class *class, struct foreign_description description)
{
    struct shape **shapes =
        arena_array(&trace->arena, event->member_count + 1, sizeof(struct shape *));

    if (!shapes)
        return false;
    for (size_t i = 0; i < event->member_count; i++)
        shapes[i] = (struct shape *)&event->members[i].field->shape;
    description.title = class->name ? class->name : "unnamed";
    description.members =
        (struct shape){.kind = SHAPE_STRUCT, .part_count = event->member_count, .parts = shapes};
    description.numbered = ctf_part_count(class->payload);
    if (class->stream_class->clock) {
        description.contexts |= TRACE_TIME;
        description.clock_offset = description.family ? class->stream_class->clock->offset : 0;
    }

    struct foreign_class *declared = foreign_declare(trace, &description);
    if (!declared)
        return false;
    event->class = &declared->base;
    for (enum identity identity = 0; identity < IDENTITY_COUNT; identity++)
        if (declared->identities[identity] != FOREIGN_NO_MEMBER)
            event->identities[identity] = &event->members[declared->identities[identity]];
    return true;
}

/* A script sees the payload's fields first, and then the contexts', from the nearest outwards. */
static struct ctf_event_layout *lay_out_event(struct ctf_layout *layout,
                                              const struct ctf_stream_layout *stream,
                                              const struct ctf_event_class *class)
{
    struct arena *arena = &layout->trace->arena;
    const struct ctf_field *common = stream->class->common_context;
    size_t context_start = ctf_part_count(class->payload);
    size_t common_start = context_start + ctf_part_count(class->context);
    size_t own_count = common_start + ctf_part_count(common);
    struct ctf_event_layout *event = arena_alloc(arena, sizeof(*event));
    struct ctf_member *members =
        arena_array(arena, own_count + stream->shown_count + 1, sizeof(*members));
    struct divider divider = {
        .segments = arena_array(arena, own_count + CTF_SCOPES, sizeof(struct ctf_segment)),
        .first_mark = (uint32_t)stream->packet_context.count};

    if (!event || !members || !divider.segments)
        return NULL;
    divide(&divider, common, members + common_start);
    divide(&divider, class->context, members + context_start);
    divide(&divider, class->payload, members);
    memcpy(members + own_count, stream->shown, stream->shown_count * sizeof(*members));
    event->segments = (struct ctf_segments){divider.segments, divider.count};
    event->members = members;
    event->member_count = own_count + stream->shown_count;
    if (layout->mark_count < divider.first_mark + divider.count)
        layout->mark_count = divider.first_mark + (uint32_t)divider.count;
    event->loads = arena_alloc(arena, sizeof(struct ctf_loads) +
                                          event->member_count * sizeof(struct ctf_load));
    return event->loads ? event : NULL;
}

static bool add_event(struct ctf_layout *layout, const struct ctf_event_class *class,
                      const struct foreign_description *description)
{
    struct trace *trace = layout->trace;
    struct ctf_stream_layout *stream = recall(trace, layout, class->stream_class_id);
    struct ctf_event_layout *event = lay_out_event(layout, stream, class);

    if (!stream->by_id) {
        stream->id_count = 4 * stream->event_count + SPARE_IDS;
        stream->by_id =
            arena_array(&trace->arena, stream->id_count, sizeof(struct ctf_event_layout *));
    }
    if (!event || !stream->by_id || !declare(trace, event, class, *description))
        return false;
    stream->only_event = stream->event_count == 1 ? event : NULL;
    if (class->id >= stream->id_count)
        return remember(trace, stream, class->id, event);
    stream->by_id[class->id] = event;
    return true;
}

static struct ctf_entry entry_of(const struct ctf_metadata *metadata, const char *name)
{
    const struct ctf_entry *entry = map_get_string(&metadata->environment, name);

    return entry ? *entry : (struct ctf_entry){0};
}

/* Before version 2.11, LTTng could give a packet an end that is earlier than its last event. */
static bool trusts_end_times(const struct ctf_metadata *metadata, const char *tracer)
{
    return strncmp(tracer, "lttng", strlen("lttng")) != 0 ||
           entry_of(metadata, "tracer_major").number > 2 ||
           entry_of(metadata, "tracer_minor").number >= 11;
}

struct ctf_layout *ctf_layout_create(struct trace *trace, const struct ctf_metadata *metadata)
{
    struct ctf_layout *layout = arena_alloc(&trace->arena, sizeof(*layout));
    const char *tracer = entry_of(metadata, "tracer_name").text ?: "";
    bool is_sound = layout;

    if (!layout)
        return NULL;
    *layout = (struct ctf_layout){.packet_header = metadata->packet_header,
                                  .identity = metadata->identity,
                                  .trusts_end_times = trusts_end_times(metadata, tracer),
                                  .slot_count = metadata->slot_count + 1,
                                  .trace = trace};

    const struct foreign_description description = {
        .host = entry_of(metadata, "hostname").text ?: entry_of(metadata, "host").text,
        .contexts = read_environment(metadata, &layout->environment),
        .family = strcmp(tracer, "dowse") == 0 ? layout : NULL};
    for (size_t i = 0; is_sound && i < metadata->stream_classes.count; i++)
        is_sound = !metadata->stream_classes.items[i]->is_sound ||
                   add_stream(layout, metadata->stream_classes.items[i],
                              metadata->stream_classes.count == 1);
    for (size_t i = 0; is_sound && i < metadata->event_classes.count; i++) {
        const struct ctf_event_class *class = metadata->event_classes.items[i];

        if (class->stream_class)
            ((struct ctf_stream_layout *)recall(trace, layout, class->stream_class_id))
                ->event_count++;
    }
    for (size_t i = 0; is_sound && i < metadata->event_classes.count; i++)
        is_sound = !metadata->event_classes.items[i]->stream_class ||
                   add_event(layout, metadata->event_classes.items[i], &description);
    return is_sound ? layout : NULL;
}
