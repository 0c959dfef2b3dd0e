/* SPDX-License-Identifier: MIT */
/*
 * count N: loops N times (at least once) at EL1 and powers off.
 * Instructions: 2N + 4, the final hvc included.
 */
#include "guest.h"

    ldr     x1, parameter0
    count_down x1
    psci    PSCI_SYSTEM_OFF
