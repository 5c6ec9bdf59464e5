/*
 * tsdl.c - TSDL's blocks: trace, env, clock, stream and event.
 */
#include "trace/ctf/tsdl.h"

#include "trace/ctf/tsdl_parser.h"

/* `name = value;`, or `name := type;` */
struct entry {
    const char *name;
    struct tsdl_value value;
    struct ctf_field *type;
};

typedef VECTOR(struct entry) entry_list;

static const struct entry *find_entry(const entry_list *entries, const char *name)
{
    for (size_t i = 0; i < entries->count; i++)
        if (strcmp(entries->items[i].name, name) == 0)
            return &entries->items[i];
    return NULL;
}

static struct ctf_field *find_type(const entry_list *entries, const char *name)
{
    const struct entry *entry = find_entry(entries, name);

    return entry ? entry->type : NULL;
}

static struct tsdl_value find_value(const entry_list *entries, const char *name)
{
    const struct entry *entry = find_entry(entries, name);

    return entry ? entry->value : (struct tsdl_value){0};
}

static bool add_trace(struct tsdl_parser *parser, const entry_list *entries)
{
    struct ctf_metadata *metadata = parser->metadata;
    enum ctf_byte_order order;

    if (parser->byte_order != CTF_TRACE_ORDER)
        return ctf_fail(metadata, "there are two trace blocks");
    if (find_entry(entries, "major") &&
        (find_value(entries, "major").number != 1 || find_value(entries, "minor").number != 8))
        return ctf_fail(metadata, "the trace's version is not 1.8");
    if (!tsdl_byte_order(parser, find_value(entries, "byte_order"), &order))
        return false;
    if (order == CTF_TRACE_ORDER)
        return ctf_fail(metadata, "the trace's byte_order must be le or be");
    parser->byte_order = order;
    metadata->trace_place = metadata->place;
    metadata->identity = find_value(entries, "uuid").text;
    metadata->packet_header = find_type(entries, "packet.header");
    return true;
}

static bool add_environment(struct tsdl_parser *parser, const entry_list *entries)
{
    for (size_t i = 0; i < entries->count; i++) {
        const struct entry *entry = &entries->items[i];

        if (!ctf_add_entry(parser->metadata, entry->name,
                           (struct ctf_entry){entry->value.text, (int64_t)entry->value.number}))
            return false;
    }
    return true;
}

static bool add_clock(struct tsdl_parser *parser, const entry_list *entries)
{
    const char *name = find_value(entries, "name").text;
    struct tsdl_value seconds = find_value(entries, "offset_s");
    struct tsdl_value cycles = find_value(entries, "offset");
    uint64_t frequency = 1000000000;

    if (!name || seconds.text || cycles.text || seconds.number > INT64_MAX)
        return ctf_fail(parser->metadata, "a clock needs a name, and numbers as its offsets");
    if (find_entry(entries, "freq") &&
        !tsdl_unsigned(parser, "freq", find_value(entries, "freq"), &frequency))
        return false;
    return ctf_add_clock(parser->metadata, name, frequency, (int64_t)seconds.number, cycles.number);
}

static bool add_stream(struct tsdl_parser *parser, const entry_list *entries)
{
    struct ctf_metadata *metadata = parser->metadata;
    struct ctf_stream_class *class = ctf_allocate(metadata, 1, sizeof(*class));

    if (!class)
        return false;
    *class = (struct ctf_stream_class){.place = metadata->place,
                                       .packet_context = find_type(entries, "packet.context"),
                                       .event_header = find_type(entries, "event.header"),
                                       .common_context = find_type(entries, "event.context")};
    return tsdl_unsigned(parser, "id", find_value(entries, "id"), &class->id) &&
           ctf_check_memory(metadata, vector_push(&metadata->stream_classes, class));
}

