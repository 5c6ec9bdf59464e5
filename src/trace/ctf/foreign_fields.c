#include "trace/ctf/foreign_fields.h"

/* An array is cut to fit this, so that sequences within sequences stay in bounds. */
enum {
    MOST_ARRAY_BYTES = 1 << 20
};

static const struct type *integer_of(const struct shape *shape)
{
    uint64_t size = 1;

    while (8 * size < shape->length && size < sizeof(uint64_t))
        size *= 2;
    return type_integer(size, shape->kind == SHAPE_SIGNED);
}

/* A label stands for the least value of its first range. */
static const struct type *enum_of(const struct shape *shape, struct arena *arena)
{
    const struct type *integer = integer_of(shape);
    struct type_enumerator *enumerators =
        arena_array(arena, shape->label_count, sizeof(*enumerators));
    struct type *type = type_create(arena, TYPE_ENUM, NULL);

    if (!enumerators || !type)
        return NULL;
    *type = (struct type){.kind = TYPE_ENUM,
                          .size = integer->size,
                          .alignment = integer->alignment,
                          .is_signed = integer->is_signed,
                          .enumerators = enumerators};
    for (uint64_t i = 0; i < shape->label_count; i++) {
        const struct shape_label *label = &shape->labels[i];

        if (i == 0 || strcmp(label->name, label[-1].name) != 0)
            enumerators[type->count++] =
                (struct type_enumerator){label->name, (int64_t)label->lower};
    }
    return type;
}

static const struct type *array_of(const struct shape *shape, struct arena *arena, uint32_t strsize)
{
    const struct type *element = foreign_type(shape->parts, arena, strsize);
    uint64_t count = shape->kind == SHAPE_ARRAY ? shape->length : strsize;

    if (!element)
        return NULL;

    uint64_t most = MOST_ARRAY_BYTES / (element->size ? element->size : 1) + 1;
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
    for (uint64_t i = 0; i < shape->part_count; i++) {
        members[i].name = shape->parts[i].name;
        members[i].type = foreign_type(&shape->parts[i], arena, strsize);
        if (!members[i].type)
            return NULL;
    }
    type_lay_out(type, members, shape->part_count);
    return type;
}

const struct type *foreign_type(const struct shape *shape, struct arena *arena, uint32_t strsize)
{
    switch (shape->kind) {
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
    case SHAPE_OPTION:
        return foreign_type(shape->parts, arena, strsize);
    default:
        return shape->label_count ? enum_of(shape, arena) : integer_of(shape);
    }
}

static void load_elements(struct wire_cursor *cursor, const struct shape *shape,
                          const struct type *type, uint8_t *to)
{
    uint64_t length = wire_number(cursor);
    uint64_t count = length < type->count ? length : type->count;
    uint64_t stride = type->target->size;

    for (uint64_t i = 0; i < count; i++)
        foreign_load(cursor, shape->parts, type->target, to + i * stride);
    for (uint64_t i = count; i < length && cursor->at < cursor->end; i++)
        foreign_skip(cursor, shape->parts);
    memset(to + count * stride, 0, (type->count - count) * stride);
}

static inline void load_number(struct wire_cursor *cursor, uint64_t size, uint8_t *to)
{
    uint64_t number = wire_number(cursor);

    if (size == sizeof(uint64_t))
        memcpy(to, &number, sizeof(uint64_t));
    else if (size == sizeof(uint32_t))
        memcpy(to, &number, sizeof(uint32_t));
    else
        memcpy(to, &number, size);
}

void foreign_load_members(struct wire_cursor *cursor, const struct shape *shape,
                          const struct type *type, uint64_t omitted, uint8_t *to)
{
    for (uint64_t i = 0; i < shape->part_count; i++) {
        const struct type_member *member = &type->members[i];

        if (wire_is_omitted(omitted, i))
            continue;
        if (shape->parts[i].kind <= SHAPE_DOUBLE)
            load_number(cursor, member->type->size, to + member->bit_offset / 8);
        else
            foreign_load(cursor, &shape->parts[i], member->type, to + member->bit_offset / 8);
    }
}

