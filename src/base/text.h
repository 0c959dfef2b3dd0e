// SPDX-License-Identifier: MIT
// Makes bytes that someone else chose safe to pass on as text. Both functions write a terminated
// string, cut at a character's edge if `size` is too small.
#pragma once

#include <stddef.h>

// Valid UTF-8: each byte that is not part of a character becomes U+FFFD.
void text_valid(char *out, size_t size, const char *bytes);

// For a terminal or a log: invalid bytes and those of control characters become \xNN.
void text_printable(char *out, size_t size, const char *bytes);
