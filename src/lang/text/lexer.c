#include "lang/text/lexer.h"

#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>

#include "lang/text/source.h"

static const struct punctuator punctuators[] = {
#define PUNCTUATOR(NAME, spelling, precedence, assigns) \
    [TOKEN_##NAME] = {spelling, precedence, TOKEN_##assigns},
#include "lang/text/tokens.def"
#undef PUNCTUATOR
};

const struct punctuator *lexer_punctuator(enum token_kind kind)
{
    return &punctuators[kind];
}

void lexer_reject(struct compiler *compiler, struct token *token, enum tag tag, const char *format,
                  ...)
{
    struct text message = {0};
    va_list args;

    va_start(args, format);
    text_vprintf(&message, format, args);
    va_end(args);
    token->kind = TOKEN_INVALID;
    token->tag = tag;
    token->text = compiler_keep(compiler, arena_strdup(&compiler->arena, text_string(&message)));
    text_release(&message);
}

/* Unlike isalnum, this doesn't depend on the locale. */
static bool is_name_byte(char byte)
{
    return isascii(byte) && (isalnum((unsigned char)byte) || byte == '_');
}

size_t lexer_name_length(const char *text)
{
    size_t length = 0;

    while (is_name_byte(text[length]))
        length++;
    return length;
}

/* The length of a name with dots in it, such as libc.so.6, if a backquote follows; or else 0. */
static size_t file_name_length(const char *text)
{
    size_t length = 0;

    while (length < NAME_MAX && (is_name_byte(text[length]) || text[length] == '.'))
        length++;
    return text[length] == '`' ? length : 0;
}

/* A word may have scopes before it: module`name or module::name. */
static size_t word_length(const char *text)
{
    size_t length = file_name_length(text) ?: lexer_name_length(text);

    while (text[length] == '`')
        length += 1 + (file_name_length(text + length + 1) ?: lexer_name_length(text + length + 1));
    while (strncmp(text + length, "::", 2) == 0 && is_name_byte(text[length + 2]))
        length += 2 + lexer_name_length(text + length + 2);
    return length;
}

static size_t read_name(struct compiler *compiler, const char *text, size_t length,
                        enum token_kind kind, struct token *token)
{
    token->kind = kind;
    token->text = compiler_keep(compiler, arena_strndup(&compiler->arena, text, length));
    return length;
}

/* Names the character that cannot be here, and what it was probably meant to be. */
static size_t read_stray(struct compiler *compiler, const char *text, struct token *token)
{
    static const struct {
        const char *characters;
        const char *name;
        const char *plain;
    } lookalikes[] = {
        {"\u201c\u201d\u201e\u201f\u2033", "curly quote", "\""},
        {"\u2018\u2019\u201a\u201b\u2032", "curly quote", "'"},
        {"\u2010\u2011\u2012\u2013\u2014\u2212", "typographic dash", "-"},
    };
    size_t length = 1;

    for (size_t i = 0; i < ARRAY_LENGTH(lookalikes); i++) {
        for (const char *one = lookalikes[i].characters; *one; one += 3) {
            if (strncmp(text, one, 3) != 0)
                continue;
            lexer_reject(compiler, token, D_SYNTAX,
                         "%.3s is a %s, as web pages and word processors make; use %s", one,
                         lookalikes[i].name, lookalikes[i].plain);
            return 3;
        }
    }
    if ((unsigned char)*text >= 0x91 && (unsigned char)*text <= 0x94) {
        lexer_reject(compiler, token, D_SYNTAX,
                     "this is a curly quote, in Windows' encoding; use \" or '");
        return 1;
    }
    while ((unsigned char)*text >= 0xc2 && length < 4 && (text[length] & 0xc0) == 0x80)
        length++;
    if (length > 1 || (*text > ' ' && *text < '\x7f'))
        lexer_reject(compiler, token, D_SYNTAX, "the character '%.*s' has no meaning in D",
                     (int)length, text);
    else
        lexer_reject(compiler, token, D_SYNTAX, "the byte 0x%02x has no meaning in D",
                     (unsigned char)*text);
    return length;
}

static size_t read_token(struct compiler *compiler, const char *text, struct token *token)
{
    if (!*text)
        return 0;
    if (isdigit((unsigned char)text[*text == '.']))
        return literal_read_number(compiler, text, token);
    if (is_name_byte(*text) || *text == '`')
        return read_name(compiler, text, word_length(text), TOKEN_WORD, token);
    if (*text == '@')
        return 1 +
               read_name(compiler, text + 1, lexer_name_length(text + 1), TOKEN_AGGREGATION, token);
    if (*text == '"' || *text == '\'')
        return literal_read_quoted(compiler, text, token);
    if (*text == '$')
        return macro_read(compiler, text, token);
    if (strncmp(text, "/*", 2) == 0) {
        lexer_reject(compiler, token, D_SYNTAX, "this comment never ends");
        return strlen(text);
    }
    for (size_t kind = 0; kind < ARRAY_LENGTH(punctuators); kind++) {
        const char *spelling = punctuators[kind].spelling;

        if (spelling && *spelling == *text && strncmp(text, spelling, strlen(spelling)) == 0) {
            token->kind = (enum token_kind)kind;
            return strlen(spelling);
        }
    }
    return read_stray(compiler, text, token);
}

/* The length of the white space or closed comment at `text`, or 0. */
static size_t gap_length(const char *text)
{
    size_t length = source_comment_length(text);

    if (length && text[1] == '*' && (length < 4 || strncmp(text + length - 2, "*/", 2) != 0))
        return 0;
    if (strncmp(text, "\\\n", 2) == 0)
        return 2;
    return length ? length : strspn(text, " \t\n\f\v\r");
}

struct token lexer_next(struct compiler *compiler, struct location *at)
{
    for (;;) {
        size_t length = gap_length(at->source->text + at->offset);

        if (length)
            source_advance(at, length);
        else if (!source_at_directive(*at) || !source_skip_directive(compiler, at))
            break;
    }

    struct token token = {.location = *at};
    token.length = (uint32_t)read_token(compiler, at->source->text + at->offset, &token);
    source_advance(at, token.length);
    return compiler->status == -ENOMEM ? (struct token){.location = *at} : token;
}
