/* SPDX-License-Identifier: MIT */
/*
 * sysctl COMMAND: issues that sysctl, which only dom0 may, and powers off.
 * For guest-register it leaves the errno in x19.
 */
#include "guest.h"

#define XEN_HYPERCALL_TAG 0xea1
#define HYPERVISOR_SYSCTL 35
#define SYSCTL_VERSION 0x15

    adr     x0, argument
    ldr     x1, parameter0
    str     w1, [x0]
    mov     x16, #HYPERVISOR_SYSCTL
    hvc     #XEN_HYPERCALL_TAG
    neg     x19, x0
    psci    PSCI_SYSTEM_OFF

    .balign 8
argument:
    .long   0, SYSCTL_VERSION
    .long   1                   /* the driver's own version */
    .skip   124
