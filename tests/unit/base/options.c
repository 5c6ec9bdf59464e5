#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/options.h"
#include "base/vector.h"

static int set(struct options *options, const char *name, const char *value)
{
    struct error err;

    return options_set(options, name, value, OPTION_FROM_COMMAND_LINE, &err);
}

static void values_are_read_by_kind(void **state)
{
    (void)state;
    struct options options;

    options_init(&options);
    assert_int_equal(options.strsize, 4096);
    assert_int_equal(set(&options, "bufsize", "3M"), 0);
    assert_int_equal(options.bufsize, 3 << 20);
    assert_int_equal(set(&options, "strsize", "0x40"), 0);
    assert_int_equal(options.strsize, 64);
    assert_int_equal(set(&options, "quiet", NULL), 0);
    assert_int_equal(options.quiet, 1);
    assert_int_equal(set(&options, "jit", "off"), 0);
    assert_int_equal(options.jit, 0);
    assert_int_equal(set(&options, "bufpolicy", "ring"), 0);
    assert_int_equal(options.bufpolicy, BUFFER_RING);
    assert_int_equal(set(&options, "version", "1.6.3"), 0);
    assert_int_equal(options.version, OPTION_VERSION(1, 6));
    assert_int_equal(set(&options, "define", "A=1"), 0);
    assert_int_equal(set(&options, "define", "B"), 0);
    assert_int_equal(options.define.count, 2);
    assert_string_equal(options.define.items[1], "B");
    options_release(&options);
}

static void bad_values_are_refused(void **state)
{
    (void)state;
    static const char *const bad[][2] = {
        {"bufsize", "-1"},    {"bufsize", "0"},           {"bufsize", "1x"},
        {"bufsize", NULL},    {"bufsize", "9999999999t"}, {"nspec", "99999999999999999999"},
        {"nspec", "1k"},      {"strsize", "1"},           {"quiet", "maybe"},
        {"aggrate", "0.5hz"}, {"aggrate", "0"},           {"bufpolicy", "spill"},
        {"version", "99.1"},  {"version", "1."},          {"define", ""},
        {"nothing", "1"},
    };
    struct options options;
    struct options fresh;

    options_init(&options);
    options_init(&fresh);
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++)
        assert_int_equal(set(&options, bad[i][0], bad[i][1]), -EINVAL);
    assert_memory_equal(&options, &fresh, offsetof(struct options, from_command_line));
}

static void the_command_line_beats_a_pragma_but_not_setopt(void **state)
{
    (void)state;
    struct options options;
    struct error err;

    options_init(&options);
    assert_int_equal(set(&options, "printsize", "8"), 0);
    assert_int_equal(options_set(&options, "printsize", "16", OPTION_FROM_PRAGMA, &err), 0);
    assert_int_equal(options.printsize, 8);
    assert_int_equal(options_set(&options, "printsize", "24", OPTION_FROM_SETOPT, &err), 0);
    assert_int_equal(options.printsize, 24);
    assert_int_equal(options_set(&options, "bufsize", "1m", OPTION_FROM_SETOPT, &err), -EINVAL);
    assert_int_equal(options_set(&options, "cpp", NULL, OPTION_FROM_PRAGMA, &err), -EINVAL);
}

static void intervals_are_rates_or_times(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int64_t nanoseconds;
    } cases[] = {
        {"100", 10000000},     {"4hz", 250000000},     {"7ns", 7},
        {"7usec", 7000},       {"010ms", 10000000},    {"2s", 2000000000},
        {"1min", 60000000000}, {"1d", 86400000000000},
    };
    int64_t nanoseconds;

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        assert_int_equal(options_parse_interval(cases[i].text, &nanoseconds), 0);
        assert_int_equal(nanoseconds, cases[i].nanoseconds);
    }
    assert_int_equal(options_parse_interval("2000000000hz", &nanoseconds), -EINVAL);
    assert_int_equal(options_parse_interval("999999999999day", &nanoseconds), -EINVAL);
    assert_int_equal(options_parse_interval("ms", &nanoseconds), -EINVAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_read_by_kind),
        cmocka_unit_test(bad_values_are_refused),
        cmocka_unit_test(the_command_line_beats_a_pragma_but_not_setopt),
        cmocka_unit_test(intervals_are_rates_or_times),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
