/* SPDX-License-Identifier: MIT */
/*
 * yield N: gives up the CPU N times (0: forever) and powers off.
 * Instructions: 5N + 4, every hvc included.
 */
#include "guest.h"

    ldr     x19, parameter0
yield:
    sched_yield
    subs    x19, x19, #1
    b.ne    yield
    psci    PSCI_SYSTEM_OFF
