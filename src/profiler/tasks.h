// SPDX-License-Identifier: MIT
// This domain's threads, and the files that each has mapped as code, as they were at a given time.
#pragma once

#include <stdbool.h>

#include "profiler/intern.h"

#define TASK_NAME_BYTES 16
#define TASK_MAX_MAPPINGS 4096 // beyond which the oldest are forgotten

struct mapping {
    uint64_t start, limit, offset;
    uint32_t file;
};

struct task_file {
    uint64_t inode;
    char path[]; // or what the kernel calls memory with no file: "[vdso]", "//anon"
};

enum task_change {
    TASK_FORK,   // a new process, copied from `parent`
    TASK_THREAD, // a new thread, beside `parent`
    TASK_EXEC,   // with `name`
    TASK_RENAME, // to `name`
    TASK_MAP,    // `mapping`
    TASK_EXIT,
    TASK_RESET, // events were lost, so nothing is known of any thread
};

struct task_event {
    uint64_t time_ns;
    size_t sequence; // set by tasks_post()
    enum task_change change;
    uint32_t tid, parent;
    char name[TASK_NAME_BYTES];
    struct mapping mapping;
};

struct task {
    uint32_t tid;
    char name[TASK_NAME_BYTES];
    struct space *space;
};

// Starts as all zeroes.
struct tasks {
    void *tree;
    struct intern files; // of struct task_file
    VECTOR(struct task_event) events;
    size_t applied, posted;
    bool unsorted;
};

// Returns the file's number, or -ENOMEM.
int tasks_add_file(struct tasks *, const char *path, uint64_t inode);

// Events can be posted in any order, and take effect when the time is advanced to theirs.
int tasks_post(struct tasks *, const struct task_event *);
int tasks_advance(struct tasks *, uint64_t time_ns);

// Whether advancing to this time may change anything.
static inline bool tasks_due(const struct tasks *tasks, uint64_t time_ns)
{
    return tasks->applied < tasks->events.count &&
           (tasks->unsorted || tasks->events.items[tasks->applied].time_ns <= time_ns);
}

// These return NULL if there is none. What they return is valid until the time is advanced.
const struct task *tasks_find(const struct tasks *, uint32_t tid);
const struct mapping *task_mapping(const struct task *, uint64_t address);

void tasks_release(struct tasks *);
