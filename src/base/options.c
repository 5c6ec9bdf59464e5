#include "base/options.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/suggest.h"
#include "base/vector.h"

#define SECOND INT64_C(1000000000)

/* A word or a suffix, and the number it stands for. A table of them ends with a NULL word. */
struct word {
    const char *text;
    int64_t value;
};

/* How one kind of option is written. With no `parse`, the values are kept as a list. */
struct kind {
    int (*parse)(const char *text, const struct word *words, int64_t *value);
    const struct word *words;
    const char *expected;
    bool has_range;
    const char *operand; /* as a listing shows it; NULL where that is a choice of the words */
};

struct option_row {
    const char *name;
    const struct kind *kind;
    size_t offset;
    int64_t initial, least, most;
    enum option_source latest;
    const char *help;
};

static int parse_word(const char *text, const struct word *words, int64_t *value)
{
    for (; words->text; words++) {
        if (strcasecmp(text, words->text) == 0) {
            *value = words->value;
            return 0;
        }
    }
    return -EINVAL;
}

/* Reads the number that starts *text, and leaves *text after it. */
static int parse_number(const char **text, int base, int64_t *value)
{
    char *end;

    if (!isdigit((unsigned char)**text))
        return -EINVAL;
    errno = 0;
    *value = strtoll(*text, &end, base);
    *text = end;
    return errno ? -EINVAL : 0;
}

/* Reads a number, then one of the suffixes that multiply it. */
static int parse_scaled(const char *text, const struct word *suffixes, int64_t *value)
{
    bool hexadecimal = strncasecmp(text, "0x", 2) == 0;
    int64_t scale;

    if (parse_number(&text, hexadecimal ? 16 : 10, value) < 0 ||
        parse_word(text, suffixes, &scale) < 0)
        return -EINVAL;
    return __builtin_mul_overflow(*value, scale, value) ? -EINVAL : 0;
}

static int parse_interval(const char *text, const struct word *units, int64_t *value)
{
    static const struct word rates[] = {{"", 1}, {"hz", 1}, {0}};

    if (parse_scaled(text, rates, value) == 0)
        *value = *value ? SECOND / *value : 0;
    else if (parse_scaled(text, units, value) < 0)
        return -EINVAL;
    return *value > 0 ? 0 : -EINVAL;
}

/* MAJOR.MINOR, and perhaps a patch level, which changes nothing in the language. */
static int parse_version(const char *text, const struct word *words, int64_t *value)
{
    int64_t parts[3] = {0};
    size_t count = 0;

    (void)words;
    do {
        if (count == ARRAY_LENGTH(parts) || parse_number(&text, 10, &parts[count]) < 0 ||
            parts[count++] > 999)
            return -EINVAL;
    } while (*text++ == '.');
    *value = OPTION_VERSION(parts[0], parts[1]);
    return text[-1] == '\0' ? 0 : -EINVAL;
}

static const struct word truths[] = {
    {"1", 1},      {"on", 1},      {"yes", 1},     {"true", 1},     {"set", 1},
    {"enable", 1}, {"enabled", 1}, {"0", 0},       {"off", 0},      {"no", 0},
    {"false", 0},  {"unset", 0},   {"disable", 0}, {"disabled", 0}, {0}};
static const struct word no_suffix[] = {{"", 1}, {0}};
static const struct word size_suffixes[] = {{"", 1},        {"k", 1 << 10},   {"m", 1 << 20},
                                            {"g", 1 << 30}, {"t", 1LL << 40}, {0}};
static const struct word time_units[] = {{"ns", 1},
                                         {"nsec", 1},
                                         {"us", 1000},
                                         {"usec", 1000},
                                         {"ms", 1000000},
                                         {"msec", 1000000},
                                         {"s", SECOND},
                                         {"sec", SECOND},
                                         {"m", 60 * SECOND},
                                         {"min", 60 * SECOND},
                                         {"h", 3600 * SECOND},
                                         {"hour", 3600 * SECOND},
                                         {"d", 86400 * SECOND},
                                         {"day", 86400 * SECOND},
                                         {0}};
