/* Checks the memory map against an array that has a kind for each page. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "runtime/memory_map.h"

enum {
    PAGES = 48,
    STEPS = 20000
};

static struct mapped_range pages(uint64_t first, uint64_t end)
{
    return (struct mapped_range){first * MEMORY_PAGE, end * MEMORY_PAGE};
}

static void assert_agrees(const struct memory_map *map, const unsigned *kinds)
{
    for (unsigned page = 0; page < PAGES; page++) {
        struct mapped_range found;
        unsigned first = page;
        unsigned end = page;

        assert_int_equal(memory_map_find(map, page * MEMORY_PAGE + 5, &found), kinds[page]);
        while (first && kinds[first - 1] == kinds[page])
            first--;
        while (end < PAGES && kinds[end] == kinds[page])
            end++;
        if (kinds[page])
            assert_memory_equal(&found, (struct mapped_range[]){pages(first, end)}, sizeof(found));
    }
}

static void random_changes_agree_with_the_array(void **state)
{
    struct memory_map *map = *state;
    unsigned kinds[PAGES] = {0};
    unsigned seed = 1;

    for (int step = 0; step < STEPS; step++) {
        unsigned first = rand_r(&seed) % PAGES;
        unsigned end = first + 1 + rand_r(&seed) % (PAGES - first) % 9;
        unsigned kind = rand_r(&seed) % 3 ? (rand_r(&seed) % 8 | MEMORY_LISTED) : MEMORY_UNLISTED;
        bool protects = rand_r(&seed) % 3 == 0;
        unsigned some = 0;
        unsigned every = ~0U;
        unsigned found[2];

        memory_map_survey(map, pages(first, end), &found[0], &found[1]);
        for (unsigned page = first; page < end; page++) {
            some |= kinds[page];
            every &= kinds[page];
            if (!protects)
                kinds[page] = kind;
            else if (kinds[page])
                kinds[page] = (kinds[page] & ~MEMORY_READABLE) | (kind & MEMORY_READABLE);
        }
        assert_int_equal(found[0], some);
        assert_int_equal(found[1], every);
        if (protects)
            memory_map_protect(map, pages(first, end), kind & MEMORY_READABLE);
        else
            memory_map_set(map, pages(first, end), kind);
        assert_agrees(map, kinds);
    }
}

static void a_full_map_lists_less_and_never_more(void **state)
{
    const uint64_t holes = MEMORY_MAP_RANGES + 10;
    struct memory_map *map = *state;
    struct mapped_range found;

    memory_map_set(map, pages(0, 2 * holes), MEMORY_LISTED | MEMORY_READABLE);
    for (uint64_t i = 0; i < holes; i++)
        memory_map_set(map, pages(2 * i + 1, 2 * i + 2), MEMORY_UNLISTED);
    for (uint64_t i = 0; i < holes; i++)
        assert_int_equal(memory_map_find(map, (2 * i + 1) * MEMORY_PAGE, &found), MEMORY_UNLISTED);
    assert_int_equal(memory_map_find(map, 0, &found), MEMORY_LISTED | MEMORY_READABLE);
}

static void exceptions_are_left_out(void **state)
{
    const struct mapped_range exceptions[] = {pages(2, 3), pages(6, 9)};
    const unsigned kinds[PAGES] = {1, 1, 0, 1, 1, 1};
    struct memory_map *map = *state;

    map->exceptions = exceptions;
    map->exception_count = 2;
    memory_map_set(map, pages(0, 8), MEMORY_LISTED);
    assert_agrees(map, kinds);
}

static int create_map(void **state)
{
    struct memory_map *map = calloc(1, sizeof(*map));

    map->is_open = true;
    *state = map;
    return 0;
}

static int destroy_map(void **state)
{
    free(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(random_changes_agree_with_the_array, create_map,
                                        destroy_map),
        cmocka_unit_test_setup_teardown(a_full_map_lists_less_and_never_more, create_map,
                                        destroy_map),
        cmocka_unit_test_setup_teardown(exceptions_are_left_out, create_map, destroy_map),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
