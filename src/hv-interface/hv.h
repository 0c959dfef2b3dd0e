// SPDX-License-Identifier: MIT
// The hypervisor as the rest of the program sees it: describe the host, program the counters, read
// records. Xen and the simulator implement it. Calls return 0 or a negative errno.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <hpmu.h>

#include "base/error.h"

#define HV_MAX_LISTED_EVENTS 128

static inline bool cpus_contain(const struct xen_hpmu_cpus *set, uint32_t cpu)
{
    return (set->bits[cpu / 64] >> (cpu % 64)) & 1;
}

enum hv_status {
    HV_OK = XEN_HPMU_STATUS_ok,
    HV_NO_PMU = XEN_HPMU_STATUS_absent,
    HV_DISABLED = XEN_HPMU_STATUS_disabled,
    HV_GUEST_OWNS_PMU = XEN_HPMU_STATUS_guest,
    HV_NO_DRIVER,   // only describe() and list() work, and the host has no classes
    HV_NO_COUNTERS, // Xen says ok, but guests have every counter; see hv_counting_status()
};

struct hv_host {
    const char *source; // "xen" or "simulator"
    char version[64];   // the hypervisor's
    enum hv_status status;
    struct xen_hpmu_info pmu;
    // Every event of each class, for the numbers that its bitmaps do not cover. Hardware cannot
    // tell, so only the simulator lists them.
    bool lists_events;
    size_t nr_events[XEN_HPMU_MAX_CLASSES];
    uint16_t events[XEN_HPMU_MAX_CLASSES][HV_MAX_LISTED_EVENTS];
};

enum hv_state {
    HV_RUNNING, // or waiting for a CPU
    HV_BLOCKED,
    HV_PAUSED,
    HV_SHUTDOWN,
    HV_CRASHED,
    HV_DYING,
    HV_STATE_COUNT,
};

struct hv_domain {
    uint16_t domid;
    enum hv_state state;
    uint32_t online_vcpus;
    uint8_t uuid[16];
    uint64_t memory_bytes;
    uint64_t cpu_ns;
    const char *name; // any bytes; NULL if it has none
};

// Everything that one read gave, in the order and layout that hpmu.h describes.
struct hv_records {
    const void *data;
    size_t size_bytes;
    enum hv_status status;
    bool halted; // nothing is being counted; if the status is HV_OK, configure() resumes
};

struct hv;

// What read() and list() return stays valid until their next call.
struct hv_ops {
    // Never claims or programs the counters, and leaves the excluded CPUs alone.
    int (*describe)(struct hv *, const struct xen_hpmu_cpus *excluded, struct hv_host *,
                    struct error *);
    // The first call claims the counters for this process, or fails with -EBUSY. Afterwards the
    // previous epoch can still be read, and is final.
    int (*configure)(struct hv *, const struct xen_hpmu_config *, uint64_t *epoch, struct error *);
    // -ESTALE: someone else has configured the counters since.
    int (*read)(struct hv *, uint64_t epoch, struct hv_records *, struct error *);
    // By rising domid. Call it after read(), which tells it of reused domids.
    int (*list)(struct hv *, const struct hv_domain **, size_t *count, struct error *);
    // Turns off the counters, if this process configured them last, and frees the handle.
    void (*close)(struct hv *);
};

struct hv {
    const struct hv_ops *ops;
};

// No Xen, no permission and a libxenctrl from another release each have their own message.
int hv_open_xen(struct hv **, struct error *);

// The scenario's time follows the monotonic clock.
int hv_open_simulator(const char *scenario_path, struct hv **, struct error *);

static inline void hv_close(struct hv *hv)
{
    if (hv)
        hv->ops->close(hv);
}
DEFINE_CLEANUP(struct hv *, hv_close)

// For a status other than HV_OK: the cause and its remedy, in one line.
const char *hv_status_remedy(enum hv_status);
// A status from the hypervisor, or HV_NO_COUNTERS if that is HV_OK and this host has none.
enum hv_status hv_counting_status(const struct hv_host *, enum hv_status);

// "ok", "no_pmu", "disabled", "guest_owns_pmu", "no_driver" or "no_counters".
const char *hv_status_name(enum hv_status);
const char *hv_state_name(enum hv_state);
