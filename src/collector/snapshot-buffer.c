// SPDX-License-Identifier: MIT
// Grows a snapshot's memory, and writes the part of it that changes only with the plan.
#include "collector/snapshot-buffer.h"

#include <string.h>

static bool grow(struct snapshot_buffer *buffer, size_t needed_bytes)
{
    size_t capacity_bytes = MIN(2 * needed_bytes, SNAPSHOT_MAX_BYTES);
    char *data = needed_bytes <= capacity_bytes ? realloc(buffer->data, capacity_bytes) : NULL;

    if (!data) {
        buffer->failure = needed_bytes <= capacity_bytes ? -ENOMEM : -E2BIG;
        return false;
    }
    buffer->data = data;
    buffer->capacity_bytes = capacity_bytes;
    return true;
}

uint32_t snapshot_buffer_add(struct snapshot_buffer *buffer, size_t size_bytes)
{
    size_t offset = buffer->used_bytes;
    size_t end = offset + ((size_bytes + SNAPSHOT_ALIGNMENT - 1) & -SNAPSHOT_ALIGNMENT);

    if (buffer->failure || (end > buffer->capacity_bytes && !grow(buffer, end)))
        return 0;
    memset(buffer->data + offset, 0, end - offset);
    buffer->used_bytes = end;
    return (uint32_t)offset;
}

snapshot_text snapshot_buffer_add_text(struct snapshot_buffer *buffer, const char *text,
                                       size_t size_bytes)
{
    uint32_t offset = snapshot_buffer_add(buffer, size_bytes);

    if (offset)
        memcpy(buffer->data + offset, text, size_bytes);
    return offset;
}

struct snapshot_list snapshot_buffer_add_list(struct snapshot_buffer *buffer, size_t count,
                                              size_t item_bytes)
{
    uint32_t offset = snapshot_buffer_add(buffer, count * item_bytes);

    return (struct snapshot_list){.offset = offset, .count = offset ? (uint32_t)count : 0};
}

static snapshot_text add_string(struct snapshot_buffer *buffer, const char *string)
{
    if (!string)
        string = "";
    return snapshot_buffer_add_text(buffer, string, strlen(string) + 1);
}

static struct snapshot_list add_series(struct snapshot_buffer *buffer, const struct plan_core *core)
{
    struct snapshot_list list =
        snapshot_buffer_add_list(buffer, core->nr_series, sizeof(struct snapshot_series));

    for (uint32_t i = 0; i < list.count; i++) {
        const struct plan_series *series = &core->series[i];
        snapshot_text event = add_string(buffer, series->event);
        snapshot_text help = add_string(buffer, series->help);

        *SNAPSHOT_ITEM(buffer, struct snapshot_series, list, i) = (struct snapshot_series){
            event, help, series->code, (uint8_t)series->mode, series->pinned};
    }
    return list;
}

static struct snapshot_list add_offers(struct snapshot_buffer *buffer, const struct plan_core *core)
{
    struct snapshot_list list =
        snapshot_buffer_add_list(buffer, core->nr_offers, sizeof(struct snapshot_offer));

    for (uint32_t i = 0; i < list.count; i++) {
        snapshot_text name = add_string(buffer, core->offers[i].name);
        snapshot_text help = add_string(buffer, core->offers[i].help);
        struct snapshot_offer *offer = SNAPSHOT_ITEM(buffer, struct snapshot_offer, list, i);

        offer->name = name;
        offer->help = help;
        offer->code = core->offers[i].code;
        offer->is_group = core->offers[i].is_group;
    }
    return list;
}

static struct snapshot_list add_cores(struct snapshot_buffer *buffer, const struct plan *plan,
                                      const struct hv_host *host)
{
    struct snapshot_list list =
        snapshot_buffer_add_list(buffer, plan->nr_cores, sizeof(struct snapshot_core));

    for (uint32_t i = 0; i < list.count; i++) {
        snapshot_text name = add_string(buffer, plan->cores[i].name);
        struct snapshot_list series = add_series(buffer, &plan->cores[i]);
        struct snapshot_list offers = add_offers(buffer, &plan->cores[i]);
        struct snapshot_core *core = SNAPSHOT_ITEM(buffer, struct snapshot_core, list, i);

        core->name = name;
        core->midr = host->pmu.classes[i].midr;
        core->nr_counters = host->pmu.classes[i].nr_counters;
        core->counter_bits = host->pmu.classes[i].counter_bits;
        core->nr_turns = plan->config.schedules[i].nr_turns;
        core->series = series;
        core->offers = offers;
    }
    return list;
}

static struct snapshot_list add_metrics(struct snapshot_buffer *buffer, const struct plan *plan)
{
    struct snapshot_list list =
        snapshot_buffer_add_list(buffer, plan->nr_metrics, sizeof(struct snapshot_metric));

    for (uint32_t i = 0; i < list.count; i++) {
        struct snapshot_metric metric;

        metric.name = add_string(buffer, plan->metrics[i].name);
        metric.help = add_string(buffer, plan->metrics[i].help);
        for (unsigned int j = 0; j < XEN_HPMU_MAX_CLASSES; j++) {
            bool present = j < plan->nr_cores && plan->cores[j].formulas[i].formula;

            metric.formulas[j] = add_string(buffer, present ? plan->cores[j].formulas[i].text : "");
        }
        *SNAPSHOT_ITEM(buffer, struct snapshot_metric, list, i) = metric;
    }
    return list;
}

static struct snapshot_list add_groups(struct snapshot_buffer *buffer, const struct plan *plan)
{
    struct snapshot_list list =
        snapshot_buffer_add_list(buffer, plan->nr_groups, sizeof(snapshot_text));

    for (uint32_t i = 0; i < list.count; i++) {
        snapshot_text name = add_string(buffer, plan->groups[i]);

        *SNAPSHOT_ITEM(buffer, snapshot_text, list, i) = name;
    }
    return list;
}

int snapshot_buffer_begin(struct snapshot_buffer *buffer, const struct plan *plan,
                          const struct hv_host *host)
{
    struct snapshot header;

    buffer->failure = 0;
    buffer->used_bytes = buffer->plan_bytes;
    if (buffer->plan_bytes)
        return 0;

    memset(&header, 0, sizeof(header));
    snapshot_buffer_add(buffer, sizeof(header));
    header.tick_ns = plan->config.tick_ns;
    header.source = add_string(buffer, host->source);
    header.hypervisor_version = add_string(buffer, host->version);
    header.cores = add_cores(buffer, plan, host);
    header.metrics = add_metrics(buffer, plan);
    header.groups = add_groups(buffer, plan);
    if (buffer->failure)
        return buffer->failure;
    memcpy(buffer->data, &header, sizeof(header));
    buffer->plan_bytes = buffer->used_bytes;
    return 0;
}
