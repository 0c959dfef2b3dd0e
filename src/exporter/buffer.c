// SPDX-License-Identifier: MIT
// Grows buffers and appends to them.
#include "exporter/buffer.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>

#define FIRST_CAPACITY_BYTES 256

char *buffer_grow(struct buffer *buffer, size_t bytes)
{
    size_t capacity = MAX(2 * buffer->capacity, buffer->size + bytes + FIRST_CAPACITY_BYTES);
    char *data = buffer->failed ? NULL : realloc(buffer->data, capacity);

    if (!data) {
        buffer->failed = true;
        return NULL;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return data + buffer->size;
}

void buffer_expect(struct buffer *buffer, size_t bytes)
{
    char *room = buffer_room(buffer, bytes);
    size_t into_page = (uintptr_t)room % (size_t)getpagesize();

    if (room)
        madvise(room - into_page, into_page + bytes, MADV_POPULATE_WRITE);
}

void buffer_add(struct buffer *buffer, const void *data, size_t bytes)
{
    char *room = buffer_room(buffer, bytes);

    if (room && bytes) {
        memcpy(room, data, bytes);
        buffer->size += bytes;
    }
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    CLEANUP(free) char *text = NULL;
    va_list args;

    va_start(args, format);
    if (vasprintf(&text, format, args) < 0) {
        text = NULL;
        buffer->failed = true;
    } else {
        buffer_add_text(buffer, text);
    }
    va_end(args);
}
