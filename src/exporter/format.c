// SPDX-License-Identifier: MIT
// Writes numbers by integer arithmetic, two digits at a time.
#include "exporter/format.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/macros.h"

// Outside these, a number is written with an exponent.
#define PLAIN_MIN 1e-9
#define PLAIN_MAX 1e15

#define NS_DECIMALS 9

// clang-format off
static const uint64_t powers_of_ten[] = {
    1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000, 1000000000, 10000000000,
    100000000000, 1000000000000, 10000000000000, 100000000000000, 1000000000000000,
    10000000000000000, 100000000000000000, 1000000000000000000, 10000000000000000000U,
};
// clang-format on

static unsigned int count_digits(uint64_t value)
{
    // 1233 / 4096 is just under log10(2).
    unsigned int guess = (unsigned int)(64 - __builtin_clzll(value | 1)) * 1233 / 4096;

    return guess + ((value | 1) >= powers_of_ten[guess]);
}

static char *write_digits(char *out, uint64_t value, unsigned int count)
{
#define DECADE(d) d "0" d "1" d "2" d "3" d "4" d "5" d "6" d "7" d "8" d "9"
    static const char pairs[] = DECADE("0") DECADE("1") DECADE("2") DECADE("3") DECADE("4")
        DECADE("5") DECADE("6") DECADE("7") DECADE("8") DECADE("9");
    unsigned int left = count;

    for (; left >= 2; left -= 2, value /= 100)
        memcpy(out + left - 2, pairs + 2 * (value % 100), 2);
    if (left)
        *out = (char)('0' + value);
    return out + count;
}

char *format_integer(char *out, uint64_t value)
{
    return write_digits(out, value, count_digits(value));
}

// Writes scaled / 10^decimals, without trailing zeros.
static char *write_fixed(char *out, uint64_t scaled, unsigned int decimals)
{
    uint64_t fraction = scaled % powers_of_ten[decimals];

    out = format_integer(out, scaled / powers_of_ten[decimals]);
    if (!fraction)
        return out;
    *out++ = '.';
    out = write_digits(out, fraction, decimals);
    while (out[-1] == '0')
        out--;
    return out;
}

char *format_seconds(char *out, uint64_t ns)
{
    return write_fixed(out, ns, NS_DECIMALS);
}

static int is_plain(double magnitude)
{
    return magnitude >= PLAIN_MIN && magnitude < PLAIN_MAX;
}

static unsigned int count_decimals(double magnitude, unsigned int digits)
{
    unsigned int decimals = digits;

    if (magnitude >= 1)
        return digits - MIN(digits, count_digits((uint64_t)magnitude));
    while (magnitude * (double)powers_of_ten[decimals - digits + 1] < 1)
        decimals++;
    return decimals;
}

char *format_real(char *out, double value, unsigned int digits)
{
    double magnitude = fabs(value);
    unsigned int decimals;

    if (magnitude == 0)
        return format_integer(out, 0);
    if (!is_plain(magnitude))
        return out + snprintf(out, FORMAT_NUMBER_MAX_BYTES, "%.*g", (int)digits, value);
    if (value < 0)
        *out++ = '-';
    decimals = count_decimals(magnitude, digits);
    return write_fixed(out, (uint64_t)llrint(magnitude * (double)powers_of_ten[decimals]),
                       decimals);
}

double format_round(double value, unsigned int digits)
{
    double scale;

    if (!is_plain(fabs(value)))
        return value;
    scale = (double)powers_of_ten[count_decimals(fabs(value), digits)];
    return rint(value * scale) / scale;
}

void format_uuid(char out[FORMAT_UUID_BYTES], const uint8_t uuid[16])
{
    static const char hex[] = "0123456789abcdef";

    for (unsigned int i = 0; i < 16; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            *out++ = '-';
        *out++ = hex[uuid[i] >> 4];
        *out++ = hex[uuid[i] & 0xf];
    }
    *out = '\0';
}
