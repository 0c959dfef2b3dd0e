/* SPDX-License-Identifier: MIT */
/*
 * What the host's CPUs can count and are to count, and the driver's share of
 * each domain.  No PMU register is touched until dom0 asks: firmware can trap
 * them to EL3, and Xen cannot tell.
 */

#include <xen/cpu.h>
#include <xen/init.h>
#include <xen/param.h>
#include <xen/xmalloc.h>

#include "hw.h"
#include "private.h"

#define NEVER (~0ULL)

DEFINE_SPINLOCK(pmu_lock);
struct pmu_host pmu_host = { .halted = true, .active_since = NEVER };
bool __read_mostly pmu_active;
bool __read_mostly pmu_return_work;

static bool __read_mostly opt_pmu = true;

/* Under pmu_lock. */
static unsigned int nr_direct_domains;
static uint64_t last_generation;
static cpumask_t targets;

static int __init cf_check parse_pmu(const char *s)
{
    int value = parse_bool(s, NULL);

    if ( value < 0 )
        return pmu_parse_split(s);

    opt_pmu = value;

    return 0;
}
custom_param("pmu", parse_pmu);

unsigned int pmu_status(void)
{
    if ( !opt_pmu )
        return XEN_HPMU_STATUS_disabled;

    if ( !pmu_host.nr_classes )
        return XEN_HPMU_STATUS_absent;

    return nr_direct_domains ? XEN_HPMU_STATUS_guest : XEN_HPMU_STATUS_ok;
}

static bool usable(unsigned int cpu, const struct xen_hpmu_cpus *excluded)
{
    return opt_pmu && per_cpu(pmu_cpu, cpu).class != XEN_HPMU_CPU_no_pmu &&
           !pmu_cpus_test(excluded, cpu);
}

static void cf_check probe_cpu(void *class)
{
    pmu_hw_probe(class);
}

void pmu_narrow_class(struct xen_hpmu_class *class,
                      const struct xen_hpmu_class *cpu)
{
    if ( !(class->flags & XEN_HPMU_CLASS_probed) )
    {
        uint32_t midr = class->midr;

        *class = *cpu;
        class->midr = midr;
        class->flags = XEN_HPMU_CLASS_probed | XEN_HPMU_CLASS_cycles;
    }

    class->version = min(class->version, cpu->version);
    class->nr_counters = min(class->nr_counters, cpu->nr_counters);
    class->counter_bits = min(class->counter_bits, cpu->counter_bits);
    class->common_events &= cpu->common_events;
    class->extended_events &= cpu->extended_events;
}

void pmu_probe(const struct xen_hpmu_cpus *excluded)
{
    unsigned int nr;

    for_each_online_cpu ( nr )
    {
        struct pmu_cpu *cpu = &per_cpu(pmu_cpu, nr);
        struct xen_hpmu_class found = {};

        if ( cpu->probed || !usable(nr, excluded) )
            continue;

        on_selected_cpus(cpumask_of(nr), probe_cpu, &found, 1);
        pmu_narrow_class(&pmu_host.classes[cpu->class], &found);
        cpu->probed = true;
    }
}

static enum pmu_mode wanted_mode(unsigned int cpu)
{
    const struct xen_hpmu_config *config = pmu_config(pmu_host.epoch);

    if ( pmu_host.halted || !usable(cpu, &config->excluded) ||
         !config->schedules[per_cpu(pmu_cpu, cpu).class].nr_slots )
        return PMU_OFF;

    return pmu_cpus_test(&config->quiet, cpu) ? PMU_QUIET : PMU_TICKING;
}

static bool wants_samples(unsigned int cpu)
{
    const struct xen_hpmu_config *config = pmu_config(pmu_host.epoch);

    return pmu_status() == XEN_HPMU_STATUS_ok && pmu_sample_wanted(cpu) &&
           (!pmu_host.configured ||
            (usable(cpu, &config->excluded) && usable(cpu, &config->quiet)));
}

void pmu_apply(void)
{
    bool any_quiet = false, any_sampling = false;
    unsigned int nr;

    cpumask_clear(&targets);
    for_each_online_cpu ( nr )
    {
        struct pmu_cpu *cpu = &per_cpu(pmu_cpu, nr);
        bool sampled = cpu->sample;

        cpu->wanted = wanted_mode(nr);
        cpu->sample = wants_samples(nr);
        any_quiet |= cpu->wanted == PMU_QUIET;
        any_sampling |= cpu->sample;

        if ( cpu->wanted != cpu->mode || cpu->sample || sampled ||
             (cpu->mode != PMU_OFF && cpu->account.epoch != pmu_host.epoch) )
            __cpumask_set_cpu(nr, &targets);
    }

    /* The hooks run before any CPU starts, and until the last has stopped. */
    if ( pmu_host.configured || any_sampling )
        write_atomic(&pmu_active, true);
    if ( any_quiet || any_sampling )
        write_atomic(&pmu_return_work, true);

    /* Sending the IPI orders the stores above before the handler's loads. */
    on_selected_cpus(&targets, pmu_cpu_apply, NULL, 1);

    write_atomic(&pmu_active, pmu_host.configured || any_sampling);
    write_atomic(&pmu_return_work, any_quiet || any_sampling);
}

