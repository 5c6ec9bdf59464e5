/*
 * parser.c - stepping through tokens, and a script's outermost grammar.
 */
#include "lang/parse/grammar.h"

#include <string.h>

#include "lang/check/symbol.h"
#include "lang/text/source.h"

struct token parser_advance(struct parser *parser)
{
    struct token token = parser->token;

    parser->token = lexer_next(parser->compiler, &parser->rest);
    return token;
}

struct token parser_peek(const struct parser *parser)
{
    struct location ahead = parser->rest;

    return lexer_next(parser->compiler, &ahead);
}

struct parser parser_start(struct compiler *compiler, const struct source *source)
{
    struct parser parser = {.compiler = compiler, .rest = {.source = source, .line = 1}};

    parser_advance(&parser);
    return parser;
}

bool parser_at_word(const struct parser *parser, const char *word)
{
    return parser->token.kind == TOKEN_WORD && strcmp(parser->token.text, word) == 0;
}

bool parser_accept(struct parser *parser, enum token_kind kind)
{
    if (parser->token.kind != kind)
        return false;
    parser_advance(parser);
    return true;
}

bool parser_accept_word(struct parser *parser, const char *word)
{
    return parser_at_word(parser, word) && parser_accept(parser, TOKEN_WORD);
}

void parser_report_expected(struct parser *parser, const char *what)
{
    const struct token *token = &parser->token;

    if (token->kind == TOKEN_INVALID)
        compiler_report(parser->compiler, token->location, token->tag, "%s", token->text);
    else if (token->kind == TOKEN_END)
        compiler_report(parser->compiler, token->location, D_SYNTAX,
                        "syntax error: expected %s before the end of the script", what);
    else
        compiler_report(parser->compiler, token->location, D_SYNTAX,
                        "syntax error: expected %s before '%.*s'", what,
                        token->length < 40 ? (int)token->length : 40,
                        token->location.source->text + token->location.offset);
}

bool parser_expect(struct parser *parser, enum token_kind kind)
{
    char quoted[8] = "'";

    if (parser_accept(parser, kind))
        return true;
    memcpy(stpcpy(quoted + 1, lexer_punctuator(kind)->spelling), "'", 2);
    parser_report_expected(parser, quoted);
    return false;
}

const char *parser_expect_word(struct parser *parser, const char *what)
{
    if (parser->token.kind != TOKEN_WORD)
        return parser_expected(parser, what);
    return parser_advance(parser).text;
}

bool parser_nest(struct parser *parser)
{
    return ++parser->depth <= SCRIPT_MAX_NESTING ||
           source_refuse_nesting(parser->compiler, parser->token.location);
}

bool parser_is_keyword(const char *word)
{
    static const char *const others[] = {"inline",   "offsetof",   "sizeof",
                                         "stringof", "translator", "xlate"};

    for (size_t i = 0; i < ARRAY_LENGTH(others); i++)
        if (*word == *others[i] && strcmp(word, others[i]) == 0)
            return true;
    return parser_is_specifier(word);
}

struct node *node_create(struct parser *parser, enum node_kind kind, const struct token *token)
{
    struct node *node = compiler_alloc(parser->compiler, 1, sizeof(*node));

    if (node)
        *node = (struct node){
            .kind = kind, .token = token->kind, .location = token->location, .text = token->text};
    return node;
}

struct node *node_add(struct node *parent, struct node *child)
{
    if (!parent || !child)
        return NULL;
    *(parent->last ? &parent->last->next : &parent->first) = child;
    parent->last = child;
    parent->count++;
    return parent;
}

static const char *next_text(const struct parser *parser)
{
    return parser->token.location.source->text + parser->token.location.offset;
}

