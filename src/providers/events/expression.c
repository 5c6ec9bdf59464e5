#include "providers/events/expression.h"

#include <ctype.h>
#include <string.h>

#include "base/vector.h"

enum {
    MAX_DEPTH = 64,
    MAX_HEIGHT = 256
};

static const struct expression unknown;

static size_t peek(struct expression_parser *parser)
{
    parser->cursor += strspn(parser->cursor, " ");
    return (size_t)(event_token_end(parser->cursor) - parser->cursor);
}

/* Takes the next token if it is this one. */
static bool accept(struct expression_parser *parser, const char *token)
{
    size_t length = strlen(token);

    parser->cursor += strspn(parser->cursor, " ");
    if (!parser->failed)
        parser->stopped_at = parser->cursor;
    if (parser->failed || *parser->cursor != *token || peek(parser) != length ||
        memcmp(parser->cursor, token, length) != 0)
        return false;
    parser->cursor += length;
    return true;
}

static void expect(struct expression_parser *parser, const char *token)
{
    parser->failed |= !accept(parser, token);
}

static const struct expression *fail(struct expression_parser *parser)
{
    parser->failed = true;
    return &unknown;
}

static const void *keep(struct expression_parser *parser, const void *data, size_t size)
{
    const void *copy = arena_copy(parser->arena, data, size);

    parser->out_of_memory |= !copy;
    parser->failed |= !copy;
    return copy;
}

bool expression_has_bytes(const struct expression *expression)
{
    switch (expression->kind) {
    case EXPRESSION_CONSTANT:
        return expression->value.items;
    case EXPRESSION_FIELD:
        return expression->field->layout.shape != DOWSE_TP_SHAPE_FIELD ||
               expression->field->layout.kind == DOWSE_TP_OTHER;
    case EXPRESSION_POINTER_CAST:
        return expression_has_bytes(expression->operands[0]);
    case EXPRESSION_BINARY:
        return expression->operation[0] == '+' && expression_has_bytes(expression->operands[0]);
    case EXPRESSION_CHOICE:
        return expression_has_bytes(expression->operands[1]) &&
               expression_has_bytes(expression->operands[2]);
    default:
        return expression->kind == EXPRESSION_ADDRESS ||
               expression->kind >= EXPRESSION_PRINT_SYMBOLIC;
    }
}

static bool is_pointer_field(const struct expression *expression)
{
    return expression->kind == EXPRESSION_FIELD && !expression_has_bytes(expression) &&
           expression->field->layout.kind == DOWSE_TP_POINTER;
}

/* Whether the node's value depends on the program's memory, addresses or types. */
static bool reads_program(const struct expression *node)
{
    const struct expression *first = node->count ? node->operands[0] : NULL;

    if (!first)
        return false;
    if (node->kind == EXPRESSION_INDEX || node->kind >= EXPRESSION_PRINT_HEX ||
        (node->kind == EXPRESSION_UNARY && node->operation[0] == '*'))
        return !expression_has_bytes(first);
    if (node->kind == EXPRESSION_BINARY && strchr("+-", node->operation[0]))
        return is_pointer_field(first) || expression_has_bytes(node->operands[1]);
    if (node->kind == EXPRESSION_SIZEOF || node->kind == EXPRESSION_CAST)
        return expression_has_bytes(first);
    return false;
}

static const struct expression *make(struct expression_parser *parser, struct expression node)
{
    bool is_constant = node.count && node.kind < EXPRESSION_PRINT_SYMBOLIC;

    for (size_t i = 0; i < node.count; i++) {
        is_constant &= node.operands[i]->kind == EXPRESSION_CONSTANT;
        if (node.height <= node.operands[i]->height)
            node.height = node.operands[i]->height + 1;
    }
    if (parser->failed || node.height > MAX_HEIGHT)
        return fail(parser);
    parser->reads_program |= reads_program(&node);
    if (is_constant)
        node = (struct expression){.value = evaluate(&(struct evaluator){0}, &node)};
    if (node.count)
        node.operands = keep(parser, (const void *)node.operands, node.count * sizeof(void *));

    const struct expression *made = keep(parser, &node, sizeof(node));
    return parser->failed ? &unknown : made;
}

