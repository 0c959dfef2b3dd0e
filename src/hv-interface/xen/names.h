// SPDX-License-Identifier: MIT
// Domains' names, from xenstore. A thread does all the talking, so that a xenstored which is absent
// or hung holds up nobody, and watches keep the names fresh at no cost to a collection.
#pragma once

#include "hv-interface/hv.h"

// How long a new domain's name is awaited from a xenstored that gives no sign of life. It is not
// awaited again until xenstored has answered something.
#define NAMES_PATIENCE_NS (500 * NS_PER_MS)
// How long names are awaited in all, from one that is merely slow.
#define NAMES_MAX_WAIT_NS (5 * NS_PER_S)
// How long a nameless domain that has never run is taken to be under construction.
#define NAMES_BUILD_NS (5 * NS_PER_S)

struct names;

int names_new(struct names **);
void names_free(struct names *);

struct names_query {
    struct hv_domain *domains;   // every domain, by rising domid
    const uint64_t *generations; // of each; 0 if it is not known
    size_t count;
    bool store_domain; // xenstored runs in a domain of its own
};

// Fills in the names, which stay valid until the next call, and drops from the query's domains
// those that are under construction. A domain keeps its last name if the node is removed.
int names_resolve(struct names *, struct names_query *);
