/* SPDX-License-Identifier: MIT */
/*
 * pmu-random SEED N: makes N random accesses to the PMU's registers, from EL1 and EL0, yields now
 * and then, and powers off. SEED must not be 0. It leaves:
 *   x19  a digest of every value read and exception taken
 *   x20  the accesses that succeeded
 * Instructions: 51N + 3(N / 64) + x20 + 10, every refused access and hvc included.
 */
#include "guest.h"
#include "pmu.h"

/*
 * Each access is the last instruction of a page. QEMU would otherwise count the instruction after
 * some that trap, as part of the same block.
 */
#define ACCESS_BYTES 4096
#define YIELD_MASK 63

/* xorshift64 on x21. */
.macro next_random
    eor     x21, x21, x21, lsl #13
    eor     x21, x21, x21, lsr #7
    eor     x21, x21, x21, lsl #17
.endm

.macro digest register
    eor     x19, x19, \register
    mul     x19, x19, x23
    ror     x19, x19, #29
.endm

    adr     x0, vectors
    msr     vbar_el1, x0
    ldr     x21, parameter0
    ldr     x22, parameter1
    ldr     x23, =0x9e3779b97f4a7c15
    mov     x19, #0
    mov     x20, #0

again:
    next_random
    mov     x24, x21
    next_random
    /* Plain random values would seldom name an event, or be near an overflow. */
    adr     x0, shapes
    and     x1, x24, #7
    add     x0, x0, x1, lsl #4
    ldp     x1, x2, [x0]
    and     x0, x21, x1
    orr     x0, x0, x2

    /* Half of the accesses go to the control registers, and half to the counters'. */
    adr     x1, controls
    adr     x2, counters
    adr     x3, end
    tst     x24, #8
    csel    x1, x1, x2, eq
    csel    x2, x2, x3, eq
    sub     x2, x2, x1
    lsr     x3, x24, #32
    mul     x2, x2, x3
    lsr     x2, x2, #32
    and     x2, x2, #-ACCESS_BYTES
    add     x1, x1, x2

    mov     x2, #STATE_EL0
    mov     x3, #STATE_EL1
    tst     x24, #0x30
    csel    x2, x2, x3, eq
    bl      attempt
    digest  x0
    digest  x1
    cmp     x1, #CLASS_SVC
    cinc    x20, x20, eq

    tst     x22, #YIELD_MASK
    b.ne    1f
    sched_yield
1:  subs    x22, x22, #1
    b.ne    again
    psci    PSCI_SYSTEM_OFF

/* A write and a read of each of eight encodings, whether or not they name registers. */
.macro accesses op1, crn, crm
    .irp    op2, 0, 1, 2, 3, 4, 5, 6, 7
    msr     s3_\op1\()_c\crn\()_c\crm\()_\op2, x0
    svc     #0
    .skip   ACCESS_BYTES - 8
    mrs     x0, s3_\op1\()_c\crn\()_c\crm\()_\op2
    svc     #0
    .skip   ACCESS_BYTES - 8
    .endr
.endm

    .balign ACCESS_BYTES
    .skip   ACCESS_BYTES - 4
controls:
    accesses 0, 0, 5            /* ID_AA64DFR0_EL1 and its neighbours */
    accesses 0, 9, 14
    .irp    crm, 12, 13, 14
    accesses 3, 9, \crm
    .endr
counters:
    .irp    crm, 8, 9, 10, 11, 12, 13, 14, 15
    accesses 3, 14, \crm
    .endr
end:

    .balign 8
shapes:                         /* the random bits to keep, and the bits to set */
    .quad   -1, 0
    .quad   -1, 1
    .quad   0x1f, 0
    .quad   0xff, ~0xff
    .irp    event, EVENT_SW_INCR, EVENT_INST_RETIRED, EVENT_CPU_CYCLES, EVENT_CHAIN
    .quad   ~0xffff, \event
    .endr

    define_attempt
