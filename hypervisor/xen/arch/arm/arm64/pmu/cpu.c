/* SPDX-License-Identifier: MIT */
/* When each CPU folds its counters: at context switches, and on a timer. */

#include <xen/time.h>

#include "hw.h"
#include "private.h"

/* An idle CPU that woke this recently is taken to have woken for the tick. */
#define JUST_WOKE_NS    MILLISECS(1)

DEFINE_PER_CPU(struct pmu_cpu, pmu_cpu);

static struct pmu_ledger *current_ledger(void)
{
    return current->arch.pmu.ledger;
}

static void unpark(struct pmu_cpu *cpu)
{
    cpu->detours &= ~PMU_DETOUR_parked;
    set_timer(&cpu->timer, NOW() + cpu->tick_ns);
}

static void update(struct pmu_cpu *cpu, struct pmu_ledger *owner, s_time_t now)
{
    if ( cpu->mode != PMU_OFF )
        pmu_account_fold(&cpu->account, owner, now);
    else
        pmu_account_skip(&cpu->account, owner,
                         read_atomic(&pmu_host.active_since), now);
}

/* Apart, so that the usual switch needs no stack frame. */
static noinline void switch_slow(struct pmu_cpu *cpu, struct vcpu *prev,
                                 s_time_t now)
{
    update(cpu, prev->arch.pmu.ledger, now);

    if ( cpu->detours & PMU_DETOUR_parked )
        unpark(cpu);

    if ( cpu->detours & PMU_DETOUR_sampling )
        pmu_sample_switch(prev);
}

void pmu_do_switch(struct vcpu *prev, struct vcpu *next)
{
    struct pmu_cpu *cpu = &this_cpu(pmu_cpu);
    /*
     * The scheduler has just noted the time.  Using it saves reading the
     * clock, and makes the rows' times add up to the running time.
     */
    s_time_t now = next->runstate.state_entry_time;

    ASSERT(!local_irq_is_enabled());

    next->arch.pmu.ledger->switches++;
    cpu->account.total->switches++;

    /* ctxt_switch_to() is about to load this. */
    next->arch.mdcr_el2 = (next->arch.mdcr_el2 & ~MDCR_HPMN_MASK) |
                          (cpu->hpmn & MDCR_HPMN_MASK);

    if ( unlikely(cpu->detours) )
        switch_slow(cpu, prev, now);
    else
        pmu_account_fold(&cpu->account, prev->arch.pmu.ledger, now);
}

void pmu_cpu_update(void)
{
    unsigned long flags;

    local_irq_save(flags);
    if ( pmu_active )
        update(&this_cpu(pmu_cpu), current_ledger(), NOW());
    local_irq_restore(flags);
}

uint64_t pmu_cpu_unbooked(unsigned int nr, uint64_t from, uint64_t now)
{
    const struct pmu_cpu *cpu = &per_cpu(pmu_cpu, nr);

    ASSERT(spin_is_locked(&pmu_lock));

    if ( cpu->mode != PMU_OFF )
        return 0;

    from = max(from, pmu_host.active_since);
    from = max(from, read_atomic(&cpu->account.stamp_ns));

    return now > from ? now - from : 0;
}

void pmu_do_return_to_guest(void)
{
    struct pmu_cpu *cpu = &this_cpu(pmu_cpu);

    if ( cpu->detours & PMU_DETOUR_sampling )
        pmu_sample_return_to_guest();

    if ( cpu->mode == PMU_QUIET )
        pmu_account_trap(&cpu->account, current_ledger(), NOW());
}

/*
 * Whether counters advance during WFI is up to the implementation.  Stopping
 * them settles that, and means that a sleeping CPU needs no tick.
 */
void pmu_do_sleep(void)
{
    struct pmu_cpu *cpu = &this_cpu(pmu_cpu);

    if ( cpu->mode != PMU_OFF )
        pmu_account_sleep(&cpu->account, NOW());

    if ( cpu->detours & PMU_DETOUR_sampling )
        pmu_sample_sleep();
}

