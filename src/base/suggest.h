// SPDX-License-Identifier: MIT
// Finds the name that someone probably meant.
#pragma once

#include <stddef.h>

#define SUGGEST_MAX_BYTES 64

// Start with {.word = what_was_written}, and offer each valid name.
struct suggestion {
    const char *word;
    size_t distance;
    char hint[SUGGEST_MAX_BYTES + 24]; // `; did you mean "name"?`, or empty if none is close
};

void suggestion_offer(struct suggestion *, const char *name);
