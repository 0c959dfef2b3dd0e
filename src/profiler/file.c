// SPDX-License-Identifier: MIT
// A file is replaced by writing one beside it and renaming that.
#include "profiler/file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "profiler/vector.h"

#define READ_BYTES (1U << 16)

int file_read(const char *path, size_t max_bytes, char **bytes, size_t *size_bytes,
              struct error *error)
{
    CLEANUP(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    CLEANUP(free) char *data = NULL;
    size_t used = 0, capacity = 0;
    struct stat status;

    if (fd < 0 || fstat(fd, &status) < 0)
        return error_set(error, -errno, "cannot read %s: %m", path);

    for (ssize_t got = 1; got; used += (size_t)got) {
        if (MAX(used, (size_t)status.st_size) > max_bytes)
            return error_set(error, -EFBIG, "%s is larger than the limit of %zu MiB", path,
                             max_bytes >> 20);
        if (capacity - used <= READ_BYTES) {
            char *larger = vector_grow(data, &capacity, used + READ_BYTES + 1, 1);

            if (!larger)
                return error_no_memory(error);
            data = larger;
        }
        got = read(fd, data + used, READ_BYTES);
        if (got < 0)
            return error_set(error, -errno, "cannot read %s: %m", path);
    }

    data[used] = '\0';
    *bytes = TAKE(data);
    *size_bytes = used;
    return 0;
}

// Returns a descriptor.
static int create_beside(const char *path, char temporary[PATH_MAX], struct error *error)
{
    struct stat status;

    // Renaming over /dev/null or /dev/stdout would replace it for the whole system.
    if (!*path || (lstat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return error_set(error, -EINVAL, "cannot write %s: it is not a regular file", path);
    if (snprintf(temporary, PATH_MAX, "%s.XXXXXX", path) >= PATH_MAX)
        return error_set(error, -ENAMETOOLONG, "the output's name is too long");

    int fd = mkostemp(temporary, O_CLOEXEC);

    return fd < 0 ? error_set(error, -errno, "cannot write %s: %m", path) : fd;
}

int file_check_replace(const char *path, struct error *error)
{
    char temporary[PATH_MAX];
    CLEANUP(close) int fd = create_beside(path, temporary, error);

    if (fd < 0)
        return fd;
    unlink(temporary);
    return 0;
}

static int write_all(int fd, const char *bytes, size_t size_bytes)
{
    while (size_bytes) {
        ssize_t written = write(fd, bytes, size_bytes);

        if (written < 0)
            return -1;
        bytes += written;
        size_bytes -= (size_t)written;
    }
    return 0;
}

int file_replace(const char *path, const void *bytes, size_t size_bytes, struct error *error)
{
    char temporary[PATH_MAX];
    CLEANUP(close) int fd = create_beside(path, temporary, error);

    if (fd < 0)
        return fd;
    if (write_all(fd, bytes, size_bytes) == 0 && fsync(fd) == 0 && rename(temporary, path) == 0)
        return 0;

    int result = error_set(error, -errno, "cannot write %s: %m", path);

    unlink(temporary);
    return result;
}
