#include "trace/shape.h"

enum {
    /* A sequence's array is cut to fit this, so that sequences within sequences stay in bounds. */
    MOST_SEQUENCE_BYTES = 1 << 20,
    /* But it has this many elements, unless they are far larger than that themselves. */
    LEAST_SEQUENCE_LENGTH = 16,
    MOST_NAMED_VALUES = 4096
};

static const struct type *integer_of(const struct shape *shape)
{
    uint64_t size = 1;

    while (8 * size < shape->length && size < sizeof(uint64_t))
        size *= 2;
    return type_integer(size, shape->kind == SHAPE_SIGNED);
}

/* C names single values, so each value of a range gets an enumerator, as far as there is room. */
static const struct type *enum_of(const struct shape *shape, struct arena *arena)
{
    const struct type *integer = integer_of(shape);
    struct type *type = type_create(arena, TYPE_ENUM, NULL);
    VECTOR(struct type_enumerator) all = {0};
    int rc = type ? 0 : -ENOMEM;

    for (size_t i = 0; rc == 0 && i < shape->label_count; i++) {
        const struct shape_label *label = &shape->labels[i];
        uint64_t value = label->lower;

        do
            rc = vector_push(&all, (struct type_enumerator){label->name, (int64_t)value});
        while (rc == 0 && value++ != label->upper && all.count < MOST_NAMED_VALUES);
    }
    if (rc == 0)
        *type = (struct type){
            .kind = TYPE_ENUM,
            .size = integer->size,
            .alignment = integer->alignment,
            .is_signed = integer->is_signed,
            .count = all.count,
            .enumerators = arena_copy(arena, all.items, all.count * sizeof(*all.items)),
        };
    vector_release(&all);
    return rc == 0 && type->enumerators ? type : NULL;
}

static const struct type *array_of(const struct shape *shape, struct arena *arena, uint32_t strsize)
{
    const struct type *element = shape_type(shape->parts[0], arena, strsize);
    bool is_array = shape->kind == SHAPE_ARRAY;

    if (!element)
        return NULL;

    uint64_t count = is_array ? shape->length : strsize;
    uint64_t room = is_array ? UINT32_MAX : MOST_SEQUENCE_BYTES;
    uint64_t most = room / (element->size ? element->size : 1) + 1;
    if (most < LEAST_SEQUENCE_LENGTH && element->size <= 2 * room && !is_array)
        most = LEAST_SEQUENCE_LENGTH;
    return type_array(arena, element, count < most ? count : most);
}

static const struct type *record_of(const struct shape *shape, struct arena *arena,
                                    uint32_t strsize)
{
    struct type_member *members = arena_array(arena, shape->part_count + 1, sizeof(*members));
    struct type *type =
        type_create(arena, shape->kind == SHAPE_STRUCT ? TYPE_STRUCT : TYPE_UNION, NULL);

    if (!members || !type)
        return NULL;
    for (size_t i = 0; i < shape->part_count; i++) {
        members[i].name = shape->parts[i]->name;
        members[i].type = shape_type(shape->parts[i], arena, strsize);
        if (!members[i].type)
            return NULL;
    }
    type_lay_out(type, members, shape->part_count);
    return type;
}

const struct type *shape_type(const struct shape *shape, struct arena *arena, uint32_t strsize)
{
    switch (shape->kind) {
    case SHAPE_FLAGS:
        return integer_of(shape);
    case SHAPE_BOOLEAN:
        return type_basic(BASIC_BOOL);
    case SHAPE_FLOAT:
        return type_basic(BASIC_FLOAT);
    case SHAPE_DOUBLE:
        return type_basic(BASIC_DOUBLE);
    case SHAPE_STRING:
        return type_string(arena, strsize);
    case SHAPE_STRUCT:
    case SHAPE_VARIANT:
        return record_of(shape, arena, strsize);
    case SHAPE_ARRAY:
    case SHAPE_SEQUENCE:
        return array_of(shape, arena, strsize);
    case SHAPE_OPTIONAL:
        return shape_type(shape->parts[0], arena, strsize);
    default:
        return shape->label_count ? enum_of(shape, arena) : integer_of(shape);
    }
}

void shape_write_key(const struct shape *shape, struct text *out)
{
    const char *name = shape->name ? shape->name : "";
    const uint64_t numbers[] = {shape->kind, shape->length, shape->label_count, shape->part_count};

    text_append(out, name, strlen(name) + 1);
    text_append(out, numbers, sizeof(numbers));
    for (size_t i = 0; i < shape->label_count; i++) {
        const struct shape_label *label = &shape->labels[i];
        const uint64_t bounds[] = {label->lower, label->upper};

        text_append(out, label->name, strlen(label->name) + 1);
        text_append(out, bounds, sizeof(bounds));
    }
    for (size_t i = 0; i < shape->part_count; i++)
        shape_write_key(shape->parts[i], out);
}

