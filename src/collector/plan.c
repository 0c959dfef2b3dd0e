// SPDX-License-Identifier: MIT
// Makes a draft for each kind of core, and lays it out as the hypervisor's schedule and the
// collector's tables.
#include "collector/plan.h"

#include <stdarg.h>
#include <string.h>

#include "base/clock.h"
#include "collector/cpu-list.h"
#include "collector/draft.h"
#include "collector/vendor.h"

// Short turns spread each group over a guest's phases. Without turns, a tick only keeps the counts
// fresh and the counters from wrapping.
#define ROTATING_TICK_NS (10 * NS_PER_MS)
#define STEADY_TICK_NS (40 * NS_PER_MS)

#define PLAN_MAX_NOTES (XEN_HPMU_MAX_CLASSES * (DRAFT_MAX_NOTES + 1) + 2)
#define PLAN_MAX_OFFERS 1024

struct owned_plan {
    struct plan plan;
    struct arena arena;
    const char *notes[PLAN_MAX_NOTES];
};

// A failed allocation is remembered, and checked once at the end.
struct builder {
    struct owned_plan *owned;
    struct plan *plan;
    const struct plan_request *request;
    const struct hv_host *host;
    struct wanted_metric metrics[DRAFT_MAX_METRICS];
    bool out_of_memory;
};

static void *keep(struct builder *builder, const void *items, size_t count, size_t size_bytes)
{
    void *copy = arena_copy(&builder->owned->arena, items, count, size_bytes);

    builder->out_of_memory |= !copy;
    return copy;
}

static const char *keep_text(struct builder *builder, const char *text)
{
    const char *copy = keep(builder, text, strlen(text) + 1, 1);

    return copy ? copy : "";
}

PRINTF(2, 3) static void note(struct builder *builder, const char *format, ...)
{
    char text[ERROR_MAX_BYTES];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    builder->owned->notes[builder->plan->nr_notes++] = keep_text(builder, text);
}

static bool wants_group(const struct plan_request *request, const char *name)
{
    for (size_t i = 0; i < request->nr_groups; i++)
        if (strcmp(request->groups[i].name, name) == 0)
            return true;
    return false;
}

static void list_groups_and_metrics(struct builder *builder)
{
    const struct plan_request *request = builder->request;
    struct plan_metric metrics[DRAFT_MAX_METRICS];
    const char *groups[REQUEST_MAX_GROUPS];
    struct plan *plan = builder->plan;

    for (size_t i = 0; i < request->nr_groups; i++)
        groups[plan->nr_groups++] = keep_text(builder, request->groups[i].name);
    plan->groups = keep(builder, groups, plan->nr_groups, sizeof(groups[0]));

    for (size_t i = 0; i < nr_builtin_metrics; i++) {
        const struct builtin_metric *metric = &builtin_metrics[i];

        if (metric->group && !wants_group(request, metric->group))
            continue;
        builder->metrics[plan->nr_metrics].builtin = metric;
        metrics[plan->nr_metrics++] = (struct plan_metric){metric->name, metric->help};
    }
    for (size_t i = 0; i < request->nr_metrics; i++) {
        const struct request_metric *metric = &request->metrics[i];

        builder->metrics[plan->nr_metrics].user = metric;
        metrics[plan->nr_metrics++] = (struct plan_metric){keep_text(builder, metric->name),
                                                           keep_text(builder, metric->help)};
    }
    plan->metrics = keep(builder, metrics, plan->nr_metrics, sizeof(metrics[0]));
}

static void program(struct xen_hpmu_schedule *schedule, const struct plan_series *series,
                    unsigned int row, unsigned int slot)
{
    schedule->events[row][slot] =
        (struct xen_hpmu_event){.number = series->code, .modes = mode_bits(series->mode)};
    schedule->nr_slots = (uint8_t)MAX(schedule->nr_slots, slot + 1);
}

static void lay_out_series(struct builder *builder, const struct draft *draft,
                           struct plan_series *all, struct xen_hpmu_schedule *schedule)
{
    const struct turns *turns = &draft->packing.turns;
    unsigned int used[XEN_HPMU_MAX_ROWS] = {0};

