// SPDX-License-Identifier: MIT
// One simulated CPU: a round-robin scheduler, and the calls that Xen's driver makes into account.c
// at switches, ticks, traps and sleeps. CPUs share nothing, so each is advanced on its own.

#include "base/clock.h"
#include "hv-interface/sim/host.h"

// How long the idle loop runs before the CPU sleeps.
#define IDLE_LOOP_NS 2000

static uint64_t after(uint64_t time_ns, uint64_t delay_ns)
{
    return delay_ns == NEVER ? NEVER : time_ns + delay_ns;
}

static const struct xen_hpmu_config *latest_config(const struct cpu *cpu)
{
    return &cpu->sim->configs[cpu->sim->epoch & 1];
}

static void arm_tick(struct cpu *cpu)
{
    if (cpu->mode == CPU_TICKING && cpu->tick_at_ns == NEVER)
        cpu->tick_at_ns = cpu->now_ns + latest_config(cpu)->tick_ns;
}

static void arm_trap(struct cpu *cpu)
{
    cpu->trap_at_ns =
        cpu->mode == CPU_QUIET ? after(cpu->now_ns, cpu->current->domain->trap_period_ns) : NEVER;
}

// Comes before any use of the CPU's PMU.
static void enter(struct cpu *cpu)
{
    pmu_model_select(&cpu->pmu);
    if (cpu->asleep && cpu->mode != CPU_OFF)
        pmu_account_wake(&cpu->account, cpu->now_ns);
    cpu->asleep = false;
}

static void sleep_if_idle(struct cpu *cpu)
{
    if (cpu->asleep || cpu->current != cpu->idle || cpu->idle->left_ns)
        return;

    pmu_model_select(&cpu->pmu);
    if (cpu->mode != CPU_OFF)
        pmu_account_sleep(&cpu->account, cpu->now_ns);
    cpu->asleep = true;
}

void cpu_book_uncounted(struct cpu *cpu)
{
    if (cpu->mode == CPU_OFF)
        pmu_account_skip(&cpu->account, cpu->current->ledger, cpu->sim->active_since_ns,
                         cpu->now_ns);
}

static void switch_to(struct cpu *cpu, struct vcpu *next)
{
    enter(cpu);
    if (cpu->sim->epoch) {
        next->ledger->switches++;
        cpu->account.total->switches++;
    }
    if (cpu->mode != CPU_OFF)
        pmu_account_fold(&cpu->account, cpu->current->ledger, cpu->now_ns);
    cpu_book_uncounted(cpu);

    cpu->current = next;
    cpu->switched_ns = cpu->now_ns;
    cpu->idle->left_ns = IDLE_LOOP_NS;
    arm_tick(cpu);
    arm_trap(cpu);
}

static void enqueue(struct vcpu *vcpu, uint64_t wake_ns)
{
    struct vcpu_queue *queue = &vcpu->cpu->queue;
    struct vcpu *before = TAILQ_LAST(queue, vcpu_queue);

    for (; before && before->wake_ns > wake_ns; vcpu->cpu->sim->steps++)
        before = TAILQ_PREV(before, vcpu_queue, link);

    if (before)
        TAILQ_INSERT_AFTER(queue, before, vcpu, link);
    else
        TAILQ_INSERT_HEAD(queue, vcpu, link);
    vcpu->wake_ns = wake_ns;
    vcpu->queued = true;
}

static void dequeue(struct vcpu *vcpu)
{
    uint64_t now_ns = vcpu->cpu->now_ns;

    TAILQ_REMOVE(&vcpu->cpu->queue, vcpu, link);
    vcpu->queued = false;
    vcpu->runnable_ns += now_ns - MIN(vcpu->wake_ns, now_ns);
}

void vcpu_start(struct vcpu *vcpu)
{
    const struct demand *demand = &vcpu->domain->demand;
    uint64_t wake_ns = vcpu->cpu->now_ns;

    if (!demand->burst_ns)
        return;

    // Between bursts, it sleeps until its own moment in the period.
    if (!vcpu->left_ns && demand->burst_ns != NEVER) {
        uint64_t past_ns = (wake_ns + vcpu->offset_ns) % demand->period_ns;

        wake_ns += past_ns ? demand->period_ns - past_ns : 0;
    }
    if (!vcpu->left_ns)
        vcpu->left_ns = demand->burst_ns;
    enqueue(vcpu, wake_ns);
}

void vcpu_stop(struct vcpu *vcpu)
{
    if (vcpu->queued)
        dequeue(vcpu);
    else if (vcpu->cpu->current == vcpu)
        switch_to(vcpu->cpu, vcpu->cpu->idle);
}

