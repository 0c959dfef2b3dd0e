// SPDX-License-Identifier: MIT
// A hash table with linear probing. Guests choose the addresses in it, so its hash has a secret.
#include "profiler/intern.h"

#include <limits.h>
#include <string.h>
#include <sys/auxv.h>

#define FIRST_SLOTS 64

static uint64_t mix(uint64_t value)
{
    __uint128_t product = (__uint128_t)value * UINT64_C(0x9e3779b97f4a7c15);

    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static uint32_t hash_bytes(uint64_t seed, const char *bytes, size_t size_bytes)
{
    uint64_t hash = seed + size_bytes, word;

    for (; size_bytes >= sizeof(word); size_bytes -= sizeof(word), bytes += sizeof(word)) {
        memcpy(&word, bytes, sizeof(word));
        hash = mix(hash ^ word);
    }
    for (word = 0; size_bytes; size_bytes--)
        word = word << CHAR_BIT | (uint8_t)*bytes++;
    return (uint32_t)mix(hash ^ word);
}

// The key's slot, or the free one where it belongs.
static uint32_t *probe(const struct intern *table, const void *key, size_t size_bytes,
                       uint32_t hash)
{
    for (size_t i = hash;; i++) {
        uint32_t *slot = &table->slots[i & (table->nr_slots - 1)];

        if (!*slot)
            return slot;

        const struct intern_key *other = &table->keys.items[*slot - 1];

        if (other->hash == hash && other->size_bytes == size_bytes &&
            !memcmp(intern_key(table, *slot - 1), key, size_bytes))
            return slot;
    }
}

static int grow(struct intern *table)
{
    size_t nr_slots = MAX(2 * table->nr_slots, FIRST_SLOTS);
    uint32_t *slots = nr_slots <= INT_MAX ? calloc(nr_slots, sizeof(*slots)) : NULL;

    if (!slots)
        return -ENOMEM;
    // The kernel's random bytes for this process. getrandom() can block on a freshly booted board.
    if (!table->nr_slots) // NOLINTNEXTLINE(performance-no-int-to-ptr)
        memcpy(&table->seed, (const void *)getauxval(AT_RANDOM), sizeof(table->seed));

    for (uint32_t number = 0; number < table->keys.count; number++) {
        size_t i = table->keys.items[number].hash;

        while (slots[i & (nr_slots - 1)])
            i++;
        slots[i & (nr_slots - 1)] = number + 1;
    }
    free(table->slots);
    table->slots = slots;
    table->nr_slots = nr_slots;
    return 0;
}

int intern_add(struct intern *table, const void *key, size_t size_bytes)
{
    if (2 * table->keys.count >= table->nr_slots && grow(table) < 0)
        return -ENOMEM;

    uint32_t hash = hash_bytes(table->seed, key, size_bytes);
    uint32_t *slot = probe(table, key, size_bytes, hash);

    if (*slot)
        return (int)*slot - 1;

    struct intern_key entry = {table->words.count, (uint32_t)size_bytes, hash};
    size_t last_word = size_bytes / sizeof(uint64_t);
    uint64_t *words = vector_extend(&table->words, last_word + 1);

    if (!words || vector_push(&table->keys, entry) < 0)
        return -ENOMEM;
    words[last_word] = 0;
    memcpy(words, key, size_bytes);
    *slot = (uint32_t)table->keys.count;
    return (int)*slot - 1;
}

int intern_find(const struct intern *table, const void *key, size_t size_bytes)
{
    uint32_t hash = hash_bytes(table->seed, key, size_bytes);
    uint32_t found = table->nr_slots ? *probe(table, key, size_bytes, hash) : 0;

    return found ? (int)found - 1 : -ENOENT;
}

void intern_release(struct intern *table)
{
    free(table->keys.items);
    free(table->words.items);
    free(table->slots);
    *table = (struct intern){0};
}
