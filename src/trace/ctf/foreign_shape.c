#include "trace/ctf/foreign_shape.h"

uint64_t foreign_member_count(const bt_field_class *structure)
{
    return structure ? bt_field_class_structure_get_member_count(structure) : 0;
}

const bt_field_class *foreign_member(const bt_field_class *structure, uint64_t index,
                                     const char **name)
{
    const bt_field_class_structure_member *member =
        bt_field_class_structure_borrow_member_by_index_const(structure, index);

    *name = bt_field_class_structure_member_get_name(member);
    return bt_field_class_structure_member_borrow_field_class_const(member);
}

static bool is(const bt_field_class *class, bt_field_class_type family)
{
    return bt_field_class_type_is(bt_field_class_get_type(class), family);
}

static enum shape_kind kind_of(const bt_field_class *class)
{
    static const bt_field_class_type families[SHAPE_KINDS] = {
        [SHAPE_SIGNED] = BT_FIELD_CLASS_TYPE_SIGNED_INTEGER,
        [SHAPE_UNSIGNED] = BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER,
        [SHAPE_HEXADECIMAL] = BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER,
        [SHAPE_BITS] = BT_FIELD_CLASS_TYPE_BIT_ARRAY,
        [SHAPE_BOOLEAN] = BT_FIELD_CLASS_TYPE_BOOL,
        [SHAPE_FLOAT] = BT_FIELD_CLASS_TYPE_SINGLE_PRECISION_REAL,
        [SHAPE_DOUBLE] = BT_FIELD_CLASS_TYPE_DOUBLE_PRECISION_REAL,
        [SHAPE_STRING] = BT_FIELD_CLASS_TYPE_STRING,
        [SHAPE_STRUCT] = BT_FIELD_CLASS_TYPE_STRUCTURE,
        [SHAPE_ARRAY] = BT_FIELD_CLASS_TYPE_STATIC_ARRAY,
        [SHAPE_SEQUENCE] = BT_FIELD_CLASS_TYPE_DYNAMIC_ARRAY,
        [SHAPE_VARIANT] = BT_FIELD_CLASS_TYPE_VARIANT,
        [SHAPE_OPTION] = BT_FIELD_CLASS_TYPE_OPTION};
    enum shape_kind kind = 0;

    while (kind < SHAPE_OPTION && !is(class, families[kind]))
        kind++;
    if (kind == SHAPE_UNSIGNED && bt_field_class_integer_get_preferred_display_base(class) ==
                                      BT_FIELD_CLASS_INTEGER_PREFERRED_DISPLAY_BASE_HEXADECIMAL)
        return SHAPE_HEXADECIMAL;
    return kind;
}

static uint64_t length_of(const bt_field_class *class, enum shape_kind kind)
{
    if (kind <= SHAPE_HEXADECIMAL)
        return bt_field_class_integer_get_field_value_range(class);
    if (kind == SHAPE_BITS)
        return bt_field_class_bit_array_get_length(class);
    return kind == SHAPE_ARRAY ? bt_field_class_array_static_get_length(class) : 0;
}

/* Each returns how many ranges the label has. */
static uint64_t put_signed_label(struct text *out, const bt_field_class *class, uint64_t index)
{
    const bt_field_class_enumeration_signed_mapping *mapping =
        bt_field_class_enumeration_signed_borrow_mapping_by_index_const(class, index);
    const bt_integer_range_set_signed *ranges =
        bt_field_class_enumeration_signed_mapping_borrow_ranges_const(mapping);
    uint64_t count = bt_integer_range_set_get_range_count(
        bt_integer_range_set_signed_as_range_set_const(ranges));

    for (uint64_t i = 0; i < count; i++) {
        const bt_integer_range_signed *range =
            bt_integer_range_set_signed_borrow_range_by_index_const(ranges, i);

        wire_put_string(out,
                        bt_field_class_enumeration_mapping_get_label(
                            bt_field_class_enumeration_signed_mapping_as_mapping_const(mapping)));
        wire_put_number(out, (uint64_t)bt_integer_range_signed_get_lower(range));
        wire_put_number(out, (uint64_t)bt_integer_range_signed_get_upper(range));
    }
    return count;
}

static uint64_t put_unsigned_label(struct text *out, const bt_field_class *class, uint64_t index)
{
    const bt_field_class_enumeration_unsigned_mapping *mapping =
        bt_field_class_enumeration_unsigned_borrow_mapping_by_index_const(class, index);
    const bt_integer_range_set_unsigned *ranges =
        bt_field_class_enumeration_unsigned_mapping_borrow_ranges_const(mapping);
    uint64_t count = bt_integer_range_set_get_range_count(
        bt_integer_range_set_unsigned_as_range_set_const(ranges));

    for (uint64_t i = 0; i < count; i++) {
        const bt_integer_range_unsigned *range =
            bt_integer_range_set_unsigned_borrow_range_by_index_const(ranges, i);

        wire_put_string(out,
                        bt_field_class_enumeration_mapping_get_label(
                            bt_field_class_enumeration_unsigned_mapping_as_mapping_const(mapping)));
        wire_put_number(out, bt_integer_range_unsigned_get_lower(range));
        wire_put_number(out, bt_integer_range_unsigned_get_upper(range));
    }
    return count;
}

