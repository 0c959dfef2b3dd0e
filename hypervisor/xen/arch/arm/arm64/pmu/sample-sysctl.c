/* SPDX-License-Identifier: MIT */
/* XEN_SYSCTL_hpmu_sample: the sampling session, its rings and its lease. */

#include <xen/event.h>
#include <xen/guest_access.h>
#include <xen/init.h>
#include <xen/time.h>
#include <xen/xmalloc.h>

#include <asm/pmu-sysctl.h>

#include "sample.h"

/* All under pmu_lock. */
struct xen_hpmu_sampling pmu_sampling;
uint32_t pmu_sample_period;
static uint64_t session;        /* The latest. */
static bool running;
static s_time_t lease_end;
static struct timer lease_timer;

bool pmu_sample_wanted(unsigned int cpu)
{
    return running && per_cpu(pmu_ring, cpu).words;
}

static bool is_sampling(unsigned int cpu)
{
    return read_atomic(&per_cpu(pmu_cpu, cpu).detours) & PMU_DETOUR_sampling;
}

static void end_session(void)
{
    unsigned int cpu;

    running = false;
    stop_timer(&lease_timer);
    pmu_apply();

    for_each_online_cpu ( cpu )
    {
        xfree(per_cpu(pmu_ring, cpu).words);
        per_cpu(pmu_ring, cpu) = (struct pmu_ring){};
    }
}

static void cf_check lease_expired(void *unused)
{
    spin_lock(&pmu_lock);

    /* It may have been renewed while this waited for the lock. */
    if ( running && NOW() >= lease_end )
        end_session();

    spin_unlock(&pmu_lock);
}

/* Sum up the CPUs' figures, and renew the lease. */
static void report(struct xen_sysctl_hpmu_sample *op)
{
    unsigned int cpu;

    for_each_online_cpu ( cpu )
    {
        op->lost += read_atomic(&per_cpu(pmu_ring, cpu).lost);
        op->throttled_ns += read_atomic(&per_cpu(pmu_ring, cpu).throttled_ns);

        /* The timer belongs on a CPU that may be interrupted. */
        if ( is_sampling(cpu) && !op->nr_cpus++ )
            migrate_timer(&lease_timer, cpu);
    }

    op->session = session;
    op->domid = current->domain->domain_id;
    op->now_ns = NOW();
    lease_end = op->now_ns + MILLISECS(XEN_HPMU_LEASE_MS);
    set_timer(&lease_timer, lease_end);
}

static bool period_valid(uint32_t period)
{
    return period >= XEN_HPMU_MIN_PERIOD && period <= XEN_HPMU_MAX_PERIOD;
}

static bool sampling_valid(void)
{
    bool any = false;
    unsigned int i;

    for ( i = 0; i < XEN_HPMU_MAX_CLASSES; i++ )
    {
        const struct xen_hpmu_event *event = &pmu_sampling.events[i];

        if ( !event->modes && !event->number && !event->pad )
            continue;

        if ( !(pmu_host.classes[i].flags & XEN_HPMU_CLASS_probed) ||
             !pmu_event_valid(&pmu_host.classes[i], event) )
            return false;

        any = true;
    }

    return any && !pmu_sampling.pad &&
           !(pmu_sampling.flags & ~XEN_HPMU_SAMPLING_stacks);
}

/* Probing interrupts a CPU too, so it also spares the configured ones. */
static void probe(void)
{
    struct xen_hpmu_cpus spared = pmu_sampling.excluded;
    unsigned int i;

    for ( i = 0; pmu_host.configured && i < ARRAY_SIZE(spared.bits); i++ )
        spared.bits[i] |= pmu_config(pmu_host.epoch)->excluded.bits[i];

    pmu_probe(&spared);
}

static int alloc_rings(void)
{
    bool any_irq = false;
    unsigned int nr;

    for_each_online_cpu ( nr )
    {
        const struct pmu_cpu *cpu = &per_cpu(pmu_cpu, nr);
        struct pmu_ring *ring = &per_cpu(pmu_ring, nr);

        any_irq |= pmu_irq_exists(nr);
        if ( !cpu->probed || !pmu_irq_exists(nr) ||
             !pmu_sampling.events[cpu->class].modes ||
             pmu_cpus_test(&pmu_sampling.excluded, nr) )
            continue;

        ring->words = xmalloc_array(uint64_t, RING_WORDS);
        if ( !ring->words )
            return -ENOMEM;
    }

    return any_irq ? 0 : -ENODEV;
}

