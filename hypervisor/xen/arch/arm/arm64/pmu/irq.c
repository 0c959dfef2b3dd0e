/* SPDX-License-Identifier: MIT */
/*
 * The PMU's overflow interrupt: one PPI, or an SPI for each core.  See Linux's
 * Documentation/devicetree/bindings/arm/pmu.yaml.  ACPI is not supported.
 */

#include <xen/device_tree.h>
#include <xen/init.h>
#include <xen/irq.h>
#include <xen/string.h>

#include "hw.h"
#include "private.h"

/* So many interrupts in a row without a cause are another core's. */
#define MAX_STRAYS 1000

struct pmu_irq {
    unsigned int number;        /* 0 if there is none. */
    bool enabled;
    unsigned int strays;
    struct irqaction action;
};
static DEFINE_PER_CPU(struct pmu_irq, pmu_irq);

static void set_enabled(struct pmu_irq *irq, bool enabled)
{
    struct irq_desc *desc = irq_to_desc(irq->number);

    spin_lock(&desc->lock);
    if ( enabled )
        desc->handler->enable(desc);
    else
        desc->handler->disable(desc);
    spin_unlock(&desc->lock);

    irq->enabled = enabled;
}

void pmu_irq_release(void)
{
    if ( this_cpu(pmu_irq).enabled )
        set_enabled(&this_cpu(pmu_irq), false);
}

/* With a wrong device tree, this CPU could never lower the line. */
static void watch_for_strays(struct pmu_irq *irq)
{
    irq->strays = pmu_hw_irq_pending() ? 0 : irq->strays + 1;
    if ( irq->strays < MAX_STRAYS )
        return;

    printk(XENLOG_ERR "PMU: IRQ%u is not CPU%u's; check interrupt-affinity\n",
           irq->number, smp_processor_id());

    pmu_irq_release();
    irq->number = irq->strays = 0;
}

static void pmu_interrupt(int irq, void *dev_id)
{
    unsigned long flags;

    /* Handlers run unmasked, and an IPI could change the CPU's state. */
    local_irq_save(flags);

    watch_for_strays(&this_cpu(pmu_irq));

    if ( this_cpu(pmu_cpu).detours & PMU_DETOUR_sampling )
        pmu_sample_interrupt();
    vpmu_interrupt();

    /* The line must have fallen before the GIC deactivates the interrupt. */
    isb();
    local_irq_restore(flags);
}

bool pmu_irq_exists(unsigned int cpu)
{
    return per_cpu(pmu_irq, cpu).number;
}

/* setup_irq() allocates nothing, and routes an SPI to the calling CPU. */
bool pmu_irq_request(void)
{
    struct pmu_irq *irq = &this_cpu(pmu_irq);

    /* A guest that clears a flag can cause a stray, but then comes here. */
    irq->strays = 0;

    if ( irq->enabled || !irq->number )
        return irq->enabled;

    if ( irq->action.handler )
        set_enabled(irq, true);
    else
    {
        irq->action.handler = pmu_interrupt;
        irq->action.name = "pmu";
        irq->enabled = !setup_irq(irq->number, 0, &irq->action);
        if ( !irq->enabled )
            irq->number = 0;
    }

    return irq->enabled;
}

/* Not those of interconnects or clusters, whose names also end in "-pmu". */
static bool __init is_cpu_pmu(const struct dt_device_node *node)
{
    const char *name = dt_get_property(node, "compatible", NULL);
    size_t length = name ? strlen(name) : 0;

    if ( !dt_device_is_available(node) )
        return false;

    return dt_device_is_compatible(node, "arm,armv8-pmuv3") ||
           (length > 4 && !strcmp(name + length - 4, "-pmu") &&
            (!strncmp(name, "arm,cortex-", 11) ||
             !strncmp(name, "arm,neoverse-", 13)));
}

/* The CPU that a node's nth SPI belongs to, or nr_cpu_ids. */
static unsigned int __init cpu_of_spi(struct dt_device_node *node,
                                      unsigned int n)
{
    const struct dt_device_node *core;
    const __be32 *reg;
    unsigned int cpu;
    uint32_t size;

    if ( !dt_find_property(node, "interrupt-affinity", NULL) )
        return dt_number_of_irq(node) == nr_cpu_ids ? n : nr_cpu_ids;

    core = dt_parse_phandle(node, "interrupt-affinity", n);
    reg = core ? dt_get_property(core, "reg", &size) : NULL;
    if ( !reg || size < dt_cells_to_size(dt_n_addr_cells(core)) )
        return nr_cpu_ids;

    for_each_online_cpu ( cpu )
        if ( cpu_logical_map(cpu) ==
             dt_read_number(reg, dt_n_addr_cells(core)) )
            return cpu;

    return nr_cpu_ids;
}

static void __init claim_node(struct dt_device_node *node)
{
    unsigned int i, cpu;

    /* Keeps the node, and so its SPIs, from the hardware domain. */
    dt_device_set_used_by(node, DOMID_XEN);

    for ( i = 0; i < dt_number_of_irq(node); i++ )
    {
        int irq = platform_get_irq(node, i);

        if ( irq >= NR_LOCAL_IRQS )
        {
            cpu = cpu_of_spi(node, i);
            if ( cpu < nr_cpu_ids && cpu_online(cpu) )
                per_cpu(pmu_irq, cpu).number = irq;
        }
        /* Xen ignores PPI partitions, which in practice share one number. */
        else if ( irq >= NR_GIC_SGI )
            for_each_online_cpu ( cpu )
                per_cpu(pmu_irq, cpu).number = irq;
    }
}

void __init pmu_irq_init(void)
{
    struct dt_device_node *node;

    dt_for_each_device_node ( dt_host, node )
        if ( is_cpu_pmu(node) )
            claim_node(node);
}
