#include "trace/ctf/model.h"

#include <inttypes.h>
#include <stdio.h>

void ctf_note_fault(struct ctf_metadata *metadata, const char *format, ...)
{
    va_list arguments;

    if (metadata->fault == -ENOMEM || (metadata->fault && metadata->fault_place <= metadata->place))
        return;
    metadata->fault = -EBADMSG;
    metadata->fault_place = metadata->place;
    metadata->is_cut_short = false;
    va_start(arguments, format);
    vsnprintf(metadata->reason, sizeof(metadata->reason), format, arguments);
    va_end(arguments);
    for (char *byte = metadata->reason; *byte; byte++)
        if (*byte < ' ' || *byte > '~')
            *byte = '?';
}

bool ctf_check_memory(struct ctf_metadata *metadata, int rc)
{
    if (rc < 0)
        metadata->fault = -ENOMEM;
    return rc >= 0;
}

void *ctf_keep(struct ctf_metadata *metadata, void *allocated)
{
    ctf_check_memory(metadata, allocated ? 0 : -ENOMEM);
    return allocated;
}

void *ctf_allocate(struct ctf_metadata *metadata, size_t count, size_t size)
{
    return ctf_keep(metadata, arena_array(metadata->arena, count ? count : 1, size));
}

struct ctf_field *ctf_field_create(struct ctf_metadata *metadata, enum shape_kind kind)
{
    if (metadata->fields_left == 0) {
        ctf_note_fault(metadata, "its types expand to too many fields");
        return NULL;
    }
    metadata->fields_left--;

    struct ctf_field *field = ctf_allocate(metadata, 1, sizeof(*field));
    if (field) {
        field->shape.kind = kind;
        field->alignment = kind == SHAPE_STRING ? 8 : 1;
        field->unit = kind == SHAPE_STRING;
    }
    return field;
}

struct ctf_field *ctf_field_wrap(struct ctf_metadata *metadata, enum shape_kind kind,
                                 struct ctf_field *part)
{
    struct ctf_field *field = part ? ctf_field_create(metadata, kind) : NULL;

    if (!field || !(field->shape.parts = ctf_allocate(metadata, 1, sizeof(struct shape *))))
        return NULL;
    field->shape.parts[field->shape.part_count++] = &part->shape;
    part->shape.name = part->written_name = NULL;
    return field;
}

static struct ctf_field *copy(struct ctf_metadata *metadata, const struct ctf_field *field,
                              int depth)
{
    size_t count = field->shape.part_count;

    if (depth == SHAPE_MOST_DEPTH) {
        ctf_note_fault(metadata, "its fields are nested too deeply");
        return NULL;
    }

    struct ctf_field *made = ctf_field_create(metadata, field->shape.kind);
    if (!made)
        return NULL;
    *made = *field;
    if (count && !(made->shape.parts = ctf_allocate(metadata, count, sizeof(struct shape *))))
        return NULL;
    for (size_t i = 0; i < count; i++) {
        struct ctf_field *part = copy(metadata, ctf_part(field, i), depth + 1);

        if (!part)
            return NULL;
        made->shape.parts[i] = &part->shape;
    }
    return made;
}

struct ctf_field *ctf_field_copy(struct ctf_metadata *metadata, const struct ctf_field *field)
{
    return copy(metadata, field, 0);
}

bool ctf_set_alignment(struct ctf_metadata *metadata, struct ctf_field *field, uint64_t alignment)
{
    if (!alignment || alignment & (alignment - 1) || alignment > UINT32_MAX)
        return ctf_fail(metadata, "%" PRIu64 " cannot be an alignment", alignment);
    field->alignment = alignment;
    return true;
}

bool ctf_set_length(struct ctf_metadata *metadata, struct ctf_field *field, uint64_t bits)
{
    bool is_real = field->shape.kind == SHAPE_FLOAT || field->shape.kind == SHAPE_DOUBLE;

    if (is_real && bits != 32 && bits != 64)
        return ctf_fail(metadata, "a real has %" PRIu64 " bits; dowse reads 32 and 64", bits);
    if (bits < 1 || bits > 64)
        return ctf_fail(metadata, "an integer has %" PRIu64 " bits; dowse reads 1 to 64", bits);
    if (is_real)
        field->shape.kind = bits == 32 ? SHAPE_FLOAT : SHAPE_DOUBLE;
    field->shape.length = bits;
    return true;
}

bool ctf_add_entry(struct ctf_metadata *metadata, const char *name, struct ctf_entry entry)
{
    void *kept = ctf_keep(metadata, arena_copy(metadata->arena, &entry, sizeof(entry)));

    return kept && ctf_check_memory(metadata, map_put_string(&metadata->environment, name, kept));
}

const struct ctf_clock *ctf_add_clock(struct ctf_metadata *metadata, const char *name,
                                      uint64_t frequency, int64_t seconds, __int128 cycles)
{
    struct ctf_clock *clock = ctf_allocate(metadata, 1, sizeof(*clock));
    int64_t fraction = 0;

    if (!clock)
        return NULL;
    if (!frequency) {
        ctf_note_fault(metadata, "a clock has a frequency of 0");
        return NULL;
    }
    *clock = (struct ctf_clock){.name = name, .frequency = frequency};

    __int128 rest = (cycles % frequency + frequency) % frequency;
    __int128 offset = (seconds + (cycles - rest) / frequency) * 1000000000;
    ctf_clock_time(clock, (uint64_t)rest, &fraction);
    if (__builtin_add_overflow(offset, fraction, &clock->offset)) {
        ctf_note_fault(metadata, "a clock's offset does not fit in 64 bits of nanoseconds");
        return NULL;
    }
    return ctf_check_memory(metadata, map_put_string(&metadata->clocks, name, clock)) ? clock
                                                                                      : NULL;
}

void ctf_metadata_release(struct ctf_metadata *metadata)
{
    vector_release(&metadata->stream_classes);
    vector_release(&metadata->event_classes);
    map_release(&metadata->environment);
    map_release(&metadata->clocks);
}
