// SPDX-License-Identifier: MIT
// Builds a profile from Xen's samples: says whose each is, and in which image its addresses lie.
#pragma once

#include "hv-interface/sampler.h"
#include "profiler/profile.h"
#include "profiler/tasks.h"

struct recorder_request {
    struct hv *hv; // names the domains
    const char *event;
    bool stacks;
    const char *const *domains; // names or domids; none means all
    size_t nr_domains;
};

struct recorder;

// What the request points to must outlive the recorder.
int recorder_new(const struct recorder_request *, struct recorder **, struct error *);
void recorder_free(struct recorder *);
DEFINE_CLEANUP(struct recorder *, recorder_free)

// Post this domain's task events here before adding the samples that follow them.
struct tasks *recorder_tasks(struct recorder *);

// Only memory can fail it.
int recorder_add(struct recorder *, const struct sample_batch *);
uint64_t recorder_nr_samples(const struct recorder *);

// Adds the symbols of Xen and of this domain, and warns of those that it cannot find. The profile
// stays the recorder's, and no more samples can be added. NULL if memory runs out.
struct profile *recorder_finish(struct recorder *, const char *xen_build_id);
