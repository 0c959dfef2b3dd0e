/* SPDX-License-Identifier: MIT */
/*
 * doze TICKS: wakes every so many ticks of the timer and runs a short loop.
 * Xen wakes a vCPU for its timer even though the interrupt is not enabled.
 */
#include "guest.h"

    ldr     x19, parameter0
    mov     x20, #1
again:
    msr     cntv_tval_el0, x19
    msr     cntv_ctl_el0, x20
    wfi
    mov     x1, #1000
    count_down x1
    b       again
