#include "trace/ctf/stream.h"

static const struct ctf_cursor *cursor_of(const struct ctf_stream *stream,
                                          const struct ctf_member *member)
{
    return member->is_in_packet ? &stream->packets.context : &stream->packets.cursor;
}

/* Reads a field of the current event again. It cannot fail, since the event has been passed. */
static void view_member(struct ctf_stream *stream, const struct ctf_member *member,
                        trace_visitor *visit, void *context)
{
    struct ctf_cursor cursor = *cursor_of(stream, member);

    cursor.at = stream->packets.marks.items[member->mark] + member->word.offset;
    cursor.roles = NULL;
    cursor.empty_elements = 0;
    cursor.viewer = &stream->viewer;
    stream->viewer.visit = visit;
    stream->viewer.context = context;
    ctf_decode(&cursor, member->field, member->field->shape.name);
}

static inline uint64_t read_word(const struct ctf_stream *stream, const struct ctf_member *member)
{
    return ctf_read_word(cursor_of(stream, member), stream->packets.marks.items[member->mark],
                         &member->word);
}

/* Stores a field as a value of `type`, whatever its form. */
__attribute__((noinline)) static void load_any(struct ctf_stream *stream,
                                               const struct ctf_member *member,
                                               const struct type *type, uint8_t *to)
{
    const struct ctf_field *field = member->field;
    struct shape_loader loader;

    if (field->shape.kind == SHAPE_STRING && field->unit == 1 && field->fixed_size != CTF_VARIES) {
        const struct ctf_cursor *cursor = cursor_of(stream, member);
        uint64_t at = stream->packets.marks.items[member->mark] + member->word.offset;
        const uint8_t *from = cursor->bytes + (at / 8 - cursor->origin);
        size_t size = field->shape.length < type->size ? field->shape.length : type->size - 1;

        /* A name mostly repeats, and a wide load of bytes that were just stored would stall. */
        if (to[size] || memcmp(to, from, size) != 0) {
            memcpy(to, from, size);
            to[size] = '\0';
        }
        return;
    }
    shape_load_begin(&loader, type, to);
    view_member(stream, member, shape_load_item, &loader);
}

__attribute__((noinline)) static void list_loads(const struct ctf_event_layout *event)
{
    const struct trace_class *class = event->class;
    struct ctf_loads *loads = event->loads;

    loads->is_made = true;
    loads->unread = class->unread;
    loads->count = 0;
    for (size_t i = 0; i < event->member_count; i++) {
        const struct type_member *place = &class->payload->members[i];

        if (i >= 64 || !(class->unread >> i & 1))
            loads->items[loads->count++] =
                (struct ctf_load){.member = event->members[i],
                                  .type = place->type,
                                  .size = event->members[i].word.mask ? place->type->size : 0,
                                  .to = place->bit_offset / 8};
    }
}

static const uint8_t *load(struct trace_source *source, uint8_t *buffer)
{
    struct ctf_stream *stream = (struct ctf_stream *)source;
    const struct ctf_loads *loads = stream->event->loads;

    if (!loads->is_made || loads->unread != source->event.class->unread)
        list_loads(stream->event);
    for (const struct ctf_load *one = loads->items; one < loads->items + loads->count; one++) {
        uint64_t value = one->size ? read_word(stream, &one->member) : 0;

        if (one->size == sizeof(uint64_t))
            memcpy(buffer + one->to, &value, sizeof(uint64_t));
        else if (one->size == sizeof(uint32_t))
            memcpy(buffer + one->to, &value, sizeof(uint32_t));
        else if (one->size == sizeof(uint16_t))
            memcpy(buffer + one->to, &value, sizeof(uint16_t));
        else if (one->size)
            buffer[one->to] = (uint8_t)value;
        else
            load_any(stream, &one->member, one->type, buffer + one->to);
    }
    return buffer;
}

static void visit(struct trace_source *source, trace_visitor *visitor, void *context)
{
    struct ctf_stream *stream = (struct ctf_stream *)source;
    const struct ctf_event_layout *event = stream->event;

    for (size_t i = 0; i < event->member_count; i++)
        if (foreign_shows((const struct foreign_class *)event->class, i))
            view_member(stream, &event->members[i], visitor, context);
}

static inline void read_identity(struct ctf_stream *stream, enum identity identity, uint32_t *to)
{
    static const struct type type = {.kind = TYPE_INTEGER, .size = sizeof(*to)};
    const struct ctf_member *member = stream->event->identities[identity];

    if (member && member->word.mask)
        *to = (uint32_t)read_word(stream, member);
    else if (member)
        load_any(stream, member, &type, (uint8_t *)to);
}

