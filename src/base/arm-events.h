// SPDX-License-Identifier: MIT
// The names and numbers that the Arm architecture gives to PMU events, and their aliases.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/suggest.h"

struct arm_event {
    uint16_t code;
    const char *name; // in lower case
    const char *help;
};

// By rising code.
extern const struct arm_event arm_events[];
extern const size_t nr_arm_events;

// By Arm's, perf's or libpfm4's name, in any letter case. NULL if there is none.
const struct arm_event *arm_event_find(const char *name);
const struct arm_event *arm_event_by_code(uint16_t code);

// Offers every name and alias.
void arm_event_suggest(struct suggestion *);
