// SPDX-License-Identifier: MIT
// Reading a whole file, and replacing one so that it is never seen half written.
#pragma once

#include "base/error.h"

// Also reads pipes and /proc. The caller frees the bytes, which are followed by a zero.
// `max_bytes` is a whole number of MiB.
int file_read(const char *path, size_t max_bytes, char **bytes, size_t *size_bytes, struct error *);

// Whether file_replace() is likely to work. Leaves nothing behind.
int file_check_replace(const char *path, struct error *);
// The new file has mode 0600. On failure the old one stays as it was.
int file_replace(const char *path, const void *bytes, size_t size_bytes, struct error *);
