// SPDX-License-Identifier: MIT
// Simulated domains: their creation and end, their numbers, and where their vCPUs run.

#include <stdio.h>

#include "hv-interface/sim/host.h"

static uint32_t next_random(struct sim *sim)
{
    return (uint32_t)rand_r(&sim->random);
}

void domain_free(struct domain *domain)
{
    if (!domain)
        return;

    for (uint32_t id = 0; id < domain->vcpu_count; id++)
        free(domain->vcpus[id].ledger);
    free(domain->vcpus[0].worked_ns);
    workload_release(domain->workload);
    free(domain->past_counts);
    free(domain->name);
    free(domain);
}
DEFINE_CLEANUP(struct domain *, domain_free)

static struct domain *domain_new(struct sim *sim, uint32_t vcpus, struct workload *workload)
{
    CLEANUP(domain_free)
    struct domain *domain = calloc(1, sizeof(*domain) + vcpus * sizeof(*domain->vcpus));

    if (!domain)
        return NULL;

    domain->vcpu_count = vcpus;
    domain->trap_period_ns = NEVER;
    for (uint32_t id = 0; id < vcpus; id++) {
        domain->vcpus[id].domain = domain;
        domain->vcpus[id].ledger = calloc(1, pmu_ledger_size(sim->class_count));
        if (!domain->vcpus[id].ledger)
            return NULL;
    }
    if (workload && domain_set_workload(sim, domain, workload) < 0)
        return NULL;
    return TAKE(domain);
}

struct domain *domain_new_idle(struct sim *sim, struct cpu *cpu)
{
    struct domain *domain = domain_new(sim, 1, sim->scenario->idle);

    if (domain)
        domain->vcpus[0].cpu = cpu;
    return domain;
}