static bool add_event(struct tsdl_parser *parser, const entry_list *entries)
{
    struct ctf_metadata *metadata = parser->metadata;
    struct ctf_event_class *class = ctf_allocate(metadata, 1, sizeof(*class));

    if (!class)
        return false;
    *class = (struct ctf_event_class){.place = metadata->place,
                                      .names_stream_class = find_entry(entries, "stream_id"),
                                      .name = find_value(entries, "name").text,
                                      .context = find_type(entries, "context"),
                                      .payload = find_type(entries, "fields")};
    return tsdl_unsigned(parser, "id", find_value(entries, "id"), &class->id) &&
           tsdl_unsigned(parser, "stream_id", find_value(entries, "stream_id"),
                         &class->stream_class_id) &&
           ctf_check_memory(metadata, vector_push(&metadata->event_classes, class));
}

/* entry: declaration | value = value ; | value := type ; */
static bool parse_entry(struct tsdl_parser *parser, entry_list *entries)
{
    struct tsdl_value name;

    if (tsdl_accept(parser, ";"))
        return true;
    if (tsdl_starts_declaration(parser))
        return tsdl_declaration(parser);
    if (parser->token.kind != TSDL_WORD)
        return tsdl_unexpected(parser, "a name");
    if (!tsdl_value(parser, &name))
        return false;

    struct entry entry = {.name = name.text};
    if (tsdl_accept(parser, ":=") ? !(entry.type = tsdl_type(parser))
                                  : !tsdl_expect(parser, "=") || !tsdl_value(parser, &entry.value))
        return false;
    return tsdl_expect(parser, ";") &&
           ctf_check_memory(parser->metadata, vector_push(entries, entry));
}

/* statement: declaration | keyword "{" { entry } "}" ; */
static bool parse_statement(struct tsdl_parser *parser)
{
    static const struct {
        const char *keyword;
        bool (*add)(struct tsdl_parser *parser, const entry_list *entries);
    } blocks[] = {{"event", add_event},     {"stream", add_stream}, {"trace", add_trace},
                  {"env", add_environment}, {"clock", add_clock},   {"callsite", NULL}};
    const struct tsdl_name *outer_names = parser->latest_name;
    entry_list entries = {0};
    size_t kind = 0;

    if (tsdl_accept(parser, ";"))
        return true;
    while (kind < ARRAY_LENGTH(blocks) && !tsdl_accept(parser, blocks[kind].keyword))
        kind++;
    if (kind == ARRAY_LENGTH(blocks))
        return tsdl_declaration(parser);

    bool is_sound = tsdl_expect(parser, "{");
    while (is_sound && !tsdl_accept(parser, "}"))
        is_sound = parse_entry(parser, &entries);
    is_sound = is_sound && tsdl_expect(parser, ";") &&
               (!blocks[kind].add || blocks[kind].add(parser, &entries));
    tsdl_forget_names(parser, outer_names);
    vector_release(&entries);
    return is_sound;
}

/* Whether no semicolon is left outside braces, so that the statement at `start` never ends. */
static bool is_cut_short(struct tsdl_parser *parser, struct tsdl_token start)
{
    long depth = 0;

    for (parser->token = start; parser->token.kind != TSDL_END; tsdl_advance(parser)) {
        depth += tsdl_token_is(parser->token, "{") - tsdl_token_is(parser->token, "}");
        if (depth <= 0 && tsdl_token_is(parser->token, ";"))
            return false;
    }
    return true;
}

void tsdl_parse(struct ctf_metadata *metadata, const char *text, size_t size)
{
    struct tsdl_parser parser = {.metadata = metadata, .end = text + size, .token.start = text};

    for (tsdl_advance(&parser); parser.token.kind != TSDL_END && !metadata->fault;) {
        struct tsdl_token start = parser.token;

        metadata->place = (size_t)(start.start - text);
        if (!parse_statement(&parser))
            metadata->is_cut_short = is_cut_short(&parser, start);
    }
    metadata->place = size;
    if (parser.byte_order == CTF_TRACE_ORDER) {
        ctf_note_fault(metadata, "it has no trace block");
        metadata->stream_classes.count = metadata->event_classes.count = 0;
    } else if (metadata->stream_classes.count || add_stream(&parser, &(entry_list){0})) {
        tsdl_assign_roles(metadata, parser.byte_order);
    }
    map_release(&parser.names);
    text_release(&parser.scratch);
}
