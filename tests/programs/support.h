/*
 * support.h - what the traced test programs share.
 */
#ifndef DOWSE_TESTS_SUPPORT_H
#define DOWSE_TESTS_SUPPORT_H

#include <stdio.h>
#include <stdlib.h>

/* A function that stays whole, under its own name, and is really called each time. */
#ifdef __clang__
#define PROBED __attribute__((noinline, weak))
#define PROBED_STATIC static __attribute__((noinline))
#else
#define PROBED __attribute__((noipa))
#define PROBED_STATIC static PROBED
#endif

/* After a call, keeps it from becoming a tail call. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

#define REQUIRE(condition) require_at(!!(condition), #condition, __LINE__)

static inline void require_at(int holds, const char *condition, int line)
{
    if (!holds) {
        fprintf(stderr, "line %d: %s does not hold\n", line, condition);
        abort();
    }
}

static inline long number_argument(int argc, char **argv, int index)
{
    REQUIRE(index < argc);
    return strtol(argv[index], NULL, 0);
}

#endif
