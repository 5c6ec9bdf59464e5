/*
 * json_fields.c - CTF 2's field classes.
 */
#include <json-c/json_object_iterator.h>

#include "trace/ctf/json_parser.h"

typedef VECTOR(struct shape_label) label_list;

json_object *ctf_json_property(struct ctf_json_parser *parser, json_object *object,
                               const char *name, json_type type, enum ctf_json_need need)
{
    json_object *value = NULL;

    if (!json_object_object_get_ex(object, name, &value) && need == CTF_JSON_OPTIONAL)
        return NULL;
    if (json_object_is_type(value, type))
        return value;
    ctf_note_fault(parser->metadata, "the property %s is missing, or has the wrong type", name);
    return NULL;
}

static const char *copy_text(struct ctf_json_parser *parser, const char *text)
{
    return ctf_keep(parser->metadata, arena_strdup(parser->metadata->arena, text));
}

const char *ctf_json_text(struct ctf_json_parser *parser, json_object *object, const char *name,
                          enum ctf_json_need need)
{
    json_object *value = ctf_json_property(parser, object, name, json_type_string, need);

    return value ? copy_text(parser, json_object_get_string(value)) : NULL;
}

uint64_t ctf_json_unsigned(struct ctf_json_parser *parser, json_object *object, const char *name,
                           enum ctf_json_need need)
{
    json_object *value = ctf_json_property(parser, object, name, json_type_int, need);

    if (json_object_get_int64(value) < 0)
        ctf_note_fault(parser->metadata, "the property %s is negative", name);
    return json_object_get_uint64(value);
}

static size_t count_of(json_object *array)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

/* The index of a string among `choices`, or `count` after a fault. */
static size_t choose(struct ctf_json_parser *parser, json_object *value, const char *const *choices,
                     size_t count)
{
    const char *text = value ? json_object_get_string(value) : "null";

    for (size_t i = 0; i < count; i++)
        if (strcmp(choices[i], text) == 0)
            return i;
    ctf_note_fault(parser->metadata, "CTF 2 has no %.40s in that place", text);
    return count;
}

/* The same for a property. One that is absent is the first choice. */
static size_t choose_property(struct ctf_json_parser *parser, json_object *object, const char *name,
                              enum ctf_json_need need, const char *const *choices, size_t count)
{
    json_object *value = ctf_json_property(parser, object, name, json_type_string, need);

    return value ? choose(parser, value, choices, count) : 0;
}

static __int128 integer_of(json_object *value)
{
    return json_object_get_int64(value) < 0 ? (__int128)json_object_get_int64(value)
                                            : (__int128)json_object_get_uint64(value);
}

static void add_ranges(struct ctf_json_parser *parser, json_object *ranges, const char *name,
                       label_list *out)
{
    bool is_sound = count_of(ranges) > 0;

    for (size_t i = 0; is_sound && i < count_of(ranges); i++) {
        json_object *range = json_object_array_get_idx(ranges, i);
        json_object *lower = count_of(range) == 2 ? json_object_array_get_idx(range, 0) : NULL;
        json_object *upper = lower ? json_object_array_get_idx(range, 1) : NULL;

        is_sound = json_object_is_type(lower, json_type_int) &&
                   json_object_is_type(upper, json_type_int) &&
                   integer_of(lower) <= integer_of(upper) &&
                   ctf_check_memory(
                       parser->metadata,
                       vector_push(out, (struct shape_label){name, (uint64_t)integer_of(lower),
                                                             (uint64_t)integer_of(upper)}));
    }
    if (!is_sound)
        ctf_note_fault(parser->metadata, "a set of ranges is not pairs of rising integers");
}

/* Releases the list. */
static const struct shape_label *keep_labels(struct ctf_json_parser *parser, label_list *labels,
                                             size_t *count)
{
    struct shape_label *kept = ctf_allocate(parser->metadata, labels->count, sizeof(*kept));

    for (*count = 0; kept && *count < labels->count; ++*count)
        kept[*count] = labels->items[*count];
    vector_release(labels);
    return kept;
}

static void read_labels(struct ctf_json_parser *parser, json_object *object, const char *property,
                        enum ctf_json_need need, struct shape *shape)
{
    json_object *all = ctf_json_property(parser, object, property, json_type_object, need);
    label_list labels = {0};

    if (!all)
        return;

