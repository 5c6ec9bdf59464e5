#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "output/text/formatter.h"

typedef void format_check(const char *format);

static void expect_on(bool for_terminal, const char *format, struct value value, const char *wanted)
{
    static char literals[] = "\033[1m";
    const struct dif_program program = {.strings = {literals, sizeof(literals)}};
    const struct value_context context = {.program = &program};
    struct text out = {0};
    struct arena arena = {0};
    const struct format *parsed;
    struct error err;

    assert_int_equal(format_parse(format, &arena, &parsed, &err), 0);
    formatter_printf(&(struct formatter){&out, &context, for_terminal}, parsed, &value, 1);
    if (strcmp(text_string(&out), wanted) != 0)
        fail_msg("%s gave '%s', not '%s'", format, text_string(&out), wanted);
    text_release(&out);
    arena_release(&arena);
}

static void expect(const char *format, struct value value, const char *wanted)
{
    expect_on(false, format, value, wanted);
}

static void expect_integer(const char *format, int64_t integer, uint32_t size, bool is_signed,
                           const char *wanted)
{
    const struct dif_field field = {
        .kind = DIF_FIELD_INTEGER, .size = size, .is_signed = is_signed};

    expect(format, (struct value){.field = &field, .integer = (uint64_t)integer}, wanted);
}

static struct value string(const char *text)
{
    static const struct dif_field field = {.kind = DIF_FIELD_STRING};

    return (struct value){.field = &field, .bytes = text, .size = strlen(text)};
}

/* Every mix of flags, with a few widths and precisions, before `ending`. */
static void check_grid(const char *ending, format_check *check)
{
    static const char flags[] = "#0-+ '";
    static const char *const shapes[] = {"",   "1",   "7",    "30", ".1",
                                         ".5", "9.3", "3.25", ".0", "4.0"};

    for (unsigned mix = 0; mix < 1U << strlen(flags); mix++) {
        char chosen[sizeof(flags)] = "";
        char format[32];

        for (size_t i = 0; flags[i]; i++)
            if (mix & 1U << i)
                chosen[strlen(chosen)] = flags[i];
        for (size_t i = 0; i < ARRAY_LENGTH(shapes); i++) {
            snprintf(format, sizeof(format), "[%%%s%s%s]", chosen, shapes[i], ending);
            check(format);
        }
    }
}

static void check_integers(const char *format)
{
    static const int64_t integers[] = {0,    1,     -1,        8,         99,       100,
                                       -129, 65536, INT32_MIN, INT64_MAX, INT64_MIN};
    bool is_long = strchr(format, 'l');
    char wanted[64];

    for (size_t i = 0; i < ARRAY_LENGTH(integers); i++) {
        int64_t integer = is_long ? integers[i] : (int32_t)integers[i];

        if (is_long)
            snprintf(wanted, sizeof(wanted), format, integer);
        else
            snprintf(wanted, sizeof(wanted), format, (int)integer);
        expect_integer(format, integer, is_long ? 8 : 4, true, wanted);
    }
}

static void c4_integers_print_as_libc_prints_them(void **state)
{
    (void)state;
    static const char *const sizes[] = {"", "hh", "h", "l", "ll"};
    char ending[8];

    setenv("LC_ALL", "C", 1);
    for (const char *conversion = "diouxX"; *conversion; conversion++) {
        for (size_t i = 0; i < ARRAY_LENGTH(sizes); i++) {
            snprintf(ending, sizeof(ending), "%s%c", sizes[i], *conversion);
            check_grid(ending, check_integers);
        }
    }
}

static void check_reals(const char *format)
{
    static const struct dif_field field = {.kind = DIF_FIELD_FLOAT, .size = sizeof(double)};
    static const double reals[] = {0, -0.0, 2.5, -1234.5678, 1e-9, 1e22, INFINITY, NAN};
    char wanted[80];

    for (size_t i = 0; i < ARRAY_LENGTH(reals); i++) {
        struct value value = {.field = &field};

        memcpy(&value.integer, &reals[i], sizeof(double));
        snprintf(wanted, sizeof(wanted), format, reals[i]);
        expect(format, value, wanted);
    }
}

static void c4_reals_print_as_libc_prints_them(void **state)
{
    (void)state;
    for (const char *conversion = "eEfgG"; *conversion; conversion++)
        check_grid((char[]){*conversion, 0}, check_reals);
}

static void check_strings(const char *format)
{
    static const char *const strings[] = {"", "a", "two words", "caf\303\251 \377"};
    char wanted[64];

    for (size_t i = 0; i < ARRAY_LENGTH(strings) && !strstr(format, ".0"); i++) {
        snprintf(wanted, sizeof(wanted), format, strings[i]);
        expect(format, string(strings[i]), wanted);
    }
}

static void c4_strings_print_as_libc_prints_them(void **state)
{
    (void)state;
    check_grid("s", check_strings);
}

static void a_plain_conversion_follows_the_type(void **state)
{
    (void)state;
    expect_integer("%d", -1, 8, false, "18446744073709551615");
    expect_integer("%d", -1, 8, true, "-1");
    expect_integer("%i", UINT32_MAX, 4, false, "-1");
    expect_integer("%x", -1, 1, true, "ff");
    expect_integer("%u", -1, 2, true, "65535");
    expect_integer("%p", 255, 8, false, "ff");
    expect_integer("%#?p", 255, 8, false, "            0xff");
}

static void dtrace_has_conversions_of_its_own(void **state)
{
    (void)state;
    setenv("TZ", "UTC", 1);
    expect_integer("%Y", 86400000000000, 8, true, "1970 Jan  2 00:00:00");
    expect_integer("%T", 86400000000000, 8, true, "Fri, 02 Jan 1970 00:00:00 UTC");
    expect_integer("%3c|", 'x', 1, true, "  x|");
    expect_integer("%C", '\n', 1, true, "\\n");
    expect_integer("%A", 0x1234, 8, false, "0x1234");
    expect("%S", string("a\"\t\033\377"), "a\\\"\\t\\033\\377");
    expect("%.0s", string("whole"), "whole");
}

static void a_terminal_gets_no_escape_sequence_but_the_scripts(void **state)
{
    (void)state;
    expect_on(true, "%s", string("\033]0;title\a"), "\\033]0;title\\a");
    expect_on(true, "%s", string("\302\233 \233 \r\177"), "\\302\\233 \\233 \\r\\177");
    expect_on(true, "%s", string("\300\233 \355\240\200 \342\202"),
              "\\300\\233 \\355\\240\\200 \\342\\202");
    expect_on(true, "%6s", string("\033"), "  \\033");
    expect_on(true, "%s", string("caf\303\251\t\360\237\231\202\n"),
              "caf\303\251\t\360\237\231\202\n");
    expect_on(true, "\033[0m%s", string("\033[1m"), "\033[0m\033[1m");
    expect_on(false, "%s", string("\033[2J"), "\033[2J");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(c4_integers_print_as_libc_prints_them),
        cmocka_unit_test(c4_reals_print_as_libc_prints_them),
        cmocka_unit_test(c4_strings_print_as_libc_prints_them),
        cmocka_unit_test(a_plain_conversion_follows_the_type),
        cmocka_unit_test(dtrace_has_conversions_of_its_own),
        cmocka_unit_test(a_terminal_gets_no_escape_sequence_but_the_scripts),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
