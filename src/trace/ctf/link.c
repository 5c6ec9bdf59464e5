/*
 * link.c - a location can name several integers, one in each option of a variant. At most one of
 * them is in any event, so all integers with one path of member names share a slot.
 */
#include "trace/ctf/link.h"

#include <inttypes.h>

/* No file has room for more, and sums of such sizes do not overflow. */
#define MOST_FIXED_SIZE (UINT64_C(1) << 48)

struct linker {
    struct ctf_metadata *metadata;
    struct ctf_field *scopes[CTF_SCOPES];
    enum ctf_scope scope;
    struct ctf_field *stack[SHAPE_MOST_DEPTH]; /* from the scope's struct to the field in hand */
    size_t depth;
    struct map slots; /* by path */
    struct map ids;   /* of stream classes, and of event classes within them */

    struct text path;               /* of the field that a search has reached */
    const struct ctf_field *target; /* what the search found */
};

static bool is_on_stack(const struct linker *linker, const struct ctf_field *field)
{
    for (size_t i = 0; i < linker->depth; i++)
        if (linker->stack[i] == field)
            return true;
    return false;
}

/* Among those that come before the field in hand, or hold it. */
static struct ctf_field *find_part(const struct linker *linker, const struct ctf_field *field,
                                   const char *name)
{
    struct ctf_field *near_match = NULL;

    for (size_t i = 0; i < field->shape.part_count; i++) {
        struct ctf_field *part = ctf_part(field, i);

        if (!part->is_linked && !is_on_stack(linker, part))
            break;
        if (strcmp(part->written_name, name) == 0)
            return part == linker->stack[linker->depth - 1] ? NULL : part;
        if (strcmp(part->shape.name, name) == 0)
            near_match = part;
    }
    return near_match;
}

static void give_slot(struct linker *linker, struct ctf_field *field)
{
    struct text *path = &linker->path;

    if (field->shape.kind > SHAPE_BOOLEAN || !field->is_linked ||
        !ctf_check_memory(linker->metadata, path->failed ? -ENOMEM : 0))
        return;

    uintptr_t slot = (uintptr_t)map_get(&linker->slots, path->data, path->length);
    if (!slot) {
        slot = ++linker->metadata->slot_count;
        ctf_check_memory(linker->metadata,
                         map_put(&linker->slots, path->data, path->length, (void *)slot));
    }
    field->slot = (uint32_t)slot;
    linker->target = field;
}

/* Follows the location's names from the one at `index`, and gives a slot to what it finds. */
static void search(struct linker *linker, struct ctf_field *field,
                   const struct ctf_location *location, size_t index)
{
    enum shape_kind kind = field->shape.kind;
    bool holds_user = is_on_stack(linker, field);
    size_t length = linker->path.length;
    bool has_names = kind == SHAPE_STRUCT || (kind == SHAPE_VARIANT && location->is_tsdl);
    struct ctf_field *part = has_names && index < location->name_count
                                 ? find_part(linker, field, location->names[index])
                                 : NULL;

    if (part) {
        if (kind == SHAPE_STRUCT)
            text_printf(&linker->path, "%s\n", part->written_name);
        search(linker, part, location, index + 1);
        linker->path.length = length;
    } else if (kind == SHAPE_STRUCT) {
        return;
    } else if (kind == SHAPE_VARIANT || kind == SHAPE_OPTIONAL || holds_user) {
        for (size_t i = 0; i < field->shape.part_count; i++)
            if (!holds_user || is_on_stack(linker, ctf_part(field, i)))
                search(linker, ctf_part(field, i), location, index);
    } else if (index == location->name_count) {
        give_slot(linker, field);
    }
}

static void search_scope(struct linker *linker, enum ctf_scope scope,
                         const struct ctf_location *location)
{
    linker->path.length = 0;
    text_printf(&linker->path, "%d\n", scope);
    if (scope <= linker->scope && linker->scopes[scope])
        search(linker, linker->scopes[scope], location, 0);
}

static void search_near(struct linker *linker, size_t level, const struct ctf_location *location)
{
    linker->path.length = 0;
    text_printf(&linker->path, "%d\n", linker->scope);
    for (size_t i = 1; i <= level; i++)
        if (linker->stack[i - 1]->shape.kind == SHAPE_STRUCT)
            text_printf(&linker->path, "%s\n", linker->stack[i]->written_name);
    search(linker, linker->stack[level], location, 0);
}

