// SPDX-License-Identifier: MIT
// What one or more tracks did since their marks. Each is scaled by its own coverage before they
// are added up, so that a vCPU weighs as much as it ran and not as much as it was counted.
#pragma once

#include "collector/track.h"

struct tally_share {
    uint64_t counted_ns; // in the share's rows
    uint64_t known_ns;   // all running time of the tracks that spent enough of it in those rows
    double factor;       // scratch
    float coverage;      // likewise
};

struct tally_core {
    uint64_t ns;    // running time on this core; until there is some, the next two are stale
    double *counts; // for each term, scaled to the whole running time
    struct tally_share *shares;
    uint64_t *totals; // for each series; stale unless the core is in `cores`
};

struct tally {
    const struct layout *layout;
    uint8_t cores;                 // bit n: there are totals for core n
    bool from_mark;                // the totals too are since the marks
    uint64_t totals[READING_ROWS]; // of times and switches
    uint64_t spans[READING_ROWS];  // the same, since the marks
    uint64_t counted_ns;           // since the marks, on all cores
    uint64_t stale_ns;             // running time of tracks whose rows lag too far behind it
    struct tally_core by_core[XEN_HPMU_MAX_CLASSES];
};

// NULL if memory is short. Release it with free().
struct tally *tally_new(const struct layout *);
void tally_clear(struct tally *);

// The time since a mark that a track's rows and its uncounted time account for.
uint64_t tally_accounted_ns(const struct layout *, const struct track *, const uint64_t *mark);

// Makes this the tally of one track. It was really running for `awake_ns` since the mark, which
// its rows may not show yet. Totals are the track's own, or with `from_mark` those since the mark.
void tally_set(struct tally *, const struct track *, const uint64_t *mark, uint64_t awake_ns,
               bool from_mark);
void tally_add(struct tally *, const struct tally *other);

// Whether it is certain that nothing ran on this core.
bool tally_idle(const struct tally *, unsigned int core);

// Fills in the indexed core's block, and uses up its counts. `seconds` can be NaN. For a core
// that is idle, `metrics` and `coverage` can be NULL.
void tally_finish(struct tally *, unsigned int index, double seconds, struct snapshot_count *,
                  double *metrics, float *coverage);