static const struct word policies[] = {{"switch", BUFFER_SWITCH},
                                       {"fill", BUFFER_FILL},
                                       {"ring", BUFFER_RING},
                                       {"block", BUFFER_BLOCK},
                                       {0}};
static const struct word resizings[] = {{"auto", 0}, {"manual", 1}, {0}};
static const struct word evaltimes[] = {
    {"exec", 0}, {"preinit", 1}, {"postinit", 2}, {"main", 3}, {0}};
static const struct word engines[] = {{"auto", ENGINE_CHOICE_AUTO},
                                      {"process", ENGINE_CHOICE_PROCESS},
                                      {"kernel", ENGINE_CHOICE_KERNEL},
                                      {0}};
static const struct word encodings[] = {
    {"auto", CHART_BY_LOCALE}, {"ascii", CHART_ASCII}, {"utf8", CHART_UTF8}, {0}};
#define OUTPUT_FORMAT(NAME, name) {#name, OUTPUT_##NAME},
static const struct word formats[] = {OUTPUT_FORMATS(OUTPUT_FORMAT){0}};
#undef OUTPUT_FORMAT
static const struct word dialects[] = {{"a", DIALECT_ANSI},
                                       {"c", DIALECT_CONFORMING},
                                       {"s", DIALECT_KERNIGHAN_RITCHIE},
                                       {"t", DIALECT_TRANSITION},
                                       {0}};

static const struct kind kind_FLAG = {parse_word, truths, "on or off", false, ""};
static const struct kind kind_COUNT = {parse_scaled, no_suffix, "a number", true, "NUMBER"};
static const struct kind kind_SIZE = {parse_scaled, size_suffixes, "a size such as 512k or 4m",
                                      true, "SIZE"};
static const struct kind kind_INTERVAL = {parse_interval, time_units,
                                          "a rate or a time such as 10hz or 5ms", false, "RATE"};
static const struct kind kind_VERSION = {parse_version, NULL, "a version from 1.0 to 2.0", false,
                                         "VERSION"};
static const struct kind kind_POLICY = {parse_word, policies, "switch, fill, ring or block", false,
                                        NULL};
static const struct kind kind_RESIZE = {parse_word, resizings, "auto or manual", false, NULL};
static const struct kind kind_EVALTIME = {parse_word, evaltimes, "exec, preinit, postinit or main",
                                          false, NULL};
static const struct kind kind_ENGINE = {parse_word, engines, "auto, process or kernel", false,
                                        NULL};
static const struct kind kind_CHART = {parse_word, encodings, "auto, ascii or utf8", false, NULL};
static const struct kind kind_FORMAT = {
    parse_word, formats, "text, json, folded, flamegraph, perfetto, openmetrics, pprof or sqlite",
    false, NULL};
static const struct kind kind_DIALECT = {parse_word, dialects, "a, c, s or t", false, NULL};
static const struct kind kind_LIST = {NULL, NULL, "a value", false, "TEXT"};

#define LATEST_EARLY OPTION_FROM_COMMAND_LINE
#define LATEST_FIXED OPTION_FROM_PRAGMA
#define LATEST_LIVE OPTION_FROM_SETOPT

