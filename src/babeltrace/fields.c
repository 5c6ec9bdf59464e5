#include "babeltrace/fields.h"

#include "session/api/private.h"

typedef VECTOR(struct shape_label) label_list;

static bool is(const bt_field_class *class, bt_field_class_type family)
{
    return bt_field_class_type_is(bt_field_class_get_type(class), family);
}

static int add_signed_ranges(label_list *labels, const char *name,
                             const bt_integer_range_set_signed *ranges)
{
    uint64_t count = bt_integer_range_set_get_range_count(
        bt_integer_range_set_signed_as_range_set_const(ranges));
    int rc = name ? 0 : -ENOMEM;

    for (uint64_t i = 0; rc == 0 && i < count; i++) {
        const bt_integer_range_signed *range =
            bt_integer_range_set_signed_borrow_range_by_index_const(ranges, i);

        rc = vector_push(
            labels, (struct shape_label){name, (uint64_t)bt_integer_range_signed_get_lower(range),
                                         (uint64_t)bt_integer_range_signed_get_upper(range)});
    }
    return rc;
}

static int add_unsigned_ranges(label_list *labels, const char *name,
                               const bt_integer_range_set_unsigned *ranges)
{
    uint64_t count = bt_integer_range_set_get_range_count(
        bt_integer_range_set_unsigned_as_range_set_const(ranges));
    int rc = name ? 0 : -ENOMEM;

    for (uint64_t i = 0; rc == 0 && i < count; i++) {
        const bt_integer_range_unsigned *range =
            bt_integer_range_set_unsigned_borrow_range_by_index_const(ranges, i);

        rc = vector_push(labels,
                         (struct shape_label){name, bt_integer_range_unsigned_get_lower(range),
                                              bt_integer_range_unsigned_get_upper(range)});
    }
    return rc;
}

#if HAVE_BABELTRACE_2_1

static enum shape_kind kind_of_blob(const bt_field_class *class)
{
    return is(class, BT_FIELD_CLASS_TYPE_STATIC_BLOB) ? SHAPE_ARRAY : SHAPE_SEQUENCE;
}

/* A BLOB is an array of bytes. Returns false for any other class. */
static bool shape_blob(const bt_field_class *class, struct shape *shape)
{
    static struct shape byte = {.kind = SHAPE_HEXADECIMAL, .length = 8};
    static struct shape *parts[] = {&byte};

    if (!is(class, BT_FIELD_CLASS_TYPE_BLOB))
        return false;
    *shape = (struct shape){.kind = kind_of_blob(class), .part_count = 1, .parts = parts};
    if (shape->kind == SHAPE_ARRAY)
        shape->length = bt_field_class_blob_static_get_length(class);
    return true;
}

static bool view_blob(const struct field_viewer *viewer, const bt_field *field)
{
    if (!is(bt_field_borrow_class_const(field), BT_FIELD_CLASS_TYPE_BLOB))
        return false;
    for (uint64_t i = 0; i < bt_field_blob_get_length(field); i++)
        viewer->visit(viewer->context,
                      &(struct trace_item){.kind = TRACE_ITEM_HEXADECIMAL,
                                           .integer = bt_field_blob_get_data_const(field)[i]});
    return true;
}

static int add_flags(label_list *labels, const bt_field_class *class, struct arena *arena)
{
    uint64_t count = bt_field_class_get_graph_mip_version(class)
                         ? bt_field_class_bit_array_get_flag_count(class)
                         : 0;
    int rc = 0;

    for (uint64_t i = 0; rc == 0 && i < count; i++) {
        const bt_field_class_bit_array_flag *flag =
            bt_field_class_bit_array_borrow_flag_by_index_const(class, i);

        rc = add_unsigned_ranges(labels,
                                 arena_strdup(arena, bt_field_class_bit_array_flag_get_label(flag)),
                                 bt_field_class_bit_array_flag_borrow_index_ranges_const(flag));
    }
    return rc;
}

#else /* Babeltrace 2.0 has neither BLOBs nor flags. */

#define shape_blob(class, shape) false
#define view_blob(viewer, field) false

static int add_flags(label_list *labels, const bt_field_class *class, struct arena *arena)
{
    (void)labels;
    (void)class;
    (void)arena;
    return 0;
}

#endif