    struct json_object_iterator end = json_object_iter_end(all);
    for (struct json_object_iterator at = json_object_iter_begin(all);
         !json_object_iter_equal(&at, &end); json_object_iter_next(&at))
        add_ranges(parser, json_object_iter_peek_value(&at),
                   copy_text(parser, json_object_iter_peek_name(&at)), &labels);
    shape->labels = keep_labels(parser, &labels, &shape->label_count);
}

static void read_selector_ranges(struct ctf_json_parser *parser, json_object *object,
                                 enum ctf_json_need need, struct ctf_field *part)
{
    json_object *all =
        ctf_json_property(parser, object, "selector-field-ranges", json_type_array, need);
    label_list ranges = {0};

    if (all)
        add_ranges(parser, all, NULL, &ranges);
    else /* the selector is a boolean */
        ctf_check_memory(parser->metadata,
                         vector_push(&ranges, (struct shape_label){NULL, 1, UINT64_MAX}));
    part->ranges = keep_labels(parser, &ranges, &part->range_count);
}

/* A null in the path goes up to the enclosing struct. */
static void read_location(struct ctf_json_parser *parser, json_object *object, const char *name,
                          struct ctf_field *field)
{
    static const char *const origins[CTF_SCOPES] = {"packet-header",
                                                    "packet-context",
                                                    "event-record-header",
                                                    "event-record-common-context",
                                                    "event-record-specific-context",
                                                    "event-record-payload"};
    json_object *given =
        ctf_json_property(parser, object, name, json_type_object, CTF_JSON_REQUIRED);
    json_object *origin =
        ctf_json_property(parser, given, "origin", json_type_string, CTF_JSON_OPTIONAL);
    json_object *path =
        ctf_json_property(parser, given, "path", json_type_array, CTF_JSON_REQUIRED);
    struct ctf_location *location = ctf_allocate(parser->metadata, 1, sizeof(*location));
    const char **names = ctf_allocate(parser->metadata, count_of(path), sizeof(*names));

    if (!location || !names)
        return;
    location->names = names;
    location->origin = origin ? choose(parser, origin, origins, CTF_SCOPES) : CTF_SCOPES;
    for (size_t i = 0; i < count_of(path); i++) {
        json_object *step = json_object_array_get_idx(path, i);

        if (step)
            names[location->name_count++] = copy_text(parser, json_object_get_string(step));
        else if (location->name_count)
            location->name_count--;
        else
            location->levels_up++;
    }
    if (!location->name_count || (origin && location->levels_up))
        ctf_note_fault(parser->metadata, "a field location leads to no field");
    field->location = location;
}

static void read_alignment(struct ctf_json_parser *parser, json_object *object, const char *name,
                           struct ctf_field *field)
{
    if (json_object_object_get_ex(object, name, NULL))
        ctf_set_alignment(parser->metadata, field,
                          ctf_json_unsigned(parser, object, name, CTF_JSON_REQUIRED));
}

static void read_bit_array(struct ctf_json_parser *parser, json_object *object,
                           struct ctf_field *field)
{
    static const char *const byte_orders[] = {"little-endian", "big-endian"};
    static const char *const bit_orders[] = {"first-to-last", "last-to-first"};
    size_t order = choose_property(parser, object, "byte-order", CTF_JSON_REQUIRED, byte_orders, 2);

    ctf_set_length(parser->metadata, field,
                   ctf_json_unsigned(parser, object, "length", CTF_JSON_REQUIRED));
    read_alignment(parser, object, "alignment", field);
    field->byte_order = order ? CTF_BIG_ENDIAN : CTF_LITTLE_ENDIAN;
    field->is_reversed =
        json_object_object_get_ex(object, "bit-order", NULL) &&
        choose_property(parser, object, "bit-order", CTF_JSON_REQUIRED, bit_orders, 2) != order;
    if (field->shape.kind == SHAPE_FLAGS)
        read_labels(parser, object, "flags", CTF_JSON_REQUIRED, &field->shape);
}

