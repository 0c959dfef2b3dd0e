// SPDX-License-Identifier: MIT
// The built-in groups and their metrics, in the same formula language as users' metrics.
#pragma once

#include "collector/cores.h"

#define BUILTIN_MAX_CHOICES 2

struct builtin_group {
    const char *name;
    const char *help;
};

struct builtin_metric {
    const char *name;
    const char *group; // NULL: wanted whatever the groups
    const char *help;
    // The first whose events the core has is used.
    const char *choices[BUILTIN_MAX_CHOICES];
    // In place of the choices, a formula for each enum pipeline.
    const char *const *by_pipeline;
};

extern const struct builtin_group builtin_groups[];
extern const size_t nr_builtin_groups;
extern const struct builtin_metric builtin_metrics[];
extern const size_t nr_builtin_metrics;

// In any letter case. NULL if there is none.
const struct builtin_group *builtin_group_find(const char *name);

// The formula to try in this place of the order, or NULL.
const char *builtin_formula(const struct builtin_metric *, enum pipeline, unsigned int choice);
