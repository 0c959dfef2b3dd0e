/* SPDX-License-Identifier: MIT */
/* What the guests that use their PMU share: its numbers, and a way to survive a refused access. */
#pragma once

#define PMCR_START 0x47 /* E, P, C and LC: zero every counter and count */
#define PMCR_RUN 0x41
#define PMCR_STOP 0x40
#define PMCR_N_SHIFT 11
#define PMCR_N_BITS 5

#define CYCLE_COUNTER_BIT 0x80000000

#define FILTER_SKIP_EL1 0x80000000
#define FILTER_SKIP_EL0 0x40000000
#define FILTER_COUNT_EL2 0x08000000

#define EVENT_SW_INCR 0x00
#define EVENT_INST_RETIRED 0x08
#define EVENT_CPU_CYCLES 0x11
#define EVENT_CHAIN 0x1e

/* Saved program states, with interrupts masked. */
#define STATE_EL0 0x3c0
#define STATE_EL1 0x3c5
#define STATE_AARCH32_EL0 0x1d0

#define AARCH32_SVC 0xef000000

#define ESR_CLASS_SHIFT 26
#define CLASS_UNDEFINED 0x00
#define CLASS_SVC_AARCH32 0x11
#define CLASS_SVC 0x15
#define CLASS_REGISTER_TRAP 0x18

/* clang-format off */

/* With their interrupts enabled, as perf has them. 5C + 10 instructions; uses x0 and x1. */
.macro start_every_counter
    mrs     x1, pmcr_el0
    ubfx    x1, x1, #PMCR_N_SHIFT, #PMCR_N_BITS
    mov     x0, #EVENT_CPU_CYCLES
    cbz     x1, .Lstart\@
.Lprogram\@:
    sub     x1, x1, #1
    msr     pmselr_el0, x1
    isb
    msr     pmxevtyper_el0, x0
    cbnz    x1, .Lprogram\@
.Lstart\@:
    msr     pmccfiltr_el0, xzr
    mov     w0, #-1
    msr     pmintenset_el1, x0
    msr     pmcntenset_el0, x0
    mov     x0, #PMCR_START
    msr     pmcr_el0, x0
.endm

/*
 * Defines `attempt`, which runs the code at x1 in the state in x2 up to its first exception, and
 * returns that exception's class in x1. The code ends in an svc, so CLASS_SVC means success.
 * VBAR_EL1 must point to `vectors`.
 */
.macro define_attempt
attempt:
    msr     tpidr_el1, x30      /* AArch32 code may lose the upper half of any register */
    msr     elr_el1, x1
    msr     spsr_el1, x2
    eret

    .balign 0x800
vectors:
    .rept   16
    mrs     x1, esr_el1
    lsr     x1, x1, #ESR_CLASS_SHIFT
    mrs     x30, tpidr_el1
    ret
    .balign 0x80
    .endr
.endm