static void read_integer(struct ctf_json_parser *parser, json_object *object,
                         struct ctf_field *field)
{
    static const char *const roles[CTF_ROLES] = {
        [CTF_MAGIC] = "packet-magic-number",
        [CTF_STREAM_CLASS_ID] = "data-stream-class-id",
        [CTF_STREAM_ID] = "data-stream-id",
        [CTF_TOTAL_LENGTH] = "packet-total-length",
        [CTF_CONTENT_LENGTH] = "packet-content-length",
        [CTF_CLOCK] = "default-clock-timestamp",
        [CTF_END_CLOCK] = "packet-end-default-clock-timestamp",
        [CTF_DISCARDED_EVENTS] = "discarded-event-record-counter-snapshot",
        [CTF_SEQUENCE_NUMBER] = "packet-sequence-number",
        [CTF_EVENT_CLASS_ID] = "event-record-class-id",
    };
    json_object *given =
        ctf_json_property(parser, object, "roles", json_type_array, CTF_JSON_OPTIONAL);

    for (size_t i = 0; i < count_of(given); i++)
        field->roles |= 1U << choose(parser, json_object_array_get_idx(given, i), roles, CTF_ROLES);
    read_labels(parser, object, "mappings", CTF_JSON_OPTIONAL, &field->shape);
    if (ctf_json_unsigned(parser, object, "preferred-display-base", CTF_JSON_OPTIONAL) == 16 &&
        field->shape.kind == SHAPE_UNSIGNED)
        field->shape.kind = SHAPE_HEXADECIMAL;
}

static void read_fixed_integer(struct ctf_json_parser *parser, json_object *object,
                               struct ctf_field *field)
{
    read_bit_array(parser, object, field);
    read_integer(parser, object, field);
}

static void read_variable_integer(struct ctf_json_parser *parser, json_object *object,
                                  struct ctf_field *field)
{
    field->is_leb128 = true;
    field->shape.length = 64;
    field->alignment = 8;
    read_integer(parser, object, field);
}

static void read_string(struct ctf_json_parser *parser, json_object *object,
                        struct ctf_field *field)
{
    static const char *const encodings[] = {"utf-8", "utf-16le", "utf-16be", "utf-32le",
                                            "utf-32be"};
    size_t encoding = choose_property(parser, object, "encoding", CTF_JSON_OPTIONAL, encodings,
                                      ARRAY_LENGTH(encodings));

    field->unit = encoding == 0 ? 1 : encoding < 3 ? 2 : 4;
    field->byte_order = encoding % 2 ? CTF_LITTLE_ENDIAN : CTF_BIG_ENDIAN;
}

static void read_terminated_string(struct ctf_json_parser *parser, json_object *object,
                                   struct ctf_field *field)
{
    field->is_terminated = true;
    read_string(parser, object, field);
}

static void set_only_part(struct ctf_json_parser *parser, struct ctf_field *field,
                          struct ctf_field *part)
{
    if (part && (field->shape.parts = ctf_allocate(parser->metadata, 1, sizeof(struct shape *))))
        field->shape.parts[field->shape.part_count++] = &part->shape;
}

/* A BLOB is an array of bytes, shown in hexadecimal. */
static void read_blob(struct ctf_json_parser *parser, json_object *object, struct ctf_field *field)
{
    struct ctf_field *byte = ctf_field_create(parser->metadata, SHAPE_HEXADECIMAL);

    (void)object;
    if (byte) {
        byte->shape.length = byte->alignment = 8;
        byte->byte_order = CTF_LITTLE_ENDIAN;
    }
    set_only_part(parser, field, byte);
}

static void read_array(struct ctf_json_parser *parser, json_object *object, struct ctf_field *field)
{
    read_alignment(parser, object, "minimum-alignment", field);
    set_only_part(parser, field,
                  ctf_json_field(parser, object, "element-field-class", CTF_JSON_REQUIRED));
}

static void read_optional(struct ctf_json_parser *parser, json_object *object,
                          struct ctf_field *field)
{
    struct ctf_field *part = ctf_json_field(parser, object, "field-class", CTF_JSON_REQUIRED);

    read_location(parser, object, "selector-field-location", field);
    if (part)
        read_selector_ranges(parser, object, CTF_JSON_OPTIONAL, part);
    set_only_part(parser, field, part);
}

