// SPDX-License-Identifier: MIT
// A plan says which event is on which counter in which turn, for each kind of core in one host,
// and which of those counts each metric needs. It is immutable, and owns all that it points to.
#pragma once

#include <stdio.h>

#include "collector/formula.h"
#include "hv-interface/hv.h"

#define PLAN_MAX_SERIES (XEN_HPMU_MAX_TURNS * XEN_HPMU_MAX_SLOTS)
#define PLAN_NO_SLOT 0xff
#define PLAN_GENERIC_CORE "generic"

enum mode {
    MODE_GUEST, // user plus kernel
    MODE_USER,
    MODE_KERNEL,
    MODE_HYPERVISOR,
    MODE_COUNT,
};

// "guest", "user", "kernel" or "hypervisor".
const char *mode_name(enum mode);

// One exported counter. Across plans, it is the same counter if event, code and mode all match.
struct plan_series {
    const char *event; // Arm's name in lower case, or the user's
    const char *help;
    uint16_t code;
    enum mode mode;
    bool pinned;
    uint32_t rows;                   // bit r: counted in row r; a pinned series is in every row
    uint8_t slot[XEN_HPMU_MAX_ROWS]; // where, or PLAN_NO_SLOT
};

// An operand of a formula: one series, or the sum of a user and a kernel series.
struct plan_input {
    unsigned int nr_series;
    uint16_t series[2];
};

struct plan_formula {
    const struct formula *formula; // NULL: this core cannot compute the metric
    const char *text;
    // The rows in which all inputs are counted together. 0 if there is none, and each input must
    // be scaled from its own rows.
    uint32_t rows;
    unsigned int nr_inputs;
    struct plan_input inputs[FORMULA_MAX_INPUTS];
};

// A group's coverage is the least among its series.
struct plan_members {
    unsigned int nr_series; // 0: this core does not count the group
    const uint16_t *series;
};

// An event or built-in group that the core could count, whether or not this plan does.
struct plan_offer {
    const char *name;
    const char *help;
    bool is_group;
    uint16_t code; // of an event
};

struct plan_core {
    const char *name; // "cortex-a72"; no two cores of a plan share one
    unsigned int nr_series;
    const struct plan_series *series;
    int cycles_series;                   // a pinned count of the guest's cycles, or -1
    const struct plan_formula *formulas; // one for each of the plan's metrics
    const struct plan_members *members;  // one for each of the plan's groups
    unsigned int nr_offers;
    const struct plan_offer *offers;
};

struct plan_metric {
    const char *name;
    const char *help;
};

struct plan {
    struct xen_hpmu_config config;
    unsigned int nr_cores; // the host's classes, in their order
    struct plan_core cores[XEN_HPMU_MAX_CLASSES];
    unsigned int nr_metrics;
    const struct plan_metric *metrics;
    unsigned int nr_groups;
    const char *const *groups;
    unsigned int nr_notes; // what was asked for and is absent on this host, to be logged once
    const char *const *notes;
};

// What the user asked for: pinned events, groups, metrics, and quiet and excluded CPUs.
struct plan_request;

const struct xen_hpmu_cpus *plan_request_excluded(const struct plan_request *);

// With a NULL host, plans for a generic core with six counters. The plan does not refer to the
// request. Errors read "file:line:column: what is wrong".
int plan_make(const struct plan_request *, const struct hv_host *, struct plan **, struct error *);
void plan_free(struct plan *);
DEFINE_CLEANUP(struct plan *, plan_free)

// The counters' turns, the expected coverage, the metrics and the notes, for a person to read.
void plan_print(const struct plan *, FILE *);
