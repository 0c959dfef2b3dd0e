/* SPDX-License-Identifier: MIT */
/*
 * The PMUv3 registers of the calling CPU.  See "The Performance Monitors
 * Extension" in the Arm Architecture Reference Manual (ARM DDI 0487).
 */

#ifndef __ARM64_PMU_HW_H__
#define __ARM64_PMU_HW_H__

#include <xen/lib.h>
#include <xen/smp.h>
#include <xen/string.h>

#include <asm/cpufeature.h>
#include <asm/sysregs.h>
#include <asm/system.h>

#include <public/hpmu.h>

#define PMCR_E          BIT(0, UL)      /* Enable. */
#define PMCR_P          BIT(1, UL)      /* Zero the event counters. */
#define PMCR_C          BIT(2, UL)      /* Zero the cycle counter. */
#define PMCR_LC         BIT(6, UL)      /* It overflows at 64 bits. */
#define PMCR_N_MASK     GENMASK(15, 11)

#define PMEVTYPER_P     BIT(31, UL)     /* Do not count at EL1. */
#define PMEVTYPER_U     BIT(30, UL)     /* Do not count at EL0. */
#define PMEVTYPER_NSK   BIT(29, UL)     /* With EL3: inverts P for guests. */
#define PMEVTYPER_NSU   BIT(28, UL)     /* Likewise U. */
#define PMEVTYPER_NSH   BIT(27, UL)     /* Do count at EL2. */
#define PMEVTYPER_SH    BIT(24, UL)     /* Inverts NSH for Secure EL2. */

#define PMU_CYCLE_BIT   BIT(31, U)

/* Bit 32 is the instruction counter's, where ID_AA64DFR1_EL1.PMICNTR says. */
#define PMU_ALL_BITS \
    ((current_cpu_data.dbg64.bits[1] & GENMASK(39, 36)) ? GENMASK(32, 0) \
                                                        : GENMASK(31, 0))

#define MDCR_HPMN_MASK  GENMASK(4, 0)

/* ID_AA64DFR0_EL1.PMUVer */
#define PMUVER_V3P1     4               /* Event numbers have 16 bits. */
#define PMUVER_V3P5     6               /* Event counters have 64 bits. */
#define PMUVER_IMPDEF   15              /* Not a PMUv3. */

/* A slot's bit in the enable, interrupt and overflow registers. */
static inline uint32_t pmu_slot_bit(unsigned int slot)
{
    return slot == XEN_HPMU_CYCLE_SLOT ? PMU_CYCLE_BIT : 1U << (slot - 1);
}

/* Order later reads of the counters after all earlier instructions. */
static inline void pmu_hw_sync(void)
{
    isb();
}

#define PMU_EVENT_SLOTS(X)                                              \
    X(1, 0) X(2, 1) X(3, 2) X(4, 3) X(5, 4) X(6, 5) X(7, 6) X(8, 7)     \
    X(9, 8) X(10, 9) X(11, 10) X(12, 11) X(13, 12) X(14, 13)

/* One instruction, when the slot is a constant. */
static always_inline uint64_t pmu_hw_read(unsigned int slot)
{
    switch ( slot )
    {
#define READ(slot, n) case slot: return READ_SYSREG(PMEVCNTR ## n ## _EL0);
    PMU_EVENT_SLOTS(READ)
#undef READ
    default:
        return READ_SYSREG(PMCCNTR_EL0);
    }
}

/* Set the event and the value of a counter that is disabled. */
void pmu_hw_program(unsigned int slot, const struct xen_hpmu_event *event,
                    uint64_t value);

static inline void pmu_hw_enable(uint32_t mask)
{
    /* The counters' events and values must be in force before they start. */
    isb();
    WRITE_SYSREG(mask, PMCNTENSET_EL0);
    isb();
}

static inline void pmu_hw_disable(register_t mask)
{
    WRITE_SYSREG(mask, PMCNTENCLR_EL0);
    /* They must have stopped before they are written. */
    isb();
}

static inline uint32_t pmu_hw_overflows(void)
{
    isb();

    return READ_SYSREG(PMOVSSET_EL0);
}

static inline void pmu_hw_clear_overflows(register_t mask)
{
    WRITE_SYSREG(mask, PMOVSCLR_EL0);
}

static inline void pmu_hw_enable_irq(uint32_t mask)
{
    WRITE_SYSREG(mask, PMINTENSET_EL1);
}

static inline void pmu_hw_disable_irq(register_t mask)
{
    WRITE_SYSREG(mask, PMINTENCLR_EL1);
}

static inline bool pmu_hw_irq_pending(void)
{
    return READ_SYSREG(PMOVSSET_EL0) & READ_SYSREG(PMINTENSET_EL1);
}

/* Fill in all but `midr` and `flags`.  Only reads. */
void pmu_hw_probe(struct xen_hpmu_class *class);

/* Disable and zero every counter, and turn the PMU as a whole on or off. */
void pmu_hw_reset(bool on);

/* Set and return the MDCR_EL2.HPMN that must hold while any counter runs. */
unsigned int pmu_hw_set_hpmn(void);

#endif /* __ARM64_PMU_HW_H__ */
