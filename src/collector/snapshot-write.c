// SPDX-License-Identifier: MIT
// Writes what each domain, vCPU, CPU and unowned share used into a snapshot.
#include <math.h>
#include <string.h>

#include "collector/collector-private.h"

struct writer {
    const struct collector *collector;
    const struct view *view;
    const struct layout *layout;
    struct snapshot_buffer *buffer;
    struct tally *part;
    struct tally *sum;
    bool has_driver;
    // The metrics and coverage of whoever did not run on a core are alike, and are written once.
    struct snapshot_block idle_blocks[XEN_HPMU_MAX_CLASSES];
};

static double seconds_since(const struct writer *writer, uint64_t since_ns)
{
    uint64_t now_ns = writer->collector->roster.updated_ns;

    if (!writer->view->window.timed || now_ns <= since_ns)
        return NAN;
    return (double)(now_ns - since_ns) / (double)NS_PER_S;
}

static const uint64_t *mark_of(const struct writer *writer, const struct track *track)
{
    if (writer->view->measurement)
        return measurement_mark(writer->view->measurement, track);
    return track_mark(track, writer->layout, writer->view->window.step,
                      writer->collector->history.latest);
}

// `idle_ns` is time for which it was awake that its running time leaves out.
static void tally_track(struct writer *writer, const struct track *track, uint64_t idle_ns)
{
    const uint64_t *mark = mark_of(writer, track);
    uint64_t running_ns = track->reading[READING_RUNNING_NS] - mark[READING_RUNNING_NS];

    tally_set(writer->part, track, mark, running_ns + idle_ns, writer->view->measurement);
}

static struct snapshot_block add_block(struct writer *writer, struct tally *tally,
                                       unsigned int core, double seconds)
{
    const struct plan *plan = writer->layout->plan;
    uint32_t counts_bytes = plan->cores[core].nr_series * (uint32_t)sizeof(struct snapshot_count);
    uint32_t metrics_bytes = plan->nr_metrics * (uint32_t)sizeof(double);
    struct snapshot_buffer *buffer = writer->buffer;
    struct snapshot_block block = writer->idle_blocks[core];
    bool idle = tally_idle(tally, core), shared = idle && block.counts;

    block.counts = snapshot_buffer_add(
        buffer, counts_bytes + (shared ? 0 : metrics_bytes + plan->nr_groups * sizeof(float)));
    if (!block.counts)
        return block;
    if (shared) {
        tally_finish(tally, core, seconds, snapshot_buffer_at(buffer, block.counts), NULL, NULL);
        return block;
    }

    block.metrics = block.counts + counts_bytes;
    block.coverage = block.metrics + metrics_bytes;
    tally_finish(tally, core, seconds, snapshot_buffer_at(buffer, block.counts),
                 snapshot_buffer_at(buffer, block.metrics),
                 snapshot_buffer_at(buffer, block.coverage));
    if (idle)
        writer->idle_blocks[core] = block;
    return block;
}

static void make_usage(struct writer *writer, struct tally *tally, double seconds,
                       struct snapshot_usage *usage)
{
    double per_ns = 1 / (seconds * (double)NS_PER_S);

    *usage = (struct snapshot_usage){
        .cpu_ns = tally->totals[READING_RUNNING_NS],
        .steal_ns = tally->totals[READING_RUNNABLE_NS],
        .switches = tally->totals[READING_SWITCHES],
        .uncounted_ns = tally->totals[READING_UNCOUNTED_NS],
        .cpu_ratio = (float)((double)tally->spans[READING_RUNNING_NS] * per_ns),
        .steal_ratio = (float)((double)tally->spans[READING_RUNNABLE_NS] * per_ns),
    };
    if (!writer->has_driver) {
        usage->steal_ns = usage->switches = usage->uncounted_ns = SNAPSHOT_ABSENT;
        usage->steal_ratio = NAN;
    }
    for (unsigned int i = 0; i < writer->layout->nr_cores; i++)
        if (writer->collector->status == HV_OK && (tally->cores & (1U << i)))
            usage->blocks[i] = add_block(writer, tally, i, seconds);
}

