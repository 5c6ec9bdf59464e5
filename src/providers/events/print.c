/*
 * print.c - an event as its TP_printk would print it.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/number.h"
#include "base/vector.h"
#include "providers/events/expression.h"

enum {
    WIDEST = 1 << 16
};

/* Literal text, then at most one conversion. */
struct event_piece {
    struct format_part part;
    unsigned spare_bits;                /* of a word, above the conversion's integer */
    const struct expression *width;     /* NULL unless it is `*` */
    const struct expression *precision; /* likewise */
    const struct expression *value;
    const char *suffix; /* after the p of one of the kernel's conversions, or NULL */
};

/* Makes pieces of a format, with the arguments that follow it or with those of the program. */
struct cutter {
    struct expression_parser parser;
    const char *format; /* what is left of it */
    bool takes_values;
    size_t taken;        /* arguments */
    const char *unknown; /* a conversion that is not known, from its % */
};

static const struct expression *next_argument(struct cutter *cutter)
{
    static const struct expression evaluated = {.kind = EXPRESSION_EVALUATED};

    cutter->taken++;
    return cutter->takes_values ? &evaluated : expression_parse_next(&cutter->parser);
}

static int take_count(struct cutter *cutter, const struct expression **argument)
{
    long count = 0;

    if (*cutter->format == '*') {
        cutter->format++;
        *argument = next_argument(cutter);
    } else if (*cutter->format >= '0' && *cutter->format <= '9') {
        count = strtol(cutter->format, (char **)&cutter->format, 10);
    }
    return count > WIDEST ? WIDEST + 1 : (int)count;
}

static bool reads_bytes(const struct event_piece *piece)
{
    return piece->part.conversion == 's' ||
           (piece->suffix && dowse_tp_pointed_size(piece->suffix, 1));
}

/* From the %. */
static void take_conversion(struct cutter *cutter, struct event_piece *piece)
{
    static const char flags[] = "#0-+ "; /* in the order of enum format_flag */
    const char **format = &cutter->format;
    const char *start = (*format)++;
    unsigned size = sizeof(int);

    for (; **format && strchr(flags, **format); (*format)++)
        piece->part.flags |= 1U << (strchr(flags, **format) - flags);
    piece->part.width = take_count(cutter, &piece->width);
    if (**format == '.') {
        (*format)++;
        piece->part.precision = take_count(cutter, &piece->precision);
    }
    for (; **format && strchr("hlLzZjt", **format); (*format)++)
        size = **format == 'h' ? (size + 1) / 2 : sizeof(long);
    piece->spare_bits = 64 - 8 * size;
    piece->part.conversion = **format;
    if (!**format || !strchr("%diuoxXcpsaAeEfFgG", **format) || piece->part.width > WIDEST ||
        piece->part.precision > WIDEST ||
        (size == sizeof(long) && (**format == 's' || **format == 'c'))) { /* wide */
        cutter->unknown = start;
        return;
    }
    if (*(*format)++ == 'p' && event_pointer_suffix(*format)) {
        piece->suffix = *format;
        *format += event_pointer_suffix(*format);
    }
    if (piece->part.conversion == '%')
        return;
    piece->value = next_argument(cutter);
    if (piece->suffix && !cutter->parser.failed)
        expression_note_dumped(&cutter->parser, piece->value);
    if (!cutter->takes_values && !cutter->parser.failed)
        cutter->parser.reads_program |= expression_has_bytes(piece->value) != reads_bytes(piece);
}

static bool lacks_arguments(const struct cutter *cutter)
{
    return cutter->taken > event_count_commas(cutter->parser.event->print);
}

/* Sets the event's pieces if all is understood. */
static void cut_format(struct event_description *event, struct cutter *cutter)
{
    struct expression_parser *parser = &cutter->parser;
    VECTOR(struct event_piece) pieces = {0};

    while (!parser->failed && !cutter->unknown && (*cutter->format || !pieces.count)) {
        struct event_piece piece = {
            .part = {cutter->format, strcspn(cutter->format, "%"), .precision = -1}};

        cutter->format += piece.part.literal_length;
        if (*cutter->format)
            take_conversion(cutter, &piece);
        parser->out_of_memory |= vector_push(&pieces, piece) < 0;
        parser->failed |= parser->out_of_memory;
    }
    /* An argument that was understood only in part leaves the rest of itself. */
    parser->failed |=
        !cutter->takes_values && !strchr(",", parser->cursor[strspn(parser->cursor, " ")]);
    if (!parser->failed && !cutter->unknown && !lacks_arguments(cutter)) {
        event->pieces =
            arena_copy(parser->arena, pieces.items, pieces.count * sizeof(*pieces.items));
        event->piece_count = event->pieces ? pieces.count : 0;
        parser->out_of_memory |= !event->pieces;
    }
    event->dumped |= parser->dumped;
    vector_release(&pieces);
}

