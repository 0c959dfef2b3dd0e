// SPDX-License-Identifier: MIT
// A simulator scenario as plain data: the host's cores, and the changes that populate and disturb
// it. docs/simulator.md describes the file.
#pragma once

#include "hv-interface/hv.h"

#define SCENARIO_MAX_EVENTS HV_MAX_LISTED_EVENTS
#define SCENARIO_MAX_CORES 8
#define SCENARIO_MAX_PHASES 16
#define SCENARIO_MAX_VCPUS 128 // in one domain
#define SCENARIO_MAX_HOST_VCPUS 16384
#define SCENARIO_MAX_FAULTS 32
#define SCENARIO_DOMIDS 0x7ff0
#define SCENARIO_MIN_PERIOD_NS 100000
#define SCENARIO_MAX_RATE 1e13
// The most that account.c expects of a 32-bit counter in a second.
#define SCENARIO_MAX_NARROW_RATE 32e9

#define SCENARIO_MODES 3 // in the order of the XEN_HPMU_MODE_* bits
#define NEVER UINT64_MAX
#define UNSTATED UINT32_MAX

struct phase {
    uint64_t length_ns;
    size_t event_count;
    double (*rates)[SCENARIO_MODES]; // a second, by index in the scenario's events
};

// Rates that repeat in a cycle of phases. Shared, by counted reference, between domains.
struct workload {
    size_t references;
    uint64_t cycle_ns; // 0 for a single, endless phase
    size_t phase_count;
    struct phase phases[];
};

// A vCPU wants `burst_ns` of CPU time in each period.
struct demand {
    uint64_t burst_ns; // NEVER for one that is always busy
    uint64_t period_ns;
};

// What a scenario says of a domain. In an update, whatever it leaves unsaid stays as it is.
struct domain_spec {
    bool has_name, has_uuid, has_demand;
    char *name; // NULL for none
    uint8_t uuid[16];
    struct demand demand;
    struct workload *workload;  // or NULL
    uint32_t domid, cpu, state; // or UNSTATED
    uint32_t vcpus, copies, memory_mib;
    uint64_t trap_period_ns, lifetime_ns; // or NEVER
};

enum call {
    CALL_DESCRIBE,
    CALL_CONFIGURE,
    CALL_READ,
    CALL_LIST,
    CALL_COUNT
};

struct fault {
    enum call call;
    int error; // a positive errno, or 0 to hang
    uint64_t from_ns, until_ns;
    uint32_t nth;   // of the calls between those times; 0 for all
    uint32_t calls; // so far
};

enum change_kind {
    CHANGE_CREATE,
    CHANGE_UPDATE,
    CHANGE_DESTROY,
    CHANGE_REBOOT,
    CHANGE_STATUS,
    CHANGE_COUNTING,
    CHANGE_FAULT,
    CHANGE_TAKEOVER,
};

struct change {
    enum change_kind kind;
    uint64_t at_ns, every_ns, until_ns; // the last two may be NEVER
    char *target;                       // a domain's name or number
    struct domain_spec domain;
    enum hv_status status;
    bool counting;
    struct fault fault;
    uint32_t created; // so far, which numbers the names
};

struct core_spec {
    uint32_t cpus;
    bool has_pmu;
    struct xen_hpmu_class class;
    double scale[SCENARIO_MAX_EVENTS]; // multiplies each event's rate
};

struct scenario {
    uint32_t seed;
    uint64_t timeslice_ns;
    enum hv_status status;
    bool counting;
    struct xen_hpmu_cpus offline;
    size_t core_count;
    struct core_spec cores[SCENARIO_MAX_CORES];
    uint32_t cpu_count;
    size_t event_count;
    uint16_t events[SCENARIO_MAX_EVENTS];
    double top_rate;       // the highest so far, over all modes together
    double rate_limit;     // the highest that the counters allow
    bool cores_known;      // no more events can be added
    struct workload *idle; // or NULL
    size_t change_count;
    struct change *changes; // `domains` and `faults` first, at time 0, then `timeline`
};

int scenario_load(const char *path, struct scenario **, struct error *);
int scenario_parse(const char *text, struct scenario **, struct error *);
void scenario_free(struct scenario *);
DEFINE_CLEANUP(struct scenario *, scenario_free)

// One change to a running scenario. Clear it afterwards, even on failure.
int change_parse(struct scenario *, const char *text, struct change *, struct error *);
void change_clear(struct change *);

// The event's place in the scenario's events, or SCENARIO_MAX_EVENTS.
size_t scenario_event_index(const struct scenario *, uint16_t number);

struct workload *workload_share(struct workload *);
void workload_release(struct workload *);
