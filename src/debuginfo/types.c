/*
 * types.c - turns DWARF's types into ours.
 *
 * A struct is first made with its size alone, and its members are read afterwards from a queue. So
 * the depth of recursion does not grow with the number of structs that point at each other.
 */
#include <string.h>

#include "debuginfo/reader.h"

#define VECTOR_NAME "vector"

static const struct type *convert(struct debuginfo *info, Dwarf_Die *die, int depth);

static const struct type *unknown_type(void)
{
    static const struct record unknown = {
        .type = {.kind = TYPE_STRUCT, .name = "<unknown>", .alignment = 1, .is_incomplete = true},
        .state = RECORD_FILLED};

    return &unknown.type;
}

static const struct type *convert_target(struct debuginfo *info, Dwarf_Die *die, int depth)
{
    Dwarf_Die target;

    if (die_follow(die, DW_AT_type, &target))
        return convert(info, &target, depth + 1);
    return dwarf_hasattr_integrate(die, DW_AT_type) ? unknown_type() : type_basic(BASIC_VOID);
}

static uint64_t size_of(Dwarf_Die *die)
{
    uint64_t size;

    return die_number(die, DW_AT_byte_size, &size) && size <= TYPE_MAX_SIZE ? size : 0;
}

static bool is_word_size(uint64_t size)
{
    return size == 1 || size == 2 || size == 4 || size == 8;
}

bool type_is_vector(const struct type *type)
{
    return type->kind == TYPE_ARRAY && type->name;
}

static const struct type *make_vector(struct debuginfo *info, const struct type *lane,
                                      uint64_t count)
{
    struct type *vector = debuginfo_keep(info, type_array(&info->arena, lane, count));

    if (vector) {
        vector->name = VECTOR_NAME;
        vector->alignment = vector->size ? (uint32_t)vector->size : 1;
    }
    return vector;
}

/* The ABI treats a complex number, and a pointer to a method, as a struct of two members. */
static struct type *make_pair(struct debuginfo *info, const char *name, const char *first,
                              const char *second, const struct type *half)
{
    struct record *pair = debuginfo_keep(info, arena_alloc(&info->arena, sizeof(*pair)));
    struct type_member *members =
        debuginfo_keep(info, arena_array(&info->arena, 2, sizeof(*members)));

    if (!pair || !members || !half)
        return NULL;
    members[0] = (struct type_member){.name = first, .type = half};
    members[1] = (struct type_member){.name = second, .type = half};
    *pair = (struct record){.type = {.kind = TYPE_STRUCT, .name = name, .alignment = 1},
                            .state = RECORD_FILLED};
    type_lay_out(&pair->type, members, 2);
    return &pair->type;
}

static const struct type *make_float(struct debuginfo *info, const char *name, uint64_t size)
{
    if (size == sizeof(float) || size == sizeof(double))
        return type_basic(size == sizeof(float) ? BASIC_FLOAT : BASIC_DOUBLE);
    if (size == type_basic(BASIC_LONG_DOUBLE)->size && !strstr(name, "128"))
        return type_basic(BASIC_LONG_DOUBLE);
    return size ? make_vector(info, type_basic(BASIC_UNSIGNED_CHAR), size) : NULL;
}

static const struct type *make_integer(struct debuginfo *info, const char *name, uint64_t size,
                                       bool is_signed)
{
    if (size == 1 && strcmp(name, "signed char") == 0)
        return type_basic(BASIC_SIGNED_CHAR);
    if (size == sizeof(uint64_t) && strstr(name, "long long"))
        return type_basic(is_signed ? BASIC_LONG_LONG : BASIC_UNSIGNED_LONG_LONG);
    if (is_word_size(size))
        return type_integer(size, is_signed);
    if (size != 2 * sizeof(uint64_t))
        return NULL;

    struct type *wide =
        make_pair(info, WIDE_INTEGER_NAME, "low", "high", type_basic(BASIC_UNSIGNED_LONG));
    if (wide) {
        wide->alignment = (uint32_t)size;
        ((struct type_member *)wide->members)[1].type = type_integer(sizeof(uint64_t), is_signed);
    }
    return wide;
}

