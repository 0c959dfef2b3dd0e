// SPDX-License-Identifier: MIT
// Arrays that grow. One starts as all zeroes, and its owner frees `items`.
#pragma once

#include <errno.h>

#include "base/macros.h"

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }

// Adds `more` items, not cleared, and yields the first. NULL if memory runs out.
#define vector_extend(vector, more)                                                                \
    ({                                                                                             \
        size_t vector_had = (vector)->count, vector_needs = vector_had + (more);                   \
        __typeof__((vector)->items) vector_items = (vector)->items;                                \
                                                                                                   \
        if (!vector_items || vector_needs > (vector)->capacity)                                    \
            vector_items = vector_grow(vector_items, &(vector)->capacity, vector_needs,            \
                                       sizeof(__typeof__(*vector_items)));                         \
        if (vector_items) {                                                                        \
            (vector)->items = vector_items;                                                        \
            (vector)->count = vector_needs;                                                        \
        }                                                                                          \
        vector_items ? vector_items + vector_had : NULL;                                           \
    })

// Yields 0 or -ENOMEM.
#define vector_push(vector, ...)                                                                   \
    ({                                                                                             \
        __typeof__((vector)->items) vector_slot = vector_extend(vector, 1);                        \
                                                                                                   \
        if (vector_slot)                                                                           \
            *vector_slot = __VA_ARGS__;                                                            \
        vector_slot ? 0 : -ENOMEM;                                                                 \
    })

static inline void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_bytes)
{
    size_t larger = MAX(needed + 8, 2 * *capacity);

    items = reallocarray(items, larger, item_bytes);
    if (items)
        *capacity = larger;
    return items;
}
