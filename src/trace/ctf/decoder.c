#include "trace/ctf/decoder.h"

/* No file has room for more bits, and sums of such sizes do not overflow. */
#define BEYOND_ANY_FILE (UINT64_C(1) << 62)

enum {
    MOST_EMPTY_ELEMENTS = 1 << 16 /* they take no bytes, so no limit of the cursor's ends them */
};

static const uint8_t *here(const struct ctf_cursor *cursor)
{
    return cursor->bytes + (cursor->at / 8 - cursor->origin);
}

static bool fail(struct ctf_cursor *cursor, const char *fault)
{
    cursor->fault = fault;
    return false;
}

static uint64_t bits_of(uint64_t count, uint64_t each)
{
    uint64_t size;

    return __builtin_mul_overflow(count, each, &size) || size > BEYOND_ANY_FILE ? BEYOND_ANY_FILE
                                                                                : size;
}

static uint64_t reverse_bits(uint64_t value, unsigned length)
{
    uint64_t reversed = 0;

    for (unsigned i = 0; i < length; i++, value >>= 1)
        reversed = reversed << 1 | (value & 1);
    return reversed;
}

/* A field of up to 64 bits lies within nine bytes. */
static bool read_fixed(struct ctf_cursor *cursor, const struct ctf_field *field, uint64_t *out)
{
    unsigned length = (unsigned)field->shape.length;
    unsigned spare = (64 - length) % 64;
    uint64_t value;

    if (!ctf_reach(cursor, field->alignment, length))
        return false;

    const uint8_t *bytes = here(cursor);
    unsigned skipped = cursor->at % 8;
    memcpy(&value, bytes, sizeof(value));
    if (field->byte_order == CTF_BIG_ENDIAN)
        value = (be64toh(value) << skipped | (uint64_t)(bytes[8] >> (8 - skipped))) >> spare;
    else
        value = le64toh(value) >> skipped | (uint64_t)bytes[8] << 1 << (63 - skipped);
    if (field->is_reversed)
        value = reverse_bits(value, length);
    value <<= spare;
    *out = field->shape.kind == SHAPE_SIGNED ? (uint64_t)((int64_t)value >> spare) : value >> spare;
    cursor->at += length;
    return true;
}

static bool read_leb128(struct ctf_cursor *cursor, const struct ctf_field *field, uint64_t *out,
                        unsigned *length)
{
    bool is_signed = field->shape.kind == SHAPE_SIGNED;
    uint8_t byte;

    *out = *length = 0;
    do {
        if (!ctf_reach(cursor, 8, 8))
            return false;
        byte = *here(cursor);
        cursor->at += 8;
        if (*length == 63 && byte != 0 && byte != (is_signed ? 0x7f : 1))
            return fail(cursor, "a variable-length integer has more than 64 bits");
        *out |= (uint64_t)(byte & 0x7f) << *length;
        *length += 7;
    } while (byte & 0x80);
    if (*length > 64)
        *length = 64;
    else if (is_signed && byte & 0x40)
        *out |= UINT64_MAX << *length;
    return true;
}

static void note_roles(struct ctf_roles *roles, unsigned all, uint64_t value, unsigned length)
{
    roles->seen |= all;
    for (; all; all &= all - 1) {
        int role = __builtin_ctz(all);

        roles->lengths[role] = (uint8_t)length;
        roles->values[role] = role == CTF_CLOCK ? ctf_advance_clock(roles->values[role], value,
                                                                    UINT64_MAX >> (64 - length))
                                                : value;
    }
}

static void show(const struct ctf_cursor *cursor, struct trace_item item)
{
    if (cursor->viewer)
        cursor->viewer->visit(cursor->viewer->context, &item);
}

static bool decode_number(struct ctf_cursor *cursor, const struct ctf_field *field,
                          const char *name)
{
    unsigned length = (unsigned)field->shape.length;
    uint64_t value;

    if (field->is_leb128 ? !read_leb128(cursor, field, &value, &length)
                         : !read_fixed(cursor, field, &value))
        return false;
    cursor->slots[field->slot] = value;
    if (field->roles && cursor->roles)
        note_roles(cursor->roles, field->roles, value, length);
    if (cursor->viewer)
        show(cursor, shape_number(&field->shape, name, value, &cursor->viewer->scratch));
    return true;
}

/* The bytes before the first code unit that is zero, or all that make whole units. */
static size_t text_length(const uint8_t *bytes, size_t size, size_t unit)
{
    size_t length = 0;

    if (unit == 1)
        return strnlen((const char *)bytes, size);
    while (size - length >= unit && memcmp(bytes + length, "\0\0\0", unit) != 0)
        length += unit;
    return length;
}

/* Leaves UTF-8 in the viewer's scratch. A unit that is no part of a character becomes U+FFFD. */
static void convert_text(struct ctf_viewer *viewer, const struct ctf_field *field,
                         const uint8_t *bytes, size_t size)
{
    static const char *const encodings[] = {"UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"};
    size_t which = 2U * (field->unit == 4) + (field->byte_order == CTF_BIG_ENDIAN);
    iconv_t *converter = &viewer->converters[which];
    size_t room = 2 * size;
    char *from = (char *)bytes;

    if (!*converter)
        *converter = iconv_open("UTF-8", encodings[which]);
    viewer->scratch.length = 0;

    char *to = text_extend(&viewer->scratch, room);
    while (to && size && iconv(*converter, &from, &size, &to, &room) == (size_t)-1) {
        to = mempcpy(to, "\xef\xbf\xbd", 3);
        room -= 3;
        from += field->unit;
        size -= field->unit;
    }
    viewer->scratch.length -= to ? room : 0;
}

