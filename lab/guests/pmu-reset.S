/* SPDX-License-Identifier: MIT */
/*
 * pmu-reset: stops and zeroes every counter that it can reach, changes what two
 * of them count, raises the PMU's interrupt, and powers off. It needs vpmu=1,
 * and leaves PMINTENSET_EL1 in x19.
 */
#include "guest.h"
#include "pmu.h"

    mov     w0, #-1
    msr     pmcntenclr_el0, x0
    msr     pmccfiltr_el0, xzr
    msr     pmselr_el0, xzr
    msr     pmxevtyper_el0, xzr
    mov     x1, #PMCR_START
    msr     pmcr_el0, x1
    msr     pmintenset_el1, x0
    msr     pmovsset_el0, x0
    isb
    mrs     x19, pmintenset_el1
    psci    PSCI_SYSTEM_OFF
