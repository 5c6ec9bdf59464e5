/*
 * expression.c - the grammar of expressions: C's, with ^^, self->, this->, @, stringof and xlate.
 */
#include "lang/parse/grammar.h"

#include "lang/check/check.h"

typedef struct node *rule(struct parser *parser);

static struct node *parse_unary(struct parser *parser);

static struct node *parse_nested(struct parser *parser, rule *parse)
{
    struct node *node = parser_nest(parser) ? parse(parser) : NULL;

    parser->depth--;
    return node;
}

static struct node *close_with(struct parser *parser, struct node *node, enum token_kind kind)
{
    return node && parser_expect(parser, kind) ? node : NULL;
}

/* list: assignment (, assignment)* */
static struct node *parse_list(struct parser *parser, struct node *parent)
{
    do
        parent = node_add(parent, parse_assignment(parser));
    while (parent && parser_accept(parser, TOKEN_COMMA));
    return parent;
}

/* scoped: (self | this) -> name */
static struct node *parse_scoped(struct parser *parser, enum dif_scope scope)
{
    struct token keyword = parser_advance(parser);
    struct node *node = node_create(parser, NODE_NAME, &keyword);

    if (parser->token.kind == TOKEN_WORD)
        return compiler_fail(parser->compiler, keyword.location, D_SYNTAX,
                             "syntax error: declarations go outside of clauses");
    if (!node || !parser_expect(parser, TOKEN_ARROW))
        return NULL;
    node->scope = scope;
    node->text = parser_expect_word(parser, "a variable's name");
    return node->text ? node : NULL;
}

/* offsetof: offsetof ( type , member ) */
static struct node *parse_offsetof(struct parser *parser)
{
    struct token keyword = parser_advance(parser);
    struct node *node = node_create(parser, NODE_OFFSETOF, &keyword);

    if (!node || !parser_expect(parser, TOKEN_OPEN_PAREN) ||
        !(node->type = parse_type_name(parser)) || !parser_expect(parser, TOKEN_COMMA) ||
        !(node->text = parser_expect_word(parser, "a member's name")))
        return NULL;
    return close_with(parser, node, TOKEN_CLOSE_PAREN);
}

/* xlate: xlate < type > ( expression ) */
static struct node *parse_xlate(struct parser *parser)
{
    struct token keyword = parser_advance(parser);
    struct node *node = node_create(parser, NODE_XLATE, &keyword);

    if (!node || !parser_expect(parser, TOKEN_LESS) || !(node->type = parse_type_name(parser)) ||
        !parser_expect(parser, TOKEN_GREATER) || !parser_expect(parser, TOKEN_OPEN_PAREN))
        return NULL;
    return close_with(parser, node_add(node, parse_nested(parser, parse_expression)),
                      TOKEN_CLOSE_PAREN);
}

static struct node *parse_word(struct parser *parser)
{
    const struct token *word = &parser->token;

    if (parser_at_word(parser, "self"))
        return parse_scoped(parser, DIF_SCOPE_THREAD);
    if (parser_at_word(parser, "this"))
        return parse_scoped(parser, DIF_SCOPE_LOCAL);
    if (parser_at_word(parser, "offsetof"))
        return parse_offsetof(parser);
    if (parser_at_word(parser, "xlate"))
        return parse_xlate(parser);
    if (parser_is_specifier(word->text))
        return compiler_fail(parser->compiler, word->location, D_SYNTAX,
                             "syntax error before '%s': declarations go outside of clauses",
                             word->text);
    if (parser_is_keyword(word->text))
        return parser_expected(parser, "an expression");

    struct token name = parser_advance(parser);
    struct compiler *compiler = parser->compiler;

    if (name.location.source->kind == SOURCE_SCRIPT &&
        !compiler_grew(compiler, map_put_string(&compiler->value_names, name.text, compiler)))
        return NULL;
    return node_create(parser, NODE_NAME, &name);
}

/* Adjacent strings are one, as in C. */
static struct node *parse_string(struct parser *parser)
{
    struct compiler *compiler = parser->compiler;
    struct node *node = node_create(parser, NODE_STRING, &parser->token);
    struct text joined = {0};

    while (parser->token.kind == TOKEN_STRING)
        text_puts(&joined, parser_advance(parser).text);
    if (node)
        node->text = compiler_keep(
            compiler, joined.failed ? NULL : arena_strdup(&compiler->arena, text_string(&joined)));
    text_release(&joined);
    return node && node->text ? node : NULL;
}

static struct node *make_integer(struct parser *parser, uint64_t value)
{
    struct node *node = node_create(parser, NODE_INTEGER, &parser->token);

    if (node) {
        node->type = parser->token.type;
        node->value = value;
    }
    return node;
}

