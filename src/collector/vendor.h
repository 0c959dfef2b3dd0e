// SPDX-License-Identifier: MIT
// The events that a core has under names of its own, from our tables and from libpfm4's.
#pragma once

#include "collector/cores.h"

// Start with {.core = core}, which may be NULL.
struct vendor_cursor {
    const struct core *core;
    size_t own;
    bool in_pfm;
    int pfm_event;
};

// False after the last one. The strings are static; libpfm4's names are in upper case.
bool vendor_next(struct vendor_cursor *, struct arm_event *);
