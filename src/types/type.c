#include "types/type.h"

#include <inttypes.h>
#include <string.h>

const struct type *type_basic(enum type_basic basic)
{
    static const struct type basics[] = {
#define TYPE_BASIC(NAME, spelling, KIND, bytes, sign) \
    {.kind = TYPE_##KIND,                             \
     .name = (spelling),                              \
     .size = (bytes),                                 \
     .alignment = (bytes) + !(bytes),                 \
     .is_signed = (sign)},
        TYPE_BASICS(TYPE_BASIC)
#undef TYPE_BASIC
    };
    return &basics[basic];
}

const struct type *type_integer(uint64_t size, bool is_signed)
{
    switch (size) {
    case 1:
        return type_basic(is_signed ? BASIC_CHAR : BASIC_UNSIGNED_CHAR);
    case 2:
        return type_basic(is_signed ? BASIC_SHORT : BASIC_UNSIGNED_SHORT);
    case 4:
        return type_basic(is_signed ? BASIC_INT : BASIC_UNSIGNED_INT);
    default:
        return type_basic(is_signed ? BASIC_LONG : BASIC_UNSIGNED_LONG);
    }
}

const struct type *type_widened(uint64_t first_size, bool is_signed, bool only_counts)
{
#define WIDENED(spelling, sign, bytes, counts)                                             \
    {                                                                                      \
        TYPE_INTEGER, spelling, 8, 8, sign, .first_size = (bytes), .only_counts = (counts) \
    }
#define WIDENED_FROM(bytes)                                                                  \
    {                                                                                        \
        WIDENED("unsigned long", false, bytes, false), WIDENED("long", true, bytes, false),  \
            WIDENED("unsigned long", false, bytes, true), WIDENED("long", true, bytes, true) \
    }
    static const struct type types[][4] = {WIDENED_FROM(1), WIDENED_FROM(2), WIDENED_FROM(4)};
#undef WIDENED_FROM
#undef WIDENED
    return &types[first_size / 2][2 * only_counts + is_signed];
}

struct type *type_create(struct arena *arena, enum type_kind kind, const char *name)
{
    return arena_copy(arena, &(struct type){.kind = kind, .name = name, .alignment = 1},
                      sizeof(struct type));
}

const struct type *type_pointer(struct arena *arena, const struct type *target)
{
    struct type *type = type_create(arena, TYPE_POINTER, NULL);

    if (type) {
        type->size = type->alignment = sizeof(uint64_t);
        type->target = target;
    }
    return type;
}

const struct type *type_array(struct arena *arena, const struct type *element, uint64_t count)
{
    struct type *type = type_create(arena, TYPE_ARRAY, NULL);

    if (type) {
        type->size = type_size(element) * count;
        type->alignment = type_resolve(element)->alignment;
        type->target = element;
        type->count = count;
        type->is_incomplete = count == 0;
    }
    return type;
}

const struct type *type_string(struct arena *arena, uint32_t strsize)
{
    struct type *type = type_create(arena, TYPE_STRING, "string");

    if (type)
        type->size = (uint64_t)strsize + 1;
    return type;
}

const struct type *type_alias(struct arena *arena, enum type_kind kind, const char *name,
                              const struct type *target)
{
    struct type *type = type_create(arena, kind, name);

    if (type)
        type->target = target;
    return type;
}

static uint64_t round_up(uint64_t value, uint64_t step)
{
    return (value + step - 1) / step * step;
}

void type_lay_out(struct type *type, struct type_member *members, size_t count)
{
    uint64_t next = 0;
    uint64_t end = 0;

    for (size_t i = 0; i < count; i++) {
        struct type_member *member = &members[i];
        const struct type *held = type_resolve(member->type);
        bool is_padding = !member->name && type_is_integer(held);
        uint64_t unit = (uint64_t)held->alignment * 8;
        uint64_t bits = member->bit_size || is_padding ? member->bit_size : held->size * 8;

        if (!member->bit_size || next % unit + bits > unit)
            next = round_up(next, unit);
        member->bit_offset = next;
        if (next + bits > end)
            end = next + bits;
        if (type->kind == TYPE_STRUCT)
            next += bits;
        if (!is_padding && held->alignment > type->alignment)
            type->alignment = held->alignment;
    }
    type->size = round_up(end, (uint64_t)type->alignment * 8) / 8;
    type->members = members;
    type->count = count;
    type->is_incomplete = false;
}

const struct type *type_resolve(const struct type *type)
{
    while (type->kind == TYPE_TYPEDEF || type->kind == TYPE_QUALIFIER)
        type = type->target;
    return type;
}

enum type_kind type_kind(const struct type *type)
{
    return type_resolve(type)->kind;
}

uint64_t type_size(const struct type *type)
{
    return type_resolve(type)->size;
}

bool type_is_signed(const struct type *type)
{
    return type_resolve(type)->is_signed;
}

bool type_is_integer(const struct type *type)
{
    return type_kind(type) == TYPE_INTEGER || type_kind(type) == TYPE_ENUM;
}

bool type_is_record(const struct type *type)
{
    return type_kind(type) == TYPE_STRUCT || type_kind(type) == TYPE_UNION;
}

bool type_is_boolean(const struct type *type)
{
    type = type_resolve(type);
    return type->kind == TYPE_INTEGER && type->name &&
           (strcmp(type->name, "_Bool") == 0 || strcmp(type->name, "bool") == 0);
}

