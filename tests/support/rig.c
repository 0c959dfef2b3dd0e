// SPDX-License-Identifier: MIT
// Runs a collector on the simulator for unit tests, and checks every snapshot that it makes.
#include "support/rig.h"

static struct rig *rig_of(struct hv *hv)
{
    return (struct rig *)((char *)hv - offsetof(struct rig, hv));
}

static int relay_describe(struct hv *hv, const struct xen_hpmu_cpus *excluded, struct hv_host *host,
                          struct error *error)
{
    struct hv *sim = sim_hv(rig_of(hv)->sim);

    return sim->ops->describe(sim, excluded, host, error);
}

static int relay_configure(struct hv *hv, const struct xen_hpmu_config *config, uint64_t *epoch,
                           struct error *error)
{
    struct hv *sim = sim_hv(rig_of(hv)->sim);

    rig_of(hv)->nr_configures++;
    return sim->ops->configure(sim, config, epoch, error);
}

static int relay_read(struct hv *hv, uint64_t epoch, struct hv_records *records,
                      struct error *error)
{
    struct hv *sim = sim_hv(rig_of(hv)->sim);

    return sim->ops->read(sim, epoch, records, error);
}

static int relay_list(struct hv *hv, const struct hv_domain **domains, size_t *count,
                      struct error *error)
{
    struct rig *rig = rig_of(hv);
    struct hv *sim = sim_hv(rig->sim);

    if (rig->between_calls)
        TAKE(rig->between_calls)(rig);
    return sim->ops->list(sim, domains, count, error);
}

static const struct hv_ops relay_ops = {
    .describe = relay_describe,
    .configure = relay_configure,
    .read = relay_read,
    .list = relay_list,
};

static void expect_success(const struct error *error, int result)
{
    if (result < 0)
        fail_msg("%s", error->text);
}

struct rig *rig_open(const char *scenario, const char *config)
{
    struct rig *rig = calloc(1, sizeof(*rig));

    if (!rig)
        abort();
    rig->hv.ops = &relay_ops;
    expect_success(&rig->error, sim_open(scenario, &rig->sim, &rig->error));
    assert_int_equal(collector_new(&rig->hv, &rig->collector), 0);
    if (config)
        rig_apply(rig, config);
    return rig;
}

void rig_close(struct rig *rig)
{
    collector_free(rig->collector);
    sim_close(rig->sim);
    free(rig);
}

struct config *rig_config(const char *text)
{
    struct config *config = NULL;
    struct error error;

    expect_success(&error, config_load_bytes("t.yaml", text, strlen(text), &config, &error));
    return config;
}

int rig_try_apply(struct rig *rig, const struct config *config)
{
    int result = collector_apply(rig->collector, config->request, &config->settings,
                                 sim_now_ns(rig->sim), &rig->error);

    if (result == 0)
        rig->interval_ns = config->settings.interval_ns;
    return result;
}

void rig_apply(struct rig *rig, const char *text)
{
    CLEANUP(config_free) struct config *config = rig_config(text);

    expect_success(&rig->error, rig_try_apply(rig, config));
}

void rig_change(struct rig *rig, const char *format, ...)
{
    char text[2048];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    expect_success(&rig->error, sim_change(rig->sim, text, &rig->error));
}

static const struct snapshot_core *core_of(const struct snapshot *snapshot, unsigned int core)
{
    return (const struct snapshot_core *)snapshot_at(snapshot, snapshot->cores.offset) + core;
}

static bool absent_or_within(double value, double most)
{
    return isnan(value) || (value >= 0 && value <= most);
}

static void check_usage(const struct snapshot *snapshot, const struct snapshot_usage *usage)
{
    bool sane =
        absent_or_within(usage->cpu_ratio, 1e4) && absent_or_within(usage->steal_ratio, 1e4);

    for (unsigned int core = 0; core < snapshot->cores.count; core++) {
        const struct snapshot_block *block = &usage->blocks[core];
        const struct snapshot_count *counts = snapshot_at(snapshot, block->counts);
        const double *metrics = snapshot_at(snapshot, block->metrics);

        for (uint32_t i = 0; block->counts && i < core_of(snapshot, core)->series.count; i++)
            sane &= absent_or_within(counts[i].per_second, 1e15) &&
                    absent_or_within(counts[i].coverage, 1);
        for (uint32_t i = 0; block->counts && i < snapshot->metrics.count; i++)
            sane &= !isinf(metrics[i]);
    }
    assert_true(sane);
}

int rig_try_collect(struct rig *rig)
{
    int result =
        collector_collect(rig->collector, sim_now_ns(rig->sim), &rig->snapshot, &rig->error);

    if (result < 0)
        return result;
    assert_true(snapshot_valid(rig->snapshot, rig->snapshot->size_bytes));
    for (uint32_t i = 0; i < rig->snapshot->domains.count; i++)
        check_usage(rig->snapshot, &rig_domains(rig)[i].usage);
    for (uint32_t i = 0; i < rig->snapshot->cpus.count; i++)
        check_usage(rig->snapshot, &rig_cpus(rig)[i].usage);
    check_usage(rig->snapshot, &rig->snapshot->idle);
    check_usage(rig->snapshot, &rig->snapshot->departed);
    return 0;
}

