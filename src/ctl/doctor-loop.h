// SPDX-License-Identifier: MIT
// Runs a loop of known length in dom0, and judges what the daemon counted meanwhile.
#pragma once

#include "ctl/client.h"

#define LOOP_INSTRUCTIONS 1e9
// Other work can only add to the count, so a shortfall is forgiven only as far as the architecture
// lets a counter be inexact. The excess is for interrupts, the daemon and this program.
#define LOOP_SHORTFALL 0.001
#define LOOP_EXCESS 0.02
// Nothing retires instructions this many times faster than the loop: it runs at one or two a cycle.
#define LOOP_MAX_SPEEDUP 8
#define LOOP_MIN_CLOCK_HZ 5e7
#define LOOP_MAX_CLOCK_HZ 7e9

// Of the one vCPU that ran the loop. A count is NAN unless it is exact.
struct loop_sample {
    double instructions;
    double cycles;
    double running_s;
    double uncounted_s;
    double loop_s; // what the loop would have taken undisturbed
};

enum loop_verdict {
    LOOP_AGREES,
    LOOP_DISTURBED, // too many, which other work explains
    LOOP_UNCOUNTED,
    LOOP_NO_INSTRUCTIONS,
    LOOP_TOO_FEW,
    LOOP_TOO_MANY,
    LOOP_BAD_CLOCK,
};

enum loop_verdict loop_judge(const struct loop_sample *);

// Whether this process is in dom0 of an Arm64 Xen.
bool loop_can_run(void);

// Binds this process to the vCPU. Adds to the object `cores` a member for each kind of core that
// ran a good part of the loop.
int loop_measure(struct client *, int vcpu, struct loop_sample *, json_t *cores, struct error *);
