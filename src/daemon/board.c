// SPDX-License-Identifier: MIT
// Two slots, written in turn, each under a sequence lock. A writer that stops halfway leaves the
// other slot whole, and a reader that was overtaken notices and copies again.
#include "daemon/board.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>

#define READ_TRIES 100
#define SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_FUTURE_WRITE | F_SEAL_SEAL)

struct board_memory {
    _Atomic uint64_t latest; // version n is in slot n % 2
    struct slot {
        _Atomic uint64_t version; // 0 while it is being written
        _Atomic size_t size_bytes;
    } slots[2];
    _Alignas(64) char values[];
};

static size_t mapped_bytes(size_t capacity_bytes)
{
    return sizeof(struct board_memory) + 2 * capacity_bytes;
}

static char *value_of(const struct board *board, uint64_t version)
{
    return board->memory->values + version % 2 * board->capacity_bytes;
}

static int map(struct board *board, int fd, size_t capacity_bytes, int protection)
{
    void *memory = mmap(NULL, mapped_bytes(capacity_bytes), protection, MAP_SHARED, fd, 0);

    if (memory == MAP_FAILED)
        return -errno;
    // A core dump would allocate every page.
    madvise(memory, mapped_bytes(capacity_bytes), MADV_DONTDUMP);
    board->memory = memory;
    board->capacity_bytes = capacity_bytes;
    return 0;
}

int board_create(struct board *board, size_t capacity_bytes)
{
    board->fd = memfd_create("xenpmud-board", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (board->fd < 0 || ftruncate(board->fd, (off_t)mapped_bytes(capacity_bytes)) < 0 ||
        map(board, board->fd, capacity_bytes, PROT_READ | PROT_WRITE) < 0 ||
        fcntl(board->fd, F_ADD_SEALS, SEALS) < 0)
        return -errno;
    return 0;
}

int board_attach(struct board *board, int fd, size_t capacity_bytes)
{
    board->fd = -1;
    return map(board, fd, capacity_bytes, PROT_READ);
}

int board_post(struct board *board, const void *value, size_t size_bytes)
{
    uint64_t version = board->memory->latest + 1;
    struct slot *slot = &board->memory->slots[version % 2];

    if (size_bytes > board->capacity_bytes)
        return -E2BIG;
    slot->version = 0;
    // Whoever sees any of the new bytes also sees that the old version is gone.
    atomic_thread_fence(memory_order_release);
    memcpy(value_of(board, version), value, size_bytes);
    slot->size_bytes = size_bytes;
    slot->version = version;
    board->memory->latest = version;
    return 0;
}

int board_read(const struct board *board, struct buffer *copy, uint64_t *version)
{
    if (board->memory->latest == *version)
        return 0;
    *version = 0;
    for (unsigned int i = 0; i < READ_TRIES; i++) {
        uint64_t latest = board->memory->latest;
        const struct slot *slot = &board->memory->slots[latest % 2];

        buffer_clear(copy);
        buffer_add(copy, value_of(board, latest), slot->size_bytes);
        if (copy->failed)
            return -ENOMEM;
        // The bytes are read before the version that vouches for them.
        atomic_thread_fence(memory_order_acquire);
        if (slot->version == latest) {
            *version = latest;
            return 1;
        }
    }
    return -EAGAIN;
}
