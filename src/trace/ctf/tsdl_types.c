/*
 * tsdl_types.c - TSDL's types, and the declarations that name them.
 */
#include "trace/ctf/tsdl_parser.h"

typedef VECTOR(struct shape *) part_list;

static struct ctf_field *parse_type(struct tsdl_parser *parser, bool has_declarator);

static bool declare(struct tsdl_parser *parser, const char *name, const struct ctf_field *type)
{
    struct tsdl_name *entry =
        name && type ? ctf_allocate(parser->metadata, 1, sizeof(*entry)) : NULL;

    if (!entry)
        return false;
    *entry =
        (struct tsdl_name){name, type, map_get_string(&parser->names, name), parser->latest_name};
    parser->latest_name = entry;
    return ctf_check_memory(parser->metadata, map_put_string(&parser->names, name, entry));
}

void tsdl_forget_names(struct tsdl_parser *parser, const struct tsdl_name *kept)
{
    for (struct tsdl_name *entry; (entry = parser->latest_name) != kept;
         parser->latest_name = entry->previous)
        ctf_check_memory(parser->metadata,
                         map_put_string(&parser->names, entry->name, entry->outer));
}

static struct ctf_field *use_type(struct tsdl_parser *parser, const char *name)
{
    const struct tsdl_name *entry = name ? map_get_string(&parser->names, name) : NULL;

    if (name && !entry)
        ctf_note_fault(parser->metadata, "no type is named %s", name);
    return entry ? ctf_field_copy(parser->metadata, entry->type) : NULL;
}

/*
 * type-name: { name | * }
 * The words are joined by spaces. With a declarator to come, the last name is that declarator's.
 * The result lasts until the parser's scratch is used again.
 */
static const char *parse_type_name(struct tsdl_parser *parser, bool has_declarator)
{
    struct text *name = &parser->scratch;

    name->length = 0;
    while (parser->token.kind == TSDL_WORD || tsdl_token_is(parser->token, "*")) {
        struct tsdl_token next = tsdl_peek(parser);

        if (has_declarator && parser->token.kind == TSDL_WORD && next.kind != TSDL_WORD &&
            !tsdl_token_is(next, "*"))
            break;
        if (!tsdl_token_is(parser->token, "const")) {
            text_append(name, " ", name->length > 0);
            text_append(name, parser->token.start, parser->token.length);
        }
        tsdl_advance(parser);
    }
    if (!name->length && !name->failed) {
        tsdl_unexpected(parser, "a type");
        return NULL;
    }
    return ctf_keep(parser->metadata, name->failed ? NULL : (void *)text_string(name));
}

/* What the attributes of a number add up to. */
struct number_attributes {
    uint64_t size;
    uint64_t alignment;
    bool has_alignment;
    bool is_signed;
    bool is_hexadecimal;
};

/* map = clock.NAME.value */
static bool map_to_clock(struct tsdl_parser *parser, struct ctf_field *field, const char *path)
{
    const char *last = path ? strrchr(path, '.') : NULL;

    if (!last || strncmp(path, "clock.", strlen("clock.")) != 0 || last < path + strlen("clock."))
        return true;
    path += strlen("clock.");
    field->clock = ctf_keep(parser->metadata,
                            arena_strndup(parser->metadata->arena, path, (size_t)(last - path)));
    return field->clock;
}

/* An attribute that dowse does not know is passed over, as other readers pass it. */
static bool apply_attribute(struct tsdl_parser *parser, struct ctf_field *field, const char *name,
                            struct tsdl_value value, struct number_attributes *attributes)
{
    uint64_t digits;

