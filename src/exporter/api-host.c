// SPDX-License-Identifier: MIT
// The documents that describe the daemon, the host, and what it can count.
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "exporter/api.h"

#define STALLED_REMEDY                                                                             \
    "the PMU is enabled but counts no cycles; check that the firmware lets the non-secure world "  \
    "count, and that nothing else programs it"

static json_t *string_of(const struct snapshot *snapshot, snapshot_text text)
{
    return json_string(snapshot_string(snapshot, text));
}

static json_t *error_json(const struct error *error)
{
    char text[ERROR_MAX_BYTES];

    text_printable(text, sizeof(text), error->text);
    return *text ? json_string(text) : json_null();
}

static json_t *pmu_json(const struct snapshot *snapshot)
{
    const char *remedy = NULL;

    if (snapshot->status != HV_OK)
        remedy = hv_status_remedy(snapshot->status);
    else if (snapshot->stalled)
        remedy = STALLED_REMEDY;
    return json_pack("{sb ss ss?}", "available", pmu_is_available(snapshot), "status",
                     pmu_status_name(snapshot), "remedy", remedy);
}

void api_write_opening(struct buffer *out, const struct view *view)
{
    const struct snapshot *snapshot = view->snapshot;
    json_t *object = json_pack("{sb sb}", "up", view_is_up(view), "stale", view_is_stale(view));

    object = api_set(object, "instance", json_sprintf("%" PRIx64, view->health.started_unix_ns));
    object = api_set(object, "age_seconds", snapshot ? api_seconds(view->age_ns) : json_null());
    object = api_set(object, "interval_seconds", api_seconds(view->health.interval_ns));
    object = api_set(object, "window_seconds",
                     snapshot ? api_seconds(snapshot->window_ns) : json_null());
    object =
        api_set(object, "source", snapshot ? string_of(snapshot, snapshot->source) : json_null());
    object = api_set(object, "pmu", snapshot ? pmu_json(snapshot) : json_null());
    buffer_add_text(out, "{");
    api_write_members(out, object);
    buffer_add_text(out, ",");
}

static json_t *core_json(const struct snapshot *snapshot, uint32_t index)
{
    const struct snapshot_core *cores = snapshot_at(snapshot, snapshot->cores.offset);
    const struct snapshot_cpu *cpus = snapshot_at(snapshot, snapshot->cpus.offset);
    const struct snapshot_core *core = &cores[index];
    json_t *ids = json_array();

    for (uint32_t i = 0; i < snapshot->cpus.count; i++)
        if (cpus[i].core == index)
            ids = api_append(ids, json_integer(cpus[i].id));
    return json_pack("{so so si si si so}", "core", string_of(snapshot, core->name), "midr",
                     json_sprintf("0x%08x", core->midr), "counters", core->nr_counters,
                     "counter_bits", core->counter_bits, "turns", core->nr_turns, "cpus", ids);
}

static json_t *hypervisor_json(const struct snapshot *snapshot)
{
    json_t *cores = json_array();

    for (uint32_t i = 0; i < snapshot->cores.count; i++)
        cores = api_append(cores, core_json(snapshot, i));
    return json_pack(
        "{so so so so so}", "version", string_of(snapshot, snapshot->hypervisor_version), "cpus",
        api_integer(snapshot->nr_online_cpus), "domains", api_integer(snapshot->domains.count),
        "tick_seconds", api_seconds(snapshot->tick_ns), "cores", cores);
}

static json_t *attempts_json(uint64_t attempts, uint64_t errors, const struct error *last)
{
    return json_pack("{so so sb so}", "attempts", api_integer(attempts), "errors",
                     api_integer(errors), "last_successful", !last->text[0], "last_error",
                     error_json(last));
}

