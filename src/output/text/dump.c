#include "output/text/dump.h"

#include <string.h>

#include "base/number.h"
#include "output/escape.h"
#include "output/value.h"

enum {
    ROW_BYTES = 16,
    TYPED_MARGIN = 44,
    MAX_DEPTH = 64,
    LONGEST_LINE = 160, /* of a value that print() shows on one line */
};

static void dump_row(struct text *out, size_t offset, const uint8_t *row, size_t count)
{
    static const char digits[] = "0123456789abcdef";

    text_printf(out, "%10zx:", offset);
    for (size_t i = 0; i < count; i++)
        text_append(out, (char[]){' ', digits[row[i] >> 4], digits[row[i] & 15]}, 3);
    text_fill(out, ' ', 3 * (ROW_BYTES - count) + 2);
    for (size_t i = 0; i < count; i++)
        text_append(out, row[i] >= ' ' && row[i] <= '~' ? (const void *)&row[i] : ".", 1);
    text_puts(out, "\n");
}

void dump_bytes(struct text *out, const char *bytes, size_t size, size_t shown)
{
    if (shown == 0)
        return;
    text_puts(out,
              "\n             0  1  2  3  4  5  6  7  8  9  a  b  c  d  e  f  0123456789abcdef\n");
    for (size_t offset = 0; offset < shown; offset += ROW_BYTES) {
        uint8_t row[ROW_BYTES] = {0};

        if (offset < size)
            memcpy(row, bytes + offset, size - offset < ROW_BYTES ? size - offset : ROW_BYTES);
        dump_row(out, offset, row, shown - offset < ROW_BYTES ? shown - offset : ROW_BYTES);
    }
}

/* A struct's closing brace waits for the next line, so that "..." can come before it. */
struct walk {
    struct text *out;
    const char *bytes;
    size_t size;
    size_t open; /* levels that have not been closed */
    bool is_cut;
};

static void close_levels(struct walk *walk, size_t depth, const char *bracket)
{
    while (walk->open > depth) {
        text_fill(walk->out, ' ', TYPED_MARGIN + --walk->open);
        text_puts(walk->out, bracket);
        text_puts(walk->out, walk->open ? ",\n" : "\n");
    }
}

static uint64_t bits_of(const struct type_member *member)
{
    return member->bit_size ? member->bit_size : 8 * type_size(member->type);
}

/* Of the member's first 64 bits, those that were recorded. */
static uint64_t load(const struct walk *walk, const struct type_member *member)
{
    uint64_t bits = bits_of(member) < 64 ? bits_of(member) : 64;
    uint64_t integer = 0;

    for (uint64_t i = 0; i < bits && (member->bit_offset + i) / 8 < walk->size; i++) {
        uint64_t bit = member->bit_offset + i;

        integer |= (uint64_t)((uint8_t)walk->bytes[bit / 8] >> bit % 8 & 1) << i;
    }
    return bits ? value_extend(integer, (unsigned)bits, type_is_signed(member->type)) : 0;
}

/* What was not recorded is not known to be zero. */
static bool is_zero(const struct walk *walk, const struct type_member *member)
{
    uint64_t end = (member->bit_offset + bits_of(member) + 7) / 8;

    if (end > walk->size)
        return false;
    if (member->bit_size)
        return load(walk, member) == 0;
    for (uint64_t at = member->bit_offset / 8; at < end; at++)
        if (walk->bytes[at])
            return false;
    return true;
}

static void dump_scalar(struct walk *walk, const struct type_member *member)
{
    const struct type *type = type_resolve(member->type);
    const char *bytes = walk->bytes + member->bit_offset / 8;
    uint64_t integer = load(walk, member);
    const char *name =
        type->kind == TYPE_ENUM ? type_enumerator_name(type, (int64_t)integer) : NULL;
    long double real;

    if (name) {
        escape_for_terminal(walk->out, name, strlen(name));
    } else if (type->kind == TYPE_STRING) {
        text_puts(walk->out, "\"");
        escape_as_c(walk->out, bytes, strnlen(bytes, type->size));
        text_puts(walk->out, "\"");
    } else if (type->kind == TYPE_FLOAT && type->size == sizeof(real)) {
        memcpy(&real, bytes, sizeof(real));
        text_printf(walk->out, "%.18Lg", real);
    } else if (type->kind == TYPE_FLOAT) {
        number_append_shortest(walk->out, value_real(integer, type->size),
                               type->size == sizeof(float), 0);
    } else if (type->kind == TYPE_POINTER) {
        number_append_hex(walk->out, integer);
    } else if (type_equal(type, type_basic(BASIC_CHAR)) && integer >= ' ' && integer <= '~') {
        text_printf(walk->out, "'%c'", (char)integer);
    } else {
        number_append_decimal(walk->out, integer, type->is_signed, 0);
    }
}