static const struct type *convert_base(struct debuginfo *info, Dwarf_Die *die)
{
    const char *name = dwarf_diename(die) ?: "";
    uint64_t size = size_of(die);
    uint64_t encoding = 0;

    die_number(die, DW_AT_encoding, &encoding);
    switch (encoding) {
    case DW_ATE_boolean:
        return size == 1 ? type_basic(BASIC_BOOL) : make_integer(info, name, size, false);
    case DW_ATE_signed:
    case DW_ATE_signed_char:
        return make_integer(info, name, size, true);
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char:
    case DW_ATE_UTF:
        return make_integer(info, name, size, false);
    case DW_ATE_float:
        return make_float(info, name, size);
    case DW_ATE_complex_float:
        return make_pair(info, "complex", "real", "imag", make_float(info, name, size / 2));
    default:
        return NULL;
    }
}

static uint64_t count_children(Dwarf_Die *die)
{
    uint64_t count = 0;

    FOR_EACH_CHILD (child, die)
        count++;
    return count;
}

static const struct type *convert_enum(struct debuginfo *info, Dwarf_Die *die, int depth)
{
    const struct type *base = convert_target(info, die, depth);
    struct type *type =
        debuginfo_keep(info, type_create(&info->arena, TYPE_ENUM, dwarf_diename(die)));
    struct type_enumerator *items =
        debuginfo_keep(info, arena_array(&info->arena, count_children(die) + 1, sizeof(*items)));
    uint64_t size = size_of(die) ?: type_size(base);

    if (!type || !items || !is_word_size(size))
        return NULL;
    type->size = type->alignment = (uint32_t)size;
    type->is_signed = type_is_signed(base);
    type->enumerators = items;
    FOR_EACH_CHILD (child, die) {
        const char *name = dwarf_diename(&child);
        uint64_t value;

        if (!name || dwarf_tag(&child) != DW_TAG_enumerator ||
            !die_number(&child, DW_AT_const_value, &value))
            continue;
        items[type->count++] = (struct type_enumerator){name, (int64_t)value};
        type->is_signed |= (int64_t)value < 0 && base->kind == TYPE_VOID;
    }
    return type;
}

/* 0 for an array whose length is not given, or is known only as the program runs. */
static uint64_t length_of(Dwarf_Die *subrange)
{
    uint64_t length;

    if (die_number(subrange, DW_AT_count, &length))
        return length;
    return die_number(subrange, DW_AT_upper_bound, &length) ? length + 1 : 0;
}

/* Applies this dimension and those after it to the element type. */
static const struct type *add_dimensions(struct debuginfo *info, Dwarf_Die *subrange,
                                         const struct type *element, int depth)
{
    uint64_t length = length_of(subrange);
    Dwarf_Die next;

    if (depth < LONGEST_CHAIN && dwarf_siblingof(subrange, &next) == 0)
        element = add_dimensions(info, &next, element, depth + 1);
    if (!element || type_resolve(element)->is_incomplete ||
        length > TYPE_MAX_SIZE / (type_size(element) ?: 1))
        return NULL;
    return debuginfo_keep(info, type_array(&info->arena, element, length));
}

static const struct type *convert_array(struct debuginfo *info, Dwarf_Die *die, int depth)
{
    const struct type *array;
    Dwarf_Die first;

    if (dwarf_child(die, &first) != 0)
        return NULL;
    array = add_dimensions(info, &first, convert_target(info, die, depth), depth);
    return array && die_flag(die, DW_AT_GNU_vector) ? make_vector(info, array->target, array->count)
                                                    : array;
}

