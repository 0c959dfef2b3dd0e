// SPDX-License-Identifier: MIT
// The moments at which the window can begin. They are a fixed number of steps, whatever the window
// and the interval are; each track keeps its own reading for each step.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define HISTORY_STEPS 10

// All zeroes is an empty history.
struct history {
    uint64_t latest; // steps are numbered from 1
    unsigned int nr_steps;
    bool roughly_timed; // it has one step, read some time after the clock was
    uint64_t due_ns;
    uint64_t step_ns[HISTORY_STEPS];
};

struct window {
    uint64_t step; // where it begins; past the latest step if it is empty
    uint64_t since_ns;
    bool timed; // its length is known well enough to divide by
};

// Forgets every step.
void history_clear(struct history *);

// Begins anew with the readings that were taken while a plan was applied.
void history_restart(struct history *, uint64_t now_ns);

// The window for a collection, which becomes a step if one is due.
struct window history_advance(struct history *, uint64_t now_ns, uint64_t interval_ns,
                              uint64_t window_ns);
