/*
 * spelling.c - C's tokens, and TP_printk's arguments as tracefs would spell them.
 */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/vector.h"
#include "debuginfo/debuginfo.h"
#include "providers/events/event.h"

enum {
    LONGEST_NAME = 256
};

struct speller {
    const struct object *object;
    uint64_t site;
    struct bytes tables;
};

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

const char *event_token_end(const char *text)
{
    static const char pairs[][3] = {"->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"};
    const char *end = text;

    if (*text == '"' || *text == '\'') {
        for (end++; *end && *end != *text; end++)
            end += *end == '\\' && end[1];
        return end + (*end != '\0');
    }
    if (isdigit((unsigned char)text[*text == '.'])) {
        while (is_word_character(*end) || *end == '.' ||
               ((*end == '-' || *end == '+') && (end[-1] | 0x20) == 'e'))
            end++;
        return end;
    }
    while (is_word_character(*end) || (end > text && starts_with(end, "::")))
        end += *end == ':' ? 2 : 1;
    for (size_t i = 0; i < ARRAY_LENGTH(pairs); i++)
        if (starts_with(text, pairs[i]))
            return text + 2;
    return end > text ? end : text + (*text != '\0');
}

static char take_escape(const char **cursor)
{
    static const char letters[] = "abefnrtv";
    const char *letter = strchr(letters, **cursor);
    unsigned value = 0;
    char *end;

    if (**cursor == 'x') {
        value = (unsigned)strtoul(*cursor + 1, &end, 16);
        *cursor = end;
        return (char)value;
    }
    if (letter) {
        (*cursor)++;
        return "\a\b\033\f\n\r\t\v"[letter - letters];
    }
    if (**cursor < '0' || **cursor > '7')
        return *(*cursor)++;
    for (int i = 0; i < 3 && **cursor >= '0' && **cursor <= '7'; i++)
        value = value * 8 + (unsigned)(*(*cursor)++ - '0');
    return (char)value;
}

/* Appends the code point after \u or \U, as UTF-8. */
static void take_code_point(const char **cursor, struct text *out)
{
    char digits[9] = "";
    size_t wanted = *(*cursor)++ == 'u' ? 4 : 8;

    for (size_t i = 0; i < wanted && isxdigit((unsigned char)**cursor); i++)
        digits[i] = *(*cursor)++;

    unsigned long point = strtoul(digits, NULL, 16);
    int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

    text_fill(out, (char)((more ? 0xff80U >> more : 0) | point >> 6 * more), 1);
    while (more--)
        text_fill(out, (char)(0x80 | (point >> 6 * more & 0x3f)), 1);
}

void event_unquote(const char *text, struct text *out)
{
    const char *end = event_token_end(text) - 1;

    for (text++; text < end;) {
        char character = *text++;

        if (character == '\\' && (*text == 'u' || *text == 'U')) {
            take_code_point(&text, out);
            continue;
        }
        if (character == '\\')
            character = take_escape(&text);
        text_append(out, &character, 1);
    }
}

/* Finds the first of `stops` that is outside brackets, or the end. */
static const char *skip_until(const char *text, const char *stops)
{
    for (int depth = 0; *text && (depth > 0 || !strchr(stops, *text)); text = event_token_end(text))
        depth += !!strchr("([{", *text) - !!strchr(")]}", *text);
    return text;
}

size_t event_count_commas(const char *text)
{
    size_t count = 0;

    for (; *(text = skip_until(text, ",")); text++)
        count++;
    return count;
}

/* One { value, "name" } of a table. */
struct entry {
    const char *key;
    int key_length;
    const char *name;
    int name_length;
    int64_t value;
};

/* Start with `cursor` at the table's text. */
static bool read_entry(const struct description *table, uint32_t index, const char **cursor,
                       struct entry *out)
{
    const char *open = skip_until(*cursor, "{");
    const char *comma = *open ? skip_until(open + 1, ",") : open;

    if (index >= table->head.item_count || !*comma)
        return false;
    out->key = open + 1 + strspn(open + 1, " ");
    out->key_length = (int)(comma - out->key);
    while (out->key_length > 0 && out->key[out->key_length - 1] == ' ')
        out->key_length--;
    out->name = comma + 1 + strspn(comma + 1, " ");
    *cursor = skip_until(out->name, ",}");
    out->name_length = (int)(*cursor - out->name);
    *cursor = skip_until(*cursor, "}");
    *cursor += **cursor != '\0';
    memcpy(&out->value, table->items + index * sizeof(struct dowse_tp_symbol), sizeof(out->value));
    return true;
}

