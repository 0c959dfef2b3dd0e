// SPDX-License-Identifier: MIT
// --check: does what a start would, short of binding a port or claiming the counters.
#pragma once

#include "daemon/options.h"

// Prints the configuration and the plan on standard output.
int check_run(struct options *, struct error *);
