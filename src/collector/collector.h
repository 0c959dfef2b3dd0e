// SPDX-License-Identifier: MIT
// Turns the hypervisor's raw records into snapshots. It keeps the totals, which never fall and
// outlive changes of plan, and the recent history that ratios are computed from.
#pragma once

#include "collector/snapshot.h"

struct collector;

struct collector_settings {
    uint64_t interval_ns;
    uint64_t window_ns;
    bool per_vcpu;
};

// Borrows `hv`, which must outlive it.
int collector_new(struct hv *, struct collector **);
void collector_free(struct collector *);
DEFINE_CLEANUP(struct collector *, collector_free)

// Describes the host, plans the request for it, logs the plan's new notes and starts counting.
// When called again, a series that stays keeps its total and loses no counts. On failure,
// whatever was being counted carries on. The request need not outlive the call.
int collector_apply(struct collector *, const struct plan_request *,
                    const struct collector_settings *, uint64_t now_ns, struct error *);

// Reads the hypervisor. The snapshot is the collector's, and valid until its next call. A failure
// changes no total. Logs changes of the PMU's status, and resumes counting when that is possible.
int collector_collect(struct collector *, uint64_t now_ns, const struct snapshot **,
                      struct error *);

// A measurement covers the time from the latest collection before its start, to the latest one
// before each report. Free measurements before their collector.
struct measurement;

int measurement_start(struct collector *, struct measurement **);
// The snapshot is valid until the collector's next call. -ESTALE if the plan has changed since,
// and -EOVERFLOW if more domains have been destroyed than can be remembered.
int measurement_report(struct measurement *, const struct snapshot **);
void measurement_free(struct measurement *);
