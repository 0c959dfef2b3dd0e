// SPDX-License-Identifier: MIT
// Prefixes errors with a place in a file.
#include "base/position.h"

#include <string.h>

// Of a longer path only the end is shown, so that the cause still fits.
#define PATH_SHOWN_BYTES 200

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
