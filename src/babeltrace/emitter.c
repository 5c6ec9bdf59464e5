#include "babeltrace/emitter.h"

#include <string.h>

#include "base/text.h"
#include "session/api/private.h"

enum {
    SECOND = 1000000000
};

/* As in struct event_thread, from its CPU on. */
static const struct recorded_field context_fields[] = {
    {"cpu_id", EVENT_UNSIGNED, 4, 0},
    {"pid", EVENT_UNSIGNED, 4, 0},
    {"tid", EVENT_UNSIGNED, 4, 0},
    {"procname", EVENT_STRING, 0, 0},
};

static bt_field_class *create_sequence(bt_trace_class *owner, bt_field_class *element)
{
#if HAVE_BABELTRACE_2_1
    if (bt_trace_class_get_graph_mip_version(owner) > 0)
        return bt_field_class_array_dynamic_without_length_field_location_create(owner, element);
#endif
    return bt_field_class_array_dynamic_create(owner, element, NULL);
}

static bt_field_class *class_of_field(bt_trace_class *owner, const struct recorded_field *field)
{
    bt_field_class *class;

    if (field->count) {
        bt_field_class *element =
            class_of_field(owner, &(struct recorded_field){NULL, field->kind, field->size, 0});

        if (!element)
            return NULL;
        class = field->count == EVENT_SEQUENCE
                    ? create_sequence(owner, element)
                    : bt_field_class_array_static_create(owner, element, field->count);
        bt_field_class_put_ref(element);
        return class;
    }
    if (field->kind == EVENT_STRING)
        return bt_field_class_string_create(owner);
    if (field->kind == EVENT_REAL)
        return field->size == sizeof(float) ? bt_field_class_real_single_precision_create(owner)
                                            : bt_field_class_real_double_precision_create(owner);
    class = field->kind == EVENT_SIGNED ? bt_field_class_integer_signed_create(owner)
                                        : bt_field_class_integer_unsigned_create(owner);
    if (class)
        bt_field_class_integer_set_field_value_range(class, 8 * field->size);
    if (class && field->kind == EVENT_POINTER)
        bt_field_class_integer_set_preferred_display_base(
            class, BT_FIELD_CLASS_INTEGER_PREFERRED_DISPLAY_BASE_HEXADECIMAL);
    return class;
}

static bt_field_class *class_of_fields(bt_trace_class *owner, const struct recorded_field *fields,
                                       size_t count)
{
    bt_field_class *structure = bt_field_class_structure_create(owner);

    for (size_t i = 0; structure && i < count; i++) {
        bt_field_class *member = class_of_field(owner, &fields[i]);

        if (!member ||
            bt_field_class_structure_append_member(structure, fields[i].name, member) != 0)
            BT_FIELD_CLASS_PUT_REF_AND_RESET(structure);
        bt_field_class_put_ref(member);
    }
    return structure;
}

static bool shape_stream(struct emitter *emitter)
{
    int64_t offset = dowse_private_clock_offset(&emitter->latest);
    int64_t nanoseconds = (offset % SECOND + SECOND) % SECOND;
    bt_clock_class *clock = bt_clock_class_create(emitter->component);
    bt_field_class *context =
        class_of_fields(emitter->trace_class, context_fields, ARRAY_LENGTH(context_fields));
    bool shaped = clock && context && bt_clock_class_set_name(clock, "monotonic") == 0;

    if (shaped) {
        bt_clock_class_set_offset(clock, (offset - nanoseconds) / SECOND, (uint64_t)nanoseconds);
        shaped = bt_stream_class_set_default_clock_class(emitter->stream_class, clock) == 0 &&
                 bt_stream_class_set_event_common_context_field_class(emitter->stream_class,
                                                                      context) == 0;
    }
    if (shaped) {
        bt_stream_class_set_supports_packets(emitter->stream_class, BT_TRUE, BT_TRUE, BT_TRUE);
        bt_stream_class_set_supports_discarded_events(emitter->stream_class, BT_TRUE, BT_TRUE);
    }
    emitter->flushed = emitter->latest;
    bt_field_class_put_ref(context);
    bt_clock_class_put_ref(clock);
    return shaped;
}

