/* SPDX-License-Identifier: MIT */
/*
 * pmu-check: holds a virtual PMU with two event counters against the architecture, and powers off.
 * Needs vpmu=1 and --exact. It leaves:
 *   x19  the line of this file whose check failed, or 0
 *   x20  the checks that passed
 */
#include "guest.h"
#include "pmu.h"

#define ALL_COUNTERS (CYCLE_COUNTER_BIT | 3)

#define USER_ANYTHING 1
#define USER_INCREMENT 2
#define USER_CYCLES 4
#define USER_EVENTS 8

/* mrc or mcr p15, 0, r0, CRN, CRM, OP2 */
#define MRC(crn, crm, op2) (0xee100f10 | (crn) << 16 | (op2) << 5 | (crm))
#define MCR(crn, crm, op2) (0xee000f10 | (crn) << 16 | (op2) << 5 | (crm))
#define MRRC_PMCCNTR 0xec510f09

#define EXPECT(register, value) expect register, (value), __LINE__
#define READS(name, value) mrs x0, name; EXPECT(x0, value)
#define ALLOWED(...) run STATE_EL0, __VA_ARGS__; EXPECT(x1, CLASS_SVC)
#define DENIED(...) run STATE_EL0, __VA_ARGS__; EXPECT(x1, CLASS_REGISTER_TRAP)
#define UNDEFINED(state, ...) run state, __VA_ARGS__; EXPECT(x1, CLASS_UNDEFINED)
#define UNDEFINED_AARCH32(word) UNDEFINED(STATE_AARCH32_EL0, .long word)

.macro expect register, value, line
    ldr     x2, =\value
    mov     x19, #\line
    cmp     \register, x2
    b.ne    finish
    add     x20, x20, #1
.endm

.macro write name, value
    ldr     x0, =\value
    msr     \name, x0
.endm

.macro run state, instruction:vararg
    adr     x1, .Lcode\@
    mov     x2, #\state
    bl      attempt
    b       .Ldone\@
.Lcode\@:
    \instruction
    .if     \state == STATE_AARCH32_EL0
    .long   AARCH32_SVC
    .else
    svc     #0
    .endif
