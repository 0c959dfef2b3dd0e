// SPDX-License-Identifier: MIT
// The YAML tree, its limits at their edges, and the typed readers.
#include "support/texts.h"

#include "base/clock.h"
#include "base/number.h"
#include "base/yaml.h"

static struct error error;

static struct yaml_file *load(const char *text)
{
    struct yaml_file *file = NULL;

    if (yaml_load_bytes("t", text, strlen(text), &file, &error) < 0)
        fail_msg("%s", error.text);
    return file;
}

static void refused(const char *text, const char *message)
{
    struct yaml_file *file = NULL;

    assert_int_equal(yaml_load_bytes("t", text, strlen(text), &file, &error), -EINVAL);
    assert_null(file);
    assert_contains(error.text, message);
}

static void limit(const char *head, const char *item, size_t most, const char *tail,
                  const char *message)
{
    CLEANUP(free) char *fits = repeated(head, item, most, tail);
    CLEANUP(free) char *over = repeated(head, item, most + 1, tail);

    yaml_file_free(load(fits));
    refused(over, message);
}

TEST(values_know_their_positions)
{
    CLEANUP(yaml_file_free)
    struct yaml_file *file = load("\xef\xbb\xbf"
                                  "a: 1\r\n\r\nb:\r\n  - x\r\n  - ~\r\n  - 'null'\r\n");
    const struct yaml_value *b = &yaml_root(file)->items[1];

    assert_string_equal(yaml_root(file)->items[0].key, "a");
    assert_int_equal(b->key_at.line, 3);
    assert_int_equal(b->items[0].at.line, 4);
    assert_int_equal(b->items[0].at.column, 5);
    assert_string_equal(b->items[0].key, "b");
    assert_int_equal(b->items[1].kind, YAML_NULL);
    assert_string_equal(b->items[2].text, "null");
}

TEST(own_keys_win_over_merged_ones_and_earlier_over_later)
{
    CLEANUP(yaml_file_free)
    struct yaml_file *file =
        load("- &a {x: a, y: a}\n- &b {y: b, z: b}\n- {<<: [*a, *b], x: own}\n");
    const struct yaml_value *merged = &yaml_root(file)->items[2];

    assert_int_equal(merged->count, 3);
    assert_string_equal(merged->items[0].text, "own");
    assert_string_equal(merged->items[1].text, "a");
    assert_string_equal(merged->items[2].key, "z");
}

TEST(what_libyaml_lets_through_is_refused)
{
    refused("a: 1\nb: 2\na: 3\n", "t:3:1: duplicate key \"a\", first given on line 1");
    refused("a: \"x\\0y\"", "t:1:4: a value must not contain a NUL");
    refused("a: 1\n---\nb: 2\n", "t:2:1: a second document");
    refused("a: &x [*x]", "t:1:8: alias \"*x\" has no complete anchor");
    refused("a: !!int 1", "t:1:4: tags are not supported");
    refused("a: !x [1]", "tags are not supported");
    refused("a: !x {b: 1}", "tags are not supported");
    refused("%TAG !a! b\n---\na: 1", "%TAG directives");
    refused("[a]: 1", "a key must be a name");
    refused("a: {<<: 1}", "\"<<\" takes a mapping");
    refused("a:\n\t- b\n", "t:2:1: found a tab");
    refused("a: 1\nb: caf\xe9 x\n",
            "t:2:8: invalid trailing UTF-8 octet; save the file as plain UTF-8");
    refused("a:\u00a01\nb: 2\n", "t:1:1: found a no-break space");
    refused("a:\n\u00a0\u00a0b: 2\n", "t:2:1: found a no-break space");
    refused("```yaml\na: 1\n```\n", "t:1:1: in YAML, nothing unquoted can start with \"`\"");
    refused("a: [1, 2\nb: 3\n", "that starts on line 1");
}

TEST(limits_hold_at_their_edges)
{
    CLEANUP(free) char *big = repeated("[&a ", "x", YAML_MAX_EXPANDED_BYTES / 64, "");

    limit("", " ", YAML_MAX_BYTES, "", "too large");
    limit("", "- ", YAML_MAX_DEPTH, "x", "nested too deeply");
    limit("", "- &a# x\n", YAML_MAX_ANCHORS, "", "too many anchors");
    limit("[", "1,", YAML_MAX_VALUES - 1, "]", "too many values");
    limit(big, ", *a", 63, "]", "aliases expand past");
    refused("- &a [1, 1, 1, 1, 1, 1, 1, 1]\n- &b [*a, *a, *a, *a, *a, *a, *a, *a]\n"
            "- &c [*b, *b, *b, *b, *b, *b, *b, *b]\n- &d [*c, *c, *c, *c, *c, *c, *c, *c]\n"
            "- &e [*d, *d, *d, *d, *d, *d, *d, *d]\n- [*e, *e, *e, *e, *e, *e, *e, *e]\n",
            "too many values");
}