    if (strcmp(name, "size") == 0)
        return tsdl_unsigned(parser, name, value, &attributes->size);
    if (strcmp(name, "align") == 0)
        return attributes->has_alignment =
                   tsdl_unsigned(parser, name, value, &attributes->alignment);
    if (strcmp(name, "byte_order") == 0)
        return tsdl_byte_order(parser, value, &field->byte_order);
    if (strcmp(name, "map") == 0)
        return map_to_clock(parser, field, value.text);
    if (strcmp(name, "exp_dig") == 0 || strcmp(name, "mant_dig") == 0) {
        if (!tsdl_unsigned(parser, name, value, &digits))
            return false;
        attributes->size += digits;
        return strcmp(name, "exp_dig") != 0 || digits == 8 || digits == 11 ||
               ctf_fail(parser->metadata, "a real is neither a float nor a double");
    }
    if (strcmp(name, "signed") == 0) {
        attributes->is_signed = value.number == 1 || tsdl_is_among(value, "true TRUE");
        if (!attributes->is_signed &&
            (value.text ? !tsdl_is_among(value, "false FALSE") : value.number))
            return ctf_fail(parser->metadata, "signed must be true or false");
    } else if (strcmp(name, "base") == 0) {
        attributes->is_hexadecimal =
            value.number == 16 || tsdl_is_among(value, "hexadecimal hex x X p");
    } else if (strcmp(name, "encoding") == 0 && field->shape.kind != SHAPE_STRING) {
        field->unit = tsdl_is_among(value, "UTF8 utf8 UTF-8 utf-8 ASCII ascii");
    }
    return true;
}

/* attributes: "{" { name = value ; } "}" */
static bool parse_attributes(struct tsdl_parser *parser, struct ctf_field *field,
                             struct number_attributes *attributes)
{
    if (!tsdl_expect(parser, "{"))
        return false;
    while (!tsdl_accept(parser, "}")) {
        if (tsdl_accept(parser, ";"))
            continue;

        const char *name = tsdl_word(parser);
        struct tsdl_value value;
        if (!name || !tsdl_expect(parser, "=") || !tsdl_value(parser, &value) ||
            !tsdl_expect(parser, ";") || !apply_attribute(parser, field, name, value, attributes))
            return false;
    }
    return true;
}

/* number: ( integer | floating_point ) attributes */
static struct ctf_field *parse_number(struct tsdl_parser *parser, enum shape_kind kind)
{
    struct ctf_field *field = ctf_field_create(parser->metadata, kind);
    struct number_attributes given = {0};

    if (!field || !parse_attributes(parser, field, &given))
        return NULL;
    if (kind == SHAPE_UNSIGNED && (given.is_signed || given.is_hexadecimal))
        field->shape.kind = given.is_signed ? SHAPE_SIGNED : SHAPE_HEXADECIMAL;
    if (!given.has_alignment)
        given.alignment = given.size % 8 ? 1 : 8;
    return ctf_set_length(parser->metadata, field, given.size) &&
                   ctf_set_alignment(parser->metadata, field, given.alignment)
               ? field
               : NULL;
}

/* string: string [ attributes ] */
static struct ctf_field *parse_string(struct tsdl_parser *parser)
{
    struct ctf_field *field = ctf_field_create(parser->metadata, SHAPE_STRING);

    if (!field || (tsdl_token_is(parser->token, "{") &&
                   !parse_attributes(parser, field, &(struct number_attributes){0})))
        return NULL;
    field->is_terminated = true;
    return field;
}

static const struct ctf_location *location_of(struct tsdl_parser *parser, const char *path)
{
    static const char *const prefixes[CTF_SCOPES] = {
        "trace.packet.header.",  "stream.packet.context.", "stream.event.header.",
        "stream.event.context.", "event.context.",         "event.fields."};
    struct ctf_metadata *metadata = parser->metadata;
    struct ctf_location *location = ctf_allocate(metadata, 1, sizeof(*location));
    enum ctf_scope origin = 0;
    size_t count = 1;

    while (origin < CTF_SCOPES && strncmp(path, prefixes[origin], strlen(prefixes[origin])) != 0)
        origin++;
    path += origin < CTF_SCOPES ? strlen(prefixes[origin]) : 0;
    for (const char *at = path; *at; at++)
        count += *at == '.';

    char *rest = ctf_keep(metadata, arena_strdup(metadata->arena, path));
    const char **names = ctf_allocate(metadata, count, sizeof(*names));
    if (!location || !rest || !names)
        return NULL;
    for (size_t i = 0; i < count; i++)
        names[i] = strsep(&rest, ".");
    *location = (struct ctf_location){
        .origin = origin, .is_tsdl = true, .name_count = count, .names = names};
    return location;
}

