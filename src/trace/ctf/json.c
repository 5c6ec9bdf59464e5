/*
 * json.c - CTF 2's fragments, which are the objects at the top of its metadata.
 */
#include "trace/ctf/json.h"

#include <json-c/json_object_iterator.h>
#include <json-c/json_tokener.h>

#include "trace/ctf/json_parser.h"

enum {
    MOST_JSON_DEPTH = 4 * SHAPE_MOST_DEPTH
};

/* An extension may change the meaning of any byte, so a reader that lacks it must not go on. */
static void add_preamble(struct ctf_json_parser *parser, json_object *object)
{
    struct ctf_metadata *metadata = parser->metadata;
    json_object *uuid =
        ctf_json_property(parser, object, "uuid", json_type_array, CTF_JSON_OPTIONAL);
    json_object *extensions =
        ctf_json_property(parser, object, "extensions", json_type_object, CTF_JSON_OPTIONAL);

    if (ctf_json_unsigned(parser, object, "version", CTF_JSON_REQUIRED) != 2)
        ctf_note_fault(metadata, "its version is not 2");
    if (extensions && json_object_object_length(extensions))
        ctf_note_fault(metadata, "it needs extensions of CTF 2 that dowse lacks: %s",
                       json_object_get_string(extensions));
    if (uuid)
        metadata->identity =
            ctf_keep(metadata, arena_strdup(metadata->arena, json_object_get_string(uuid)));
    parser->has_preamble = true;
}

static void add_alias(struct ctf_json_parser *parser, json_object *object)
{
    const char *name = ctf_json_text(parser, object, "name", CTF_JSON_REQUIRED);
    struct ctf_field *field = ctf_json_field(parser, object, "field-class", CTF_JSON_REQUIRED);

    if (name && field)
        ctf_check_memory(parser->metadata, map_put_string(&parser->aliases, name, field));
}

static void add_environment(struct ctf_json_parser *parser, json_object *environment)
{
    struct json_object_iterator end = json_object_iter_end(environment);

    for (struct json_object_iterator at = json_object_iter_begin(environment);
         !json_object_iter_equal(&at, &end); json_object_iter_next(&at)) {
        const char *name = json_object_iter_peek_name(&at);
        json_object *value = json_object_iter_peek_value(&at);
        struct ctf_entry entry = {0};

        if (json_object_is_type(value, json_type_int))
            entry.number = json_object_get_int64(value);
        else
            entry.text = ctf_json_text(parser, environment, name, CTF_JSON_REQUIRED);
        ctf_add_entry(parser->metadata, name, entry);
    }
}

static void add_trace_class(struct ctf_json_parser *parser, json_object *object)
{
    struct ctf_metadata *metadata = parser->metadata;
    const char *name = ctf_json_text(parser, object, "name", CTF_JSON_OPTIONAL);
    const char *uid = ctf_json_text(parser, object, "uid", CTF_JSON_OPTIONAL);
    json_object *environment =
        ctf_json_property(parser, object, "environment", json_type_object, CTF_JSON_OPTIONAL);

    if (parser->has_trace_class) {
        ctf_note_fault(metadata, "there are two trace classes");
        return;
    }
    parser->has_trace_class = true;
    metadata->trace_place = metadata->place;
    metadata->packet_header =
        ctf_json_field(parser, object, "packet-header-field-class", CTF_JSON_OPTIONAL);
    if (uid)
        metadata->identity =
            ctf_keep(metadata, arena_printf(metadata->arena, "%s\n%s", name ? name : "", uid));
    if (environment)
        add_environment(parser, environment);
}

static void add_clock_class(struct ctf_json_parser *parser, json_object *object)
{
    const char *id = ctf_json_text(parser, object, "id", CTF_JSON_REQUIRED);
    uint64_t frequency = ctf_json_unsigned(parser, object, "frequency", CTF_JSON_REQUIRED);
    json_object *offset = ctf_json_property(parser, object, "offset-from-origin", json_type_object,
                                            CTF_JSON_OPTIONAL);
    json_object *seconds =
        ctf_json_property(parser, offset, "seconds", json_type_int, CTF_JSON_OPTIONAL);
    uint64_t cycles = ctf_json_unsigned(parser, offset, "cycles", CTF_JSON_OPTIONAL);

    if (!parser->metadata->fault)
        ctf_add_clock(parser->metadata, id, frequency, json_object_get_int64(seconds), cycles);
}

