/*
 * The floating-point arithmetic that is done in integers must agree with the hardware's.
 */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "runtime/real.h"

enum {
    TRIALS = 500000
};

static uint64_t next_random(void)
{
    static uint64_t state = 88172645463325252U;

    state ^= state << 13;
    state ^= state >> 7;
    return state ^= state << 17;
}

/* Favours the extreme exponents, exponents that are close together, and fractions that tie. */
static uint64_t random_bits(void)
{
    static const uint64_t centres[] = {0, 1023 - 149, 1023, 1023, 1023 + 63, 1023 + 127, 2047};
    uint64_t exponent = centres[next_random() % 7] + next_random() % 64 / (1 + next_random() % 64);
    uint64_t fraction = next_random() >> 12;

    if (next_random() % 2)
        fraction = fraction >> next_random() % 53 << next_random() % 53;
    if (next_random() % 8 == 0)
        return next_random();
    return (next_random() & REAL_SIGN) | (exponent - next_random() % 2 * 30) % 2048 << 52 |
           (next_random() % 4 ? fraction : ~fraction) << 12 >> 12;
}

static double value_of(uint64_t bits)
{
    double value;

    memcpy(&value, &bits, sizeof(value));
    return value;
}

static uint64_t bits_of(double value)
{
    uint64_t bits;

    memcpy(&bits, &value, sizeof(bits));
    return isnan(value) ? REAL_NAN : bits;
}

static uint64_t float_bits_of(float value)
{
    uint32_t bits;

    memcpy(&bits, &value, sizeof(bits));
    return isnan(value) ? 0x7fc00000 : bits;
}

static void operators_round_as_the_hardware_does(void **state)
{
    (void)state;
    for (unsigned i = 0; i < TRIALS; i++) {
        uint64_t left = random_bits();
        uint64_t right = i % 16 ? random_bits() : left ^ (next_random() & (REAL_SIGN | 1));
        double a = value_of(left);
        double b = value_of(right);

        assert_int_equal(real_add(left, right), bits_of(a + b));
        assert_int_equal(real_multiply(left, right), bits_of(a * b));
        assert_int_equal(real_divide(left, right), bits_of(a / b));
        assert_int_equal(real_compare(left, right), (a < b) * REAL_LESS + (a == b) * REAL_EQUAL +
                                                        (a > b) * REAL_GREATER +
                                                        (isnan(a) || isnan(b)) * REAL_UNORDERED);
    }
}

static void conversions_round_as_the_hardware_does(void **state)
{
    (void)state;
    for (unsigned i = 0; i < TRIALS; i++) {
        uint64_t bits = random_bits();
        uint64_t integer = next_random() >> next_random() % 64 << next_random() % 64;
        double value = value_of(bits);

        assert_int_equal(real_from_integer(integer, false), bits_of((double)integer));
        assert_int_equal(real_from_integer(integer, true), bits_of((double)(int64_t)integer));
        assert_int_equal(real_float_from_integer(integer, true),
                         float_bits_of((float)(int64_t)integer));
        assert_int_equal(real_to_float(bits), float_bits_of((float)value));
        assert_int_equal(real_from_float(real_to_float(bits)), bits_of((float)value));
        if (value > -0x1p63 && value < 0x1p63)
            assert_int_equal(real_to_integer(bits, true), (int64_t)value);
        if (value >= 0 && value < 0x1p64)
            assert_int_equal(real_to_integer(bits, false), (uint64_t)value);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_round_as_the_hardware_does),
        cmocka_unit_test(conversions_round_as_the_hardware_does),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
