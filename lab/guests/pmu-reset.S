/* SPDX-License-Identifier: MIT */
/*
 * pmu-reset: stops and zeroes every counter that it can reach, changes what the
 * cycle counter and counter 0 count, and powers off. It needs vpmu=1.
 */
#include "guest.h"

#define PMCR_ZERO_AND_STOP 0x6

    mov     w0, #-1
    msr     pmcntenclr_el0, x0
    msr     pmccfiltr_el0, xzr
    msr     pmselr_el0, xzr
    msr     pmxevtyper_el0, xzr
    mov     x0, #PMCR_ZERO_AND_STOP
    msr     pmcr_el0, x0
    psci    PSCI_SYSTEM_OFF
