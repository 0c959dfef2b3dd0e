// SPDX-License-Identifier: MIT
// The query parameters of the JSON API, and the ways of naming a domain.
#pragma once

#include "collector/snapshot.h"
#include "exporter/request.h"

enum query_key {
    QUERY_DETAIL = 1 << 0,
    QUERY_METRICS = 1 << 1,
    QUERY_DOMAIN = 1 << 2,
    QUERY_BY = 1 << 3,
    QUERY_LIFETIME = 1 << 4,
};

// Each includes those before it.
enum detail {
    DETAIL_METRICS,
    DETAIL_EVENTS,
    DETAIL_VCPUS,
};

enum domain_key {
    BY_FORM, // digits are a domid, a UUID is one, and anything else is a name
    BY_DOMID,
    BY_NAME,
    BY_UUID,
};

// The strings are the request's.
struct query {
    enum detail detail;
    const char *metrics; // names between commas; NULL for all
    const char *domain;  // NULL for all
    enum domain_key by;
    uint32_t lifetime_s;
};

// Overwrites the defaults in `query`. `keys` are those that the route takes.
int query_parse(const struct request *, unsigned int keys, struct query *, struct error *);

bool query_wants_metric(const struct query *, const char *name);
bool query_wants_domain(const struct query *, const struct snapshot *,
                        const struct snapshot_domain *);