    schedule->nr_turns = (uint8_t)turns->count;
    for (unsigned int i = 0; i < draft->nr_series; i++) {
        const struct draft_series *from = &draft->series[i];
        struct plan_series *series = &all[i];

        *series = (struct plan_series){
            .event = keep_text(builder, from->event),
            .help = from->help,
            .code = from->code,
            .mode = from->mode,
            .pinned = from->pinned_slot != PLAN_NO_SLOT,
        };
        memset(series->slot, PLAN_NO_SLOT, sizeof(series->slot));
        if (series->pinned)
            program(schedule, series, 0, from->pinned_slot);

        for (unsigned int row = 0; row <= turns->count; row++) {
            if (series->pinned) {
                series->slot[row] = from->pinned_slot;
            } else if (row && series_set_has(&turns->series[row - 1], i)) {
                series->slot[row] = (uint8_t)(draft->nr_pinned_counters + ++used[row]);
                program(schedule, series, row, series->slot[row]);
            } else {
                continue;
            }
            series->rows |= 1U << row;
        }
    }
}

static int find_cycles(const struct plan_series *series, unsigned int count)
{
    for (unsigned int i = 0; i < count; i++)
        if (series[i].pinned && series[i].code == XEN_HPMU_CYCLE_EVENT &&
            series[i].mode == MODE_GUEST)
            return (int)i;
    return -1;
}

static void lay_out_formulas(struct builder *builder, struct draft *draft,
                             const struct plan_series *series, struct plan_core *core)
{
    for (size_t i = 0; i < draft->nr_metrics; i++) {
        struct plan_formula *formula = &draft->formulas[i];

        if (!formula->formula)
            continue;
        formula->text = keep_text(builder, formula->text);
        formula->rows = UINT32_MAX;
        for (unsigned int j = 0; j < formula->nr_inputs; j++)
            for (unsigned int k = 0; k < formula->inputs[j].nr_series; k++)
                formula->rows &= series[formula->inputs[j].series[k]].rows;
    }
    core->formulas = keep(builder, draft->formulas, draft->nr_metrics, sizeof(draft->formulas[0]));
}

static void lay_out_members(struct builder *builder, const struct draft *draft,
                            struct plan_core *core)
{
    struct plan_members members[REQUEST_MAX_GROUPS];

    for (size_t i = 0; i < builder->plan->nr_groups; i++) {
        uint16_t series[PACK_MAX_SERIES];
        unsigned int count = 0;

        for (unsigned int j = 0; j < draft->nr_series; j++)
            if (series_set_has(&draft->members[i], j))
                series[count++] = (uint16_t)j;
        members[i] = (struct plan_members){count, keep(builder, series, count, sizeof(series[0]))};
    }
    core->members = keep(builder, members, builder->plan->nr_groups, sizeof(members[0]));
}

static void offer_event(struct builder *builder, const struct draft *draft, const char *name,
                        struct plan_offer *offers, unsigned int *count)
{
    struct plan_offer offer = {0};
    struct event event = {0};
    struct error error;
    enum mode mode;

    if (*count == PLAN_MAX_OFFERS || event_split(name, event.name, &mode, &error) < 0 ||
        !event_lookup(&draft->target, &event, &offer.code, &offer.help))
        return;
    offer.name = keep_text(builder, event.name);
    offers[(*count)++] = offer;
}

static int list_offers(struct builder *builder, struct draft *draft, struct plan_core *core,
                       struct error *error)
{
    struct vendor_cursor cursor = {.core = core_find(event_target_class(&draft->target)->midr)};
    struct plan_offer offers[PLAN_MAX_OFFERS];
    struct arm_event vendor;

    for (size_t i = 0; i < nr_builtin_groups; i++) {
        const struct builtin_group *group = &builtin_groups[i];
        int r = draft_could_count(draft, group, error);

        if (r < 0)
            return r;
        if (r)
            offers[core->nr_offers++] =
                (struct plan_offer){group->name, group->help, .is_group = true};
    }
    for (size_t i = 0; i < nr_arm_events; i++)
        offer_event(builder, draft, arm_events[i].name, offers, &core->nr_offers);
    while (vendor_next(&cursor, &vendor))
        if (!arm_event_find(vendor.name))
            offer_event(builder, draft, vendor.name, offers, &core->nr_offers);

    core->offers = keep(builder, offers, core->nr_offers, sizeof(offers[0]));
    return 0;
}

