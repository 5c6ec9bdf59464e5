#include "trace/ctf/foreign_encoder.h"

#include <stdatomic.h>

#include "trace/ctf/foreign_shape.h"
#include "trace/event.h"
#include "trace/trace.h"

enum scope {
    SCOPE_PAYLOAD,
    SCOPE_SPECIFIC,
    SCOPE_COMMON,
    SCOPE_PACKET,
    SCOPE_COUNT
};

/* What tracers call each, the most fitting first. A name that starts "perf_" is in the payload. */
static const struct {
    enum trace_context context;
    const char *names[4];
} identities[IDENTITY_NONE] = {
    {TRACE_PID, {"vpid", "pid", "perf_pid"}},
    {TRACE_TID, {"vtid", "tid", "perf_tid"}},
    {TRACE_CPU, {"cpu_id", "cpu", "perf_cpu"}},
    {TRACE_EXECNAME, {"procname", "execname", "comm"}},
};

/* Traces may share an event class, and differ in their environments. Each holds a reference. */
struct class_key {
    const bt_event_class *class;
    const bt_trace *trace;
};

struct encoder_class {
    struct class_key key;
    const bt_field_class *scopes[SCOPE_COUNT];
    uint64_t member_counts[SCOPE_COUNT];
    const bt_field_class *identity_fields[IDENTITY_NONE];
    struct wire_event model; /* with what the trace's environment says of all its events */
    const char *execname;    /* likewise; may be NULL */
    unsigned contexts;
    struct shape shape;
};

static const bt_field_class *find_field(const struct encoder_class *class, const char *wanted,
                                        bt_field_class_type family)
{
    bool in_payload = strncmp(wanted, "perf_", strlen("perf_")) == 0;

    for (enum scope scope = in_payload ? SCOPE_PAYLOAD : SCOPE_SPECIFIC; scope < SCOPE_COUNT;
         scope++) {
        for (uint64_t i = 0; i < class->member_counts[scope]; i++) {
            const char *name;
            const bt_field_class *member = foreign_member(class->scopes[scope], i, &name);

            if (strcmp(name, wanted) == 0 &&
                bt_field_class_type_is(bt_field_class_get_type(member), family))
                return member;
        }
    }
    return NULL;
}

static const bt_value *find_entry(const bt_trace *trace, const char *name, bt_value_type type)
{
    const bt_value *value = bt_trace_borrow_environment_entry_value_by_name_const(trace, name);

    return value && bt_value_get_type(value) == type ? value : NULL;
}

static bool find_identity(struct encoder_class *class, enum identity identity)
{
    const char *const *names = identities[identity].names;
    bool is_text = identity == IDENTITY_EXECNAME;

    for (const char *const *name = names; *name; name++) {
        class->identity_fields[identity] = find_field(
            class, *name, is_text ? BT_FIELD_CLASS_TYPE_STRING : BT_FIELD_CLASS_TYPE_INTEGER);
        if (class->identity_fields[identity])
            return true;
    }

    const bt_value *constant = find_entry(
        class->key.trace, names[0], is_text ? BT_VALUE_TYPE_STRING : BT_VALUE_TYPE_SIGNED_INTEGER);
    if (constant && is_text)
        class->execname = bt_value_string_get(constant);
    else if (constant)
        class->model.identities[identity] = (uint32_t)bt_value_integer_signed_get(constant);
    return constant;
}

static void describe_class(struct encoder_class *class)
{
    const bt_event_class *event = class->key.class;
    const bt_stream_class *stream = bt_event_class_borrow_stream_class_const(event);

    class->scopes[SCOPE_PAYLOAD] = bt_event_class_borrow_payload_field_class_const(event);
    class->scopes[SCOPE_SPECIFIC] = bt_event_class_borrow_specific_context_field_class_const(event);
    class->scopes[SCOPE_COMMON] =
        bt_stream_class_borrow_event_common_context_field_class_const(stream);
    class->scopes[SCOPE_PACKET] = bt_stream_class_borrow_packet_context_field_class_const(stream);
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++) {
        class->member_counts[scope] = foreign_member_count(class->scopes[scope]);
        class->shape.part_count += class->member_counts[scope];
    }
    for (enum identity identity = 0; identity < IDENTITY_NONE; identity++)
        if (find_identity(class, identity))
            class->contexts |= identities[identity].context;
    if (bt_stream_class_borrow_default_clock_class_const(stream))
        class->contexts |= TRACE_TIME;
}

/* Only dowse's own events have entries to pair with, and times among their fields. */
static void put_family(struct text *out, struct class_key key)
{
    const bt_value *tracer = find_entry(key.trace, "tracer_name", BT_VALUE_TYPE_STRING);
    const bt_clock_class *clock = bt_stream_class_borrow_default_clock_class_const(
        bt_event_class_borrow_stream_class_const(key.class));
    bool is_ours = tracer && strcmp(bt_value_string_get(tracer), "dowse") == 0;
    int64_t offset = 0;

    if (is_ours && clock && bt_clock_class_cycles_to_ns_from_origin(clock, 0, &offset) != 0)
        bt_current_thread_clear_error();
    wire_put_number(out, is_ours ? (uintptr_t)key.trace : 0);
    wire_put_number(out, (uint64_t)offset);
}