static int add_mapping(label_list *labels, const bt_field_class *class, uint64_t index,
                       struct arena *arena)
{
    if (is(class, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER)) {
        const bt_field_class_enumeration_signed_mapping *mapping =
            bt_field_class_enumeration_signed_borrow_mapping_by_index_const(class, index);
        const char *name = bt_field_class_enumeration_mapping_get_label(
            bt_field_class_enumeration_signed_mapping_as_mapping_const(mapping));

        return add_signed_ranges(
            labels, arena_strdup(arena, name),
            bt_field_class_enumeration_signed_mapping_borrow_ranges_const(mapping));
    }

    const bt_field_class_enumeration_unsigned_mapping *mapping =
        bt_field_class_enumeration_unsigned_borrow_mapping_by_index_const(class, index);
    const char *name = bt_field_class_enumeration_mapping_get_label(
        bt_field_class_enumeration_unsigned_mapping_as_mapping_const(mapping));
    return add_unsigned_ranges(
        labels, arena_strdup(arena, name),
        bt_field_class_enumeration_unsigned_mapping_borrow_ranges_const(mapping));
}

static int shape_labels(const bt_field_class *class, struct arena *arena, struct shape *shape)
{
    uint64_t count = is(class, BT_FIELD_CLASS_TYPE_ENUMERATION)
                         ? bt_field_class_enumeration_get_mapping_count(class)
                         : 0;
    label_list labels = {0};
    int rc = shape->kind == SHAPE_FLAGS ? add_flags(&labels, class, arena) : 0;

    for (uint64_t i = 0; rc == 0 && i < count; i++)
        rc = add_mapping(&labels, class, i, arena);
    if (rc == 0 && labels.count) {
        shape->labels = arena_copy(arena, labels.items, labels.count * sizeof(*labels.items));
        shape->label_count = labels.count;
        rc = shape->labels ? 0 : -ENOMEM;
    }
    vector_release(&labels);
    return rc;
}

static enum shape_kind kind_of(const bt_field_class *class)
{
    static const bt_field_class_type families[] = {
        [SHAPE_SIGNED] = BT_FIELD_CLASS_TYPE_SIGNED_INTEGER,
        [SHAPE_UNSIGNED] = BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER,
        [SHAPE_HEXADECIMAL] = BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER,
        [SHAPE_FLAGS] = BT_FIELD_CLASS_TYPE_BIT_ARRAY,
        [SHAPE_BOOLEAN] = BT_FIELD_CLASS_TYPE_BOOL,
        [SHAPE_FLOAT] = BT_FIELD_CLASS_TYPE_SINGLE_PRECISION_REAL,
        [SHAPE_DOUBLE] = BT_FIELD_CLASS_TYPE_DOUBLE_PRECISION_REAL,
        [SHAPE_STRING] = BT_FIELD_CLASS_TYPE_STRING,
        [SHAPE_STRUCT] = BT_FIELD_CLASS_TYPE_STRUCTURE,
        [SHAPE_ARRAY] = BT_FIELD_CLASS_TYPE_STATIC_ARRAY,
        [SHAPE_SEQUENCE] = BT_FIELD_CLASS_TYPE_DYNAMIC_ARRAY,
        [SHAPE_VARIANT] = BT_FIELD_CLASS_TYPE_VARIANT};
    enum shape_kind kind = 0;

    while (kind < SHAPE_OPTIONAL && !is(class, families[kind]))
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
    if (kind == SHAPE_FLAGS)
        return bt_field_class_bit_array_get_length(class);
    return kind == SHAPE_ARRAY ? bt_field_class_array_static_get_length(class) : 0;
}

static size_t part_count_of(const bt_field_class *class, enum shape_kind kind)
{
    if (kind == SHAPE_STRUCT)
        return bt_field_class_structure_get_member_count(class);
    return kind == SHAPE_VARIANT ? bt_field_class_variant_get_option_count(class)
                                 : kind > SHAPE_STRUCT;
}

static const bt_field_class *part_of(const bt_field_class *class, enum shape_kind kind,
                                     uint64_t index, const char **name)
{
    if (kind == SHAPE_STRUCT) {
        const bt_field_class_structure_member *member =
            bt_field_class_structure_borrow_member_by_index_const(class, index);

        *name = bt_field_class_structure_member_get_name(member);
        return bt_field_class_structure_member_borrow_field_class_const(member);
    }
    if (kind == SHAPE_VARIANT) {
        const bt_field_class_variant_option *option =
            bt_field_class_variant_borrow_option_by_index_const(class, index);

        *name = bt_field_class_variant_option_get_name(option);
        return bt_field_class_variant_option_borrow_field_class_const(option);
    }
    return kind == SHAPE_OPTIONAL ? bt_field_class_option_borrow_field_class_const(class)
                                  : bt_field_class_array_borrow_element_field_class_const(class);
}

