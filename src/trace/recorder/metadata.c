#include "trace/recorder/metadata.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "symbols/space.h"
#include "trace/recorder/note.h"
#include "trace/recorder/stream.h"

#define OPENING "/* CTF 1.8 */\n"
#define NOTE "/* dowse "
#define SECOND INT64_C(1000000000)

enum class_flag {
    CLASS_OWN_FIELDS = 1,
    CLASS_IN_EXECUTABLE = 2,
    CLASS_IN_OBJECT = 4,
    CLASS_TEXTS = 8,
    CLASS_READS = 16
};

static const char layout[] =
    "typealias integer { size = 64; align = 8; map = clock.monotonic.value; } := time64;\n"
    "typealias integer { size = 32; align = 8; map = clock.monotonic.value; } := time32;\n"
    "trace {\n"
    "    major = 1; minor = 8; byte_order = le;\n"
    "    packet.header := struct { u32 magic; };\n"
    "};\n"
    "stream {\n"
    "    packet.context := struct {\n"
    "        u32 cpu_id; u32 pid; u32 tid;\n"
    "        integer { size = 8; align = 8; encoding = UTF8; } procname[16];\n"
    "        time64 timestamp_begin; time64 timestamp_end;\n"
    "        u32 content_size; u32 packet_size; u64 events_discarded;\n"
    "    } align(128);\n"
    "    event.header := struct { integer { size = 24; align = 8; } id; time32 timestamp; };\n"
    "};\n";

static void write_in_string(struct text *out, const char *part)
{
    for (; *part; part++) {
        if (strchr("\"\\", *part))
            text_puts(out, "\\");
        text_append(out, iscntrl((unsigned char)*part) ? "?" : part, 1);
    }
}

void metadata_write_start(struct text *out, const struct metadata_start *start)
{
    int64_t nanoseconds = (start->clock_offset % SECOND + SECOND) % SECOND;

    text_printf(out, OPENING NOTE "format %d */\n" NOTE "trace %d %" PRId64 " %" PRIu32,
                METADATA_VERSION, start->target, start->clock_offset, start->strsize);
    note_put_text(out, start->host);
    text_puts(out, " */\n");
    for (int bits = 8; bits <= 64; bits *= 2)
        text_printf(out,
                    "typealias integer { size = %1$d; align = 8; signed = true; } := i%1$d;\n"
                    "typealias integer { size = %1$d; align = 8; } := u%1$d;\n"
                    "typealias integer { size = %1$d; align = 8; base = 16; } := x%1$d;\n",
                    bits);
    text_printf(out,
                "typealias floating_point { exp_dig = 8; mant_dig = 24; align = 8; } := f32;\n"
                "typealias floating_point { exp_dig = 11; mant_dig = 53; align = 8; } := f64;\n"
                "env { tracer_name = \"dowse\"; dowse_format = %d; " EVENT_TARGET_ENTRY
                " = %d; dowse_host = \"",
                METADATA_VERSION, start->target);
    write_in_string(out, start->host);
    text_printf(out,
                "\"; };\n"
                "clock {\n"
                "    name = monotonic; freq = 1000000000; absolute = true;\n"
                "    offset_s = %" PRId64 "; offset = %" PRId64 ";\n"
                "};\n%s",
                (start->clock_offset - nanoseconds) / SECOND, nanoseconds, layout);
}

/* Readers drop the underscore, which keeps a name from being taken for a keyword. */
static void write_field(struct text *out, const struct recorded_field *field)
{
    if (field->count == EVENT_SEQUENCE)
        text_printf(out, " u16 __%s_length;", field->name);
    if (field->kind == EVENT_STRING)
        text_printf(out, " string _%s", field->name);
    else
        text_printf(out, " %c%" PRIu32 " _%s", field->kind, 8 * field->size, field->name);
    if (field->count == EVENT_SEQUENCE)
        text_printf(out, "[__%s_length]", field->name);
    else if (field->count)
        text_printf(out, "[%" PRIu32 "]", field->count);
    text_puts(out, ";");
}

void metadata_write_class(struct text *out, const struct event_class *class)
{
    const struct probe *probe = class->probe;
    const struct object *object = probe->object;
    const char *parts[] = {probe->provider, probe->module, probe->function, probe->name};
    int flags = (class->has_own_fields ? CLASS_OWN_FIELDS : 0) | (object ? CLASS_IN_OBJECT : 0) |
                (object && object->is_executable ? CLASS_IN_EXECUTABLE : 0) |
                (class->has_texts ? CLASS_TEXTS : 0) | (class->holds_reads ? CLASS_READS : 0);

    text_printf(out, NOTE "event %" PRIu32 " %d", class->id, flags);
    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++)
        note_put_text(out, parts[i]);
    note_put_text(out, object ? object->path : "");
    note_put_text(out, class->print ? class->print : "");
    text_printf(out, " %" PRIu32, class->field_count);
    for (const struct recorded_field *field = class->fields;
         field < class->fields + class->field_count; field++)
        text_printf(out, " =%c %" PRIu32 " %" PRIu32 " =%s", field->kind, field->size, field->count,
                    field->name);

    text_printf(out, " */\nevent { id = %" PRIu32 "; name = \"", class->id);
    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
        text_puts(out, i ? ":" : "");
        write_in_string(out, parts[i]);
    }
    text_puts(out, "\"; fields := struct {");
    for (uint32_t i = 0; i < class->field_count; i++)
        write_field(out, &class->fields[i]);
    text_puts(out, " }; };\n");
}

void metadata_write_reads(struct text *out)
{
    text_puts(out, NOTE "reads */\n");
}