// The index of the first domain whose domid is at least this one.
static size_t position(const struct sim *sim, unsigned long domid)
{
    size_t low = 0, high = sim->domain_count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (sim->domains[middle]->domid < domid)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct domain *domain_find(const struct sim *sim, unsigned long domid)
{
    size_t index = position(sim, domid);

    return index < sim->domain_count && sim->domains[index]->domid == domid ? sim->domains[index]
                                                                            : NULL;
}

// As in Xen, numbers rise and then wrap. The limit on vCPUs leaves some free.
static uint16_t next_domid(struct sim *sim)
{
    do
        sim->last_domid = (uint16_t)(sim->last_domid % (SCENARIO_DOMIDS - 1) + 1);
    while (domain_find(sim, sim->last_domid));
    return sim->last_domid;
}

static struct cpu *emptiest_cpu(struct sim *sim)
{
    struct cpu *best = NULL;

    for (struct cpu *cpu = sim->cpus; cpu < sim->cpus + sim->scenario->cpu_count; cpu++)
        if (cpu->online && (!best || cpu->load < best->load))
            best = cpu;
    return best;
}

static bool cpus_online(const struct sim *sim, uint32_t first, uint32_t count)
{
    for (uint32_t id = 0; id < count; id++)
        if (first >= sim->scenario->cpu_count - id || !sim->cpus[first + id].online)
            return false;
    return true;
}

static int check_cpus(const struct sim *sim, uint32_t first, uint32_t count, struct error *error)
{
    if (first == UNSTATED || cpus_online(sim, first, count))
        return 0;
    return error_set(error, -ESRCH, "the host has no %u online CPUs in a row from CPU %u", count,
                     first);
}

static void vcpu_place(struct vcpu *vcpu, struct cpu *cpu)
{
    if (vcpu->cpu) {
        vcpu_stop(vcpu);
        vcpu->cpu->load--;
    }
    vcpu->cpu = cpu;
    if (!cpu)
        return;

    cpu->load++;
    if (vcpu->domain->state == HV_RUNNING)
        vcpu_start(vcpu);
}

static void set_demand(struct sim *sim, struct domain *domain, struct demand demand)
{
    domain->demand = demand;
    for (uint32_t id = 0; id < domain->vcpu_count; id++) {
        domain->vcpus[id].left_ns = 0;
        domain->vcpus[id].offset_ns = (uint64_t)next_random(sim) * next_random(sim);
    }
}

static void insert(struct sim *sim, struct domain *domain)
{
    size_t index = position(sim, domain->domid);

    memmove(sim->domains + index + 1, sim->domains + index,
            (sim->domain_count++ - index) * sizeof(struct domain *));
    sim->domains[index] = domain;
    sim->vcpu_count += domain->vcpu_count;
    sim->next_death_ns = MIN(sim->next_death_ns, domain->dies_ns);
}

static int check_room(const struct sim *sim, const struct domain_spec *spec, struct error *error)
{
    if (sim->vcpu_count + spec->vcpus > SCENARIO_MAX_HOST_VCPUS)
        return error_set(error, -ENOSPC, "the host holds at most %d vCPUs",
                         SCENARIO_MAX_HOST_VCPUS);
    if (spec->domid != UNSTATED && domain_find(sim, spec->domid))
        return error_set(error, -EEXIST, "domid %u is in use", spec->domid);
    return check_cpus(sim, spec->cpu, spec->vcpus, error);
}

int domain_create(struct sim *sim, const struct domain_spec *spec, uint32_t number,
                  struct error *error)
{
    CLEANUP(domain_free) struct domain *domain = NULL;
    char *name = NULL;
    int result = check_room(sim, spec, error);

    if (result < 0)
        return result;
    // With a precision of 0, the number 0 prints as nothing.
    if (!(domain = domain_new(sim, spec->vcpus, spec->workload)) ||
        (spec->name && asprintf(&name, "%s%s%.0u", spec->name, number ? "-" : "", number) < 0))
        return error_no_memory(error);

    domain->name = name;
    domain->domid = spec->domid == UNSTATED ? next_domid(sim) : (uint16_t)spec->domid;
    domain->generation = ++sim->last_generation;
    for (size_t i = 0; i < sizeof(domain->uuid); i++)
        domain->uuid[i] = spec->has_uuid ? spec->uuid[i] : (uint8_t)(next_random(sim) >> 16);
    domain->memory_mib = spec->memory_mib;
    domain->state = spec->state == UNSTATED ? HV_RUNNING : (enum hv_state)spec->state;
    domain->trap_period_ns = spec->trap_period_ns;
    domain->dies_ns = spec->lifetime_ns == NEVER ? NEVER : sim->now_ns + spec->lifetime_ns;
    set_demand(sim, domain, spec->demand);

    for (uint32_t id = 0; id < spec->vcpus; id++)
        vcpu_place(&domain->vcpus[id],
                   spec->cpu == UNSTATED ? emptiest_cpu(sim) : &sim->cpus[spec->cpu + id]);
    insert(sim, TAKE(domain));
    return 0;
}

static int set_name(struct domain *domain, const char *name)
{
    char *copy = name ? strdup(name) : NULL;

    if (name && !copy)
        return -ENOMEM;
    free(domain->name);
    domain->name = copy;
    return 0;
}

static void reschedule(struct sim *sim, struct domain *domain, uint32_t first_cpu)
{
    for (uint32_t id = 0; id < domain->vcpu_count; id++)
        vcpu_place(&domain->vcpus[id],
                   first_cpu == UNSTATED ? domain->vcpus[id].cpu : &sim->cpus[first_cpu + id]);
}

int domain_update(struct sim *sim, struct domain *domain, const struct domain_spec *spec,
                  struct error *error)
{
    int result = check_cpus(sim, spec->cpu, domain->vcpu_count, error);

    if (result < 0)
        return result;
    if ((spec->has_name && set_name(domain, spec->name) < 0) ||
        (spec->workload && domain_set_workload(sim, domain, spec->workload) < 0))
        return error_no_memory(error);

    if (spec->has_uuid)
        memcpy(domain->uuid, spec->uuid, sizeof(domain->uuid));
    if (spec->state != UNSTATED)
        domain->state = (enum hv_state)spec->state;
    if (spec->has_demand)
        set_demand(sim, domain, spec->demand);
    if (spec->state != UNSTATED || spec->has_demand || spec->cpu != UNSTATED)
        reschedule(sim, domain, spec->cpu);
    return 0;
}

void domain_destroy(struct sim *sim, struct domain *domain)
{
    size_t index = position(sim, domain->domid);

    for (uint32_t id = 0; id < domain->vcpu_count; id++)
        vcpu_place(&domain->vcpus[id], NULL);
    memmove(sim->domains + index, sim->domains + index + 1,
            (--sim->domain_count - index) * sizeof(struct domain *));
    sim->vcpu_count -= domain->vcpu_count;
    domain_free(domain);
}

int domain_reboot(struct sim *sim, struct domain *domain, struct error *error)
{
    struct domain_spec spec = {
        .name = TAKE(domain->name),
        .has_uuid = true,
        .demand = domain->demand,
        .workload = workload_share(domain->workload),
        .domid = UNSTATED,
        .cpu = UNSTATED,
        .state = UNSTATED,
        .vcpus = domain->vcpu_count,
        .memory_mib = domain->memory_mib,
        .trap_period_ns = domain->trap_period_ns,
        .lifetime_ns = domain->dies_ns == NEVER ? NEVER : domain->dies_ns - sim->now_ns,
    };

    memcpy(spec.uuid, domain->uuid, sizeof(spec.uuid));
    domain_destroy(sim, domain);

    int result = domain_create(sim, &spec, 0, error);

    free(spec.name);
    workload_release(spec.workload);
    return result;
}

int sim_destroy(struct sim *sim, uint16_t domid)
{
    struct domain *domain = domain_find(sim, domid);

    if (!domain)
        return -ESRCH;
    domain_destroy(sim, domain);
    return 0;
}

int sim_rename(struct sim *sim, uint16_t domid, const char *name)
{
    struct domain *domain = domain_find(sim, domid);

    return domain ? set_name(domain, name) : -ESRCH;
}

int sim_pause(struct sim *sim, uint16_t domid, bool paused)
{
    struct domain *domain = domain_find(sim, domid);

    if (!domain)
        return -ESRCH;
    domain->state = paused ? HV_PAUSED : HV_RUNNING;
    reschedule(sim, domain, UNSTATED);
    return 0;
}

int sim_move(struct sim *sim, uint16_t domid, uint32_t vcpu, uint32_t cpu)
{
    struct domain *domain = domain_find(sim, domid);

    if (!domain || vcpu >= domain->vcpu_count || !cpus_online(sim, cpu, 1))
        return -ESRCH;
    vcpu_place(&domain->vcpus[vcpu], &sim->cpus[cpu]);
    return 0;
}
