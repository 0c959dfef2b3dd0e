/* SPDX-License-Identifier: MIT */
/* Identifying, resetting and programming the calling CPU's PMU. */

#include "hw.h"

static bool has_wide_counters(void)
{
    return current_cpu_data.dbg64.pmu_ver >= PMUVER_V3P5;
}

/* At EL2, PMCR_EL0.N is the true number, whatever MDCR_EL2.HPMN says. */
static unsigned int nr_event_counters(void)
{
    return MASK_EXTR(READ_SYSREG(PMCR_EL0), PMCR_N_MASK);
}

void pmu_hw_probe(struct xen_hpmu_class *class)
{
    /* The upper halves list the events from 0x4000, or are RES0. */
    uint64_t low = READ_SYSREG(PMCEID0_EL0), high = READ_SYSREG(PMCEID1_EL0);

    class->version = current_cpu_data.dbg64.pmu_ver;
    class->nr_counters = min(nr_event_counters(), XEN_HPMU_MAX_SLOTS - 1U);
    class->counter_bits = has_wide_counters() ? 64 : 32;
    class->common_events = (uint32_t)low | (high << 32);
    class->extended_events = (low >> 32) | (high & GENMASK(63, 32));
}

/*
 * Firmware need not prohibit counting in the Secure state.  With P and U set,
 * Secure EL1 and EL0 are not counted, nor is EL3 while M differs from P.
 */
static register_t filter_of(unsigned int modes)
{
    register_t filter = PMEVTYPER_P | PMEVTYPER_U;

    /* Without EL3, NSK and NSU are reserved. */
    if ( modes & XEN_HPMU_MODE_user )
        filter ^= cpu_has_el3_64 ? PMEVTYPER_NSU : PMEVTYPER_U;
    if ( modes & XEN_HPMU_MODE_kernel )
        filter ^= cpu_has_el3_64 ? PMEVTYPER_NSK : PMEVTYPER_P;
    if ( modes & XEN_HPMU_MODE_hypervisor )
        filter |= PMEVTYPER_NSH |
                  (cpu_has_el3_64 && current_cpu_data.pfr64.sel2 ? PMEVTYPER_SH
                                                                 : 0);

    return filter;
}

void pmu_hw_program(unsigned int slot, const struct xen_hpmu_event *event,
                    uint64_t value)
{
    register_t filter = filter_of(event->modes);

    if ( slot != XEN_HPMU_CYCLE_SLOT && !has_wide_counters() )
        value = (uint32_t)value;

    switch ( slot )
    {
    case XEN_HPMU_CYCLE_SLOT:
        WRITE_SYSREG(filter, PMCCFILTR_EL0);
        WRITE_SYSREG(value, PMCCNTR_EL0);
        break;

#define PROGRAM(slot, n)                                                \
    case slot:                                                          \
        WRITE_SYSREG(filter | event->number, PMEVTYPER ## n ## _EL0);   \
        WRITE_SYSREG(value, PMEVCNTR ## n ## _EL0);                     \
        break;
    PMU_EVENT_SLOTS(PROGRAM)
#undef PROGRAM

    default:
        ASSERT_UNREACHABLE();
        break;
    }
}

/*
 * Most reset values are UNKNOWN, and a guest may have had direct access.
 * PMCR_EL0.LP stays clear: wide event counters still count in 64 bits, and
 * report an overflow of the low 32 just as narrow ones do.
 */
void pmu_hw_reset(bool on)
{
    pmu_hw_disable(PMU_ALL_BITS);
    pmu_hw_disable_irq(PMU_ALL_BITS);
    pmu_hw_clear_overflows(PMU_ALL_BITS);
    WRITE_SYSREG(0, PMUSERENR_EL0);
    WRITE_SYSREG((on ? PMCR_E : 0) | PMCR_P | PMCR_C | PMCR_LC, PMCR_EL0);
    isb();
}

/*
 * Xen otherwise runs with an HPMN of 0, which without FEAT_HPMN0 leaves it
 * CONSTRAINED UNPREDICTABLE which enable bit governs the counters.  This puts
 * them all under PMCR_EL0.  It is MDCR_EL2.TPM that keeps guests out.
 */
unsigned int pmu_hw_set_hpmn(void)
{
    unsigned int hpmn = nr_event_counters();

    WRITE_SYSREG((READ_SYSREG(MDCR_EL2) & ~MDCR_HPMN_MASK) | hpmn, MDCR_EL2);
    isb();

    return hpmn;
}
