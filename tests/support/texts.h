// SPDX-License-Identifier: MIT
// cmocka with the headers that it needs, and helpers for tests that build and compare text.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

static inline void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" is not in \"%.2000s\"", part, text);
}

// The head, `count` items and the tail, for the caller to free. Each # in an item is its number.
static inline char *repeated(const char *head, const char *item, size_t count, const char *tail)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    fputs(head, out);
    for (size_t i = 0; i < count; i++) {
        for (const char *c = item; *c; c++) {
            if (*c == '#')
                fprintf(out, "%zu", i);
            else
                fputc(*c, out);
        }
    }
    fputs(tail, out);
    fclose(out);
    return text;
}
