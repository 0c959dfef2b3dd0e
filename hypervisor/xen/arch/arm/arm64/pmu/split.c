/* SPDX-License-Identifier: MIT */
/* Dividing the counters at boot, and telling boot-time domains of theirs. */

#include <xen/device_tree.h>
#include <xen/domain.h>
#include <xen/init.h>
#include <xen/libfdt/libfdt.h>

#include <asm/vpmu.h>

#include "vpmu.h"

struct xen_hpmu_class __read_mostly vpmu_class;

static int __initdata opt_counters = -1;
static bool __initdata opt_dom0;

int __init pmu_parse_split(const char *s)
{
    static const char __initconst prefix[] = "guest-counters=";
    const char *number = s + sizeof(prefix) - 1;
    unsigned long counters;

    if ( strncmp(s, prefix, sizeof(prefix) - 1) )
        return -EINVAL;

    counters = simple_strtoul(number, &s, 10);
    if ( s == number || counters > CYCLE_INDEX || (*s && strcmp(s, ",dom0")) )
        return -EINVAL;

    opt_counters = counters;
    opt_dom0 = *s;

    return 0;
}

bool pmu_is_split(void)
{
    return vpmu_class.flags & XEN_HPMU_CLASS_probed;
}

void __init pmu_split_init(void)
{
    static const struct xen_hpmu_cpus __initconst none;
    /* PMUv3.1 is the most that is emulated. */
    struct xen_hpmu_class shared = {
        .version = PMUVER_V3P1,
        .nr_counters = opt_counters,
        .counter_bits = 32,
        .flags = XEN_HPMU_CLASS_probed | XEN_HPMU_CLASS_cycles,
        .common_events = ~0ULL,
        .extended_events = ~0ULL,
    };
    unsigned int i;

    if ( opt_counters < 0 )
        return;

    for_each_online_cpu ( i )
        if ( per_cpu(pmu_cpu, i).class == XEN_HPMU_CPU_no_pmu )
        {
            printk(XENLOG_WARNING "PMU: CPU%u has none for guests\n", i);
            return;
        }

    spin_lock(&pmu_lock);
    pmu_probe(&none);

    for ( i = 0; i < pmu_host.nr_classes; i++ )
        pmu_narrow_class(&shared, &pmu_host.classes[i]);

    for ( i = 0; i < pmu_host.nr_classes; i++ )
    {
        pmu_host.classes[i].nr_counters -= shared.nr_counters;
        pmu_host.classes[i].flags &= ~XEN_HPMU_CLASS_cycles;
    }

    /* These two are emulated, whatever the hardware has. */
    shared.common_events |= BIT(EVENT_SW_INCR, ULL) | BIT(EVENT_CHAIN, ULL);
    vpmu_class = shared;
    spin_unlock(&pmu_lock);

    /* It is false where the cores' PMUs differ, which would fail dom0. */
    vpmu_is_available = true;

    printk("PMU: guests have the cycle counter and %u event counters%s\n",
           shared.nr_counters, pmu_irq_exists(0) ? "" : ", but no interrupt");
}

/* Without a split, the flag would give the domain the whole PMU. */
unsigned int __init vpmu_dom0_flags(void)
{
    return opt_dom0 && pmu_is_split() ? XEN_DOMCTL_CDF_vpmu : 0;
}

unsigned int __init vpmu_domu_flags(const struct dt_device_node *node)
{
    if ( !dt_property_read_bool(node, "vpmu") )
        return 0;

    if ( pmu_is_split() )
        return XEN_DOMCTL_CDF_vpmu;

    printk(XENLOG_WARNING "%s: vpmu needs pmu=guest-counters=<n>\n",
           dt_node_name(node));

    return 0;
}

int __init vpmu_make_dt_node(const struct domain *d, void *fdt,
                             uint32_t gic_phandle)
{
    /* A PPI, in the GIC binding's terms. */
    const __be32 interrupt[] = {
        cpu_to_be32(1),
        cpu_to_be32(VPMU_PPI - NR_GIC_SGI),
        cpu_to_be32(DT_IRQ_TYPE_LEVEL_HIGH),
    };

    if ( !d->vcpu[0]->arch.pmu.vpmu || !is_64bit_domain(d) )
        return 0;

    return fdt_begin_node(fdt, "pmu") ?:
           fdt_property_string(fdt, "compatible", "arm,armv8-pmuv3") ?:
           fdt_property(fdt, "interrupts", interrupt, sizeof(interrupt)) ?:
           fdt_property_cell(fdt, "interrupt-parent", gic_phandle) ?:
           fdt_end_node(fdt);
}
