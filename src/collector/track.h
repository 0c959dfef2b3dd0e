// SPDX-License-Identifier: MIT
// What is known of one vCPU or CPU: its latest reading, its readings at the steps of the history,
// and a total for each series, exact or estimated.
#pragma once

#include "base/clock.h"
#include "collector/history.h"
#include "collector/layout.h"
#include "collector/snapshot.h"

// Running time that a series missed is made up for later, but no more of it than this: what a
// guest does now says little of the hours that it spent on a quiet CPU.
#define TRACK_MAX_CARRY_NS (60 * NS_PER_S)

struct total {
    uint64_t count;  // SNAPSHOT_ABSENT until the series has run
    double carry_ns; // running time that it missed, and that is not in `count` yet
};

struct track {
    struct track *next;
    uint64_t serial; // no two tracks ever share one
    uint32_t id;
    bool online;
    uint8_t cores;       // bit n: it has counts on core n
    uint8_t cycle_cores; // bit n: guest cycles are among them
    uint64_t updated_ns;
    uint64_t earlier_switches; // these two precede the collector, and are left out of its totals
    uint64_t earlier_uncounted_ns;
    uint64_t marked_step[HISTORY_STEPS];
    struct total *totals;
    uint64_t reading[]; // then one for each step, then the totals
};

// The running time and the pinned counts that a set of tracks took in, by core and slot.
struct intake {
    uint64_t ns[XEN_HPMU_MAX_CLASSES];
    uint64_t counts[XEN_HPMU_MAX_CLASSES][XEN_HPMU_MAX_SLOTS];
};

// NULL if memory is short. Release it with free().
struct track *track_new(const struct layout *);

// Takes in a record. `step` is the history's latest.
void track_update(struct track *, const struct layout *, const struct xen_hpmu_record *,
                  uint64_t step, struct intake *);

// The reading as it was at a step: the track's own `reading` if nothing has changed since.
const uint64_t *track_mark(const struct track *, const struct layout *, uint64_t step,
                           uint64_t latest_step);

// Adds another track's totals and times to this one's.
void track_absorb(struct track *, const struct layout *, const struct track *other);

// How tracks pass from one layout to the next.
struct track_move {
    const struct layout *from;
    const struct layout *to;
    bool same_epoch; // the rows carry on, rather than start from zero
    int cores[XEN_HPMU_MAX_CLASSES];
    int totals[XEN_HPMU_MAX_CLASSES * PLAN_MAX_SERIES];
};

void track_move_init(struct track_move *, const struct layout *from, const struct layout *to,
                     bool same_epoch);
// Fills in a new track from an old one, all but its history and its `next`.
void track_move(struct track *, const struct track *old, const struct track_move *);

static inline size_t track_count(const struct track *list)
{
    size_t count = 0;

    for (; list; list = list->next)
        count++;
    return count;
}

static inline void total_add(uint64_t *total, uint64_t count)
{
    if (count != SNAPSHOT_ABSENT)
        *total = *total == SNAPSHOT_ABSENT ? count : *total + count;
}
