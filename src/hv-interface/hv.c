// SPDX-License-Identifier: MIT
// The names of the hypervisor's statuses and of domains' states, and what to do about a status.

#include "hv-interface/hv.h"

static const struct {
    const char *name;
    const char *remedy;
} statuses[] = {
    [HV_OK] = {"ok", "events are being counted"},
    [HV_NO_PMU] = {"no_pmu", "no CPU has an Arm PMUv3; if Xen itself runs in an emulator or a "
                             "virtual machine, enable the PMU there"},
    [HV_DISABLED] = {"disabled", "Xen was booted with pmu=off; remove that option from Xen's "
                                 "command line and reboot"},
    [HV_GUEST_OWNS_PMU] = {"guest_owns_pmu",
                           "a guest with vpmu=1 has direct access to the PMU; counting resumes "
                           "when that guest is destroyed"},
    [HV_NO_DRIVER] = {"no_driver", "this Xen has no PMU driver; install and boot the "
                                   "xenpmud-hypervisor package (see docs/install.md)"},
    [HV_NO_COUNTERS] = {"no_counters", "every counter is set aside for guests; lower "
                                       "pmu=guest-counters on Xen's command line and reboot"},
};

static const char *const state_names[HV_STATE_COUNT] = {
    [HV_RUNNING] = "running",   [HV_BLOCKED] = "blocked", [HV_PAUSED] = "paused",
    [HV_SHUTDOWN] = "shutdown", [HV_CRASHED] = "crashed", [HV_DYING] = "dying",
};

enum hv_status hv_counting_status(const struct hv_host *host, enum hv_status status)
{
    bool probed = false;

    for (uint32_t i = 0; i < host->pmu.nr_classes; i++) {
        const struct xen_hpmu_class *class = &host->pmu.classes[i];

        if (class->nr_counters || (class->flags & XEN_HPMU_CLASS_cycles))
            return status;
        probed |= class->flags & XEN_HPMU_CLASS_probed;
    }
    return probed && status == HV_OK ? HV_NO_COUNTERS : status;
}

const char *hv_status_remedy(enum hv_status status)
{
    return statuses[status].remedy;
}

const char *hv_status_name(enum hv_status status)
{
    return statuses[status].name;
}

const char *hv_state_name(enum hv_state state)
{
    return state_names[state];
}
