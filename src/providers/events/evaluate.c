/*
 * evaluate.c - gives a parsed expression's value for one event.
 */
#include <string.h>

#include "base/number.h"
#include "providers/events/expression.h"

static const struct operand unknown;

static struct operand load_integer(const uint8_t *bytes, const struct dowse_tp_field *layout)
{
    unsigned spare = 64 - 8 * layout->size;
    uint64_t word = 0;

    if (layout->size == sizeof(uint64_t))
        memcpy(&word, bytes, sizeof(uint64_t));
    else if (layout->size == sizeof(uint32_t))
        memcpy(&word, bytes, sizeof(uint32_t));
    else
        memcpy(&word, bytes, layout->size);
    if (layout->kind == DOWSE_TP_SIGNED)
        word = (uint64_t)((int64_t)(word << spare) >> spare);
    return (struct operand){true, (enum dowse_tp_kind)layout->kind, layout->size, .integer = word};
}

static struct operand address_of(const struct evaluator *evaluator, const struct event_field *field)
{
    const struct dowse_tp_field *layout = &field->layout;

    return (struct operand){true, (enum dowse_tp_kind)layout->kind, layout->item_size,
                            .items = (const char *)evaluator->data + layout->offset,
                            .length = layout->size};
}

struct operand evaluate_field(const struct evaluator *evaluator, const struct event_field *field)
{
    const struct dowse_tp_field *layout = &field->layout;

    if (layout->shape == DOWSE_TP_SHAPE_FIELD && layout->kind <= DOWSE_TP_POINTER &&
        layout->size - 1 < sizeof(uint64_t))
        return load_integer(evaluator->data + layout->offset, layout);

    struct operand value = address_of(evaluator, field);
    uint16_t place[2]; /* the offset and the size */

    if (layout->shape == DOWSE_TP_SHAPE_FIELD && layout->kind != DOWSE_TP_OTHER)
        return operand_item(value, 0);
    if (layout->shape <= DOWSE_TP_SHAPE_ARRAY)
        return value;
    memcpy(place, value.items, sizeof(place));
    if ((size_t)place[0] + place[1] > evaluator->size)
        return unknown;
    value.items = (const char *)evaluator->data + place[0];
    value.length = place[1];
    return value;
}

static struct operand take_value(struct bytes *values)
{
    const size_t head = 1 + sizeof(uint16_t);
    uint16_t size = 0;

    if (values->size >= head)
        memcpy(&size, values->data + 1, sizeof(size));
    if (values->size < head + size)
        return unknown;

    uint8_t tag = values->data[0];
    struct operand value = {true, DOWSE_TP_SIGNED, 1, .items = (const char *)values->data + head,
                            .length = size};

    *values = (struct bytes){values->data + head + size, values->size - head - size};
    if (tag == DOWSE_TP_VALUE_BYTES)
        return value;
    value.kind = tag == DOWSE_TP_VALUE_REAL ? DOWSE_TP_FLOAT : DOWSE_TP_SIGNED;
    value.size = sizeof(uint64_t);
    return operand_item(value, 0);
}

static struct operand operand_of(struct evaluator *evaluator, const struct expression *expression,
                                 size_t index)
{
    const struct expression *operand = expression->operands[index];

    return operand->kind == EXPRESSION_CONSTANT ? operand->value : evaluate(evaluator, operand);
}

static void put_string(struct operand string, struct text *out)
{
    if (string.items)
        text_append(out, string.items, strnlen(string.items, string.length));
}

/* The value's bits, whatever its sign. C would first have made it at least an int. */
static uint64_t bits_of(uint64_t value, struct operand like)
{
    return like.size > sizeof(int) ? value : (uint32_t)value;
}

/* Some lists end with a NULL name. */
static bool print_symbolic(struct evaluator *evaluator, const struct expression *call,
                           struct operand value, struct text *out)
{
    for (size_t i = 1; i < call->count; i += 2) {
        struct operand key = operand_of(evaluator, call, i);

        if (!operand_is_integer(key))
            return false;
        if (bits_of(key.integer ^ value.integer, value))
            continue;

        struct operand name = operand_of(evaluator, call, i + 1);
        put_string(name, out);
        if (name.items)
            return true;
    }
    number_append_hex(out, bits_of(value.integer, value));
    return true;
}

static bool print_flags(struct evaluator *evaluator, const struct expression *call,
                        struct operand value, struct text *out)
{
    struct operand separator = operand_of(evaluator, call, 1);
    uint64_t left = bits_of(value.integer, value);
    size_t start = out->length;

    for (size_t i = 2; i < call->count; i += 2) {
        struct operand key = operand_of(evaluator, call, i);
        uint64_t bits = bits_of(key.integer, value);

        if (!operand_is_integer(key))
            return false;
        /* A key of 0 names the empty set. */
        if ((left & bits) != bits || (!bits && (value.integer || out->length > start)))
            continue;

        struct operand name = operand_of(evaluator, call, i + 1);
        if (!name.items)
            continue;
        if (out->length > start)
            put_string(separator, out);
        put_string(name, out);
        left &= ~bits;
    }
    if (left && out->length > start)
        put_string(separator, out);
    if (left)
        number_append_hex(out, left);
    return true;
}

void evaluate_hex(struct operand bytes, uint64_t count, const char *separator, struct text *out)
{
    static const struct format_part two_digits = {.conversion = 'x', .precision = 2};

    for (size_t i = 0; i < count && i < bytes.length; i++) {
        text_puts(out, i ? separator : "");
        number_append(out, &two_digits, (uint8_t)bytes.items[i], false);
    }
    if (count > bytes.length)
        text_printf(out, "%s...", separator);
}

