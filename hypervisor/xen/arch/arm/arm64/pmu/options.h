/* SPDX-License-Identifier: MIT */
/*
 * What the driver's optional parts offer its core.  Those that act on the
 * calling CPU are called with interrupts masked.
 */

#ifndef __ARM64_PMU_OPTIONS_H__
#define __ARM64_PMU_OPTIONS_H__

#include <xen/errno.h>
#include <xen/types.h>

struct pmu_cpu;
struct vcpu;

#ifdef CONFIG_ARM64_PMU_IRQ

/* Find each CPU's overflow interrupt. */
void pmu_irq_init(void);
bool pmu_irq_exists(unsigned int cpu);
/* Take the calling CPU's, if that has not been done.  False on failure. */
bool pmu_irq_request(void);
/* Give it up, before a guest with direct access can raise it. */
void pmu_irq_release(void);

#else

static inline void pmu_irq_init(void) {}
static inline void pmu_irq_release(void) {}

#endif /* CONFIG_ARM64_PMU_IRQ */

#ifdef CONFIG_ARM64_PMU_SAMPLING

/* Under pmu_lock: whether a session covers this CPU. */
bool pmu_sample_wanted(unsigned int cpu);
/* Returns how many slots, from the first, it leaves for counting. */
unsigned int pmu_sample_cpu_start(struct pmu_cpu *cpu);

/* These are called only while PMU_DETOUR_sampling is set. */
void pmu_sample_cpu_stop(struct pmu_cpu *cpu);
void pmu_sample_interrupt(void);
void pmu_sample_switch(struct vcpu *prev);
void pmu_sample_sleep(void);
void pmu_sample_wake(void);
/* Unmasks interrupts for a while. */
void pmu_sample_return_to_guest(void);

#else

static inline bool pmu_sample_wanted(unsigned int cpu)
{
    return false;
}

static inline unsigned int pmu_sample_cpu_start(struct pmu_cpu *cpu)
{
    return ~0U;
}

static inline void pmu_sample_cpu_stop(struct pmu_cpu *cpu) {}
static inline void pmu_sample_interrupt(void) {}
static inline void pmu_sample_switch(struct vcpu *prev) {}
static inline void pmu_sample_sleep(void) {}
static inline void pmu_sample_wake(void) {}
static inline void pmu_sample_return_to_guest(void) {}

#endif /* CONFIG_ARM64_PMU_SAMPLING */

#ifdef CONFIG_ARM64_VPMU

/* Parse a value of the "pmu" option that is not a boolean. */
int pmu_parse_split(const char *s);
/* Take the guests' counters, if there are to be any, out of the classes. */
void pmu_split_init(void);
bool pmu_is_split(void);
void vpmu_interrupt(void);

#else

static inline int pmu_parse_split(const char *s)
{
    return -EINVAL;
}

static inline bool pmu_is_split(void)
{
    return false;
}

static inline void pmu_split_init(void) {}
static inline void vpmu_interrupt(void) {}

#endif /* CONFIG_ARM64_VPMU */

#endif /* __ARM64_PMU_OPTIONS_H__ */