/* An array of bytes that have an encoding is a string. A length may be in the environment. */
static struct ctf_field *array_of(struct tsdl_parser *parser, struct ctf_field *element,
                                  struct tsdl_value length)
{
    struct ctf_metadata *metadata = parser->metadata;
    bool is_text = shape_is_integer(&element->shape) && !element->shape.label_count &&
                   element->unit && element->shape.length == 8 && element->alignment == 8;

    if (length.text && strncmp(length.text, "env.", strlen("env.")) == 0) {
        const struct ctf_entry *entry =
            map_get_string(&metadata->environment, length.text + strlen("env."));

        if (entry && !entry->text)
            length = (struct tsdl_value){.number = entry->number};
    }

    struct ctf_field *field =
        is_text ? ctf_field_create(metadata, SHAPE_STRING)
                : ctf_field_wrap(metadata, length.text ? SHAPE_SEQUENCE : SHAPE_ARRAY, element);
    if (field && length.text)
        return (field->location = location_of(parser, length.text)) ? field : NULL;
    return field && tsdl_unsigned(parser, "a length", length, &field->shape.length) ? field : NULL;
}

static bool enter(struct tsdl_parser *parser)
{
    return ++parser->depth < SHAPE_MOST_DEPTH ||
           ctf_fail(parser->metadata, "its fields are nested too deeply");
}

/* dimensions: { "[" value "]" } */
static struct ctf_field *parse_dimensions(struct tsdl_parser *parser, struct ctf_field *type)
{
    struct tsdl_value length;

    if (!tsdl_accept(parser, "["))
        return type;
    if (!enter(parser) || !tsdl_value(parser, &length) || !tsdl_expect(parser, "]"))
        return NULL;
    type = parse_dimensions(parser, type);
    parser->depth--;
    return type ? array_of(parser, type, length) : NULL;
}

/*
 * declarators: name dimensions { , name dimensions } ;
 * Each names a part of `parts`, or a type if that is NULL.
 */
static bool parse_declarators(struct tsdl_parser *parser, struct ctf_field *type, part_list *parts)
{
    for (;;) {
        const char *name = type ? tsdl_word(parser) : NULL;
        struct ctf_field *field = name ? parse_dimensions(parser, type) : NULL;

        if (!field)
            return false;
        field->written_name = name;
        field->shape.name = name + (name[0] == '_' && name[1]);
        if (parts ? !ctf_check_memory(parser->metadata, vector_push(parts, &field->shape))
                  : !declare(parser, name, field))
            return false;
        if (!tsdl_accept(parser, ","))
            return tsdl_expect(parser, ";");
        type = ctf_field_copy(parser->metadata, type);
    }
}

/* member: declaration | type [ declarators ] ; */
static bool parse_member(struct tsdl_parser *parser, part_list *parts)
{
    if (tsdl_accept(parser, ";"))
        return true;
    if (tsdl_token_is(parser->token, "typealias") || tsdl_token_is(parser->token, "typedef"))
        return tsdl_declaration(parser);

    struct ctf_field *type = parse_type(parser, true);
    return type && (tsdl_accept(parser, ";") || parse_declarators(parser, type, parts));
}

/* Readers drop a name's underscore. It stays where another member already has the shorter name. */
static bool check_names(struct tsdl_parser *parser, const struct ctf_field *field)
{
    struct map seen = {0};
    bool is_sound = true;

    for (size_t i = 0; is_sound && i < field->shape.part_count; i++) {
        const char *name = ctf_part(field, i)->written_name;

        is_sound = map_get_string(&seen, name)
                       ? ctf_fail(parser->metadata, "two fields are named %s", name)
                       : ctf_check_memory(parser->metadata,
                                          map_put_string(&seen, name, ctf_part(field, i)));
    }
    for (size_t i = 0; is_sound && i < field->shape.part_count; i++) {
        struct ctf_field *part = ctf_part(field, i);
        const struct ctf_field *other = map_get_string(&seen, part->shape.name);

        if (other && strcmp(other->shape.name, part->shape.name) == 0)
            part->shape.name = part->written_name;
    }
    map_release(&seen);
    return is_sound;
}

