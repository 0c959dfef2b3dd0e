// SPDX-License-Identifier: MIT
// Gives each distinct string of bytes a number, counting from 0 in order of first appearance.
#pragma once

#include <stdint.h>

#include "profiler/vector.h"

struct intern_key {
    size_t first_word;
    uint32_t size_bytes;
    uint32_t hash;
};

// Starts as all zeroes.
struct intern {
    VECTOR(struct intern_key) keys;
    VECTOR(uint64_t) words;
    uint32_t *slots; // a key's number plus one; 0 is free
    size_t nr_slots;
    uint64_t seed;
};

// Returns the key's number, or -ENOMEM. The key must not lie in the table itself.
int intern_add(struct intern *, const void *key, size_t size_bytes);
// Returns the key's number, or -ENOENT.
int intern_find(const struct intern *, const void *key, size_t size_bytes);
void intern_release(struct intern *);

// Aligned for any integer, followed by a zero byte, and valid until the next intern_add().
static inline const void *intern_key(const struct intern *table, size_t number)
{
    return &table->words.items[table->keys.items[number].first_word];
}