void api_write_host(struct buffer *out, const struct view *view)
{
    const struct health *health = &view->health;
    json_t *host = json_pack("{ss}", "version", XENPMUD_VERSION);

    host =
        api_set(host, "hypervisor", view->snapshot ? hypervisor_json(view->snapshot) : json_null());
    host = api_set(
        host, "collection",
        attempts_json(health->collections, health->collection_errors, &health->collection_error));
    host = api_set(host, "reload",
                   attempts_json(health->reloads, health->reload_errors, &health->reload_error));
    host = api_set(host, "http_restarts", api_integer(health->http_restarts));
    api_write_opening(out, view);
    api_write_members(out, host);
    buffer_add_text(out, "}");
}

static json_t *code_json(uint16_t code)
{
    return json_sprintf("0x%02x", code);
}

static json_t *counted_json(const struct snapshot *snapshot, const struct snapshot_core *core)
{
    const struct snapshot_series *series = snapshot_at(snapshot, core->series.offset);
    json_t *list = json_array();

    for (uint32_t i = 0; i < core->series.count; i++)
        list = api_append(
            list, json_pack("{so ss so sb so}", "event", string_of(snapshot, series[i].event),
                            "mode", mode_name(series[i].mode), "code", code_json(series[i].code),
                            "exact", series[i].exact, "help", string_of(snapshot, series[i].help)));
    return list;
}

static bool is_counted(const struct snapshot *snapshot, const struct snapshot_core *core,
                       const struct snapshot_offer *offer)
{
    const struct snapshot_series *series = snapshot_at(snapshot, core->series.offset);
    const snapshot_text *groups = snapshot_at(snapshot, snapshot->groups.offset);

    for (uint32_t i = 0; !offer->is_group && i < core->series.count; i++)
        if (series[i].code == offer->code)
            return true;
    for (uint32_t i = 0; offer->is_group && i < snapshot->groups.count; i++)
        if (!strcmp(snapshot_string(snapshot, groups[i]), snapshot_string(snapshot, offer->name)))
            return true;
    return false;
}

static json_t *offers_json(const struct snapshot *snapshot, const struct snapshot_core *core,
                           bool groups)
{
    const struct snapshot_offer *offers = snapshot_at(snapshot, core->offers.offset);
    json_t *list = json_array();

    for (uint32_t i = 0; i < core->offers.count; i++) {
        json_t *offer;

        if (offers[i].is_group != groups)
            continue;
        offer = json_pack("{so so sb}", "name", string_of(snapshot, offers[i].name), "help",
                          string_of(snapshot, offers[i].help), "counted",
                          is_counted(snapshot, core, &offers[i]));
        list = api_append(list, groups ? offer : api_set(offer, "code", code_json(offers[i].code)));
    }
    return list;
}

static json_t *formulas_json(const struct snapshot *snapshot, uint32_t core)
{
    const struct snapshot_metric *metrics = snapshot_at(snapshot, snapshot->metrics.offset);
    json_t *list = json_array();

    for (uint32_t i = 0; i < snapshot->metrics.count; i++)
        if (*snapshot_string(snapshot, metrics[i].formulas[core]))
            list = api_append(list,
                              json_pack("{so so so}", "name", string_of(snapshot, metrics[i].name),
                                        "help", string_of(snapshot, metrics[i].help), "formula",
                                        string_of(snapshot, metrics[i].formulas[core])));
    return list;
}

void api_write_events(struct buffer *out, const struct snapshot *snapshot,
                      const struct query *query)
{
    const struct snapshot_core *cores = snapshot_at(snapshot, snapshot->cores.offset);
    json_t *list = json_array();

    (void)query;
    for (uint32_t i = 0; i < snapshot->cores.count; i++) {
        json_t *core = api_set(json_object(), "core", string_of(snapshot, cores[i].name));

        core = api_set(core, "counted", counted_json(snapshot, &cores[i]));
        core = api_set(core, "metrics", formulas_json(snapshot, i));
        core = api_set(core, "groups", offers_json(snapshot, &cores[i], true));
        core = api_set(core, "events", offers_json(snapshot, &cores[i], false));
        list = api_append(list, core);
    }
    api_write_members(out, api_set(json_object(), "cores", list));
    buffer_add_text(out, "}");
}
