#include "output/text/formatter.h"

#include <string.h>
#include <time.h>

#include "base/number.h"
#include "output/escape.h"
#include "output/names.h"
#include "output/recorded_names.h"
#include "output/text/dump.h"
#include "output/text/histogram.h"
#include "types/type.h"

enum {
    MAX_WIDTH = 1 << 20,
    NANOSECONDS = 1000000000
};

/* The values that a format has yet to use. */
struct arguments {
    const struct value *next;
    size_t left;
};

static const struct dif_field result_field = {
    .kind = DIF_FIELD_INTEGER, .size = sizeof(int64_t), .is_signed = true};

static const struct value *take(struct arguments *arguments)
{
    static const struct value missing = {.field = &result_field};

    if (!arguments->left)
        return &missing;
    arguments->left--;
    return arguments->next++;
}

static int take_width(struct arguments *arguments)
{
    int64_t width = (int64_t)take(arguments)->integer;

    if (width < -MAX_WIDTH)
        return -MAX_WIDTH;
    return width > MAX_WIDTH ? MAX_WIDTH : (int)width;
}

/* Gives `part` the width and the precision that its stars ask for. */
static void take_stars(struct format_part *part, struct arguments *arguments)
{
    if (part->flags & FORMAT_WIDTH_ARGUMENT) {
        int width = take_width(arguments);

        part->flags |= width < 0 ? FORMAT_LEFT : 0;
        part->width = abs(width);
    }
    if (part->flags & FORMAT_PRECISION_ARGUMENT)
        part->precision = take_width(arguments);
}

static int signed_width(const struct format_part *part)
{
    return part->flags & FORMAT_LEFT ? -part->width : part->width;
}

/* Pads what has been appended since `start`. */
static void pad(struct text *out, size_t start, int width)
{
    size_t length = out->length - start;

    if ((size_t)abs(width) <= length)
        return;

    size_t padding = (size_t)abs(width) - length;
    text_fill(out, ' ', padding);
    if (width > 0 && !out->failed) {
        memmove(out->data + start + padding, out->data + start, length);
        memset(out->data + start, ' ', padding);
    }
}

/* A script may colour its own output, even by way of a variable. */
static bool is_literal(const struct formatter *formatter, const char *bytes, size_t size)
{
    const struct text *literals = &formatter->context->program->strings;

    for (size_t at = 0; at < literals->length;) {
        size_t length = strnlen(literals->data + at, literals->length - at);

        if (length == size && memcmp(literals->data + at, bytes, size) == 0)
            return true;
        at += length + 1;
    }
    return false;
}

void formatter_string(const struct formatter *formatter, const char *bytes, size_t size, int width)
{
    size_t start = formatter->out->length;

    if (formatter->for_terminal && !escape_is_harmless(bytes, size) &&
        !is_literal(formatter, bytes, size))
        escape_for_terminal(formatter->out, bytes, size);
    else
        text_append(formatter->out, bytes, size);
    pad(formatter->out, start, width);
}

void formatter_stack(const struct formatter *formatter, const struct value *stack, size_t indent,
                     int width)
{
    text_puts(formatter->out, "\n");
    for (size_t at = 0; at < stack->size;) {
        const char *frame = stack->bytes + at;
        const char *end = memchr(frame, '\n', stack->size - at);
        size_t length = end ? (size_t)(end - frame) : stack->size - at;

        text_fill(formatter->out, ' ', indent);
        formatter_string(formatter, frame, length, width);
        text_puts(formatter->out, "\n");
        at += length + 1;
    }
}

/* As in DTrace, and unlike C, a precision of 0 means none. */
static void convert_bytes(const struct formatter *formatter, const struct format_part *part,
                          const struct value *value)
{
    struct formatter plain = *formatter;
    struct text escaped = {0};
    const char *bytes = value->bytes;
    size_t size = value->field->kind == DIF_FIELD_BYTES ? strnlen(bytes, value->size) : value->size;

    if (part->conversion == 'S' || part->conversion == 'C') {
        escape_as_c(&escaped, bytes, size);
        formatter->out->failed |= escaped.failed;
        bytes = text_string(&escaped);
        size = escaped.length;
    }
    if (part->precision > 0 && (size_t)part->precision < size)
        size = (size_t)part->precision;
    plain.for_terminal &= value->field->kind != DIF_FIELD_CONSTANT;
    formatter_string(&plain, bytes, size, signed_width(part));
    if (escaped.data)
        text_release(&escaped);
}