static void explain(const struct cutter *cutter, struct event_problem *problem)
{
    const struct expression_parser *parser = &cutter->parser;
    const char *advice = "; a program built with this dowse's header evaluates that itself";

    *problem->reason = '\0';
    if (!cutter->format)
        snprintf(problem->reason, sizeof(problem->reason), "its format is not a string literal");
    else if (cutter->unknown)
        snprintf(problem->reason, sizeof(problem->reason), "the conversion '%.*s' is not known",
                 (int)(cutter->format - cutter->unknown) + 1, cutter->unknown);
    else if (lacks_arguments(cutter))
        snprintf(problem->reason, sizeof(problem->reason), "it has too few arguments");
    else if (parser->failed)
        snprintf(problem->reason, sizeof(problem->reason), "dowse cannot evaluate '%.40s'%s",
                 parser->stopped_at, advice);
    else if (parser->reads_program)
        snprintf(problem->reason, sizeof(problem->reason),
                 "it reads the program's memory through a pointer%s", advice);
}

int event_prepare_print(struct event_description *event, struct arena *arena)
{
    struct cutter cutter = {
        .parser = {event, event->print + strspn(event->print, " "), .arena = arena}};
    struct expression_parser *parser = &cutter.parser;
    const char *format = *parser->cursor == '"' ? expression_parse(parser)->value.items : NULL;

    event->problem = arena_alloc(arena, sizeof(*event->problem));
    if (!event->problem)
        return -ENOMEM;
    cutter.format = format;
    parser->stopped_at = parser->cursor;
    if (format)
        cut_format(event, &cutter);
    explain(&cutter, event->problem);
    if (format && !cutter.unknown && !parser->out_of_memory &&
        (parser->failed || parser->reads_program)) {
        struct event_description helped = *event;

        cutter = (struct cutter){{event, "", .arena = arena}, format, .takes_values = true};
        cut_format(&helped, &cutter);
        helped.needs_values = !cutter.unknown && !lacks_arguments(&cutter);
        if (event->offers_values)
            *event = helped;
        if (event->offers_values || !helped.needs_values)
            explain(&cutter, event->problem);
    }
    return parser->out_of_memory ? -ENOMEM : 0;
}

static bool take_argument(struct evaluator *evaluator, const struct expression *argument,
                          int *count)
{
    struct operand value = argument ? evaluate(evaluator, argument) : (struct operand){0};

    if (argument)
        *count = (int)value.integer;
    return !argument || (operand_is_integer(value) && *count <= WIDEST && *count >= -WIDEST);
}

static void put_integer(const struct event_piece *piece, const struct format_part *part,
                        uint64_t integer, struct text *out)
{
    int64_t extended = (int64_t)(integer << piece->spare_bits) >> piece->spare_bits;

    if (extended < 0 && (part->conversion == 'd' || part->conversion == 'i'))
        number_append(out, part, -(uint64_t)extended, true);
    else
        number_append(out, part, integer << piece->spare_bits >> piece->spare_bits, false);
}

/* The width pads the text, unless the conversion takes it as a count. */
static bool put_pointed(const struct event_piece *piece, struct operand value, int width,
                        struct text *out)
{
    bool counts = *piece->suffix == 'h' || *piece->suffix == 'b';
    struct bytes bytes = {(const uint8_t *)value.items, value.length};
    struct text text = {0};
    bool is_printed =
        value.items &&
        event_print_pointed(piece->suffix, width || piece->width ? abs(width) : -1, bytes, &text);

    text_printf(out, "%*s", counts ? 0 : width, text_string(&text));
    out->failed |= text.failed;
    text_release(&text);
    return is_printed;
}

/* %pe shows one of the kernel's error pointers by its name. */
static void put_pointer(const struct event_piece *piece, uint64_t address, int width,
                        struct text *out)
{
    bool is_error = piece->suffix && *piece->suffix == 'e' && address > -UINT64_C(4096);
    const char *name = is_error ? strerrorname_np((int)-address) : NULL;

    if (name)
        text_printf(out, "-%s", name);
    else if (address && !width)
        number_append_hex(out, address);
    else
        text_printf(out, "%*p", width, (void *)(uintptr_t)address);
}

