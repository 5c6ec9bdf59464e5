/* Matches descriptions against the test's own process. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "providers/catalog.h"
#include "symbols/space.h"

#define SUBJECT(name, symbol)       \
    int name(void) __asm__(symbol); \
    int name(void)                  \
    {                               \
        return __LINE__;            \
    }

SUBJECT(twin, "twin_first")
SUBJECT(add_long, "_ZN4shop4Cart3addEl")
SUBJECT(add_text, "_ZNK4shop4Cart3addEPKc")
SUBJECT(largest, "_ZN4shop7largestIiEET_S1_")
SUBJECT(label, "_ZN4shop5labelB5cxx11Ev")
SUBJECT(call_operator, "_ZN4shop4CartclEv")
SUBJECT(from_rust, "_ZN5store4open17h0123456789abcdefE")
SUBJECT(cold_part, "twin_first.cold")
int twin_second(void) __attribute__((alias("twin_first")));

static struct {
    struct space *space;
    struct catalog *catalog;
    char provider[32];
    struct text text;
    const struct probe *last; /* the first site of the last probe that matched */
} test;

static int set_up(void **state)
{
    struct error err;

    (void)state;
    snprintf(test.provider, sizeof(test.provider), "pid%d", getpid());
    assert_int_equal(space_create(getpid(), &test.space, &err), 0);
    assert_int_equal(catalog_create(&test.catalog, &err), 0);
    return catalog_add_process(test.catalog, test.space, &err);
}

static int tear_down(void **state)
{
    (void)state;
    catalog_destroy(test.catalog);
    space_destroy(test.space);
    text_release(&test.text);
    return 0;
}

static int note_probe(void *context, const struct probe *probe)
{
    (void)context;
    if (probe->first_site)
        return 0;
    text_printf(&test.text, "%s%s:%s", test.text.length ? " " : "", probe->function, probe->name);
    test.last = probe;
    return 0;
}

static const char *matches(const char *provider, const char *module, const char *function,
                           const char *name)
{
    struct probe_description description = {provider, module, function, name};
    struct error err;

    test.text.length = 0;
    assert_int_equal(catalog_match(test.catalog, &description, note_probe, NULL, &err), 0);
    return text_string(&test.text);
}

static const char *entries(const char *module, const char *function)
{
    return matches(test.provider, module, function, "entry");
}

static void check_explanation(struct probe_description description, const char *tag,
                              const char *words)
{
    assert_string_equal(
        matches(description.provider, description.module, description.function, description.name),
        "");
    assert_string_equal(catalog_explain(test.catalog, &description, &test.text), tag);
    if (!strstr(text_string(&test.text), words))
        fail_msg("\"%s\" lacks \"%s\"", text_string(&test.text), words);
}

static void the_first_probes_have_fixed_ids(void **state)
{
    (void)state;
    assert_string_equal(matches("", "", "", "E*"), ":END :ERROR");
    assert_int_equal(test.last->id, PROBE_ID_ERROR);
    assert_string_equal(catalog_find(test.catalog, PROBE_ID_BEGIN)->name, "BEGIN");
    assert_null(catalog_find(test.catalog, 0));
}

static void ticks_are_made_on_demand(void **state)
{
    const struct probe *first;

    (void)state;
    assert_string_equal(matches("", "", "", "tick-250ms"), ":tick-250ms");
    first = test.last;
    assert_int_equal(first->period, 250000000);
    assert_string_equal(matches("profile", "", "", "tick-250ms"), ":tick-250ms");
    assert_ptr_equal(test.last, first);
    assert_string_equal(matches("", "", "", "tick-50"), ":tick-50");
    assert_int_equal(test.last->period, 20000000);
    check_explanation((struct probe_description){"", "", "", "tick-1us"}, "D_PDESC_ZERO", "200us");
    check_explanation((struct probe_description){"", "", "", "tick-n"}, "D_PDESC_ZERO", "a rate");
}

static void modules_match_by_stem(void **state)
{
    (void)state;
    assert_string_equal(entries("libc", "getppid"), "getppid:entry");
    assert_string_equal(test.last->module, "libc.so.6");
    assert_string_equal(entries("libc.so", "getppid"), "getppid:entry");
    assert_string_equal(entries("lib", "getppid"), "");
    assert_string_equal(matches(test.provider, "a.out", "main", ""), "main:entry main:return");
    assert_string_equal(matches("", "a.out", "main", "entry"), "");
}