// Only a vCPU waits for a CPU.
static void omit_steal(struct snapshot_usage *usage)
{
    usage->steal_ns = SNAPSHOT_ABSENT;
    usage->steal_ratio = NAN;
}

// Returns the list of a domain's vCPUs, and sets its usage.
static struct snapshot_list add_vcpus(struct writer *writer, const struct domain *domain,
                                      double seconds, struct snapshot_usage *usage)
{
    const struct track *track = domain->tracks;
    struct snapshot_list list = snapshot_buffer_add_list(
        writer->buffer, writer->has_driver ? track_count(track) : 0, sizeof(struct snapshot_vcpu));
    bool alone = track && !track->next;

    if (!alone)
        tally_clear(writer->sum);
    for (uint32_t i = 0; track; track = track->next, i++) {
        struct snapshot_vcpu *vcpu;

        tally_track(writer, track, 0);
        if (!alone)
            tally_add(writer->sum, writer->part);
        make_usage(writer, writer->part, seconds, usage);
        if (i >= list.count)
            continue;
        vcpu = SNAPSHOT_ITEM(writer->buffer, struct snapshot_vcpu, list, i);
        vcpu->id = track->id;
        vcpu->online = track->online;
        vcpu->usage = *usage;
    }
    if (!alone)
        make_usage(writer, writer->sum, seconds, usage);
    return list;
}

static struct snapshot_list add_domains(struct writer *writer)
{
    const struct view *view = writer->view;
    struct snapshot_list list =
        snapshot_buffer_add_list(writer->buffer, view->nr_domains, sizeof(struct snapshot_domain));

    for (uint32_t i = 0; i < list.count; i++) {
        const struct domain *domain = view->domains[i];
        uint64_t since_ns = MAX(view->window.since_ns, view->measurement ? 0 : domain->born_ns);
        snapshot_text name =
            snapshot_buffer_add_text(writer->buffer, domain->about.name, domain->name_bytes);
        struct snapshot_usage usage;
        struct snapshot_list vcpus =
            add_vcpus(writer, domain, seconds_since(writer, since_ns), &usage);
        struct snapshot_domain *out =
            SNAPSHOT_ITEM(writer->buffer, struct snapshot_domain, list, i);

        out->domid = domain->about.domid;
        out->state = (uint8_t)(domain->listed ? domain->about.state : HV_DYING);
        out->partial = !domain->listed;
        out->online_vcpus = domain->about.online_vcpus;
        out->name = name;
        memcpy(out->uuid, domain->about.uuid, sizeof(out->uuid));
        out->generation = domain->generation;
        out->memory_bytes = domain->about.memory_bytes;
        out->usage = usage;
        out->vcpus = vcpus;
    }
    return list;
}

static void describe_cpu(const struct regime *regime, uint32_t id, struct snapshot_cpu *cpu)
{
    const struct xen_hpmu_config *config = &regime->layout->plan->config;
    uint8_t core = regime->host.pmu.cpu_class[id];

    cpu->id = id;
    cpu->core = core < regime->layout->nr_cores ? core : XEN_HPMU_CPU_no_pmu;
    cpu->mode = cpus_contain(&config->excluded, id) ? SNAPSHOT_CPU_EXCLUDED
                : cpus_contain(&config->quiet, id)  ? SNAPSHOT_CPU_QUIET
                                                    : SNAPSHOT_CPU_NORMAL;
}

// An idle loop's running time includes its sleep, so only its rows tell how long it was awake.
static uint64_t idle_awake_ns(const struct writer *writer, const struct track *idle)
{
    return tally_accounted_ns(writer->layout, idle, mark_of(writer, idle));
}

static struct snapshot_list add_cpus(struct writer *writer, double seconds)
{
    const struct roster *roster = &writer->collector->roster;
    const struct track *idle = roster->idles, *track;
    struct snapshot_list list;
    uint32_t count = 0;

