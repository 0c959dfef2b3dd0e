/* SPDX-License-Identifier: MIT */
/*
 * pmu-count N ROUNDS: counts its own loop of N turns, ROUNDS times (0: forever), and powers off.
 * Needs vpmu=1. It asks to count Xen too, and its counters overflow at once with their interrupts
 * enabled and never acknowledged. After each round it leaves:
 *   x19  cycles, from the cycle counter
 *   x20  instructions (cycles on a core without them), from a chained pair of event counters
 *   x21  the overflow flags
 *   x22  the number of event counters
 *   x23  1 if its device tree has a PMU
 * A round counts 2N + 1 instructions, the write that stops the counters included.
 */
#include "guest.h"
#include "pmu.h"

#define HEADROOM 1000
#define FDT_SIZE_OFFSET 4
#define WORD_8_PM 0x6d702d38 /* the aligned word "8-pm" of "arm,armv8-pmuv3" */

    mov     x23, #0
    ldr     w1, [x0, #FDT_SIZE_OFFSET]
    rev     w1, w1
    lsr     w1, w1, #2
    ldr     w2, =WORD_8_PM
search:
    ldr     w3, [x0], #4
    cmp     w3, w2
    cinc    x23, x23, eq
    subs    w1, w1, #1
    b.ne    search

    mrs     x22, pmcr_el0
    ubfx    x22, x22, #PMCR_N_SHIFT, #PMCR_N_BITS
    mov     x0, #FILTER_COUNT_EL2
    msr     pmccfiltr_el0, x0
    mrs     x1, pmceid0_el0
    tst     x1, #1 << EVENT_INST_RETIRED
    mov     x1, #EVENT_INST_RETIRED
    mov     x2, #EVENT_CPU_CYCLES
    csel    x1, x1, x2, ne
    orr     x1, x1, x0
    msr     pmevtyper0_el0, x1
    mov     x1, #EVENT_CHAIN
    msr     pmevtyper1_el0, x1
    mov     x0, #-HEADROOM
    msr     pmccntr_el0, x0
    msr     pmevcntr0_el0, x0
    mov     w0, #-1
    msr     pmevcntr1_el0, x0
    msr     pmintenset_el1, x0
    msr     pmcntenset_el0, x0

    mov     x4, #PMCR_RUN
    mov     x5, #PMCR_STOP
    ldr     x6, parameter1
round:
    ldr     x1, parameter0
    msr     pmcr_el0, x4
    count_down x1
    msr     pmcr_el0, x5
    mrs     x0, pmccntr_el0
    add     x19, x0, #HEADROOM
    mrs     x0, pmevcntr0_el0
    mrs     x1, pmevcntr1_el0
    orr     x0, x0, x1, lsl #32
    add     x20, x0, #HEADROOM
    mrs     x21, pmovsset_el0
    subs    x6, x6, #1
    b.ne    round
    psci    PSCI_SYSTEM_OFF
