// SPDX-License-Identifier: MIT
// One CPU's PMU registers in software: counter widths, enables, overflow flags and mode filters.

#include "hv-interface/pmu-model.h"

static _Thread_local struct pmu_model *selected;

static uint64_t slot_mask(const struct pmu_model *pmu, unsigned int slot)
{
    return slot == XEN_HPMU_CYCLE_SLOT || pmu->counter_bits == 64 ? UINT64_MAX : UINT32_MAX;
}

void pmu_model_select(struct pmu_model *pmu)
{
    selected = pmu;
}

void pmu_model_count(struct pmu_model *pmu, pmu_model_source *source, void *context)
{
    for (unsigned int slot = 0; slot < XEN_HPMU_MAX_SLOTS; slot++) {
        const struct xen_hpmu_event *event = &pmu->events[slot];
        uint64_t count = 0;

        if (!(pmu->enabled & pmu_slot_bit(slot)))
            continue;
        for (unsigned int mode = XEN_HPMU_MODE_user; mode <= event->modes; mode <<= 1)
            if (event->modes & mode)
                count += source(context, event->number, mode);

        if (count > slot_mask(pmu, slot) - pmu->values[slot])
            pmu->overflows |= pmu_slot_bit(slot);
        pmu->values[slot] = (pmu->values[slot] + count) & slot_mask(pmu, slot);
    }
}

uint64_t pmu_hw_read(unsigned int slot)
{
    return selected->values[slot];
}

void pmu_hw_program(unsigned int slot, const struct xen_hpmu_event *event, uint64_t value)
{
    selected->events[slot] = *event;
    selected->values[slot] = value & slot_mask(selected, slot);
}

void pmu_hw_enable(uint32_t mask)
{
    selected->enabled |= mask;
}

void pmu_hw_disable(uint32_t mask)
{
    selected->enabled &= ~mask;
}

uint32_t pmu_hw_overflows(void)
{
    return selected->overflows;
}

void pmu_hw_clear_overflows(uint32_t mask)
{
    selected->overflows &= ~mask;
}
