// SPDX-License-Identifier: MIT
// Sets of physical CPUs, written as in Linux and xl: 0,2-3.
#pragma once

#include <stdio.h>

#include "hv-interface/hv.h"

// Adds to the set.
int cpu_list_parse(const char *text, struct xen_hpmu_cpus *, struct error *);
// As a YAML list: [0, 2-3].
void cpu_list_print(const struct xen_hpmu_cpus *, FILE *);
