// SPDX-License-Identifier: MIT
// The documents that say what domains, vCPUs and CPUs used. Lists are dumped an entry at a time,
// since a tree of 2,000 domains would take ten times the memory of its text.
#include <math.h>

#include "exporter/api.h"
#include "exporter/format.h"

#define TRAFFIC_METRIC "memory_bytes_per_second"

struct document {
    struct buffer *out;
    const struct snapshot *snapshot;
    const struct query *query;
    const struct snapshot_core *cores;
    const struct snapshot_domain *domains;
    uint32_t *metrics; // the indexes of those that the query wants
    uint32_t nr_metrics;
    int traffic_metric; // its index, or -1
    double all_traffic; // of all domains
    bool measurement;
};

// Absent plus something is that something.
static double add_known(double sum, double value)
{
    return isnan(sum) ? value : isnan(value) ? sum : sum + value;
}

static double traffic_of(const struct document *d, const struct snapshot_usage *usage)
{
    double sum = NAN;

    for (uint32_t core = 0; d->traffic_metric >= 0 && core < d->snapshot->cores.count; core++) {
        const double *values = snapshot_at(d->snapshot, usage->blocks[core].metrics);

        if (usage->blocks[core].metrics)
            sum = add_known(sum, values[d->traffic_metric]);
    }
    return sum;
}

static struct document document_begin(struct buffer *out, const struct snapshot *snapshot,
                                      const struct query *query)
{
    const struct snapshot_metric *metrics = snapshot_at(snapshot, snapshot->metrics.offset);
    struct document d = {
        .out = out,
        .snapshot = snapshot,
        .query = query,
        .cores = snapshot_at(snapshot, snapshot->cores.offset),
        .domains = snapshot_at(snapshot, snapshot->domains.offset),
        .metrics = calloc(snapshot->metrics.count + 1, sizeof(*d.metrics)),
        .traffic_metric = -1,
        .all_traffic = NAN,
    };

    out->failed |= !d.metrics;
    for (uint32_t i = 0; d.metrics && i < snapshot->metrics.count; i++) {
        const char *name = snapshot_string(snapshot, metrics[i].name);

        if (query_wants_metric(query, name))
            d.metrics[d.nr_metrics++] = i;
        if (!strcmp(name, TRAFFIC_METRIC))
            d.traffic_metric = (int)i;
    }
    for (uint32_t i = 0; i < snapshot->domains.count; i++)
        d.all_traffic = add_known(d.all_traffic, traffic_of(&d, &d.domains[i].usage));
    return d;
}

static void document_end(struct document *d)
{
    buffer_add_text(d->out, "}");
    free(d->metrics);
}

static json_t *metrics_json(const struct document *d, const struct snapshot_block *block)
{
    const struct snapshot_metric *metrics = snapshot_at(d->snapshot, d->snapshot->metrics.offset);
    const double *values = snapshot_at(d->snapshot, block->metrics);
    json_t *object = json_object();

    for (uint32_t i = 0; i < d->nr_metrics; i++)
        object = api_set(object, snapshot_string(d->snapshot, metrics[d->metrics[i]].name),
                         api_real(block->metrics ? values[d->metrics[i]] : NAN, DOUBLE_DIGITS));
    return object;
}

static json_t *coverage_json(const struct document *d, const struct snapshot_block *block)
{
    const snapshot_text *groups = snapshot_at(d->snapshot, d->snapshot->groups.offset);
    const float *values = snapshot_at(d->snapshot, block->coverage);
    json_t *object = json_object();

    for (uint32_t i = 0; i < d->snapshot->groups.count; i++)
        object = api_set(object, snapshot_string(d->snapshot, groups[i]),
                         api_real(block->coverage ? values[i] : NAN, FLOAT_DIGITS));
    return object;
}

static json_t *events_json(const struct document *d, uint32_t core,
                           const struct snapshot_count *counts)
{
    const struct snapshot_series *series = snapshot_at(d->snapshot, d->cores[core].series.offset);
    json_t *list = json_array();

    for (uint32_t i = 0; i < d->cores[core].series.count; i++) {
        json_t *event = json_object();

        event = api_set(event, "event", json_string(snapshot_string(d->snapshot, series[i].event)));
        event = api_set(event, "mode", json_string(mode_name(series[i].mode)));
        event = api_set(event, "count", api_integer(counts[i].total));
        event = api_set(event, "per_second", api_real(counts[i].per_second, FLOAT_DIGITS));
        event = api_set(event, "coverage", api_real(counts[i].coverage, FLOAT_DIGITS));
        list = api_append(list, api_set(event, "exact", json_boolean(series[i].exact)));
    }
    return list;
}

// What a table shows of one core's counts without listing them.
struct summary {
    uint32_t core;
    double cycles_per_second; // the guest's
    double least_coverage;
};

