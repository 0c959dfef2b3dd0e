// SPDX-License-Identifier: MIT
// Shared memory on which one process posts a value and another reads the latest. Neither ever waits
// for the other, and posting is one copy: no system call, and nobody is woken.
#pragma once

#include <stdint.h>

#include "exporter/buffer.h"

// Lasts as long as the process.
struct board {
    struct board_memory *memory;
    size_t capacity_bytes;
    int fd; // the writer's, to hand to readers; sealed, so that they cannot write
};

// Only the pages that a value has needed take memory.
int board_create(struct board *, size_t capacity_bytes);
int board_post(struct board *, const void *value, size_t size_bytes);

// Leaves `fd` open.
int board_attach(struct board *, int fd, size_t capacity_bytes);

// Copies the latest value unless `*version` is already its version, which is 0 before any post.
// Returns 1 if it copied, 0 if there was no need, or a negative errno and no value.
int board_read(const struct board *, struct buffer *copy, uint64_t *version);