static void identify(struct trace_source *source)
{
    struct ctf_stream *stream = (struct ctf_stream *)source;
    const struct trace_event *environment = &stream->packets.current.file->layout->environment;
    const struct ctf_member *name = stream->event->identities[IDENTITY_EXECNAME];
    static const struct type name_type = {.kind = TYPE_STRING, .size = sizeof(stream->execname)};

    source->event.pid = environment->pid;
    source->event.tid = environment->tid;
    source->event.cpu = environment->cpu;
    source->event.execname = environment->execname;
    read_identity(stream, IDENTITY_PID, &source->event.pid);
    read_identity(stream, IDENTITY_TID, &source->event.tid);
    read_identity(stream, IDENTITY_CPU, &source->event.cpu);
    if (name && !stream->event->class->is_execname_unread) {
        load_any(stream, name, &name_type, (uint8_t *)stream->execname);
        source->event.execname = stream->execname;
    }
}

/* Returns false if the header does not have the usual form, or is not all in the window. */
static inline bool pass_usual_header(struct ctf_packets *packets,
                                     const struct ctf_usual_header *usual, uint64_t *id)
{
    struct ctf_cursor *cursor = &packets->cursor;
    uint64_t *clock = &packets->roles.values[CTF_CLOCK];

    if (!usual->alignment || !ctf_reach(cursor, usual->alignment, usual->size))
        return false;

    uint64_t at = cursor->at;
    uint64_t selector = ctf_read_word(cursor, at, &usual->selector);
    if (!shape_label_covers(&usual->selected, selector))
        return false;
    *id = ctf_bits_at(cursor, at + usual->id.offset) & usual->id.mask;
    *clock =
        ctf_advance_clock(*clock, ctf_bits_at(cursor, at + usual->clock.offset), usual->clock.mask);
    cursor->slots[usual->selector_slot] = selector;
    cursor->at = at + usual->size;
    return true;
}

static bool fail(struct ctf_packets *packets, const char *fault)
{
    packets->cursor.fault = fault;
    return false;
}

/* The class of the event whose header is at the cursor, or NULL. */
static inline const struct ctf_event_layout *pass_header(struct ctf_packets *packets)
{
    const struct ctf_stream_layout *layout = packets->current.stream;
    const struct ctf_event_layout *event;
    bool has_id = layout->usual.id.mask;
    uint64_t id;

    if (!pass_usual_header(packets, &layout->usual, &id)) {
        packets->roles.seen = 0;
        packets->roles.values[CTF_EVENT_CLASS_ID] = 0;
        if (!ctf_decode(&packets->cursor, layout->class->event_header, NULL))
            return NULL;
        has_id = packets->roles.seen & 1U << CTF_EVENT_CLASS_ID;
        id = packets->roles.values[CTF_EVENT_CLASS_ID];
    }
    if (id < layout->id_count && layout->by_id[id])
        return layout->by_id[id];
    event = has_id ? ctf_find_event(packets->current.file->layout, layout, id) : layout->only_event;
    if (!event)
        fail(packets, "the metadata lacks the event there");
    return event;
}

static inline bool pass_event(struct ctf_stream *stream)
{
    struct ctf_packets *packets = &stream->packets;
    const struct ctf_stream_layout *layout = packets->current.stream;
    const struct ctf_clock *clock = layout->class->clock;
    uint64_t start = packets->cursor.at;
    const struct ctf_event_layout *event = pass_header(packets);
    int64_t time = 0;

    if (!event)
        return false;
    if (clock && !ctf_clock_time(clock, packets->roles.values[CTF_CLOCK], &time))
        return fail(packets, "an event's time does not fit in 64 bits of nanoseconds");
    if (time < packets->time)
        return fail(packets, "an event is earlier than the one before it");
    if (time > packets->current.end)
        return fail(packets, "an event is later than the end of its packet");
    if (!ctf_pass_segments(&packets->cursor, event->segments,
                           packets->marks.items + layout->packet_context.count))
        return false;
    if (packets->cursor.at == start)
        return fail(packets, "an event takes no room");
    stream->event = event;
    stream->base.event.class = event->class;
    stream->base.event.time = packets->time = time;
    return true;
}

static int next(struct trace_source *source, struct error *err)
{
    struct ctf_stream *stream = (struct ctf_stream *)source;
    struct ctf_packets *packets = &stream->packets;

    for (;;) {
        while (packets->cursor.at == packets->current.content_end)
            if (!ctf_packets_next(packets, err))
                return 0;

        uint64_t start = packets->cursor.at;
        uint64_t clock = packets->roles.values[CTF_CLOCK];
        packets->cursor.empty_elements = 0;
        if (pass_event(stream))
            return 1;
        packets->roles.values[CTF_CLOCK] = clock;
        ctf_packets_recover(packets, start, err);
    }
}

static void destroy(struct trace_source *source)
{
    struct ctf_stream *stream = (struct ctf_stream *)source;

    ctf_packets_release(&stream->packets);
    ctf_viewer_release(&stream->viewer);
}

struct ctf_stream *ctf_stream_create(struct trace *trace)
{
    static const struct trace_source_operations operations = {
        .next = next, .identify = identify, .load = load, .visit = visit, .destroy = destroy};
    struct ctf_stream *stream = arena_alloc(&trace->arena, sizeof(*stream));

    if (!stream)
        return NULL;
    stream->base.operations = &operations;
    ctf_packets_init(&stream->packets, trace);
    return trace_add_source(trace, &stream->base) < 0 ? NULL : stream;
}
