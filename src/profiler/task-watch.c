// SPDX-License-Identifier: MIT
// /proc tells of the threads that exist, but a short-lived program is gone by the time its samples
// are drained. So changes come from perf's dummy event, which needs no PMU.
#include "profiler/task-watch.h"

#include <dirent.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/clock.h"

#define RING_BYTES (256U << 10)
#define INITIAL_PID_NAMESPACE 0xeffffffc // the inode that Linux reserves for it

DEFINE_CLEANUP(FILE *, fclose)
DEFINE_CLEANUP(DIR *, closedir)

// Each ends with its time. See perf_event_open(2).
union record {
    struct perf_event_header header;
    struct {
        struct perf_event_header header;
        uint32_t pid, parent_pid, tid, parent_tid;
    } fork;
    struct {
        struct perf_event_header header;
        uint32_t pid, tid;
        char name[TASK_NAME_BYTES];
    } comm;
    struct {
        struct perf_event_header header;
        uint32_t pid, tid;
        uint64_t start, size_bytes, offset, device, inode, inode_generation;
        uint32_t protection, flags;
        char path[PATH_MAX];
    } map;
    uint64_t words[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

struct task_watch {
    struct tasks *tasks;
    VECTOR(struct perf_event_mmap_page *) rings;
    union record record;
};

static int post_mapping(struct tasks *tasks, struct task_event *event, const char *path,
                        uint64_t inode)
{
    int file = tasks_add_file(tasks, path, inode);

    event->change = TASK_MAP;
    event->mapping.file = (uint32_t)file;
    return file < 0 ? file : tasks_post(tasks, event);
}

static FILE *open_proc(uint32_t pid, const char *name)
{
    char path[64];

    snprintf(path, sizeof(path), "/proc/%u/%s", pid, name);
    return fopen(path, "re");
}

// A line is: start-limit permissions offset device inode path
static int scan_mappings(struct tasks *tasks, struct task_event event)
{
    CLEANUP(fclose) FILE *maps = open_proc(event.tid, "maps");
    CLEANUP(free) char *line = NULL;
    size_t capacity = 0;
    int result = 0;

    while (!result && maps && getline(&line, &capacity, maps) > 0) {
        char *at;

        event.mapping.start = strtoull(line, &at, 16);
        event.mapping.limit = strtoull(at + 1, &at, 16);
        if (at[strlen(" rw")] != 'x')
            continue;
        event.mapping.offset = strtoull(at + strlen(" rwxp"), &at, 16);

        uint64_t inode = strtoull(at + 1 + strcspn(at + 1, " "), &at, 10);

        at += strspn(at, " ");
        at[strcspn(at, "\n")] = '\0';
        result = post_mapping(tasks, &event, at, inode);
    }
    return result;
}

// 0 at the end.
static uint32_t next_number(DIR *folder)
{
    uint32_t number = 0;

    for (const struct dirent *entry; !number && folder && (entry = readdir(folder));)
        number = (uint32_t)strtoul(entry->d_name, NULL, 10);
    return number;
}

static int scan_process(struct tasks *tasks, uint32_t pid, uint64_t time_ns)
{
    struct task_event event = {.time_ns = time_ns, .change = TASK_EXEC, .tid = pid, .parent = pid};
    CLEANUP(fclose) FILE *comm = open_proc(pid, "comm");
    char path[64];

    if (!comm || !fgets(event.name, sizeof(event.name), comm))
        return 0;
    event.name[strcspn(event.name, "\n")] = '\0';
    snprintf(path, sizeof(path), "/proc/%u/task", pid);

    CLEANUP(closedir) DIR *threads = opendir(path);
    int result = tasks_post(tasks, &event) ?: scan_mappings(tasks, event);

    event.change = TASK_THREAD;
    while (!result && (event.tid = next_number(threads)))
        result = event.tid == pid ? 0 : tasks_post(tasks, &event);
    return result;
}

static int scan(struct tasks *tasks, uint64_t time_ns)
{
    CLEANUP(closedir) DIR *proc = opendir("/proc");
    int result = 0;

    for (uint32_t pid; !result && (pid = next_number(proc));)
        result = scan_process(tasks, pid, time_ns);
    return result;
}

static int post_record(struct tasks *tasks, const union record *record, uint64_t time_ns)
{
    struct task_event event = {.time_ns = time_ns};

    switch (record->header.type) {
    case PERF_RECORD_FORK:
        event.change = record->fork.pid == record->fork.tid ? TASK_FORK : TASK_THREAD;
        event.tid = record->fork.tid;
        event.parent = record->fork.parent_tid;
        return tasks_post(tasks, &event);
    case PERF_RECORD_EXIT:
        event.change = TASK_EXIT;
        event.tid = record->fork.tid;
        return tasks_post(tasks, &event);
    case PERF_RECORD_COMM:
        event.change = record->header.misc & PERF_RECORD_MISC_COMM_EXEC ? TASK_EXEC : TASK_RENAME;
        event.tid = record->comm.tid;
        memcpy(event.name, record->comm.name, strnlen(record->comm.name, TASK_NAME_BYTES - 1));
        return tasks_post(tasks, &event);
    case PERF_RECORD_MMAP2:
        event.tid = record->map.tid;
        event.mapping.start = record->map.start;
        event.mapping.limit = record->map.start + record->map.size_bytes;
        event.mapping.offset = record->map.offset;
        return post_mapping(tasks, &event, record->map.path, record->map.inode);
    default:
        return 0;
    }
}

static void copy_out(const struct perf_event_mmap_page *ring, uint64_t at, void *out,
                     size_t size_bytes)
{
    const char *data = (const char *)ring + ring->data_offset;
    size_t first_bytes = MIN(size_bytes, RING_BYTES - at % RING_BYTES);

    memcpy(out, data + at % RING_BYTES, first_bytes);
    memcpy((char *)out + first_bytes, data, size_bytes - first_bytes);
}

// Returns 1 if the ring was so full that Linux may have dropped what came after its last record.
static int poll_ring(struct task_watch *watch, struct perf_event_mmap_page *ring)
{
    uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE), time_ns = 0;
    bool full = head - ring->data_tail + sizeof(watch->record.map) + sizeof(time_ns) >= RING_BYTES;
    union record *record = &watch->record;
    int result = 0;

    for (uint64_t at = ring->data_tail; !result && at < head; at += record->header.size) {
        copy_out(ring, at, record, sizeof(record->header));
        copy_out(ring, at, record, record->header.size);
        time_ns = record->words[record->header.size / sizeof(time_ns) - 1];
        result = post_record(watch->tasks, record, time_ns);
    }
    __atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);

