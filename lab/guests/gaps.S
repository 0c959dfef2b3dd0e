/* SPDX-License-Identifier: MIT */
/*
 * gaps N [THRESHOLD [DELAY]]: spins for DELAY ticks, then reads the virtual
 * counter over and over for N ticks, and powers off. A step of more than
 * THRESHOLD ticks (0 means 4, which suits --exact) is an interruption. For
 * guest-register it leaves:
 *   x19  interruptions      x21  the longest, in ticks      x23  ticks a second
 *   x20  ticks they took    x22  readings
 */
#include "guest.h"

#define DEFAULT_THRESHOLD_TICKS 4

    mov     x19, #0
    mov     x20, #0
    mov     x21, #0
    mov     x22, #0
    mrs     x23, cntfrq_el0
    ldr     x5, parameter1
    mov     x0, #DEFAULT_THRESHOLD_TICKS
    cmp     x5, #0
    csel    x5, x0, x5, eq
    ldr     x4, parameter0
    ldr     x2, parameter2
    mrs     x1, cntvct_el0
    add     x2, x2, x1
delay:
    mrs     x1, cntvct_el0      /* the previous reading */
    cmp     x1, x2
    b.lo    delay
    add     x4, x4, x1          /* the end */
read:
    mrs     x2, cntvct_el0
    add     x22, x22, #1
    sub     x3, x2, x1
    mov     x1, x2
    cmp     x3, x5
    b.ls    next
    add     x19, x19, #1
    add     x20, x20, x3
    cmp     x3, x21
    csel    x21, x3, x21, hi
next:
    cmp     x2, x4
    b.lo    read
    psci    PSCI_SYSTEM_OFF