static void dump_member(struct walk *walk, const struct type_member *member, size_t depth);

/* Text ends at its NUL, and any other array after its last element that is not zero. */
static void dump_elements(struct walk *walk, const struct type_member *array, size_t depth)
{
    const struct type *type = type_resolve(array->type);
    struct type_member element = {.type = type->target};
    bool is_text = type_equal(type->target, type_basic(BASIC_CHAR));
    uint64_t stride = bits_of(&element);
    uint64_t count = stride ? type->count : 0;

    for (; count; count--) {
        element.bit_offset = array->bit_offset + (count - 1) * stride;
        if (!is_zero(walk, &element))
            break;
    }
    for (uint64_t i = 0; i < count && !walk->is_cut; i++) {
        element.bit_offset = array->bit_offset + i * stride;
        if (is_text && (element.bit_offset / 8 >= walk->size || is_zero(walk, &element)))
            break;
        dump_member(walk, &element, depth + 1);
    }
    close_levels(walk, depth + 1, "}");
    close_levels(walk, depth, "]");
}

static void dump_members(struct walk *walk, const struct type_member *record, size_t depth)
{
    const struct type *type = type_resolve(record->type);

    for (uint64_t i = 0; i < type->count && !walk->is_cut; i++) {
        struct type_member member = type->members[i];

        member.bit_offset += record->bit_offset;
        if ((member.name || type_is_record(member.type)) && !is_zero(walk, &member))
            dump_member(walk, &member, depth + 1);
    }
}

static void dump_label(struct walk *walk, const struct type_member *member)
{
    struct text label = {0};

    if (member->name)
        text_printf(&label, ".%s = ", member->name);
    text_puts(&label, "(");
    type_spell(member->type, &label);
    text_puts(&label, ")");
    walk->out->failed |= label.failed;
    escape_for_terminal(walk->out, label.data, label.length);
    text_release(&label);
}

static void dump_member(struct walk *walk, const struct type_member *member, size_t depth)
{
    bool is_array = type_kind(member->type) == TYPE_ARRAY;
    bool is_scalar = !is_array && !type_is_record(member->type);
    uint64_t needed = member->bit_offset + (is_scalar ? bits_of(member) : 1);

    walk->is_cut = needed > 8 * walk->size || depth > MAX_DEPTH;
    if (!walk->is_cut)
        close_levels(walk, depth, "}");
    text_fill(walk->out, ' ', TYPED_MARGIN + depth);
    if (walk->is_cut) {
        text_puts(walk->out, "...\n");
        return;
    }
    dump_label(walk, member);
    if (is_scalar) {
        dump_scalar(walk, member);
        text_puts(walk->out, depth ? ",\n" : "\n");
        return;
    }
    text_puts(walk->out, is_array ? " [\n" : " {\n");
    walk->open++;
    if (is_array)
        dump_elements(walk, member, depth);
    else
        dump_members(walk, member, depth);
}

/* Leaves out members that are zero. Where the type is larger than `size`, it ends with "...". */
static void dump_typed(struct walk *walk, uint64_t address, const struct type *type)
{
    number_append_hex(walk->out, address);
    text_puts(walk->out, " = *\n");
    dump_member(walk, &(struct type_member){.type = type}, 0);
    close_levels(walk, 0, "}");
}

static void dump_in_line(struct walk *walk, const struct type_member *member, size_t depth);

static void dump_elements_in_line(struct walk *walk, const struct type_member *array, size_t depth)
{
    const struct type *type = type_resolve(array->type);
    struct type_member element = {.type = type->target, .bit_offset = array->bit_offset};
    const char *bytes = walk->bytes + array->bit_offset / 8;

    if (dump_is_text(type, bytes)) {
        text_puts(walk->out, "\"");
        escape_as_c(walk->out, bytes, strnlen(bytes, type->size));
        text_puts(walk->out, "\"");
        return;
    }
    text_puts(walk->out, "[");
    for (uint64_t i = 0; type->size && i < type->count; i++) {
        text_puts(walk->out, i ? ", " : " ");
        dump_in_line(walk, &element, depth + 1);
        element.bit_offset += bits_of(&element);
    }
    text_puts(walk->out, " ]");
}