static const struct ctf_field *locate(struct linker *linker, const struct ctf_location *location)
{
    size_t levels_up = 0;

    linker->target = NULL;
    if (location->origin != CTF_SCOPES) {
        search_scope(linker, location->origin, location);
        return linker->target;
    }
    for (size_t level = linker->depth - 1; level-- && !linker->target;)
        if (linker->stack[level]->shape.kind == SHAPE_STRUCT &&
            (location->is_tsdl || levels_up++ == location->levels_up))
            search_near(linker, level, location);
    for (enum ctf_scope scope = linker->scope; location->is_tsdl && scope-- && !linker->target;)
        search_scope(linker, scope, location);
    return linker->target;
}

/* In TSDL, the tag's labels choose the options that have their names. */
static bool choose_by_labels(struct linker *linker, struct ctf_field *variant,
                             const struct shape *tag)
{
    if (!tag->label_count)
        return ctf_fail(linker->metadata, "a variant's tag is not an enumeration");
    for (size_t i = 0; i < variant->shape.part_count; i++) {
        struct ctf_field *option = ctf_part(variant, i);
        const char *names[] = {option->written_name, option->shape.name};
        VECTOR(struct shape_label) ranges = {0};
        int rc = 0;

        for (size_t name = 0; name < ARRAY_LENGTH(names) && !ranges.count; name++)
            for (size_t j = 0; rc == 0 && j < tag->label_count; j++)
                if (strcmp(tag->labels[j].name, names[name]) == 0)
                    rc = vector_push(&ranges, tag->labels[j]);
        if (ranges.count)
            option->ranges = arena_copy(linker->metadata->arena, ranges.items,
                                        ranges.count * sizeof(*ranges.items));
        option->range_count = ranges.count;
        vector_release(&ranges);
        if (!ctf_check_memory(linker->metadata,
                              option->range_count && !option->ranges ? -ENOMEM : rc))
            return false;
    }
    return true;
}

static bool link_location(struct linker *linker, struct ctf_field *field)
{
    const struct ctf_location *location = field->location;
    const struct ctf_field *target = locate(linker, location);
    enum shape_kind kind = field->shape.kind;

    if (!target || !(shape_is_integer(&target->shape) || kind == SHAPE_OPTIONAL))
        return ctf_fail(linker->metadata, "a field depends on %s, which is no earlier integer",
                        location->names[location->name_count - 1]);
    field->location_slot = target->slot;
    return kind != SHAPE_VARIANT || !location->is_tsdl ||
           choose_by_labels(linker, field, &target->shape);
}

static bool link_field(struct linker *linker, struct ctf_field *field)
{
    bool is_sound = true;

    if (linker->depth == SHAPE_MOST_DEPTH - 1)
        return ctf_fail(linker->metadata, "its fields are nested too deeply");
    linker->stack[linker->depth++] = field;
    if (field->location)
        is_sound = link_location(linker, field);
    else if (field->shape.kind == SHAPE_VARIANT)
        is_sound = ctf_fail(linker->metadata, "a variant has no tag");
    for (size_t i = 0; is_sound && i < field->shape.part_count; i++)
        is_sound = link_field(linker, ctf_part(field, i));
    linker->depth--;
    field->is_linked = true;
    return is_sound;
}

static bool link_scope(struct linker *linker, enum ctf_scope scope, struct ctf_field *field)
{
    linker->scope = scope;
    linker->scopes[scope] = field;
    if (field && field->shape.kind != SHAPE_STRUCT)
        return ctf_fail(linker->metadata, "a header, a context or a payload is not a struct");
    return !field || link_field(linker, field);
}

static bool link_stream_class(struct linker *linker, struct ctf_stream_class *class)
{
    linker->metadata->place = class->place;
    if (map_get(&linker->ids, &class->id, sizeof(class->id)))
        return ctf_fail(linker->metadata, "two streams have the id %" PRIu64, class->id);
    return link_scope(linker, CTF_PACKET_CONTEXT, class->packet_context) &&
           link_scope(linker, CTF_EVENT_HEADER, class->event_header) &&
           link_scope(linker, CTF_COMMON_CONTEXT, class->common_context) &&
           ctf_check_memory(linker->metadata,
                            map_put(&linker->ids, &class->id, sizeof(class->id), class));
}