static void put_members(struct text *out, const struct encoder_class *class)
{
    foreign_put_struct(out, class->shape.part_count);
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++) {
        for (uint64_t i = 0; i < class->member_counts[scope]; i++) {
            const char *name;
            const bt_field_class *member = foreign_member(class->scopes[scope], i, &name);
            enum identity identity = 0;

            while (identity < IDENTITY_NONE && class->identity_fields[identity] != member)
                identity++;
            foreign_put_shape(out, name, identity, member);
        }
    }
}

/* The shape is read back, so that events are encoded by just what will decode them. */
static int declare(struct foreign_encoder *encoder, struct encoder_class *class, struct error *err)
{
    struct text *out = &encoder->out;
    const char *name = bt_event_class_get_name(class->key.class);
    const char *title = name ? name : "unnamed";
    size_t start = wire_begin(out, WIRE_CLASS);

    wire_put_string(out, title);
    put_family(out, class->key);
    wire_put_number(out, class->contexts);
    wire_put_number(out, class->member_counts[SCOPE_PAYLOAD]);

    size_t at = out->length;
    put_members(out, class);
    wire_end(out, start);

    size_t size = out->length - at;
    const char *kept = out->failed ? NULL : arena_copy(&encoder->arena, out->data + at, size);
    int rc =
        kept ? wire_shape(&(struct wire_cursor){kept, kept + size}, &encoder->arena, &class->shape)
             : -ENOMEM;
    if (rc == 0)
        return 0;
    out->length = start;
    if (rc == -ENOMEM)
        return error_no_memory(err);
    return error_set(err, rc, "the event %s has fields nested too deeply", title);
}

static int add_class(struct foreign_encoder *encoder, struct class_key key,
                     const struct encoder_class **out, struct error *err)
{
    struct encoder_class *class = arena_alloc(&encoder->arena, sizeof(*class));

    if (!class)
        return error_no_memory(err);
    class->key = key;
    class->model.class = (uint32_t)encoder->classes.count;
    describe_class(class);

    int rc = declare(encoder, class, err);
    if (rc < 0)
        return rc;
    if (map_put(&encoder->classes, &key, sizeof(key), class) < 0)
        return error_no_memory(err);
    bt_event_class_get_ref(key.class);
    bt_trace_get_ref(key.trace);
    *out = class;
    return 0;
}

static inline int find_class(struct foreign_encoder *encoder, struct class_key key,
                             const struct encoder_class **out, struct error *err)
{
    const struct encoder_class **recent =
        &encoder->recent[((uintptr_t)key.class * UINT64_C(0x9e3779b97f4a7c15) >> 32) %
                         ARRAY_LENGTH(encoder->recent)];

    if (!*recent || (*recent)->key.class != key.class || (*recent)->key.trace != key.trace)
        *recent = map_get(&encoder->classes, &key, sizeof(key));
    *out = *recent;
    return *out ? 0 : add_class(encoder, key, out, err);
}

/* Every class of the stream's trace, so that a script may name an event that never happened. */
static int learn_classes(struct foreign_encoder *encoder, const bt_stream *stream,
                         struct error *err)
{
    const bt_trace *trace = bt_stream_borrow_trace_const(stream);
    const bt_trace_class *all = bt_trace_borrow_class_const(trace);
    const bt_value *target = find_entry(trace, EVENT_TARGET_ENTRY, BT_VALUE_TYPE_SIGNED_INTEGER);
    int rc = 0;

    if (target) {
        size_t start = wire_begin(&encoder->out, WIRE_TARGET);

        wire_put_number(&encoder->out, (uint64_t)bt_value_integer_signed_get(target));
        wire_end(&encoder->out, start);
    }
    for (uint64_t i = 0; i < bt_trace_class_get_stream_class_count(all); i++) {
        const bt_stream_class *events = bt_trace_class_borrow_stream_class_by_index_const(all, i);

        for (uint64_t j = 0; rc == 0 && j < bt_stream_class_get_event_class_count(events); j++) {
            struct class_key key = {bt_stream_class_borrow_event_class_by_index_const(events, j),
                                    trace};
            const struct encoder_class *class;

            rc = find_class(encoder, key, &class, err);
        }
    }
    return rc;
}

int foreign_time(const bt_clock_snapshot *snapshot, int64_t *time, struct error *err)
{
    if (bt_clock_snapshot_get_ns_from_origin(snapshot, time) == 0)
        return 0;
    bt_current_thread_clear_error();
    return error_set(err, -ERANGE, "a time does not fit in 64 bits");
}

