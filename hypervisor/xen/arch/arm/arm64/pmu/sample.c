/* SPDX-License-Identifier: MIT */
/*
 * Taking samples on one CPU.
 *
 * Xen has no NMI, so an overflow in code that masks interrupts is seen later,
 * often when a guest is running again.  The guest and Xen therefore have a
 * counter each: the counter says whose events they were, and the PC is given
 * only if it is theirs too.
 */

#include <xen/irq.h>
#include <xen/time.h>

#include <asm/current.h>
#include <asm/regs.h>

#include "hw.h"
#include "sample.h"

#define GUEST_MODES (XEN_HPMU_MODE_user | XEN_HPMU_MODE_kernel)

/*
 * A burst that takes less than the pause is followed by it.  So is one during
 * which the CPU never left Xen: where a sample takes longer than the period,
 * each would otherwise cause the next, for ever.
 */
#define BURST       64
#define PAUSE_NS    (BURST * (SECONDS(1) / XEN_HPMU_MAX_RATE_HZ))

struct source {
    struct xen_hpmu_event event;
    unsigned int slot;
    uint32_t bit;               /* 0 if it is not in use. */
    uint32_t period;            /* Of the interval that is running. */
};

struct full_sample {
    struct xen_hpmu_sample head;
    uint64_t stack[XEN_HPMU_MAX_DEPTH];
};

struct sampler {
    struct source guest, xen;
    bool paused;
    bool left_xen;              /* For a guest or a sleep, in this burst. */
    unsigned int burst;
    s_time_t burst_start;
    struct timer resume;
    /* A guest's sample, whose stack is read on the way back to the guest. */
    bool waiting;
    uint64_t waiting_fp;
    struct xen_hpmu_sample waiter;
};
static DEFINE_PER_CPU(struct sampler, sampler);
DEFINE_PER_CPU(struct pmu_ring, pmu_ring);

static uint32_t bits_of(const struct sampler *s)
{
    return s->guest.bit | s->xen.bit;
}

/* `sample` is followed by its stack. */
static void emit(const struct xen_hpmu_sample *sample)
{
    struct pmu_ring *ring = &this_cpu(pmu_ring);
    const uint64_t *words = (const void *)sample;
    unsigned long i, nr = sizeof(*sample) / sizeof(*words) + sample->depth;

    if ( ring->head + nr - read_atomic(&ring->tail) > RING_WORDS )
    {
        write_atomic(&ring->lost, ring->lost + 1);
        return;
    }

    /* Pairs with drain_ring(): it has finished with the space. */
    smp_mb();
    for ( i = 0; i < nr; i++ )
        ring->words[(ring->head + i) % RING_WORDS] = words[i];
    smp_wmb();
    write_atomic(&ring->head, ring->head + nr);
}

/* Give up on the stack of the sample that is waiting for one. */
static void flush_waiter(struct sampler *s)
{
    if ( s->waiting )
        emit(&s->waiter);
    s->waiting = false;
}

static void reload(struct source *source)
{
    uint32_t period = read_atomic(&pmu_sample_period);
    /* The jitter keeps samples from locking on to a loop. */
    uint64_t events = period - period / 16 +
                      pmu_account_random(&this_cpu(pmu_cpu).account,
                                         period / 8);

    source->period = period;
    pmu_hw_program(source->slot, &source->event, -events);
}

/* The counter ran on from its overflow until the interrupt was taken. */
static uint32_t events_of(const struct source *source)
{
    uint32_t late = pmu_hw_read(source->slot);

    return source->period + min(late, ~source->period);
}

static void sample_guest(struct sampler *s, const struct vcpu *v,
                         struct xen_hpmu_sample *sample)
{
    const struct cpu_user_regs *regs = &v->arch.cpu_info->guest_cpu_user_regs;

    sample->period = events_of(&s->guest);
    sample->mode = regs_mode_is_user(regs) ? XEN_HPMU_MODE_user
                                           : XEN_HPMU_MODE_kernel;
    sample->vbar = READ_SYSREG(VBAR_EL1);
    sample->contextidr = READ_SYSREG(CONTEXTIDR_EL1);

    if ( !(sample->mode & s->guest.event.modes) )
        sample->mode = s->guest.event.modes;
    else if ( regs_mode_is_32bit(regs) )
        sample->pc = regs->pc32;
    else
    {
        sample->pc = regs->pc;
        sample->lr = regs->lr;

        if ( pmu_sampling.flags & XEN_HPMU_SAMPLING_stacks )
        {
            flush_waiter(s);
            s->waiter = *sample;
            s->waiting_fp = regs->fp;
            s->waiting = true;
            return;
        }
    }

    emit(sample);
}

static void sample_xen(const struct sampler *s,
                       const struct cpu_user_regs *regs,
                       struct full_sample *sample)
{
    sample->head.period = events_of(&s->xen);
    sample->head.mode = XEN_HPMU_MODE_hypervisor;

    if ( regs && !guest_mode(regs) )
    {
        sample->head.pc = regs->pc;
        sample->head.lr = regs->lr;
        if ( pmu_sampling.flags & XEN_HPMU_SAMPLING_stacks )
            sample->head.depth = pmu_unwind_xen(regs, sample->stack);
    }

    emit(&sample->head);
}

static void cf_check resume(void *unused)
{
    struct sampler *s = &this_cpu(sampler);

    local_irq_disable();

    if ( s->paused )
    {
        s->paused = false;
        s->burst_start = NOW();
        pmu_hw_enable(bits_of(s));
    }

    local_irq_enable();
}

