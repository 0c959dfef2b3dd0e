// SPDX-License-Identifier: MIT
// What the parts of `stat` share.
#pragma once

#include "collector/events.h"
#include "ctl/document.h"

#define STAT_MAX_EVENTS 64

// One item of -e.
struct wanted_event {
    char label[EVENT_NAME_BYTES]; // as the user wrote it, with no mode
    char name[EVENT_NAME_BYTES];  // as the daemon would
    enum mode mode;
    long code; // if it was given as a number, and else -1
};

struct stat_events {
    size_t count; // 0 stands for all that are being counted
    struct wanted_event wanted[STAT_MAX_EVENTS];
};

// One line of a report.
struct stat_row {
    char label[EVENT_NAME_BYTES + sizeof(":u")];
    const json_t *count; // an entry of a CoreUsage's `events`, or NULL
    bool supported;
};

enum stat_format {
    STAT_TEXT,
    STAT_CSV,
    STAT_JSON,
};

struct stat_printer {
    FILE *out;
    enum stat_format format;
    bool cpus;     // and not domains
    bool repeated; // there is a report for each interval
    const struct stat_events *events;
    const json_t *offer; // from /api/v1/events
    double elapsed_s;    // to the end of the report
    bool started;
};

// Adds a list that has commas between its items.
int stat_events_add(struct stat_events *, const char *list, struct error *);
// Resolves aliases, and refuses a name that is no event.
int stat_events_identify(struct stat_events *, const json_t *offer, struct error *);
// Says how to count each wanted event that could be counted and is not.
void stat_events_advise(const struct stat_events *, const json_t *offer);

// Returns how many rows it wrote. `core` is the offer's entry for the kind of core that `usage` is
// about; `usage` is NULL for an owner that has no counts.
size_t stat_rows(const struct stat_events *, const json_t *core, const json_t *usage,
                 struct stat_row *rows, size_t max_rows);
// The row of the first event that a formula names, or `nr_rows` if it has none.
size_t stat_row_of_formula(const char *formula, const json_t *core, const struct stat_row *rows,
                           size_t nr_rows);

int stat_print(struct stat_printer *, const json_t *report);
