// SPDX-License-Identifier: MIT
// What is known of each kind of core, beyond what its PMU says about itself.
#pragma once

#include <stdbool.h>

#include "base/arm-events.h"

#define CORE_NAME_BYTES 32

// Cores that share their top-down formulas.
enum pipeline {
    PIPELINE_NONE,
    PIPELINE_V1,
    PIPELINE_N2_EARLY,
    PIPELINE_N2,
    PIPELINE_V2,
    PIPELINE_N3,
    PIPELINE_V3,
    PIPELINE_COUNT,
};

struct code_range {
    uint16_t first;
    uint16_t last;
};

// Any pointer but the name may be NULL. Each list ends with an entry of zeroes.
struct core {
    uint8_t implementer;
    uint16_t part;
    const char *name;
    const struct code_range *ranges[2]; // architectural events that PMCEID cannot report
    const struct arm_event *own;        // events of this core alone
    const char *pfm;                    // its table in libpfm4, in releases that have one
    enum pipeline pipeline;
};

extern const struct core known_cores[];
extern const size_t nr_known_cores;

// NULL if it is unknown.
const struct core *core_find(uint32_t midr);
// "cortex-a72", or "unknown-41-d99" from the implementer and part number. Returns `out`.
const char *core_name(uint32_t midr, char out[CORE_NAME_BYTES]);
enum pipeline core_pipeline(uint32_t midr);
// Whether the code is in the core's `ranges`.
bool core_lists(const struct core *, uint16_t code);
