// SPDX-License-Identifier: MIT
// The period that gives a busy CPU the wanted frequency, and how soon the rings need draining.
#pragma once

#include "base/clock.h"
#include "hv-interface/sampler.h"

// Half of Xen's limit, which leaves room for bursts.
#define PACE_MAX_FREQUENCY_HZ (XEN_HPMU_MAX_RATE_HZ / 2)
#define PACE_MIN_DRAIN_NS (10 * NS_PER_MS)
#define PACE_MAX_DRAIN_NS (100 * NS_PER_MS)

struct pace {
    uint32_t period;
    uint64_t drain_ns;

    uint32_t frequency_hz; // 0: the period is fixed
    uint32_t least_period;
    // Since the period was last adapted:
    uint64_t window_ns;
    uint64_t events[XEN_HPMU_MAX_CPUS], most_events;
};

void pace_fix_period(struct pace *, uint32_t period);
// `event` is its number.
void pace_fix_frequency(struct pace *, uint32_t frequency_hz, uint16_t event);

// For the samples that were taken in `elapsed_ns`.
void pace_update(struct pace *, const struct sample_batch *, uint64_t elapsed_ns);