static const struct type *convert_function(struct debuginfo *info, Dwarf_Die *die, int depth)
{
    struct type *type = debuginfo_keep(info, type_create(&info->arena, TYPE_FUNCTION, NULL));
    struct type_member *parameters = debuginfo_keep(
        info, arena_array(&info->arena, count_children(die) + 1, sizeof(*parameters)));

    if (!type || !parameters)
        return NULL;
    type->target = convert_target(info, die, depth);
    type->members = parameters;
    FOR_EACH_CHILD (child, die) {
        if (dwarf_tag(&child) == DW_TAG_formal_parameter)
            parameters[type->count++].type = convert_target(info, &child, depth);
        type->is_variadic |= dwarf_tag(&child) == DW_TAG_unspecified_parameters;
    }
    return type;
}

static const struct type *start_record(struct debuginfo *info, Dwarf_Die *die)
{
    struct record *record = debuginfo_keep(info, arena_alloc(&info->arena, sizeof(*record)));
    const char *name = dwarf_diename(die);
    bool is_declared = die_is_declaration(die);

    if (!record)
        return NULL;
    record->die = *die;
    record->state = is_declared ? RECORD_FILLED : RECORD_UNFILLED;
    record->type = (struct type){
        .kind = dwarf_tag(die) == DW_TAG_union_type ? TYPE_UNION : TYPE_STRUCT,
        /* Its definition will be sought by this name. */
        .name = is_declared ? class_full_name(info, die, name) : name,
        .size = is_declared ? 0 : size_of(die),
        .alignment = 1,
        .is_incomplete = is_declared,
    };
    return debuginfo_grew(info, vector_push(&info->unfilled, record)) ? &record->type : NULL;
}

static const struct type *convert_pointer(struct debuginfo *info, Dwarf_Die *die, int depth)
{
    struct type *pointer =
        debuginfo_keep(info, type_pointer(&info->arena, convert_target(info, die, depth)));

    if (pointer)
        pointer->is_reference = dwarf_tag(die) != DW_TAG_pointer_type;
    return pointer;
}

static const struct type *convert_alias(struct debuginfo *info, Dwarf_Die *die, int depth,
                                        enum type_kind kind, const char *name)
{
    const struct type *target = convert_target(info, die, depth);

    return name ? debuginfo_keep(info, type_alias(&info->arena, kind, name, target)) : target;
}

const struct type *types_void_pointer(struct debuginfo *info)
{
    return debuginfo_keep(info, type_pointer(&info->arena, type_basic(BASIC_VOID)));
}

/* gcc gives no members to such a union of pointers, as which connect() takes its address. */
static bool is_transparent_union(Dwarf_Die *die)
{
    return dwarf_tag(die) == DW_TAG_union_type && !dwarf_haschildren(die) &&
           size_of(die) == sizeof(uint64_t);
}

static const struct type *convert_afresh(struct debuginfo *info, Dwarf_Die *die, int depth)
{
    switch (dwarf_tag(die)) {
    case DW_TAG_base_type:
        return convert_base(info, die);
    case DW_TAG_enumeration_type:
        return convert_enum(info, die, depth);
    case DW_TAG_array_type:
        return convert_array(info, die, depth);
    case DW_TAG_subroutine_type:
        return convert_function(info, die, depth);
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        return convert_pointer(info, die, depth);
    case DW_TAG_typedef:
        return convert_alias(info, die, depth, TYPE_TYPEDEF, dwarf_diename(die));
    case DW_TAG_const_type:
        return convert_alias(info, die, depth, TYPE_QUALIFIER, "const");
    case DW_TAG_volatile_type:
        return convert_alias(info, die, depth, TYPE_QUALIFIER, "volatile");
    case DW_TAG_restrict_type:
    case DW_TAG_atomic_type:
        return convert_target(info, die, depth);
    case DW_TAG_ptr_to_member_type:
        if (type_kind(convert_target(info, die, depth)) != TYPE_FUNCTION)
            return type_basic(BASIC_LONG);
        return make_pair(info, "method", "function", "adjustment", type_basic(BASIC_LONG));
    case DW_TAG_unspecified_type:
        return strcmp(dwarf_diename(die) ?: "", "decltype(nullptr)") == 0 ? types_void_pointer(info)
                                                                          : NULL;
    default:
        if (is_transparent_union(die))
            return types_void_pointer(info);
        return die_is_record(die) ? start_record(info, die) : NULL;
    }
}