#define OPERANDS(...)                                       \
    .operands = (const struct expression *[]){__VA_ARGS__}, \
    .count = sizeof((const struct expression *[]){__VA_ARGS__}) / sizeof(void *)

static const struct expression *make_constant(struct expression_parser *parser,
                                              struct operand value)
{
    return make(parser, (struct expression){.value = value});
}

static const struct expression *parse_field(struct expression_parser *parser)
{
    const struct event_description *event = parser->event;

    for (size_t i = 0; i < event->field_count; i++)
        if (accept(parser, event->fields[i].name))
            return make(parser, (struct expression){EXPRESSION_FIELD, .field = &event->fields[i]});
    return fail(parser);
}

static struct operand parse_number(struct expression_parser *parser, size_t length)
{
    const char *start = parser->cursor;
    char *end;
    uint64_t value = strtoull(start, &end, 0);
    size_t suffix = length - (size_t)(end - start);
    bool is_unsigned = memchr(end, 'u', suffix) || memchr(end, 'U', suffix);
    bool is_long = suffix > is_unsigned;

    parser->cursor += length;
    if (strspn(end, "uUlL") < suffix) {
        struct operand real = {true, DOWSE_TP_FLOAT, sizeof(double), .real = strtod(start, &end)};

        parser->failed |= end + !!strspn(end, "fFlL") != parser->cursor;
        return *end == 'f' || *end == 'F' ? operand_convert(real, real.kind, sizeof(float)) : real;
    }
    if (!is_long && value <= (is_unsigned || *start == '0' ? UINT32_MAX : INT32_MAX))
        return operand_integer(value, sizeof(int), !is_unsigned && value <= INT32_MAX);
    return operand_integer(value, sizeof(long), !is_unsigned && value <= INT64_MAX);
}

static struct operand parse_literal(struct expression_parser *parser)
{
    char quote = *parser->cursor;
    struct text text = {0};

    for (size_t length; (length = peek(parser)) && *parser->cursor == quote;) {
        event_unquote(parser->cursor, &text);
        parser->cursor += length;
    }

    struct operand string = {true, DOWSE_TP_SIGNED, 1, .length = text.length + 1};
    const char *characters = text_string(&text);

    parser->out_of_memory |= text.failed;
    string.items = text.failed ? NULL : keep(parser, characters, string.length);
    parser->failed |= !string.items || (quote != '"' && text.length != 1);
    text_release(&text);
    return quote == '"' ? string : operand_unary('+', operand_item(string, 0));
}

void expression_note_dumped(struct expression_parser *parser, const struct expression *bytes)
{
    if (bytes->kind == EXPRESSION_FIELD && bytes->field - parser->event->fields < 64)
        parser->dumped |= UINT64_C(1) << (bytes->field - parser->event->fields);
    else if (bytes->kind == EXPRESSION_POINTER_CAST || bytes->kind == EXPRESSION_BINARY)
        expression_note_dumped(parser, bytes->operands[0]);
}

/* printer: name ( expression { , expression } { , { expression , expression } } */
static const struct expression *parse_printer(struct expression_parser *parser)
{
    static const struct {
        const char *name;
        enum expression_kind kind;
        size_t count; /* of operands before any list */
    } printers[] = {
        {"__print_symbolic", EXPRESSION_PRINT_SYMBOLIC, 1},
        {"__print_flags", EXPRESSION_PRINT_FLAGS, 2},
        {"__print_hex", EXPRESSION_PRINT_HEX, 2},
        {"__print_hex_str", EXPRESSION_PRINT_HEX_STRING, 2},
        {"__print_array", EXPRESSION_PRINT_ARRAY, 3},
        {"__print_bitmask", EXPRESSION_PRINT_BITMASK, 2},
        {"__print_symbolic_u64", EXPRESSION_PRINT_SYMBOLIC, 1},
        {"__print_flags_u64", EXPRESSION_PRINT_FLAGS, 2},
    };
    VECTOR(const struct expression *) operands = {0};
    size_t which = 0;
    int rc = 0;

    while (!accept(parser, printers[which].name))
        if (++which == ARRAY_LENGTH(printers))
            return fail(parser);
    for (size_t i = 0; i < printers[which].count; i++) {
        expect(parser, i ? "," : "(");
        rc |= vector_push(&operands, expression_parse(parser));
    }
    while (printers[which].kind <= EXPRESSION_PRINT_FLAGS && accept(parser, ",")) {
        expect(parser, "{");
        rc |= vector_push(&operands, expression_parse(parser));
        rc |= vector_push(&operands, expression_parse_next(parser));
        expect(parser, "}");
    }
    parser->out_of_memory |= rc != 0;
    parser->failed |= rc != 0;
    if (!parser->failed && printers[which].kind >= EXPRESSION_PRINT_HEX)
        expression_note_dumped(parser, operands.items[0]);

    const struct expression *call =
        make(parser, (struct expression){printers[which].kind, .operands = operands.items,
                                         .count = operands.count});
    vector_release(&operands);
    return call;
}