static void convert_text(const struct formatter *formatter, const struct format_part *part,
                         const char *bytes, size_t size)
{
    static const struct dif_field field = {.kind = DIF_FIELD_STRING};

    convert_bytes(formatter, part, &(struct value){.field = &field, .bytes = bytes, .size = size});
}

/* With no size in the format, the value's own type decides: %d prints an unsigned one as such. */
static void convert_integer(const struct formatter *formatter, const struct format_part *part,
                            const struct value *value)
{
    static const uint8_t bits_of[] = {[FORMAT_HH] = 8,
                                      [FORMAT_H] = 16,
                                      [FORMAT_L] = 64,
                                      [FORMAT_LL] = 64,
                                      [FORMAT_LONG_DOUBLE] = 64};
    const struct dif_field *field = value->field;
    bool is_signed =
        part->conversion == 'i' || (part->conversion == 'd' && (field->is_signed || part->size));
    uint64_t integer = value->integer;
    unsigned bits =
        8 * (field->type && field->type->only_counts ? field->type->first_size : field->size);

    /* A key may hold more than its type does, if another update wrote it with a wider one. */
    if (part->size)
        integer = value_extend(integer, bits_of[part->size], is_signed);
    else if (integer == value_extend(integer, bits, field->is_signed))
        integer = value_extend(integer, bits, is_signed);

    bool is_negative = is_signed && (int64_t)integer < 0;
    number_append(formatter->out, part, is_negative ? -integer : integer, is_negative);
}

static long double real_of(const struct value *value)
{
    long double real = 0;

    if (value->bytes && value->size == sizeof(real))
        memcpy(&real, value->bytes, sizeof(real));
    else if (value->field->kind == DIF_FIELD_FLOAT)
        real = value_real(value->integer, value->field->size);
    else if (value->field->is_signed)
        real = (long double)(int64_t)value->integer;
    else
        real = (long double)value->integer;
    return real;
}

static void convert_time(const struct formatter *formatter, const struct format_part *part,
                         const struct value *value)
{
    time_t seconds = (int64_t)value->integer / NANOSECONDS;
    struct tm local = {0};
    char text[80];

    localtime_r(&seconds, &local);
    if (part->conversion == 'Y')
        convert_text(formatter, part, text, strftime(text, sizeof(text), "%Y %b %e %T", &local));
    else
        convert_text(formatter, part, text,
                     strftime(text, sizeof(text), "%a, %d %b %Y %T %Z", &local));
}

/* %a is for the kernel, but an address in the lower half can only be the target's. */
static void convert_address(const struct formatter *formatter, const struct format_part *part,
                            const struct value *value)
{
    const struct value_context *context = formatter->context;
    bool is_kernel = part->conversion == 'a' && (int64_t)value->integer < 0;
    const struct named_value named = {DIF_FIELD_ADDRESS, is_kernel ? 0 : PROGRAMS_TARGET_SPACE,
                                      &value->integer, 1};
    struct text name = {0};

    if (!recorded_names_append(context, named, &name))
        names_append(&name, is_kernel ? value_space(context, 0) : context->target, value->integer,
                     NAME_ADDRESS);
    recorded_names_keep(context, named, &name, 0);
    formatter->out->failed |= name.failed;
    convert_text(formatter, part, text_string(&name), name.length);
    text_release(&name);
}

/* %s of a number gives its enumerator, where it has one. */
static void convert_named(const struct formatter *formatter, const struct format_part *part,
                          const struct value *value)
{
    const struct type *type = value->field->type;
    const char *name = NULL;

    if (type && type_kind(type) == TYPE_ENUM)
        name = type_enumerator_name(type, (int64_t)value->integer);
    if (name)
        convert_text(formatter, part, name, strlen(name));
    else
        number_append_decimal(formatter->out, value->integer, value->field->is_signed,
                              signed_width(part));
}

