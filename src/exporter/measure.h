// SPDX-License-Identifier: MIT
// What the HTTP process may ask about measurements, and what it is told. Plain data, fixed in size.
#pragma once

#include <stdint.h>

#define MEASURE_MAX_OPEN 32
#define MEASURE_MAX_WAITING 64 // requests that wait for their collection
#define MEASURE_MAX_PER_S 100  // requests, with a burst of as many
#define MEASURE_DEFAULT_LIFETIME_S 7200U
#define MEASURE_MAX_LIFETIME_S 604800U

enum measure_verb {
    MEASURE_START,
    MEASURE_REPORT,
    MEASURE_LAP, // report, and start again from the same collection
    MEASURE_END,
    MEASURE_VERB_COUNT,
};

struct measure_request {
    uint64_t tag; // comes back in the answer
    uint8_t id[16];
    uint32_t verb;
    uint32_t lifetime_s; // for MEASURE_START; it runs anew from each use
};

struct measure_answer {
    uint64_t tag;
    uint8_t id[16];
    // 0, -ENOENT (no such id), -ESTALE (the plan has changed), -ENOSPC (too many are open),
    // -EAGAIN (too many requests), -EOVERFLOW (too many domains have gone), or another errno.
    int32_t result;
    uint32_t lifetime_s; // if a measurement was started, and else 0
};