static int read_flag(const struct yaml_value *value, void *flag, struct error *failure)
{
    return yaml_get_bool(value, flag, failure);
}

static int read_flag_from(const char *text, bool *flag)
{
    static const struct yaml_key keys[] = {{"enabled", read_flag, true}};
    CLEANUP(yaml_file_free) struct yaml_file *file = load(text);

    return yaml_read_mapping(yaml_root(file), keys, ARRAY_SIZE(keys), flag, &error);
}

TEST(mappings_follow_their_table)
{
    static const char *const cases[][2] = {
        {"enalbed: no", "t:1:1: unknown key \"enalbed\"; did you mean \"enabled\"?"},
        {"colour: red", "t:1:1: unknown key \"colour\"; the keys here are enabled"},
        {"enabled: flase", "t:1:10: enabled: expected true or false, found \"flase\""},
        {"enabled: no\nEnabled: yes", "t:2:1: duplicate key \"Enabled\", first given on line 1"},
        {"", "t:1:1: missing key \"enabled\""},
    };
    bool flag = false;

    assert_int_equal(read_flag_from("ENABLED: Yes", &flag), 0);
    assert_true(flag);
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_int_equal(read_flag_from(cases[i][0], &flag), -EINVAL);
        assert_string_equal(error.text, cases[i][1]);
    }
}

static const struct yaml_value *scalar(const char *text)
{
    static struct yaml_value value = {.kind = YAML_SCALAR, .key = "k"};

    value.text = text;
    return &value;
}

TEST(numbers_are_read_whole_or_not_at_all)
{
    static const char *const bad[] = {"",    "1x",  " 1", "+1",    "1,5",
                                      "nan", "inf", "0x", "1e999", "."};
    uint64_t integer;
    double real;

    assert_int_equal(yaml_get_integer(scalar("0XfF"), 0, 255, &integer, &error), 0);
    assert_int_equal(integer, 255);
    assert_int_equal(yaml_get_integer(scalar("256"), 0, 255, &integer, &error), -EINVAL);
    assert_int_equal(integer_parse("010", &integer), -EINVAL);
    assert_int_equal(integer_parse("-1", &integer), -EINVAL);
    assert_int_equal(integer_parse("18446744073709551616", &integer), -ERANGE);
    assert_int_equal(yaml_get_double(scalar("-2.4e9"), -1e10, 0, &real, &error), 0);
    assert_true(real == -2400000000.0);

    for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
        assert_int_equal(integer_parse(bad[i], &integer), -EINVAL);
        assert_int_equal(yaml_get_double(scalar(bad[i]), -1e300, 1e300, &real, &error), -EINVAL);
    }
}

TEST(durations_need_units)
{
    static const char *const bad[] = {"10",  "s",    "1d",   "1s1m", "1s1s",
                                      "-1s", "1,5s", "1sec", "1s "};
    char text[DURATION_TEXT_BYTES];
    uint64_t ns;

    assert_int_equal(duration_parse("1m30.5S", &ns), 0);
    assert_int_equal(ns, 90500 * NS_PER_MS);
    assert_string_equal(duration_format(text, ns), "90500ms");
    assert_int_equal(duration_parse("2 ms", &ns), 0);
    assert_int_equal(ns, 2000000);
    assert_int_equal(duration_parse("1e30h", &ns), -ERANGE);
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
        assert_int_equal(duration_parse(bad[i], &ns), -EINVAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_know_their_positions),
        cmocka_unit_test(own_keys_win_over_merged_ones_and_earlier_over_later),
        cmocka_unit_test(what_libyaml_lets_through_is_refused),
        cmocka_unit_test(limits_hold_at_their_edges),
        cmocka_unit_test(mappings_follow_their_table),
        cmocka_unit_test(numbers_are_read_whole_or_not_at_all),
        cmocka_unit_test(durations_need_units),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
