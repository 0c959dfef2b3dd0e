// SPDX-License-Identifier: MIT
// Packs bundles of series into turns. A bundle stays whole, and bundles that share a turn share
// the counters of the series that they have in common.
#pragma once

#include "collector/plan.h"

// A plan's series, and those of one more formula that may turn out not to fit.
#define PACK_MAX_SERIES (PLAN_MAX_SERIES + 2 * FORMULA_MAX_INPUTS)
#define PACK_MAX_BUNDLES 512

struct series_set {
    uint64_t words[(PACK_MAX_SERIES + 63) / 64];
};

static inline void series_set_add(struct series_set *set, unsigned int series)
{
    set->words[series / 64] |= UINT64_C(1) << series % 64;
}

static inline bool series_set_has(const struct series_set *set, unsigned int series)
{
    return set->words[series / 64] >> series % 64 & 1;
}

void series_set_merge(struct series_set *, const struct series_set *other);
unsigned int series_set_size(const struct series_set *);

struct turns {
    unsigned int count;
    struct series_set series[XEN_HPMU_MAX_TURNS];
};

// Start with {.capacity = the counters in one turn}.
struct packing {
    unsigned int capacity;
    unsigned int nr_bundles;
    struct series_set bundles[PACK_MAX_BUNDLES]; // the largest first
    struct turns turns;
};

// False, with nothing changed, if no room is found for the bundle in XEN_HPMU_MAX_TURNS turns.
bool packing_add(struct packing *, const struct series_set *bundle);

// Rearranges the bundles into as few turns as a bounded search finds.
void packing_tighten(struct packing *);
