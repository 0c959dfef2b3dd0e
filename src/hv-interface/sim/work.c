// SPDX-License-Identifier: MIT
// The events that running vCPUs cause. A count is always a rounded rate times the total time at
// that rate, so rounding never accumulates, and the truth needs only a record of those times.

#include "base/clock.h"
#include "hv-interface/sim/host.h"

// A vCPU's progress within one phase on one kind of core.
struct stretch {
    const struct sim *sim;
    const struct core_spec *core;
    const struct phase *phase;
    uint64_t from_ns, to_ns;
};

static uint64_t count_after(const struct core_spec *core, const struct phase *phase, size_t event,
                            size_t mode, uint64_t worked_ns)
{
    if (event >= phase->event_count)
        return 0;

    double rate = phase->rates[event][mode] * core->scale[event];

    // Like any counter, it wraps at 2^64.
    return (uint64_t)(unsigned __int128)(rate * (double)worked_ns / (double)NS_PER_S + 0.5);
}

static uint64_t count_in_stretch(void *context, uint16_t number, unsigned int mode_bit)
{
    const struct stretch *stretch = context;
    size_t event = stretch->sim->event_index[number] - (size_t)1;
    size_t mode = (size_t)__builtin_ctz(mode_bit);

    return count_after(stretch->core, stretch->phase, event, mode, stretch->to_ns) -
           count_after(stretch->core, stretch->phase, event, mode, stretch->from_ns);
}

static size_t current_phase(const struct vcpu *vcpu, uint64_t *end_ns)
{
    const struct workload *workload = vcpu->domain->workload;
    uint64_t now_ns = vcpu->cpu->now_ns;
    size_t index = 0;

    *end_ns = NEVER;
    if (!workload || !workload->cycle_ns)
        return 0;

    *end_ns = now_ns - (now_ns - vcpu->domain->workload_since_ns) % workload->cycle_ns;
    while ((*end_ns += workload->phases[index].length_ns) <= now_ns)
        index++;
    return index;
}

uint64_t vcpu_phase_end_ns(const struct vcpu *vcpu)
{
    uint64_t end_ns;

    current_phase(vcpu, &end_ns);
    return end_ns;
}

void vcpu_work(struct vcpu *vcpu, uint64_t elapsed_ns)
{
    const struct workload *workload = vcpu->domain->workload;
    struct cpu *cpu = vcpu->cpu;
    uint64_t end_ns;

    if (!workload)
        return;

    size_t phase = current_phase(vcpu, &end_ns);
    uint64_t *worked_ns = &vcpu->worked_ns[cpu->core * workload->phase_count + phase];
    struct stretch stretch = {
        .sim = cpu->sim,
        .core = &cpu->sim->scenario->cores[cpu->core],
        .phase = &workload->phases[phase],
        .from_ns = *worked_ns,
        .to_ns = *worked_ns + elapsed_ns,
    };

    *worked_ns = stretch.to_ns;
    if (cpu->sim->counting)
        pmu_model_count(&cpu->pmu, count_in_stretch, &stretch);
}

uint64_t domain_true_count(const struct sim *sim, const struct domain *domain, size_t core,
                           size_t event, size_t mode)
{
    const struct scenario *scenario = sim->scenario;
    const struct workload *workload = domain->workload;
    uint64_t count = 0;

    if (domain->past_counts)
        count = domain->past_counts[core * scenario->event_count + event][mode];

    for (uint32_t id = 0; workload && id < domain->vcpu_count; id++)
        for (size_t phase = 0; phase < workload->phase_count; phase++)
            count += count_after(&scenario->cores[core], &workload->phases[phase], event, mode,
                                 domain->vcpus[id].worked_ns[core * workload->phase_count + phase]);
    return count;
}

static int keep_past_counts(const struct sim *sim, struct domain *domain)
{
    const struct scenario *scenario = sim->scenario;
    size_t rows = scenario->core_count * scenario->event_count;

    if (!domain->workload || !rows)
        return 0;
    if (!domain->past_counts && !(domain->past_counts = calloc(rows, sizeof(*domain->past_counts))))
        return -ENOMEM;

    for (size_t row = 0; row < rows; row++)
        for (size_t mode = 0; mode < SCENARIO_MODES; mode++)
            domain->past_counts[row][mode] = domain_true_count(
                sim, domain, row / scenario->event_count, row % scenario->event_count, mode);
    return 0;
}

int domain_set_workload(struct sim *sim, struct domain *domain, struct workload *workload)
{
    size_t stride = sim->scenario->core_count * workload->phase_count;
    uint64_t *worked_ns = calloc(domain->vcpu_count * stride, sizeof(*worked_ns));

    if (!worked_ns || keep_past_counts(sim, domain) < 0) {
        free(worked_ns);
        return -ENOMEM;
    }

    // One allocation, which the first vCPU owns.
    free(domain->vcpus[0].worked_ns);
    for (uint32_t id = 0; id < domain->vcpu_count; id++)
        domain->vcpus[id].worked_ns = worked_ns + id * stride;

    workload_release(domain->workload);
    domain->workload = workload_share(workload);
    domain->workload_since_ns = sim->now_ns;
    return 0;
}
