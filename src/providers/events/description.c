/*
 * description.c - reads what <dowse/tracepoint/layout.h> puts in a file. None of it is trusted.
 */
#include <string.h>

#include "base/vector.h"
#include "providers/events/event.h"

struct bytes event_notes(const struct object *object)
{
    const struct elf_file *elf = object_elf(object);

    return elf_file_section_bytes(elf, elf_file_section(elf, DOWSE_TP_NOTE_SECTION), 1);
}

/* Returns NULL once the strings have run out. */
static const char *next_string(struct bytes strings, size_t *at)
{
    const char *string = bytes_string(strings, *at);

    if (string)
        *at += strlen(string) + 1;
    return string;
}

static bool parse_site(const struct object *object, const struct note *note, struct event_site *out)
{
    uint64_t addresses[2];
    size_t at = sizeof(addresses);
    const struct segment *segment;

    *out = (struct event_site){.version = note->type};
    out->system = next_string(note->content, &at);
    out->name = next_string(note->content, &at);
    if (!out->name)
        return false;
    if (out->version == DOWSE_TRACEPOINT_VERSION) {
        out->class_name = next_string(note->content, &at);
        out->printer_name = next_string(note->content, &at);
    }
    memcpy(addresses, note->content.data, sizeof(addresses));
    out->slots = addresses[0] + object->bias;
    out->gate = addresses[1] + object->bias;
    segment = object_segment_at(object, out->gate);
    /* A linker leaves 0 for code that it has dropped. */
    return addresses[0] && object_has_code_at(object, out->slots) && segment && segment->writable;
}

bool event_next_site(const struct object *object, struct bytes *notes, struct event_site *out)
{
    struct note note;

    while (elf_file_next_note(notes, &note)) {
        if (strcmp(note.owner, DOWSE_TP_NOTE_OWNER) == 0 && parse_site(object, &note, out))
            return true;
    }
    return false;
}

bool event_owns_semaphore(const struct object *object, uint64_t semaphore)
{
    struct bytes notes = event_notes(object);
    struct event_site site;

    while (event_next_site(object, &notes, &site)) {
        if (site.gate == semaphore)
            return true;
    }
    return false;
}

struct bytes event_descriptions(const struct object *object, const char *section)
{
    const struct elf_file *elf = object_elf(object);

    return elf_file_section_bytes(elf, elf_file_section(elf, section), 1);
}

static size_t aligned(size_t size)
{
    return (size + DOWSE_TP_ALIGNMENT - 1) / DOWSE_TP_ALIGNMENT * DOWSE_TP_ALIGNMENT;
}

bool event_next_description(struct bytes *section, enum dowse_tp_magic magic,
                            struct description *out)
{
    size_t item_size = magic == DOWSE_TP_MAGIC_TABLE ? sizeof(struct dowse_tp_symbol)
                                                     : sizeof(struct dowse_tp_field);

    /* Compilers pad between descriptions, so look at every place where one may start. */
    while (section->size >= DOWSE_TP_ALIGNMENT) {
        struct bytes rest = *section;
        size_t text_end;

        *section = (struct bytes){rest.data + DOWSE_TP_ALIGNMENT, rest.size - DOWSE_TP_ALIGNMENT};
        memcpy(&out->head, rest.data, sizeof(out->head));
        text_end = sizeof(out->head) + out->head.text_size;
        if (out->head.magic != magic || text_end > rest.size ||
            (out->head.item_count &&
             aligned(text_end) + out->head.item_count * item_size > rest.size))
            continue;
        out->text = (struct bytes){rest.data + sizeof(out->head), out->head.text_size};
        out->items = out->head.item_count ? rest.data + aligned(text_end) : NULL;
        if (bytes_string(out->text, 0))
            return true;
    }
    return false;
}

/* Leaves `at` after the names. */
static bool find_description(const struct object *object, enum dowse_tp_magic magic,
                             const char *system, const char *name, struct description *out,
                             size_t *at)
{
    struct bytes section = event_descriptions(object, DOWSE_TP_DESCRIPTIONS);

    while (name && event_next_description(&section, magic, out)) {
        const char *its_name;

        *at = 0;
        if (strcmp(next_string(out->text, at), system) == 0 &&
            (its_name = next_string(out->text, at)) && strcmp(its_name, name) == 0)
            return true;
    }
    return false;
}

static bool is_sound(const struct dowse_tp_field *field, uint32_t fixed_size)
{
    if (field->shape > DOWSE_TP_SHAPE_STRING || field->kind > DOWSE_TP_OTHER || !field->item_size ||
        (uint64_t)field->offset + field->size > fixed_size)
        return false;
    if (field->shape == DOWSE_TP_SHAPE_FIELD)
        return field->size == field->item_size;
    return field->shape == DOWSE_TP_SHAPE_ARRAY || field->size == sizeof(uint32_t);
}

static int read_fields(const struct description *class, size_t at, struct arena *arena,
                       struct event_description *event)
{
    struct event_field *fields = arena_array(arena, class->head.item_count + 1, sizeof(*fields));

    if (!fields)
        return -ENOMEM;
    event->fields = fields;
    event->field_count = class->head.item_count;
    event->fixed_size = class->head.fixed_size;
    for (size_t i = 0; i < event->field_count; i++) {
        struct dowse_tp_field *layout = &fields[i].layout;
        const char *type_name = next_string(class->text, &at);
        const char *name = next_string(class->text, &at);

        memcpy(layout, class->items + i * sizeof(*layout), sizeof(*layout));
        if (!name || !is_sound(layout, event->fixed_size))
            return -EPROTO;
        /* What does not fit a register is only bytes. */
        if (layout->kind == DOWSE_TP_FLOAT ? layout->item_size % 4 || layout->item_size > 16
                                           : sizeof(uint64_t) % layout->item_size)
            layout->kind = DOWSE_TP_OTHER;
        fields[i].type_name = arena_strdup(arena, type_name);
        fields[i].name = arena_strdup(arena, name);
        if (!fields[i].type_name || !fields[i].name)
            return -ENOMEM;
    }
    return 0;
}

int event_read(const struct object *object, const struct event_site *site, struct arena *arena,
               struct event_description *event)
{
    struct description found;
    struct text print = {0};
    size_t at;

    if (!find_description(object, DOWSE_TP_MAGIC_PRINTER, site->system, site->printer_name, &found,
                          &at) ||
        !bytes_string(found.text, at))
        return -EPROTO;
    event->offers_values = found.head.fixed_size & DOWSE_TP_PRINTER_HAS_VALUES;
    event_respell(object, site->slots, bytes_string(found.text, at), &print);
    event->print = arena_strdup(arena, text_string(&print));
    if (print.failed)
        event->print = NULL;
    text_release(&print);
    if (!event->print)
        return -ENOMEM;
    if (!find_description(object, DOWSE_TP_MAGIC_CLASS, site->system, site->class_name, &found,
                          &at))
        return -EPROTO;
    return read_fields(&found, at, arena, event);
}
