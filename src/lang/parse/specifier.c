/*
 * specifier.c - the words that start a declaration: its storage class and its base type.
 */
#include "lang/parse/grammar.h"

#include <string.h>

#include "lang/check/symbol.h"

enum role {
    ROLE_STORAGE,
    ROLE_QUALIFIER,
    ROLE_BASIC,
    ROLE_STRING,
    ROLE_TAG,
    ROLE_MODIFIER,
};

enum modifier {
    MODIFIER_SHORT,
    MODIFIER_LONG,
    MODIFIER_SIGNED,
    MODIFIER_UNSIGNED,
    MODIFIER_COUNT
};

struct keyword {
    const char *word;
    enum role role;
    unsigned meaning; /* a storage class, a basic type or a modifier, by its role */
};

/* What has been read so far. */
struct tally {
    struct location location;
    const struct type *base;
    const char *qualifier;
    unsigned modifiers[MODIFIER_COUNT];
};

static const struct keyword *find_keyword(const char *word)
{
    static const struct keyword keywords[] = {
        {"auto", ROLE_STORAGE, STORAGE_AUTO},
        {"extern", ROLE_STORAGE, STORAGE_EXTERN},
        {"register", ROLE_STORAGE, STORAGE_REGISTER},
        {"self", ROLE_STORAGE, STORAGE_SELF},
        {"static", ROLE_STORAGE, STORAGE_STATIC},
        {"this", ROLE_STORAGE, STORAGE_THIS},
        {"typedef", ROLE_STORAGE, STORAGE_TYPEDEF},
        {"const", ROLE_QUALIFIER, 0},
        {"restrict", ROLE_QUALIFIER, 0},
        {"userland", ROLE_QUALIFIER, 0},
        {"volatile", ROLE_QUALIFIER, 0},
        {"_Bool", ROLE_BASIC, BASIC_BOOL},
        {"char", ROLE_BASIC, BASIC_CHAR},
        {"double", ROLE_BASIC, BASIC_DOUBLE},
        {"float", ROLE_BASIC, BASIC_FLOAT},
        {"int", ROLE_BASIC, BASIC_INT},
        {"void", ROLE_BASIC, BASIC_VOID},
        {"string", ROLE_STRING, 0},
        {"enum", ROLE_TAG, 0},
        {"struct", ROLE_TAG, 0},
        {"union", ROLE_TAG, 0},
        {"long", ROLE_MODIFIER, MODIFIER_LONG},
        {"short", ROLE_MODIFIER, MODIFIER_SHORT},
        {"signed", ROLE_MODIFIER, MODIFIER_SIGNED},
        {"unsigned", ROLE_MODIFIER, MODIFIER_UNSIGNED},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(keywords); i++)
        if (*word == *keywords[i].word && strcmp(word, keywords[i].word) == 0)
            return &keywords[i];
    return NULL;
}

bool parser_is_specifier(const char *word)
{
    return find_keyword(word);
}

/* Whether the tokens after a word would be nonsense unless that word named a type. */
static bool must_be_type(const struct parser *parser)
{
    struct parser ahead = *parser;
    bool is_pointer = false;

    parser_advance(&ahead);
    while (parser_accept(&ahead, TOKEN_STAR))
        is_pointer = true;
    if (is_pointer)
        return ahead.token.kind == TOKEN_CLOSE_PAREN;
    if (!parser_accept(&ahead, TOKEN_CLOSE_PAREN))
        return false;
    return ahead.token.kind == TOKEN_WORD || ahead.token.kind == TOKEN_INTEGER ||
           ahead.token.kind == TOKEN_OPEN_PAREN;
}

bool parser_at_type(struct parser *parser)
{
    struct compiler *compiler = parser->compiler;
    const char *word = parser->token.text;

    if (parser->token.kind != TOKEN_WORD)
        return false;

    const struct keyword *keyword = find_keyword(word);
    if (keyword)
        return keyword->role != ROLE_STORAGE;
    if (symbol_find(compiler, NAMES_GLOBAL, word))
        return false;
    if (symbol_find(compiler, NAMES_TYPEDEF, word)) {
        /* It may be a variable that this expression is the first to assign. */
        enum token_kind next = parser_peek(parser).kind;

        return lexer_punctuator(next)->assigns == TOKEN_END && next != TOKEN_INCREMENT &&
               next != TOKEN_DECREMENT;
    }
    if (must_be_type(parser))
        return true;
    return parser_peek(parser).kind == TOKEN_CLOSE_PAREN && !symbol_is_special(word) &&
           !map_get_string(&compiler->value_names, word) &&
           symbol_find_type(compiler, TYPE_TYPEDEF, word);
}

static const struct type *modified_integer(const unsigned modifiers[MODIFIER_COUNT])
{
    static const enum type_basic types[][2] = {
        {BASIC_SHORT, BASIC_UNSIGNED_SHORT},
        {BASIC_INT, BASIC_UNSIGNED_INT},
        {BASIC_LONG, BASIC_UNSIGNED_LONG},
        {BASIC_LONG_LONG, BASIC_UNSIGNED_LONG_LONG},
    };
    unsigned rank = modifiers[MODIFIER_SHORT] ? 0 : 1 + modifiers[MODIFIER_LONG];

    return type_basic(types[rank][modifiers[MODIFIER_UNSIGNED]]);
}

