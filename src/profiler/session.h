// SPDX-License-Identifier: MIT
// One recording on Xen, from choosing the counters to writing the file.
#pragma once

#include "profiler/recorder.h"

struct session_request {
    const char *event;     // with no mode, both the guest and Xen are sampled
    uint32_t period;       // 0: follow `frequency_hz`
    uint32_t frequency_hz; // of a busy CPU
    bool stacks;
    const char *const *domains; // names or domids; none means all
    size_t nr_domains;
    struct xen_hpmu_cpus excluded;
};

struct session_status {
    uint64_t elapsed_ns;
    uint64_t samples;
    uint64_t lost;
    uint64_t throttled_ns;
    unsigned int nr_cpus; // that are sampling
    uint64_t drain_ns;    // the time until the next drain is due
};

struct session;

// What the request points to must outlive the session.
int session_start(const struct session_request *, struct session **, struct error *);
int session_drain(struct session *, struct error *);
const struct session_status *session_status(const struct session *);
// Stops sampling, and writes what has been drained.
int session_save(struct session *, const char *path, struct error *);
void session_free(struct session *);
DEFINE_CLEANUP(struct session *, session_free)