static void convert_number(const struct formatter *formatter, struct format_part *part,
                           const struct value *value)
{
    size_t start = formatter->out->length;
    char character = (char)value->integer;

    switch (part->conversion) {
    case 'c':
        text_append(formatter->out, &character, 1);
        pad(formatter->out, start, signed_width(part));
        break;
    case 'C':
        convert_text(formatter, part, &character, 1);
        break;
    case 'T':
    case 'Y':
        convert_time(formatter, part, value);
        break;
    case 'a':
    case 'A':
    case 'k':
        convert_address(formatter, part, value);
        break;
    case 's':
    case 'S':
        convert_named(formatter, part, value);
        break;
    case 'p':
        part->conversion = 'x';
        convert_integer(formatter, part, value);
        break;
    default:
        convert_integer(formatter, part, value);
    }
}

static bool is_real_conversion(char conversion)
{
    return (conversion >= 'e' && conversion <= 'g') || conversion == 'E' || conversion == 'G';
}

static void convert(const struct formatter *formatter, struct format_part *part,
                    const struct value *value)
{
    if (is_real_conversion(part->conversion))
        number_append_real(formatter->out, part, real_of(value));
    else if (part->conversion == FORMAT_BY_TYPE)
        dump_value(formatter->out, value);
    else if (!value->bytes)
        convert_number(formatter, part, value);
    else if (value->field->kind == DIF_FIELD_STACK) /* "%-20k" also indents by 20, as in DTrace. */
        formatter_stack(formatter, value, part->flags & FORMAT_LEFT ? (size_t)part->width : 0,
                        signed_width(part));
    else
        convert_bytes(formatter, part, value);
}

static void convert_figure(const struct formatter *formatter, struct format_part *part,
                           struct figure figure)
{
    if (is_real_conversion(part->conversion))
        number_append_real(formatter->out, part, figure_real(figure));
    else if (!figure_is_narrow(figure) && strchr("diuoxX", part->conversion))
        figure_convert(formatter->out, part, figure);
    else if (!figure_is_narrow(figure))
        figure_append(formatter->out, figure, signed_width(part));
    else
        convert(formatter, part,
                &(struct value){.field = &result_field, .integer = (uint64_t)figure.integer});
}

/* The conversion is applied to each figure of a summary in turn. */
static void convert_result(const struct formatter *formatter, struct format_part *part,
                           struct result result)
{
    if (aggregating_is_histogram(result.how)) {
        histogram_draw(formatter->out, &result, formatter->context->options);
        return;
    }
    convert_figure(formatter, part, result_value(&result));
    for (size_t i = 0; i < aggregator_of(result.how)->column_count; i++) {
        text_puts(formatter->out, " ");
        convert_figure(formatter, part, result_column(&result, i));
    }
}

/* `table` is NULL outside printa. */
static void follow_format(const struct formatter *formatter, const struct format *format,
                          struct arguments arguments, const struct table *table, size_t row)
{
    size_t column = 0;

    for (size_t i = 0; i < format->part_count; i++) {
        struct format_part part = format->parts[i];

        if (part.literal_length)
            text_append(formatter->out, part.literal, part.literal_length);
        if (!part.conversion)
            continue;
        take_stars(&part, &arguments);
        if (table && part.flags & FORMAT_AGGREGATION) {
            convert_result(formatter, &part, table_result(table, row, column));
            column += column + 1 < table->column_count;
        } else {
            convert(formatter, &part, take(&arguments));
        }
    }
}

void formatter_printf(const struct formatter *formatter, const struct format *format,
                      const struct value *values, size_t count)
{
    follow_format(formatter, format, (struct arguments){values, count}, NULL, 0);
}

void formatter_row(const struct formatter *formatter, const struct format *format,
                   const struct table *table, size_t row)
{
    struct arguments keys = {table_keys(table, row), table->key_count};

    follow_format(formatter, format, keys, table, row);
}