static void add_stream_class(struct ctf_json_parser *parser, json_object *object)
{
    struct ctf_metadata *metadata = parser->metadata;
    struct ctf_stream_class *class = ctf_allocate(metadata, 1, sizeof(*class));
    const char *clock = ctf_json_text(parser, object, "default-clock-class-id", CTF_JSON_OPTIONAL);

    if (!class)
        return;
    class->place = metadata->place;
    class->id = ctf_json_unsigned(parser, object, "id", CTF_JSON_OPTIONAL);
    class->packet_context =
        ctf_json_field(parser, object, "packet-context-field-class", CTF_JSON_OPTIONAL);
    class->event_header =
        ctf_json_field(parser, object, "event-record-header-field-class", CTF_JSON_OPTIONAL);
    class->common_context = ctf_json_field(
        parser, object, "event-record-common-context-field-class", CTF_JSON_OPTIONAL);
    if (clock && !(class->clock = map_get_string(&metadata->clocks, clock)))
        ctf_note_fault(metadata, "no clock class has the id %s", clock);
    if (!metadata->fault)
        ctf_check_memory(metadata, vector_push(&metadata->stream_classes, class));
}

static void add_event_class(struct ctf_json_parser *parser, json_object *object)
{
    struct ctf_metadata *metadata = parser->metadata;
    struct ctf_event_class *class = ctf_allocate(metadata, 1, sizeof(*class));

    if (!class)
        return;
    class->place = metadata->place;
    class->id = ctf_json_unsigned(parser, object, "id", CTF_JSON_OPTIONAL);
    class->stream_class_id =
        ctf_json_unsigned(parser, object, "data-stream-class-id", CTF_JSON_OPTIONAL);
    class->names_stream_class = true;
    class->name = ctf_json_text(parser, object, "name", CTF_JSON_OPTIONAL);
    class->context =
        ctf_json_field(parser, object, "specific-context-field-class", CTF_JSON_OPTIONAL);
    class->payload = ctf_json_field(parser, object, "payload-field-class", CTF_JSON_OPTIONAL);
    if (!metadata->fault)
        ctf_check_memory(metadata, vector_push(&metadata->event_classes, class));
}

static void add_fragment(struct ctf_json_parser *parser, json_object *object)
{
    static const struct {
        const char *type;
        void (*add)(struct ctf_json_parser *parser, json_object *object);
    } fragments[] = {
        {"preamble", add_preamble},
        {"field-class-alias", add_alias},
        {"trace-class", add_trace_class},
        {"clock-class", add_clock_class},
        {"data-stream-class", add_stream_class},
        {"event-record-class", add_event_class},
    };
    const char *type = ctf_json_text(parser, object, "type", CTF_JSON_REQUIRED);
    size_t i = 0;

    if (!type)
        return;
    while (i < ARRAY_LENGTH(fragments) && strcmp(fragments[i].type, type) != 0)
        i++;
    if (i == ARRAY_LENGTH(fragments))
        ctf_note_fault(parser->metadata, "CTF 2 has no fragment of the type %s", type);
    else if (parser->has_preamble == (fragments[i].add == add_preamble))
        ctf_note_fault(parser->metadata, "the preamble must come first, and only once");
    else
        fragments[i].add(parser, object);
}

static void parse_record(struct ctf_json_parser *parser, json_tokener *tokener, const char *text,
                         size_t size, bool is_last)
{
    json_tokener_reset(tokener);

    json_object *object = json_tokener_parse_ex(tokener, text, (int)size);
    enum json_tokener_error error = json_tokener_get_error(tokener);
    if (error == json_tokener_success) {
        add_fragment(parser, object);
    } else {
        ctf_note_fault(parser->metadata, "it is not JSON (%s)",
                       error == json_tokener_continue ? "it ends too soon"
                                                      : json_tokener_error_desc(error));
        parser->metadata->is_cut_short = is_last && error == json_tokener_continue;
    }
    json_object_put(object);
}

void ctf_json_parse(struct ctf_metadata *metadata, const char *text, size_t size)
{
    struct ctf_json_parser parser = {.metadata = metadata};
    json_tokener *tokener = ctf_keep(metadata, json_tokener_new_ex(MOST_JSON_DEPTH));

    if (!tokener)
        return;
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    for (size_t at = 0, end; at < size && !metadata->fault; at = end) {
        const char *next = memchr(text + at + 1, CTF_RECORD_SEPARATOR, size - at - 1);

        end = next ? (size_t)(next - text) : size;
        metadata->place = at;
        if (end > at + 1 || !next)
            parse_record(&parser, tokener, text + at + 1, end - at - 1, !next);
    }
    json_tokener_free(tokener);
    map_release(&parser.aliases);
}
