// SPDX-License-Identifier: MIT
// The owners of counts: domains with their vCPUs, CPUs, the idle loops, and the departed. It
// matches the hypervisor's records and its list of domains to them.
#pragma once

#include "collector/track.h"

// A longer name is cut, at a character's edge.
#define ROSTER_MAX_NAME_BYTES 1024

// How many destroyed domains are remembered for the measurements that saw them alive.
#define ROSTER_MAX_GRAVES 2048

struct domain {
    struct domain *next;
    uint64_t generation;
    uint64_t born_ns; // the latest update at which it did not exist yet
    uint64_t seen;    // the number of the latest update whose records had it
    bool listed;      // the latest list has it too
    bool ever_listed;
    struct hv_domain about; // its name is valid UTF-8, and never NULL
    size_t name_bytes;      // with the terminator
    char *given_name;
    char default_name[sizeof("Domain-65535")];
    struct track *tracks; // by rising vCPU number; none for a vCPU that has always been offline
};

// All zeroes is an empty roster.
struct roster {
    struct domain *domains; // by rising domid
    struct track *cpus;
    struct track *idles;
    struct track *departed;
    uint64_t nr_updates;
    uint64_t updated_ns;
    uint64_t nr_serials;

    // What came in during this epoch, for each kind of record, and the pinned counts among it that
    // domains took with them before they could be read.
    struct intake intakes[XEN_HPMU_RECORD_vcpu + 1];
    struct intake unseen;

    const struct domain **listed; // by rising domid
    size_t nr_listed;
    size_t max_listed;

    bool keep_graves;
    struct domain *graves; // oldest first
    struct domain *last_grave;
    size_t nr_graves;
    uint64_t forgotten; // `seen` of the latest domain for which there was no room among them
};

// Frees what it holds.
void roster_clear(struct roster *);
void roster_clear_graves(struct roster *);

// Those of the living domains, the CPUs and the idle loops.
size_t roster_count_tracks(const struct roster *);

// Passes every total on to another layout; `from` is NULL at first. On failure nothing changes.
int roster_move(struct roster *, const struct layout *from, const struct layout *to,
                bool same_epoch);

// Takes in one read. On failure no total changes. `step` is the history's latest.
int roster_update(struct roster *, const struct layout *, const struct hv_records *, uint64_t step,
                  uint64_t now_ns, struct error *);

// Gives the domains their names and states, from a list that was made after the latest read.
int roster_match(struct roster *, const struct hv_domain *, size_t count);

// For a hypervisor without the driver: makes up a record with the CPU time of each domain.
void roster_imitate_records(const struct roster *, const struct hv_domain *, size_t count,
                            struct xen_hpmu_record *);