/* The size of the integer whose bytes the next token's function swaps; or 0. */
static uint32_t accept_swap(struct expression_parser *parser)
{
    static const struct {
        const char *name;
        uint32_t size;
    } swaps[] = {
        {"ntohs", 2},      {"htons", 2},
        {"__bswap_16", 2}, {"__builtin_bswap16", 2},
        {"ntohl", 4},      {"htonl", 4},
        {"__bswap_32", 4}, {"__builtin_bswap32", 4},
        {"__bswap_64", 8}, {"__builtin_bswap64", 8},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(swaps); i++)
        if (accept(parser, swaps[i].name))
            return swaps[i].size;
    return 0;
}

static const struct expression *parse_call(struct expression_parser *parser)
{
    uint32_t swapped = accept_swap(parser);
    bool wants_length = !swapped && accept(parser, "__get_dynamic_array_len");
    const struct expression *value;

    if (swapped) {
        expect(parser, "(");
        value = expression_parse(parser);
        value =
            make(parser, (struct expression){EXPRESSION_SWAP, {.size = swapped}, OPERANDS(value)});
    } else if (accept(parser, "__builtin_expect")) {
        expect(parser, "(");
        value = expression_parse(parser);
        value = make(parser, (struct expression){EXPRESSION_CAST,
                                                 {.kind = DOWSE_TP_SIGNED, .size = sizeof(long)},
                                                 OPERANDS(value)});
        expression_parse_next(parser);
    } else if (wants_length || accept(parser, "__get_dynamic_array") ||
               accept(parser, "__get_str")) {
        expect(parser, "(");
        value = parse_field(parser);
        if (wants_length)
            value = make(parser, (struct expression){EXPRESSION_LENGTH, OPERANDS(value)});
    } else {
        value = parse_printer(parser);
    }
    expect(parser, ")");
    return value;
}

/* Takes `REC->` however a macro has wrapped it, as in `(REC)->` or `(*(REC)).`; or nothing. */
static bool accept_record(struct expression_parser *parser)
{
    const char *start = parser->cursor;
    unsigned open = 0;
    unsigned stars = 0;

    while (accept(parser, "(")) {
        open++;
        stars += accept(parser, "*");
    }

    bool is_record = accept(parser, "REC") && stars <= 1;
    for (; is_record && open; open--)
        is_record = accept(parser, ")");
    if (is_record && accept(parser, stars ? "." : "->"))
        return true;
    parser->cursor = start;
    return false;
}

/* primary: REC->name | number | literal | call | ( expression ) */
static const struct expression *parse_primary(struct expression_parser *parser)
{
    size_t length = peek(parser);
    char first = *parser->cursor;

    if (accept_record(parser))
        return parse_field(parser);
    if (accept(parser, "true") || accept(parser, "false"))
        return make_constant(parser, operand_integer(first == 't', sizeof(int), true));
    if (accept(parser, "__null"))
        return make_constant(parser, operand_integer(0, sizeof(long), true));
    if (isdigit((unsigned char)first) || first == '.')
        return make_constant(parser, parse_number(parser, length));
    if (first == '"' || first == '\'')
        return make_constant(parser, parse_literal(parser));
    if (!accept(parser, "("))
        return parse_call(parser);

    const struct expression *value = expression_parse(parser);
    expect(parser, ")");
    return value;
}

