// SPDX-License-Identifier: MIT
// Keeps places in a file, and prefixes errors with them.
#include "base/position.h"

#include <string.h>

// Of a longer path only the end is shown, so that the cause still fits.
#define PATH_SHOWN_BYTES 200

int position_copy(struct position *to, const struct position *from, struct arena *arena,
                  struct error *error)
{
    *to = *from;
    to->file = arena_string(arena, from->file);
    return to->file ? 0 : error_no_memory(error);
}

void error_locate(struct error *error, const struct position *at)
{
    if (!at->file)
        return;

    struct error cause = *error;
    size_t length = strlen(at->file);
    size_t cut = length - MIN(length, PATH_SHOWN_BYTES);

    error_format(error, "%s%s:%u:%u: %s", cut ? "..." : "", at->file + cut, at->line, at->column,
                 cause.text);
}
