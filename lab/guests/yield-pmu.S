/* SPDX-License-Identifier: MIT */
/*
 * yield-pmu N: starts the cycle counter and every event counter of its virtual
 * PMU, with their interrupts enabled as perf has them, and goes on as `yield`.
 * Needs vpmu=1.
 * Instructions: 5N + 5C + 14 with C event counters, every hvc included.
 */
#include "guest.h"
#include "pmu.h"

    mrs     x1, pmcr_el0
    ubfx    x1, x1, #PMCR_N_SHIFT, #PMCR_N_BITS
    mov     x0, #EVENT_CPU_CYCLES
    cbz     x1, start
program:
    sub     x1, x1, #1
    msr     pmselr_el0, x1
    isb
    msr     pmxevtyper_el0, x0
    cbnz    x1, program
start:
    msr     pmccfiltr_el0, xzr
    mov     w0, #-1
    msr     pmintenset_el1, x0
    msr     pmcntenset_el0, x0
    mov     x0, #PMCR_START
    msr     pmcr_el0, x0

#include "yield.S"
