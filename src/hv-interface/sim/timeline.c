// SPDX-License-Identifier: MIT
// The simulated host's time: advancing its CPUs together, and making the scenario's changes.

#include "base/clock.h"
#include "base/log.h"
#include "hv-interface/sim/host.h"

// One catch-up does about this much, a second's work, and checks after each stride.
#define CATCH_UP_STEPS 4000000
#define CATCH_UP_STRIDE_NS (100 * NS_PER_MS)
// What a domain's creation, or any other change, weighs against that.
#define STEPS_PER_CHANGE 20

static struct domain *find_target(const struct sim *sim, const char *target)
{
    char *end;

    for (size_t i = 0; i < sim->domain_count; i++)
        if (sim->domains[i]->name && !strcmp(sim->domains[i]->name, target))
            return sim->domains[i];

    unsigned long domid = strtoul(target, &end, 10);

    return end != target && !*end ? domain_find(sim, domid) : NULL;
}

static int create_copies(struct sim *sim, struct change *change, struct error *error)
{
    struct domain_spec spec = change->domain;
    bool numbered = spec.copies > 1 || change->every_ns != NEVER;
    int result = 0;

    for (uint32_t copy = 0; copy < spec.copies && !result; copy++) {
        result = domain_create(sim, &spec, numbered ? ++change->created : 0, error);
        sim->steps += STEPS_PER_CHANGE;
    }
    return result;
}

static int add_fault(struct sim *sim, const struct fault *fault, struct error *error)
{
    size_t kept = 0;

    for (const struct fault *old = sim->faults; old < sim->faults + sim->fault_count; old++)
        if (sim->now_ns < old->until_ns && (!old->nth || old->calls < old->nth))
            sim->faults[kept++] = *old;
    sim->fault_count = kept;

    if (kept == SCENARIO_MAX_FAULTS)
        return error_set(error, -ENOSPC, "at most %d faults can be pending", SCENARIO_MAX_FAULTS);
    sim->faults[sim->fault_count++] = *fault;
    return 0;
}

static int make_change(struct sim *sim, struct change *change, struct error *error)
{
    struct domain *domain = NULL;

    sim->steps += STEPS_PER_CHANGE;
    if (change->target && !(domain = find_target(sim, change->target)))
        return error_set(error, -ESRCH, "there is no domain \"%s\"", change->target);

    switch (change->kind) {
    case CHANGE_CREATE:
        return create_copies(sim, change, error);
    case CHANGE_UPDATE:
        return domain_update(sim, domain, &change->domain, error);
    case CHANGE_REBOOT:
        return domain_reboot(sim, domain, error);
    case CHANGE_FAULT:
        return add_fault(sim, &change->fault, error);
    case CHANGE_DESTROY:
        domain_destroy(sim, domain);
        break;
    case CHANGE_STATUS:
        driver_set_status(sim, change->status);
        break;
    case CHANGE_COUNTING:
        sim->counting = change->counting;
        break;
    case CHANGE_TAKEOVER:
        // Twice, so that the caller's epoch is not even the previous one.
        for (int i = 0; i < 2; i++)
            driver_new_epoch(sim, &sim->configs[sim->epoch & 1]);
        break;
    }
    return 0;
}

int sim_change(struct sim *sim, const char *change_text, struct error *error)
{
    struct change change = {0};
    int result = change_parse(sim->scenario, change_text, &change, error);

    if (!result)
        result = make_change(sim, &change, error);
    change_clear(&change);
    return result;
}

static void end_lifetimes(struct sim *sim)
{
    if (sim->now_ns < sim->next_death_ns)
        return;

    sim->next_death_ns = NEVER;
    sim->steps += sim->domain_count / STEPS_PER_CHANGE;
    for (size_t i = sim->domain_count; i--;) {
        if (sim->domains[i]->dies_ns <= sim->now_ns)
            domain_destroy(sim, sim->domains[i]);
        else
            sim->next_death_ns = MIN(sim->next_death_ns, sim->domains[i]->dies_ns);
    }
}

// Makes the changes that are due, in the file's order, up to the first that fails.
static int make_due_changes(struct sim *sim, struct error *error)
{
    for (size_t i = 0; i < sim->scenario->change_count; i++) {
        struct change *change = &sim->scenario->changes[i];

        if (change->at_ns > sim->now_ns)
            continue;

        bool repeats =
            change->every_ns != NEVER && change->at_ns + change->every_ns < change->until_ns;
        change->at_ns = repeats ? change->at_ns + change->every_ns : NEVER;

        int result = make_change(sim, change, error);

        if (result < 0) {
            change->at_ns = NEVER;
            return result;
        }
    }
    return 0;
}

int timeline_start(struct sim *sim, struct error *error)
{
    sim->next_death_ns = NEVER;
    return make_due_changes(sim, error);
}

void sim_advance(struct sim *sim, uint64_t elapsed_ns)
{
    const struct scenario *scenario = sim->scenario;
    uint64_t end_ns = sim->now_ns + elapsed_ns;
    struct error error;

    while (sim->now_ns < end_ns) {
        uint64_t next_ns = MIN(end_ns, sim->next_death_ns);

        for (size_t i = 0; i < scenario->change_count; i++)
            next_ns = MIN(next_ns, scenario->changes[i].at_ns);
        for (uint32_t cpu = 0; cpu < scenario->cpu_count; cpu++)
            cpu_advance(&sim->cpus[cpu], next_ns);

        sim->now_ns = next_ns;
        sim->steps += scenario->change_count / STEPS_PER_CHANGE;
        end_lifetimes(sim);
        while (make_due_changes(sim, &error) < 0)
            log_warning("simulator: dropped an entry of the timeline: %s", error.text);
    }
}

void timeline_catch_up(struct sim *sim)
{
    uint64_t clock_ns = clock_now_ns(), target_ns = clock_ns - sim->origin_ns;
    uint64_t last_step = sim->steps + CATCH_UP_STEPS;

    while (sim->now_ns < target_ns && sim->steps < last_step)
        sim_advance(sim, MIN(target_ns - sim->now_ns, CATCH_UP_STRIDE_NS));
    sim->origin_ns = clock_ns - sim->now_ns;
}
