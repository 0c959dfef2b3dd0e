/* SPDX-License-Identifier: MIT */
/*
 * reboot N: loops N times (at least once) at EL1 and asks to be rebooted.
 * Instructions: 2N + 4 in each life, the final hvc included.
 */
#include "guest.h"

    ldr     x1, parameter0
    count_down x1
    psci    PSCI_SYSTEM_RESET