/* A description and a declaration can start alike: `int*x` is either, and so is `node_t`. */
static bool at_declaration(struct parser *parser)
{
    const char *text = next_text(parser);
    size_t length = lexer_description_length(text);

    if (parser->token.kind != TOKEN_WORD || memchr(text, ':', length))
        return false;
    if (length > parser->token.length &&
        (text[parser->token.length] != '*' || parser->compiler->setup.options->pspec))
        return false;
    if (parser_is_keyword(parser->token.text))
        return true;

    struct token next = parser_peek(parser);
    if (next.kind == TOKEN_WORD || next.location.offset > parser->token.location.offset + length)
        return (next.kind == TOKEN_WORD || next.kind == TOKEN_STAR ||
                next.kind == TOKEN_OPEN_PAREN);
    return symbol_find(parser->compiler, NAMES_TYPEDEF, parser->token.text);
}

/* descriptions: description (, description)* */
static struct description *parse_descriptions(struct parser *parser)
{
    struct description *first = NULL;
    struct description **tail = &first;

    do {
        size_t length = lexer_description_length(next_text(parser));

        if (!length)
            return parser_expected(parser, "a probe description");

        struct description *description = compiler_alloc(parser->compiler, 1, sizeof(*description));
        if (!description)
            return NULL;
        description->location = parser->token.location;
        description->text = macro_expand(parser->compiler, description->location, length);
        if (!description->text)
            return NULL;
        *tail = description;
        tail = &description->next;
        parser->rest = description->location;
        parser->rest.offset += (uint32_t)length;
        parser_advance(parser);
    } while (parser_accept(parser, TOKEN_COMMA));
    return first;
}

/* clause: descriptions [/ expression /] block, where the last clause needs no block */
static struct clause_syntax *parse_clause(struct parser *parser)
{
    struct clause_syntax *clause = compiler_alloc(parser->compiler, 1, sizeof(*clause));

    if (!clause || !(clause->descriptions = parse_descriptions(parser)))
        return NULL;
    parser->compiler->parsed_descriptions = clause->descriptions;
    parser->compiler->lookups = &clause->lookups;
    if (parser_accept(parser, TOKEN_SLASH)) {
        parser->in_predicate = true;
        clause->predicate = parse_expression(parser);
        parser->in_predicate = false;
        if (!clause->predicate || !parser_expect(parser, TOKEN_SLASH))
            return NULL;
    }
    if (parser->token.kind == TOKEN_END)
        clause->body = node_create(parser, NODE_BLOCK, &parser->token);
    else if (parser->token.kind == TOKEN_OPEN_BRACE)
        clause->body = parse_block(parser);
    else
        parser_report_expected(parser, clause->predicate ? "'{'" : "a /predicate/ or '{'");
    parser->compiler->parsed_descriptions = NULL;
    parser->compiler->lookups = NULL;
    return clause->body ? clause : NULL;
}

struct clause_syntax *parse_next_clause(struct parser *parser)
{
    while (parser->token.kind != TOKEN_END) {
        if (parser_accept(parser, TOKEN_SEMICOLON))
            continue;
        if (!at_declaration(parser))
            return parse_clause(parser);
        if (!parse_declaration(parser))
            break;
    }
    return NULL;
}

struct clause_syntax *parse_clause_again(struct compiler *compiler,
                                         const struct clause_syntax *clause,
                                         const struct probe *probe)
{
    struct parser parser = {.compiler = compiler, .rest = clause->descriptions->location};

    compiler->context = (struct context){.probe = probe};
    parser_advance(&parser);
    return parse_clause(&parser);
}

const struct type *parse_type_text(struct compiler *compiler, const char *text)
{
    const struct type *type = map_get_string(&compiler->spelled_types, text);
    const struct source source = {SOURCE_PREDEFINED, "<built-in>", .text = text};

    if (type)
        return type;

    struct parser parser = parser_start(compiler, &source);
    type = parse_type_name(&parser);
    if (type &&
        !compiler_grew(compiler, map_put_string(&compiler->spelled_types, text, (void *)type)))
        return NULL;
    return type;
}

const struct node *parse_expression_text(struct compiler *compiler, const char *text)
{
    struct source *source = compiler_alloc(compiler, 1, sizeof(*source));

    if (!source)
        return NULL;
    *source = (struct source){SOURCE_PREDEFINED, "<built-in>", .text = text};

    struct parser parser = parser_start(compiler, source);
    return parse_expression(&parser);
}