void foreign_load(struct wire_cursor *cursor, const struct shape *shape, const struct type *type,
                  uint8_t *to)
{
    if (shape->kind == SHAPE_STRUCT) {
        foreign_load_members(cursor, shape, type, 0, to);
    } else if (shape->kind <= SHAPE_DOUBLE) {
        load_number(cursor, type->size, to);
    } else if (shape->kind == SHAPE_STRING) {
        size_t length;
        const char *string = wire_string(cursor, &length);
        size_t kept = length < type->size ? length : type->size - 1;

        memcpy(to, string, kept);
        to[kept] = '\0';
    } else if (shape->kind == SHAPE_VARIANT) {
        uint64_t chosen = wire_number(cursor) % shape->part_count;

        memset(to, 0, type->size);
        foreign_load(cursor, &shape->parts[chosen], type->members[chosen].type, to);
    } else if (shape->kind != SHAPE_OPTION) {
        load_elements(cursor, shape, type, to);
    } else if (wire_number(cursor)) {
        foreign_load(cursor, shape->parts, type, to);
    } else {
        memset(to, 0, type->size);
    }
}

static void describe_number(uint64_t number, const struct shape *shape, struct trace_item *item)
{
    static const enum trace_item_kind kinds[] = {[SHAPE_SIGNED] = TRACE_ITEM_SIGNED,
                                                 [SHAPE_UNSIGNED] = TRACE_ITEM_UNSIGNED,
                                                 [SHAPE_HEXADECIMAL] = TRACE_ITEM_HEXADECIMAL,
                                                 [SHAPE_BITS] = TRACE_ITEM_UNSIGNED,
                                                 [SHAPE_BOOLEAN] = TRACE_ITEM_UNSIGNED,
                                                 [SHAPE_FLOAT] = TRACE_ITEM_FLOAT,
                                                 [SHAPE_DOUBLE] = TRACE_ITEM_DOUBLE};
    float single;

    item->kind = kinds[shape->kind];
    item->integer = number;
    memcpy(&item->real, &number, sizeof(item->real));
    memcpy(&single, &number, sizeof(single));
    if (shape->kind == SHAPE_FLOAT)
        item->real = single;
    /* Measured from the lower bound, signed ranges compare as unsigned ones do. */
    for (uint64_t i = 0; i < shape->label_count && !item->text; i++) {
        const struct shape_label *label = &shape->labels[i];

        if (number - label->lower <= label->upper - label->lower) {
            item->text = label->name;
            item->size = strlen(label->name);
        }
    }
}

static void visit_parts(struct wire_cursor *cursor, const struct shape *shape, trace_visitor *visit,
                        void *context)
{
    const struct shape *part = shape->parts;

    if (shape->kind == SHAPE_STRUCT) {
        for (uint64_t i = 0; i < shape->part_count; i++)
            foreign_visit(cursor, &part[i], part[i].name, visit, context);
    } else if (shape->kind == SHAPE_VARIANT) {
        part += wire_number(cursor) % shape->part_count;
        foreign_visit(cursor, part, part->name, visit, context);
    } else {
        for (uint64_t left = wire_number(cursor); left; left--)
            foreign_visit(cursor, part, NULL, visit, context);
    }
}

void foreign_visit(struct wire_cursor *cursor, const struct shape *shape, const char *name,
                   trace_visitor *visit, void *context)
{
    struct trace_item item = {.name = name};
    bool is_array = shape->kind == SHAPE_ARRAY || shape->kind == SHAPE_SEQUENCE;

    if (shape->kind == SHAPE_OPTION) {
        if (wire_number(cursor))
            foreign_visit(cursor, shape->parts, name, visit, context);
        return;
    }
    if (shape->kind <= SHAPE_DOUBLE) {
        describe_number(wire_number(cursor), shape, &item);
    } else if (shape->kind == SHAPE_STRING) {
        item.kind = TRACE_ITEM_STRING;
        item.text = wire_string(cursor, &item.size);
    } else {
        item.kind = is_array ? TRACE_ITEM_ARRAY : TRACE_ITEM_STRUCT;
        visit(context, &item);
        visit_parts(cursor, shape, visit, context);
        item = (struct trace_item){.kind = is_array ? TRACE_ITEM_ARRAY_END : TRACE_ITEM_STRUCT_END};
    }
    visit(context, &item);
}

static void ignore(void *context, const struct trace_item *item)
{
    (void)context;
    (void)item;
}

void foreign_skip(struct wire_cursor *cursor, const struct shape *shape)
{
    foreign_visit(cursor, shape, NULL, ignore, NULL);
}
