#include "output/text/columns.h"

#include <string.h>

#include "base/number.h"
#include "output/text/dump.h"

enum {
    KEY_NAME_WIDTH = 16,
    TRACED_STRING_WIDTH = 33,
    KEY_STRING_WIDTH = 50
};

/* After a space, unless the width is 0. */
static void print_number(struct text *out, const struct value *value, int width)
{
    const struct dif_field *field = value->field;

    if (width)
        text_append(out, " ", 1);
    if (field->kind == DIF_FIELD_FLOAT)
        number_append_shortest(out, value_real(value->integer, field->size),
                               field->size == sizeof(float), width);
    else
        number_append_decimal(out, value->integer, field->is_signed, width);
}

static void print_string(const struct formatter *formatter, const struct value *value, int width)
{
    struct formatter plain = *formatter;

    plain.for_terminal &= value->field->kind != DIF_FIELD_CONSTANT;
    if (width)
        text_append(formatter->out, "  ", 2);
    formatter_string(&plain, value->bytes, value->size, -width);
}

/* A variable that dowse widened keeps the columns that DTrace gives it. */
static uint32_t column_size(const struct dif_field *field)
{
    return field->type && field->type->first_size ? field->type->first_size : field->size;
}

int columns_key_width(const struct dif_field *field)
{
    static const uint8_t widths[] = {[1] = 3, [2] = 5, [4] = 8, [8] = 16};

    return widths[column_size(field)];
}

/* Returns false unless the value is that of one of its type's enumerators. */
static bool print_enumerator(const struct formatter *formatter, const struct value *value,
                             int width)
{
    const struct type *type = value->bytes ? NULL : value->field->type;
    const char *name = type ? type_enumerator_name(type, (int64_t)value->integer) : NULL;

    if (name) {
        text_puts(formatter->out, width ? " " : "");
        formatter_string(formatter, name, strlen(name), width);
    }
    return name;
}

/* DTrace shows keys of one and two bytes as unsigned. */
void columns_print_key(const struct formatter *formatter, const struct value *value)
{
    struct value key = *value;
    uint32_t size = key.field->size;

    if (!key.bytes) {
        if (print_enumerator(formatter, &key, KEY_NAME_WIDTH))
            return;
        if (size <= 2 && key.integer == value_extend(key.integer, 8 * size, true))
            key.integer = value_extend(key.integer, 8 * size, false);
        print_number(formatter->out, &key, columns_key_width(key.field));
    } else if (key.field->kind == DIF_FIELD_STACK) {
        formatter_stack(formatter, &key, (size_t)formatter->context->options->stackindent, 0);
    } else if (key.field->kind == DIF_FIELD_BYTES) {
        dump_bytes(formatter->out, key.bytes, key.size, key.size);
    } else {
        print_string(formatter, &key, KEY_STRING_WIDTH);
    }
}

void columns_print_traced(const struct formatter *formatter, const struct value *value)
{
    static const uint8_t widths[] = {[1] = 3, [2] = 5, [4] = 10, [8] = 19};
    const struct options *options = formatter->context->options;
    enum encoding encoding = dif_field_encoding(value->field);

    if (!value->bytes) {
        int width = options->quiet ? 0 : widths[column_size(value->field)];

        if (!print_enumerator(formatter, value, width))
            print_number(formatter->out, value, width);
    } else if (encoding == ENCODE_BYTES && !options->rawbytes &&
               dump_is_text(value->field->type, value->bytes)) {
        struct value text = *value;

        text.size = strnlen(text.bytes, text.size);
        print_string(formatter, &text, options->quiet ? 0 : TRACED_STRING_WIDTH);
    } else if (encoding == ENCODE_FRAMES || encoding == ENCODE_BYTES) {
        columns_print_key(formatter, value);
    } else if (options->rawbytes) {
        dump_bytes(formatter->out, value->bytes, value->size,
                   (size_t)formatter->context->program->strsize + 1);
    } else {
        print_string(formatter, value, options->quiet ? 0 : TRACED_STRING_WIDTH);
    }
}