int pmu_configure(const struct xen_hpmu_config *config)
{
    pmu_probe(&config->excluded);

    if ( !pmu_config_valid(config, pmu_host.classes, pmu_host.nr_classes) )
        return -EINVAL;

    /* The CPUs go on using the other copy until pmu_apply() reaches them. */
    pmu_host.configs[++pmu_host.epoch & 1] = *config;
    pmu_host.configured = true;
    pmu_host.halted = pmu_status() != XEN_HPMU_STATUS_ok;
    pmu_apply();

    if ( pmu_host.active_since == NEVER )
        write_atomic(&pmu_host.active_since, NOW());

    return 0;
}

void pmu_stop(void)
{
    write_atomic(&pmu_host.active_since, NEVER);
    pmu_host.configured = false;
    pmu_host.halted = true;
    pmu_apply();
}

void pmu_domain_init(struct domain *d)
{
    spin_lock(&pmu_lock);

    d->arch.pmu.generation = ++last_generation;

    /* Such a domain could stop or rewrite the counters, so give them up. */
    if ( (d->options & XEN_DOMCTL_CDF_vpmu) && !pmu_is_split() )
    {
        d->arch.pmu.direct = true;
        nr_direct_domains++;
        pmu_host.halted = true;
        pmu_apply();
    }

    spin_unlock(&pmu_lock);
}

void pmu_domain_destroy(struct domain *d)
{
    if ( !d->arch.pmu.direct )
        return;

    spin_lock(&pmu_lock);
    nr_direct_domains--;
    d->arch.pmu.direct = false;
    spin_unlock(&pmu_lock);
}

static struct pmu_ledger *alloc_ledger(void)
{
    return xzalloc_bytes(pmu_ledger_size(pmu_host.nr_classes));
}

void pmu_vcpu_init(struct vcpu *v)
{
    v->arch.pmu.ledger = alloc_ledger() ?: pmu_host.sink;

    /* A reader can find the vCPU as soon as the caller has linked it in. */
    smp_wmb();
}

/* This follows an RCU grace period, so no reader still has the ledger. */
void pmu_vcpu_destroy(struct vcpu *v)
{
    if ( v->arch.pmu.ledger != pmu_host.sink )
        XFREE(v->arch.pmu.ledger);
}

/*
 * Each CPU's own ID registers are used: on a host whose cores differ, those in
 * system_cpuinfo may deny that there is a PMU.
 */
static unsigned int __init find_class(unsigned int cpu)
{
    const struct cpuinfo_arm *info = &cpu_data[cpu];
    uint32_t midr = info->midr.bits;
    unsigned int i;

    if ( cpu >= XEN_HPMU_MAX_CPUS || !info->dbg64.pmu_ver ||
         info->dbg64.pmu_ver == PMUVER_IMPDEF )
        return XEN_HPMU_CPU_no_pmu;

    for ( i = 0; i < pmu_host.nr_classes; i++ )
    {
        struct xen_hpmu_class *class = &pmu_host.classes[i];

        if ( !((class->midr ^ midr) & MIDR_CPU_MODEL_MASK) )
        {
            class->midr = min(class->midr, midr);
            return i;
        }
    }

    if ( i == XEN_HPMU_MAX_CLASSES )
        return XEN_HPMU_CPU_no_pmu;

    pmu_host.classes[pmu_host.nr_classes++].midr = midr;

    return i;
}

/*
 * Xen on Arm neither adds nor removes CPUs once it has booted, and the driver
 * relies on that.  Should it learn to, fail cleanly rather than corrupt state.
 */
static int cf_check cpu_callback(struct notifier_block *nfb,
                                 unsigned long action, void *hcpu)
{
    if ( action == CPU_UP_PREPARE || action == CPU_DOWN_PREPARE )
        return notifier_from_errno(-EOPNOTSUPP);

    return NOTIFY_DONE;
}

static struct notifier_block cpu_nfb = {
    .notifier_call = cpu_callback,
};

/* Runs once all CPUs are up, and before any domain is created. */
static int __init cf_check pmu_init(void)
{
    unsigned int cpu;

    for_each_online_cpu ( cpu )
        per_cpu(pmu_cpu, cpu).class = find_class(cpu);

    for_each_online_cpu ( cpu )
    {
        struct pmu_ledger *total = alloc_ledger();

        idle_vcpu[cpu]->arch.pmu.ledger = alloc_ledger();
        if ( !total || !idle_vcpu[cpu]->arch.pmu.ledger )
            return -ENOMEM;

        pmu_cpu_init(cpu, total);
    }

    /* Until there is a sink, the sysctl refuses to do anything. */
    pmu_host.sink = alloc_ledger();
    if ( !pmu_host.sink )
        return -ENOMEM;

    register_cpu_notifier(&cpu_nfb);

    if ( pmu_status() == XEN_HPMU_STATUS_ok )
    {
        pmu_irq_init();
        pmu_split_init();
    }

    return 0;
}
__initcall(pmu_init);
