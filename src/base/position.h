// SPDX-License-Identifier: MIT
// A place in a file, and errors that point to it.
#pragma once

#include "base/arena.h"
#include "base/error.h"

struct position {
    const char *file;  // NULL: the text did not come from a file
    unsigned int line; // from 1, like the column
    unsigned int column;
};

// The copy's file name lives in the arena.
int position_copy(struct position *to, const struct position *from, struct arena *, struct error *);

// Puts "file:line:column: " in front of the error's text.
void error_locate(struct error *, const struct position *);

// Like error_set(), with the position in front. Yields -EINVAL.
#define error_at(error, position, ...)                                                             \
    (error_format(error, __VA_ARGS__), error_locate(error, position), -EINVAL)
