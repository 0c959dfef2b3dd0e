// SPDX-License-Identifier: MIT
// The three commands of XEN_SYSCTL_hpmu_sample, and Xen's clock as seen from this domain.

// First, so that hpmu-sample.h knows Xen's types and declares the sysctl.
#include "hv-interface/xen/hypercall.h"

#include <string.h>

#include "base/clock.h"
#include "hv-interface/sampler.h"

// Both clocks count the generic timer's ticks, so they drift by far less than this in a drain.
#define MAX_DRIFT_NS 1000

struct sampler {
    xc_interface *xch;
    struct xen_buffer buffer;
    uint64_t session; // 0 until it has started
    unsigned int nr_cpus;
    uint64_t clock_offset_ns;
};

// Xen read its clock before the call returned, so the smallest difference is the truest.
static int call(struct sampler *sampler, struct xen_sysctl_hpmu_sample *op, void *buffer)
{
    op->version = XEN_HPMU_VERSION;
    op->session = sampler->session;

    int result = xen_sample_call(sampler->xch, op, buffer);

    if (result < 0)
        return result;

    uint64_t offset_ns = clock_read_ns(CLOCK_MONOTONIC_RAW) - op->now_ns;

    sampler->clock_offset_ns += MAX_DRIFT_NS;
    if (!sampler->session || (int64_t)(offset_ns - sampler->clock_offset_ns) < 0)
        sampler->clock_offset_ns = offset_ns;
    sampler->session = op->session;
    sampler->nr_cpus = op->nr_cpus;
    return 0;
}

static int explain(int code, struct error *error)
{
    static const struct {
        int code;
        const char *cause;
    } causes[] = {
        {-ENOSYS, "this Xen was built without CONFIG_ARM64_PMU_SAMPLING"},
        {-EBUSY, "another recording is running; one that was killed ends within 5 s"},
        {-ENODEV, "the device tree names no PMU interrupt, or the host uses ACPI"},
        {-ENOSPC, "every CPU is quiet or excluded, or has no counters to spare; pin fewer events, "
                  "or sample one mode, as with -e cycles:k"},
        {-ESTALE, "Xen ended the session, which had not been drained for 5 s"},
        {-EINVAL, "Xen does not accept this event"},
    };

    _Static_assert(XEN_HPMU_LEASE_MS == 5000, "the messages name the lease");
    for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
        if (code == causes[i].code)
            return error_set(error, code, "cannot sample: %s", causes[i].cause);
    return xen_explain(code, "sample", error);
}

int sampler_start(const struct xen_hpmu_sampling *sampling, uint32_t period, struct sampler **out,
                  struct error *error)
{
    CLEANUP(sampler_stop) struct sampler *sampler = calloc(1, sizeof(*sampler));
    struct xen_sysctl_hpmu_sample op = {
        .cmd = XEN_HPMU_SAMPLE_start,
        .size = sizeof(*sampling),
        .period = period,
    };
    int result = sampler ? xen_connect(&sampler->xch, error) : error_no_memory(error);

    if (result < 0)
        return result;
    if (xen_buffer_reserve(sampler->xch, &sampler->buffer, 2 * XEN_HPMU_RING_BYTES) < 0)
        return error_no_memory(error);

    memcpy(sampler->buffer.data, sampling, sizeof(*sampling));
    result = call(sampler, &op, sampler->buffer.data);
    if (result < 0)
        return explain(result, error);
    *out = TAKE(sampler);
    return 0;
}

int sampler_drain(struct sampler *sampler, uint32_t period, struct sample_batch *batch,
                  struct error *error)
{
    struct xen_sysctl_hpmu_sample op = {0};
    uint64_t first_ns = 0;
    size_t used_bytes = 0;

    // Each call empties at least one CPU's ring.
    for (; op.cursor != XEN_HPMU_CURSOR_END; used_bytes += op.size) {
        if (xen_buffer_reserve(sampler->xch, &sampler->buffer, used_bytes + XEN_HPMU_RING_BYTES))
            return error_no_memory(error);

        op = (struct xen_sysctl_hpmu_sample){
            .cmd = XEN_HPMU_SAMPLE_drain,
            .size = (uint32_t)(sampler->buffer.size_bytes - used_bytes),
            .cursor = op.cursor,
            .period = period,
        };

        int result = call(sampler, &op, (char *)sampler->buffer.data + used_bytes);

        if (result < 0)
            return explain(result, error);
        first_ns = first_ns ?: op.now_ns;
    }

    *batch = (struct sample_batch){
        .data = sampler->buffer.data,
        .size_bytes = used_bytes,
        .complete_ns = first_ns + sampler->clock_offset_ns,
        .clock_offset_ns = sampler->clock_offset_ns,
        .own_domid = (uint16_t)op.domid,
        .lost = op.lost,
        .throttled_ns = op.throttled_ns,
    };
    return 0;
}

void sampler_stop(struct sampler *sampler)
{
    if (!sampler)
        return;
    if (sampler->session)
        call(sampler, &(struct xen_sysctl_hpmu_sample){.cmd = XEN_HPMU_SAMPLE_stop}, NULL);
    if (sampler->xch) {
        xen_buffer_release(sampler->xch, &sampler->buffer);
        xen_disconnect(sampler->xch);
    }
    free(sampler);
}

unsigned int sampler_nr_cpus(const struct sampler *sampler)
{
    return sampler->nr_cpus;
}

size_t sampler_build_id(const struct sampler *sampler, uint8_t id[SAMPLER_BUILD_ID_MAX_BYTES])
{
    // The layout of xen_build_id_t, which Xen 4.19 renamed.
    struct {
        uint32_t room_bytes;
        uint8_t id[SAMPLER_BUILD_ID_MAX_BYTES];
    } answer = {.room_bytes = sizeof(answer.id)};
    int length = xc_version(sampler->xch, XENVER_build_id, &answer);

    if (length <= 0 || length > SAMPLER_BUILD_ID_MAX_BYTES)
        return 0;
    memcpy(id, answer.id, (size_t)length);
    return (size_t)length;
}
