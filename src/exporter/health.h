// SPDX-License-Identifier: MIT
// What the daemon knows about itself, as opposed to the host.
#pragma once

#include "base/clock.h"
#include "collector/snapshot.h"

// A snapshot is stale once it is older than this many intervals, plus the grace.
#define STALE_INTERVALS 3
#define STALE_GRACE_NS (2 * NS_PER_S)

// Of the Debian package xenpmud-hypervisor.
struct package_state {
    bool installed;
    bool outdated;        // a newer Debian Xen is installed
    bool reboot_required; // another version of the package is running
};

// Plain data that the privileged process publishes. To export one more fact, add it here, set it in
// daemon/service.c, and write it in prometheus-health.c and api-host.c.
struct health {
    uint64_t started_unix_ns;
    uint64_t interval_ns;
    uint64_t collections; // failed ones included
    uint64_t collection_errors;
    uint64_t collection_ns;
    uint64_t reloads; // failed ones included
    uint64_t reload_errors;
    uint64_t http_restarts;
    uint64_t past_http_cpu_ns;     // used by HTTP processes that have ended
    struct error collection_error; // of the latest one; empty if it succeeded
    struct error reload_error;     // likewise
    struct package_state package;
};

// Everything that an answer is made from.
struct view {
    const struct snapshot *snapshot; // NULL before the first collection
    uint64_t version;                // changes with the snapshot
    uint64_t age_ns;
    struct health health;
};

static inline bool view_is_stale(const struct view *view)
{
    return !view->snapshot ||
           view->age_ns > STALE_INTERVALS * view->health.interval_ns + STALE_GRACE_NS;
}

static inline bool view_is_up(const struct view *view)
{
    return !view_is_stale(view) && !view->health.collection_error.text[0];
}

static inline bool pmu_is_available(const struct snapshot *snapshot)
{
    return snapshot->status == HV_OK && !snapshot->stalled;
}

// "ok", or why the PMU is not available.
static inline const char *pmu_status_name(const struct snapshot *snapshot)
{
    if (snapshot->status == HV_OK && snapshot->stalled)
        return "stalled";
    return hv_status_name(snapshot->status);
}
