// SPDX-License-Identifier: MIT
// The privileged process: it holds the hypervisor, collects, reloads, and keeps an HTTP process
// running. It reads nothing from the network.
#pragma once

#include "daemon/options.h"

// Returns 0 after SIGTERM or SIGINT, or an error if it could not start.
int service_run(struct options *, struct error *);
