/*
 * tsdl_tokens.c - TSDL's tokens, which are C's, and the values of its attributes.
 */
#include <ctype.h>

#include "trace/ctf/tsdl_parser.h"

static bool is_letter(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

/* A comment that is never closed runs to the end. */
static const char *skip_blanks(const char *at, const char *end)
{
    while (at < end) {
        const char *last = at;

        if (at[0] == '/' && at[1] == '/')
            last = memchr(at, '\n', (size_t)(end - at));
        else if (at[0] == '/' && at[1] == '*')
            last = (last = memmem(at + 2, (size_t)(end - at - 2), "*/", 2)) ? last + 1 : NULL;
        else if (!isspace((unsigned char)*at))
            break;
        at = last ? last + 1 : end;
    }
    return at;
}

static struct tsdl_token quoted_token(const char *start, const char *end)
{
    const char *at = start + (*start == 'L');
    char quote = *at++;

    while (at < end && *at != quote)
        at += *at == '\\' && at + 1 < end ? 2 : 1;
    return at < end ? (struct tsdl_token){TSDL_QUOTED, start, (size_t)(at + 1 - start)}
                    : (struct tsdl_token){TSDL_END, end, 0};
}

struct tsdl_token tsdl_peek(const struct tsdl_parser *parser)
{
    const char *start = skip_blanks(parser->token.start + parser->token.length, parser->end);
    size_t length = 0;

    if (start == parser->end)
        return (struct tsdl_token){TSDL_END, start, 0};
    if (start[*start == 'L'] == '"' || start[*start == 'L'] == '\'')
        return quoted_token(start, parser->end);
    while (is_letter(start[length]))
        length++;
    if (length)
        return (struct tsdl_token){isdigit((unsigned char)*start) ? TSDL_NUMBER : TSDL_WORD, start,
                                   length};
    length = strncmp(start, "...", 3) == 0 ? 3 : strncmp(start, ":=", 2) == 0 ? 2 : 1;
    return (struct tsdl_token){TSDL_PUNCTUATION, start, length};
}

void tsdl_advance(struct tsdl_parser *parser)
{
    parser->token = tsdl_peek(parser);
}

bool tsdl_token_is(struct tsdl_token token, const char *text)
{
    return *token.start == *text && strlen(text) == token.length &&
           memcmp(token.start, text, token.length) == 0;
}

bool tsdl_accept(struct tsdl_parser *parser, const char *text)
{
    if (!tsdl_token_is(parser->token, text))
        return false;
    tsdl_advance(parser);
    return true;
}

bool tsdl_unexpected(struct tsdl_parser *parser, const char *wanted)
{
    int length = parser->token.length < 40 ? (int)parser->token.length : 40;

    return ctf_fail(parser->metadata, "expected %s, and found '%.*s'", wanted, length,
                    parser->token.start);
}

bool tsdl_expect(struct tsdl_parser *parser, const char *text)
{
    return tsdl_accept(parser, text) || tsdl_unexpected(parser, text);
}

const char *tsdl_word(struct tsdl_parser *parser)
{
    struct tsdl_token token = parser->token;

    if (token.kind != TSDL_WORD) {
        tsdl_unexpected(parser, "a name");
        return NULL;
    }
    tsdl_advance(parser);
    return ctf_keep(parser->metadata,
                    arena_strndup(parser->metadata->arena, token.start, token.length));
}

/* Reads what follows a backslash, and moves past it. */
static char take_escape(const char **at)
{
    static const char letters[] = "abfnrtv";
    const char *letter = **at ? strchr(letters, **at) : NULL;
    bool is_hexadecimal = **at == 'x' || **at == 'X';
    char digits[4] = "";

    if (letter)
        return (*at)++, "\a\b\f\n\r\t\v"[letter - letters];
    if (!is_hexadecimal && !(**at >= '0' && **at <= '7'))
        return *(*at)++;
    *at += is_hexadecimal;

    size_t count = strspn(*at, is_hexadecimal ? "0123456789abcdefABCDEF" : "01234567");
    count = count < 3U - is_hexadecimal ? count : 3U - is_hexadecimal;
    memcpy(digits, *at, count);
    *at += count;
    return (char)strtol(digits, NULL, is_hexadecimal ? 16 : 8);
}

static const char *take_quoted(struct tsdl_parser *parser)
{
    struct tsdl_token token = parser->token;
    const char *last = token.start + token.length - 1;
    char *text = ctf_allocate(parser->metadata, token.length, 1);
    char *to = text;

    for (const char *at = token.start + 1 + (*token.start == 'L'); text && at < last; to++) {
        *to = *at++;
        if (*to == '\\')
            *to = take_escape(&at);
    }
    tsdl_advance(parser);
    return text;
}

static const char *take_path(struct tsdl_parser *parser)
{
    struct text *path = &parser->scratch;

    path->length = 0;
    do {
        if (parser->token.kind != TSDL_WORD) {
            tsdl_unexpected(parser, "a name or a value");
            return NULL;
        }
        text_append(path, ".", path->length > 0);
        text_append(path, parser->token.start, parser->token.length);
        tsdl_advance(parser);
    } while (tsdl_accept(parser, "."));
    return ctf_keep(
        parser->metadata,
        path->failed ? NULL : arena_strndup(parser->metadata->arena, path->data, path->length));
}

static bool take_number(struct tsdl_parser *parser, bool is_negative, __int128 *out)
{
    struct tsdl_token token = parser->token;
    char *end;

    errno = 0;
    *out = strncasecmp(token.start, "0b", 2) == 0 ? strtoull(token.start + 2, &end, 2)
                                                  : strtoull(token.start, &end, 0);
    if (token.kind != TSDL_NUMBER || errno ||
        end + strspn(end, "uUlL") != token.start + token.length ||
        (is_negative && -*out < INT64_MIN))
        return tsdl_unexpected(parser, "a number of at most 64 bits");
    *out = is_negative ? -*out : *out;
    tsdl_advance(parser);
    return true;
}

/* value: string | name { . name } | [ + | - ] number */
bool tsdl_value(struct tsdl_parser *parser, struct tsdl_value *out)
{
    bool is_negative = tsdl_accept(parser, "-");

    *out = (struct tsdl_value){0};
    if (is_negative || tsdl_accept(parser, "+") || parser->token.kind == TSDL_NUMBER)
        return take_number(parser, is_negative, &out->number);
    out->text = parser->token.kind == TSDL_QUOTED ? take_quoted(parser) : take_path(parser);
    return out->text;
}

bool tsdl_unsigned(struct tsdl_parser *parser, const char *name, struct tsdl_value value,
                   uint64_t *out)
{
    if (value.text || value.number < 0)
        return ctf_fail(parser->metadata, "%s must be a number, and not negative", name);
    *out = (uint64_t)value.number;
    return true;
}

bool tsdl_is_among(struct tsdl_value value, const char *choices)
{
    size_t length = value.text ? strlen(value.text) : 0;

    for (const char *at = choices; length && *at; at += strspn(at, " ")) {
        size_t found = strcspn(at, " ");

        if (found == length && memcmp(at, value.text, length) == 0)
            return true;
        at += found;
    }
    return false;
}

bool tsdl_byte_order(struct tsdl_parser *parser, struct tsdl_value value, enum ctf_byte_order *out)
{
    if (!tsdl_is_among(value, "le be network native"))
        return ctf_fail(parser->metadata, "byte_order must be le, be, network or native");
    *out = tsdl_is_among(value, "le")       ? CTF_LITTLE_ENDIAN
           : tsdl_is_among(value, "native") ? CTF_TRACE_ORDER
                                            : CTF_BIG_ENDIAN;
    return true;
}