/* Returns false if the value is not what the conversion takes. */
static bool convert(struct evaluator *evaluator, const struct event_piece *piece,
                    const struct format_part *part, struct text *out)
{
    if (part->conversion == 's' && !part->width && part->precision < 0)
        return evaluate_string(evaluator, piece->value, out);

    struct operand value = evaluate(evaluator, piece->value);
    int width = part->flags & FORMAT_LEFT ? -part->width : part->width;

    switch (part->conversion) {
    case 'd':
    case 'i':
    case 'u':
    case 'o':
    case 'x':
    case 'X':
        put_integer(piece, part, value.integer, out);
        return operand_is_integer(value);
    case 'c':
        text_printf(out, "%*c", width, (char)value.integer);
        return operand_is_integer(value);
    case 'p':
        if (reads_bytes(piece))
            return put_pointed(piece, value, width, out);
        put_pointer(piece, value.integer, width, out);
        return operand_is_integer(value);
    case 's':
        if (value.items)
            text_printf(out, "%*.*s", width,
                        (size_t)part->precision < value.length ? part->precision
                                                               : (int)value.length,
                        value.items);
        return value.items;
    default:
        number_append_real(out, part, value.real);
        return value.kind == DOWSE_TP_FLOAT && !value.items;
    }
}

static bool print_piece(struct evaluator *evaluator, const struct event_piece *piece,
                        struct text *out)
{
    text_append(out, piece->part.literal, piece->part.literal_length);
    if (!piece->value) {
        text_append(out, "%", piece->part.conversion == '%');
        return true;
    }
    if (!piece->width && !piece->precision)
        return convert(evaluator, piece, &piece->part, out);

    struct format_part part = piece->part;
    if (!take_argument(evaluator, piece->width, &part.width) ||
        !take_argument(evaluator, piece->precision, &part.precision))
        return false;
    part.flags |= part.width < 0 ? FORMAT_LEFT : 0U;
    part.width = abs(part.width);
    return convert(evaluator, piece, &part, out);
}

static void put_number(struct operand value, struct text *out)
{
    if (value.kind == DOWSE_TP_FLOAT)
        text_printf(out, "%g", value.real);
    else if (value.kind == DOWSE_TP_POINTER)
        text_printf(out, "0x%" PRIx64, value.integer);
    else
        text_printf(out, value.kind == DOWSE_TP_SIGNED ? "%" PRId64 : "%" PRIu64, value.integer);
}

static void put_field(const struct event_field *field, struct operand value, struct text *out)
{
    text_printf(out, "%s=", field->name);
    if (!value.is_known) {
        text_puts(out, "?");
    } else if (!value.items) {
        put_number(value, out);
    } else if (strcmp(field->type_name, "char") == 0) {
        text_append(out, value.items, strnlen(value.items, value.length));
    } else if (value.kind == DOWSE_TP_OTHER) {
        evaluate_hex(value, value.length, "", out);
    } else {
        text_puts(out, "{");
        for (size_t i = 0; i < value.length / value.size; i++) {
            text_puts(out, i ? "," : "");
            put_number(operand_item(value, i), out);
        }
        text_puts(out, "}");
    }
}

static struct bytes find_values(const struct event_description *event, const uint8_t *data,
                                size_t size)
{
    uint16_t length;

    if (size < event->fixed_size + 1 + sizeof(length) || data[event->fixed_size] != 1)
        return (struct bytes){0};
    size -= sizeof(length);
    memcpy(&length, data + size, sizeof(length));
    return length <= size ? (struct bytes){data + size - length, length} : (struct bytes){0};
}

/* `done` pieces were tried, and the last of them failed. */
static void note_problem(const struct event_description *event, size_t done)
{
    struct event_problem *problem = event->problem;

    if (!*problem->reason)
        snprintf(problem->reason, sizeof(problem->reason),
                 "the argument of its conversion #%zu is of the wrong type, divides by zero or "
                 "lies outside its array",
                 done);
    problem->has_arisen = true;
}

const char *event_take_problem(const struct signature *signature)
{
    struct event_problem *problem = ((const struct event_description *)signature)->problem;

    if (!problem->has_arisen || problem->is_reported)
        return NULL;
    problem->is_reported = true;
    return problem->reason;
}

void event_print(const struct signature *signature, const void *data, size_t size, struct text *out)
{
    const struct event_description *event = (const struct event_description *)signature;
    struct evaluator evaluator = {.data = data, .size = size};
    size_t start = out->length;
    size_t done = 0;
    bool is_printed = event->piece_count > 0;

    if (size < event->fixed_size) {
        text_puts(out, "(damaged event)");
        return;
    }
    if (event->needs_values)
        evaluator.values = find_values(event, data, size);
    while (is_printed && done < event->piece_count)
        is_printed = print_piece(&evaluator, &event->pieces[done++], out);
    if (!is_printed) {
        note_problem(event, done);
        out->length = start;
    }
    for (size_t i = 0; !is_printed && i < event->field_count; i++) {
        text_puts(out, i ? " " : "");
        put_field(&event->fields[i], evaluate_field(&evaluator, &event->fields[i]), out);
    }
    while (out->length > start && out->data[out->length - 1] == '\n')
        out->length--;
    if (evaluator.strings.blocks)
        arena_release(&evaluator.strings);
}