static void throttle(struct sampler *s, s_time_t now)
{
    struct pmu_ring *ring = &this_cpu(pmu_ring);

    if ( ++s->burst < BURST )
        return;

    if ( now - s->burst_start < PAUSE_NS || !s->left_xen )
    {
        s->paused = true;
        set_timer(&s->resume, now + PAUSE_NS);
        write_atomic(&ring->throttled_ns, ring->throttled_ns + PAUSE_NS);
    }

    s->burst = 0;
    s->burst_start = now;
    s->left_xen = false;
}

/* `v`'s EL1 state is loaded.  `regs` is what was interrupted, if anything. */
static void take_samples(struct sampler *s, const struct vcpu *v,
                         const struct cpu_user_regs *regs)
{
    uint32_t overflows = pmu_hw_overflows() & bits_of(s);
    struct xen_hpmu_sample base;
    struct full_sample sample;

    if ( !overflows )
        return;

    /* Sampling is not sampled. */
    pmu_hw_disable(bits_of(s));
    pmu_hw_clear_overflows(overflows);

    base = (struct xen_hpmu_sample){
        .time_ns = NOW(),
        .generation = v->domain->arch.pmu.generation,
        .domid = v->domain->domain_id,
        .vcpu = v->vcpu_id,
        .cpu = smp_processor_id(),
    };

    if ( overflows & s->guest.bit )
    {
        sample.head = base;
        if ( !is_idle_vcpu(v) )
            sample_guest(s, v, &sample.head);
        reload(&s->guest);
    }

    if ( overflows & s->xen.bit )
    {
        sample.head = base;
        sample_xen(s, regs, &sample);
        reload(&s->xen);
    }

    throttle(s, base.time_ns);
    if ( !s->paused )
        pmu_hw_enable(bits_of(s));
}

void pmu_sample_interrupt(void)
{
    take_samples(&this_cpu(sampler), current, get_irq_regs());
}

/* An overflow that is pending now must not be charged to the next vCPU. */
void pmu_sample_switch(struct vcpu *prev)
{
    struct sampler *s = &this_cpu(sampler);

    take_samples(s, prev, NULL);
    flush_waiter(s);
}

void pmu_sample_return_to_guest(void)
{
    struct sampler *s = &this_cpu(sampler);
    struct full_sample sample;
    uint64_t fp = s->waiting_fp;

    s->left_xen = true;

    /* If the guest has run since, its stack is no longer the sample's. */
    if ( !s->waiting || fp != guest_cpu_user_regs()->fp )
    {
        flush_waiter(s);
        return;
    }

    sample.head = s->waiter;
    s->waiting = false;

    local_irq_enable();
    sample.head.depth = pmu_unwind_guest(
        fp, sample.head.mode == XEN_HPMU_MODE_user, sample.stack);
    local_irq_disable();

    /* An IPI may have ended the session meanwhile, and the ring with it. */
    if ( this_cpu(pmu_cpu).detours & PMU_DETOUR_sampling )
        emit(&sample.head);
}

void pmu_sample_sleep(void)
{
    struct sampler *s = &this_cpu(sampler);

    s->left_xen = true;
    pmu_hw_disable(bits_of(s));
}

void pmu_sample_wake(void)
{
    const struct sampler *s = &this_cpu(sampler);

    if ( !s->paused )
        pmu_hw_enable(bits_of(s));
}

/* The slots that no pinned event needs: [low, high), and perhaps the first. */
struct spare {
    unsigned int low, high;
    bool cycles;
};

static bool place(struct source *source, struct xen_hpmu_event event,
                  unsigned int modes, struct spare *spare)
{
    event.modes &= modes;
    *source = (struct source){ .event = event };

    if ( !event.modes )
        return true;

    if ( spare->cycles && event.number == XEN_HPMU_CYCLE_EVENT )
    {
        source->slot = XEN_HPMU_CYCLE_SLOT;
        spare->cycles = false;
    }
    else if ( spare->high > spare->low )
        source->slot = --spare->high;
    else
        return false;

    source->bit = pmu_slot_bit(source->slot);

    return true;
}

unsigned int pmu_sample_cpu_start(struct pmu_cpu *cpu)
{
    struct sampler *s = &this_cpu(sampler);
    const struct xen_hpmu_class *class = &pmu_host.classes[cpu->class];
    struct xen_hpmu_event event = pmu_sampling.events[cpu->class];
    struct spare spare = {
        .low = cpu->mode == PMU_OFF ? 1 : max(cpu->account.nr_slots, 1U),
        .high = class->nr_counters + 1,
        .cycles = (class->flags & XEN_HPMU_CLASS_cycles) &&
                  !(cpu->account.enabled & PMU_CYCLE_BIT),
    };

    if ( !place(&s->guest, event, GUEST_MODES, &spare) ||
         !place(&s->xen, event, XEN_HPMU_MODE_hypervisor, &spare) ||
         !pmu_irq_request() )
        return XEN_HPMU_MAX_SLOTS;

    if ( !s->resume.function )
        init_timer(&s->resume, resume, NULL, smp_processor_id());

    if ( s->guest.bit )
        reload(&s->guest);
    if ( s->xen.bit )
        reload(&s->xen);

    s->burst = 0;
    s->burst_start = NOW();
    cpu->detours |= PMU_DETOUR_sampling;

    pmu_hw_clear_overflows(bits_of(s));
    pmu_hw_enable_irq(bits_of(s));
    pmu_hw_enable(bits_of(s));

    return spare.high;
}

void pmu_sample_cpu_stop(struct pmu_cpu *cpu)
{
    struct sampler *s = &this_cpu(sampler);

    pmu_hw_disable(bits_of(s));
    pmu_hw_disable_irq(bits_of(s));
    pmu_hw_clear_overflows(bits_of(s));

    flush_waiter(s);
    stop_timer(&s->resume);
    s->paused = false;
    cpu->detours &= ~PMU_DETOUR_sampling;
}