/* Applies short, long, signed and unsigned to the base type, which is int by default. */
static const struct type *modified_type(struct compiler *compiler, const struct tally *tally)
{
    const unsigned *modifiers = tally->modifiers;
    const struct type *base = tally->base ? tally->base : type_basic(BASIC_INT);
    unsigned signs = modifiers[MODIFIER_SIGNED] + modifiers[MODIFIER_UNSIGNED];
    unsigned sizes = modifiers[MODIFIER_SHORT] + modifiers[MODIFIER_LONG];

    if (!signs && !sizes)
        return base;
    if (signs > 1 || sizes > (modifiers[MODIFIER_SHORT] ? 1U : 2U))
        return compiler_fail(compiler, tally->location, D_DECL_COMBO, "there is no such type");
    if (base == type_basic(BASIC_INT))
        return modified_integer(modifiers);
    if (base == type_basic(BASIC_CHAR) && !sizes)
        return type_basic(modifiers[MODIFIER_SIGNED] ? BASIC_SIGNED_CHAR : BASIC_UNSIGNED_CHAR);
    if (base == type_basic(BASIC_DOUBLE) && !signs && modifiers[MODIFIER_LONG] == 1)
        return type_basic(BASIC_LONG_DOUBLE);

    enum tag tag = signs ? D_DECL_SIGNINT : D_DECL_LONGINT;
    if (base == type_basic(BASIC_CHAR))
        tag = D_DECL_CHARATTR;
    else if (base == type_basic(BASIC_VOID))
        tag = D_DECL_VOIDATTR;
    return compiler_fail(compiler, tally->location, tag, "%s cannot be %s",
                         compiler_spell(compiler, base),
                         sizes ? "short or long" : "signed or unsigned");
}

static bool take_keyword(struct parser *parser, const struct keyword *keyword, struct tally *tally,
                         struct specifiers *out)
{
    struct compiler *compiler = parser->compiler;
    struct location location = parser->token.location;

    if (keyword->role == ROLE_STORAGE) {
        if (out->storage != STORAGE_NONE)
            return compiler_refuse(compiler, location, D_DECL_CLASS,
                                   "a declaration has only one storage class");
        out->storage = (enum storage)keyword->meaning;
    } else if (keyword->role == ROLE_QUALIFIER) {
        tally->qualifier = keyword->word;
    } else if (keyword->role == ROLE_MODIFIER) {
        tally->modifiers[keyword->meaning]++;
    } else if (tally->base) {
        return compiler_refuse(compiler, location, D_DECL_COMBO,
                               "this declaration already has a type%s",
                               out->has_tag ? "; is a ';' missing before this?" : "");
    } else if (keyword->role == ROLE_TAG) {
        out->has_tag = true;
        tally->base = parse_tagged_type(parser);
        return tally->base;
    } else {
        tally->base = keyword->role == ROLE_STRING ? compiler->string_type
                                                   : type_basic((enum type_basic)keyword->meaning);
    }
    parser_advance(parser);
    return true;
}

static bool has_type(const struct tally *tally)
{
    for (int i = 0; i < MODIFIER_COUNT; i++)
        if (tally->modifiers[i])
            return true;
    return tally->base;
}

/* After a storage class, a lone word is a variable of type int, as in `self x;`. */
static bool at_implicit_int(const struct parser *parser, const struct specifiers *specifiers)
{
    enum token_kind next = parser_peek(parser).kind;

    return specifiers->storage != STORAGE_NONE &&
           (next == TOKEN_SEMICOLON || next == TOKEN_COMMA || next == TOKEN_OPEN_BRACKET);
}

static bool take_typedef_name(struct parser *parser, struct tally *tally)
{
    struct compiler *compiler = parser->compiler;
    struct token name = parser_advance(parser);

    tally->base = symbol_find_written_type(compiler, TYPE_TYPEDEF, name.text, name.location);
    if (!tally->base)
        compiler_report(compiler, name.location, D_SYNTAX, "syntax error: unknown type name '%s'%s",
                        name.text, symbol_advise(compiler, TYPE_TYPEDEF, name.text));
    return tally->base;
}

/* specifiers: (storage class | qualifier | modifier | base type)+ */
bool parse_specifiers(struct parser *parser, struct specifiers *out)
{
    struct compiler *compiler = parser->compiler;
    struct tally tally = {.location = parser->token.location};

    *out = (struct specifiers){0};
    if (parser->token.kind != TOKEN_WORD)
        return parser_expected(parser, "a type");
    while (parser->token.kind == TOKEN_WORD) {
        const struct keyword *keyword = find_keyword(parser->token.text);

        if (!keyword && (has_type(&tally) || at_implicit_int(parser, out)))
            break;
        if (!(keyword ? take_keyword(parser, keyword, &tally, out)
                      : take_typedef_name(parser, &tally)))
            return false;
    }
    out->type = modified_type(compiler, &tally);
    if (out->type && tally.qualifier)
        out->type = compiler_keep(
            compiler, type_alias(&compiler->arena, TYPE_QUALIFIER, tally.qualifier, out->type));
    return out->type;
}
