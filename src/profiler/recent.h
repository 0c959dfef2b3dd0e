// SPDX-License-Identifier: MIT
// Remembers what recent samples turned out to be. Hot code gives the same sample again and again,
// and comparing one costs a fraction of placing each of its frames.
#pragma once

#include <string.h>

#include "hv-interface/sampler.h"

#define RECENT_BITS 10

struct recent_sample {
    uint64_t era;
    int stack;
    struct xen_hpmu_sample sample;
    uint64_t frames[XEN_HPMU_MAX_DEPTH];
};

// Starts as all zeroes, which match no sample, since each has a mode.
struct recent {
    uint64_t era;
    struct recent_sample slots[1 << RECENT_BITS];
};

static inline struct recent_sample *recent_slot(struct recent *recent,
                                                const struct xen_hpmu_sample *sample)
{
    uint64_t key =
        sample->pc ^ sample->lr << 20 ^ sample->generation << 40 ^ (uint64_t)sample->vcpu << 52;

    for (const uint64_t *frame = sample_stack(sample), *end = frame + sample->depth; frame < end;)
        key = key * 33 + *frame++;
    return &recent->slots[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RECENT_BITS)];
}

// In all but their times, periods and CPUs.
static inline bool recent_matches(const struct recent *recent, const struct recent_sample *slot,
                                  const struct xen_hpmu_sample *sample)
{
    const struct xen_hpmu_sample *kept = &slot->sample;

    return slot->era == recent->era && kept->pc == sample->pc && kept->lr == sample->lr &&
           kept->generation == sample->generation && kept->vbar == sample->vbar &&
           kept->contextidr == sample->contextidr && kept->domid == sample->domid &&
           kept->vcpu == sample->vcpu && kept->mode == sample->mode &&
           kept->depth == sample->depth &&
           (!kept->depth ||
            !memcmp(slot->frames, sample_stack(sample), kept->depth * sizeof(*slot->frames)));
}

static inline void recent_keep(const struct recent *recent, struct recent_sample *slot,
                               const struct xen_hpmu_sample *sample, int stack)
{
    slot->era = recent->era;
    slot->stack = stack;
    slot->sample = *sample;
    memcpy(slot->frames, sample_stack(sample), sample->depth * sizeof(*slot->frames));
}

static inline void recent_forget(struct recent *recent)
{
    recent->era++;
}
