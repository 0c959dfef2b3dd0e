/* SPDX-License-Identifier: MIT */
/*
 * yield-pmu N: starts the cycle counter and every event counter of its virtual
 * PMU, and goes on as `yield`. Needs vpmu=1.
 * Instructions: 5N + 5C + 14 with C event counters, every hvc included.
 */
#include "guest.h"
#include "pmu.h"

    start_every_counter

#include "yield.S"
