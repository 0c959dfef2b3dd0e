// SPDX-License-Identifier: MIT
// The collector's state, shared by the files that collect, measure and write snapshots.
#pragma once

#include "collector/collector.h"
#include "collector/roster.h"
#include "collector/snapshot-buffer.h"
#include "collector/tally.h"

// One plan in force, with all that was made for it.
struct regime {
    struct hv_host host;
    struct layout *layout;
    struct tally *part; // scratch, for one track
    struct tally *sum;  // and for several
    uint64_t epoch;     // 0 without the driver
};

struct collector {
    struct hv *hv;
    struct plan_request *request;
    struct collector_settings settings;

    struct regime *regime;
    // The hypervisor counts for this one already, and the last of `regime` has yet to be read.
    struct regime *successor;
    uint64_t nr_moves; // how often the roster has moved to another layout

    struct roster roster;
    struct history history;
    enum hv_status status;
    bool halted;
    bool displaced; // another program has configured the counters

    // For each core: the guests' cycles, and their running time when those last grew.
    uint64_t cycles[XEN_HPMU_MAX_CLASSES];
    uint64_t cycles_grew_ns[XEN_HPMU_MAX_CLASSES];
    bool stalled;

    struct xen_hpmu_record *imitations; // without the driver
    size_t max_imitations;
    size_t nr_measurements;
    struct snapshot_buffer buffer;
};

// What a snapshot covers: the window, or a measurement.
struct view {
    const struct domain *const *domains;
    size_t nr_domains;
    struct window window;
    // Both are NULL for the window.
    const struct measurement *measurement;
    const struct track *departed;
};

// A track's reading at the start of the measurement.
const uint64_t *measurement_mark(const struct measurement *, const struct track *);

// -ENOMEM, or -E2BIG past SNAPSHOT_MAX_BYTES.
int snapshot_write(struct collector *, const struct view *, const struct snapshot **);