static void remember(struct debuginfo *info, Dwarf_Die *die, const struct type *type)
{
    debuginfo_grew(
        info, map_put(&info->types, (const void *)&die->addr, sizeof(die->addr), (void *)type));
}

static const struct type *convert(struct debuginfo *info, Dwarf_Die *die, int depth)
{
    const struct type *type = map_get(&info->types, (const void *)&die->addr, sizeof(die->addr));

    if (type || depth > LONGEST_CHAIN || info->failed)
        return type ?: unknown_type();
    remember(info, die, unknown_type()); /* ends a cycle that passes through no struct */
    type = convert_afresh(info, die, depth) ?: unknown_type();
    remember(info, die, type);
    return type;
}

static bool fill_record(struct debuginfo *info, struct record *record, int depth);

/* Reads what a type holds by value, which gives it its alignment. Fails if it holds itself. */
static bool settle(struct debuginfo *info, const struct type *type, int depth)
{
    type = type_resolve(type);
    if (type_is_record(type))
        return fill_record(info, (struct record *)type, depth + 1);
    if (type->kind != TYPE_ARRAY || type_is_vector(type))
        return true;
    if (!settle(info, type->target, depth + 1))
        return false;
    ((struct type *)type)->alignment = type_resolve(type->target)->alignment;
    return true;
}

/* Fails for a virtual base, whose place is known only as the program runs. */
static bool place_member(Dwarf_Die *die, struct type_member *member)
{
    uint64_t bytes = 0;
    uint64_t bits = 0;
    uint64_t from_top;
    Dwarf_Attribute location;
    Dwarf_Op *steps;
    size_t count;

    if (dwarf_attr(die, DW_AT_data_member_location, &location) &&
        dwarf_formudata(&location, &bytes) != 0) {
        if (dwarf_getlocation(&location, &steps, &count) != 0 || count != 1 ||
            steps->atom != DW_OP_plus_uconst)
            return false;
        bytes = steps->number;
    }
    die_number(die, DW_AT_bit_size, &bits);
    member->bit_size = (uint32_t)bits;
    member->bit_offset = bytes * 8;
    if (die_number(die, DW_AT_bit_offset, &from_top))
        member->bit_offset += (size_of(die) ?: type_size(member->type)) * 8 - from_top - bits;
    else
        die_number(die, DW_AT_data_bit_offset, &member->bit_offset);
    return !bits || (type_is_integer(member->type) && bits <= 8 * type_size(member->type) &&
                     is_word_size(type_size(member->type)));
}

static bool lies_within(const struct type_member *member, const struct type *record)
{
    uint64_t bits = member->bit_size ?: 8 * type_size(member->type);

    return member->bit_offset <= 8 * record->size && bits <= 8 * record->size - member->bit_offset;
}

static void raise_alignment(struct type *type, Dwarf_Die *die, uint64_t alignment)
{
    die_number(die, DW_AT_alignment, &alignment);
    if (alignment > type->alignment && alignment <= UINT16_MAX)
        type->alignment = (uint32_t)alignment;
}

static void add_members(struct debuginfo *info, struct record *record, struct type_member *members,
                        int tag, int depth)
{
    FOR_EACH_CHILD (child, &record->die) {
        if (dwarf_tag(&child) != tag || die_is_declaration(&child))
            continue;

        struct type_member member = {.name = dwarf_diename(&child),
                                     .type = convert_target(info, &child, 0),
                                     .is_base = tag == DW_TAG_inheritance};
        if (!settle(info, member.type, depth) || !place_member(&child, &member) ||
            !lies_within(&member, &record->type))
            continue;
        members[record->type.count++] = member;
        raise_alignment(&record->type, &child, type_resolve(member.type)->alignment);
    }
}