void metadata_write_stream(struct text *out, const char *file, uint64_t size)
{
    text_printf(out, NOTE "stream =%s %" PRIu64 " */\n", file, size);
}

bool metadata_is_ours(const char *text)
{
    return strncmp(text, OPENING NOTE "format ", strlen(OPENING NOTE "format ")) == 0;
}

static bool is_sound(const struct recorded_field *field)
{
    switch (field->kind) {
    case EVENT_SIGNED:
    case EVENT_UNSIGNED:
    case EVENT_POINTER:
        return field->size == 1 || field->size == 2 || field->size == 4 || field->size == 8;
    case EVENT_REAL:
        return field->size == 4 || field->size == 8;
    case EVENT_STRING:
        return field->size == 0 && field->count == 0;
    default:
        return false;
    }
}

static const struct probe *take_probe(struct note_line *note, int64_t flags)
{
    struct probe probe = {0};
    struct object object = {.is_executable = flags & CLASS_IN_EXECUTABLE};

    probe.provider = note_text(note);
    probe.module = object.name = note_text(note);
    probe.function = note_text(note);
    probe.name = note_text(note);
    object.path = note_text(note);
    if (flags & CLASS_IN_OBJECT)
        probe.object = note_keep(note, arena_copy(note->arena, &object, sizeof(object)));
    return note_keep(note, arena_copy(note->arena, &probe, sizeof(probe)));
}

static void take_class(struct note_line *note, struct metadata *metadata)
{
    int64_t id = (int64_t)metadata->classes.count;
    struct event_class class = {.id = (uint32_t)note_number(note, id, id)};
    int64_t flags = note_number(note, 0, INT32_MAX);
    uint64_t fixed_size = 0;

    class.has_own_fields = flags & CLASS_OWN_FIELDS;
    class.has_texts = flags & CLASS_TEXTS;
    class.holds_reads = flags & CLASS_READS;
    class.probe = take_probe(note, flags);
    class.print = note_text(note);
    class.field_count =
        (uint32_t)note_number(note, 0, note->rest ? (int64_t)strlen(note->rest) : 0);

    struct recorded_field *fields =
        note_keep(note, arena_array(note->arena, class.field_count + 1, sizeof(*fields)));
    for (uint32_t i = 0; note->rc == 0 && i < class.field_count; i++) {
        fields[i].kind = (enum recorded_kind)note_text(note)[0];
        fields[i].size = (uint32_t)note_number(note, 0, sizeof(uint64_t));
        fields[i].count = (uint32_t)note_number(note, 0, EVENT_SEQUENCE);
        if (fields[i].count != EVENT_SEQUENCE)
            fixed_size += (uint64_t)fields[i].size * fields[i].count;
        fields[i].name = note_text(note);
        note_require(note, is_sound(&fields[i]) && fixed_size <= PACKET_MOST_BYTES);
    }
    class.fields = fields;
    if (note->rc == 0)
        note->rc = vector_push(&metadata->classes, class);
}

static void take_start(struct note_line *note, struct metadata *metadata)
{
    metadata->start.target = (int)note_number(note, 0, INT32_MAX);
    metadata->start.clock_offset = note_number(note, INT64_MIN, INT64_MAX);
    if (metadata->version == 1)
        return;
    metadata->start.strsize = (uint32_t)note_number(note, 0, INT32_MAX);
    metadata->start.host = note_text(note);
}

static void take_note(struct note_line *note, struct metadata *metadata)
{
    const char *subject = note_word(note);

    if (strcmp(subject, "format") == 0) {
        metadata->version = (int)note_number(note, 0, INT32_MAX);
        if (metadata->version < 1 || metadata->version > METADATA_VERSION)
            note->rc = -ENOTSUP;
    } else if (strcmp(subject, "trace") == 0) {
        take_start(note, metadata);
    } else if (strcmp(subject, "reads") == 0) {
        metadata->has_reads = true;
    } else if (strcmp(subject, "stream") == 0) {
        struct metadata_stream stream = {.file = note_text(note)};

        note_require(note, !strchr(stream.file, '/'));
        stream.size = (uint64_t)note_number(note, 0, INT64_MAX);
        if (note->rc == 0)
            note->rc = vector_push(&metadata->streams, stream);
    } else {
        note_require(note, strcmp(subject, "event") == 0);
        take_class(note, metadata);
    }
    note_require(note, strcmp(note_word(note), "*/") == 0);
}

int metadata_parse(char *text, size_t size, struct arena *arena, struct metadata *metadata,
                   struct error *err)
{
    for (char *line = text, *end; line < text + size; line = end + 1) {
        struct note_line note = {.arena = arena};

        end = memchr(line, '\n', (size_t)(text + size - line));
        if (!end)
            return error_set(err, -EBADMSG, "cut short at offset %zu", size);
        *end = '\0';
        if (strncmp(line, NOTE, strlen(NOTE)) != 0)
            continue;
        note.rest = line + strlen(NOTE);
        take_note(&note, metadata);
        if (note.rc == -ENOMEM)
            return error_no_memory(err);
        if (note.rc == -ENOTSUP)
            return error_set(err, note.rc,
                             "it is in format %s, and this dowse reads formats 1 to %d",
                             line + strlen(NOTE "format "), METADATA_VERSION);
        if (note.rc < 0)
            return error_set(err, note.rc, "damaged at offset %td", line - text);
    }
    return 0;
}

void metadata_release(struct metadata *metadata)
{
    vector_release(&metadata->classes);
    vector_release(&metadata->streams);
}