bool type_is_char(const struct type *type)
{
    return type_kind(type) == TYPE_INTEGER && type_size(type) == 1 && !type_is_boolean(type);
}

/* Two source files may give one tag to different structs or enumerations. */
static bool contents_clash(const struct type *left, const struct type *right)
{
    for (uint64_t i = 0; left->kind == TYPE_ENUM && i < left->count && i < right->count; i++)
        if ((left->enumerators[i].value == right->enumerators[i].value) !=
            (strcmp(left->enumerators[i].name, right->enumerators[i].name) == 0))
            return true;
    for (uint64_t i = 0; type_is_record(left) && i < left->count; i++) {
        const struct type_member *member = &left->members[i];
        struct type_member other = i < right->count ? right->members[i] : (struct type_member){0};

        if (!member->name || ((!other.name || strcmp(other.name, member->name) != 0) &&
                              !type_find_member(right, member->name, &other)))
            continue;
        if (other.bit_offset != member->bit_offset ||
            type_size(other.type) != type_size(member->type))
            return true;
    }
    return false;
}

bool type_equal(const struct type *left, const struct type *right)
{
    for (;; left = left->target, right = right->target) {
        left = type_resolve(left);
        right = type_resolve(right);
        if (left == right)
            return true;
        if (left->kind != right->kind)
            return false;
        switch (left->kind) {
        case TYPE_STRUCT:
        case TYPE_UNION:
        case TYPE_ENUM:
        case TYPE_FRAMES:
            return left->name && right->name && strcmp(left->name, right->name) == 0 &&
                   (left->is_incomplete || right->is_incomplete ||
                    (left->size == right->size && !contents_clash(left, right)));
        case TYPE_POINTER:
        case TYPE_ARRAY:
        case TYPE_FUNCTION:
            if (left->count != right->count)
                return false;
            break;
        default:
            return left->size == right->size && left->is_signed == right->is_signed;
        }
    }
}

bool type_find_member(const struct type *type, const char *name, struct type_member *out)
{
    type = type_resolve(type);
    for (uint64_t i = 0; type_is_record(type) && i < type->count; i++) {
        const struct type_member *member = &type->members[i];

        if (member->name && strcmp(member->name, name) == 0) {
            *out = *member;
            return true;
        }
        if (!member->name && type_find_member(member->type, name, out)) {
            out->bit_offset += member->bit_offset;
            return true;
        }
    }
    return false;
}

const char *type_enumerator_name(const struct type *type, int64_t value)
{
    type = type_resolve(type);
    for (uint64_t i = 0; type->kind == TYPE_ENUM && i < type->count; i++)
        if (type->enumerators[i].value == value)
            return type->enumerators[i].name;
    return NULL;
}

static bool is_postfix(const struct type *type)
{
    return type->kind == TYPE_ARRAY || type->kind == TYPE_FUNCTION;
}

/* A word, set off from what came before unless that was punctuation. */
static void spell_word(const char *word, size_t start, struct text *out)
{
    if (out->length > start && !strchr("*&(", out->data[out->length - 1]))
        text_puts(out, " ");
    text_puts(out, word);
}

/* The part of a declarator that precedes the name. */
static void spell_before(const struct type *type, size_t start, struct text *out)
{
    static const char *const keywords[] = {
        [TYPE_ENUM] = "enum", [TYPE_STRUCT] = "struct", [TYPE_UNION] = "union"};

    if (type->kind == TYPE_QUALIFIER && type->target->kind != TYPE_POINTER) {
        spell_word(type->name, start, out);
        spell_before(type->target, start, out);
    } else if (type->kind == TYPE_QUALIFIER || type->kind == TYPE_POINTER) {
        const char *star = type->is_reference ? "(&" : "(*";

        star += !is_postfix(type->target);
        spell_before(type->target, start, out);
        spell_word(type->kind == TYPE_POINTER ? star : type->name, start, out);
    } else if (is_postfix(type)) {
        spell_before(type->target, start, out);
    } else {
        if (type->kind == TYPE_ENUM || type->kind == TYPE_STRUCT || type->kind == TYPE_UNION)
            spell_word(keywords[type->kind], start, out);
        if (type->name)
            spell_word(type->name, start, out);
    }
}

static void spell_parameters(const struct type *function, struct text *out)
{
    text_puts(out, "(");
    for (uint64_t i = 0; i < function->count; i++) {
        text_puts(out, i ? ", " : "");
        type_spell(function->members[i].type, out);
    }
    if (function->is_variadic)
        text_puts(out, function->count ? ", ..." : "...");
    text_puts(out, ")");
}

void type_spell(const struct type *type, struct text *out)
{
    type_spell_declaration(type, NULL, out);
}

void type_spell_declaration(const struct type *type, const char *name, struct text *out)
{
    size_t start = out->length;

    spell_before(type, start, out);
    if (name || is_postfix(type))
        spell_word(name ? name : "", start, out);
    for (; type->target && type->kind != TYPE_TYPEDEF; type = type->target) {
        if (type->kind == TYPE_POINTER && is_postfix(type->target))
            text_puts(out, ")");
        else if (type->kind == TYPE_FUNCTION)
            spell_parameters(type, out);
        else if (type->kind == TYPE_ARRAY && type->is_incomplete)
            text_puts(out, "[]");
        else if (type->kind == TYPE_ARRAY)
            text_printf(out, "[%" PRIu64 "]", type->count);
    }
}