/* members: "{" { member } "}" */
static struct ctf_field *parse_members(struct tsdl_parser *parser, enum shape_kind kind)
{
    struct ctf_field *field = ctf_field_create(parser->metadata, kind);
    const struct tsdl_name *outer_names = parser->latest_name;
    bool is_sound = field && enter(parser) && tsdl_expect(parser, "{");
    part_list parts = {0};

    while (is_sound && !tsdl_accept(parser, "}"))
        is_sound = parse_member(parser, &parts);
    if (is_sound && parts.count) {
        field->shape.parts = ctf_allocate(parser->metadata, parts.count, sizeof(struct shape *));
        is_sound = field->shape.parts;
    }
    for (size_t i = 0; is_sound && i < parts.count; i++)
        field->shape.parts[field->shape.part_count++] = parts.items[i];
    vector_release(&parts);
    tsdl_forget_names(parser, outer_names);
    parser->depth--;
    return is_sound && check_names(parser, field) ? field : NULL;
}

/* Takes the name after `keyword`, as "struct NAME". Sets NULL if there is none. */
static bool parse_tag_name(struct tsdl_parser *parser, const char *keyword, const char **out)
{
    *out = NULL;
    if (parser->token.kind != TSDL_WORD)
        return true;

    const char *word = tsdl_word(parser);
    if (word)
        *out = ctf_keep(parser->metadata, arena_printf(parser->metadata->arena, "%s %s%s", keyword,
                                                       word, tsdl_accept(parser, "*") ? " *" : ""));
    return *out;
}

/* struct: struct [ name ] [ members [ align ( value ) ] ] */
static struct ctf_field *parse_struct(struct tsdl_parser *parser)
{
    const char *name;
    struct tsdl_value value;
    uint64_t alignment;

    if (!parse_tag_name(parser, "struct", &name))
        return NULL;
    if (name && !tsdl_token_is(parser->token, "{"))
        return use_type(parser, name);

    struct ctf_field *field = parse_members(parser, SHAPE_STRUCT);
    if (field && tsdl_token_is(parser->token, "align") && tsdl_token_is(tsdl_peek(parser), "(")) {
        tsdl_advance(parser);
        tsdl_advance(parser);
        if (!tsdl_value(parser, &value) || !tsdl_unsigned(parser, "align", value, &alignment) ||
            !ctf_set_alignment(parser->metadata, field, alignment) || !tsdl_expect(parser, ")"))
            return NULL;
    }
    return !name || declare(parser, name, field) ? field : NULL;
}

/* variant: variant [ name ] [ < value > ] [ members ] */
static struct ctf_field *parse_variant(struct tsdl_parser *parser)
{
    struct tsdl_value tag = {0};
    const char *name;

    if (!parse_tag_name(parser, "variant", &name) ||
        (tsdl_accept(parser, "<") && !(tsdl_value(parser, &tag) && tsdl_expect(parser, ">"))))
        return NULL;

    bool is_defined = !name || tsdl_token_is(parser->token, "{");
    struct ctf_field *field =
        is_defined ? parse_members(parser, SHAPE_VARIANT) : use_type(parser, name);
    if (!field || (tag.text && !(field->location = location_of(parser, tag.text))))
        return NULL;
    return !is_defined || !name || declare(parser, name, field) ? field : NULL;
}

/* enumerator: ( name | string ) [ = value [ ... value ] ] */
static bool parse_enumerator(struct tsdl_parser *parser, __int128 *next, struct shape_label *label)
{
    struct tsdl_value name;
    struct tsdl_value lower = {.number = *next};

    if (!tsdl_value(parser, &name) || (tsdl_accept(parser, "=") && !tsdl_value(parser, &lower)))
        return false;

    struct tsdl_value upper = lower;
    if (tsdl_accept(parser, "...") && !tsdl_value(parser, &upper))
        return false;
    if (!name.text || lower.text || upper.text || lower.number > upper.number)
        return ctf_fail(parser->metadata, "an enumerator needs a name and a range of numbers");
    *label = (struct shape_label){name.text, (uint64_t)lower.number, (uint64_t)upper.number};
    *next = upper.number + 1;
    return true;
}