static int begin(struct event_sink *sink, int target)
{
    struct emitter *emitter = (struct emitter *)sink;

    emitter->trace_class = bt_trace_class_create(emitter->component);
    if (emitter->trace_class)
        emitter->stream_class = bt_stream_class_create(emitter->trace_class);
    if (!emitter->stream_class || !shape_stream(emitter))
        return -ENOMEM;

    bt_trace *trace = bt_trace_create(emitter->trace_class);
    if (trace && bt_trace_set_environment_entry_string(trace, "tracer_name", "dowse") == 0 &&
        bt_trace_set_environment_entry_integer(trace, EVENT_TARGET_ENTRY, target) == 0)
        emitter->stream = bt_stream_create(emitter->stream_class, trace);
    bt_trace_put_ref(trace);
    if (!emitter->stream)
        return -ENOMEM;
    return queue_add(&emitter->queue,
                     bt_message_stream_beginning_create(emitter->iterator, emitter->stream));
}

static int declare(struct event_sink *sink, const struct event_class *class)
{
    struct emitter *emitter = (struct emitter *)sink;
    const struct probe *probe = class->probe;
    bt_event_class *made = bt_event_class_create(emitter->stream_class);
    bt_field_class *payload =
        class_of_fields(emitter->trace_class, class->fields, class->field_count);
    struct text name = {0};

    text_printf(&name, "%s:%s:%s:%s", probe->provider, probe->module, probe->function, probe->name);

    bool declared = made && payload && !name.failed &&
                    bt_event_class_set_name(made, text_string(&name)) == 0 &&
                    bt_event_class_set_payload_field_class(made, payload) == 0;
    text_release(&name);
    bt_field_class_put_ref(payload);
    bt_event_class_put_ref(made);
    return declared ? 0 : -ENOMEM;
}

/* Where the next value of an event goes. */
struct filling {
    bt_field *structure;
    uint64_t member;
    bt_field *array; /* NULL outside one */
    uint64_t element;
    bool failed;
};

static void fill_field(void *context, const struct trace_item *item)
{
    struct filling *filling = context;

    if (item->kind == TRACE_ITEM_ARRAY_END || filling->failed) {
        filling->array = NULL;
        return;
    }

    bt_field *field =
        filling->array
            ? bt_field_array_borrow_element_field_by_index(filling->array, filling->element++)
            : bt_field_structure_borrow_member_field_by_index(filling->structure,
                                                              filling->member++);
    if (item->kind == TRACE_ITEM_ARRAY) {
        filling->array = field;
        filling->element = 0;
        if (bt_field_get_class_type(field) != BT_FIELD_CLASS_TYPE_STATIC_ARRAY)
            filling->failed |= bt_field_array_dynamic_set_length(field, item->size) != 0;
    } else if (item->kind == TRACE_ITEM_STRING) {
        filling->failed |= bt_field_string_set_value(field, item->text) != 0;
    } else if (item->kind == TRACE_ITEM_FLOAT) {
        bt_field_real_single_precision_set_value(field, (float)item->real);
    } else if (item->kind == TRACE_ITEM_DOUBLE) {
        bt_field_real_double_precision_set_value(field, item->real);
    } else if (item->kind == TRACE_ITEM_SIGNED) {
        bt_field_integer_signed_set_value(field, (int64_t)item->integer);
    } else {
        bt_field_integer_unsigned_set_value(field, item->integer);
    }
}

static bool fill(bt_field *structure, const struct recorded_field *fields, size_t count,
                 const void *values)
{
    struct filling filling = {.structure = structure};

    dowse_private_visit_fields(fields, count, values, fill_field, &filling);
    return !filling.failed;
}

static uint64_t advance_clock(struct emitter *emitter, uint64_t time)
{
    if (time > emitter->latest)
        emitter->latest = time;
    return emitter->latest;
}