/* pid == VALUE */
static struct node *make_pid_test(struct parser *parser, uint64_t value)
{
    struct node *pid = node_create(parser, NODE_NAME, &parser->token);
    struct node *link =
        node_add(node_create(parser, NODE_LINK, &parser->token), make_integer(parser, value));

    if (!pid || !link)
        return NULL;
    pid->text = "pid";
    link->token = TOKEN_EQUAL;
    return node_add(node_add(node_create(parser, NODE_CHAIN, &parser->token), pid), link);
}

/*
 * Over several runs, $target is the event's process if that is some run's target, and otherwise
 * the first run's. So `pid == $target` holds for each. The tests are joined by ||, which is flat.
 */
static struct node *make_target(struct parser *parser)
{
    const struct script_setup *setup = &parser->compiler->setup;
    struct node *first = make_integer(parser, parser->token.value);

    if (!setup->later_target_count)
        return first;

    struct node *any = node_add(node_create(parser, NODE_CHAIN, &parser->token),
                                make_pid_test(parser, parser->token.value));
    for (size_t i = 0; any && i < setup->later_target_count; i++) {
        struct node *link = node_add(node_create(parser, NODE_LINK, &parser->token),
                                     make_pid_test(parser, (uint64_t)setup->later_targets[i]));

        if (link)
            link->token = TOKEN_LOGICAL_OR;
        any = node_add(any, link);
    }

    struct node *pid = node_create(parser, NODE_NAME, &parser->token);
    if (pid)
        pid->text = "pid";
    return node_add(
        node_add(node_add(node_create(parser, NODE_CONDITIONAL, &parser->token), any), pid), first);
}

/* primary: word | integer | string+ | aggregation | ( expression ) */
static struct node *parse_primary(struct parser *parser)
{
    struct node *node;

    switch (parser->token.kind) {
    case TOKEN_WORD:
        return parse_word(parser);
    case TOKEN_STRING:
        return parse_string(parser);
    case TOKEN_INTEGER:
        node = parser->token.is_target ? make_target(parser)
                                       : make_integer(parser, parser->token.value);
        break;
    case TOKEN_AGGREGATION:
        node = node_create(parser, NODE_AGGREGATION, &parser->token);
        break;
    case TOKEN_OPEN_PAREN:
        parser_advance(parser);
        return close_with(parser, parse_nested(parser, parse_expression), TOKEN_CLOSE_PAREN);
    default:
        return parser_expected(parser, "an expression");
    }
    parser_advance(parser);
    return node;
}

/* suffix: [ list ] | ( [list] ) | . member | -> member | ++ | -- */
static struct node *parse_suffix(struct parser *parser, struct node *operand)
{
    struct token token = parser_advance(parser);
    struct node *node;

    switch (token.kind) {
    case TOKEN_OPEN_BRACKET:
        node = node_add(node_create(parser, NODE_INDEX, &token), operand);
        return close_with(parser, parse_list(parser, node), TOKEN_CLOSE_BRACKET);
    case TOKEN_OPEN_PAREN:
        if (operand->kind != NODE_NAME || operand->scope != DIF_SCOPE_GLOBAL)
            return compiler_fail(parser->compiler, operand->location, D_FUNC_IDENT,
                                 "only a function's name can be called");
        operand->kind = NODE_CALL;
        node = parser->token.kind == TOKEN_CLOSE_PAREN ? operand : parse_list(parser, operand);
        return close_with(parser, node, TOKEN_CLOSE_PAREN);
    case TOKEN_DOT:
    case TOKEN_ARROW:
        node = node_add(node_create(parser, NODE_MEMBER, &token), operand);
        if (!node)
            return NULL;
        node->location = parser->token.location;
        node->text = parser_expect_word(parser, "a member's name");
        return node->text ? node : NULL;
    default:
        return node_add(node_create(parser, NODE_POSTFIX, &token), operand);
    }
}

/* postfix: primary suffix* */
static struct node *parse_postfix(struct parser *parser)
{
    unsigned depth = parser->depth;
    struct node *node = parse_primary(parser);

    for (enum token_kind kind; node;
         node = parser_nest(parser) ? parse_suffix(parser, node) : NULL) {
        kind = parser->token.kind;
        if (kind != TOKEN_OPEN_BRACKET && kind != TOKEN_OPEN_PAREN && kind != TOKEN_DOT &&
            kind != TOKEN_ARROW && kind != TOKEN_INCREMENT && kind != TOKEN_DECREMENT)
            break;
    }
    parser->depth = depth;
    return node;
}

/* Whether a parenthesis and a type come next. */
static bool at_cast(const struct parser *parser)
{
    struct parser ahead = *parser;

    return parser_accept(&ahead, TOKEN_OPEN_PAREN) && parser_at_type(&ahead);
}