/* One word of a type's name. A size of 0, or a kind of OTHER, leaves that as it was. */
struct type_word {
    const char *word;
    enum dowse_tp_kind kind;
    uint32_t size;
};

static bool parse_type_word(struct expression_parser *parser, struct operand *type)
{
#define SIZED(bits)                                                                            \
    {"int" #bits "_t", DOWSE_TP_SIGNED, (bits) / 8}, {"s" #bits, DOWSE_TP_SIGNED, (bits) / 8}, \
        {"uint" #bits "_t", DOWSE_TP_UNSIGNED, (bits) / 8},                                    \
    {                                                                                          \
        "u" #bits, DOWSE_TP_UNSIGNED, (bits) / 8                                               \
    }
    static const struct type_word words[] = {
        {"const", DOWSE_TP_OTHER, 0},
        {"int", DOWSE_TP_OTHER, 0},
        {"signed", DOWSE_TP_OTHER, 0},
        {"unsigned", DOWSE_TP_UNSIGNED, 0},
        {"char", DOWSE_TP_OTHER, 1},
        {"void", DOWSE_TP_OTHER, 1},
        {"short", DOWSE_TP_OTHER, 2},
        {"long", DOWSE_TP_OTHER, 8},
        {"float", DOWSE_TP_FLOAT, 4},
        {"double", DOWSE_TP_FLOAT, 8},
        {"size_t", DOWSE_TP_UNSIGNED, 8},
        {"ssize_t", DOWSE_TP_SIGNED, 8},
        {"uintptr_t", DOWSE_TP_UNSIGNED, 8},
        {"intptr_t", DOWSE_TP_SIGNED, 8},
        {"uintmax_t", DOWSE_TP_UNSIGNED, 8},
        {"intmax_t", DOWSE_TP_SIGNED, 8},
        {"ptrdiff_t", DOWSE_TP_SIGNED, 8},
        {"off_t", DOWSE_TP_SIGNED, 8},
        {"time_t", DOWSE_TP_SIGNED, 8},
        {"pid_t", DOWSE_TP_SIGNED, 4},
        {"uid_t", DOWSE_TP_UNSIGNED, 4},
        {"gid_t", DOWSE_TP_UNSIGNED, 4},
        {"mode_t", DOWSE_TP_UNSIGNED, 4},
        SIZED(8),
        SIZED(16),
        SIZED(32),
        SIZED(64),
    };
#undef SIZED

    for (const struct type_word *word = words; word < words + ARRAY_LENGTH(words); word++) {
        if (!accept(parser, word->word))
            continue;
        type->kind = word->kind == DOWSE_TP_OTHER ? type->kind : word->kind;
        type->size = word->size ? word->size : type->size;
        return true;
    }
    return false;
}

static const struct expression *parse_unary(struct expression_parser *parser);

/* The rest of a cast, after the first word of its type. */
static const struct expression *parse_cast(struct expression_parser *parser, struct operand type,
                                           const char *close)
{
    while (parse_type_word(parser, &type))
        continue;

    enum expression_kind kind = accept(parser, "*") ? EXPRESSION_POINTER_CAST : EXPRESSION_CAST;
    expect(parser, close);

    const struct expression *value = parse_unary(parser);
    return make(parser, (struct expression){kind, type, OPERANDS(value)});
}

static const struct expression *parse_sizeof(struct expression_parser *parser, struct operand type)
{
    expect(parser, "(");
    while (parse_type_word(parser, &type))
        type.is_known = true;

    const struct expression *value =
        type.is_known ? make_constant(parser, type) : expression_parse(parser);
    expect(parser, ")");
    if (value->kind == EXPRESSION_FIELD && value->field->layout.shape <= DOWSE_TP_SHAPE_ARRAY)
        return make_constant(parser,
                             operand_integer(value->field->layout.size, sizeof(size_t), false));
    return make(parser, (struct expression){EXPRESSION_SIZEOF, OPERANDS(value)});
}

/*
 * postfix: ( type ) unary | sizeof ( ... ) | static_cast < type > unary |
 *          primary { [ expression ] }
 */
static const struct expression *parse_postfix(struct expression_parser *parser)
{
    struct operand type = {.kind = DOWSE_TP_SIGNED, .size = sizeof(int)};
    const char *start = parser->cursor;

    if (accept(parser, "(") && parse_type_word(parser, &type))
        return parse_cast(parser, type, ")");
    parser->cursor = start;
    if (accept(parser, "sizeof"))
        return parse_sizeof(parser, type);
    if (accept(parser, "static_cast") && accept(parser, "<"))
        return parse_cast(parser, type, ">");

    const struct expression *value = parse_primary(parser);
    while (accept(parser, "[")) {
        const struct expression *index = expression_parse(parser);

        value = make(parser, (struct expression){EXPRESSION_INDEX, OPERANDS(value, index)});
        expect(parser, "]");
    }
    return value;
}

static const struct expression *take_address(struct expression_parser *parser,
                                             const struct expression *value)
{
    if (value->kind == EXPRESSION_INDEX)
        return make(parser, (struct expression){EXPRESSION_BINARY, .operation = "+",
                                                OPERANDS(value->operands[0], value->operands[1])});
    if (value->kind != EXPRESSION_FIELD)
        return fail(parser);
    return expression_has_bytes(value)
               ? value
               : make(parser, (struct expression){EXPRESSION_ADDRESS, .field = value->field});
}

/* unary: ( + | - | ~ | ! | * | & ) unary | postfix */
static const struct expression *parse_unary(struct expression_parser *parser)
{
    bool is_operator = peek(parser) == 1 && strchr("+-~!*&", *parser->cursor);
    const struct expression *value;

    if (parser->failed || parser->depth >= MAX_DEPTH)
        return fail(parser);
    parser->depth++;
    if (is_operator) {
        char operation = *parser->cursor++;

        value = parse_unary(parser);
        value = operation == '&'
                    ? take_address(parser, value)
                    : make(parser, (struct expression){EXPRESSION_UNARY, .operation = {operation},
                                                       OPERANDS(value)});
    } else {
        value = parse_postfix(parser);
    }
    parser->depth--;
    return value;
}

/* binary: unary { operator binary }, taking only operators that bind at least this tightly. */
static const struct expression *parse_binary(struct expression_parser *parser, int least)
{
    static const struct {
        char token[3];
        int precedence;
    } operators[] = {
        {"||", 1}, {"&&", 2}, {"|", 3}, {"^", 4},  {"&", 5},  {"==", 6},
        {"!=", 6}, {"<", 7},  {">", 7}, {"<=", 7}, {">=", 7}, {"<<", 8},
        {">>", 8}, {"+", 9},  {"-", 9}, {"*", 10}, {"/", 10}, {"%", 10},
    };
    const struct expression *value = parse_unary(parser);

    for (size_t i = 0; i < ARRAY_LENGTH(operators);) {
        const char *token = operators[i].token;

        if (operators[i].precedence < least || !accept(parser, token)) {
            i++;
            continue;
        }

        const struct expression *right = parse_binary(parser, operators[i].precedence + 1);
        value =
            make(parser, (struct expression){EXPRESSION_BINARY, .operation = {token[0], token[1]},
                                             OPERANDS(value, right)});
        i = 0;
    }
    return value;
}

/* expression: binary [ ? [ expression ] : expression ] */
const struct expression *expression_parse(struct expression_parser *parser)
{
    const struct expression *condition = parse_binary(parser, 1);

    if (!accept(parser, "?"))
        return condition;
    parser->depth++;

    /* A condition that stood for the first branch too would make a tree of exponential size. */
    bool is_repeated = peek(parser) == 1 && *parser->cursor == ':' && condition->height < 4;
    const struct expression *yes = is_repeated ? condition : expression_parse(parser);
    expect(parser, ":");

    const struct expression *no = expression_parse(parser);
    parser->depth--;
    return make(parser, (struct expression){EXPRESSION_CHOICE, OPERANDS(condition, yes, no)});
}

const struct expression *expression_parse_next(struct expression_parser *parser)
{
    expect(parser, ",");
    return expression_parse(parser);
}
