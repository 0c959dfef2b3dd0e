// SPDX-License-Identifier: MIT
// Answers requests from the latest snapshot, or by way of a measurement.
#pragma once

#include "exporter/health.h"
#include "exporter/measure.h"
#include "exporter/query.h"

#define ROUTES_CACHED_DOCUMENTS 8
// Text that nobody has asked for in this time is freed, so it takes no memory between scrapes.
#define ROUTES_KEEP_NS (1500 * NS_PER_MS)
#define ROUTES_MEASURE_TIMEOUT_NS (10 * NS_PER_S)

struct routes_ops {
    // The snapshot stays valid until the next call.
    int (*look)(void *context, struct view *);
    // The answer comes through routes_measured().
    int (*measure)(void *context, const struct measure_request *);
    // A request that routes_handle() left without a reply now has one.
    void (*replied)(struct request *);
};

// Zeroed, but for `ops` and `context`, it is ready. It lasts as long as the process.
struct routes {
    const struct routes_ops *ops;
    void *context;
    struct view view;

    struct cached_page {
        struct page *page;
        uint64_t version; // of its snapshot; 0 if it holds nothing
        uint64_t expires_ns;
        struct buffer key;
    } metrics[2], documents[ROUTES_CACHED_DOCUMENTS]; // the scrape plain, then deflated
    unsigned int next_document;
    size_t scrape_bytes; // of the latest, which the next will resemble

    struct waiting_request {
        struct request *request; // NULL if the entry is free
        struct query query;
        struct measure_request asked;
        uint64_t deadline_ns;
    } waiting[MEASURE_MAX_WAITING];
    uint64_t last_tag;
};

void routes_handle(struct routes *, struct request *);

// `snapshot` comes with a report or a lap; NULL if it was lost.
void routes_measured(struct routes *, const struct measure_answer *, const struct snapshot *);

// Frees unused text, and gives up on measurements that took too long.
// Returns when to call again, or UINT64_MAX.
uint64_t routes_expire(struct routes *, uint64_t now_ns);

// For the files that hold handlers. `rest` is what follows a route's prefix in the path.
typedef void route_handler(struct routes *, struct request *, const char *rest);
route_handler route_measurements;
route_handler route_measurement;
route_handler route_web;
uint64_t routes_expire_waiting(struct routes *, uint64_t now_ns);

// These reply with an error, and return false, if there is no such thing.
bool routes_look(struct routes *, struct request *);
bool routes_find_domain(struct request *, const struct snapshot *, const struct query *);
bool routes_parse_query(struct request *, unsigned int keys, struct query *);