static int op_start(struct xen_sysctl_hpmu_sample *op)
{
    int rc;

    if ( op->size != sizeof(pmu_sampling) || op->cursor || op->session ||
         !period_valid(op->period) )
        return -EINVAL;

    if ( running || pmu_status() != XEN_HPMU_STATUS_ok )
        return -EBUSY;

    if ( copy_from_guest(&pmu_sampling, op->buffer, 1) )
        return -EFAULT;

    probe();
    if ( !sampling_valid() )
        return -EINVAL;

    rc = alloc_rings();
    if ( !rc )
    {
        pmu_sample_period = op->period;
        session++;
        running = true;
        pmu_apply();
        report(op);
        rc = op->nr_cpus ? 0 : -ENOSPC;
    }

    if ( rc )
        end_session();

    return rc;
}

/* Returns -ERESTART if the ring's contents do not fit. */
static int drain_ring(struct pmu_ring *ring,
                      const struct xen_sysctl_hpmu_sample *op, size_t *used)
{
    unsigned long head = read_atomic(&ring->head), tail = ring->tail;

    if ( (head - tail) * sizeof(*ring->words) > op->size - *used )
        return -ERESTART;

    /* Pairs with emit(): the words up to `head` have been written. */
    smp_rmb();

    /* At most twice. */
    while ( tail != head )
    {
        unsigned long first = tail % RING_WORDS;
        unsigned long nr = min(head - tail, RING_WORDS - first);

        if ( copy_to_guest_offset(op->buffer, *used,
                                  (uint8_t *)&ring->words[first],
                                  nr * sizeof(*ring->words)) )
            return -EFAULT;

        *used += nr * sizeof(*ring->words);
        tail += nr;
    }

    smp_mb();
    write_atomic(&ring->tail, tail);

    return 0;
}

static int op_drain(struct xen_sysctl_hpmu_sample *op)
{
    size_t used = 0;
    int rc = 0;

    if ( op->cursor >= nr_cpu_ids ||
         (op->period && !period_valid(op->period)) )
        return -EINVAL;

    if ( op->size < XEN_HPMU_RING_BYTES )
        return -ENOBUFS;

    if ( !running || op->session != session )
        return -ESTALE;

    if ( op->period )
        write_atomic(&pmu_sample_period, op->period);

    for ( ; op->cursor < nr_cpu_ids; op->cursor++ )
    {
        if ( used && hypercall_preempt_check() )
            break;

        if ( cpu_online(op->cursor) )
            rc = drain_ring(&per_cpu(pmu_ring, op->cursor), op, &used);
        if ( rc )
            break;
    }

    if ( op->cursor == nr_cpu_ids )
        op->cursor = XEN_HPMU_CURSOR_END;
    op->size = used;
    report(op);

    return rc == -ERESTART ? 0 : rc;
}

static int op_stop(const struct xen_sysctl_hpmu_sample *op)
{
    if ( !guest_handle_is_null(op->buffer) || op->size || op->cursor ||
         op->period )
        return -EINVAL;

    if ( !running || op->session != session )
        return -ESTALE;

    end_session();

    return 0;
}

int pmu_sample_sysctl(struct xen_sysctl *sysctl,
                      XEN_GUEST_HANDLE_PARAM(xen_sysctl_t) u_sysctl)
{
    struct xen_sysctl_hpmu_sample *op = &sysctl->u.hpmu_sample;
    int rc;

    BUILD_BUG_ON(sizeof(*op) > sizeof(sysctl->u.pad));

    if ( op->version != XEN_HPMU_VERSION )
        return -EPROTO;

    if ( op->nr_cpus || op->lost || op->throttled_ns || op->now_ns ||
         op->domid || op->pad )
        return -EINVAL;

    if ( !pmu_host.sink )
        return -ENOMEM;

    spin_lock(&pmu_lock);

    switch ( op->cmd )
    {
    case XEN_HPMU_SAMPLE_start:
        rc = op_start(op);
        break;

    case XEN_HPMU_SAMPLE_drain:
        rc = op_drain(op);
        break;

    case XEN_HPMU_SAMPLE_stop:
        rc = op_stop(op);
        break;

    default:
        rc = -EOPNOTSUPP;
        break;
    }

    spin_unlock(&pmu_lock);

    if ( !rc && __copy_field_to_guest(u_sysctl, sysctl, u.hpmu_sample) )
        rc = -EFAULT;

    return rc;
}

static int __init cf_check pmu_sample_init(void)
{
    init_timer(&lease_timer, lease_expired, NULL, 0);

    return 0;
}
__initcall(pmu_sample_init);
