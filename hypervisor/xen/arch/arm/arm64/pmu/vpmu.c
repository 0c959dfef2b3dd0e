/* SPDX-License-Identifier: MIT */
/*
 * A virtual PMUv3.1 for AArch64, on the counters that split.c sets aside.
 *
 * Every access traps, since MDCR_EL2.TPM stays set, and no value that a guest
 * writes reaches the hardware as it is.  The registers live in memory.  A
 * write unloads the counters, changes the memory and loads them again, just as
 * a context switch would.  They never count at EL2, so nothing is lost.
 *
 * SW_INCR and CHAIN are counted in memory.  In hardware, a guest's first
 * counter could chain to the host's last.
 *
 * Not supported: the cycle counter's divider and 32-bit overflow, and AArch32,
 * whose accesses are handled as for a domain without a virtual PMU.
 */

#include <xen/sched.h>
#include <xen/xmalloc.h>

#include <asm/vgic.h>
#include <asm/vpmu.h>

#include "vpmu.h"

/* The counters of the current vCPU's that are in the hardware. */
static DEFINE_PER_CPU(uint32_t, vpmu_loaded);

/* The guests' event counters follow those of the calling CPU's class. */
static unsigned int first_counter(void)
{
    return pmu_host.classes[this_cpu(pmu_cpu).class].nr_counters;
}

static unsigned int slot_of(unsigned int index)
{
    return index == CYCLE_INDEX ? XEN_HPMU_CYCLE_SLOT
                                : first_counter() + index + 1;
}

static uint32_t to_hardware(uint32_t mask)
{
    return (mask & PMU_CYCLE_BIT) |
           ((mask & ~PMU_CYCLE_BIT) << first_counter());
}

/* The default vGIC treats a level as an edge, so raise it for each cause. */
void vpmu_update_irq(struct vcpu *v)
{
    struct vpmu *vpmu = v->arch.pmu.vpmu;
    uint32_t causes = vpmu->enable ? vpmu->overflowed & vpmu->interrupting : 0;

    if ( causes & ~vpmu->signalled )
        vgic_inject_irq(v->domain, v, VPMU_PPI, true);
    else if ( !causes )
        vgic_inject_irq(v->domain, v, VPMU_PPI, false);

    vpmu->signalled = causes;
}

/* Note overflows, and return the chained counters that they carry into. */
static uint32_t overflow(struct vpmu *vpmu, uint32_t mask)
{
    vpmu->overflowed |= mask;

    return (mask << 1) & vpmu->chained & vpmu->counting;
}

/* Only odd counters are chained, so a carry goes no further than one. */
void vpmu_increment(struct vpmu *vpmu, uint32_t mask)
{
    while ( mask )
    {
        uint32_t wrapped = 0;
        unsigned int i;

        for_each_index ( i, mask )
        {
            vpmu->values[i] = vpmu_truncate(i, vpmu->values[i] + 1);
            if ( !vpmu->values[i] )
                wrapped |= BIT(i, U);
        }

        mask = overflow(vpmu, wrapped);
    }
}

void vpmu_collect_overflows(struct vpmu *vpmu)
{
    uint32_t flags = pmu_hw_overflows() & to_hardware(this_cpu(vpmu_loaded));

    if ( !flags )
        return;

    pmu_hw_clear_overflows(flags);
    flags = (flags & PMU_CYCLE_BIT) |
            ((flags & ~PMU_CYCLE_BIT) >> first_counter());
    vpmu_increment(vpmu, overflow(vpmu, flags));
}

uint64_t vpmu_value(const struct vpmu *vpmu, unsigned int index)
{
    if ( !(this_cpu(vpmu_loaded) & BIT(index, U)) )
        return vpmu->values[index];

    return vpmu_truncate(index, pmu_hw_read(slot_of(index)));
}

void vpmu_unload(struct vpmu *vpmu)
{
    uint32_t loaded = this_cpu(vpmu_loaded);
    unsigned int i;

    if ( !loaded )
        return;

    pmu_hw_disable(to_hardware(loaded));
    pmu_hw_disable_irq(to_hardware(loaded));
    vpmu_collect_overflows(vpmu);
    for_each_index ( i, loaded )
        vpmu->values[i] = vpmu_value(vpmu, i);

    this_cpu(vpmu_loaded) = 0;
}

void vpmu_load(const struct vpmu *vpmu)
{
    uint32_t running = vpmu->counting & (vpmu->physical | PMU_CYCLE_BIT);
    uint32_t watched = vpmu->interrupting | (vpmu->chained >> 1);
    unsigned int i;

    /* Trap to Xen, rather than to EL1, whatever EL0 might be allowed to do. */
    WRITE_SYSREG(vpmu->user ? PMUSERENR_EN : 0, PMUSERENR_EL0);

    if ( !vpmu->enable || !running )
        return;

    for_each_index ( i, running )
    {
        struct xen_hpmu_event event = vpmu_event(vpmu->types[i]);

        pmu_hw_program(slot_of(i), &event, vpmu->values[i]);
    }

    this_cpu(vpmu_loaded) = running;
    if ( pmu_irq_request() )
        pmu_hw_enable_irq(to_hardware(running & watched));
    pmu_hw_enable(to_hardware(running));
}

void vpmu_do_save(struct vcpu *v)
{
    vpmu_unload(v->arch.pmu.vpmu);
    WRITE_SYSREG(0, PMUSERENR_EL0);
    vpmu_update_irq(v);
}

/* This follows ctxt_switch_to()'s write of MDCR_EL2, and amends it. */
void vpmu_do_restore(struct vcpu *v)
{
    pmu_cpu_acquire(&this_cpu(pmu_cpu));
    vpmu_load(v->arch.pmu.vpmu);
}

/*
 * A counter that has overflowed is 2^32 events from doing so again, unless the
 * guest rewrites it.  So each interrupt costs the guest a trap first, and both
 * come out of its own time.
 */
void vpmu_interrupt(void)
{
    if ( !this_cpu(vpmu_loaded) )
        return;

    vpmu_collect_overflows(current->arch.pmu.vpmu);
    vpmu_update_irq(current);
}

/* The vCPU is paused, or is current and is turning itself off. */
void vpmu_vcpu_reset(struct vcpu *v)
{
    struct vpmu *vpmu = v->arch.pmu.vpmu;
    unsigned long flags;

    if ( !vpmu )
        return;

    local_irq_save(flags);
    if ( v == current )
        vpmu_unload(vpmu);
    memset(vpmu, 0, sizeof(*vpmu));
    vpmu_update_irq(v);
    local_irq_restore(flags);
}

int vpmu_vcpu_init(struct vcpu *v)
{
    if ( !(v->domain->options & XEN_DOMCTL_CDF_vpmu) || !pmu_is_split() )
        return 0;

    if ( !v->vcpu_id && !vgic_reserve_virq(v->domain, VPMU_PPI) )
        return -EBUSY;

    v->arch.mdcr_el2 |= HDCR_TPM | HDCR_TPMCR;
    v->arch.pmu.vpmu = xzalloc(struct vpmu);

    return v->arch.pmu.vpmu ? 0 : -ENOMEM;
}

void vpmu_vcpu_destroy(struct vcpu *v)
{
    XFREE(v->arch.pmu.vpmu);
}
