/*
 * literal.c - numeric, character and string constants.
 */
#include "lang/text/lexer.h"

#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <string.h>

#include "lang/text/source.h"

/* Returns 16 for anything but a hexadecimal digit. */
static unsigned digit_value(char digit)
{
    if (isdigit((unsigned char)digit))
        return (unsigned)(digit - '0');
    return isxdigit((unsigned char)digit) ? (unsigned)((digit | ' ') - 'a') + 10 : 16;
}

/* C's rule: the first type that holds the value, of those that the base and the suffix allow. */
static const struct type *constant_type(uint64_t value, unsigned base, bool is_unsigned,
                                        size_t longs)
{
    if (!longs && !is_unsigned && value <= INT32_MAX)
        return type_basic(BASIC_INT);
    if (!longs && (is_unsigned || base != 10) && value <= UINT32_MAX)
        return type_basic(BASIC_UNSIGNED_INT);
    if (!is_unsigned && value <= INT64_MAX)
        return type_basic(longs == 2 ? BASIC_LONG_LONG : BASIC_LONG);
    return type_basic(longs == 2 ? BASIC_UNSIGNED_LONG_LONG : BASIC_UNSIGNED_LONG);
}

/* `start` is what follows the digits of the whole part. */
static bool is_real(const char *start, bool is_hex)
{
    return *start == '.' ||
           ((*start | ' ') == (is_hex ? 'p' : 'e') &&
            isdigit((unsigned char)start[1 + (start[1] == '-' || start[1] == '+')]));
}

static size_t read_real(struct compiler *compiler, const char *text, struct token *token)
{
    locale_t plain = compiler_keep(compiler, newlocale(LC_ALL_MASK, "C", NULL));
    char *end;

    if (!plain)
        return 1;

    float narrow = strtof_l(text, &end, plain);
    double wide = strtod_l(text, &end, plain);
    size_t suffix = lexer_name_length(end);
    int length = (int)(end - text) + (int)suffix;
    bool is_float = suffix && (*end | ' ') == 'f';

    freelocale(plain);
    token->kind = TOKEN_INTEGER;
    token->type = type_basic(is_float ? BASIC_FLOAT : BASIC_DOUBLE);
    token->value = 0;
    memcpy(&token->value, is_float ? (void *)&narrow : (void *)&wide, type_size(token->type));
    if (suffix > 1 || (suffix && !is_float && (*end | ' ') != 'l') || *end == '.')
        lexer_reject(compiler, token, D_SYNTAX, "'%.*s' is not a number", length, text);
    else if (is_float ? isinf(narrow) : isinf(wide))
        lexer_reject(compiler, token, D_INT_OFLOW, "%.*s is too large for a %s", length, text,
                     token->type->name);
    return (size_t)length;
}

size_t literal_read_number(struct compiler *compiler, const char *text, struct token *token)
{
    int length = (int)lexer_name_length(text);
    bool is_hex = text[0] == '0' && (text[1] | ' ') == 'x' && digit_value(text[2]) < 16;
    unsigned base = is_hex ? 16 : text[0] == '0' ? 8 : 10;
    const char *at = is_hex ? text + 2 : text;
    bool overflows = false;
    bool has_bad_digit = false;

    for (token->value = 0; digit_value(*at) < (is_hex ? 16 : 10); at++) {
        has_bad_digit |= digit_value(*at) >= base;
        overflows |= __builtin_mul_overflow(token->value, base, &token->value);
        overflows |= __builtin_add_overflow(token->value, digit_value(*at), &token->value);
    }

    if (is_real(at, is_hex))
        return read_real(compiler, text, token);

    bool is_unsigned = (*at | ' ') == 'u';
    size_t longs = strspn(at + is_unsigned, "lL");
    const char *end = at + is_unsigned + longs;

    if (!is_unsigned && (*end | ' ') == 'u') {
        is_unsigned = true;
        end++;
    }
    token->kind = TOKEN_INTEGER;
    token->type = constant_type(token->value, base, is_unsigned, longs);
    if (end != text + length || longs > 2)
        lexer_reject(compiler, token, D_SYNTAX, "'%.*s' is not a number", length, text);
    else if (has_bad_digit)
        lexer_reject(compiler, token, D_INT_DIGIT,
                     "%.*s starts with 0, so it is octal and cannot hold an 8 or a 9", length,
                     text);
    else if (overflows)
        lexer_reject(compiler, token, D_INT_OFLOW, "%.*s does not fit in 64 bits", length, text);
    return length ? (size_t)length : 1;
}

/* Reads what follows a backslash. As in DTrace, an unknown escape keeps its backslash. */
static const char *read_escape(const char *at, char **out)
{
    static const char letters[] = "abfnrtv\"\\";
    static const char bytes[] = "\a\b\f\n\r\t\v\"\\";
    const char *letter = strchr(letters, *at);
    unsigned value = 0;

    if (*at == '\n')
        return at + 1;
    if (letter) {
        value = (unsigned char)bytes[letter - letters];
        at++;
    } else if (digit_value(*at) < 8) {
        for (int i = 0; i < 3 && digit_value(*at) < 8; i++)
            value = value * 8 + digit_value(*at++);
    } else if (*at == 'x' && digit_value(at[1]) < 16) {
        for (at++; digit_value(*at) < 16; at++)
            value = value * 16 + digit_value(*at);
    } else {
        *(*out)++ = '\\';
        value = (unsigned char)*at++;
    }
    *(*out)++ = (char)value;
    return at;
}

static void make_character(struct compiler *compiler, size_t count, struct token *token)
{
    token->kind = TOKEN_INTEGER;
    token->type = type_basic(count > 4 ? BASIC_UNSIGNED_LONG : BASIC_INT);
    for (size_t i = 0; i < count; i++)
        token->value = token->value << 8 | (unsigned char)token->text[i];
    if (count == 1)
        token->value = (uint64_t)(int8_t)token->value;
    if (count == 0)
        lexer_reject(compiler, token, D_CHR_NULL, "a character constant cannot be empty");
    else if (count > 8)
        lexer_reject(compiler, token, D_CHR_OFLOW,
                     "this character constant is too long; a string takes double quotes");
}

size_t literal_read_quoted(struct compiler *compiler, const char *text, struct token *token)
{
    size_t length = source_item_length(text);
    char *bytes = compiler_alloc(compiler, length, 1);
    char *out = bytes;
    const char *at = text + 1;

    if (!bytes)
        return length;
    while (at < text + length && *at != *text) {
        if (*at == '\\' && at[1])
            at = read_escape(at + 1, &out);
        else
            *out++ = *at++;
    }
    token->kind = TOKEN_STRING;
    token->text = bytes;
    if (at == text + length)
        lexer_reject(compiler, token, *text == '"' ? D_STR_NL : D_CHR_NL,
                     "this %c has no partner before the end of the line%s", *text,
                     strstr(bytes, "\u201d") || strstr(bytes, "\u2019")
                         ? "; a curly quote does not count"
                         : "");
    else if (*text == '\'')
        make_character(compiler, (size_t)(out - bytes), token);
    return length;
}
