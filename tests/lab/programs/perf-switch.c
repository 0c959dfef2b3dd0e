// SPDX-License-Identifier: MIT
// perf-switch EVENTS: two processes pass a byte back and forth, each with that many perf events of
// its own counting. Prints the nanoseconds that a switch took in the quickest batch.
// `perf stat` would not do: Linux swaps inherited events between relatives without touching the
// PMU.

#include <err.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"

#define BATCHES 20
#define ROUND_TRIPS 256
#define CPU_CYCLES 0x11
#define INST_RETIRED 0x08

static void count(long nr_events)
{
    for (long i = 0; i < nr_events; i++) {
        struct perf_event_attr attr = {
            .size = sizeof(attr), .type = PERF_TYPE_RAW, .config = i ? INST_RETIRED : CPU_CYCLES};

        if (syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) < 0)
            err(1, "perf_event_open");
    }
}

int main(int argc, char **argv)
{
    uint64_t least_ns = UINT64_MAX;
    int there[2], back[2];
    char byte = 0;
    pid_t child;

    if (argc != 2)
        errx(2, "usage: perf-switch EVENTS");
    if (pipe(there) < 0 || pipe(back) < 0 || (child = fork()) < 0)
        err(1, "cannot start the partner");
    count(strtol(argv[1], NULL, 10));
    close(child ? back[1] : there[1]);

    while (!child)
        if (read(there[0], &byte, 1) != 1 || write(back[1], &byte, 1) != 1)
            return 0;

    for (int batch = 0; batch < BATCHES; batch++) {
        uint64_t began_ns = clock_now_ns();

        for (int trip = 0; trip < ROUND_TRIPS; trip++)
            if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
                errx(1, "the partner has gone");

        uint64_t took_ns = clock_now_ns() - began_ns;

        least_ns = MIN(least_ns, took_ns);
    }
    printf("%" PRIu64 "\n", least_ns / ROUND_TRIPS / 2);
    return 0;
}
