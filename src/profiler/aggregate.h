// SPDX-License-Identifier: MIT
// Adds samples to a profile, in which each distinct stack and location stands once.
#pragma once

#include "profiler/profile.h"

// A guest can make up new stacks for ever. Within these a profile stays below PPROF_MAX_BYTES.
#define AGGREGATE_MAX_STACKS (1U << 20)
#define AGGREGATE_MAX_LOCATIONS (2U << 20)
#define AGGREGATE_MAX_FRAMES (16U << 20)

struct place {
    uint64_t address;
    uint64_t image;
};

struct aggregate_sample {
    uint32_t labels[LABEL_COUNT];
    uint32_t events;
    struct place link; // with an address of 0 if there is none
    size_t depth;
    struct place frames[PROFILE_MAX_DEPTH - 1];
};

// Start with only `profile` set, to an empty one.
struct aggregate {
    struct profile *profile;
    struct intern locations, stacks;
};

// Returns the number of the sample's stack, or -ENOMEM. Once the profile is full, a sample with a
// new stack keeps only its labels and image.
int aggregate_add(struct aggregate *, const struct aggregate_sample *);
// Leaves the profile.
void aggregate_release(struct aggregate *);
