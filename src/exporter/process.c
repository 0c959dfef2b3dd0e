// SPDX-License-Identifier: MIT
// Reads both processes' use of CPU, memory and descriptors from the kernel.
#include "exporter/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "base/clock.h"

static struct watch {
    clockid_t cpu_clock;
    int statm_fd;
    DIR *fds;
    uint64_t max_fds;
} watches[2];

static int watch_open(struct watch *watch, pid_t pid)
{
    char path[sizeof("/proc/2147483647/statm")];
    struct rlimit limit;
    int result = clock_getcpuclockid(pid, &watch->cpu_clock);

    if (result)
        return -result;
    if (prlimit(pid, RLIMIT_NOFILE, NULL, &limit) < 0)
        return -errno;
    watch->max_fds = limit.rlim_cur;
    snprintf(path, sizeof(path), "/proc/%d/statm", pid);
    watch->statm_fd = open(path, O_RDONLY | O_CLOEXEC);
    if (watch->statm_fd < 0)
        return -errno;
    snprintf(path, sizeof(path), "/proc/%d/fd", pid);
    watch->fds = opendir(path);
    return watch->fds ? 0 : -errno;
}

int process_watch(struct error *error)
{
    int result = watch_open(&watches[0], getpid());

    if (result == 0)
        result = watch_open(&watches[1], getppid());
    if (result < 0)
        return error_set(error, result, "cannot read /proc: %s", strerror(-result));
    return 0;
}

static int watch_add(const struct watch *watch, struct process_usage *usage)
{
    uint64_t page_bytes = (uint64_t)getpagesize();
    char statm[128] = "", *rest;
    struct timespec cpu;

    if (!watch->fds)
        return -EBADF;
    if (clock_gettime(watch->cpu_clock, &cpu) < 0 ||
        pread(watch->statm_fd, statm, sizeof(statm) - 1, 0) < 0)
        return -errno;
    usage->cpu_ns += (uint64_t)cpu.tv_sec * NS_PER_S + (uint64_t)cpu.tv_nsec;
    usage->virtual_bytes += strtoull(statm, &rest, 10) * page_bytes;
    usage->resident_bytes += strtoull(rest, NULL, 10) * page_bytes;
    usage->max_fds += watch->max_fds;
    rewinddir(watch->fds);
    for (const struct dirent *entry; (entry = readdir(watch->fds));)
        usage->open_fds += entry->d_name[0] != '.';
    return 0;
}

int process_measure(struct process_usage *usage)
{
    int result = 0;

    *usage = (struct process_usage){0};
    for (size_t i = 0; i < ARRAY_SIZE(watches) && result == 0; i++)
        result = watch_add(&watches[i], usage);
    return result;
}
