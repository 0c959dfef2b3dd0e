// SPDX-License-Identifier: MIT
// Makes XEN_SYSCTL_hpmu_sample calls that are each wrong in one way, and fails unless Xen gives the
// error that hpmu-sample.h promises and carries on. With --free-pages, only prints how many Xen
// has.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "hv-interface/xen/hypercall.h"

#define ALL_MODES (XEN_HPMU_MODE_user | XEN_HPMU_MODE_kernel | XEN_HPMU_MODE_hypervisor)
#define NOT_MAPPED ((void *)8)
#define L1D_REFILL_EVENT 0x03 // which QEMU lacks

static xc_interface *xch;
static struct xen_buffer buffer;
static uint64_t session;
static int failures;

static struct xen_sysctl_hpmu_sample op;
static struct xen_hpmu_sampling *sampling;
static void *pointer;

static void prepare(uint32_t cmd)
{
    op = (struct xen_sysctl_hpmu_sample){.version = XEN_HPMU_VERSION, .cmd = cmd};
    pointer = cmd == XEN_HPMU_SAMPLE_stop ? NULL : buffer.data;
    *sampling = (struct xen_hpmu_sampling){
        .events = {{.number = XEN_HPMU_CYCLE_EVENT, .modes = ALL_MODES}},
        .flags = XEN_HPMU_SAMPLING_stacks,
    };
    if (cmd == XEN_HPMU_SAMPLE_start) {
        op.size = sizeof(*sampling);
        op.period = XEN_HPMU_MIN_PERIOD;
    } else {
        op.session = session;
        op.size = cmd == XEN_HPMU_SAMPLE_drain ? XEN_HPMU_RING_BYTES : 0;
    }
}

static void check(int expected, const char *what)
{
    int result = xen_sample_call(xch, &op, pointer);

    if (result != expected) {
        printf("%s: expected %d, got %d\n", what, expected, result);
        failures++;
    }
}

#define EXPECT(expected, cmd, change)                                                              \
    (prepare(XEN_HPMU_SAMPLE_##cmd), (void)(change), check(expected, #cmd " with " #change))

static void bad_starts(void)
{
    EXPECT(-EPROTO, start, op.version++);
    EXPECT(-EOPNOTSUPP, start, op.cmd = XEN_HPMU_SAMPLE_stop + 1);
    EXPECT(-EINVAL, start, op.size--);
    EXPECT(-EINVAL, start, op.size = UINT32_MAX);
    EXPECT(-EINVAL, start, op.cursor = 1);
    EXPECT(-EINVAL, start, op.session = 1);
    EXPECT(-EINVAL, start, op.period = 0);
    EXPECT(-EINVAL, start, op.period = XEN_HPMU_MIN_PERIOD - 1);
    EXPECT(-EINVAL, start, op.period = XEN_HPMU_MAX_PERIOD + 1);
    EXPECT(-EINVAL, start, op.nr_cpus = 1);
    EXPECT(-EINVAL, start, op.lost = 1);
    EXPECT(-EINVAL, start, op.throttled_ns = 1);
    EXPECT(-EINVAL, start, op.now_ns = 1);
    EXPECT(-EINVAL, start, op.domid = 1);
    EXPECT(-EINVAL, start, op.pad = 1);
    EXPECT(-EFAULT, start, pointer = NULL);
    EXPECT(-EFAULT, start, pointer = NOT_MAPPED);
    EXPECT(-EINVAL, start, sampling->pad = 1);
    EXPECT(-EINVAL, start, sampling->flags = 2);
    EXPECT(-EINVAL, start, sampling->events[0] = (struct xen_hpmu_event){0});
    EXPECT(-EINVAL, start, sampling->events[0].modes = 0);
    EXPECT(-EINVAL, start, sampling->events[0].modes = 8);
    EXPECT(-EINVAL, start, sampling->events[0].pad = 1);
    EXPECT(-EINVAL, start, sampling->events[0].number = L1D_REFILL_EVENT);
    EXPECT(-EINVAL, start, sampling->events[XEN_HPMU_MAX_CLASSES - 1] = sampling->events[0]);
    EXPECT(-ENOSPC, start, memset(&sampling->excluded, 0xff, sizeof(sampling->excluded)));
    EXPECT(-ESTALE, drain, 0);
    EXPECT(-ESTALE, stop, 0);
}

// Nothing drains until the first ring has overflowed, which must be counted.
static void fill_rings(void)
{
    do {
        for (volatile int i = 0; i < 1000000; i++)
            continue;
        EXPECT(0, drain, op.cursor = 1);
    } while (!op.lost && !failures);
}

static void bad_calls_in_a_session(void)
{
    EXPECT(0, start, 0);
    session = op.session;
    EXPECT(-EBUSY, start, sampling->flags = 0);
    fill_rings();
    EXPECT(-EFAULT, drain, pointer = NOT_MAPPED);
    EXPECT(-ENOBUFS, drain, op.size--);
    EXPECT(-EINVAL, drain, op.cursor = XEN_HPMU_CURSOR_END);
    EXPECT(-EINVAL, drain, op.period = XEN_HPMU_MIN_PERIOD - 1);
    EXPECT(-EINVAL, drain, op.period = UINT32_MAX);
    EXPECT(-ESTALE, drain, op.session++);
    EXPECT(-ESTALE, stop, op.session--);
    EXPECT(-EINVAL, stop, op.size = 1);
    EXPECT(-EINVAL, stop, op.cursor = 1);
    EXPECT(-EINVAL, stop, op.period = XEN_HPMU_MIN_PERIOD);
    EXPECT(-EINVAL, stop, pointer = buffer.data);

    // The failed drain took nothing out of the full ring.
    EXPECT(0, drain, op.period = XEN_HPMU_MAX_PERIOD);
    failures += op.size < XEN_HPMU_RING_BYTES - sizeof(struct xen_hpmu_sample) -
                              XEN_HPMU_MAX_DEPTH * sizeof(uint64_t);
    EXPECT(0, stop, 0);
    EXPECT(-ESTALE, stop, 0);
    EXPECT(-ESTALE, drain, 0);
}

static int print_free_pages(void)
{
    xc_physinfo_t info = {0};

    return xc_physinfo(xch, &info) < 0 || printf("%" PRIu64 "\n", info.free_pages) < 0;
}

int main(int argc, char **argv)
{
    struct error error = {"out of memory"};

    if (xen_connect(&xch, &error) < 0 ||
        xen_buffer_reserve(xch, &buffer, XEN_HPMU_RING_BYTES) < 0) {
        puts(error.text);
        return 1;
    }
    if (argc == 2 && !strcmp(argv[1], "--free-pages"))
        return print_free_pages();

    sampling = buffer.data;
    bad_starts();
    bad_calls_in_a_session();
    printf("%d failures\n", failures);
    return failures != 0;
}