    if (result < 0 || !full)
        return result;
    return tasks_post(watch->tasks, &(struct task_event){.time_ns = time_ns, .change = TASK_RESET})
               ?: 1;
}

int task_watch_poll(struct task_watch *watch)
{
    bool lost = false;

    for (size_t i = 0; i < watch->rings.count; i++) {
        int result = poll_ring(watch, watch->rings.items[i]);

        if (result < 0)
            return result;
        lost |= result;
    }
    return lost ? scan(watch->tasks, clock_read_ns(CLOCK_MONOTONIC_RAW)) : 0;
}

static size_t ring_size_bytes(void)
{
    return (size_t)getpagesize() + RING_BYTES;
}

static int open_ring(struct task_watch *watch, int cpu)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(attributes),
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TIME,
        .sample_id_all = true,
        .mmap = true,
        .mmap2 = true,
        .comm = true,
        .comm_exec = true,
        .task = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC_RAW,
    };
    // The mapping keeps the event alive.
    CLEANUP(close)
    int fd = (int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

    if (fd < 0)
        return errno == ENODEV ? 0 : -errno; // the CPU is offline

    void *ring = mmap(NULL, ring_size_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (ring == MAP_FAILED)
        return -errno;
    if (vector_push(&watch->rings, ring) == 0)
        return 0;
    munmap(ring, ring_size_bytes());
    return -ENOMEM;
}

int task_watch_open(struct tasks *tasks, struct task_watch **out, struct error *error)
{
    CLEANUP(task_watch_close) struct task_watch *watch = calloc(1, sizeof(*watch));
    struct stat namespace;

    if (!watch)
        return error_no_memory(error);
    watch->tasks = tasks;

    if (stat("/proc/self/ns/pid", &namespace) == 0 && namespace.st_ino != INITIAL_PID_NAMESPACE)
        return error_set(error, -ENOTSUP, "this container's process IDs are not the kernel's");

    for (int cpu = 0, nr_cpus = (int)sysconf(_SC_NPROCESSORS_CONF); cpu < nr_cpus; cpu++) {
        int result = open_ring(watch, cpu);

        if (result < 0)
            return error_set(error, result, "perf_event_open: %s", strerror(-result));
    }
    if (scan(tasks, 0) < 0)
        return error_no_memory(error);
    *out = TAKE(watch);
    return 0;
}

void task_watch_close(struct task_watch *watch)
{
    if (!watch)
        return;
    for (size_t i = 0; i < watch->rings.count; i++)
        munmap(watch->rings.items[i], ring_size_bytes());
    free(watch->rings.items);
    free(watch);
}
