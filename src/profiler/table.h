// SPDX-License-Identifier: MIT
// Prints a profile, summed by image, by symbol or by call stack, with the heaviest first.
#pragma once

#include <stdio.h>

#include "profiler/profile.h"

enum table_kind {
    TABLE_IMAGES,
    TABLE_SYMBOLS,
    TABLE_FOLDED, // domain;mode;outermost;...;innermost events
};

struct table_request {
    enum table_kind kind;
    const char *const *domains; // names or domids; none means all
    size_t nr_domains;
    const char *const *modes; // none means all
    size_t nr_modes;
};

// Only memory can fail it.
int table_print(const struct profile *, const struct table_request *, FILE *);
