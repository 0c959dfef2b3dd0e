// SPDX-License-Identifier: MIT
// An arena is a chain of separate allocations, so that sanitizers still see each one's bounds.
#include "base/arena.h"

#include <stdint.h>
#include <string.h>

struct arena_block {
    struct arena_block *previous;
    max_align_t data[];
};

void *arena_array(struct arena *arena, size_t count, size_t size_bytes)
{
    if (count > (SIZE_MAX - sizeof(struct arena_block)) / size_bytes)
        return NULL;

    struct arena_block *block = calloc(1, sizeof(*block) + count * size_bytes);
    if (!block)
        return NULL;

    block->previous = arena->latest;
    arena->latest = block;
    return block->data;
}

void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size_bytes)
{
    void *copy = arena_array(arena, count, size_bytes);

    if (copy && count)
        memcpy(copy, items, count * size_bytes);
    return copy;
}

char *arena_string(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text) + 1, 1);
}

void arena_release(struct arena *arena)
{
    while (arena->latest) {
        struct arena_block *block = arena->latest;

        arena->latest = block->previous;
        free(block);
    }
}
