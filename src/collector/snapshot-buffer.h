// SPDX-License-Identifier: MIT
// The memory that snapshots are written in. It begins with the header and the description of the
// plan, which are kept from one snapshot to the next.
#pragma once

#include "collector/snapshot.h"

// All zeroes is an empty buffer. Release it by freeing `data`.
struct snapshot_buffer {
    char *data;
    size_t used_bytes;
    size_t capacity_bytes;
    size_t plan_bytes; // 0 until the plan is described
    int failure;       // the first since snapshot_buffer_begin(); later additions do nothing
};

// Drops all but the header and the plan's description, which it writes if need be.
int snapshot_buffer_begin(struct snapshot_buffer *, const struct plan *, const struct hv_host *);

// Appends zeroes and returns their offset, or 0 on failure. The data may move. Zeroing all of it
// keeps the rest of this process's memory out of the padding.
uint32_t snapshot_buffer_add(struct snapshot_buffer *, size_t size_bytes);
snapshot_text snapshot_buffer_add_text(struct snapshot_buffer *, const char *, size_t size_bytes);
struct snapshot_list snapshot_buffer_add_list(struct snapshot_buffer *, size_t count,
                                              size_t item_bytes);

// Valid until the next addition.
static inline void *snapshot_buffer_at(struct snapshot_buffer *buffer, uint32_t offset)
{
    return buffer->data + offset;
}

// A list's item. The list must have been added successfully.
#define SNAPSHOT_ITEM(buffer, type, list, index)                                                   \
    ((type *)snapshot_buffer_at(buffer, (list).offset) + (index))
