// SPDX-License-Identifier: MIT
// Reads YAML values as the types that a caller expects, and says what was found instead.
#include "base/yaml.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/number.h"
#include "base/suggest.h"

static int mismatch(const struct yaml_value *value, const char *expected, struct error *error)
{
    static const char *const found[] = {
        [YAML_NULL] = "no value",
        [YAML_LIST] = "a list",
        [YAML_MAPPING] = "a mapping",
    };
    const char *colon = value->key[0] ? ": " : "";

    if (value->kind == YAML_SCALAR)
        return error_at(error, &value->at, "%.64s%sexpected %s, found \"%.64s\"", value->key, colon,
                        expected, value->text);
    return error_at(error, &value->at, "%.64s%sexpected %s, found %s", value->key, colon, expected,
                    found[value->kind]);
}

int yaml_check_mapping(const struct yaml_value *value, struct error *error)
{
    if (value->kind != YAML_MAPPING && value->kind != YAML_NULL)
        return mismatch(value, "a mapping of \"key: value\" pairs", error);
    return 0;
}

static int check_key(const struct yaml_value *item, const struct yaml_key *keys, size_t nr_keys,
                     struct error *error)
{
    struct suggestion suggestion = {.word = item->key};
    char known[ERROR_MAX_BYTES / 2] = "";

    for (size_t i = 0; i < nr_keys; i++)
        if (strcasecmp(keys[i].name, item->key) == 0)
            return 0;

    for (size_t i = 0; i < nr_keys; i++) {
        size_t used = strlen(known);

        suggestion_offer(&suggestion, keys[i].name);
        snprintf(known + used, sizeof(known) - used, "%s %s", i ? "," : "; the keys here are",
                 keys[i].name);
    }
    return error_at(error, &item->key_at, "unknown key \"%.64s\"%s", item->key,
                    suggestion.hint[0] ? suggestion.hint : known);
}

static int read_key(const struct yaml_value *mapping, const struct yaml_key *key, void *context,
                    struct error *error)
{
    const struct yaml_value *found = NULL;

    for (size_t i = 0; i < mapping->count; i++) {
        const struct yaml_value *item = &mapping->items[i];

        if (strcasecmp(item->key, key->name) != 0)
            continue;
        if (found)
            return error_at(error, &item->key_at, "duplicate key \"%s\", first given on line %u",
                            item->key, found->key_at.line);
        found = item;
    }

    if (found)
        return key->read(found, context, error);
    return key->required ? error_at(error, &mapping->at, "missing key \"%s\"", key->name) : 0;
}

int yaml_read_mapping(const struct yaml_value *value, const struct yaml_key *keys, size_t nr_keys,
                      void *context, struct error *error)
{
    int r = yaml_check_mapping(value, error);

    for (size_t i = 0; r >= 0 && i < value->count; i++)
        r = check_key(&value->items[i], keys, nr_keys, error);
    for (size_t i = 0; r >= 0 && i < nr_keys; i++)
        r = read_key(value, &keys[i], context, error);
    return r;
}

int yaml_get_list(const struct yaml_value *value, size_t max_count, const struct yaml_value **items,
                  size_t *count, struct error *error)
{
    if (value->kind == YAML_MAPPING)
        return mismatch(value, "a list, with \"- \" before each entry", error);
    if (value->count > max_count)
        return error_at(error, &value->items[max_count].at,
                        "%.64s: too many entries: the limit is %zu", value->key, max_count);

    *items = value->kind == YAML_LIST ? value->items : value;
    *count = value->kind == YAML_SCALAR ? 1 : value->count;
    return 0;
}

int yaml_get_string(const struct yaml_value *value, const char **text, struct error *error)
{
    if (value->kind != YAML_SCALAR)
        return mismatch(value, "text", error);

    *text = value->text;
    return 0;
}

int yaml_get_bool(const struct yaml_value *value, bool *out, struct error *error)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};

    for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
        if (strcasecmp(value->text, words[i]) == 0) {
            *out = i % 2;
            return 0;
        }
    }
    return mismatch(value, "true or false", error);
}

int yaml_get_integer(const struct yaml_value *value, uint64_t min, uint64_t max, uint64_t *out,
                     struct error *error)
{
    char expected[96];
    uint64_t parsed;
    int r = integer_parse(value->text, &parsed);

    if (r == -EINVAL)
        return mismatch(value, "a whole number, with no leading zero, or in hex after 0x", error);
    if (r < 0 || parsed < min || parsed > max) {
        snprintf(expected, sizeof(expected), "a number from %" PRIu64 " to %" PRIu64, min, max);
        return mismatch(value, expected, error);
    }

    *out = parsed;
    return 0;
}

int yaml_get_double(const struct yaml_value *value, double min, double max, double *out,
                    struct error *error)
{
    bool negative = value->text[0] == '-';
    const char *digits = value->text + negative;
    char expected[96];
    double parsed = 0;
    size_t length = decimal_scan(digits, &parsed);

    if (negative)
        parsed = -parsed;
    if (!length || digits[length] || parsed < min || parsed > max) {
        snprintf(expected, sizeof(expected), "a number from %g to %g", min, max);
        return mismatch(value, expected, error);
    }

    *out = parsed;
    return 0;
}

int yaml_get_duration(const struct yaml_value *value, uint64_t min_ns, uint64_t max_ns,
                      uint64_t *ns, struct error *error)
{
    char expected[96], min[DURATION_TEXT_BYTES], max[DURATION_TEXT_BYTES];
    uint64_t parsed;
    int r = duration_parse(value->text, &parsed);

    if (r == -EINVAL)
        return mismatch(value, "a duration with a unit, such as 500ms, 10s or 1m", error);
    if (r < 0 || parsed < min_ns || parsed > max_ns) {
        snprintf(expected, sizeof(expected), "a duration from %s to %s",
                 duration_format(min, min_ns), duration_format(max, max_ns));
        return mismatch(value, expected, error);
    }

    *ns = parsed;
    return 0;
}
