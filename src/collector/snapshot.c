// SPDX-License-Identifier: MIT
// Checks a snapshot that came from another process, so that its readers need check nothing.
#include "collector/snapshot.h"

#include <string.h>
#include <unistr.h>

struct checker {
    const struct snapshot *snapshot;
    const struct snapshot_core *cores;
    size_t size_bytes;
    // Lists and strings could overlap, and so cost far more to read than the snapshot's size.
    size_t budget_bytes;
};

static bool spend(struct checker *checker, size_t size_bytes)
{
    if (size_bytes > checker->budget_bytes)
        return false;
    checker->budget_bytes -= size_bytes;
    return true;
}

static bool array_valid(const struct checker *checker, uint32_t offset, uint32_t count,
                        size_t item_bytes)
{
    // A type's alignment divides its size.
    size_t alignment = MIN(item_bytes & -item_bytes, SNAPSHOT_ALIGNMENT);

    return !(offset & (alignment - 1)) &&
           offset + (uint64_t)count * item_bytes <= checker->size_bytes;
}

// The items, or NULL.
static const void *list_items(struct checker *checker, struct snapshot_list list, size_t item_bytes)
{
    if (!array_valid(checker, list.offset, list.count, item_bytes) ||
        !spend(checker, list.count * item_bytes))
        return NULL;
    return snapshot_at(checker->snapshot, list.offset);
}

static bool text_is_valid(struct checker *checker, snapshot_text text)
{
    const uint8_t *start, *end;

    if (text >= checker->size_bytes)
        return false;
    start = snapshot_at(checker->snapshot, text);
    end = memchr(start, '\0', checker->size_bytes - text);
    return end && spend(checker, (size_t)(end - start)) && !u8_check(start, (size_t)(end - start));
}

static bool usage_valid(const struct checker *checker, const struct snapshot_usage *usage)
{
    const struct snapshot *snapshot = checker->snapshot;

    for (uint32_t i = 0; i < XEN_HPMU_MAX_CLASSES; i++) {
        const struct snapshot_block *block = &usage->blocks[i];

        if (!(block->counts | block->metrics | block->coverage))
            continue;
        if (i >= snapshot->cores.count || snapshot->status != HV_OK || !block->counts ||
            !array_valid(checker, block->counts, checker->cores[i].series.count,
                         sizeof(struct snapshot_count)) ||
            !array_valid(checker, block->metrics, snapshot->metrics.count, sizeof(double)) ||
            !array_valid(checker, block->coverage, snapshot->groups.count, sizeof(float)))
            return false;
    }
    return true;
}

static bool core_valid(struct checker *checker, const struct snapshot_core *core)
{
    const struct snapshot_series *series = list_items(checker, core->series, sizeof(*series));
    const struct snapshot_offer *offers = list_items(checker, core->offers, sizeof(*offers));
    bool valid = series && offers && core->series.count <= PLAN_MAX_SERIES &&
                 text_is_valid(checker, core->name);

    for (uint32_t i = 0; valid && i < core->series.count; i++)
        valid = series[i].mode < MODE_COUNT && text_is_valid(checker, series[i].event) &&
                text_is_valid(checker, series[i].help);
    for (uint32_t i = 0; valid && i < core->offers.count; i++)
        valid = text_is_valid(checker, offers[i].name) && text_is_valid(checker, offers[i].help);
    return valid;
}

static bool plan_valid(struct checker *checker)
{
    const struct snapshot *snapshot = checker->snapshot;
    const struct snapshot_metric *metrics =
        list_items(checker, snapshot->metrics, sizeof(*metrics));
    const snapshot_text *groups = list_items(checker, snapshot->groups, sizeof(*groups));
    bool valid;

    checker->cores = list_items(checker, snapshot->cores, sizeof(*checker->cores));
    valid = metrics && groups && checker->cores && snapshot->cores.count <= XEN_HPMU_MAX_CLASSES;

    for (uint32_t i = 0; valid && i < snapshot->cores.count; i++)
        valid = core_valid(checker, &checker->cores[i]);
    for (uint32_t i = 0; valid && i < snapshot->groups.count; i++)
        valid = text_is_valid(checker, groups[i]);
    for (uint32_t i = 0; valid && i < snapshot->metrics.count; i++) {
        valid = text_is_valid(checker, metrics[i].name) && text_is_valid(checker, metrics[i].help);
        for (uint32_t j = 0; valid && j < XEN_HPMU_MAX_CLASSES; j++)
            valid = text_is_valid(checker, metrics[i].formulas[j]);
    }
    return valid;
}

static bool domain_valid(struct checker *checker, const struct snapshot_domain *domain)
{
    const struct snapshot_vcpu *vcpus = list_items(checker, domain->vcpus, sizeof(*vcpus));
    bool valid = vcpus && domain->state < HV_STATE_COUNT && text_is_valid(checker, domain->name) &&
                 usage_valid(checker, &domain->usage);

    for (uint32_t i = 0; valid && i < domain->vcpus.count; i++)
        valid = usage_valid(checker, &vcpus[i].usage);
    return valid;
}

static bool owners_valid(struct checker *checker)
{
    const struct snapshot *snapshot = checker->snapshot;
    const struct snapshot_domain *domains =
        list_items(checker, snapshot->domains, sizeof(*domains));
    const struct snapshot_cpu *cpus = list_items(checker, snapshot->cpus, sizeof(*cpus));
    bool valid = domains && cpus && usage_valid(checker, &snapshot->idle) &&
                 usage_valid(checker, &snapshot->departed);

    // In a measurement, a destroyed domain and its successor can share a domid.
    for (uint32_t i = 0; valid && i < snapshot->domains.count; i++)
        valid =
            (!i || domains[i - 1].domid <= domains[i].domid) && domain_valid(checker, &domains[i]);
    for (uint32_t i = 0; valid && i < snapshot->cpus.count; i++)
        valid = (cpus[i].core < snapshot->cores.count || cpus[i].core == XEN_HPMU_CPU_no_pmu) &&
                cpus[i].mode <= SNAPSHOT_CPU_EXCLUDED && usage_valid(checker, &cpus[i].usage);
    return valid;
}

bool snapshot_valid(const void *bytes, size_t size_bytes)
{
    const struct snapshot *snapshot = bytes;
    struct checker checker = {
        .snapshot = snapshot,
        .size_bytes = size_bytes,
        .budget_bytes = size_bytes,
    };

    return (uintptr_t)bytes % SNAPSHOT_ALIGNMENT == 0 && size_bytes >= sizeof(*snapshot) &&
           size_bytes <= SNAPSHOT_MAX_BYTES && snapshot->size_bytes == size_bytes &&
           snapshot->status <= HV_NO_COUNTERS && text_is_valid(&checker, snapshot->source) &&
           text_is_valid(&checker, snapshot->hypervisor_version) && plan_valid(&checker) &&
           owners_valid(&checker);
}
