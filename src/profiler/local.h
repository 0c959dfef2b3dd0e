// SPDX-License-Identifier: MIT
// The images of the domain that records, whose symbols are at hand: its kernel, modules and
// programs.
#pragma once

#include "base/error.h"
#include "profiler/aggregate.h"
#include "profiler/tasks.h"

struct local_file {
    int image; // -1 until a sample falls in it
    int fd;    // holds on to it, in case it is deleted or replaced; or -1
};

// Starts as all zeroes.
struct local {
    struct tasks tasks;
    VECTOR(struct local_file) files; // by their numbers in `tasks`
    unsigned int nr_held;
};

// Turns a user-space address into an offset in a file's image. Leaves it if no file is mapped
// there. `domain` is the string that the images' names start with.
int local_locate(struct local *, struct profile *, uint32_t domain, const struct task *,
                 struct place *);

// Gives the programs' images their build IDs and symbols, where they have any. Only memory can
// fail.
int local_resolve_programs(struct local *, struct profile *);
// Likewise from /proc/kallsyms, for the kernel and its modules.
int local_resolve_kernel(struct profile *, size_t image, struct error *);

void local_release(struct local *);
