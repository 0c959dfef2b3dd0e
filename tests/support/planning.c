// SPDX-License-Identifier: MIT
// The invariants of a plan, checked by plain assertions so that the fuzzer can use them too.
#include "support/planning.h"

#undef NDEBUG
#include <assert.h>
#include <string.h>

#include <account.h>

#include "collector/events.h"

void host_add_class(struct hv_host *host, uint32_t midr, unsigned int nr_counters, uint64_t events)
{
    host->pmu.cpu_class[host->pmu.nr_cpus++] = (uint8_t)host->pmu.nr_classes;
    host->pmu.classes[host->pmu.nr_classes++] = (struct xen_hpmu_class){
        .midr = midr,
        .version = 4,
        .nr_counters = (uint8_t)nr_counters,
        .counter_bits = 32,
        .flags = XEN_HPMU_CLASS_probed | XEN_HPMU_CLASS_cycles,
        .common_events = events,
    };
}

struct hv_host host_of(uint32_t midr, unsigned int nr_counters, uint64_t events)
{
    struct hv_host host = {.source = "xen"};

    host_add_class(&host, midr, nr_counters, events);
    return host;
}

// Each programmed counter belongs to exactly one series, and each series is where it says.
static void check_row(const struct plan_core *core, const struct xen_hpmu_schedule *schedule,
                      unsigned int row)
{
    uint32_t claimed = 0, programmed = 0;

    for (unsigned int i = 0; i < core->nr_series; i++) {
        const struct plan_series *series = &core->series[i];
        unsigned int slot = series->slot[row];

        assert((series->rows >> row & 1) == (slot != PLAN_NO_SLOT));
        assert(!series->pinned || slot != PLAN_NO_SLOT);
        if (slot == PLAN_NO_SLOT)
            continue;

        const struct xen_hpmu_event *event = &schedule->events[series->pinned ? 0 : row][slot];
        assert(event->number == series->code && event->modes == mode_bits(series->mode));
        assert(!(claimed >> slot & 1));
        claimed |= 1U << slot;
    }

    for (unsigned int slot = 0; slot < XEN_HPMU_MAX_SLOTS; slot++)
        if (schedule->events[0][slot].modes || schedule->events[row][slot].modes)
            programmed |= 1U << slot;
    assert(claimed == programmed);
    // The event counters in use are the lowest ones, so that the profiler can borrow the rest.
    assert(((claimed | 1) & ((claimed | 1) + 1)) == 0);
}

static void check_core(const struct plan *plan, unsigned int index)
{
    const struct xen_hpmu_schedule *schedule = &plan->config.schedules[index];
    const struct plan_core *core = &plan->cores[index];

    assert(core->nr_series <= PLAN_MAX_SERIES);
    for (unsigned int row = 0; row <= schedule->nr_turns; row++)
        check_row(core, schedule, row);

    for (unsigned int i = 0; i < core->nr_series; i++) {
        const struct plan_series *series = &core->series[i];

        assert(series->rows && series->help[0]);
        assert(find_series(core, series->event, series->mode) == series);
        assert(series->mode != MODE_GUEST || (!find_series(core, series->event, MODE_USER) &&
                                              !find_series(core, series->event, MODE_KERNEL)));
    }

    for (unsigned int i = 0; i < plan->nr_metrics; i++) {
        const struct plan_formula *formula = &core->formulas[i];

        for (unsigned int j = 0; j < formula->nr_inputs; j++) {
            for (unsigned int k = 0; k < formula->inputs[j].nr_series; k++) {
                assert(formula->inputs[j].series[k] < core->nr_series);
                assert(!(formula->rows & ~core->series[formula->inputs[j].series[k]].rows));
            }
        }
    }
    for (unsigned int i = 0; i < plan->nr_groups; i++)
        for (unsigned int j = 0; j < core->members[i].nr_series; j++)
            assert(core->members[i].series[j] < core->nr_series);
}

int plan_text(const void *text, size_t size_bytes, const struct hv_host *host, struct plan **plan,
              struct error *error)
{
    CLEANUP(config_free) struct config *config = NULL;
    int r = config_load_bytes("t.yaml", text, size_bytes, &config, error);

    if (r == 0)
        r = plan_make(config->request, host, plan, error);
    if (r < 0)
        return r;

    assert(pmu_config_valid(&(*plan)->config, event_target_class(&(struct event_target){host, 0}),
                            (*plan)->nr_cores));
    for (unsigned int i = 0; i < (*plan)->nr_cores; i++)
        check_core(*plan, i);
    return 0;
}

const struct plan_series *find_series(const struct plan_core *core, const char *event,
                                      enum mode mode)
{
    for (unsigned int i = 0; i < core->nr_series; i++)
        if (core->series[i].mode == mode && strcmp(core->series[i].event, event) == 0)
            return &core->series[i];
    return NULL;
}

const struct plan_formula *find_formula(const struct plan *plan, unsigned int core,
                                        const char *metric)
{
    for (unsigned int i = 0; i < plan->nr_metrics; i++)
        if (strcmp(plan->metrics[i].name, metric) == 0 && plan->cores[core].formulas[i].formula)
            return &plan->cores[core].formulas[i];
    return NULL;
}

unsigned int count_notes(const struct plan *plan, const char *text)
{
    unsigned int count = 0;

    for (unsigned int i = 0; i < plan->nr_notes; i++)
        count += strstr(plan->notes[i], text) != NULL;
    return count;
}
