// SPDX-License-Identifier: MIT
// A failure's one-line explanation, written where the cause is known and logged by the caller.
#pragma once

#include <errno.h>

#include "base/macros.h"

#define ERROR_MAX_BYTES 512

struct error {
    char text[ERROR_MAX_BYTES];
};

void error_format(struct error *error, const char *format, ...) PRINTF(2, 3);

// Sets the text and yields `code`, a negative errno: return error_set(error, -EINVAL, "...");
#define error_set(error, code, ...)                                                                \
    ({                                                                                             \
        int error_code = (code);                                                                   \
        error_format(error, __VA_ARGS__);                                                          \
        error_code;                                                                                \
    })

#define error_no_memory(error) error_set(error, -ENOMEM, "out of memory")
