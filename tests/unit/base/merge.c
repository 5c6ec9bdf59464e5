#include "base/merge.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    MOST_SOURCES = 20
};

struct source {
    int64_t time;
    unsigned left; /* items, with the one that it stands at */
};

static unsigned roll(uint64_t *seed, unsigned sides)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(*seed >> 33) % sides;
}

/* By searching. Of sources with one time, the first wins. */
static struct source *earliest(struct source *sources, size_t count, const struct source *except)
{
    struct source *best = NULL;

    for (struct source *source = sources; source < sources + count; source++)
        if (source->left && source != except && (!best || source->time < best->time))
            best = source;
    return best;
}

static void items_come_by_time_and_then_by_rank(void **state)
{
    uint64_t seed = 1;

    (void)state;
    for (size_t count = 0; count <= MOST_SOURCES; count++) {
        struct source sources[MOST_SOURCES] = {0};
        struct merge merge = {0};

        for (size_t i = count; i--;) {
            sources[i] = (struct source){(int64_t)roll(&seed, 9) - 4, 1 + roll(&seed, 30)};
            assert_int_equal(merge_add(&merge, &sources[i], sources[i].time, i), 0);
        }
        for (struct source *first; (first = earliest(sources, count, NULL));) {
            const struct source *second = earliest(sources, count, first);

            assert_ptr_equal(merge_first(&merge), first);
            assert_int_equal(merge_others_time(&merge), second ? second->time : INT64_MAX);
            first->time += roll(&seed, 3);
            if (--first->left)
                merge_advance_first(&merge, first->time);
            else
                merge_remove_first(&merge);
        }
        assert_null(merge_first(&merge));
        merge_release(&merge);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(items_come_by_time_and_then_by_rank)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