static struct summary summarize(const struct document *d, uint32_t core,
                                const struct snapshot_count *counts)
{
    const struct snapshot_series *series = snapshot_at(d->snapshot, d->cores[core].series.offset);
    struct summary summary = {core, NAN, NAN};
    double cycles[MODE_COUNT] = {NAN, NAN, NAN, NAN};

    for (uint32_t i = 0; i < d->cores[core].series.count; i++) {
        // A user can count cycles again under another name.
        if (series[i].code == XEN_HPMU_CYCLE_EVENT && isnan(cycles[series[i].mode]))
            cycles[series[i].mode] = counts[i].per_second;
        summary.least_coverage = fmin(summary.least_coverage, counts[i].coverage);
    }
    summary.cycles_per_second =
        isnan(cycles[MODE_GUEST]) ? cycles[MODE_USER] + cycles[MODE_KERNEL] : cycles[MODE_GUEST];
    return summary;
}

static json_t *core_json(const struct document *d, const struct summary *summary,
                         const struct snapshot_block *block)
{
    const char *name = snapshot_string(d->snapshot, d->cores[summary->core].name);
    json_t *object = api_set(json_object(), "core", json_string(name));

    object =
        api_set(object, "cycles_per_second", api_real(summary->cycles_per_second, FLOAT_DIGITS));
    object = api_set(object, "least_coverage", api_real(summary->least_coverage, FLOAT_DIGITS));
    object = api_set(object, "metrics", metrics_json(d, block));
    if (d->query->detail < DETAIL_EVENTS)
        return object;
    object = api_set(object, "coverage", coverage_json(d, block));
    return api_set(object, "events",
                   events_json(d, summary->core, snapshot_at(d->snapshot, block->counts)));
}

// The busiest comes first, so that a table with one row for each owner can show just that.
static json_t *cores_json(const struct document *d, const struct snapshot_usage *usage)
{
    struct summary order[XEN_HPMU_MAX_CLASSES];
    json_t *list = json_array();
    unsigned int count = 0;

    for (uint32_t core = 0; core < d->snapshot->cores.count; core++) {
        struct summary summary;
        unsigned int at = count;

        if (!usage->blocks[core].counts)
            continue;
        summary = summarize(d, core, snapshot_at(d->snapshot, usage->blocks[core].counts));
        for (; at && summary.cycles_per_second > fmax(order[at - 1].cycles_per_second, 0); at--)
            order[at] = order[at - 1];
        order[at] = summary;
        count++;
    }
    for (unsigned int i = 0; i < count; i++)
        list = api_append(list, core_json(d, &order[i], &usage->blocks[order[i].core]));
    return list;
}

static json_t *with_usage(const struct document *d, json_t *object,
                          const struct snapshot_usage *usage)
{
    object = api_set(object, "cpu_ratio", api_real(usage->cpu_ratio, FLOAT_DIGITS));
    object = api_set(object, "steal_ratio", api_real(usage->steal_ratio, FLOAT_DIGITS));
    object = api_set(object, "cpu_seconds", api_seconds(usage->cpu_ns));
    if (d->query->detail >= DETAIL_EVENTS) {
        object = api_set(object, "steal_seconds", api_seconds(usage->steal_ns));
        object = api_set(object, "uncounted_seconds", api_seconds(usage->uncounted_ns));
        object = api_set(object, "switches", api_integer(usage->switches));
    }
    object = api_set(object, TRAFFIC_METRIC, api_real(traffic_of(d, usage), DOUBLE_DIGITS));
    return api_set(object, "cores", cores_json(d, usage));
}

static json_t *vcpus_json(const struct document *d, const struct snapshot_domain *domain)
{
    const struct snapshot_vcpu *vcpus = snapshot_at(d->snapshot, domain->vcpus.offset);
    json_t *list = json_array();

    for (uint32_t i = 0; i < domain->vcpus.count; i++) {
        json_t *vcpu =
            json_pack("{so sb}", "vcpu", api_integer(vcpus[i].id), "online", vcpus[i].online);

        list = api_append(list, with_usage(d, vcpu, &vcpus[i].usage));
    }
    return list;
}

static json_t *domain_json(const struct document *d, const struct snapshot_domain *domain)
{
    json_t *object = api_set(json_object(), "domid", json_integer(domain->domid));
    char uuid[FORMAT_UUID_BYTES];

    format_uuid(uuid, domain->uuid);
    object = api_set(object, "name", json_string(snapshot_string(d->snapshot, domain->name)));
    object = api_set(object, "uuid", json_string(uuid));
    object = api_set(object, "generation", api_integer(domain->generation));
    object = api_set(object, "state", json_string(hv_state_name(domain->state)));
    if (d->measurement)
        object = api_set(object, "partial", json_boolean(domain->partial));
    object = api_set(object, "online_vcpus", json_integer(domain->online_vcpus));
    object = api_set(object, "memory_bytes", api_integer(domain->memory_bytes));
    object = api_set(object, "memory_traffic_share",
                     api_real(traffic_of(d, &domain->usage) / d->all_traffic, FLOAT_DIGITS));
    object = with_usage(d, object, &domain->usage);
    if (d->query->detail >= DETAIL_VCPUS)
        object = api_set(object, "vcpus", vcpus_json(d, domain));
    return object;
}