void pmu_do_wake(void)
{
    struct pmu_cpu *cpu = &this_cpu(pmu_cpu);

    if ( cpu->detours & PMU_DETOUR_sampling )
        pmu_sample_wake();

    if ( cpu->mode == PMU_OFF )
        return;

    cpu->woke = NOW();
    pmu_account_wake(&cpu->account, cpu->woke);

    if ( cpu->detours & PMU_DETOUR_parked )
        unpark(cpu);
}

static void cf_check tick(void *unused)
{
    struct pmu_cpu *cpu = &this_cpu(pmu_cpu);

    local_irq_disable();

    /* pmu_cpu_apply() can interrupt the softirq just before it gets here. */
    if ( cpu->mode == PMU_TICKING )
    {
        s_time_t now = NOW();
        uint32_t delay = pmu_account_tick(&cpu->account, current_ledger(),
                                          cpu->tick_ns, now);

        /*
         * Letting the timer lapse here, rather than stopping it before each
         * sleep, costs one more wake-up but keeps short sleeps cheap.
         */
        if ( is_idle_vcpu(current) && now - cpu->woke < JUST_WOKE_NS )
            cpu->detours |= PMU_DETOUR_parked;
        else
            set_timer(&cpu->timer, now + delay);
    }

    local_irq_enable();
}

void pmu_cpu_acquire(struct pmu_cpu *cpu)
{
    if ( !cpu->acquired )
        pmu_hw_reset(true);

    cpu->acquired = true;
    cpu->hpmn = pmu_hw_set_hpmn();
}

/* Leave the CPU counting the pinned events that it should, and no others. */
static void count_pinned(struct pmu_cpu *cpu, s_time_t now)
{
    const struct xen_hpmu_config *config = pmu_config(pmu_host.epoch);
    struct pmu_account *account = &cpu->account;

    if ( cpu->mode == PMU_OFF )
        update(cpu, current_ledger(), now);
    else if ( cpu->wanted == cpu->mode && account->epoch == pmu_host.epoch )
    {
        pmu_account_rotate(account, current_ledger(), false, now);
        return;
    }
    else
        pmu_account_stop(account, current_ledger(), now);

    stop_timer(&cpu->timer);
    cpu->mode = cpu->wanted;
    cpu->detours = cpu->mode == PMU_OFF ? PMU_DETOUR_off : 0;
    cpu->tick_ns = config->tick_ns;

    if ( cpu->mode != PMU_OFF )
        pmu_account_start(account, &config->schedules[cpu->class], cpu->class,
                          pmu_host.classes[cpu->class].counter_bits,
                          pmu_host.epoch, now);

    if ( cpu->mode == PMU_TICKING )
        unpark(cpu);
}

void cf_check pmu_cpu_apply(void *unused)
{
    struct pmu_cpu *cpu = &this_cpu(pmu_cpu);
    bool in_use = cpu->wanted != PMU_OFF || cpu->sample;
    unsigned int nr_free_slots = XEN_HPMU_MAX_SLOTS;
    unsigned long flags;
    s_time_t now;

    local_irq_save(flags);
    now = NOW();

    if ( cpu->detours & PMU_DETOUR_sampling )
        pmu_sample_cpu_stop(cpu);

    if ( in_use )
        pmu_cpu_acquire(cpu);

    count_pinned(cpu, now);

    if ( cpu->sample )
        nr_free_slots = pmu_sample_cpu_start(cpu);

    if ( cpu->mode == PMU_TICKING &&
         cpu->account.schedule->nr_slots <= nr_free_slots )
        pmu_account_rotate(&cpu->account, current_ledger(), true, now);

    /* The guests' share of the counters may be running. */
    if ( !in_use && cpu->acquired && !pmu_is_split() )
    {
        pmu_hw_reset(false);
        pmu_irq_release();
        cpu->acquired = false;
        cpu->hpmn = 0;
    }

    local_irq_restore(flags);
}

void __init pmu_cpu_init(unsigned int nr, struct pmu_ledger *total)
{
    struct pmu_cpu *cpu = &per_cpu(pmu_cpu, nr);

    cpu->detours = PMU_DETOUR_off;
    cpu->account.total = total;
    cpu->account.random = NOW() + nr;
    init_timer(&cpu->timer, tick, NULL, nr);
}