/* parenthesized type: ( type ) */
static struct node *parse_parenthesized_type(struct parser *parser, struct node *node)
{
    parser_advance(parser);
    if (!node || !parser_nest(parser) || !(node->type = parse_type_name(parser)))
        return NULL;
    parser->depth--;
    return close_with(parser, node, TOKEN_CLOSE_PAREN);
}

/* unary: (operator | sizeof | stringof | ( type )) unary | sizeof ( type ) | postfix */
static struct node *parse_unary(struct parser *parser)
{
    struct token token = parser->token;
    struct node *node;

    if (at_cast(parser)) {
        node = parse_parenthesized_type(parser, node_create(parser, NODE_CAST, &token));
    } else if (parser_accept_word(parser, "sizeof")) {
        node = node_create(parser, NODE_SIZEOF, &token);
        if (at_cast(parser))
            return parse_parenthesized_type(parser, node);
    } else if (parser_accept_word(parser, "stringof")) {
        node = node_create(parser, NODE_STRINGOF, &token);
    } else if (token.kind == TOKEN_PLUS || token.kind == TOKEN_MINUS || token.kind == TOKEN_NOT ||
               token.kind == TOKEN_TILDE || token.kind == TOKEN_STAR || token.kind == TOKEN_AND ||
               token.kind == TOKEN_INCREMENT || token.kind == TOKEN_DECREMENT) {
        parser_advance(parser);
        node = node_create(parser, NODE_PREFIX, &token);
    } else {
        return parse_postfix(parser);
    }
    return node ? node_add(node, parse_nested(parser, parse_unary)) : NULL;
}

/* In a predicate, a slash that no operand can follow is the closing one. */
static unsigned next_precedence(const struct parser *parser)
{
    if (parser->in_predicate && parser->token.kind == TOKEN_SLASH) {
        enum token_kind next = parser_peek(parser).kind;

        if (next == TOKEN_OPEN_BRACE || next == TOKEN_END || next == TOKEN_SEMICOLON)
            return 0;
    }
    return lexer_punctuator(parser->token.kind)->precedence;
}

/* binary: unary (operator binary)*, taking operators that bind at least as tightly as `least` */
static struct node *parse_binary(struct parser *parser, unsigned least)
{
    struct node *first = parse_unary(parser);

    if (!first || next_precedence(parser) < least)
        return first;

    struct node *chain = node_add(node_create(parser, NODE_CHAIN, &parser->token), first);
    for (unsigned precedence; chain && (precedence = next_precedence(parser)) >= least;) {
        struct node *link = node_create(parser, NODE_LINK, &parser->token);

        parser_advance(parser);
        chain = node_add(chain, node_add(link, parse_binary(parser, precedence + 1)));
    }
    return chain;
}

/* conditional: binary [? expression : conditional] */
static struct node *parse_conditional(struct parser *parser)
{
    struct node *node = parse_binary(parser, 1);

    if (!node || parser->token.kind != TOKEN_QUESTION)
        return node;
    node = node_add(node_create(parser, NODE_CONDITIONAL, &parser->token), node);
    parser_advance(parser);
    node = close_with(parser, node_add(node, parse_nested(parser, parse_expression)), TOKEN_COLON);
    return node ? node_add(node, parse_nested(parser, parse_conditional)) : NULL;
}

/* assignment: conditional [operator assignment] */
struct node *parse_assignment(struct parser *parser)
{
    struct node *node = parse_conditional(parser);

    if (!node || lexer_punctuator(parser->token.kind)->assigns == TOKEN_END)
        return node;
    node = node_add(node_create(parser, NODE_ASSIGN, &parser->token), node);
    parser_advance(parser);
    return node_add(node, parse_nested(parser, parse_assignment));
}

/* expression: assignment (, assignment)* */
struct node *parse_expression(struct parser *parser)
{
    struct node *first = parse_assignment(parser);

    if (!first || parser->token.kind != TOKEN_COMMA)
        return first;

    struct node *chain = node_add(node_create(parser, NODE_CHAIN, &parser->token), first);
    while (chain && parser->token.kind == TOKEN_COMMA) {
        struct node *link = node_create(parser, NODE_LINK, &parser->token);

        parser_advance(parser);
        chain = node_add(chain, node_add(link, parse_assignment(parser)));
    }
    return chain;
}

bool parse_constant(struct parser *parser, enum tag tag, const char *what, int64_t *out)
{
    struct location location = parser->token.location;
    struct node *node = parse_nested(parser, parse_conditional);
    struct expr *value = node ? check_expression(parser->compiler, node) : NULL;

    if (!value)
        return false;
    if (!expr_constant(value, out))
        return compiler_refuse(parser->compiler, location, tag, "%s must be an integer constant",
                               what);
    return true;
}
