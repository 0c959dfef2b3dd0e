/* SPDX-License-Identifier: MIT */
/*
 * yield N: gives up the CPU N times (0: forever) and powers off.
 * Instructions: 5N + 4, every hvc included.
 */
#include "guest.h"

#define XEN_HYPERCALL_TAG 0xea1
#define HYPERVISOR_SCHED_OP 29
#define SCHEDOP_YIELD 0

    ldr     x19, parameter0
yield:
    mov     x16, #HYPERVISOR_SCHED_OP
    mov     x0, #SCHEDOP_YIELD
    hvc     #XEN_HYPERCALL_TAG
    subs    x19, x19, #1
    b.ne    yield
    psci    PSCI_SYSTEM_OFF