static void an_address_has_one_name_in_a_match(void **state)
{
    (void)state;
    assert_string_equal(entries("a.out", "twin_*"), "twin_first:entry");
    assert_string_equal(entries("a.out", "twin_second"), "twin_second:entry");
    assert_int_equal(test.last->addresses[0], (uintptr_t)twin);
    assert_string_equal(entries("libc", "*getpid"), "getpid:entry");
}

static void a_name_covers_each_version(void **state)
{
    (void)state;
    assert_string_equal(entries("libc", "pthread_cond_signal"), "pthread_cond_signal:entry");
    assert_non_null(test.last->next_site);
    assert_null(test.last->next_site->next_site);
}

static void an_ifunc_is_its_implementation(void **state)
{
    void *libc = dlopen("libc.so.6", RTLD_NOW);

    (void)state;
    assert_string_equal(entries("libc", "memcmp"), "memcmp:entry");
    assert_int_equal(test.last->address_count, 1);
    assert_int_equal(test.last->addresses[0], (uintptr_t)dlsym(libc, "memcmp"));
    dlclose(libc);
}

/* Nothing in this process has bound it, so the loader has yet to choose. */
static void an_unbound_ifunc_is_all_its_candidates(void **state)
{
    void *libm = dlopen("libm.so.6", RTLD_LAZY);
    struct error err;
    size_t found = 0;

    (void)state;
    assert_int_equal(space_refresh(test.space, &err), 0);
    assert_string_equal(entries("libm", "fmaf"), "fmaf:entry");
    for (const struct probe *site = test.last; site; site = site->next_site)
        found += site->addresses[0] == (uintptr_t)dlsym(libm, "fmaf");
    assert_int_equal(found, 1);
    dlclose(libm);
}

static void cxx_names_match_plain_or_mangled(void **state)
{
    static const char both[] =
        "shop::Cart::add(char const*) const:entry shop::Cart::add(long):entry";

    (void)state;
    assert_string_equal(entries("a.out", "_ZN4shop4Cart3addEl"), "shop::Cart::add(long):entry");
    assert_string_equal(entries("a.out", "shop::Cart::add(long)"), "shop::Cart::add(long):entry");
    assert_string_equal(entries("a.out", "shop::Cart::add"), both);
    assert_string_equal(entries("a.out", "Cart::add"), both);
    assert_string_equal(entries("a.out", "add"), both);
    assert_string_equal(entries("a.out", "shop::*::a*"), both);
    assert_string_equal(entries("a.out", "shop::largest"), "int shop::largest<int>(int):entry");
    assert_string_equal(entries("a.out", "largest<int>"), "int shop::largest<int>(int):entry");
    assert_string_equal(entries("a.out", "store::open"), "store::open:entry");
    assert_string_equal(entries("a.out", "shop::label"), "shop::label[abi:cxx11]():entry");
    assert_string_equal(entries("a.out", "shop::Cart::operator*"),
                        "shop::Cart::operator()():entry");
}

static void misses_are_explained(void **state)
{
    const char *pid = test.provider;

    (void)state;
    check_explanation((struct probe_description){pid, "libc", "mallco", "entry"}, "D_PROC_FUNC",
                      "did you mean malloc?");
    check_explanation((struct probe_description){pid, "a.out", "getppid", "entry"}, "D_PROC_FUNC",
                      "it is in libc.so.6");
    check_explanation((struct probe_description){pid, "libnone", "", "entry"}, "D_PDESC_ZERO",
                      "libc.so.6");
    check_explanation((struct probe_description){pid, "", "main", "retrun"}, "D_PROC_NAME",
                      "did you mean return?");
    check_explanation((struct probe_description){"pid0", "", "", "entry"}, "D_PROC_BADPID", "-p");
    check_explanation((struct probe_description){"", "", "", "begin"}, "D_PDESC_ZERO",
                      "did you mean BEGIN?");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_probes_have_fixed_ids),
        cmocka_unit_test(ticks_are_made_on_demand),
        cmocka_unit_test(modules_match_by_stem),
        cmocka_unit_test(an_address_has_one_name_in_a_match),
        cmocka_unit_test(a_name_covers_each_version),
        cmocka_unit_test(an_ifunc_is_its_implementation),
        cmocka_unit_test(an_unbound_ifunc_is_all_its_candidates),
        cmocka_unit_test(cxx_names_match_plain_or_mangled),
        cmocka_unit_test(misses_are_explained),
    };

    return cmocka_run_group_tests(tests, set_up, tear_down);
}
