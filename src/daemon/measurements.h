// SPDX-License-Identifier: MIT
// The open measurements, and the requests that wait for a collection. The limits are enforced here,
// in the privileged process, which does not trust whoever asks.
#pragma once

#include "collector/collector.h"
#include "exporter/measure.h"

// On top of the longest tick, for the timer's own latency.
#define MEASUREMENTS_MARGIN_NS (2 * NS_PER_MS)
// Requests that come close together share one collection.
#define MEASUREMENTS_SPACING_NS (10 * NS_PER_MS)

// Zeroed, but for the first three, it is ready.
struct measurements {
    struct collector *collector;
    // `report` is NULL unless one was asked for and made. Fails if the answer was not sent.
    int (*answer)(void *context, const struct measure_answer *, const struct snapshot *report);
    void *context;

    struct open_measurement {
        struct measurement *measurement; // NULL if the entry is free
        uint8_t id[16];
        uint32_t lifetime_s;
        uint64_t expires_ns;
    } open[MEASURE_MAX_OPEN];

    struct queued_request {
        struct measure_request request;
        uint64_t due_ns;
    } queue[MEASURE_MAX_WAITING];
    unsigned int nr_queued;

    uint64_t collected_ns;
    uint64_t paid_until_ns; // each request moves it on by its share of a second
};

// Answers at once, or queues the request until the hypervisor's counts have caught up with now.
void measurements_ask(struct measurements *, const struct measure_request *, uint32_t tick_ns,
                      uint64_t now_ns);

// When a queued request needs a collection, or UINT64_MAX.
uint64_t measurements_due_ns(const struct measurements *);

// After every collection, with its result and the time at which it began.
void measurements_collected(struct measurements *, int result, uint64_t began_ns);

// For when the one who asked has gone. The measurements stay open.
void measurements_drop_requests(struct measurements *);

void measurements_release(struct measurements *);