/* enumerators: "{" { enumerator , } [ enumerator ] "}" */
static bool parse_enumerators(struct tsdl_parser *parser, struct shape *shape)
{
    VECTOR(struct shape_label) labels = {0};
    bool is_sound = tsdl_expect(parser, "{");
    __int128 next = 0;

    while (is_sound && !tsdl_accept(parser, "}")) {
        struct shape_label label;

        is_sound = parse_enumerator(parser, &next, &label) &&
                   ctf_check_memory(parser->metadata, vector_push(&labels, label)) &&
                   (tsdl_token_is(parser->token, "}") || tsdl_expect(parser, ","));
    }
    if (is_sound && labels.count) {
        shape->labels =
            ctf_keep(parser->metadata, arena_copy(parser->metadata->arena, labels.items,
                                                  labels.count * sizeof(*labels.items)));
        shape->label_count = labels.count;
        is_sound = shape->labels;
    }
    vector_release(&labels);
    return is_sound;
}

/* enum: enum [ name ] [ [ : type ] enumerators ] */
static struct ctf_field *parse_enum(struct tsdl_parser *parser)
{
    const char *name;

    if (!parse_tag_name(parser, "enum", &name) || !enter(parser))
        return NULL;

    bool has_type = tsdl_accept(parser, ":");
    bool is_defined = has_type || !name || tsdl_token_is(parser->token, "{");
    struct ctf_field *field =
        has_type ? parse_type(parser, false) : use_type(parser, is_defined ? "int" : name);
    parser->depth--;
    if (!field || !is_defined)
        return field;
    if (!shape_is_integer(&field->shape)) {
        ctf_note_fault(parser->metadata, "an enumeration's type is not an integer");
        return NULL;
    }
    return parse_enumerators(parser, &field->shape) && (!name || declare(parser, name, field))
               ? field
               : NULL;
}

/* type: [ const ] ( number | string | struct | variant | enum | type-name ) */
static struct ctf_field *parse_type(struct tsdl_parser *parser, bool has_declarator)
{
    tsdl_accept(parser, "const");
    if (tsdl_accept(parser, "integer"))
        return parse_number(parser, SHAPE_UNSIGNED);
    if (tsdl_accept(parser, "floating_point"))
        return parse_number(parser, SHAPE_DOUBLE);
    if (tsdl_accept(parser, "string"))
        return parse_string(parser);
    if (tsdl_accept(parser, "struct"))
        return parse_struct(parser);
    if (tsdl_accept(parser, "variant"))
        return parse_variant(parser);
    if (tsdl_accept(parser, "enum"))
        return parse_enum(parser);
    return use_type(parser, parse_type_name(parser, has_declarator));
}

struct ctf_field *tsdl_type(struct tsdl_parser *parser)
{
    return parse_type(parser, false);
}

bool tsdl_starts_declaration(const struct tsdl_parser *parser)
{
    static const char *const keywords[] = {"typealias", "typedef", "struct", "variant", "enum"};

    for (size_t i = 0; i < ARRAY_LENGTH(keywords); i++)
        if (tsdl_token_is(parser->token, keywords[i]))
            return true;
    return false;
}

/* declaration: typealias type dimensions := type-name ; | typedef type declarators | type ; */
bool tsdl_declaration(struct tsdl_parser *parser)
{
    struct ctf_metadata *metadata = parser->metadata;

    if (tsdl_accept(parser, "typedef"))
        return parse_declarators(parser, parse_type(parser, true), NULL);
    if (!tsdl_accept(parser, "typealias"))
        return tsdl_type(parser) && (tsdl_starts_declaration(parser) || tsdl_expect(parser, ";"));

    struct ctf_field *type = tsdl_type(parser);
    if (!type || !(type = parse_dimensions(parser, type)) || !tsdl_expect(parser, ":="))
        return false;

    const char *name = parse_type_name(parser, false);
    return name && declare(parser, ctf_keep(metadata, arena_strdup(metadata->arena, name)), type) &&
           tsdl_expect(parser, ";");
}
