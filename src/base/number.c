// SPDX-License-Identifier: MIT
// Strict wrappers around strtoull() and strtod(), which alone accept signs, spaces and "nan".
#include "base/number.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/macros.h"

#define DIGITS "0123456789"

static const struct {
    const char *name;
    uint64_t ns;
} units[] = {
    {"h", 3600 * NS_PER_S}, {"m", 60 * NS_PER_S}, {"s", NS_PER_S},
    {"ms", NS_PER_MS},      {"us", 1000},         {"ns", 1},
};

int integer_parse(const char *text, uint64_t *value)
{
    int base = strncasecmp(text, "0x", 2) == 0 ? 16 : 10;
    const char *digits = base == 16 ? text + 2 : text;
    size_t length = strspn(digits, base == 16 ? DIGITS "abcdefABCDEF" : DIGITS);

    if (!length || digits[length] || (base == 10 && length > 1 && digits[0] == '0'))
        return -EINVAL;

    errno = 0;
    uint64_t parsed = strtoull(digits, NULL, base);
    if (errno)
        return -ERANGE;

    *value = parsed;
    return 0;
}

size_t decimal_scan(const char *text, double *value)
{
    char *end;

    if (!strspn(text, DIGITS "."))
        return 0;

    double parsed = strtod(text, &end);
    size_t length = (size_t)(end - text);
    if (!length || !isfinite(parsed) || strncasecmp(text, "0x", 2) == 0)
        return 0;

    *value = parsed;
    return length;
}

int duration_parse(const char *text, uint64_t *ns)
{
    double total = 0;
    size_t unit = 0;

    do {
        double count;
        size_t length = decimal_scan(text, &count);

        if (!length)
            return -EINVAL;
        text += length;
        text += strspn(text, " ");

        length = strcspn(text, DIGITS ". ");
        while (unit < ARRAY_SIZE(units) && (strlen(units[unit].name) != length ||
                                            strncasecmp(text, units[unit].name, length) != 0))
            unit++;
        if (unit == ARRAY_SIZE(units))
            return -EINVAL;

        total += count * (double)units[unit++].ns;
        text += length;
    } while (*text);

    if (total >= 0x1p63)
        return -ERANGE;

    *ns = (uint64_t)llround(total);
    return 0;
}

const char *duration_format(char out[DURATION_TEXT_BYTES], uint64_t ns)
{
    size_t unit = 0;

    while (ns % units[unit].ns)
        unit++;

    snprintf(out, DURATION_TEXT_BYTES, "%" PRIu64 "%s", ns / units[unit].ns,
             ns ? units[unit].name : "s");
    return out;
}