static const bt_field *scope_of(const bt_event *event, enum scope scope)
{
    if (scope == SCOPE_PAYLOAD)
        return bt_event_borrow_payload_field_const(event);
    if (scope == SCOPE_SPECIFIC)
        return bt_event_borrow_specific_context_field_const(event);
    if (scope == SCOPE_COMMON)
        return bt_event_borrow_common_context_field_const(event);
    return bt_packet_borrow_context_field_const(bt_event_borrow_packet_const(event));
}

/* Completes `head`, which belongs at `body`, from the values that are put. */
static void put_scopes(struct text *out, const struct encoder_class *class, const bt_event *event,
                       size_t body, struct wire_event *head)
{
    const struct shape *member = class->shape.parts;

    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++) {
        const bt_field *fields = NULL;

        for (uint64_t i = 0; i < class->member_counts[scope]; i++, member++) {
            size_t at = out->length;

            if (wire_is_omitted(head->omitted, (uint64_t)(member - class->shape.parts)))
                continue;
            if (!fields)
                fields = scope_of(event, scope);
            foreign_put_value(out, member,
                              bt_field_structure_borrow_member_field_by_index_const(fields, i));
            if (member->identity == IDENTITY_EXECNAME)
                head->identities[IDENTITY_EXECNAME] = (uint32_t)(at - body);
            else if (member->identity != IDENTITY_NONE && !out->failed)
                memcpy(&head->identities[member->identity], out->data + at, sizeof(uint32_t));
        }
    }
    if (class->execname) {
        head->identities[IDENTITY_EXECNAME] = (uint32_t)(out->length - body);
        wire_put_string(out, class->execname);
    }
}

static int put_event(struct foreign_encoder *encoder, const bt_message *message, uint32_t file,
                     struct error *err)
{
    const bt_event *event = bt_message_event_borrow_event_const(message);
    struct class_key key = {bt_event_borrow_class_const(event),
                            bt_stream_borrow_trace_const(bt_event_borrow_stream_const(event))};
    struct text *out = &encoder->out;
    const struct encoder_class *class;
    int rc = find_class(encoder, key, &class, err);

    if (rc < 0)
        return rc;

    struct wire_event head = class->model;
    head.file = file;
    if (encoder->wishes && head.class < WIRE_WISHES)
        head.omitted =
            atomic_load_explicit(&encoder->wishes->omitted[head.class], memory_order_relaxed);
    if (class->contexts & TRACE_TIME)
        rc = foreign_time(bt_message_event_borrow_default_clock_snapshot_const(message), &head.time,
                          err);
    if (rc < 0)
        return rc;

    size_t start = wire_begin(out, WIRE_EVENT);
    size_t body = out->length;
    text_extend(out, sizeof(head));
    put_scopes(out, class, event, body, &head);
    wire_end(out, start);
    if (!out->failed)
        memcpy(out->data + body, &head, sizeof(head));
    return 0;
}

bool foreign_is_loss(const bt_message *message)
{
    return bt_message_get_type(message) &
           (BT_MESSAGE_TYPE_DISCARDED_EVENTS | BT_MESSAGE_TYPE_DISCARDED_PACKETS);
}

static void put_loss(struct text *out, const bt_message *message, uint32_t file)
{
    bool of_events = bt_message_get_type(message) == BT_MESSAGE_TYPE_DISCARDED_EVENTS;
    uint64_t count;
    bool is_exact = (of_events ? bt_message_discarded_events_get_count(message, &count)
                               : bt_message_discarded_packets_get_count(message, &count)) ==
                    BT_PROPERTY_AVAILABILITY_AVAILABLE;
    size_t start = wire_begin(out, WIRE_LOSS);

    if (!is_exact)
        count = 1;
    wire_put_number(out, file);
    wire_put_number(out, of_events ? count : 0);
    wire_put_number(out, of_events ? 0 : count);
    wire_put_number(out, !is_exact);
    wire_end(out, start);
}

int foreign_encode(struct foreign_encoder *encoder, const bt_message *message, uint32_t file,
                   struct error *err)
{
    bt_message_type type = bt_message_get_type(message);
    int rc = 0;

    if (type == BT_MESSAGE_TYPE_EVENT)
        rc = put_event(encoder, message, file, err);
    else if (type == BT_MESSAGE_TYPE_STREAM_BEGINNING)
        rc = learn_classes(encoder, bt_message_stream_beginning_borrow_stream_const(message), err);
    else if (foreign_is_loss(message))
        put_loss(&encoder->out, message, file);
    return rc == 0 && encoder->out.failed ? error_no_memory(err) : rc;
}

void foreign_encoder_release(struct foreign_encoder *encoder)
{
    size_t cursor = 0;

    for (struct encoder_class *class; (class = map_next(&encoder->classes, &cursor));) {
        bt_event_class_put_ref(class->key.class);
        bt_trace_put_ref(class->key.trace);
    }
    map_release(&encoder->classes);
    arena_release(&encoder->arena);
    text_release(&encoder->out);
}
