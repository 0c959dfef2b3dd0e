// SPDX-License-Identifier: MIT
// What this process and its parent use together, for Prometheus' standard process_* families.
#pragma once

#include <stdint.h>

#include "base/error.h"

struct process_usage {
    uint64_t cpu_ns;
    uint64_t resident_bytes;
    uint64_t virtual_bytes;
    uint64_t open_fds;
    uint64_t max_fds;
};

// Opens what process_measure() reads, which the sandbox would forbid later.
int process_watch(struct error *);

int process_measure(struct process_usage *);
