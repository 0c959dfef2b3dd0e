// SPDX-License-Identifier: MIT
// A growing run of bytes. A failed allocation is remembered, so a writer checks once, at the end.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "base/macros.h"

struct buffer {
    char *data;
    size_t size;
    size_t capacity;
    bool failed;
};

char *buffer_grow(struct buffer *, size_t bytes);

// Where `bytes` more can be written, or NULL. The caller then adds what it wrote to `size`.
static inline char *buffer_room(struct buffer *buffer, size_t bytes)
{
    if (buffer->capacity - buffer->size > bytes)
        return buffer->data + buffer->size;
    return buffer_grow(buffer, bytes);
}

// Makes room, and has the kernel back it at once, which is cheaper than a fault for every page.
void buffer_expect(struct buffer *, size_t bytes);

void buffer_add(struct buffer *, const void *data, size_t bytes);
void buffer_printf(struct buffer *, const char *format, ...) PRINTF(2, 3);

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

// Empties the buffer, and keeps its memory.
static inline void buffer_clear(struct buffer *buffer)
{
    buffer->size = 0;
    buffer->failed = false;
}

static inline void buffer_release(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
