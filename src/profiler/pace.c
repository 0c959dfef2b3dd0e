// SPDX-License-Identifier: MIT
// All CPUs share one period, so it follows the busiest. It rises at once and falls slowly: were a
// lull to shorten it, the next burst of work would be throttled, and so be missing from the
// profile.
#include "profiler/pace.h"

#include <string.h>

#define INSTRUCTIONS_EVENT 0x08
// First guesses, in events a second: of cycles or instructions, and of anything else.
#define FREQUENT_RATE 1000000000U
#define OTHER_RATE 10000000U
// A rate is judged from the time in which this many samples came or should have.
#define WINDOW_SAMPLES 32
#define FALL_DIVISOR 8

static uint32_t bounded(double period, uint32_t least)
{
    return (uint32_t)MIN(MAX(period, least), XEN_HPMU_MAX_PERIOD);
}

void pace_fix_period(struct pace *pace, uint32_t period)
{
    *pace = (struct pace){.period = period, .drain_ns = PACE_MIN_DRAIN_NS};
}

void pace_fix_frequency(struct pace *pace, uint32_t frequency_hz, uint16_t event)
{
    bool frequent = event == XEN_HPMU_CYCLE_EVENT || event == INSTRUCTIONS_EVENT;
    double rate = frequent ? FREQUENT_RATE : OTHER_RATE;

    pace_fix_period(pace, bounded(rate / frequency_hz, XEN_HPMU_MIN_PERIOD));
    pace->frequency_hz = frequency_hz;
    // Few cycles mean that a CPU sleeps a lot, and not that it is slow while it runs.
    pace->least_period = event == XEN_HPMU_CYCLE_EVENT ? pace->period : XEN_HPMU_MIN_PERIOD;
}

static void adapt_period(struct pace *pace)
{
    double expected = (double)pace->window_ns / NS_PER_S * pace->frequency_hz;

    if (expected < WINDOW_SAMPLES && pace->most_events < (uint64_t)WINDOW_SAMPLES * pace->period)
        return;

    double fitting = (double)pace->most_events / expected;
    uint32_t fallen = pace->period - pace->period / FALL_DIVISOR;

    pace->period = bounded(MAX(fitting, fallen), pace->least_period);
    pace->window_ns = pace->most_events = 0;
    memset(pace->events, 0, sizeof(pace->events));
}

void pace_update(struct pace *pace, const struct sample_batch *batch, uint64_t elapsed_ns)
{
    uint64_t most_bytes = 1, bytes = 0;
    uint16_t cpu = 0;

    // A CPU's samples lie together.
    for (const struct xen_hpmu_sample *sample = NULL; (sample = sample_next(batch, sample));) {
        bytes = (sample->cpu == cpu ? bytes : 0) + sizeof(*sample) +
                sample->depth * sizeof(*sample_stack(sample));
        cpu = sample->cpu % XEN_HPMU_MAX_CPUS;
        pace->events[cpu] += sample->period;
        pace->most_events = MAX(pace->most_events, pace->events[cpu]);
        most_bytes = MAX(most_bytes, bytes);
    }

    // Soon enough to find a ring no more than a quarter full.
    uint64_t quarter_ns = elapsed_ns * (XEN_HPMU_RING_BYTES / 4) / most_bytes;

    pace->drain_ns = MIN(MAX(quarter_ns, PACE_MIN_DRAIN_NS), PACE_MAX_DRAIN_NS);
    pace->window_ns += MAX(elapsed_ns, 1);
    if (pace->frequency_hz)
        adapt_period(pace);
}
