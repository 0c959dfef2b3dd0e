// SPDX-License-Identifier: MIT
// Numbers and durations as people write them.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define DURATION_TEXT_BYTES 32

// Decimal, or hexadecimal after 0x. A leading zero is refused, since some readers take it as octal.
// -EINVAL or -ERANGE on failure.
int integer_parse(const char *text, uint64_t *value);

// Reads an unsigned decimal such as 3, .5 or 2.4e9 from the front of the text, and returns its
// length. 0 if there is none, or if it is too large for a double.
size_t decimal_scan(const char *text, double *value);

// Numbers with units, the largest first: 500ms, 1.5s, 1m30s. The units are h, m, s, ms, us and ns.
// -EINVAL or -ERANGE on failure.
int duration_parse(const char *text, uint64_t *ns);

// In the largest unit that needs no fraction. Returns `out`.
const char *duration_format(char out[DURATION_TEXT_BYTES], uint64_t ns);
