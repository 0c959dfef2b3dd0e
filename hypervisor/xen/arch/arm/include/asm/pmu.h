/* SPDX-License-Identifier: MIT */
/* Where the rest of Xen calls the host PMU driver, in arm64/pmu/. */

#ifndef __ASM_ARM_PMU_H__
#define __ASM_ARM_PMU_H__

#include <xen/types.h>

struct domain;
struct vcpu;

#ifdef CONFIG_ARM64_PMU

struct pmu_domain {
    uint64_t generation;
    bool direct;                /* Its accesses to the PMU do not trap. */
};

struct pmu_vcpu {
    struct pmu_ledger *ledger;
#ifdef CONFIG_ARM64_VPMU
    struct vpmu *vpmu;          /* NULL unless the domain has one. */
#endif
};

/* These cannot fail: no domain is refused for the sake of monitoring. */
void pmu_domain_init(struct domain *d);
void pmu_vcpu_init(struct vcpu *v);

/* These accept an object that was never initialised. */
void pmu_domain_destroy(struct domain *d);
void pmu_vcpu_destroy(struct vcpu *v);

/* The hooks below cost one test each until dom0 configures the driver. */
extern bool pmu_active, pmu_return_work;

void pmu_do_switch(struct vcpu *prev, struct vcpu *next);
void pmu_do_sleep(void);
void pmu_do_wake(void);
void pmu_do_return_to_guest(void);

/* A macro, so that `next` is only evaluated when it is needed. */
#define pmu_context_switch(prev, next) do { \
    if ( pmu_active )                       \
        pmu_do_switch(prev, next);          \
} while ( false )

static inline void pmu_sleep(void)
{
    if ( pmu_active )
        pmu_do_sleep();
}

static inline void pmu_wake(void)
{
    if ( pmu_active )
        pmu_do_wake();
}

static inline void pmu_return_to_guest(void)
{
    if ( unlikely(pmu_return_work) )
        pmu_do_return_to_guest();
}

#else /* !CONFIG_ARM64_PMU */

struct pmu_domain {};
struct pmu_vcpu {};

static inline void pmu_domain_init(struct domain *d) {}
static inline void pmu_vcpu_init(struct vcpu *v) {}
static inline void pmu_domain_destroy(struct domain *d) {}
static inline void pmu_vcpu_destroy(struct vcpu *v) {}
static inline void pmu_context_switch(struct vcpu *prev, struct vcpu *next) {}
static inline void pmu_sleep(void) {}
static inline void pmu_wake(void) {}
static inline void pmu_return_to_guest(void) {}

#endif /* CONFIG_ARM64_PMU */

#endif /* __ASM_ARM_PMU_H__ */