static const char *name_core(struct builder *builder, unsigned int index)
{
    char model[CORE_NAME_BYTES], name[2 * CORE_NAME_BYTES];

    if (!builder->host)
        return PLAN_GENERIC_CORE;

    core_name(builder->host->pmu.classes[index].midr, model);
    for (unsigned int i = 0; i < index; i++) {
        if (strcmp(builder->plan->cores[i].name, model) == 0) {
            snprintf(name, sizeof(name), "%s-%u", model, index);
            return keep_text(builder, name);
        }
    }
    return keep_text(builder, model);
}

static int plan_core(struct builder *builder, unsigned int index, struct error *error)
{
    struct plan_core *core = &builder->plan->cores[index];
    CLEANUP(free) struct draft *draft = calloc(1, sizeof(*draft));
    struct plan_series series[PACK_MAX_SERIES] = {0};

    if (!draft)
        return error_no_memory(error);

    draft->request = builder->request;
    draft->target = (struct event_target){builder->host, index};
    draft->core = core->name = name_core(builder, index);
    draft->arena = &builder->owned->arena;
    draft->nr_metrics = builder->plan->nr_metrics;
    draft->metrics = builder->metrics;

    if (event_target_class(&draft->target)->flags & XEN_HPMU_CLASS_probed) {
        int r = draft_make(draft, error);

        if (r == 0)
            r = list_offers(builder, draft, core, error);
        if (r < 0)
            return r;
    }

    lay_out_series(builder, draft, series, &builder->plan->config.schedules[index]);
    lay_out_formulas(builder, draft, series, core);
    lay_out_members(builder, draft, core);
    core->nr_series = draft->nr_series;
    core->series = keep(builder, series, draft->nr_series, sizeof(series[0]));
    core->cycles_series = find_cycles(series, draft->nr_series);

    for (unsigned int i = 0; i < MIN(draft->nr_notes, DRAFT_MAX_NOTES); i++)
        note(builder, "%s: %s", core->name, draft->notes[i]);
    if (draft->nr_notes > DRAFT_MAX_NOTES)
        note(builder, "%s: further events or metrics are absent", core->name);
    return 0;
}

// A mistyped number would leave the intended CPU unprotected, with no other sign.
static void note_offline_cpu(struct builder *builder, const char *key,
                             const struct xen_hpmu_cpus *cpus)
{
    const struct hv_host *host = builder->host;

    for (unsigned int cpu = 0; host && host->pmu.nr_cpus && cpu < XEN_HPMU_MAX_CPUS; cpu++) {
        if (cpus_contain(cpus, cpu) &&
            (cpu >= host->pmu.nr_cpus || host->pmu.cpu_class[cpu] == XEN_HPMU_CPU_offline)) {
            note(builder, "cpus.%s names CPU %u, which is not online", key, cpu);
            return;
        }
    }
}

int plan_make(const struct plan_request *request, const struct hv_host *host, struct plan **out,
              struct error *error)
{
    struct owned_plan *owned = calloc(1, sizeof(*owned));
    CLEANUP(plan_free) struct plan *plan = (struct plan *)owned;
    struct builder builder = {.owned = owned, .plan = plan, .request = request, .host = host};

    if (!plan)
        return error_no_memory(error);

    plan->notes = owned->notes;
    plan->nr_cores = host ? MIN(host->pmu.nr_classes, XEN_HPMU_MAX_CLASSES) : 1;
    plan->config.tick_ns = STEADY_TICK_NS;
    plan->config.quiet = request->quiet;
    plan->config.excluded = request->excluded;
    list_groups_and_metrics(&builder);

    for (unsigned int index = 0; index < plan->nr_cores; index++) {
        int r = plan_core(&builder, index, error);

        if (r < 0)
            return r;
        if (plan->config.schedules[index].nr_turns > 1)
            plan->config.tick_ns = ROTATING_TICK_NS;
    }
    note_offline_cpu(&builder, "quiet", &request->quiet);
    note_offline_cpu(&builder, "excluded", &request->excluded);

    if (builder.out_of_memory)
        return error_no_memory(error);
    *out = TAKE(plan);
    return 0;
}

void plan_free(struct plan *plan)
{
    struct owned_plan *owned = (struct owned_plan *)plan;

    if (owned)
        arena_release(&owned->arena);
    free(owned);
}
