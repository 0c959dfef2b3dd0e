/* SPDX-License-Identifier: MIT */
/* What the files that implement sampling share. */

#ifndef __ARM64_PMU_SAMPLE_H__
#define __ARM64_PMU_SAMPLE_H__

#include <public/sysctl.h>

#include "private.h"

#define RING_WORDS (XEN_HPMU_RING_BYTES / sizeof(uint64_t))

/* Its CPU writes all but `tail`, which belongs to the holder of pmu_lock. */
struct pmu_ring {
    uint64_t *words;            /* NULL unless the session covers the CPU. */
    unsigned long head, tail;   /* Words ever written, and ever drained. */
    uint64_t lost;
    uint64_t throttled_ns;
};
DECLARE_PER_CPU(struct pmu_ring, pmu_ring);

/* Fixed while any CPU samples, except for the period. */
extern struct xen_hpmu_sampling pmu_sampling;
extern uint32_t pmu_sample_period;

/*
 * Follow a chain of frame records, and return how many of XEN_HPMU_MAX_DEPTH
 * return addresses were stored.  For the guest, which must be current and may
 * have put anything in memory, interrupts must be enabled.
 */
unsigned int pmu_unwind_xen(const struct cpu_user_regs *regs, uint64_t *stack);
unsigned int pmu_unwind_guest(uint64_t fp, bool user, uint64_t *stack);

#endif /* __ARM64_PMU_SAMPLE_H__ */