/* Spells the table that the first string in `code` names. */
static void put_table(struct bytes tables, const char *code, struct text *out)
{
    const char *quote = strchr(code, '"');
    struct description table;
    struct text wanted = {0};
    struct entry entry;

    if (quote)
        event_unquote(quote, &wanted);
    while (event_next_description(&tables, DOWSE_TP_MAGIC_TABLE, &table)) {
        const char *cursor = bytes_string(table.text, 0);

        if (strcmp(cursor, text_string(&wanted)) != 0)
            continue;
        for (uint32_t i = 0; read_entry(&table, i, &cursor, &entry); i++)
            text_printf(out, "%s{ %" PRId64 ", %.*s }", i ? ", " : "", entry.value,
                        entry.name_length, entry.name);
        break;
    }
    out->failed |= wanted.failed;
    text_release(&wanted);
}

/* A name has a known value if some table has it as a key, and none disagrees. */
static bool find_in_tables(struct bytes tables, const char *name, int length, int64_t *value)
{
    struct description table;
    struct entry entry;
    bool known = false;

    while (event_next_description(&tables, DOWSE_TP_MAGIC_TABLE, &table)) {
        const char *cursor = bytes_string(table.text, 0);

        for (uint32_t i = 0; read_entry(&table, i, &cursor, &entry); i++) {
            if (entry.key_length != length || memcmp(entry.key, name, (size_t)length) != 0)
                continue;
            if (known && *value != entry.value)
                return false;
            known = true;
            *value = entry.value;
        }
    }
    return known;
}

/* Debug information is slow to open, so it is not asked about a function or a standard type. */
static bool find_enumerator(const struct speller *speller, const char *word, int length,
                            int64_t *value)
{
    static const char keywords[] =
        " const signed unsigned char short int long float double void true false static_cast ";
    char name[LONGEST_NAME];
    struct debug_query query = {DEBUG_NAME_ENUMERATOR, name, .near = speller->site};
    struct debug_answer answer = {0};
    struct error ignored;

    snprintf(name, sizeof(name), " %.*s ", length, word);
    if (word[length] == '(' || strstr(keywords, name) || strstr(name, "_t "))
        return false;
    snprintf(name, sizeof(name), "%.*s", length, word);
    if (debuginfo_find(speller->object, &query, &answer, &ignored) < 0 || !answer.type)
        return false;
    *value = (int64_t)answer.value;
    return true;
}

static bool put_constant(const struct speller *speller, const char *word, int length,
                         struct text *out)
{
    int64_t value = 0;

    if (!find_in_tables(speller->tables, word, length, &value) &&
        !find_enumerator(speller, word, length, &value))
        return false;
    text_printf(out, value < 0 ? "(%" PRId64 ")" : "%" PRId64, value);
    return true;
}

/* Spells one word, or the piece of a macro's expansion that starts with it. Returns its end. */
static const char *put_word(const struct speller *speller, const char *word, struct text *out)
{
    static const char print[] = "dowse_tp_print(\""; /* in the first release's header */
    static const char helper[] = "dowse_tp_print_";
    static const char scratch[] = "(dowse_tp_text,";
    static const char get[] = "dowse_tp_get_";
    static const char parts[] = "(&dowse_tp_parts.";
    static const char list[] = "__extension__(";
    static const char list_start[] = "__extension__({ (void)\"";
    const char *end = event_token_end(word);

    if (starts_with(word, print)) {
        word += strlen(print);
        text_printf(out, "__print_%.*s(", (int)strcspn(word, "\""), word);
        word += strcspn(word, "\"");
        return word + strspn(word, "\"") + strspn(word + strspn(word, "\""), ", ");
    }
    if (starts_with(word, helper) && starts_with(end, scratch)) {
        word += strlen(helper);
        text_printf(out, "__print_%.*s(", (int)(end - word), word);
        end += strlen(scratch);
        return end + strspn(end, " ");
    }
    if (starts_with(word, get) && starts_with(end, parts)) {
        word += strlen(get);
        text_printf(out, "__get_%.*s(", (int)(end - word), word);
        end += strlen(parts);
        word = end + strspn(end, " ");
        end = event_token_end(word);
    } else if (starts_with(word, list_start)) {
        put_table(speller->tables, word, out);
        end = skip_until(word + strlen(list), ")");
        return end + (*end != '\0');
    } else if (end - word == strlen("__entry") && starts_with(word, "__entry")) {
        text_puts(out, "REC");
        return end;
    } else if (put_constant(speller, word, (int)(end - word), out)) {
        return end;
    }
    text_append(out, word, (size_t)(end - word));
    return end;
}

void event_respell(const struct object *object, uint64_t site, const char *expanded,
                   struct text *out)
{
    const struct speller speller = {object, site, event_descriptions(object, DOWSE_TP_TABLES)};
    const char *text = expanded + (*expanded == '(');
    const char *last = skip_until(text, ")");
    bool is_member = false;

    while (text < last) {
        const char *end = event_token_end(text);

        if (!is_member && (isalpha((unsigned char)*text) || *text == '_'))
            end = put_word(&speller, text, out);
        else
            text_append(out, text, (size_t)(end - text));
        if (*text != ' ')
            is_member = starts_with(text, "->") || (*text == '.' && end == text + 1);
        text = end;
    }
}