void rig_collect(struct rig *rig)
{
    expect_success(&rig->error, rig_try_collect(rig));
}

void rig_run(struct rig *rig, uint64_t elapsed_ns)
{
    while (elapsed_ns) {
        uint64_t step_ns = MIN(elapsed_ns, rig->interval_ns);

        sim_advance(rig->sim, step_ns);
        rig_collect(rig);
        elapsed_ns -= step_ns;
    }
}

void rig_settle(struct rig *rig)
{
    rig_collect(rig);
    for (uint32_t i = 0; i < rig->snapshot->domains.count; i++)
        assert_int_equal(sim_pause(rig->sim, rig_domains(rig)[i].domid, true), 0);
    rig_collect(rig);
}

const struct snapshot_domain *rig_domains(const struct rig *rig)
{
    return snapshot_at(rig->snapshot, rig->snapshot->domains.offset);
}

const struct snapshot_cpu *rig_cpus(const struct rig *rig)
{
    return snapshot_at(rig->snapshot, rig->snapshot->cpus.offset);
}

const struct snapshot_vcpu *rig_vcpus(const struct rig *rig, const struct snapshot_domain *domain)
{
    return snapshot_at(rig->snapshot, domain->vcpus.offset);
}

const struct snapshot_domain *rig_find(const struct rig *rig, uint16_t domid)
{
    for (uint32_t i = 0; i < rig->snapshot->domains.count; i++)
        if (rig_domains(rig)[i].domid == domid)
            return &rig_domains(rig)[i];
    return NULL;
}

const struct snapshot_usage *rig_usage(const struct rig *rig, uint16_t domid)
{
    const struct snapshot_domain *domain = rig_find(rig, domid);

    assert_non_null(domain);
    return &domain->usage;
}

struct snapshot_count rig_count(const struct rig *rig, const struct snapshot_usage *usage,
                                unsigned int core, const char *name)
{
    static const char *const suffixes[MODE_COUNT] = {"", ":u", ":k", ":h"};
    const struct snapshot *snapshot = rig->snapshot;
    struct snapshot_list list = core_of(snapshot, core)->series;
    const struct snapshot_series *series = snapshot_at(snapshot, list.offset);
    const struct snapshot_count *counts = snapshot_at(snapshot, usage->blocks[core].counts);

    for (uint32_t i = 0; usage->blocks[core].counts && i < list.count; i++) {
        const char *event = snapshot_string(snapshot, series[i].event);
        size_t length = strlen(event);

        if (!strncmp(name, event, length) && !strcmp(name + length, suffixes[series[i].mode]))
            return counts[i];
    }
    return (struct snapshot_count){SNAPSHOT_ABSENT, NAN, NAN};
}

double rig_metric(const struct rig *rig, const struct snapshot_usage *usage, unsigned int core,
                  const char *name)
{
    const struct snapshot *snapshot = rig->snapshot;
    const struct snapshot_metric *metrics = snapshot_at(snapshot, snapshot->metrics.offset);
    const double *values = snapshot_at(snapshot, usage->blocks[core].metrics);

    for (uint32_t i = 0; i < snapshot->metrics.count; i++)
        if (!strcmp(snapshot_string(snapshot, metrics[i].name), name))
            return usage->blocks[core].counts ? values[i] : NAN;
    fail_msg("there is no metric %s", name);
    return NAN;
}

double rig_coverage(const struct rig *rig, const struct snapshot_usage *usage, unsigned int core,
                    const char *name)
{
    const struct snapshot *snapshot = rig->snapshot;
    const snapshot_text *groups = snapshot_at(snapshot, snapshot->groups.offset);
    const float *values = snapshot_at(snapshot, usage->blocks[core].coverage);

    for (uint32_t i = 0; i < snapshot->groups.count; i++)
        if (!strcmp(snapshot_string(snapshot, groups[i]), name))
            return usage->blocks[core].counts ? values[i] : NAN;
    fail_msg("there is no group %s", name);
    return NAN;
}

uint64_t rig_total(const struct rig *rig, uint16_t domid, const char *series)
{
    return rig_count(rig, rig_usage(rig, domid), 0, series).total;
}

uint64_t rig_truth(const struct rig *rig, uint16_t domid, uint16_t event)
{
    return sim_true_count(rig->sim, domid, 0, event, SIM_MODE_GUEST);
}

static uint64_t total_or_zero(const struct rig *rig, const struct snapshot_usage *usage,
                              unsigned int core, const char *series)
{
    uint64_t total = rig_count(rig, usage, core, series).total;

    return total == SNAPSHOT_ABSENT ? 0 : total;
}

void rig_assert_sums(const struct rig *rig, unsigned int core, const char *series)
{
    uint64_t owners = total_or_zero(rig, &rig->snapshot->idle, core, series) +
                      total_or_zero(rig, &rig->snapshot->departed, core, series);
    uint64_t cpus = 0;

    for (uint32_t i = 0; i < rig->snapshot->domains.count; i++)
        owners += total_or_zero(rig, &rig_domains(rig)[i].usage, core, series);
    for (uint32_t i = 0; i < rig->snapshot->cpus.count; i++)
        cpus += total_or_zero(rig, &rig_cpus(rig)[i].usage, core, series);
    assert_int_not_equal(cpus, 0);
    assert_int_equal(owners, cpus);
}