// When another vCPU takes over, unless the current one finishes its burst first.
static uint64_t preemption_ns(const struct cpu *cpu)
{
    const struct vcpu *first = TAILQ_FIRST(&cpu->queue);

    if (!first)
        return NEVER;
    if (cpu->current == cpu->idle)
        return first->wake_ns;
    return MAX(first->wake_ns, cpu->switched_ns + cpu->sim->scenario->timeslice_ns);
}

static void schedule(struct cpu *cpu)
{
    struct vcpu *previous = cpu->current, *next = TAILQ_FIRST(&cpu->queue);
    bool finished = previous != cpu->idle && !previous->left_ns;

    if (!finished && preemption_ns(cpu) > cpu->now_ns)
        return;

    if (next && next->wake_ns <= cpu->now_ns)
        dequeue(next);
    else
        next = cpu->idle;

    switch_to(cpu, next);
    if (previous != cpu->idle)
        vcpu_start(previous);
}

static void tick(struct cpu *cpu)
{
    bool woke_for_it = cpu->asleep;

    enter(cpu);
    uint32_t delay_ns = pmu_account_tick(&cpu->account, cpu->current->ledger,
                                         latest_config(cpu)->tick_ns, cpu->now_ns);
    cpu->tick_at_ns = woke_for_it ? NEVER : cpu->now_ns + delay_ns;
}

static void trap(struct cpu *cpu)
{
    enter(cpu);
    pmu_account_trap(&cpu->account, cpu->current->ledger, cpu->now_ns);
    arm_trap(cpu);
}

// Runs the current vCPU up to the next moment at which anything can happen.
static void run(struct cpu *cpu, uint64_t until_ns)
{
    struct vcpu *vcpu = cpu->current;
    uint64_t preempted_ns = preemption_ns(cpu);

    until_ns = MIN(until_ns, MIN(cpu->tick_at_ns, cpu->trap_at_ns));
    until_ns = MIN(until_ns, MAX(preempted_ns, cpu->now_ns));

    if (!cpu->asleep) {
        uint64_t phase_end_ns = vcpu_phase_end_ns(vcpu);

        until_ns = MIN(until_ns, MIN(phase_end_ns, after(cpu->now_ns, vcpu->left_ns)));
        vcpu_work(vcpu, until_ns - cpu->now_ns);
        if (vcpu->left_ns != NEVER)
            vcpu->left_ns -= until_ns - cpu->now_ns;
    }
    vcpu->running_ns += until_ns - cpu->now_ns;
    cpu->now_ns = until_ns;
}

void cpu_advance(struct cpu *cpu, uint64_t until_ns)
{
    while (cpu->now_ns < until_ns) {
        cpu->sim->steps++;
        run(cpu, until_ns);
        if (cpu->now_ns == cpu->tick_at_ns)
            tick(cpu);
        if (cpu->now_ns == cpu->trap_at_ns)
            trap(cpu);
        schedule(cpu);
        sleep_if_idle(cpu);
    }
}

static enum cpu_mode wanted_mode(const struct cpu *cpu)
{
    const struct xen_hpmu_config *config = latest_config(cpu);
    uint32_t id = (uint32_t)(cpu - cpu->sim->cpus);

    if (cpu->sim->halted || cpu->class >= cpu->sim->class_count ||
        cpus_contain(&config->excluded, id) || !config->schedules[cpu->class].nr_slots)
        return CPU_OFF;
    return cpus_contain(&config->quiet, id) ? CPU_QUIET : CPU_TICKING;
}

void cpu_apply(struct cpu *cpu)
{
    const struct sim *sim = cpu->sim;
    struct pmu_ledger *owner = cpu->current->ledger;

    enter(cpu);
    cpu_book_uncounted(cpu);
    if (cpu->mode != CPU_OFF)
        pmu_account_stop(&cpu->account, owner, cpu->now_ns);

    cpu->mode = wanted_mode(cpu);
    if (cpu->mode != CPU_OFF)
        pmu_account_start(&cpu->account, &latest_config(cpu)->schedules[cpu->class], cpu->class,
                          cpu->pmu.counter_bits, sim->epoch, cpu->now_ns);
    if (cpu->mode == CPU_TICKING)
        pmu_account_rotate(&cpu->account, owner, true, cpu->now_ns);

    cpu->tick_at_ns = NEVER;
    arm_tick(cpu);
    arm_trap(cpu);
    sleep_if_idle(cpu);
}
