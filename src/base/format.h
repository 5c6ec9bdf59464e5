/*
 * format.h - parses the format strings of printf, printa, system and freopen.
 *
 * The compiler checks arguments against the result, and the output formats by it.
 */
#ifndef DOWSE_BASE_FORMAT_H
#define DOWSE_BASE_FORMAT_H

#include <stddef.h>

#include "base/arena.h"
#include "base/error.h"

enum format_flag {
    FORMAT_ALTERNATE = 1 << 0,          /* # */
    FORMAT_ZERO = 1 << 1,               /* 0 */
    FORMAT_LEFT = 1 << 2,               /* - */
    FORMAT_PLUS = 1 << 3,               /* + */
    FORMAT_SPACE = 1 << 4,              /* a space */
    FORMAT_GROUP = 1 << 5,              /* ' */
    FORMAT_AGGREGATION = 1 << 6,        /* @ */
    FORMAT_WIDTH_ARGUMENT = 1 << 7,     /* * */
    FORMAT_PRECISION_ARGUMENT = 1 << 8, /* .* */
};

enum format_size {
    FORMAT_NO_SIZE,
    FORMAT_HH,
    FORMAT_H,
    FORMAT_L,
    FORMAT_LL,
    FORMAT_LONG_DOUBLE
};

/* A conversion that only the compiler writes: the value as its type shows it, for print(). */
#define FORMAT_BY_TYPE 'v'

/* Literal text, then at most one conversion. */
struct format_part {
    const char *literal;
    size_t literal_length;
    char conversion; /* 'd', 's' and so on; 0 for none */
    unsigned flags;
    int width;     /* 0 for none */
    int precision; /* -1 for none */
    enum format_size size;
};

struct format {
    const char *text;
    const struct format_part *parts;
    size_t part_count;
};

/* The result lives in the arena. */
int format_parse(const char *text, struct arena *arena, const struct format **out,
                 struct error *err);

#endif
