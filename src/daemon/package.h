// SPDX-License-Identifier: MIT
// Whether the Debian package xenpmud-hypervisor has fallen behind Debian's Xen, and whether the
// running hypervisor has fallen behind the package.
#pragma once

#include "exporter/health.h"

// Brings `state` up to date, and logs what has changed.
void package_check(struct package_state *state);
