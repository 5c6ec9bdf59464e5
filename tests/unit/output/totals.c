#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "output/aggregations/table.h"

static const struct dif_field key_field = {.kind = DIF_FIELD_INTEGER, .size = 8};

static struct totals keyed_by_integer(enum aggregating_function function)
{
    struct totals totals;

    totals_init(&totals, &(struct dif_aggregation){"a", {.function = function}, {&key_field, 1}});
    return totals;
}

static int add(struct totals *totals, uint64_t key, uint32_t bucket, const uint64_t *words)
{
    return totals_add(totals, &(struct value){.field = &key_field, .integer = key}, bucket, words);
}

static struct result first_result(const struct totals *totals)
{
    return totals_result(totals, totals_next(totals, NULL));
}

static void a_million_keys_merge_sort_and_truncate(void **state)
{
    (void)state;
    enum {
        KEYS = 1000000
    };
    struct totals totals = keyed_by_integer(AGGREGATE_SUM);
    struct totals *column = &totals;
    struct table table;
    int failures = 0;

    for (uint64_t i = 0; i < 2 * KEYS; i++)
        failures |= add(&totals, i % KEYS << 32, 0, (uint64_t[]){KEYS - i % KEYS, 0});
    assert_int_equal(failures, 0);
    assert_int_equal(totals.count, KEYS);
    assert_int_equal(table_truncate(&totals, 3), 0);
    assert_int_equal(add(&totals, 0, 0, (uint64_t[]){1, 0}), 0);
    assert_int_equal(table_init(&table, &column, 1, (struct table_order){0}), 0);
    assert_int_equal(table.row_count, 3);
    for (uint64_t row = 0; row < 3; row++) {
        struct result result = table_result(&table, row, 0);

        assert_int_equal(table_keys(&table, row)->integer, (2 - row) << 32);
        assert_int_equal(figure_clamp(result_value(&result)), 2 * (KEYS - 2 + row) + (row == 2));
    }
    table_release(&table);
    totals_release(&totals);
}

static void squares_carry_into_their_high_word(void **state)
{
    (void)state;
    struct totals totals = keyed_by_integer(AGGREGATE_STDDEV);
    const uint64_t size = UINT32_MAX;

    assert_int_equal(add(&totals, 0, 0, (uint64_t[]){size, 0, 1, size * size, 0, 0}), 0);
    assert_int_equal(add(&totals, 0, 0, (uint64_t[]){-size, 0, 1, size * size, 0, 0}), 0);

    struct result result = first_result(&totals);
    assert_int_equal(figure_clamp(result_value(&result)), size);
    totals_release(&totals);
}

static void a_histogram_grows_at_either_end(void **state)
{
    (void)state;
    static const uint32_t buckets[] = {70, 72, 3, 126, 0, 70};
    struct totals totals = keyed_by_integer(AGGREGATE_QUANTIZE);
    int64_t wanted[QUANTIZE_BUCKETS] = {0};

    for (size_t i = 0; i < ARRAY_LENGTH(buckets); i++) {
        assert_int_equal(add(&totals, 0, buckets[i], (uint64_t[]){i + 1}), 0);
        wanted[buckets[i]] += (int64_t)i + 1;
    }

    struct result result = first_result(&totals);
    for (uint32_t bucket = 0; bucket < QUANTIZE_BUCKETS; bucket++)
        assert_int_equal(result_bucket(&result, bucket), wanted[bucket]);
    totals_release(&totals);
}

static void a_bad_bucket_or_key_changes_nothing(void **state)
{
    (void)state;
    struct totals totals = keyed_by_integer(AGGREGATE_QUANTIZE);
    const struct value string = {.field = &key_field, .bytes = "text", .size = 4};

    assert_int_equal(add(&totals, 0, QUANTIZE_BUCKETS, (uint64_t[]){1}), -EBADMSG);
    assert_int_equal(totals_add(&totals, &string, 0, (uint64_t[]){1}), -EBADMSG);
    assert_null(totals_next(&totals, NULL));
    totals_release(&totals);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_million_keys_merge_sort_and_truncate),
        cmocka_unit_test(squares_carry_into_their_high_word),
        cmocka_unit_test(a_histogram_grows_at_either_end),
        cmocka_unit_test(a_bad_bucket_or_key_changes_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
