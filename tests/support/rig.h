// SPDX-License-Identifier: MIT
// A collector on a simulated host with a manual clock, and ways to look into its snapshots. Any
// failure that a test did not ask to see fails that test.
#pragma once

#include <math.h>

#include "support/texts.h"

#include "base/clock.h"
#include "daemon/config.h"
#include "hv-interface/simulator.h"

#define EVENT_L1D_REFILL 0x03
#define EVENT_INSTRUCTIONS 0x08
#define EVENT_CYCLES 0x11

// With these, a Neoverse N1 counts all of its built-in groups.
#define RIG_OTHER_RATES                                                                            \
    "l1d_cache: 4e8, l1i_cache: 5e8, l1i_cache_refill: 1e6, l2d_cache: 3e7, "                      \
    "l2d_cache_refill: 6e6, ll_cache_rd: 5e6, ll_cache_miss_rd: 2e6, br_retired: 2e8, "            \
    "br_mis_pred_retired: 3e6, l1d_tlb: 4e8, l1d_tlb_refill: 2e6, l1i_tlb: 5e8, "                  \
    "l1i_tlb_refill: 1e5, l2d_tlb: 2e6, l2d_tlb_refill: 2e5, dtlb_walk: 1e5, itlb_walk: 1e4, "     \
    "stall_frontend: 2e8, stall_backend: 6e8"
#define RIG_RATES "{cpu_cycles: 2e9, inst_retired: 3e9, l1d_cache_refill: 2e7, " RIG_OTHER_RATES "}"

struct rig {
    struct sim *sim;
    struct hv hv; // the simulator's, with the two additions below
    unsigned int nr_configures;
    void (*between_calls)(struct rig *); // runs once, between the next read and its list
    struct collector *collector;
    uint64_t interval_ns;
    const struct snapshot *snapshot; // the latest
    struct error error;
};

// With a NULL configuration, nothing is applied yet.
struct rig *rig_open(const char *scenario, const char *config);
void rig_close(struct rig *);
DEFINE_CLEANUP(struct rig *, rig_close)
#define RIG(name, scenario, config)                                                                \
    CLEANUP(rig_close) struct rig *(name) = rig_open(scenario, config)

struct config *rig_config(const char *text);
int rig_try_apply(struct rig *, const struct config *);
void rig_apply(struct rig *, const char *text);
void rig_change(struct rig *, const char *format, ...) PRINTF(2, 3);

// Each snapshot is checked: it must be valid, and hold no infinity and no negative rate.
int rig_try_collect(struct rig *);
void rig_collect(struct rig *);
// Lets time pass, with a collection at every interval and one at the end.
void rig_run(struct rig *, uint64_t elapsed_ns);
// Pauses every listed domain and collects, so that all counts are up to date.
void rig_settle(struct rig *);

// These look into the latest snapshot. A series is named as in `event` or `event:h`.
const struct snapshot_domain *rig_domains(const struct rig *);
const struct snapshot_cpu *rig_cpus(const struct rig *);
const struct snapshot_vcpu *rig_vcpus(const struct rig *, const struct snapshot_domain *);
const struct snapshot_domain *rig_find(const struct rig *, uint16_t domid); // or NULL
const struct snapshot_usage *rig_usage(const struct rig *, uint16_t domid);
struct snapshot_count rig_count(const struct rig *, const struct snapshot_usage *,
                                unsigned int core, const char *name);
double rig_metric(const struct rig *, const struct snapshot_usage *, unsigned int core,
                  const char *name);
double rig_coverage(const struct rig *, const struct snapshot_usage *, unsigned int core,
                    const char *name);

// A domain's total on the first core, and what the simulator says it should be.
uint64_t rig_total(const struct rig *, uint16_t domid, const char *series);
uint64_t rig_truth(const struct rig *, uint16_t domid, uint16_t event);

// The domains' and the unowned counts must add up to the CPUs'.
void rig_assert_sums(const struct rig *, unsigned int core, const char *series);

#define assert_near(value, expected, share)                                                        \
    do {                                                                                           \
        double got = (double)(value), wanted = (double)(expected);                                 \
        if (!(fabs(got - wanted) <= fabs(wanted) * (share)))                                       \
            fail_msg("%s is %g, not within %g%% of %g", #value, got, 100.0 * (share), wanted);     \
    } while (0)
