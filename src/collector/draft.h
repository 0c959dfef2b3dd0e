// SPDX-License-Identifier: MIT
// One core's plan while it is being decided: which series are counted, which are pinned, which
// share a turn, and what had to be left out. plan.c turns it into slots and rows.
#pragma once

#include "collector/pack.h"
#include "collector/request.h"

#define DRAFT_MAX_METRICS 96
#define DRAFT_MAX_NOTES 64 // further ones are only counted
#define DRAFT_NOTE_BYTES 256

// A metric that the plan lists: exactly one of the two is set.
struct wanted_metric {
    const struct builtin_metric *builtin;
    const struct request_metric *user;
};

struct draft_series {
    char event[EVENT_NAME_BYTES];
    const char *help;
    uint16_t code;
    enum mode mode;
    uint8_t pinned_slot; // or PLAN_NO_SLOT
};

struct draft {
    // Set by the caller.
    const struct plan_request *request;
    struct event_target target;
    const char *core;
    struct arena *arena; // for the compiled formulas
    size_t nr_metrics;
    const struct wanted_metric *metrics;

    unsigned int nr_series;
    struct draft_series series[PACK_MAX_SERIES];
    unsigned int nr_pinned_counters; // they are slots 1 and up
    bool cycle_slot_taken;
    struct packing packing;
    struct plan_formula formulas[DRAFT_MAX_METRICS]; // all but their rows
    struct series_set members[REQUEST_MAX_GROUPS];
    unsigned int nr_dropped;  // metrics that found no room
    unsigned int nr_spanning; // metrics whose events do not fit in one turn
    unsigned int nr_notes;
    char notes[DRAFT_MAX_NOTES][DRAFT_NOTE_BYTES];
};

// Fills in a draft that is all zeroes below the caller's part.
int draft_make(struct draft *, struct error *);

// Whether the core could compute any metric of a built-in group. Negative errno on failure.
int draft_could_count(struct draft *, const struct builtin_group *, struct error *);
