// SPDX-License-Identifier: MIT
// count-per-cpu EVENT COMMAND...: counts a libpfm4 event on every CPU while a command runs, and
// prints a count for each.

#include <err.h>
#include <inttypes.h>
#include <perfmon/pfmlib_perf_event.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_CPUS = 64
};

int main(int argc, char **argv)
{
    struct perf_event_attr attr = {.size = sizeof(attr)};
    pfm_perf_encode_arg_t encoding = {.attr = &attr, .size = sizeof(encoding)};
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    int events[MAX_CPUS];

    if (argc < 3 || cpus > MAX_CPUS)
        errx(2, "usage: count-per-cpu EVENT COMMAND..., on at most %d CPUs", MAX_CPUS);

    int rc = pfm_initialize();
    if (rc == PFM_SUCCESS)
        rc = pfm_get_os_event_encoding(argv[1], PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &encoding);
    if (rc != PFM_SUCCESS)
        errx(1, "%s: %s", argv[1], pfm_strerror(rc));

    for (int cpu = 0; cpu < cpus; cpu++) {
        events[cpu] = perf_event_open(&attr, -1, cpu, -1, 0);
        if (events[cpu] < 0)
            err(1, "cannot count on CPU %d", cpu);
    }

    pid_t child;
    int status;

    if (posix_spawnp(&child, argv[2], NULL, NULL, argv + 2, environ) != 0 ||
        waitpid(child, &status, 0) < 0 || status != 0)
        errx(1, "%s failed", argv[2]);

    for (int cpu = 0; cpu < cpus; cpu++) {
        uint64_t count;

        if (read(events[cpu], &count, sizeof(count)) != sizeof(count))
            err(1, "cannot read CPU %d's count", cpu);
        printf("%" PRIu64 "\n", count);
    }
    return 0;
}
