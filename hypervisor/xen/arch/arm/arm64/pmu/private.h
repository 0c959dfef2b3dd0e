/* SPDX-License-Identifier: MIT */
/*
 * The host PMU driver counts hardware events for each vCPU and physical CPU.
 *
 *   hw.c       the registers
 *   account.c  the arithmetic
 *   cpu.c      one CPU's state: the hooks and the timer
 *   host.c     the classes of core, the configuration, and domains' lifetimes
 *   sysctl.c   the interface, public/hpmu-op.h
 *
 * Sampling and the virtual PMU are optional, and share the counters with it.
 * The host's pinned events take the lowest, then come its rotating events,
 * then the samplers, and then the guests'.
 *
 * A CPU's state, and the ledger of the vCPU that it runs, are written only by
 * that CPU, with interrupts masked.  Readers retry; writers never wait.
 */

#ifndef __ARM64_PMU_PRIVATE_H__
#define __ARM64_PMU_PRIVATE_H__

#include <xen/percpu.h>
#include <xen/sched.h>
#include <xen/spinlock.h>
#include <xen/timer.h>

#include <asm/pmu.h>

#include "account.h"
#include "options.h"

enum pmu_mode {
    PMU_OFF,
    PMU_QUIET,
    PMU_TICKING,
};

struct pmu_cpu {
    struct pmu_account account;
    enum pmu_mode mode;
    /* Reasons why a context switch is more than a fold. */
#define PMU_DETOUR_off      (1U << 0)
#define PMU_DETOUR_parked   (1U << 1)   /* Ticking, but no timer is set. */
#define PMU_DETOUR_sampling (1U << 2)
    unsigned int detours;
    bool acquired;              /* The PMU has been reset, and is on. */
    unsigned long hpmn;         /* For MDCR_EL2; 0 unless acquired. */
    uint32_t tick_ns;
    s_time_t woke;              /* When the CPU last woke up. */
    struct timer timer;

    /* Under pmu_lock. */
    bool probed;
    unsigned int class;         /* Or XEN_HPMU_CPU_no_pmu. */
    enum pmu_mode wanted;       /* What pmu_cpu_apply() is to make `mode`. */
    bool sample;                /* Whether it is to sample, if it can. */
};
DECLARE_PER_CPU(struct pmu_cpu, pmu_cpu);

struct pmu_host {
    unsigned int nr_classes;
    struct xen_hpmu_class classes[XEN_HPMU_MAX_CLASSES];
    uint64_t epoch;             /* 0 until the first configuration. */
    struct xen_hpmu_config configs[2];  /* By the epoch's lowest bit. */
    bool configured;            /* Not stopped since. */
    bool halted;                /* The latest is not being counted. */
    /* Time on a CPU that is off is uncounted time from this moment on. */
    uint64_t active_since;
    /* Shared by the vCPUs for which there was no memory, and never read. */
    struct pmu_ledger *sink;
};

/* Protects pmu_host.  Taken with interrupts enabled; never by a hook. */
extern spinlock_t pmu_lock;
extern struct pmu_host pmu_host;

static inline const struct xen_hpmu_config *pmu_config(uint64_t epoch)
{
    return &pmu_host.configs[epoch & 1];
}

static inline bool pmu_cpus_test(const struct xen_hpmu_cpus *set,
                                 unsigned int cpu)
{
    return (set->bits[cpu / 64] >> (cpu % 64)) & 1;
}

/* cpu.c */
void pmu_cpu_init(unsigned int cpu, struct pmu_ledger *total);
/* With interrupts masked: make the calling CPU's PMU ready for use. */
void pmu_cpu_acquire(struct pmu_cpu *cpu);
/* Called by IPI: change to the wanted mode, and to the latest epoch. */
void pmu_cpu_apply(void *unused);
/* Bring the calling CPU's ledgers up to date. */
void pmu_cpu_update(void);
/* From any CPU: uncounted time from `from` to `now` that no ledger has. */
uint64_t pmu_cpu_unbooked(unsigned int cpu, uint64_t from, uint64_t now);

/* host.c; the caller holds pmu_lock. */
unsigned int pmu_status(void);
/* Reduce a class to what it has in common with one more CPU. */
void pmu_narrow_class(struct xen_hpmu_class *class,
                      const struct xen_hpmu_class *cpu);
void pmu_probe(const struct xen_hpmu_cpus *excluded);
int pmu_configure(const struct xen_hpmu_config *config);
void pmu_stop(void);
/* Bring every CPU into line.  Those that need not change are not told. */
void pmu_apply(void);

#endif /* __ARM64_PMU_PRIVATE_H__ */
