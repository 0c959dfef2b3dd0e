// SPDX-License-Identifier: MIT
// The formula language: its arithmetic, what is undefined, and what is refused.
#include "support/texts.h"

#include <math.h>

#include "collector/formula.h"

static struct formula_names names;
static struct error error;

// With inputs 8, 2 and NaN, over four seconds.
static int evaluate(const char *text, double *result)
{
    const double inputs[FORMULA_MAX_INPUTS] = {8, 2, NAN};
    const struct formula *formula;
    struct arena arena = {0};
    int r = formula_parse(text, &arena, &formula, &names, &error);

    if (r == 0)
        *result = formula_evaluate(formula, inputs, 4);
    arena_release(&arena);
    return r;
}

static double value_of(const char *text)
{
    double result = 0;

    if (evaluate(text, &result) < 0)
        fail_msg("%s: %s", text, error.text);
    return result;
}

static void refused(const char *text, const char *message)
{
    double result;

    assert_int_equal(evaluate(text, &result), -EINVAL);
    assert_contains(error.text, message);
}

TEST(arithmetic_has_the_usual_precedence)
{
    assert_true(value_of("a - b - 1") == 5);
    assert_true(value_of("a / b / 2") == 2);
    assert_true(value_of("a + b * 3") == 14);
    assert_true(value_of("(a + b) * .5e1") == 50);
    assert_true(value_of("-a * -b - -1") == 17);
    assert_true(value_of("a\n/\tSeconds") == 2);
    assert_true(value_of("MIN(a, b) + 10 * max(a, b)") == 82);
    assert_false(signbit(value_of("-a * 0")));
}

TEST(the_undefined_stays_undefined)
{
    assert_true(isnan(value_of("a / (b - 2)")));
    assert_true(isnan(value_of("1 / (a / 0)")));
    assert_true(isnan(value_of("min(1, a / 0)")));
    assert_true(isnan(value_of("a + b + max(c, 0)")));
    assert_true(isnan(value_of("1 / (a * 1e308)")));
}

TEST(names_become_inputs_once)
{
    assert_true(value_of("x:u / x + X:U") == 12);
    assert_int_equal(names.count, 2);
    assert_string_equal(names.text[0], "x:u");

    assert_true(value_of("L1-dcache-load-misses:k-cycles-1") == 5);
    assert_string_equal(names.text[0], "L1-dcache-load-misses:k");
    assert_true(value_of("cache-misses-minimum") == 6);
    assert_string_equal(names.text[1], "minimum");
}

TEST(mistakes_are_placed)
{
    refused("", "at the end of the formula");
    refused("a +", "at the end of the formula");
    refused("(a", "expected \")\"");
    refused("a)", "at character 2");
    refused("a+$b", "at character 3 of the formula, found \"$b\"");
    refused("x=3", "at character 2");
    refused("2a", "expected +, -, * or /");
    refused("1,000 * a", "at character 2");
    refused("a ** 2", "at character 4");
    refused("0x10 * a", "a decimal number");
    refused("min(a)", "expected \",\"");
    refused("sqrt(a)", "unknown function \"sqrt\"");
}

TEST(limits_hold_at_their_edges)
{
    // The deepest stack that a formula can need.
    CLEANUP(free) char *open = repeated("", "0+1*max(0,", FORMULA_MAX_DEPTH, "0+1*a");
    CLEANUP(free) char *deep = repeated(open, ")", FORMULA_MAX_DEPTH, "");
    CLEANUP(free) char *deeper = repeated("", "(", FORMULA_MAX_DEPTH + 1, "a");
    CLEANUP(free) char *negated = repeated("", "-", FORMULA_MAX_DEPTH + 1, "a");
    CLEANUP(free) char *longest = repeated("-a", "+1", FORMULA_MAX_BYTES / 2 - 1, "");
    CLEANUP(free) char *longer = repeated(longest, " ", 1, "");
    CLEANUP(free) char *wide = repeated("", "e#+", FORMULA_MAX_INPUTS, "1");
    CLEANUP(free) char *wider = repeated("", "e#+", FORMULA_MAX_INPUTS + 1, "1");
    CLEANUP(free) char *name = repeated("", "e", FORMULA_INPUT_BYTES, "");

    assert_true(value_of(deep) == 8);
    refused(deeper, "nested too deeply");
    refused(negated, "nested too deeply");
    assert_true(value_of(longest) == 511 - 8);
    refused(longer, "too long");
    value_of(wide);
    assert_int_equal(names.count, FORMULA_MAX_INPUTS);
    refused(wider, "too many events");
    assert_true(value_of(name + 1) == 8);
    refused(name, "a shorter name");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arithmetic_has_the_usual_precedence),
        cmocka_unit_test(the_undefined_stays_undefined),
        cmocka_unit_test(names_become_inputs_once),
        cmocka_unit_test(mistakes_are_placed),
        cmocka_unit_test(limits_hold_at_their_edges),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
