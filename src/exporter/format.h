// SPDX-License-Identifier: MIT
// Numbers and UUIDs as text. A scrape holds too many numbers to afford printf for each.
#pragma once

#include <stdint.h>

#define FORMAT_NUMBER_MAX_BYTES 32
#define FORMAT_UUID_BYTES 37

#define DOUBLE_DIGITS 9 // significant digits that a derived metric is given with
#define FLOAT_DIGITS 6  // and a ratio or a rate that was kept as a float

// These write no terminator, and return the end of what they wrote.
char *format_integer(char *out, uint64_t value);
char *format_seconds(char *out, uint64_t ns);
// Keeps `digits` significant digits, or all those before the point. The value must be finite.
char *format_real(char *out, double value, unsigned int digits);

// The number that format_real() writes.
double format_round(double value, unsigned int digits);

void format_uuid(char out[FORMAT_UUID_BYTES], const uint8_t uuid[16]);
