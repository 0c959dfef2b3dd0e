// SPDX-License-Identifier: MIT
// The simulated host's state, shared by the files of this folder.
#pragma once

#include <sys/queue.h>

#include <account.h>

#include "hv-interface/pmu-model.h"
#include "hv-interface/sim/scenario.h"
#include "hv-interface/simulator.h"

struct vcpu {
    struct domain *domain;
    struct cpu *cpu;
    struct pmu_ledger *ledger;
    TAILQ_ENTRY(vcpu) link; // in its CPU's queue, unless it is running or its domain is stopped
    bool queued;
    uint64_t wake_ns;   // while queued: since when, or from when, it wants to run
    uint64_t left_ns;   // of its burst
    uint64_t offset_ns; // of its bursts within their period
    uint64_t running_ns, runnable_ns;
    uint64_t *worked_ns; // under the present workload, by core and phase
};

struct domain {
    uint16_t domid;
    uint64_t generation;
    char *name;
    uint8_t uuid[16];
    uint32_t memory_mib;
    enum hv_state state; // HV_RUNNING unless it is stopped
    struct demand demand;
    uint64_t trap_period_ns, dies_ns;
    struct workload *workload;
    uint64_t workload_since_ns;
    uint64_t (*past_counts)[SCENARIO_MODES]; // of earlier workloads, by core and event; or NULL
    uint32_t vcpu_count;
    struct vcpu vcpus[];
};

enum cpu_mode {
    CPU_OFF,
    CPU_QUIET,
    CPU_TICKING
};

struct cpu {
    struct sim *sim;
    bool online;
    size_t core;     // in the scenario's cores
    uint8_t class;   // as in xen_hpmu_info.cpu_class
    uint32_t load;   // vCPUs placed here
    uint64_t now_ns; // equals the host's, except while it is being advanced

    TAILQ_HEAD(vcpu_queue, vcpu) queue; // by wake_ns
    struct vcpu *current, *idle;
    uint64_t switched_ns;
    bool asleep;

    enum cpu_mode mode;
    struct pmu_model pmu;
    struct pmu_account account;
    uint64_t tick_at_ns, trap_at_ns; // or NEVER
};

struct sim {
    struct hv hv;
    struct scenario *scenario;
    uint8_t event_index[UINT16_MAX + 1]; // plus one; only the pages in use are ever touched
    uint32_t random;

    uint64_t now_ns;
    bool follows_clock;
    uint64_t origin_ns; // the monotonic clock at time 0
    uint64_t steps;     // a measure of the work done so far

    struct cpu *cpus;
    struct domain **domains; // by rising domid
    size_t domain_count, vcpu_count;
    uint16_t last_domid;
    uint64_t last_generation;
    uint64_t next_death_ns;

    size_t fault_count;
    struct fault faults[SCENARIO_MAX_FAULTS];

    // The driver, as in Xen.
    uint32_t class_count;
    struct xen_hpmu_class classes[XEN_HPMU_MAX_CLASSES];
    enum hv_status status;
    bool counting; // false for a PMU that claims to run and does not count
    bool halted;
    uint64_t epoch; // 0 until the first configure
    uint64_t active_since_ns;
    struct xen_hpmu_config configs[2];

    void *records;
    struct hv_domain *listing;
};

// cpu.c. Only cpu_advance() moves time.
void cpu_advance(struct cpu *, uint64_t until_ns);
// Stops, starts or restarts counting, to match the host's latest configuration.
void cpu_apply(struct cpu *);
// Books the time that a CPU which is not counting has spent on its current vCPU.
void cpu_book_uncounted(struct cpu *);
// Lets a vCPU compete for its CPU, or takes it off it.
void vcpu_start(struct vcpu *);
void vcpu_stop(struct vcpu *);

// work.c
void vcpu_work(struct vcpu *, uint64_t elapsed_ns);
uint64_t vcpu_phase_end_ns(const struct vcpu *);
int domain_set_workload(struct sim *, struct domain *, struct workload *);
uint64_t domain_true_count(const struct sim *, const struct domain *, size_t core, size_t event,
                           size_t mode);

// domain.c
struct domain *domain_new_idle(struct sim *, struct cpu *);
void domain_free(struct domain *);
struct domain *domain_find(const struct sim *, unsigned long domid);
// A `number` other than 0 is appended to the name.
int domain_create(struct sim *, const struct domain_spec *, uint32_t number, struct error *);
int domain_update(struct sim *, struct domain *, const struct domain_spec *, struct error *);
int domain_reboot(struct sim *, struct domain *, struct error *);
void domain_destroy(struct sim *, struct domain *);

// driver.c
extern const struct hv_ops sim_ops;
void driver_set_status(struct sim *, enum hv_status);
void driver_new_epoch(struct sim *, const struct xen_hpmu_config *);

// timeline.c
int timeline_start(struct sim *, struct error *);
// For a host that follows the clock. Time that would take too long to simulate is skipped.
void timeline_catch_up(struct sim *);
