// SPDX-License-Identifier: MIT
// The exporter's numbers, against printf's.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/macros.h"
#include "exporter/format.h"
#include "support/texts.h"

static void assert_integer(uint64_t value)
{
    char ours[FORMAT_NUMBER_MAX_BYTES], theirs[FORMAT_NUMBER_MAX_BYTES];

    *format_integer(ours, value) = '\0';
    snprintf(theirs, sizeof(theirs), "%" PRIu64, value);
    assert_string_equal(ours, theirs);
}

TEST(integers_are_exact_around_every_power_of_two_and_ten)
{
    uint64_t power = 1;

    for (unsigned int i = 0; i < 64; i++, power *= 10) {
        for (uint64_t step = 0; step < 3; step++) {
            assert_integer((UINT64_C(1) << i) + step - 2);
            assert_integer(power + step - 1);
        }
    }
}

TEST(seconds_keep_every_nanosecond)
{
    static const struct {
        uint64_t ns;
        const char *text;
    } cases[] = {
        {0, "0"},
        {1, "0.000000001"},
        {10000000000, "10"},
        {1050000000, "1.05"},
        {UINT64_MAX, "18446744073.709551615"},
    };
    char text[FORMAT_NUMBER_MAX_BYTES];

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        *format_seconds(text, cases[i].ns) = '\0';
        assert_string_equal(text, cases[i].text);
    }
}

TEST(reals_are_short)
{
    static const struct {
        double value;
        const char *text;
    } cases[] = {
        {-0.0, "0"},          {0.1, "0.1"},
        {-2.5, "-2.5"},       {2.0 / 3, "0.666666667"},
        {0.99999999999, "1"}, {1.28e9, "1280000000"},
        {1e15, "1e+15"},      {1e-9, "0.000000001"},
        {9e-10, "9e-10"},     {-1.5e300, "-1.5e+300"},
    };
    char text[FORMAT_NUMBER_MAX_BYTES];

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        *format_real(text, cases[i].value, DOUBLE_DIGITS) = '\0';
        assert_string_equal(text, cases[i].text);
    }
}

TEST(reals_of_any_size_keep_their_digits)
{
    unsigned short seed[3] = {1, 2, 3};
    char text[FORMAT_NUMBER_MAX_BYTES];

    for (unsigned int i = 0; i < 200000; i++) {
        double value = pow(10, 40 * erand48(seed) - 20) * (i % 2 ? 1 : -1);
        unsigned int digits = i % 3 ? DOUBLE_DIGITS : FLOAT_DIGITS;
        double bound = fabs(value) * 5.01 * pow(10, -(double)digits);

        *format_real(text, value, digits) = '\0';
        assert_true(fabs(strtod(text, NULL) - value) <= bound);
        assert_true(fabs(format_round(value, digits) - value) <= bound);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_are_exact_around_every_power_of_two_and_ten),
        cmocka_unit_test(seconds_keep_every_nanosecond),
        cmocka_unit_test(reals_are_short),
        cmocka_unit_test(reals_of_any_size_keep_their_digits),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