static int make_shape(const bt_field_class *class, struct arena *arena, int depth,
                      struct shape **out)
{
    struct shape *shape = *out = arena_alloc(arena, sizeof(*shape));

    if (!shape || depth == SHAPE_MOST_DEPTH - 1)
        return shape ? -E2BIG : -ENOMEM;
    if (shape_blob(class, shape))
        return 0;
    shape->kind = kind_of(class);
    shape->length = length_of(class, shape->kind);
    shape->part_count = part_count_of(class, shape->kind);
    shape->parts = arena_array(arena, shape->part_count + 1, sizeof(struct shape *));

    int rc = shape->parts ? shape_labels(class, arena, shape) : -ENOMEM;
    for (size_t i = 0; rc == 0 && i < shape->part_count; i++) {
        const char *name = NULL;

        rc = make_shape(part_of(class, shape->kind, i, &name), arena, depth + 1, &shape->parts[i]);
        if (rc < 0 || (shape->kind != SHAPE_STRUCT && shape->kind != SHAPE_VARIANT))
            break;
        shape->parts[i]->name =
            name ? arena_strdup(arena, name) : arena_printf(arena, "option%zu", i);
        rc = shape->parts[i]->name ? 0 : -ENOMEM;
    }
    return rc;
}

int fields_shape(const bt_field_class *class, struct arena *arena, struct shape **out)
{
    return make_shape(class, arena, 0, out);
}

uint64_t fields_number(const bt_field *field, const struct shape *shape)
{
    uint64_t bits = 0;

    if (shape->kind == SHAPE_SIGNED)
        return (uint64_t)bt_field_integer_signed_get_value(field);
    if (shape->kind <= SHAPE_HEXADECIMAL)
        return bt_field_integer_unsigned_get_value(field);
    if (shape->kind == SHAPE_FLAGS)
        return bt_field_bit_array_get_value_as_integer(field);
    if (shape->kind == SHAPE_BOOLEAN)
        return bt_field_bool_get_value(field) != 0;
    if (shape->kind == SHAPE_FLOAT)
        memcpy(&bits, &(float){bt_field_real_single_precision_get_value(field)}, sizeof(float));
    else
        memcpy(&bits, &(double){bt_field_real_double_precision_get_value(field)}, sizeof(double));
    return bits;
}

static void view_parts(const struct field_viewer *viewer, const bt_field *field,
                       const struct shape *shape)
{
    if (shape->kind == SHAPE_STRUCT) {
        for (size_t i = 0; i < shape->part_count; i++)
            fields_view(viewer, bt_field_structure_borrow_member_field_by_index_const(field, i),
                        shape->parts[i], shape->parts[i]->name);
    } else if (shape->kind == SHAPE_VARIANT) {
        const struct shape *chosen =
            shape->parts[bt_field_variant_get_selected_option_index(field)];

        fields_view(viewer, bt_field_variant_borrow_selected_option_field_const(field), chosen,
                    chosen->name);
    } else if (!view_blob(viewer, field)) {
        for (uint64_t i = 0; i < bt_field_array_get_length(field); i++)
            fields_view(viewer, bt_field_array_borrow_element_field_by_index_const(field, i),
                        shape->parts[0], NULL);
    }
}

void fields_view(const struct field_viewer *viewer, const bt_field *field,
                 const struct shape *shape, const char *name)
{
    bool is_array = shape->kind == SHAPE_ARRAY || shape->kind == SHAPE_SEQUENCE;
    struct trace_item item = {.name = name};

    if (shape->kind == SHAPE_OPTIONAL) {
        const bt_field *content = bt_field_option_borrow_field_const(field);

        if (content)
            fields_view(viewer, content, shape->parts[0], name);
        else
            shape_visit_absent(name, viewer->visit, viewer->context);
        return;
    }
    if (shape->kind <= SHAPE_DOUBLE) {
        item = dowse_private_number(shape, name, fields_number(field, shape), viewer->scratch);
    } else if (shape->kind == SHAPE_STRING) {
        item.kind = TRACE_ITEM_STRING;
        item.text = bt_field_string_get_value(field);
        item.size = bt_field_string_get_length(field);
    } else {
        item.kind = is_array ? TRACE_ITEM_ARRAY : TRACE_ITEM_STRUCT;
        viewer->visit(viewer->context, &item);
        view_parts(viewer, field, shape);
        item = (struct trace_item){.kind = is_array ? TRACE_ITEM_ARRAY_END : TRACE_ITEM_STRUCT_END};
    }
    viewer->visit(viewer->context, &item);
}
