/*
 * options.h - the values of the options in options.def.
 */
#ifndef DOWSE_BASE_OPTIONS_H
#define DOWSE_BASE_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

enum buffer_policy {
    BUFFER_SWITCH,
    BUFFER_FILL,
    BUFFER_RING,
    BUFFER_BLOCK
};

enum engine_choice {
    ENGINE_CHOICE_AUTO,
    ENGINE_CHOICE_PROCESS,
    ENGINE_CHOICE_KERNEL
};

/* What bars are drawn with. By the locale, only -x aggpack uses Unicode's blocks. */
enum chart_encoding {
    CHART_BY_LOCALE,
    CHART_ASCII,
    CHART_UTF8
};

/* OUTPUT_FORMAT(NAME, name), for -x oformat. */
#define OUTPUT_FORMATS(OUTPUT_FORMAT)       \
    OUTPUT_FORMAT(TEXT, text)               \
    OUTPUT_FORMAT(JSON, json)               \
    OUTPUT_FORMAT(FOLDED, folded)           \
    OUTPUT_FORMAT(FLAMEGRAPH, flamegraph)   \
    OUTPUT_FORMAT(PERFETTO, perfetto)       \
    OUTPUT_FORMAT(OPENMETRICS, openmetrics) \
    OUTPUT_FORMAT(PPROF, pprof)             \
    OUTPUT_FORMAT(SQLITE, sqlite)

enum output_format {
#define OUTPUT_FORMAT(NAME, name) OUTPUT_##NAME,
    OUTPUT_FORMATS(OUTPUT_FORMAT)
#undef OUTPUT_FORMAT
};

/* The letters a, c, s and t of -X. */
enum dialect {
    DIALECT_ANSI,
    DIALECT_CONFORMING,
    DIALECT_KERNIGHAN_RITCHIE,
    DIALECT_TRANSITION
};

#define OPTION_VERSION(major, minor) ((major)*1000 + (minor))

/* Every value that an option was given, in order. */
struct option_list {
    char **items;
    size_t count;
    size_t capacity;
};

#define OPTION_TYPE_FLAG int64_t
#define OPTION_TYPE_COUNT int64_t
#define OPTION_TYPE_SIZE int64_t
#define OPTION_TYPE_INTERVAL int64_t
#define OPTION_TYPE_VERSION int64_t
#define OPTION_TYPE_POLICY int64_t
#define OPTION_TYPE_RESIZE int64_t
#define OPTION_TYPE_EVALTIME int64_t
#define OPTION_TYPE_ENGINE int64_t
#define OPTION_TYPE_CHART int64_t
#define OPTION_TYPE_FORMAT int64_t
#define OPTION_TYPE_DIALECT int64_t
#define OPTION_TYPE_LIST struct option_list

enum option_id {
#define OPTION(name, ...) OPTION_ID_##name,
#include "base/options.def"
#undef OPTION
    OPTION_ID_COUNT
};

struct options {
#define OPTION(name, kind, ...) OPTION_TYPE_##kind name;
#include "base/options.def"
#undef OPTION
    bool from_command_line[OPTION_ID_COUNT];
    bool is_set[OPTION_ID_COUNT]; /* by the user, in any way */
};

/* Who sets an option. The command line wins over a pragma. */
enum option_source {
    OPTION_FROM_COMMAND_LINE,
    OPTION_FROM_PRAGMA,
    OPTION_FROM_SETOPT
};

void options_init(struct options *options);

/* Frees the lists. */
void options_release(struct options *options);

/* `value` is NULL where none was given. The message gives the cause; the caller names the option.
 */
int options_set(struct options *options, const char *name, const char *value,
                enum option_source source, struct error *err);

/* Reads an option that is a number, or on or off. The message is as for options_set. */
int options_get(const struct options *options, const char *name, int64_t *value, struct error *err);

/* Appends a line for each option: its name, how its value is written, and its help. */
void options_describe(struct text *out);

/* Reads a rate or a time, such as "97", "10hz" or "5ms", as a period in nanoseconds. */
int options_parse_interval(const char *text, int64_t *nanoseconds);

#endif
