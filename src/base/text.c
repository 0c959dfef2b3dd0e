// SPDX-License-Identifier: MIT
// Replaces what is not text in a string of bytes.
#include "base/text.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistr.h>

// The C0 and C1 controls, and the marks that break a line or reorder the text around them.
static bool is_control(ucs4_t c)
{
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069);
}

static void copy(char *out, size_t size, const char *bytes, bool printable)
{
    size_t used = 0;

    while (*bytes) {
        char escape[sizeof("\\xff")] = "\xef\xbf\xbd";
        const char *piece = bytes;
        ucs4_t c;
        int length = u8_strmbtouc(&c, (const uint8_t *)bytes);

        if (length > 0 && !(printable && is_control(c))) {
            bytes += length;
        } else {
            if (printable)
                snprintf(escape, sizeof(escape), "\\x%02x", (uint8_t)*bytes);
            piece = escape;
            length = (int)strlen(escape);
            bytes++;
        }
        if (used + (size_t)length >= size)
            break;
        memcpy(out + used, piece, (size_t)length);
        used += (size_t)length;
    }
    out[used] = '\0';
}

void text_valid(char *out, size_t size, const char *bytes)
{
    copy(out, size, bytes, false);
}

void text_printable(char *out, size_t size, const char *bytes)
{
    copy(out, size, bytes, true);
}