static bool print_array(struct operand array, uint64_t count, struct operand size, struct text *out)
{
    if (!operand_is_integer(size) || !size.integer || sizeof(uint64_t) % size.integer ||
        count > array.length / size.integer)
        return false;
    array.kind = DOWSE_TP_UNSIGNED;
    array.size = (uint32_t)size.integer;
    text_puts(out, "{");
    for (uint64_t i = 0; i < count; i++) {
        text_puts(out, i ? "," : "");
        number_append_hex(out, operand_item(array, i).integer);
    }
    text_puts(out, "}");
    return true;
}

bool evaluate_string(struct evaluator *evaluator, const struct expression *expression,
                     struct text *out)
{
    if (expression->kind < EXPRESSION_PRINT_SYMBOLIC) {
        struct operand string = evaluate(evaluator, expression);

        put_string(string, out);
        return string.items;
    }

    struct operand first = operand_of(evaluator, expression, 0);
    if (expression->kind == EXPRESSION_PRINT_SYMBOLIC)
        return operand_is_integer(first) && print_symbolic(evaluator, expression, first, out);
    if (expression->kind == EXPRESSION_PRINT_FLAGS)
        return operand_is_integer(first) && print_flags(evaluator, expression, first, out);

    struct operand count = operand_of(evaluator, expression, 1);
    if (!first.items || !operand_is_integer(count))
        return false;
    if (expression->kind == EXPRESSION_PRINT_ARRAY)
        return print_array(first, count.integer, operand_of(evaluator, expression, 2), out);
    if (expression->kind == EXPRESSION_PRINT_BITMASK)
        event_print_bitmap((struct bytes){(const uint8_t *)first.items, first.length},
                           8 * first.length, out);
    else if ((int64_t)count.integer > 0)
        evaluate_hex(first, count.integer, expression->kind == EXPRESSION_PRINT_HEX ? " " : "",
                     out);
    return true;
}

static struct operand make_string(struct evaluator *evaluator, const struct expression *call)
{
    struct text text = {0};
    bool is_made = evaluate_string(evaluator, call, &text);
    struct operand string = {true, DOWSE_TP_SIGNED, 1, .length = text.length + 1};
    const char *characters = text_string(&text);

    if (is_made && !text.failed)
        string.items = arena_copy(&evaluator->strings, characters, string.length);
    text_release(&text);
    return string.items ? string : unknown;
}

static struct operand cast_to_pointer(struct operand value, struct operand target)
{
    if (!value.items)
        return operand_convert(value, DOWSE_TP_POINTER, sizeof(void *));
    value.kind = target.kind;
    value.size = target.size;
    return value;
}

/* The branch that is not taken still has a say in the type, even if it would divide by zero. */
static struct operand choose(struct evaluator *evaluator, const struct expression *choice)
{
    struct operand condition = operand_of(evaluator, choice, 0);
    size_t taken = operand_is_true(condition) ? 1 : 2;
    struct operand value = operand_of(evaluator, choice, taken);
    bool wanted_type = evaluator->wants_type;

    evaluator->wants_type = true;

    struct operand other = operand_of(evaluator, choice, 3 - taken);
    evaluator->wants_type = wanted_type;
    return condition.is_known ? operand_choose(value, other) : unknown;
}

static struct operand apply(struct evaluator *evaluator, const struct expression *expression)
{
    struct operand first = operand_of(evaluator, expression, 0);
    struct operand second = expression->count > 1 ? operand_of(evaluator, expression, 1) : unknown;

    if (evaluator->wants_type)
        second.integer = expression->kind == EXPRESSION_BINARY && !first.items;
    switch (expression->kind) {
    case EXPRESSION_LENGTH:
        return first.items ? operand_integer(first.length, sizeof(unsigned), false) : first;
    case EXPRESSION_SIZEOF: /* An array may stand for a pointer, and a double for a long one. */
        return operand_is_integer(first) ? operand_integer(first.size, sizeof(size_t), false)
                                         : unknown;
    case EXPRESSION_SWAP:
        return operand_is_integer(first) ? operand_integer(__builtin_bswap64(first.integer) >>
                                                               (64 - 8 * expression->value.size),
                                                           expression->value.size, false)
                                         : unknown;
    case EXPRESSION_CAST:
        return operand_convert(first, expression->value.kind, expression->value.size);
    case EXPRESSION_POINTER_CAST:
        return cast_to_pointer(first, expression->value);
    case EXPRESSION_INDEX:
        return operand_is_integer(second) ? operand_item(first, second.integer) : unknown;
    case EXPRESSION_UNARY:
        return operand_unary(expression->operation[0], first);
    default:
        return operand_binary(expression->operation, first, second);
    }
}

struct operand evaluate(struct evaluator *evaluator, const struct expression *expression)
{
    if (expression->kind == EXPRESSION_CONSTANT)
        return expression->value;
    if (expression->kind == EXPRESSION_FIELD)
        return evaluate_field(evaluator, expression->field);
    if (expression->kind == EXPRESSION_ADDRESS)
        return address_of(evaluator, expression->field);
    if (expression->kind == EXPRESSION_EVALUATED)
        return take_value(&evaluator->values);
    if (expression->kind == EXPRESSION_CHOICE)
        return choose(evaluator, expression);
    return expression->kind < EXPRESSION_PRINT_SYMBOLIC ? apply(evaluator, expression)
                                                        : make_string(evaluator, expression);
}
