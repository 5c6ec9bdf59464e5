/*
 * description.c - where a probe description ends.
 *
 * Most are one run of name and glob characters. In a description of a process's probe, the module
 * may also be a path, and the function any name that -l shows, such as ns::add(int, char*) const.
 */
#include "lang/text/lexer.h"

#include <ctype.h>
#include <string.h>

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_escape(const char *text)
{
    return text[0] == '\\' && text[1] && text[1] != '\n';
}

static bool is_one_of(char byte, const char *set)
{
    return byte && strchr(set, byte);
}

static size_t plain_length(const char *text)
{
    const char *at = text;

    for (;;) {
        at += lexer_name_length(at);
        if (!is_escape(at) && !is_one_of(*at, "-$:.?*[]!`+~^<>@"))
            return (size_t)(at - text);
        at += is_escape(at) ? 2 : 1;
    }
}

/* The length of the word "operator" and its symbol at `text`, or 0. */
static size_t operator_length(const char *text)
{
    size_t length = strlen("operator");

    if (lexer_name_length(text) != length || !starts_with(text, "operator"))
        return 0;
    if (starts_with(text + length, "()") || starts_with(text + length, "\"\""))
        return length + 2;
    if (starts_with(text + length, "<=>"))
        return length + 3;

    /* In operator>><char>, the last < starts a template's arguments. */
    length += strspn(text + length, "<");
    return length + strspn(text + length, "+-*/%^&|~!=>,");
}

/* The length of a piece of a name whose characters have no other meaning, or 0. */
static size_t piece_length(const char *start, const char *at)
{
    if (is_escape(at) || starts_with(at, "->"))
        return 2;
    if (at > start && starts_with(at, "::") &&
        (lexer_name_length(at + 2) || is_one_of(at[2], "~({<*?[$\\") || !isascii(at[2])))
        return 2;
    if (starts_with(at, "[abi:"))
        return strcspn(at, "]\n") + (at[strcspn(at, "]\n")] == ']');
    if (at > start && at[-1] == ')' && starts_with(at, " const"))
        return strlen(" const");
    return operator_length(at) ?: lexer_name_length(at);
}

/*
 * Returns the end of the function's field. A space or a slash outside brackets may start the
 * predicate, so it belongs to the name only if the field's colon does follow.
 */
static const char *function_end(const char *start)
{
    const char *sure = start;
    bool is_in_doubt = false;
    unsigned depth = 0;

    for (const char *at = start; *at && *at != '\n';) {
        size_t length = piece_length(start, at);

        if (length) {
            at += length;
        } else if (*at == ':') {
            return at;
        } else if (is_one_of(*at, "(<[") ||
                   (*at == '{' && at > start && (depth || at[-1] == ':'))) {
            depth++;
            at++;
        } else if (depth) {
            depth -= is_one_of(*at++, ")>]}");
        } else if (is_one_of(*at, is_in_doubt ? ",{;?\"'" : ",{;") || starts_with(at, " /")) {
            break;
        } else {
            is_in_doubt |= is_one_of(*at++, " \t/");
        }
        if (!depth && !is_in_doubt)
            sure = at;
    }
    return sure;
}

size_t lexer_description_length(const char *text)
{
    size_t plain = plain_length(text);
    const char *colon = memchr(text, ':', plain);

    /* A process's provider ends in its pid, a macro for it, or a star. */
    if (!colon || (colon > text && !isdigit((unsigned char)colon[-1]) && colon[-1] != '*' &&
                   !memchr(text, '$', (size_t)(colon - text))))
        return plain;

    const char *module = colon + 1;
    const char *end =
        module + strcspn(module, is_one_of(*module, "/.*$") ? ":\n\t {\"" : ":\n\t {/,");
    if (*end != ':')
        return plain;
    end = function_end(end + 1);
    end += plain_length(end);
    return (size_t)(end - text) > plain ? (size_t)(end - text) : plain;
}
