// SPDX-License-Identifier: MIT
// Prints the nanoseconds that a configure and a read of all domains take, as
// dom0 sees them, with every counter in use and the most turns that there can be.
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "hv-interface/hv.h"

#define ROUNDS 9

static int compare(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

    return (left > right) - (left < right);
}

// The median, since a round can also hold the work of dom0's own timers.
static void report(const char *name, uint64_t *times_ns)
{
    qsort(times_ns, ROUNDS, sizeof(*times_ns), compare);
    printf("%s %" PRIu64 "\n", name, times_ns[ROUNDS / 2]);
}

static int measure(struct hv *hv, struct error *error)
{
    static struct xen_hpmu_config config = {
        .tick_ns = XEN_HPMU_MAX_TICK_NS,
        .schedules = {{.nr_slots = 7, .nr_turns = XEN_HPMU_MAX_TURNS}},
    };
    const struct xen_hpmu_event cycles = {XEN_HPMU_CYCLE_EVENT, XEN_HPMU_MODE_kernel, 0};
    uint64_t configure_ns[ROUNDS], read_ns[ROUNDS], epoch, start_ns;
    struct hv_records records;

    config.schedules->events[0][XEN_HPMU_CYCLE_SLOT] = cycles;
    for (unsigned int row = 1; row <= XEN_HPMU_MAX_TURNS; row++)
        for (unsigned int slot = 1; slot < config.schedules->nr_slots; slot++)
            config.schedules->events[row][slot] = cycles;

    for (unsigned int i = 0; i < ROUNDS; i++) {
        start_ns = clock_now_ns();
        if (hv->ops->configure(hv, &config, &epoch, error) < 0)
            return -1;
        configure_ns[i] = clock_now_ns() - start_ns;

        usleep(200000); // so that every guest has counts in this epoch
        start_ns = clock_now_ns();
        if (hv->ops->read(hv, epoch, &records, error) < 0)
            return -1;
        read_ns[i] = clock_now_ns() - start_ns;
    }
    report("configure", configure_ns);
    report("read", read_ns);
    return 0;
}

int main(void)
{
    CLEANUP(hv_close) struct hv *hv = NULL;
    struct error error;

    if (hv_open_xen(&hv, &error) < 0 || measure(hv, &error) < 0) {
        fprintf(stderr, "%s\n", error.text);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
