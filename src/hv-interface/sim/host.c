// SPDX-License-Identifier: MIT
// Builds a simulated host from its scenario, and takes it apart.

#include "hv-interface/sim/host.h"
#include "base/clock.h"

void sim_close(struct sim *sim)
{
    if (!sim)
        return;

    for (size_t i = 0; i < sim->domain_count; i++)
        domain_free(sim->domains[i]);
    for (uint32_t id = 0; sim->cpus && id < sim->scenario->cpu_count; id++) {
        if (sim->cpus[id].idle)
            domain_free(sim->cpus[id].idle->domain);
        free(sim->cpus[id].account.total);
    }
    free(sim->cpus);
    free(sim->domains);
    free(sim->records);
    free(sim->listing);
    scenario_free(sim->scenario);
    free(sim);
}

static void assign_classes(struct sim *sim)
{
    const struct scenario *scenario = sim->scenario;
    uint32_t id = 0;

    for (size_t index = 0; index < scenario->core_count; index++) {
        const struct core_spec *core = &scenario->cores[index];
        uint8_t class = XEN_HPMU_CPU_no_pmu;

        if (core->has_pmu && sim->status != HV_NO_DRIVER && sim->status != HV_NO_PMU) {
            class = (uint8_t)sim->class_count++;
            sim->classes[class].midr = core->class.midr;
        }
        for (uint32_t end = id + core->cpus; id < end; id++) {
            sim->cpus[id].core = index;
            sim->cpus[id].online = !cpus_contain(&scenario->offline, id);
            sim->cpus[id].class = sim->cpus[id].online ? class : XEN_HPMU_CPU_offline;
        }
    }
    if (!sim->class_count && sim->status == HV_OK)
        sim->status = HV_NO_PMU;
}

static int start_cpu(struct sim *sim, struct cpu *cpu)
{
    struct domain *idle = domain_new_idle(sim, cpu);

    if (!idle)
        return -ENOMEM;

    cpu->sim = sim;
    cpu->current = cpu->idle = idle->vcpus;
    TAILQ_INIT(&cpu->queue);
    cpu->tick_at_ns = cpu->trap_at_ns = NEVER;
    cpu->pmu.counter_bits = sim->scenario->cores[cpu->core].class.counter_bits;
    cpu->account.random = (uint32_t)rand_r(&sim->random);
    cpu->account.total = calloc(1, pmu_ledger_size(sim->class_count));
    return cpu->account.total ? 0 : -ENOMEM;
}

// Takes the scenario, even on failure.
static int sim_new(struct scenario *scenario, struct sim **out, struct error *error)
{
    CLEANUP(sim_close) struct sim *sim = calloc(1, sizeof(*sim));

    if (!sim) {
        scenario_free(scenario);
        return error_no_memory(error);
    }

    sim->hv.ops = &sim_ops;
    sim->scenario = scenario;
    sim->random = scenario->seed;
    sim->status = scenario->status;
    sim->counting = scenario->counting;
    sim->halted = true;
    sim->active_since_ns = NEVER;
    for (size_t i = 0; i < scenario->event_count; i++)
        sim->event_index[scenario->events[i]] = (uint8_t)(i + 1);

    sim->cpus = calloc(scenario->cpu_count, sizeof(*sim->cpus));
    sim->domains = reallocarray(NULL, SCENARIO_MAX_HOST_VCPUS, sizeof(struct domain *));
    if (!sim->cpus || !sim->domains)
        return error_no_memory(error);

    assign_classes(sim);
    for (uint32_t id = 0; id < scenario->cpu_count; id++)
        if (start_cpu(sim, &sim->cpus[id]) < 0)
            return error_no_memory(error);

    int result = timeline_start(sim, error);

    if (result < 0)
        return result;
    *out = TAKE(sim);
    return 0;
}

int sim_open(const char *scenario_text, struct sim **sim, struct error *error)
{
    struct scenario *scenario;
    int result = scenario_parse(scenario_text, &scenario, error);

    return result < 0 ? result : sim_new(scenario, sim, error);
}

int hv_open_simulator(const char *scenario_path, struct hv **hv, struct error *error)
{
    struct scenario *scenario;
    struct sim *sim;
    struct error cause;
    int result = scenario_load(scenario_path, &scenario, error);

    if (result < 0)
        return result;
    result = sim_new(scenario, &sim, &cause);
    if (result < 0)
        return error_set(error, result, "%s: %s", scenario_path, cause.text);

    sim->follows_clock = true;
    sim->origin_ns = clock_now_ns();
    *hv = &sim->hv;
    return 0;
}

struct hv *sim_hv(struct sim *sim)
{
    return &sim->hv;
}

uint64_t sim_now_ns(const struct sim *sim)
{
    return sim->now_ns;
}

uint64_t sim_true_count(const struct sim *sim, uint16_t domid, unsigned int class, uint16_t event,
                        unsigned int modes)
{
    const struct scenario *scenario = sim->scenario;
    const struct domain *domain = domain_find(sim, domid);
    size_t index = scenario_event_index(scenario, event);
    unsigned int next_class = 0;
    uint64_t count = 0;

    if (!domain || index == SCENARIO_MAX_EVENTS)
        return 0;

    for (size_t core = 0; core < scenario->core_count; core++) {
        if (!scenario->cores[core].has_pmu || next_class++ != class)
            continue;
        for (size_t mode = 0; mode < SCENARIO_MODES; mode++)
            if (modes & (1U << mode))
                count += domain_true_count(sim, domain, core, index, mode);
    }
    return count;
}