/* Compilers give a virtual base's place as: dup, deref, a constant, minus, deref, plus. */
static bool find_virtual_slot(Dwarf_Die *base, int64_t *out)
{
    Dwarf_Attribute location;
    Dwarf_Op *steps;
    size_t count;

    if (dwarf_tag(base) != DW_TAG_inheritance || !dwarf_hasattr(base, DW_AT_virtuality) ||
        dwarf_getlocation(dwarf_attr(base, DW_AT_data_member_location, &location), &steps,
                          &count) != 0 ||
        count != 6 || steps[1].atom != DW_OP_deref || steps[3].atom != DW_OP_minus)
        return false;

    bool is_literal = steps[2].atom >= DW_OP_lit0 && steps[2].atom <= DW_OP_lit31;
    *out = (int64_t) - (is_literal ? (uint64_t)(steps[2].atom - DW_OP_lit0) : steps[2].number);
    return true;
}

static void add_virtual_bases(struct debuginfo *info, struct record *record)
{
    struct type_virtual_base *bases = NULL;
    int64_t slot;

    FOR_EACH_CHILD (child, &record->die) {
        if (!find_virtual_slot(&child, &slot))
            continue;
        if (!bases)
            bases = arena_array(&info->arena, count_children(&record->die), sizeof(*bases));
        if (!debuginfo_keep(info, bases))
            return;
        record->type.virtual_bases = bases;
        bases[record->type.virtual_base_count++] =
            (struct type_virtual_base){convert_target(info, &child, 0), slot};
    }
}

/* DWARF does not say that a struct is packed, but its layout may show it. */
static bool is_packed(const struct type *type)
{
    for (uint64_t i = 0; i < type->count; i++) {
        const struct type_member *member = &type->members[i];

        if (!member->bit_size &&
            member->bit_offset / 8 % (type_resolve(member->type)->alignment ?: 1) != 0)
            return true;
    }
    return type->size % type->alignment != 0;
}

/* So that one clause can read a slice, a Vec or a String, of any release of Rust. */
static void add_slice_members(struct debuginfo *info, struct record *record,
                              struct type_member *members)
{
    struct type_member *slice = members + record->type.count;
    Dwarf_Die element;

    if (rust_find_slice(record, &element, slice) &&
        (slice->type =
             debuginfo_keep(info, type_pointer(&info->arena, convert(info, &element, 0)))))
        record->type.count += RUST_SLICE_MEMBERS;
}

static bool fill_record(struct debuginfo *info, struct record *record, int depth)
{
    if (record->state != RECORD_UNFILLED || depth > LONGEST_CHAIN)
        return record->state == RECORD_FILLED;

    struct type_member *members = debuginfo_keep(
        info, arena_array(&info->arena, count_children(&record->die) + RUST_SLICE_MEMBERS,
                          sizeof(*members)));
    if (!members)
        return false;
    record->state = RECORD_FILLING;
    record->type.members = members;
    /* A base class is an anonymous member. It comes last, as the class's own names hide its. */
    add_members(info, record, members, DW_TAG_member, depth);
    add_members(info, record, members, DW_TAG_inheritance, depth);
    add_virtual_bases(info, record);
    add_slice_members(info, record, members);
    if (is_packed(&record->type))
        record->type.alignment = 1;
    raise_alignment(&record->type, &record->die, 1);
    record->state = RECORD_FILLED;
    return true;
}

static const struct type *finish(struct debuginfo *info, const struct type *type)
{
    while (info->unfilled.count)
        fill_record(info, info->unfilled.items[--info->unfilled.count], 0);
    settle(info, type, 0);
    return type;
}

const struct type *types_read(struct debuginfo *info, Dwarf_Die *die)
{
    return finish(info, convert(info, die, 0));
}

const struct type *types_read_target(struct debuginfo *info, Dwarf_Die *die)
{
    return finish(info, convert_target(info, die, 0));
}
