// SPDX-License-Identifier: MIT
// libpfm4 detects one core, once, from dom0's /proc/cpuinfo, which need not be the hypervisor's
// truth. But it lists the tables of undetected cores too, so they are chosen by name here.
#include "collector/vendor.h"

#include <perfmon/pfmlib.h>
#include <string.h>

// Only libpfm4's Arm builds have Arm's tables. Elsewhere it is not even linked, since merely
// loading its x86 tables takes a megabyte in each process.
#ifdef __aarch64__
// -1 if this build of libpfm4 has no such table.
static int pfm_first_event(const char *table)
{
    if (!table || pfm_initialize() != PFM_SUCCESS)
        return -1;

    for (pfm_pmu_t pmu = PFM_PMU_NONE; pmu < PFM_PMU_MAX; pmu++) {
        pfm_pmu_info_t info = {.size = sizeof(info)};

        if (pfm_get_pmu_info(pmu, &info) == PFM_SUCCESS && strcmp(info.name, table) == 0)
            return info.first_event;
    }
    return -1;
}

static bool pfm_next(struct vendor_cursor *cursor, struct arm_event *event)
{
    pfm_event_info_t info = {.size = sizeof(info)};

    if (!cursor->in_pfm)
        cursor->pfm_event = pfm_first_event(cursor->core->pfm);
    cursor->in_pfm = true;
    if (cursor->pfm_event < 0 ||
        pfm_get_event_info(cursor->pfm_event, PFM_OS_NONE, &info) != PFM_SUCCESS)
        return false;

    cursor->pfm_event = pfm_get_event_next(cursor->pfm_event);
    *event = (struct arm_event){(uint16_t)info.code, info.name, info.desc};
    return true;
}
#else
#define pfm_next(cursor, event) false
#endif

bool vendor_next(struct vendor_cursor *cursor, struct arm_event *event)
{
    const struct core *core = cursor->core;

    if (!core)
        return false;
    if (core->own && core->own[cursor->own].name) {
        *event = core->own[cursor->own++];
        return true;
    }
    return pfm_next(cursor, event);
}
