/* SPDX-License-Identifier: MIT */
/*
 * pingpong TICKS: yields for that many ticks of the timer, in batches of 256,
 * and powers off. For guest-register it leaves the ticks of the quickest batch
 * in the second half of that time in x19, and the ticks a second in x23.
 */
#include "guest.h"

#define BATCH 256

    mrs     x23, cntfrq_el0
    ldr     x24, parameter0
    mrs     x20, cntvct_el0     /* when the batch began */
    add     x25, x20, x24, lsr #1
    add     x24, x20, x24
    mov     x19, #-1
batch:
    mov     x21, #BATCH
again:
    sched_yield
    subs    x21, x21, #1
    b.ne    again
    mrs     x22, cntvct_el0
    sub     x0, x22, x20
    cmp     x20, x25
    ccmp    x0, x19, #2, hs     /* "not lower" in the first half */
    csel    x19, x0, x19, lo
    mov     x20, x22
    cmp     x22, x24
    b.lo    batch
    psci    PSCI_SYSTEM_OFF