static json_t *cpu_json(const struct document *d, const struct snapshot_cpu *cpu)
{
    static const char *const modes[] = {
        [SNAPSHOT_CPU_NORMAL] = "normal",
        [SNAPSHOT_CPU_QUIET] = "quiet",
        [SNAPSHOT_CPU_EXCLUDED] = "excluded",
    };
    const char *core = cpu->core < d->snapshot->cores.count
                           ? snapshot_string(d->snapshot, d->cores[cpu->core].name)
                           : NULL;

    return with_usage(d,
                      json_pack("{so ss? ss}", "cpu", api_integer(cpu->id), "core", core, "mode",
                                modes[cpu->mode]),
                      &cpu->usage);
}

static json_t *totals_json(const struct document *d)
{
    double cpu_ratio = NAN, steal_ratio = NAN;
    uint64_t vcpus = 0, memory_bytes = 0;
    json_t *object = json_object();

    for (uint32_t i = 0; i < d->snapshot->domains.count; i++) {
        cpu_ratio = add_known(cpu_ratio, d->domains[i].usage.cpu_ratio);
        steal_ratio = add_known(steal_ratio, d->domains[i].usage.steal_ratio);
        vcpus += d->domains[i].online_vcpus;
        if (d->domains[i].memory_bytes != SNAPSHOT_ABSENT)
            memory_bytes += d->domains[i].memory_bytes;
    }
    object = api_set(object, "domains", api_integer(d->snapshot->domains.count));
    object = api_set(object, "cpus", api_integer(d->snapshot->nr_online_cpus));
    object = api_set(object, "online_vcpus", api_integer(vcpus));
    object = api_set(object, "memory_bytes", api_integer(memory_bytes));
    object = api_set(object, "cpu_ratio", api_real(cpu_ratio, FLOAT_DIGITS));
    object = api_set(object, "steal_ratio", api_real(steal_ratio, FLOAT_DIGITS));
    return api_set(object, TRAFFIC_METRIC, api_real(d->all_traffic, DOUBLE_DIGITS));
}

static void write_domain_list(const struct document *d)
{
    const char *separator = "";

    api_write_members(d->out, api_set(json_object(), "totals", totals_json(d)));
    buffer_add_text(d->out, ",\"domains\":[");
    for (uint32_t i = 0; i < d->snapshot->domains.count; i++) {
        if (!query_wants_domain(d->query, d->snapshot, &d->domains[i]))
            continue;
        buffer_add_text(d->out, separator);
        api_write_object(d->out, domain_json(d, &d->domains[i]));
        separator = ",";
    }
    buffer_add_text(d->out, "]");
}

static void write_cpu_list(const struct document *d)
{
    const struct snapshot_cpu *cpus = snapshot_at(d->snapshot, d->snapshot->cpus.offset);
    json_t *unowned = json_object();

    buffer_add_text(d->out, "\"cpus\":[");
    for (uint32_t i = 0; i < d->snapshot->cpus.count; i++) {
        buffer_add_text(d->out, i ? "," : "");
        api_write_object(d->out, cpu_json(d, &cpus[i]));
    }
    buffer_add_text(d->out, "],");
    unowned = api_set(unowned, "idle", with_usage(d, json_object(), &d->snapshot->idle));
    unowned = api_set(unowned, "departed", with_usage(d, json_object(), &d->snapshot->departed));
    api_write_members(d->out, unowned);
}

void api_write_domains(struct buffer *out, const struct snapshot *snapshot,
                       const struct query *query)
{
    struct document d = document_begin(out, snapshot, query);

    write_domain_list(&d);
    document_end(&d);
}

void api_write_domain(struct buffer *out, const struct snapshot *snapshot,
                      const struct query *query)
{
    struct document d = document_begin(out, snapshot, query);

    for (uint32_t i = 0; i < snapshot->domains.count; i++)
        if (query_wants_domain(query, snapshot, &d.domains[i]))
            api_write_members(out, domain_json(&d, &d.domains[i]));
    document_end(&d);
}

void api_write_cpus(struct buffer *out, const struct snapshot *snapshot, const struct query *query)
{
    struct document d = document_begin(out, snapshot, query);

    write_cpu_list(&d);
    document_end(&d);
}

void api_write_measurement(struct buffer *out, const struct snapshot *snapshot,
                           const struct query *query)
{
    struct document d = document_begin(out, snapshot, query);

    d.measurement = true;
    write_domain_list(&d);
    if (!query->domain) {
        buffer_add_text(out, ",");
        write_cpu_list(&d);
    }
    document_end(&d);
}
