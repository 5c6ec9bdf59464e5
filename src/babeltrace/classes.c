#include "babeltrace/classes.h"

#include "babeltrace/fields.h"
#include "session/api/private.h"

static const bt_value *find_entry(const bt_trace *trace, const char *name, bt_value_type type)
{
    const bt_value *value = bt_trace_borrow_environment_entry_value_by_name_const(trace, name);

    return value && bt_value_get_type(value) == type ? value : NULL;
}

/* Returns the contexts that the environment gives. */
static unsigned read_environment(const bt_trace *trace, struct trace_event *out)
{
    static const char *const names[IDENTITY_COUNT] = {IDENTITY_ENTRIES};
    uint32_t *const numbers[] = {&out->pid, &out->tid, &out->cpu};
    const bt_value *name = find_entry(trace, names[IDENTITY_EXECNAME], BT_VALUE_TYPE_STRING);
    unsigned contexts = name ? TRACE_EXECNAME : 0;

    out->execname = name ? bt_value_string_get(name) : "";
    for (enum identity identity = 0; identity < IDENTITY_EXECNAME; identity++) {
        const bt_value *number = find_entry(trace, names[identity], BT_VALUE_TYPE_SIGNED_INTEGER);

        if (number) {
            *numbers[identity] = (uint32_t)bt_value_integer_signed_get(number);
            contexts |= identity_context(identity);
        }
    }
    return contexts;
}

static int list_members(struct known_class *class, struct arena *arena, struct shape *out)
{
    const bt_event_class *event = class->key.class;
    const bt_stream_class *stream = bt_event_class_borrow_stream_class_const(event);
    const bt_field_class *const scopes[SCOPE_COUNT] = {
        bt_event_class_borrow_payload_field_class_const(event),
        bt_event_class_borrow_specific_context_field_class_const(event),
        bt_stream_class_borrow_event_common_context_field_class_const(stream),
        bt_stream_class_borrow_packet_context_field_class_const(stream)};
    struct shape *shapes[SCOPE_COUNT] = {0};
    size_t count = 0;

    for (enum event_scope scope = 0; scope < SCOPE_COUNT; scope++) {
        int rc = scopes[scope] ? fields_shape(scopes[scope], arena, &shapes[scope]) : 0;

        if (rc < 0)
            return rc;
        count += class->member_counts[scope] = shapes[scope] ? shapes[scope]->part_count : 0;
    }
    *out = (struct shape){.kind = SHAPE_STRUCT,
                          .parts = arena_array(arena, count + 1, sizeof(struct shape *))};
    for (enum event_scope scope = 0; out->parts && scope < SCOPE_COUNT; scope++)
        for (size_t i = 0; shapes[scope] && i < shapes[scope]->part_count; i++)
            out->parts[out->part_count++] = shapes[scope]->parts[i];
    return out->parts ? 0 : -ENOMEM;
}

/* Only dowse's own events have entries to pair with, and times among their fields. */
static void describe_clock(struct class_key key, struct foreign_description *description)
{
    const bt_value *tracer = find_entry(key.trace, "tracer_name", BT_VALUE_TYPE_STRING);
    const bt_clock_class *clock = bt_stream_class_borrow_default_clock_class_const(
        bt_event_class_borrow_stream_class_const(key.class));

    if (tracer && strcmp(bt_value_string_get(tracer), "dowse") == 0)
        description->family = key.trace;
    if (clock)
        description->contexts |= TRACE_TIME;
    if (clock && description->family &&
        bt_clock_class_cycles_to_ns_from_origin(clock, 0, &description->clock_offset) != 0)
        bt_current_thread_clear_error();
}

static int add_class(struct classes *classes, struct class_key key, const struct known_class **out,
                     struct error *err)
{
    struct arena *arena = &classes->trace->arena;
    struct known_class *class = arena_alloc(arena, sizeof(*class));
    const char *name = bt_event_class_get_name(key.class);
    const bt_value *host = find_entry(key.trace, "hostname", BT_VALUE_TYPE_STRING);
    struct foreign_description description = {.title = arena_strdup(arena, name ?: "unnamed")};

    if (!class || !description.title)
        return error_no_memory(err);
    class->key = key;
    description.host = host ? arena_strdup(arena, bt_value_string_get(host)) : NULL;
    description.contexts = read_environment(key.trace, &class->environment);
    describe_clock(key, &description);

    int rc = list_members(class, arena, &description.members);
    if (rc == -E2BIG)
        return error_set(err, rc, "the event %s has fields nested too deeply", description.title);
    description.numbered = class->member_counts[SCOPE_PAYLOAD];
    if (rc < 0 || !(class->declared = dowse_private_declare(classes->trace, &description)) ||
        map_put(&classes->all, &key, sizeof(key), class) < 0)
        return error_no_memory(err);
    bt_event_class_get_ref(key.class);
    bt_trace_get_ref(key.trace);
    *out = class;
    return 0;
}

static int find_class(struct classes *classes, struct class_key key, const struct known_class **out,
                      struct error *err)
{
    const struct known_class **recent =
        &classes->recent[((uintptr_t)key.class * UINT64_C(0x9e3779b97f4a7c15) >> 32) %
                         ARRAY_LENGTH(classes->recent)];

    if (!*recent || (*recent)->key.class != key.class || (*recent)->key.trace != key.trace)
        *recent = map_get(&classes->all, &key, sizeof(key));
    *out = *recent;
    return *out ? 0 : add_class(classes, key, out, err);
}

int classes_find(struct classes *classes, const bt_event *event, const struct known_class **out,
                 struct error *err)
{
    struct class_key key = {bt_event_borrow_class_const(event),
                            bt_stream_borrow_trace_const(bt_event_borrow_stream_const(event))};

    return find_class(classes, key, out, err);
}

int classes_learn(struct classes *classes, const bt_stream *stream, struct error *err)
{
    const bt_trace *trace = bt_stream_borrow_trace_const(stream);
    const bt_trace_class *all = bt_trace_borrow_class_const(trace);
    const bt_value *target = find_entry(trace, EVENT_TARGET_ENTRY, BT_VALUE_TYPE_SIGNED_INTEGER);
    int rc = 0;

    if (target && trace_add_target(classes->trace,
                                   (int)(bt_value_integer_signed_get(target) & INT32_MAX)) < 0)
        return error_no_memory(err);
    for (uint64_t i = 0; i < bt_trace_class_get_stream_class_count(all); i++) {
        const bt_stream_class *events = bt_trace_class_borrow_stream_class_by_index_const(all, i);

        for (uint64_t j = 0; rc == 0 && j < bt_stream_class_get_event_class_count(events); j++) {
            struct class_key key = {bt_stream_class_borrow_event_class_by_index_const(events, j),
                                    trace};
            const struct known_class *class;

            rc = find_class(classes, key, &class, err);
        }
    }
    return rc;
}

void classes_release(struct classes *classes)
{
    size_t cursor = 0;

    for (struct known_class *class; (class = map_next(&classes->all, &cursor));) {
        bt_event_class_put_ref(class->key.class);
        bt_trace_put_ref(class->key.trace);
    }
    map_release(&classes->all);
}