static bool decode_string(struct ctf_cursor *cursor, const struct ctf_field *field,
                          const char *name)
{
    uint64_t size = field->location ? cursor->slots[field->location_slot] : field->shape.length;

    if (!ctf_reach(cursor, 8, bits_of(size, 8)))
        return false;

    const uint8_t *bytes = here(cursor);
    if (field->is_terminated) {
        size = text_length(bytes, (cursor->limit - cursor->at) / 8, field->unit) + field->unit;
        if (!ctf_reach(cursor, 8, 8 * size))
            return false;
    }
    cursor->at += 8 * size;
    if (!cursor->viewer)
        return true;

    struct trace_item item = {.kind = TRACE_ITEM_STRING,
                              .name = name,
                              .text = (const char *)bytes,
                              .size = text_length(bytes, size, field->unit)};
    if (field->unit > 1) {
        convert_text(cursor->viewer, field, bytes, item.size);
        item.text = text_string(&cursor->viewer->scratch);
        item.size = strlen(item.text);
    }
    show(cursor, item);
    return true;
}

static bool decode_array(struct ctf_cursor *cursor, const struct ctf_field *field, const char *name)
{
    const struct ctf_field *element = ctf_part(field, 0);
    uint64_t count = field->location ? cursor->slots[field->location_slot] : field->shape.length;

    if (!ctf_reach(cursor, field->alignment, 0))
        return false;
    if (count && element->fixed_size && element->fixed_size != CTF_VARIES && !cursor->viewer) {
        uint64_t stride = ctf_align(element->fixed_size, element->alignment);
        uint64_t size = bits_of(count - 1, stride) + element->fixed_size;

        if (!ctf_reach(cursor, 1, size))
            return false;
        cursor->at += size;
        return true;
    }
    show(cursor, (struct trace_item){.kind = TRACE_ITEM_ARRAY, .name = name, .size = count});
    for (; count; count--) {
        uint64_t start = cursor->at;

        if (!ctf_decode(cursor, element, NULL))
            return false;
        if (cursor->at == start && ++cursor->empty_elements > MOST_EMPTY_ELEMENTS)
            return fail(cursor, "an array has too many elements that take no room");
    }
    show(cursor, (struct trace_item){.kind = TRACE_ITEM_ARRAY_END});
    return true;
}

/* The part of a variant or an optional field that is there, or NULL. */
static const struct ctf_field *chosen_part(const struct ctf_cursor *cursor,
                                           const struct ctf_field *field)
{
    uint64_t selector = cursor->slots[field->location_slot];

    for (size_t i = 0; i < field->shape.part_count; i++) {
        const struct ctf_field *part = ctf_part(field, i);

        for (size_t j = 0; j < part->range_count; j++)
            if (shape_label_covers(&part->ranges[j], selector))
                return part;
    }
    return NULL;
}

static bool decode_optional(struct ctf_cursor *cursor, const struct ctf_field *field,
                            const char *name)
{
    const struct ctf_field *part = chosen_part(cursor, field);

    if (!part && cursor->viewer)
        shape_visit_absent(name, cursor->viewer->visit, cursor->viewer->context);
    return !part || ctf_decode(cursor, part, name);
}

/* A variant is shown as a struct with one member. */
static bool decode_members(struct ctf_cursor *cursor, const struct ctf_field *field,
                           const char *name)
{
    if (!ctf_reach(cursor, field->alignment, 0))
        return false;
    show(cursor, (struct trace_item){.kind = TRACE_ITEM_STRUCT, .name = name});
    if (field->shape.kind == SHAPE_VARIANT) {
        const struct ctf_field *part = chosen_part(cursor, field);

        if (!part)
            return fail(cursor, "a variant's tag chooses none of its options");
        if (!ctf_decode(cursor, part, part->shape.name))
            return false;
    } else {
        for (size_t i = 0; i < field->shape.part_count; i++)
            if (!ctf_decode(cursor, ctf_part(field, i), field->shape.parts[i]->name))
                return false;
    }
    show(cursor, (struct trace_item){.kind = TRACE_ITEM_STRUCT_END});
    return true;
}

bool ctf_decode(struct ctf_cursor *cursor, const struct ctf_field *field, const char *name)
{
    if (field->fixed_size != CTF_VARIES && !cursor->viewer) {
        if (!ctf_reach(cursor, field->alignment, field->fixed_size))
            return false;
        cursor->at += field->fixed_size;
        return true;
    }
    switch (field->shape.kind) {
    case SHAPE_STRING:
        return decode_string(cursor, field, name);
    case SHAPE_STRUCT:
    case SHAPE_VARIANT:
        return decode_members(cursor, field, name);
    case SHAPE_ARRAY:
    case SHAPE_SEQUENCE:
        return decode_array(cursor, field, name);
    case SHAPE_OPTIONAL:
        return decode_optional(cursor, field, name);
    default:
        return decode_number(cursor, field, name);
    }
}

void ctf_viewer_release(struct ctf_viewer *viewer)
{
    for (size_t i = 0; i < ARRAY_LENGTH(viewer->converters); i++)
        if (viewer->converters[i] && viewer->converters[i] != (iconv_t)-1)
            iconv_close(viewer->converters[i]);
    text_release(&viewer->scratch);
}
