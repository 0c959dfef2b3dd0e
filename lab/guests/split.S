/* SPDX-License-Identifier: MIT */
/*
 * split N M: loops N times at EL1 and M times at EL0 (each at least once), and
 * powers off.
 * Instructions: 2N + 11 at EL1, the eret and the final hvc included; 2M + 2 at
 * EL0, the svc included.
 */
#include "guest.h"

#define SPSR_EL0_INTERRUPTS_MASKED 0x3c0

    ldr     x1, parameter0
    count_down x1
    adr     x0, vectors
    msr     vbar_el1, x0
    adr     x0, user
    msr     elr_el1, x0
    mov     x0, #SPSR_EL0_INTERRUPTS_MASKED
    msr     spsr_el1, x0
    eret

user:
    ldr     x1, parameter1
    count_down x1
    svc     #0

    .balign 0x800
vectors:
    .skip   0x400               /* to the entry for a synchronous exception from EL0 */
    psci    PSCI_SYSTEM_OFF