static int write_event(struct event_sink *sink, const struct recorded_event *event)
{
    struct emitter *emitter = (struct emitter *)sink;

    if (!emitter->packet && !(emitter->packet = bt_packet_create(emitter->stream)))
        return -ENOMEM;

    bt_message *message = bt_message_event_create_with_packet_and_default_clock_snapshot(
        emitter->iterator,
        bt_stream_class_borrow_event_class_by_index(emitter->stream_class, event->class->id),
        emitter->packet, advance_clock(emitter, event->time));
    bt_event *made = message ? bt_message_event_borrow_event(message) : NULL;

    if (made && (!fill(bt_event_borrow_common_context_field(made), context_fields,
                       ARRAY_LENGTH(context_fields),
                       (const char *)&event->thread + offsetof(struct event_thread, cpu)) ||
                 !fill(bt_event_borrow_payload_field(made), event->class->fields,
                       event->class->field_count, event->payload)))
        BT_MESSAGE_PUT_REF_AND_RESET(message);
    return queue_add(&emitter->events, message);
}

static int discard(struct event_sink *sink, uint64_t count)
{
    ((struct emitter *)sink)->discarded += count;
    return 0;
}

/* From the last flush to `end`. Takes the packet; NULL stands for one that could not be made. */
static void add_packet(struct emitter *emitter, bt_packet *packet, struct queue *events,
                       uint64_t end)
{
    struct queue *queue = &emitter->queue;
    const bt_message *event;

    if (!packet) {
        queue->failed = true;
        return;
    }
    queue_add(queue, bt_message_packet_beginning_create_with_default_clock_snapshot(
                         emitter->iterator, packet, emitter->flushed));
    while (queue_take(events, &event, 1))
        queue_add(queue, event);
    queue_add(queue, bt_message_packet_end_create_with_default_clock_snapshot(emitter->iterator,
                                                                              packet, end));
    bt_packet_put_ref(packet);
}

/* An empty packet first gives the loss a time and a count to start from. */
static void add_loss(struct emitter *emitter)
{
    bt_message *message = bt_message_discarded_events_create_with_default_clock_snapshots(
        emitter->iterator, emitter->stream, emitter->flushed, emitter->latest);

    if (message)
        bt_message_discarded_events_set_count(message, emitter->discarded);
    add_packet(emitter, bt_packet_create(emitter->stream), &(struct queue){0}, emitter->flushed);
    queue_add(&emitter->queue, message);
}

static int flush(struct event_sink *sink)
{
    struct emitter *emitter = (struct emitter *)sink;

    if (!emitter->packet && !emitter->discarded)
        return 0;
    if (emitter->discarded)
        add_loss(emitter);
    add_packet(emitter, emitter->packet ?: bt_packet_create(emitter->stream), &emitter->events,
               emitter->latest);
    emitter->packet = NULL;
    emitter->discarded = 0;
    emitter->flushed = emitter->latest;
    return emitter->queue.failed ? -ENOMEM : 0;
}

static int end(struct event_sink *sink)
{
    struct emitter *emitter = (struct emitter *)sink;

    return flush(sink)
               ?: queue_add(&emitter->queue,
                            bt_message_stream_end_create(emitter->iterator, emitter->stream));
}

void emitter_init(struct emitter *emitter, bt_self_component *component,
                  bt_self_message_iterator *iterator)
{
    static const struct event_sink_operations operations = {
        .begin = begin,
        .declare = declare,
        .write = write_event,
        .discard = discard,
        .flush = flush,
        .end = end,
    };

    *emitter =
        (struct emitter){.base = {&operations}, .component = component, .iterator = iterator};
}

void emitter_add_inactivity(struct emitter *emitter, uint64_t time)
{
    emitter->flushed = advance_clock(emitter, time);
    queue_add(&emitter->queue,
              bt_message_message_iterator_inactivity_create(
                  emitter->iterator,
                  bt_stream_class_borrow_default_clock_class_const(emitter->stream_class),
                  emitter->flushed));
}

void emitter_release(struct emitter *emitter)
{
    queue_release(&emitter->queue);
    queue_release(&emitter->events);
    bt_packet_put_ref(emitter->packet);
    bt_stream_put_ref(emitter->stream);
    bt_stream_class_put_ref(emitter->stream_class);
    bt_trace_class_put_ref(emitter->trace_class);
    *emitter = (struct emitter){0};
}
