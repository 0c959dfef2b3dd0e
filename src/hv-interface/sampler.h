// SPDX-License-Identifier: MIT
// A sampling session in Xen. There is one at a time, and it ends by itself unless it is drained
// within XEN_HPMU_LEASE_MS.
#pragma once

#include "hv-interface/hv.h"

#include <hpmu-sample.h>

#define SAMPLER_BUILD_ID_MAX_BYTES 64

// One drain of every CPU. Its times are on this domain's CLOCK_MONOTONIC_RAW.
struct sample_batch {
    const void *data; // whole, valid samples, each followed by its stack
    size_t size_bytes;
    uint64_t complete_ns;     // no later batch has a sample from before this
    uint64_t clock_offset_ns; // to be added to a sample's time
    uint16_t own_domid;
    // Since the session began:
    uint64_t lost;
    uint64_t throttled_ns;
};

static inline const uint64_t *sample_stack(const struct xen_hpmu_sample *sample)
{
    return (const uint64_t *)(sample + 1);
}

// Start from NULL, and go on until it returns that.
static inline const struct xen_hpmu_sample *sample_next(const struct sample_batch *batch,
                                                        const struct xen_hpmu_sample *sample)
{
    const void *next = sample ? sample_stack(sample) + sample->depth : batch->data;

    return (size_t)((const char *)next - (const char *)batch->data) < batch->size_bytes ? next
                                                                                        : NULL;
}

struct sampler;

int sampler_start(const struct xen_hpmu_sampling *, uint32_t period, struct sampler **,
                  struct error *);
// The batch is valid until the next call. `period` applies from now on.
int sampler_drain(struct sampler *, uint32_t period, struct sample_batch *, struct error *);
// Ends the session, and discards what was not drained.
void sampler_stop(struct sampler *);
DEFINE_CLEANUP(struct sampler *, sampler_stop)

// How many CPUs were sampling at the start or the last drain.
unsigned int sampler_nr_cpus(const struct sampler *);
// Returns the length of the running Xen's build ID, which is 0 if it has none or hides it.
size_t sampler_build_id(const struct sampler *, uint8_t id[SAMPLER_BUILD_ID_MAX_BYTES]);
