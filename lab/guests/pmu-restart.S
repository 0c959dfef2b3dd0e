/* SPDX-License-Identifier: MIT */
/*
 * pmu-restart: its second vCPU starts every counter and turns itself off. Once
 * it has been turned on again, the guest powers off. For guest-register it
 * leaves that vCPU's PMCR_EL0 from before in x19, and from after in x20. Needs
 * vpmu=1 and vcpus=2.
 */
#include "guest.h"
#include "pmu.h"

.macro run_second entry, result
    mov     x1, #1
    adr     x2, \entry
    psci    PSCI_CPU_ON
.Lwait\@:
    sched_yield
    mov     x1, #1
    mov     x2, #0
    psci    PSCI_AFFINITY_INFO
    cbz     x0, .Lwait\@        /* still on */
    ldr     \result, control
.endm

    run_second first_life, x19
    run_second second_life, x20
    psci    PSCI_SYSTEM_OFF

first_life:
    start_every_counter
second_life:
    mrs     x0, pmcr_el0
    adr     x1, control
    str     x0, [x1]
    psci    PSCI_CPU_OFF

    .balign 8
control:
    .quad   0
