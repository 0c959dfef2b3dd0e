/* SPDX-License-Identifier: MIT */
/*
 * pingpong DELAY BATCHES [PMU]: sleeps for DELAY ticks of the timer, so that
 * dom0 falls idle. Then its two vCPUs yield to each other, in batches of 256
 * round trips, and it powers off. If PMU is not 0, each has every counter of
 * its virtual PMU running. For guest-register it leaves in x19 the ticks of the
 * quickest batch in which each yield was a switch, or -1. Needs vcpus=2.
 */
#include "guest.h"
#include "pmu.h"

#define BATCH 256

    ldr     x0, parameter0
    msr     cntv_tval_el0, x0
    mov     x0, #TIMER_ENABLE
    msr     cntv_ctl_el0, x0
sleep:
    wfi
    mrs     x0, cntv_ctl_el0
    tbz     x0, #TIMER_EXPIRED_BIT, sleep
    msr     cntv_ctl_el0, xzr

    mov     x1, #1
    adr     x2, partner
    psci    PSCI_CPU_ON
    bl      prepare
    ldr     x24, parameter1
    mov     x19, #-1
batch:
    mov     x21, #BATCH
    str     xzr, [x25]
    mrs     x20, cntvct_el0
again:
    sched_yield
    subs    x21, x21, #1
    b.ne    again
    mrs     x22, cntvct_el0
    sub     x22, x22, x20
    ldr     x0, [x25]
    cmp     x0, #BATCH
    ccmp    x22, x19, #2, eq    /* "not lower" if the partner missed a turn */
    csel    x19, x22, x19, lo
    subs    x24, x24, #1
    b.ne    batch
    psci    PSCI_SYSTEM_OFF

partner:
    bl      prepare
turn:
    ldr     x0, [x25]
    add     x0, x0, #1
    str     x0, [x25]
    sched_yield
    b       turn

prepare:
    adr     x25, partners_turns
    ldr     x0, parameter2
    cbz     x0, prepared
    start_every_counter
prepared:
    ret

    .ltorg
    .bss
    .balign 4096                /* QEMU is slow to write beside code */
partners_turns:
    .skip   8