/* The members of a struct, or the options of a variant. An option with no name is optionN. */
static void read_parts(struct ctf_json_parser *parser, json_object *object, struct ctf_field *field)
{
    struct ctf_metadata *metadata = parser->metadata;
    bool is_struct = field->shape.kind == SHAPE_STRUCT;
    json_object *all =
        ctf_json_property(parser, object, is_struct ? "member-classes" : "options", json_type_array,
                          is_struct ? CTF_JSON_OPTIONAL : CTF_JSON_REQUIRED);

    if (is_struct)
        read_alignment(parser, object, "minimum-alignment", field);
    else
        read_location(parser, object, "selector-field-location", field);
    field->shape.parts = ctf_allocate(metadata, count_of(all), sizeof(struct shape *));
    for (size_t i = 0; i < count_of(all) && !metadata->fault; i++) {
        json_object *given = json_object_array_get_idx(all, i);
        struct ctf_field *part = ctf_json_field(parser, given, "field-class", CTF_JSON_REQUIRED);
        const char *name =
            ctf_json_text(parser, given, "name", is_struct ? CTF_JSON_REQUIRED : CTF_JSON_OPTIONAL);

        if (!part)
            return;
        part->shape.name = part->written_name =
            name ? name : ctf_keep(metadata, arena_printf(metadata->arena, "option%zu", i));
        if (!is_struct)
            read_selector_ranges(parser, given, CTF_JSON_REQUIRED, part);
        field->shape.parts[field->shape.part_count++] = &part->shape;
    }
}

static const struct field_type {
    const char *name;
    enum shape_kind kind;
    void (*read)(struct ctf_json_parser *parser, json_object *object, struct ctf_field *field);
} field_types[] = {
    {"fixed-length-unsigned-integer", SHAPE_UNSIGNED, read_fixed_integer},
    {"fixed-length-signed-integer", SHAPE_SIGNED, read_fixed_integer},
    {"fixed-length-bit-array", SHAPE_HEXADECIMAL, read_bit_array},
    {"fixed-length-bit-map", SHAPE_FLAGS, read_bit_array},
    {"fixed-length-boolean", SHAPE_BOOLEAN, read_bit_array},
    {"fixed-length-floating-point-number", SHAPE_DOUBLE, read_bit_array},
    {"variable-length-unsigned-integer", SHAPE_UNSIGNED, read_variable_integer},
    {"variable-length-signed-integer", SHAPE_SIGNED, read_variable_integer},
    {"null-terminated-string", SHAPE_STRING, read_terminated_string},
    {"static-length-string", SHAPE_STRING, read_string},
    {"dynamic-length-string", SHAPE_STRING, read_string},
    {"static-length-blob", SHAPE_ARRAY, read_blob},
    {"dynamic-length-blob", SHAPE_SEQUENCE, read_blob},
    {"static-length-array", SHAPE_ARRAY, read_array},
    {"dynamic-length-array", SHAPE_SEQUENCE, read_array},
    {"structure", SHAPE_STRUCT, read_parts},
    {"variant", SHAPE_VARIANT, read_parts},
    {"optional", SHAPE_OPTIONAL, read_optional},
};

/* The JSON parser limits the depth of this recursion. */
static struct ctf_field *read_field(struct ctf_json_parser *parser, json_object *object)
{
    json_object *name =
        ctf_json_property(parser, object, "type", json_type_string, CTF_JSON_REQUIRED);
    const struct field_type *type = field_types;

    if (!name)
        return NULL;
    while (strcmp(type->name, json_object_get_string(name)) != 0) {
        if (++type == field_types + ARRAY_LENGTH(field_types)) {
            choose(parser, name, NULL, 0);
            return NULL;
        }
    }

    struct ctf_field *field = ctf_field_create(parser->metadata, type->kind);
    if (!field)
        return NULL;
    type->read(parser, object, field);
    if (strncmp(type->name, "static-", strlen("static-")) == 0)
        field->shape.length = ctf_json_unsigned(parser, object, "length", CTF_JSON_REQUIRED);
    else if (strncmp(type->name, "dynamic-", strlen("dynamic-")) == 0)
        read_location(parser, object, "length-field-location", field);
    return parser->metadata->fault ? NULL : field;
}

struct ctf_field *ctf_json_field(struct ctf_json_parser *parser, json_object *object,
                                 const char *name, enum ctf_json_need need)
{
    json_object *value = NULL;

    json_object_object_get_ex(object, name, &value);
    if (json_object_is_type(value, json_type_string)) {
        const char *alias = json_object_get_string(value);
        const struct ctf_field *model = map_get_string(&parser->aliases, alias);

        if (!model)
            ctf_note_fault(parser->metadata, "no field class alias is named %s", alias);
        return model ? ctf_field_copy(parser->metadata, model) : NULL;
    }
    value = ctf_json_property(parser, object, name, json_type_object, need);
    return value ? read_field(parser, value) : NULL;
}
