// SPDX-License-Identifier: MIT
// Damages a real snapshot. Whatever still passes as valid must be safe to read in full.
// The input is a series of edits: two bytes that pick a word, and its four new bytes.
#include <assert.h>
#include <string.h>

#include "base/clock.h"
#include "daemon/config.h"
#include "hv-interface/simulator.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char scenario[] =
    "cores: [{midr: 0x410fd083, cpus: 1}, {midr: 0x410fd034, cpus: 1}]\n"
    "domains: [{name: web, copies: 2, vcpus: 2, rates: {cpu_cycles: 2e9, inst_retired: 3e9,\n"
    "           l1d_cache: 4e8, l1d_cache_refill: 2e7}}]\n";

static volatile size_t sink;

static const struct snapshot *original(void)
{
    static const struct snapshot *snapshot;
    static struct collector *collector;
    CLEANUP(config_free) struct config *config = NULL;
    struct error error;
    struct sim *sim;

    if (snapshot)
        return snapshot;
    if (sim_open(scenario, &sim, &error) < 0 || config_load(NULL, &config, &error) < 0 ||
        collector_new(sim_hv(sim), &collector) < 0 ||
        collector_apply(collector, config->request, &config->settings, 0, &error) < 0)
        abort();
    sim_advance(sim, NS_PER_S);
    if (collector_collect(collector, NS_PER_S, &snapshot, &error) < 0)
        abort();
    assert(snapshot_valid(snapshot, snapshot->size_bytes));
    return snapshot;
}

// Declares `item`, which points to each element of a list in turn.
#define EACH(type, item, list)                                                                     \
    for (const __typeof__(type) *(item) = snapshot_at(snapshot, (list).offset),                    \
                                *item##_end = (item) + (list).count;                               \
         (item) < item##_end; (item)++)

static void read_text(const struct snapshot *snapshot, snapshot_text text)
{
    sink = strlen(snapshot_string(snapshot, text));
}

static void read_usage(const struct snapshot *snapshot, const struct snapshot_usage *usage)
{
    const struct snapshot_core *cores = snapshot_at(snapshot, snapshot->cores.offset);

    for (size_t i = 0; i < XEN_HPMU_MAX_CLASSES; i++) {
        const struct snapshot_block *block = &usage->blocks[i];

        if (!block->counts)
            continue;
        EACH(struct snapshot_count, count,
             ((struct snapshot_list){block->counts, cores[i].series.count}))
            sink = count->total + (count->coverage > 0);
        EACH(double, value, ((struct snapshot_list){block->metrics, snapshot->metrics.count}))
            sink = *value > 0;
        EACH(float, value, ((struct snapshot_list){block->coverage, snapshot->groups.count}))
            sink = *value > 0;
    }
}

static void read_plan(const struct snapshot *snapshot)
{
    read_text(snapshot, snapshot->source);
    read_text(snapshot, snapshot->hypervisor_version);
    EACH(struct snapshot_core, core, snapshot->cores) {
        read_text(snapshot, core->name);
        EACH(struct snapshot_series, series, core->series) {
            read_text(snapshot, series->event);
            read_text(snapshot, series->help);
            sink = strlen(mode_name(series->mode));
        }
        EACH(struct snapshot_offer, offer, core->offers) {
            read_text(snapshot, offer->name);
            read_text(snapshot, offer->help);
        }
    }
    EACH(struct snapshot_metric, metric, snapshot->metrics) {
        read_text(snapshot, metric->name);
        read_text(snapshot, metric->help);
        for (size_t i = 0; i < XEN_HPMU_MAX_CLASSES; i++)
            read_text(snapshot, metric->formulas[i]);
    }
    EACH(snapshot_text, group, snapshot->groups)
        read_text(snapshot, *group);
}

static void read_owners(const struct snapshot *snapshot)
{
    EACH(struct snapshot_domain, domain, snapshot->domains) {
        read_text(snapshot, domain->name);
        sink = strlen(hv_state_name(domain->state));
        read_usage(snapshot, &domain->usage);
        EACH(struct snapshot_vcpu, vcpu, domain->vcpus)
            read_usage(snapshot, &vcpu->usage);
    }
    EACH(struct snapshot_cpu, cpu, snapshot->cpus)
        read_usage(snapshot, &cpu->usage);
    read_usage(snapshot, &snapshot->idle);
    read_usage(snapshot, &snapshot->departed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t size_bytes = original()->size_bytes;
    CLEANUP(free) uint32_t *words = malloc(size_bytes);

    if (!words)
        abort();
    memcpy(words, original(), size_bytes);
    for (; size >= 6; data += 6, size -= 6)
        memcpy(&words[(size_t)(data[0] | data[1] << 8) % (size_bytes / 4)], data + 2, 4);
    if (snapshot_valid(words, size_bytes)) {
        read_plan((const void *)words);
        read_owners((const void *)words);
    }
    return 0;
}