static const struct option_row rows[OPTION_ID_COUNT] = {
#define OPTION(name, kind, initial, least, most, when, help)                            \
    {#name,         &kind_##kind, offsetof(struct options, name), initial, least, most, \
     LATEST_##when, help},
#include "base/options.def"
#undef OPTION
};

static void *field_of(struct options *options, const struct option_row *row)
{
    return (char *)options + row->offset;
}

void options_init(struct options *options)
{
    *options = (struct options){0};
    for (const struct option_row *row = rows; row < rows + OPTION_ID_COUNT; row++)
        if (row->kind->parse)
            *(int64_t *)field_of(options, row) = row->initial;
}

void options_release(struct options *options)
{
    for (const struct option_row *row = rows; row < rows + OPTION_ID_COUNT; row++) {
        if (row->kind->parse)
            continue;

        struct option_list *list = field_of(options, row);
        for (size_t i = 0; i < list->count; i++)
            free(list->items[i]);
        vector_release(list);
    }
}

static int refuse_value(const struct option_row *row, struct error *err)
{
    if (row->kind->has_range)
        return error_set(err, -EINVAL, "expected %s, from %" PRId64 " to %" PRId64,
                         row->kind->expected, row->least, row->most);
    return error_set(err, -EINVAL, "expected %s", row->kind->expected);
}

static int add_to_list(struct option_list *list, const char *value, struct error *err)
{
    char *copy = strdup(value);

    if (!copy || vector_push(list, copy) < 0) {
        free(copy);
        return error_no_memory(err);
    }
    return 0;
}

static const struct option_row *find_row(const char *name)
{
    for (const struct option_row *row = rows; row < rows + OPTION_ID_COUNT; row++)
        if (strcmp(row->name, name) == 0)
            return row;
    return NULL;
}

static int refuse_name(const char *name, struct error *err)
{
    struct suggestions near = {.wanted = name};
    struct text advice = {0};

    for (const struct option_row *row = rows; row < rows + OPTION_ID_COUNT; row++)
        suggestions_offer(&near, row->name);
    suggestions_print(&near, &advice);
    error_format(err, "there is no such option%s", text_string(&advice));
    text_release(&advice);
    return -EINVAL;
}

int options_set(struct options *options, const char *name, const char *value,
                enum option_source source, struct error *err)
{
    const struct option_row *row = find_row(name);
    int64_t number;

    if (!row)
        return refuse_name(name, err);
    if (source > row->latest)
        return error_set(err, -EINVAL, "it can only be set %s",
                         row->latest == OPTION_FROM_PRAGMA ? "before tracing starts"
                                                           : "on the command line");
    if (!value && row->kind == &kind_FLAG)
        value = "on";
    if (!value || !*value)
        return refuse_value(row, err);
    if (!row->kind->parse)
        return add_to_list(field_of(options, row), value, err);
    if (row->kind->parse(value, row->kind->words, &number) < 0 ||
        (row->most && (number < row->least || number > row->most)))
        return refuse_value(row, err);

    bool *from_command_line = &options->from_command_line[row - rows];
    if (source != OPTION_FROM_PRAGMA || !*from_command_line)
        *(int64_t *)field_of(options, row) = number;
    options->is_set[row - rows] = true;
    *from_command_line |= source == OPTION_FROM_COMMAND_LINE;
    return 0;
}

int options_get(const struct options *options, const char *name, int64_t *value, struct error *err)
{
    const struct option_row *row = find_row(name);

    if (!row)
        return refuse_name(name, err);
    if (!row->kind->operand || !row->kind->parse || row->kind == &kind_VERSION)
        return error_set(err, -EINVAL, "it is not a number, but %s", row->kind->expected);
    memcpy(value, (const char *)options + row->offset, sizeof(*value));
    return 0;
}

void options_describe(struct text *out)
{
    enum {
        HELP_COLUMN = 24
    };

    for (const struct option_row *row = rows; row < rows + OPTION_ID_COUNT; row++) {
        const struct kind *kind = row->kind;
        size_t column = out->length + HELP_COLUMN;

        text_puts(out, row->name);
        if (kind->operand && *kind->operand)
            text_printf(out, "=%s", kind->operand);
        for (const struct word *word = kind->words; !kind->operand && word->text; word++)
            text_printf(out, "%c%s", word == kind->words ? '=' : '|', word->text);
        text_fill(out, ' ', out->length < column ? column - out->length : 1);
        text_printf(out, "%s\n", row->help);
    }
}

int options_parse_interval(const char *text, int64_t *nanoseconds)
{
    return parse_interval(text, time_units, nanoseconds);
}