static void put_labels(struct text *out, const bt_field_class *class, enum shape_kind kind)
{
    size_t start = out->length;
    uint64_t count = 0;

    wire_put_number(out, count);
    if (!is(class, BT_FIELD_CLASS_TYPE_ENUMERATION))
        return;
    for (uint64_t i = 0; i < bt_field_class_enumeration_get_mapping_count(class); i++)
        count += (kind == SHAPE_SIGNED ? put_signed_label : put_unsigned_label)(out, class, i);
    if (!out->failed)
        memcpy(out->data + start, &count, sizeof(count));
}

static const bt_field_class *part_of(const bt_field_class *class, enum shape_kind kind,
                                     uint64_t index, const char **name)
{
    if (kind == SHAPE_STRUCT)
        return foreign_member(class, index, name);
    if (kind == SHAPE_OPTION)
        return bt_field_class_option_borrow_field_class_const(class);
    if (kind != SHAPE_VARIANT)
        return bt_field_class_array_borrow_element_field_class_const(class);

    const bt_field_class_variant_option *option =
        bt_field_class_variant_borrow_option_by_index_const(class, index);
    *name = bt_field_class_variant_option_get_name(option);
    return bt_field_class_variant_option_borrow_field_class_const(option);
}

static void put_head(struct text *out, const char *name, enum identity identity,
                     enum shape_kind kind, uint64_t length)
{
    wire_put_string(out, name);
    wire_put_number(out, identity);
    wire_put_number(out, kind);
    wire_put_number(out, length);
}

void foreign_put_struct(struct text *out, uint64_t member_count)
{
    put_head(out, "", IDENTITY_NONE, SHAPE_STRUCT, 0);
    wire_put_number(out, 0);
    wire_put_number(out, member_count);
}

void foreign_put_shape(struct text *out, const char *name, enum identity identity,
                       const bt_field_class *class)
{
    enum shape_kind kind = kind_of(class);
    uint64_t count = kind > SHAPE_STRUCT;

    if (kind == SHAPE_STRUCT)
        count = foreign_member_count(class);
    else if (kind == SHAPE_VARIANT)
        count = bt_field_class_variant_get_option_count(class);
    put_head(out, name, identity, kind, length_of(class, kind));
    put_labels(out, class, kind);
    wire_put_number(out, count);
    for (uint64_t i = 0; i < count; i++) {
        const char *part_name = "";
        const bt_field_class *part = part_of(class, kind, i, &part_name);

        foreign_put_shape(out, part_name, IDENTITY_NONE, part);
    }
}

static uint64_t number_of(enum shape_kind kind, const bt_field *field)
{
    uint64_t bits = 0;

    if (kind == SHAPE_SIGNED)
        return (uint64_t)bt_field_integer_signed_get_value(field);
    if (kind <= SHAPE_HEXADECIMAL)
        return bt_field_integer_unsigned_get_value(field);
    if (kind == SHAPE_BITS)
        return bt_field_bit_array_get_value_as_integer(field);
    if (kind == SHAPE_BOOLEAN)
        return bt_field_bool_get_value(field) != 0;
    if (kind == SHAPE_FLOAT)
        memcpy(&bits, &(float){bt_field_real_single_precision_get_value(field)}, sizeof(float));
    else
        memcpy(&bits, &(double){bt_field_real_double_precision_get_value(field)}, sizeof(double));
    return bits;
}

static void put_parts(struct text *out, const struct shape *shape, const bt_field *field)
{
    if (shape->kind == SHAPE_STRUCT) {
        for (uint64_t i = 0; i < shape->part_count; i++)
            foreign_put_value(out, &shape->parts[i],
                              bt_field_structure_borrow_member_field_by_index_const(field, i));
    } else if (shape->kind == SHAPE_VARIANT) {
        uint64_t chosen = bt_field_variant_get_selected_option_index(field);

        wire_put_number(out, chosen);
        foreign_put_value(out, &shape->parts[chosen],
                          bt_field_variant_borrow_selected_option_field_const(field));
    } else if (shape->kind == SHAPE_OPTION) {
        const bt_field *content = bt_field_option_borrow_field_const(field);

        wire_put_number(out, content != NULL);
        if (content)
            foreign_put_value(out, shape->parts, content);
    } else {
        uint64_t length = bt_field_array_get_length(field);

        wire_put_number(out, length);
        for (uint64_t i = 0; i < length; i++)
            foreign_put_value(out, shape->parts,
                              bt_field_array_borrow_element_field_by_index_const(field, i));
    }
}

void foreign_put_value(struct text *out, const struct shape *shape, const bt_field *field)
{
    if (shape->kind <= SHAPE_DOUBLE)
        wire_put_number(out, number_of(shape->kind, field));
    else if (shape->kind == SHAPE_STRING)
        wire_put_bytes(out, bt_field_string_get_value(field), bt_field_string_get_length(field));
    else
        put_parts(out, shape, field);
}