/* The names of the flags that are set, as in "READ|WRITE", or NULL. */
static const char *name_flags(const struct shape *shape, uint64_t bits, struct text *scratch)
{
    const char *last = NULL;

    scratch->length = 0;
    for (size_t i = 0; i < shape->label_count; i++) {
        const struct shape_label *label = &shape->labels[i];
        uint64_t up_to_last = label->upper < 63 ? bits & ((UINT64_C(2) << label->upper) - 1) : bits;

        if (label->lower > 63 || !(up_to_last >> label->lower) || label->name == last)
            continue;
        text_puts(scratch, last ? "|" : "");
        text_puts(scratch, last = label->name);
    }
    return last ? text_string(scratch) : NULL;
}

struct trace_item shape_number(const struct shape *shape, const char *name, uint64_t bits,
                               struct text *scratch)
{
    static const enum trace_item_kind kinds[] = {[SHAPE_SIGNED] = TRACE_ITEM_SIGNED,
                                                 [SHAPE_UNSIGNED] = TRACE_ITEM_UNSIGNED,
                                                 [SHAPE_HEXADECIMAL] = TRACE_ITEM_HEXADECIMAL,
                                                 [SHAPE_FLAGS] = TRACE_ITEM_HEXADECIMAL,
                                                 [SHAPE_BOOLEAN] = TRACE_ITEM_UNSIGNED,
                                                 [SHAPE_FLOAT] = TRACE_ITEM_FLOAT,
                                                 [SHAPE_DOUBLE] = TRACE_ITEM_DOUBLE};
    struct trace_item item = {.kind = kinds[shape->kind], .name = name, .integer = bits};
    float single;

    if (shape->kind == SHAPE_BOOLEAN) {
        item.integer = bits != 0;
    } else if (shape->kind == SHAPE_FLOAT) {
        memcpy(&single, &bits, sizeof(single));
        item.real = single;
    } else if (shape->kind == SHAPE_DOUBLE) {
        memcpy(&item.real, &bits, sizeof(item.real));
    } else if (shape->kind == SHAPE_FLAGS) {
        item.text = name_flags(shape, bits, scratch);
    } else {
        for (size_t i = 0; i < shape->label_count && !item.text; i++)
            if (shape_label_covers(&shape->labels[i], bits))
                item.text = shape->labels[i].name;
    }
    item.size = item.text ? strlen(item.text) : 0;
    return item;
}

void shape_load_begin(struct shape_loader *loader, const struct type *type, uint8_t *to)
{
    memset(to, 0, type->kind == TYPE_STRING ? 1 : type->size);
    loader->frames[0] = (struct shape_frame){type, to, 0};
    loader->depth = 0;
}

/* Where the next item goes. Members are found by name, because an optional one may be missing. */
static struct shape_frame place_item(struct shape_loader *loader, const char *name)
{
    struct shape_frame *outer = &loader->frames[loader->depth];
    const struct type *type = outer->type;

    if (!type || loader->depth == 0)
        return *outer;
    if (type->kind == TYPE_ARRAY && outer->next < type->count)
        return (struct shape_frame){type->target, outer->to + outer->next++ * type->target->size,
                                    0};
    while (name && type_is_record(type) && outer->next < type->count) {
        const struct type_member *member = &type->members[outer->next++];

        if (strcmp(member->name, name) == 0)
            return (struct shape_frame){member->type, outer->to + member->bit_offset / 8, 0};
    }
    return (struct shape_frame){0};
}

void shape_load_item(void *context, const struct trace_item *item)
{
    struct shape_loader *loader = context;

    if (item->kind == TRACE_ITEM_STRUCT_END || item->kind == TRACE_ITEM_ARRAY_END) {
        loader->depth--;
        return;
    }

    struct shape_frame place = place_item(loader, item->name);
    if (item->kind == TRACE_ITEM_STRUCT || item->kind == TRACE_ITEM_ARRAY) {
        loader->frames[++loader->depth] = place;
    } else if (place.type && item->kind == TRACE_ITEM_STRING && place.type->kind == TYPE_STRING) {
        size_t kept = item->size < place.type->size ? item->size : place.type->size - 1;

        memcpy(place.to, item->text, kept);
        place.to[kept] = '\0';
    } else if (place.type && place.type->size <= sizeof(item->integer)) {
        memcpy(place.to, &item->integer, place.type->size); /* a real's bits are there too */
    }
}