    for (track = roster->cpus; track; track = track->next)
        count += track->online;
    list = snapshot_buffer_add_list(writer->buffer, count, sizeof(struct snapshot_cpu));

    for (track = roster->cpus, count = 0; track && count < list.count; track = track->next) {
        struct snapshot_usage usage;
        struct snapshot_cpu *cpu;

        if (!track->online)
            continue;
        while (idle && idle->id < track->id)
            idle = idle->next;
        tally_track(writer, track, idle && idle->id == track->id ? idle_awake_ns(writer, idle) : 0);
        make_usage(writer, writer->part, seconds, &usage);
        omit_steal(&usage);
        cpu = SNAPSHOT_ITEM(writer->buffer, struct snapshot_cpu, list, count++);
        describe_cpu(writer->collector->regime, track->id, cpu);
        cpu->usage = usage;
    }
    return list;
}

static void make_idle(struct writer *writer, double seconds, struct snapshot_usage *usage)
{
    tally_clear(writer->sum);
    for (const struct track *idle = writer->collector->roster.idles; idle; idle = idle->next) {
        tally_set(writer->part, idle, mark_of(writer, idle), idle_awake_ns(writer, idle),
                  writer->view->measurement);
        tally_add(writer->sum, writer->part);
    }
    make_usage(writer, writer->sum, seconds, usage);
    omit_steal(usage);
    if (!writer->has_driver) {
        usage->cpu_ns = SNAPSHOT_ABSENT;
        usage->cpu_ratio = NAN;
    }
}

// The departed have totals only. Calling all of their time stale leaves the rest absent.
static void make_departed(struct writer *writer, struct snapshot_usage *usage)
{
    const struct track *track =
        writer->view->departed ? writer->view->departed : writer->collector->roster.departed;

    tally_set(writer->part, track, track->reading, UINT64_MAX, false);
    make_usage(writer, writer->part, NAN, usage);
}

static uint32_t count_online_cpus(const struct hv_host *host)
{
    uint32_t count = 0;

    for (uint32_t cpu = 0; cpu < host->pmu.nr_cpus; cpu++)
        count += host->pmu.cpu_class[cpu] != XEN_HPMU_CPU_offline;
    return count;
}

int snapshot_write(struct collector *collector, const struct view *view,
                   const struct snapshot **out)
{
    const struct regime *regime = collector->regime;
    struct writer writer = {
        .collector = collector,
        .view = view,
        .layout = regime->layout,
        .buffer = &collector->buffer,
        .part = regime->part,
        .sum = regime->sum,
        .has_driver = regime->host.status != HV_NO_DRIVER,
    };
    double seconds = seconds_since(&writer, view->window.since_ns);
    struct snapshot_usage idle, departed;
    struct snapshot_list domains, cpus;
    struct snapshot *snapshot;
    int ret = snapshot_buffer_begin(writer.buffer, regime->layout->plan, &regime->host);

    if (ret < 0)
        return ret;
    domains = add_domains(&writer);
    cpus = add_cpus(&writer, seconds);
    make_idle(&writer, seconds, &idle);
    make_departed(&writer, &departed);
    if (writer.buffer->failure)
        return writer.buffer->failure;

    snapshot = snapshot_buffer_at(writer.buffer, 0);
    snapshot->size_bytes = writer.buffer->used_bytes;
    snapshot->taken_ns = collector->roster.updated_ns;
    snapshot->window_ns = snapshot->taken_ns - view->window.since_ns;
    snapshot->status = (uint8_t)collector->status;
    snapshot->stalled = collector->stalled;
    snapshot->per_vcpu = collector->settings.per_vcpu;
    snapshot->domains = domains;
    snapshot->cpus = cpus;
    snapshot->nr_online_cpus = cpus.count ?: count_online_cpus(&regime->host);
    snapshot->idle = idle;
    snapshot->departed = departed;
    *out = snapshot;
    return 0;
}
