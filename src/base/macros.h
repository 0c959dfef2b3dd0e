// SPDX-License-Identifier: MIT
// Array sizes, bounds, and variables that release what they hold when they go out of scope.
#pragma once

#include <stdlib.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define PRINTF(string, first) __attribute__((format(printf, string, first)))

// CLEANUP(thing_free) struct thing *t = NULL; needs DEFINE_CLEANUP(struct thing *, thing_free).
#define CLEANUP(function) __attribute__((cleanup(function##_at_exit)))
#define DEFINE_CLEANUP(type, function)                                                             \
    static inline void function##_at_exit(__typeof__(type) *holder)                                \
    {                                                                                              \
        if (*holder)                                                                               \
            function(*holder);                                                                     \
    }

// Moves a pointer out of a CLEANUP variable.
#define TAKE(pointer)                                                                              \
    ({                                                                                             \
        __typeof__(pointer) taken = (pointer);                                                     \
        (pointer) = NULL;                                                                          \
        taken;                                                                                     \
    })

static inline void free_at_exit(void *holder)
{
    free(*(void **)holder);
}

static inline void close_at_exit(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}
