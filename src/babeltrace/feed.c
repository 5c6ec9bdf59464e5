#include "babeltrace/feed.h"

#include "babeltrace/fields.h"
#include "session/api/private.h"

static struct feed *feed_of(struct trace_source *source)
{
    return (struct feed *)((char *)source - offsetof(struct feed, source));
}

/* The current event's field for one of its class's members. */
static const bt_field *field_of(const struct feed *feed, size_t member)
{
    const bt_event *event = bt_message_event_borrow_event_const(feed->current);
    enum event_scope scope = 0;

    while (member >= feed->class->member_counts[scope])
        member -= feed->class->member_counts[scope++];

    const bt_field *fields =
        scope == SCOPE_PAYLOAD    ? bt_event_borrow_payload_field_const(event)
        : scope == SCOPE_SPECIFIC ? bt_event_borrow_specific_context_field_const(event)
        : scope == SCOPE_COMMON
            ? bt_event_borrow_common_context_field_const(event)
            : bt_packet_borrow_context_field_const(bt_event_borrow_packet_const(event));
    return bt_field_structure_borrow_member_field_by_index_const(fields, member);
}

static void view_member(struct feed *feed, size_t member, trace_visitor *visit, void *context)
{
    const struct shape *shape = feed->class->declared->members.parts[member];

    fields_view(&(struct field_viewer){visit, context, &feed->scratch}, field_of(feed, member),
                shape, shape->name);
}

static const uint8_t *load(struct trace_source *source, uint8_t *buffer)
{
    const struct trace_class *class = source->event.class;
    struct shape_loader loader;

    for (size_t i = 0; i < class->payload->count; i++) {
        const struct type_member *member = &class->payload->members[i];

        if (i < 64 && class->unread >> i & 1)
            continue;
        dowse_private_load_begin(&loader, member->type, buffer + member->bit_offset / 8);
        view_member(feed_of(source), i, dowse_private_load_item, &loader);
    }
    return buffer;
}

static void visit(struct trace_source *source, trace_visitor *visitor, void *context)
{
    const struct foreign_class *class = feed_of(source)->class->declared;

    for (size_t i = 0; i < class->members.part_count; i++)
        if (foreign_shows(class, i))
            view_member(feed_of(source), i, visitor, context);
}

static void identify(struct trace_source *source)
{
    const struct feed *feed = feed_of(source);
    const struct foreign_class *class = feed->class->declared;
    uint32_t *const numbers[] = {&source->event.pid, &source->event.tid, &source->event.cpu};

    for (enum identity identity = 0; identity < IDENTITY_COUNT; identity++) {
        size_t member = class->identities[identity];

        if (member == FOREIGN_NO_MEMBER)
            continue;
        if (identity == IDENTITY_EXECNAME)
            source->event.execname = bt_field_string_get_value(field_of(feed, member));
        else
            *numbers[identity] =
                (uint32_t)fields_number(field_of(feed, member), class->members.parts[member]);
    }
}

static int enter_event(struct feed *feed, struct error *err)
{
    struct trace_event *event = &feed->source.event;
    int rc = classes_find(&feed->classes, bt_message_event_borrow_event_const(feed->current),
                          &feed->class, err);

    if (rc < 0)
        return rc;
    *event = feed->class->environment;
    event->class = &feed->class->declared->base;
    if (event->class->contexts & TRACE_TIME &&
        bt_clock_snapshot_get_ns_from_origin(
            bt_message_event_borrow_default_clock_snapshot_const(feed->current), &event->time) !=
            0) {
        bt_current_thread_clear_error();
        return error_set(err, -ERANGE, "a time does not fit in 64 bits");
    }
    return 1;
}

static void count_loss(struct trace_losses *losses, const bt_message *message)
{
    bool of_events = bt_message_get_type(message) == BT_MESSAGE_TYPE_DISCARDED_EVENTS;
    uint64_t count;
    bool is_exact = (of_events ? bt_message_discarded_events_get_count(message, &count)
                               : bt_message_discarded_packets_get_count(message, &count)) ==
                    BT_PROPERTY_AVAILABILITY_AVAILABLE;

    *(of_events ? &losses->events : &losses->packets) += is_exact ? count : 1;
    losses->is_inexact |= !is_exact;
}

/* Returns 1 for an event. */
static int read_message(struct feed *feed, struct error *err)
{
    switch (bt_message_get_type(feed->current)) {
    case BT_MESSAGE_TYPE_EVENT:
        return enter_event(feed, err);
    case BT_MESSAGE_TYPE_STREAM_BEGINNING:
        return classes_learn(&feed->classes,
                             bt_message_stream_beginning_borrow_stream_const(feed->current), err);
    case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
    case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
        count_loss(&feed->classes.trace->losses, feed->current);
        return 0;
    default:
        return 0;
    }
}

static int next(struct trace_source *source, struct error *err)
{
    struct feed *feed = feed_of(source);

    for (;;) {
        if (feed->current && feed->retire)
            feed->retire(feed->context, feed->current);
        else
            bt_message_put_ref(feed->current);
        feed->current = NULL;
        while (feed->next == feed->count) {
            int rc = feed->pull(feed->context, &feed->messages, &feed->count, err);

            feed->next = 0;
            if (rc <= 0) {
                feed->count = 0;
                return rc;
            }
        }
        feed->current = feed->messages[feed->next++];

        int rc = read_message(feed, err);
        if (rc != 0)
            return rc;
    }
}

static void destroy(struct trace_source *source)
{
    struct feed *feed = feed_of(source);

    BT_MESSAGE_PUT_REF_AND_RESET(feed->current);
    while (feed->next < feed->count)
        bt_message_put_ref(feed->messages[feed->next++]);
    classes_release(&feed->classes);
    text_release(&feed->scratch);
}

int feed_start(struct feed *feed, struct dowse *dowse)
{
    static const struct trace_source_operations operations = {
        .next = next, .identify = identify, .load = load, .visit = visit, .destroy = destroy};

    feed->source.operations = &operations;
    return dowse_private_add_source(dowse, &feed->source, &feed->classes.trace);
}