static void dump_members_in_line(struct walk *walk, const struct type_member *record, size_t depth)
{
    const struct type *type = type_resolve(record->type);
    const char *separator = " ";

    text_puts(walk->out, "{");
    for (uint64_t i = 0; i < type->count; i++) {
        struct type_member member = type->members[i];

        if (!member.name && !type_is_record(member.type))
            continue;
        text_puts(walk->out, separator);
        if (member.name) {
            text_puts(walk->out, ".");
            escape_for_terminal(walk->out, member.name, strlen(member.name));
            text_puts(walk->out, " = ");
        }
        member.bit_offset += record->bit_offset;
        dump_in_line(walk, &member, depth + 1);
        separator = ", ";
    }
    text_puts(walk->out, " }");
}

/* As C writes an initialiser. All of the member was recorded. */
static void dump_in_line(struct walk *walk, const struct type_member *member, size_t depth)
{
    if (depth > MAX_DEPTH)
        text_puts(walk->out, "...");
    else if (type_kind(member->type) == TYPE_ARRAY)
        dump_elements_in_line(walk, member, depth);
    else if (type_is_record(member->type))
        dump_members_in_line(walk, member, depth);
    else
        dump_scalar(walk, member);
}

static struct walk start_walk(struct text *out, const struct value *value)
{
    if (value->bytes)
        return (struct walk){.out = out, .bytes = value->bytes, .size = value->size};
    return (struct walk){out, (const char *)&value->integer, .size = value->field->size};
}

void dump_value(struct text *out, const struct value *value)
{
    struct walk walk = start_walk(out, value);

    if (type_size(value->field->type) <= walk.size)
        dump_in_line(&walk, &(struct type_member){.type = value->field->type}, 0);
    else
        text_puts(out, "...");
}

bool dump_is_text(const struct type *type, const char *bytes)
{
    if (!type || type_kind(type) != TYPE_ARRAY ||
        type_resolve(type_resolve(type)->target) != type_basic(BASIC_CHAR))
        return false;

    size_t size = type_size(type);
    size_t length = strnlen(bytes, size);

    for (size_t i = 0; i < length; i++)
        if ((uint8_t)bytes[i] < ' ' && !strchr("\t\n\r", bytes[i]))
            return false;
    /* What follows the end of a text may be left from a longer one, but "" is all zeros. */
    for (size_t i = 0; !length && i < size; i++)
        if (bytes[i])
            return false;
    return true;
}

/* Returns false, and leaves `out` as it was, if the value needs more than a line. */
static bool dump_if_short(struct walk *walk, uint64_t address, const struct type *type)
{
    size_t start = walk->out->length;
    struct type_member whole = {.type = type};

    if (type_size(type) > walk->size)
        return false;
    if (!address_is_own(address)) {
        number_append_hex(walk->out, address);
        text_puts(walk->out, " = *");
    }
    dump_label(walk, &whole);
    text_puts(walk->out, " ");
    dump_in_line(walk, &whole, 0);
    if (walk->out->length - start > LONGEST_LINE) {
        walk->out->length = start;
        return false;
    }
    text_puts(walk->out, "\n");
    return true;
}

/* A limit that is not positive, or is too large, shows everything. */
static size_t limited(size_t size, int64_t limit)
{
    return limit > 0 && (uint64_t)limit < size ? (size_t)limit : size;
}

size_t dump_traced_size(const struct dif_action *action, const struct value *values)
{
    /* A negative count is, as unsigned, more than there is. */
    bool is_cut = action->fields.count > 1 && values[1].integer < values[0].size;

    return is_cut ? values[1].integer : values[0].size;
}

void dump_printed(struct text *out, const struct value *values, int64_t limit)
{
    struct walk walk = start_walk(out, &values[1]);
    const struct type *type = values[1].field->type;
    uint64_t address = values[0].integer;

    /* DTrace's scripts print what alloca() and copyin() gave them, and that keeps its layout. */
    bool is_scratch = address_is_own(address) && address_region(address) == REGION_SCRATCH;

    walk.size = limited(walk.size, limit);
    if (is_scratch || !dump_if_short(&walk, address, type))
        dump_typed(&walk, address, type);
}
