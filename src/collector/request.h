// SPDX-License-Identifier: MIT
// What the user asked to count, whatever the host. The configuration's reader fills it in, with
// names as they were written, and then calls plan_request_finish().
#pragma once

#include "base/position.h"
#include "collector/builtin.h"
#include "collector/events.h"

#define REQUEST_MAX_GROUPS 64
#define REQUEST_MAX_METRICS 64
#define REQUEST_MAX_LIST 32 // events that are pinned, or in one group

// One mention of an event.
struct event_use {
    struct event event;
    enum mode mode;
    struct position at;
};

struct event_list {
    size_t count;
    struct event_use *uses;
    struct position at;
};

struct request_group {
    const char *name;
    bool builtin; // then it has no events of its own, only its metrics'
    struct event_list events;
};

struct request_metric {
    const char *name;
    const char *help;
    const char *formula;
    struct event_list inputs; // in the formula's order
};

struct plan_request {
    struct arena arena;   // holds all that the rest points to
    unsigned int nr_refs; // holders other than the first
    bool pinned_given;
    bool groups_given;
    struct event_list pinned;
    size_t nr_groups;
    struct request_group groups[REQUEST_MAX_GROUPS];
    size_t nr_metrics;
    struct request_metric metrics[REQUEST_MAX_METRICS];
    struct xen_hpmu_cpus quiet;
    struct xen_hpmu_cpus excluded;
};

// Start from calloc().
void plan_request_free(struct plan_request *);
DEFINE_CLEANUP(struct plan_request *, plan_request_free)

// Keeps a finished request until one more plan_request_free().
struct plan_request *plan_request_ref(const struct plan_request *);

// Supplies the defaults, gives each name its one meaning, and checks that no modes overlap.
int plan_request_finish(struct plan_request *, struct error *);

// Whether the event is counted as a user and a kernel series, which then stand for the whole.
bool plan_request_splits(const struct plan_request *, const char *name);

// The code that the user gave this name; NULL if there is none.
const struct event_use *plan_request_coded(const struct plan_request *, const char *name);