static void link_event_class(struct linker *linker, struct ctf_event_class *class)
{
    struct ctf_metadata *metadata = linker->metadata;

    if (!class->names_stream_class && metadata->stream_classes.count == 1)
        class->stream_class_id = metadata->stream_classes.items[0]->id;

    const uint64_t key[] = {class->stream_class_id, class->id};
    struct ctf_stream_class *stream = map_get(&linker->ids, key, sizeof(*key));
    metadata->place = class->place;
    if (!stream) {
        ctf_note_fault(metadata, "no stream has the id %" PRIu64, class->stream_class_id);
        return;
    }
    if (map_get(&linker->ids, key, sizeof(key))) {
        ctf_note_fault(metadata, "two events have the id %" PRIu64, class->id);
        return;
    }
    linker->scopes[CTF_PACKET_CONTEXT] = stream->packet_context;
    linker->scopes[CTF_EVENT_HEADER] = stream->event_header;
    linker->scopes[CTF_COMMON_CONTEXT] = stream->common_context;
    if (link_scope(linker, CTF_SPECIFIC_CONTEXT, class->context) &&
        link_scope(linker, CTF_PAYLOAD, class->payload) &&
        ctf_check_memory(metadata, map_put(&linker->ids, key, sizeof(key), class)))
        class->stream_class = stream;
}

static uint64_t size_of_struct(const struct ctf_field *field)
{
    uint64_t size = 0;

    for (size_t i = 0; i < field->shape.part_count; i++) {
        const struct ctf_field *part = ctf_part(field, i);

        if (part->fixed_size == CTF_VARIES || size > MOST_FIXED_SIZE)
            return CTF_VARIES;
        size = ctf_align(size, part->alignment) + part->fixed_size;
    }
    return size;
}

/* The decoder counts elements that take no room, so it must not step over those. */
static uint64_t size_of_array(const struct ctf_field *field)
{
    const struct ctf_field *element = ctf_part(field, 0);
    uint64_t stride = ctf_align(element->fixed_size, element->alignment);

    if (!field->shape.length)
        return 0;
    if (element->fixed_size == CTF_VARIES || !stride ||
        field->shape.length > MOST_FIXED_SIZE / stride)
        return CTF_VARIES;
    return (field->shape.length - 1) * stride + element->fixed_size;
}

static uint64_t size_of(const struct ctf_field *field)
{
    if (field->location || field->slot || field->roles || field->is_leb128 || field->is_terminated)
        return CTF_VARIES;
    if (field->shape.kind == SHAPE_STRUCT)
        return size_of_struct(field);
    if (field->shape.kind == SHAPE_ARRAY)
        return size_of_array(field);
    if (field->shape.kind == SHAPE_STRING)
        return field->shape.length > MOST_FIXED_SIZE ? CTF_VARIES : 8 * field->shape.length;
    return field->shape.length;
}

/* A variant and an optional field have no alignment of their own. */
static void measure(struct ctf_field *field)
{
    for (size_t i = 0; i < ctf_part_count(field); i++) {
        struct ctf_field *part = ctf_part(field, i);

        measure(part);
        if (field->shape.kind < SHAPE_VARIANT && field->alignment < part->alignment)
            field->alignment = part->alignment;
    }
    if (field)
        field->fixed_size = size_of(field);
}

/* Sizes come last, because any event may give a slot to a field that all events share. */
static void measure_all(const struct ctf_metadata *metadata)
{
    measure(metadata->packet_header);
    for (size_t i = 0; i < metadata->stream_classes.count; i++) {
        const struct ctf_stream_class *class = metadata->stream_classes.items[i];

        if (!class->is_sound)
            continue;
        measure(class->packet_context);
        measure(class->event_header);
        measure(class->common_context);
    }
    for (size_t i = 0; i < metadata->event_classes.count; i++) {
        const struct ctf_event_class *class = metadata->event_classes.items[i];

        if (!class->stream_class)
            continue;
        measure(class->context);
        measure(class->payload);
    }
}

void ctf_link(struct ctf_metadata *metadata)
{
    struct linker linker = {.metadata = metadata};

    metadata->place = metadata->trace_place;
    if (link_scope(&linker, CTF_PACKET_HEADER, metadata->packet_header)) {
        for (size_t i = 0; i < metadata->stream_classes.count; i++)
            metadata->stream_classes.items[i]->is_sound =
                link_stream_class(&linker, metadata->stream_classes.items[i]);
        for (size_t i = 0; i < metadata->event_classes.count; i++)
            link_event_class(&linker, metadata->event_classes.items[i]);
        measure_all(metadata);
    }
    map_release(&linker.slots);
    map_release(&linker.ids);
    text_release(&linker.path);
}
