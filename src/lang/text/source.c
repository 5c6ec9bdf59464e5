#include "lang/text/source.h"

#include <ctype.h>
#include <string.h>

size_t source_comment_length(const char *text)
{
    if (text[0] != '/')
        return 0;
    if (text[1] == '/')
        return strcspn(text, "\n");
    if (text[1] != '*')
        return 0;

    const char *end = text + 2;
    while (*end && !(end[0] == '*' && end[1] == '/'))
        end++;
    return (size_t)(end - text) + (*end ? 2 : 0);
}

size_t source_item_length(const char *text)
{
    size_t length = source_comment_length(text);

    if (length)
        return length;
    if (*text != '"' && *text != '\'')
        return 1;
    for (length = 1; text[length] && text[length] != '\n'; length++) {
        if (text[length] == *text)
            return length + 1;
        if (text[length] == '\\' && text[length + 1])
            length++;
    }
    return length;
}

void source_advance(struct location *location, size_t length)
{
    for (const char *text = location->source->text; length > 0; length--)
        location->line += text[location->offset++] == '\n';
}

bool source_at_directive(struct location location)
{
    const char *text = location.source->text;
    uint32_t at = location.offset;

    if (text[at] != '#')
        return false;
    while (at > 0 && isblank((unsigned char)text[at - 1]))
        at--;
    return at == 0 || text[at - 1] == '\n';
}

/* marker: [line] NUMBER ["FILE"] */
static bool follow_line_marker(struct compiler *compiler, const char *text,
                               struct location *location)
{
    char *end;

    text += strspn(text, " \t");
    if (strncmp(text, "line", 4) == 0)
        text += 4 + strspn(text + 4, " \t");
    if (!isdigit((unsigned char)*text))
        return true;
    location->line = (uint32_t)strtoul(text, &end, 10) - 1;
    end += strspn(end, " \t");
    if (*end++ != '"')
        return true;

    struct source *renamed = compiler_alloc(compiler, 1, sizeof(*renamed));
    if (!renamed)
        return false;
    *renamed = *location->source;
    renamed->file = arena_strndup(&compiler->arena, end, strcspn(end, "\"\n"));
    location->source = renamed;
    return compiler_keep(compiler, renamed->file);
}

bool source_skip_directive(struct compiler *compiler, struct location *location)
{
    const char *text = location->source->text + location->offset;
    size_t length = 1;

    while (text[length] && text[length] != '\n')
        length += strncmp(text + length, "\\\n", 2) == 0 ? 2 : source_item_length(text + length);
    source_advance(location, length);
    return follow_line_marker(compiler, text + 1, location);
}

bool source_check_nesting(struct compiler *compiler, const struct source *source)
{
    /* The parser, which is exact, doesn't count a clause's braces or a condition's parentheses. */
    const size_t limit = SCRIPT_MAX_NESTING + 2;
    size_t depth = 0;

    for (struct location at = {source, 0, 1}; source->text[at.offset];) {
        const char *text = source->text + at.offset;

        if (depth > 0 && (*text == ')' || *text == ']' || *text == '}'))
            depth--;
        if ((*text == '(' || *text == '[' || *text == '{') && ++depth > limit)
            return source_refuse_nesting(compiler, at);
        if (!source_at_directive(at))
            source_advance(&at, source_item_length(text));
        else if (!source_skip_directive(compiler, &at))
            return false;
    }
    return true;
}

bool source_refuse_nesting(struct compiler *compiler, struct location location)
{
    return compiler_refuse(compiler, location, D_LIMIT,
                           "this is nested deeper than the limit of %d levels", SCRIPT_MAX_NESTING);
}

/* The length of the no-break, wide or invisible space at `text`, or 0. */
static size_t unusual_space_length(const char *text)
{
    static const char *const spaces[] = {"\u00a0", "\u202f", "\u205f", "\u2060",
                                         "\u3000", "\ufeff", "\xa0"};

    if ((unsigned char)*text < 0x80)
        return 0;
    if (strncmp(text, "\xe2\x80", 2) == 0 && (unsigned char)text[2] >= 0x80 &&
        (unsigned char)text[2] <= 0x8b)
        return 3;
    for (size_t i = 0; i < ARRAY_LENGTH(spaces); i++)
        if (strncmp(text, spaces[i], strlen(spaces[i])) == 0)
            return strlen(spaces[i]);
    return 0;
}

static void plain_spaces(char *text)
{
    char *out = text;

    while (*text) {
        size_t length = unusual_space_length(text);

        if (length) {
            *out++ = ' ';
        } else {
            length = source_item_length(text);
            while ((unsigned char)*text >= 0xc0 && (text[length] & 0xc0) == 0x80)
                length++;
            memmove(out, text, length);
            out += length;
        }
        text += length;
    }
    *out = '\0';
}

static void plain_line_ends(char *text)
{
    char *out = text;

    for (; *text; text++) {
        if (*text != '\r')
            *out++ = *text;
        else if (text[1] != '\n')
            *out++ = '\n';
    }
    *out = '\0';
}

static bool check_text(struct compiler *compiler, const char *name, const char *text, size_t length)
{
    const struct location nowhere = {0};

    if (length > SCRIPT_MAX_SIZE)
        return compiler_refuse(compiler, nowhere, D_LIMIT, "%s is larger than the limit of %d MiB",
                               name, SCRIPT_MAX_SIZE >> 20);
    if (length >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0 ||
                        !text[0] != !text[1]))
        return compiler_refuse(compiler, nowhere, D_ENCODING, "%s is UTF-16 text; save it as UTF-8",
                               name);
    if (length && memchr(text, '\0', length))
        return compiler_refuse(compiler, nowhere, D_ENCODING,
                               "%s holds a NUL byte, so it is not a text file", name);
    return true;
}

/* The command obeys a line's other flags. DTrace's -q waits for the script to print something. */
static bool has_quiet_flag(const char *text)
{
    if (strncmp(text, "#!", 2) != 0)
        return false;
    text = memmem(text, strcspn(text, "\n"), "dtrace", strlen("dtrace"));
    for (; text && *text && *text != '\n'; text++)
        if (isblank((unsigned char)text[0]) && text[1] == '-' &&
            text[2 + strspn(text + 2, "CFHSZw")] == 'q')
            return true;
    return false;
}

struct source *source_create(struct compiler *compiler, enum source_kind kind, const char *file,
                             const char *text, size_t length)
{
    if (!check_text(compiler, file ? file : "the script", text, length))
        return NULL;

    struct source *source = compiler_alloc(compiler, 1, sizeof(*source));
    char *copy = compiler_keep(compiler, arena_strndup(&compiler->arena, text, length));
    const char *name = file ? compiler_keep(compiler, arena_strdup(&compiler->arena, file)) : NULL;

    if (!source || !copy || (file && !name))
        return NULL;
    plain_line_ends(copy);
    if (strncmp(copy, "\ufeff", 3) == 0)
        copy += 3;

    bool asks_quiet = has_quiet_flag(copy);
    if (strncmp(copy, "#!", 2) == 0)
        copy += strcspn(copy, "\n");
    plain_spaces(copy);
    *source = (struct source){.kind = kind, .file = name, .text = copy, .asks_quiet = asks_quiet};
    return source;
}
