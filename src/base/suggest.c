// SPDX-License-Identifier: MIT
// Ranks names by edit distance. Letter case is ignored, and swapping two neighbours is one edit.
#include "base/suggest.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/macros.h"

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][SUGGEST_MAX_BYTES + 1] = {0};

    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;

    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];

        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            size_t best = MIN(above[j], row[j - 1]) + 1;

            best = MIN(best, above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = MIN(best, two_above[j - 2] + 1);
            row[j] = best;
        }
    }
    return rows[a_length % 3][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *name)
{
    size_t word_length = strlen(suggestion->word), name_length = strlen(name);

    if (word_length > SUGGEST_MAX_BYTES || name_length > SUGGEST_MAX_BYTES)
        return;

    size_t distance = edit_distance(suggestion->word, word_length, name, name_length);
    if (distance > (MAX(word_length, name_length) + 2) / 3 ||
        (suggestion->hint[0] && distance >= suggestion->distance))
        return;

    suggestion->distance = distance;
    snprintf(suggestion->hint, sizeof(suggestion->hint), "; did you mean \"%s\"?", name);
}
