// SPDX-License-Identifier: MIT
// Allocations that are all released together. An arena starts as all zeroes.
#pragma once

#include <stddef.h>

#include "base/macros.h"

struct arena {
    struct arena_block *latest;
};

// Each returns NULL if memory runs out.
void *arena_array(struct arena *, size_t count, size_t size_bytes); // zeroed
void *arena_copy(struct arena *, const void *items, size_t count, size_t size_bytes);
char *arena_string(struct arena *, const char *text);

void arena_release(struct arena *);
