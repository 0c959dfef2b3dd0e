// SPDX-License-Identifier: MIT
// Any user can choose what lies at a mapped file's path, so it is opened for reading only once it
// is known to be the regular file that was mapped.
#include "profiler/local.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "profiler/file.h"
#include "profiler/resolve.h"

// Half of the usual limit on descriptors. Further files are opened by name at the end.
#define MAX_HELD_FILES 512
#define PROGRAMS_PER_PASS 64
#define PROC_MAX_BYTES (1U << 20)

static int hold(const char *path, uint64_t inode)
{
    int fd = open(path, O_PATH | O_CLOEXEC);
    struct stat status;

    if (fd < 0 || (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_ino == inode))
        return fd;
    close(fd);
    return -1;
}

// Through the process while it lives, which reaches deleted files and those in containers.
static int hold_mapped(const struct task *task, const struct mapping *mapping,
                       const struct task_file *file)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, task->tid,
             mapping->start, mapping->limit);

    int fd = hold(path, file->inode);

    return fd < 0 ? hold(file->path, file->inode) : fd;
}

int local_locate(struct local *local, struct profile *profile, uint32_t domain,
                 const struct task *task, struct place *place)
{
    const struct mapping *mapping = task_mapping(task, place->address);
    const struct task_file *file = mapping ? intern_key(&local->tasks.files, mapping->file) : NULL;

    if (!file || (!file->inode && file->path[0] != '['))
        return 0;
    while (local->files.count <= mapping->file)
        if (vector_push(&local->files, (struct local_file){.image = -1, .fd = -1}) < 0)
            return -ENOMEM;

    struct local_file *known = &local->files.items[mapping->file];

    if (known->image < 0) {
        known->image =
            profile_add_image(profile, "%s:%s", profile_string(profile, domain), file->path);
        if (known->image < 0)
            return known->image;
        if (local->nr_held < MAX_HELD_FILES)
            known->fd = hold_mapped(task, mapping, file);
        local->nr_held += known->fd >= 0;
    }
    *place =
        (struct place){place->address - mapping->start + mapping->offset, (uint64_t)known->image};
    return 0;
}

static int set_build_id(struct profile *profile, size_t image, const char *build_id)
{
    int string = profile_add_string(profile, "%s", build_id);

    profile->images.items[image].build_id = (uint32_t)MAX(string, 0);
    return MIN(string, 0);
}

// NULL if it cannot be read.
static struct symbols *load_program(struct local_file *known, const struct task_file *file)
{
    CLEANUP(close) int fd = known->fd >= 0 ? known->fd : hold(file->path, file->inode);
    struct symbols *symbols;
    struct error ignored;
    char path[32];

    known->fd = -1;
    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    return fd < 0 || symbols_load_program(path, &symbols, &ignored) < 0 ? NULL : symbols;
}

// Takes the files from `*next` on, until their symbols fill a pass over the locations.
static int resolve_some_programs(struct local *local, struct profile *profile, size_t *next)
{
    CLEANUP(free) struct binding *bindings = calloc(profile->images.count, sizeof(*bindings));
    struct symbols *loaded[PROGRAMS_PER_PASS];
    int result = bindings ? 0 : -ENOMEM;
    size_t count = 0;

    for (; !result && count < ARRAY_SIZE(loaded) && *next < local->files.count; ++*next) {
        struct local_file *known = &local->files.items[*next];
        struct symbols *symbols =
            known->image < 0 ? NULL : load_program(known, intern_key(&local->tasks.files, *next));

        if (!symbols)
            continue;
        loaded[count++] = symbols;
        bindings[known->image] = (struct binding){.symbols = symbols, .by_file_offset = true};
        result = set_build_id(profile, (size_t)known->image, symbols->build_id);
    }
    result = result ?: resolve_images(profile, bindings);
    while (count)
        symbols_free(loaded[--count]);
    return result;
}

int local_resolve_programs(struct local *local, struct profile *profile)
{
    int result = 0;

    for (size_t next = 0; !result && next < local->files.count;)
        result = resolve_some_programs(local, profile, &next);
    return result;
}

static int read_build_id(struct profile *profile, size_t image, const char *notes_path)
{
    CLEANUP(free) char *notes = NULL;
    char build_id[BUILD_ID_TEXT_BYTES] = "";
    struct error ignored;
    size_t size_bytes;

    if (file_read(notes_path, PROC_MAX_BYTES, &notes, &size_bytes, &ignored) == 0)
        build_id_from_notes(build_id, notes, size_bytes);
    return set_build_id(profile, image, build_id);
}

// A line of /proc/modules is: name size users dependants state address
static int describe_module(struct profile *profile, size_t index, const char *modules)
{
    struct image *image = &profile->images.items[index];
    const char *name = strrchr(profile_string(profile, image->name), '[');
    int length = name ? (int)strcspn(++name, "]") : 0;
    char path[PATH_MAX];

    for (const char *line = modules; length && *line; line += *line == '\n') {
        const char *address = strstr(line, " 0x");

        if (address && !strncmp(line, name, (size_t)length) && line[length] == ' ') {
            image->start = strtoull(address, NULL, 16);
            image->limit = image->start + strtoull(line + length, NULL, 10);
            snprintf(path, sizeof(path), "/sys/module/%.*s/notes/.note.gnu.build-id", length, name);
            return read_build_id(profile, index, path);
        }
        line += strcspn(line, "\n");
    }
    return 0;
}

int local_resolve_kernel(struct profile *profile, size_t image, struct error *error)
{
    CLEANUP(symbols_free) struct symbols *symbols = NULL;
    CLEANUP(free) char *modules = NULL;
    size_t first_module = profile->images.count, size_bytes;

    if (read_build_id(profile, image, "/sys/kernel/notes") < 0)
        return error_no_memory(error);

    int result = symbols_load("/proc/kallsyms", &symbols, error);

    if (result < 0)
        return result;
    result = resolve_image(profile, image, (struct binding){.symbols = symbols});
    if (file_read("/proc/modules", PROC_MAX_BYTES, &modules, &size_bytes, error) == 0)
        for (size_t i = first_module; !result && i < profile->images.count; i++)
            result = describe_module(profile, i, modules);
    return result < 0 ? error_no_memory(error) : 0;
}

void local_release(struct local *local)
{
    for (size_t i = 0; i < local->files.count; i++)
        close_at_exit(&local->files.items[i].fd);
    free(local->files.items);
    tasks_release(&local->tasks);
}
