/* SPDX-License-Identifier: MIT */
/* What the files that implement the virtual PMU share. */

#ifndef __ARM64_PMU_VPMU_H__
#define __ARM64_PMU_VPMU_H__

#include "hw.h"
#include "private.h"

/* The PPI that Arm's Base System Architecture gives the PMU. */
#define VPMU_PPI 23

#define EVENT_SW_INCR   0x00
#define EVENT_CHAIN     0x1e

/*
 * The PMU that guests see, which every CPU can provide; fixed at boot.  They
 * have the cycle counter, and the event counters just above the host's.
 */
extern struct xen_hpmu_class vpmu_class;

#define PMEVTYPER_EVENT GENMASK(15, 0)

#define CYCLE_INDEX     31
#define NR_INDICES      32

#define PMUSERENR_EN    BIT(0, U)   /* EL0 may do anything, or just... */
#define PMUSERENR_SW    BIT(1, U)   /* write PMSWINC_EL0, */
#define PMUSERENR_CR    BIT(2, U)   /* read the cycle counter, */
#define PMUSERENR_ER    BIT(3, U)   /* read event counters and select them. */
#define PMUSERENR_ALL   GENMASK(3, 0)

/* Masks and arrays are by the guest's counter index. */
struct vpmu {
    bool enable;                /* PMCR_EL0.E */
    uint32_t counting;          /* PMCNTENSET_EL0 */
    uint32_t interrupting;      /* PMINTENSET_EL1 */
    uint32_t overflowed;        /* PMOVSSET_EL0 */
    uint32_t signalled;         /* Overflows for which the PPI was raised. */
    uint32_t user;              /* PMUSERENR_EL0 */
    uint32_t selected;          /* PMSELR_EL0 */
    uint32_t physical;          /* Event counters that need the hardware. */
    uint32_t chained;           /* Odd ones that count the overflows below. */
    uint32_t types[NR_INDICES]; /* PMEVTYPER<n>_EL0, then PMCCFILTR_EL0 */
    uint64_t values[NR_INDICES];
};

#define for_each_index(index, mask)                                     \
    for ( uint32_t left_ = (mask);                                      \
          left_ && ((index) = __builtin_ctz(left_), true);              \
          left_ &= left_ - 1 )

static inline uint32_t vpmu_implemented(void)
{
    return PMU_CYCLE_BIT | (BIT(vpmu_class.nr_counters, U) - 1);
}

static inline uint64_t vpmu_truncate(unsigned int index, uint64_t value)
{
    return index == CYCLE_INDEX ? value : (uint32_t)value;
}

/* All that the hardware is told of a counter's type. */
static inline struct xen_hpmu_event vpmu_event(uint32_t type)
{
    struct xen_hpmu_event event = { .number = type & PMEVTYPER_EVENT };

    if ( !(type & PMEVTYPER_U) == !(type & PMEVTYPER_NSU) )
        event.modes |= XEN_HPMU_MODE_user;
    if ( !(type & PMEVTYPER_P) == !(type & PMEVTYPER_NSK) )
        event.modes |= XEN_HPMU_MODE_kernel;

    return event;
}

/* Add one to event counters that are not loaded, and carry the overflows. */
void vpmu_increment(struct vpmu *vpmu, uint32_t mask);

/* For the vCPU whose state is in this CPU, with interrupts masked. */
void vpmu_unload(struct vpmu *vpmu);
void vpmu_load(const struct vpmu *vpmu);
uint64_t vpmu_value(const struct vpmu *vpmu, unsigned int index);
/* Move the loaded counters' overflow flags to memory. */
void vpmu_collect_overflows(struct vpmu *vpmu);
void vpmu_update_irq(struct vcpu *v);

#endif /* __ARM64_PMU_VPMU_H__ */
