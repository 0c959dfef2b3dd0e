// SPDX-License-Identifier: MIT
// Replays forks, execs and mappings in order of time. Only living threads take up memory.
#include "profiler/tasks.h"

#include <limits.h>
#include <search.h>
#include <string.h>

struct space {
    unsigned int users;
    VECTOR(struct mapping) mappings; // a later one hides those before it
};

int tasks_add_file(struct tasks *tasks, const char *path, uint64_t inode)
{
    struct {
        uint64_t inode;
        char path[PATH_MAX];
    } key;
    size_t length = strnlen(path, sizeof(key.path));

    key.inode = inode;
    memcpy(key.path, path, length);
    return intern_add(&tasks->files, &key, sizeof(key.inode) + length);
}

static int compare_tids(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

    return (a > b) - (a < b);
}

static struct task *find(const struct tasks *tasks, uint32_t tid)
{
    struct task **node = tfind(&tid, &tasks->tree, compare_tids);

    return node ? *node : NULL;
}

const struct task *tasks_find(const struct tasks *tasks, uint32_t tid)
{
    return find(tasks, tid);
}

const struct mapping *task_mapping(const struct task *task, uint64_t address)
{
    for (size_t i = task->space->mappings.count; i--;) {
        const struct mapping *mapping = &task->space->mappings.items[i];

        if (address >= mapping->start && address < mapping->limit)
            return mapping;
    }
    return NULL;
}

static void task_free(void *pointer)
{
    struct task *task = pointer;

    if (task->space && !--task->space->users) {
        free(task->space->mappings.items);
        free(task->space);
    }
    free(task);
}
DEFINE_CLEANUP(struct task *, task_free)

static void forget(struct tasks *tasks, uint32_t tid)
{
    struct task *task = find(tasks, tid);

    if (task) {
        tdelete(task, &tasks->tree, compare_tids);
        task_free(task);
    }
}

static int inherit_mappings(struct space *space, const struct space *parent)
{
    for (size_t i = 0; i < parent->mappings.count; i++)
        if (vector_push(&space->mappings, parent->mappings.items[i]) < 0)
            return -ENOMEM;
    return 0;
}

static int begin(struct tasks *tasks, const struct task_event *event)
{
    forget(tasks, event->tid);

    const struct task *parent = event->change == TASK_EXEC ? NULL : find(tasks, event->parent);

    if (!parent && event->change != TASK_EXEC)
        return 0;

    CLEANUP(task_free) struct task *task = calloc(1, sizeof(*task));

    if (!task)
        return -ENOMEM;
    task->tid = event->tid;
    memcpy(task->name, parent ? parent->name : event->name, sizeof(task->name));
    task->space = event->change == TASK_THREAD ? parent->space : calloc(1, sizeof(*task->space));
    if (!task->space)
        return -ENOMEM;
    task->space->users++;

    if ((event->change == TASK_FORK && inherit_mappings(task->space, parent->space) < 0) ||
        !tsearch(task, &tasks->tree, compare_tids))
        return -ENOMEM;
    task = NULL;
    return 0;
}

static int map(struct space *space, const struct mapping *added)
{
    struct mapping *mappings = space->mappings.items;
    size_t kept = 0;

    for (size_t i = space->mappings.count == TASK_MAX_MAPPINGS; i < space->mappings.count; i++)
        if (mappings[i].start < added->start || mappings[i].limit > added->limit)
            mappings[kept++] = mappings[i];
    space->mappings.count = kept;
    return vector_push(&space->mappings, *added);
}

static int apply(struct tasks *tasks, const struct task_event *event)
{
    struct task *task = find(tasks, event->tid);

    switch (event->change) {
    case TASK_FORK:
    case TASK_THREAD:
    case TASK_EXEC:
        return begin(tasks, event);
    case TASK_RENAME:
        if (task)
            memcpy(task->name, event->name, sizeof(task->name));
        break;
    case TASK_MAP:
        return task ? map(task->space, &event->mapping) : 0;
    case TASK_EXIT:
        forget(tasks, event->tid);
        break;
    case TASK_RESET:
        tdestroy(TAKE(tasks->tree), task_free);
        break;
    }
    return 0;
}

int tasks_post(struct tasks *tasks, const struct task_event *event)
{
    struct task_event numbered = *event;

    numbered.sequence = tasks->posted++;
    tasks->unsorted = true;
    return vector_push(&tasks->events, numbered);
}

static int compare_events(const void *left, const void *right)
{
    const struct task_event *a = left, *b = right;

    if (a->time_ns != b->time_ns)
        return a->time_ns < b->time_ns ? -1 : 1;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

int tasks_advance(struct tasks *tasks, uint64_t time_ns)
{
    struct task_event *events = tasks->events.items;
    int result = 0;

    if (tasks->unsorted && events) {
        tasks->events.count -= tasks->applied;
        memmove(events, events + tasks->applied, tasks->events.count * sizeof(*events));
        qsort(events, tasks->events.count, sizeof(*events), compare_events);
        tasks->applied = 0;
        tasks->unsorted = false;
    }
    while (!result && events && tasks->applied < tasks->events.count &&
           events[tasks->applied].time_ns <= time_ns)
        result = apply(tasks, &events[tasks->applied++]);
    return result;
}

void tasks_release(struct tasks *tasks)
{
    tdestroy(tasks->tree, task_free);
    intern_release(&tasks->files);
    free(tasks->events.items);
    *tasks = (struct tasks){0};
}