.Ldone\@:
.endm

    adr     x0, vectors
    msr     vbar_el1, x0
    mov     x20, #0

    /* It starts off, and holds nothing of the host's or of an earlier guest's. */
    READS(pmcr_el0, 2 << PMCR_N_SHIFT | PMCR_STOP)
    READS(pmcntenset_el0, 0)
    READS(pmovsset_el0, 0)
    READS(pmccntr_el0, 0)
    READS(pmevcntr0_el0, 0)

    /* The cycle counter counts without its filter having been written. */
    write   pmcntenset_el0, CYCLE_COUNTER_BIT
    write   pmcr_el0, PMCR_START
    nop
    READS(pmccntr_el0, 2)
    write   pmcr_el0, PMCR_STOP

    /* Counters past the second do not exist. */
    write   pmcntenset_el0, -1
    READS(pmcntenclr_el0, ALL_COUNTERS)
    write   pmintenset_el1, -1
    READS(pmintenclr_el1, ALL_COUNTERS)
    write   pmintenclr_el1, -1
    READS(pmintenset_el1, 0)
    write   pmovsset_el0, -1
    READS(pmovsclr_el0, ALL_COUNTERS)
    write   pmovsclr_el0, -1
    READS(pmovsset_el0, 0)
    write   pmevcntr2_el0, -1
    READS(pmevcntr2_el0, 0)
    write   pmselr_el0, 5
    READS(pmxevcntr_el0, 0)
    READS(pmxevtyper_el0, 0)

    /* Widths, the selected counter, and the filter for Xen, which does not stick. */
    write   pmccntr_el0, 0x123456789abcdef0
    READS(pmccntr_el0, 0x123456789abcdef0)
    write   pmselr_el0, 1
    write   pmxevcntr_el0, 0x123456789abcdef0
    READS(pmevcntr1_el0, 0x9abcdef0)
    write   pmselr_el0, 31
    write   pmxevtyper_el0, (FILTER_SKIP_EL1 | FILTER_COUNT_EL2 | EVENT_INST_RETIRED)
    READS(pmccfiltr_el0, FILTER_SKIP_EL1)

    /* Filters: three instructions at EL0, with the svc. */
    write   pmevtyper0_el0, (FILTER_SKIP_EL1 | EVENT_INST_RETIRED)
    write   pmevtyper1_el0, (FILTER_SKIP_EL1 | FILTER_SKIP_EL0 | FILTER_COUNT_EL2 | EVENT_CPU_CYCLES)
    write   pmcr_el0, PMCR_START
    ALLOWED(.fill 2, 4, 0xd503201f)
    READS(pmevcntr0_el0, 3)
    READS(pmccntr_el0, 3)
    READS(pmevcntr1_el0, 0)

    /* A software increment overflows, and carries along a chain. */
    write   pmevtyper0_el0, EVENT_SW_INCR
    write   pmevtyper1_el0, EVENT_CHAIN
    write   pmevcntr0_el0, 0xffffffff
    write   pmswinc_el0, -1
    READS(pmevcntr0_el0, 0)
    READS(pmevcntr1_el0, 1)
    READS(pmovsset_el0, 1)

    /* EL0 may do just what PMUSERENR_EL0 says. */
    DENIED(mrs x0, pmccntr_el0)
    DENIED(mrs x0, pmevcntr0_el0)
    write   pmuserenr_el0, USER_CYCLES
    ALLOWED(mrs x0, pmuserenr_el0)
    EXPECT(x0, USER_CYCLES)
    write   pmccntr_el0, 1000
    ALLOWED(mrs x0, pmccntr_el0)
    EXPECT(x0, 1001)
    DENIED(msr pmccntr_el0, x0)
    DENIED(mrs x0, pmevcntr0_el0)
    DENIED(msr pmselr_el0, x0)
    write   pmuserenr_el0, USER_EVENTS
    ALLOWED(mrs x0, pmevcntr1_el0)
    EXPECT(x0, 1)
    ALLOWED(msr pmselr_el0, x0)
    ALLOWED(mrs x0, pmxevcntr_el0)
    EXPECT(x0, 1)
    DENIED(msr pmevcntr0_el0, x0)
    DENIED(mrs x0, pmccntr_el0)
    DENIED(msr pmswinc_el0, x0)
    write   pmuserenr_el0, USER_INCREMENT
    mov     x0, #1
    ALLOWED(msr pmswinc_el0, x0)
    READS(pmevcntr0_el0, 1)
    DENIED(mrs x0, pmcr_el0)
    write   pmuserenr_el0, USER_ANYTHING
    mov     x0, #77
    ALLOWED(msr pmevcntr0_el0, x0)
    READS(pmevcntr0_el0, 77)
    UNDEFINED(STATE_EL0, msr pmuserenr_el0, x0)
    UNDEFINED(STATE_EL0, mrs x0, pmintenset_el1)

    /* AArch32 code reads PMUSERENR as 0, and is refused the rest, whatever EL1 allows. */
    write   pmuserenr_el0, -1
    run     STATE_AARCH32_EL0, .long MRC(9, 14, 0)
    EXPECT(x1, CLASS_SVC_AARCH32)
    mov     w0, w0
    EXPECT(x0, 0)
    .irp    op2, 0, 1, 2, 3, 4, 5, 6, 7
    mov     x0, #-1
    UNDEFINED_AARCH32(MCR(9, 12, \op2))
    UNDEFINED_AARCH32(MRC(9, 12, \op2))
    UNDEFINED_AARCH32(MRC(9, 13, \op2))
    UNDEFINED_AARCH32(MRC(14, 8, \op2))
    UNDEFINED_AARCH32(MCR(14, 12, \op2))
    .endr
    UNDEFINED_AARCH32(MRRC_PMCCNTR)
    READS(pmevcntr0_el0, 77)

    mov     x19, #0
finish:
    psci    PSCI_SYSTEM_OFF

    define_attempt
