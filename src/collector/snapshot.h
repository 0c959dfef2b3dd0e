// SPDX-License-Identifier: MIT
// Everything known about a host at one moment: one immutable block of memory that holds offsets
// in place of pointers, so that it passes between processes as it is.
//
// Totals run from the daemon's start, but CPU time and steal from their owner's. Ratios, rates and
// coverage cover the window. In the snapshot of a measurement, all cover the time since it began.
#pragma once

#include "collector/plan.h"

#define SNAPSHOT_MAX_BYTES (256U << 20)
#define SNAPSHOT_ALIGNMENT sizeof(uint64_t)

// A total that is not known. For floating-point values, NaN says the same.
#define SNAPSHOT_ABSENT UINT64_MAX

// The offset of a terminated string of valid UTF-8.
typedef uint32_t snapshot_text;

struct snapshot_list {
    uint32_t offset;
    uint32_t count;
};

struct snapshot_series {
    snapshot_text event;
    snapshot_text help;
    uint16_t code;
    uint8_t mode;  // enum mode
    uint8_t exact; // counted all the time, so never scaled
};

struct snapshot_metric {
    snapshot_text name;
    snapshot_text help;
    snapshot_text formulas[XEN_HPMU_MAX_CLASSES]; // for each core; empty where it is absent
};

struct snapshot_offer {
    snapshot_text name;
    snapshot_text help;
    uint16_t code;
    uint8_t is_group;
};

struct snapshot_core {
    snapshot_text name;
    uint32_t midr;
    uint8_t nr_counters;
    uint8_t counter_bits;
    uint8_t nr_turns;
    struct snapshot_list series; // struct snapshot_series
    struct snapshot_list offers; // struct snapshot_offer
};

struct snapshot_count {
    uint64_t total;
    float per_second;
    float coverage; // share of the running time for which it was counted
};

// What one owner did on one kind of core, as offsets of arrays. All are 0 if it has no counts
// there.
struct snapshot_block {
    uint32_t counts;   // struct snapshot_count, for each series of the core
    uint32_t metrics;  // double, for each metric of the snapshot
    uint32_t coverage; // float, for each group of the snapshot
};

// What one domain, vCPU, CPU or unowned share used.
struct snapshot_usage {
    uint64_t cpu_ns;
    uint64_t steal_ns;
    uint64_t switches;
    uint64_t uncounted_ns;
    float cpu_ratio; // CPU seconds a second
    float steal_ratio;
    struct snapshot_block blocks[XEN_HPMU_MAX_CLASSES];
};

struct snapshot_vcpu {
    uint32_t id;
    uint8_t online;
    struct snapshot_usage usage;
};

struct snapshot_domain {
    uint16_t domid;
    uint8_t state;   // enum hv_state
    uint8_t partial; // in a measurement: it was destroyed meanwhile, and its last counts are lost
    uint32_t online_vcpus;
    snapshot_text name; // "Domain-N" if it has none; can hold control characters
    uint8_t uuid[16];
    uint64_t generation; // tells a reused domid from its predecessor
    uint64_t memory_bytes;
    struct snapshot_usage usage;
    struct snapshot_list vcpus; // struct snapshot_vcpu, whatever `per_vcpu` says
};

enum snapshot_cpu_mode {
    SNAPSHOT_CPU_NORMAL,
    SNAPSHOT_CPU_QUIET,
    SNAPSHOT_CPU_EXCLUDED,
};

struct snapshot_cpu {
    uint32_t id;
    uint8_t core; // index, or XEN_HPMU_CPU_no_pmu
    uint8_t mode; // enum snapshot_cpu_mode
    struct snapshot_usage usage;
};

struct snapshot {
    uint64_t size_bytes;
    uint64_t taken_ns;  // on the monotonic clock
    uint64_t window_ns; // the time that ratios really cover
    uint32_t tick_ns;
    uint32_t nr_online_cpus; // known without the driver too, when `cpus` is empty
    uint8_t status;          // enum hv_status; no usage has a block unless it is HV_OK
    uint8_t stalled;         // the PMU claims to run, and counts no cycles
    uint8_t per_vcpu;
    snapshot_text source;
    snapshot_text hypervisor_version;
    struct snapshot_list cores;   // struct snapshot_core
    struct snapshot_list metrics; // struct snapshot_metric
    struct snapshot_list groups;  // snapshot_text
    struct snapshot_list domains; // struct snapshot_domain, by rising domid
    struct snapshot_list cpus;    // struct snapshot_cpu, the online ones
    struct snapshot_usage idle;
    struct snapshot_usage departed;
};

static inline const void *snapshot_at(const struct snapshot *snapshot, uint32_t offset)
{
    return (const char *)snapshot + offset;
}

static inline const char *snapshot_string(const struct snapshot *snapshot, snapshot_text text)
{
    return snapshot_at(snapshot, text);
}

// Whether these bytes are a snapshot with every offset, string and enum within bounds.
bool snapshot_valid(const void *bytes, size_t size_bytes);
