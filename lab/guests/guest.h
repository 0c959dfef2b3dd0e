/* SPDX-License-Identifier: MIT */
/*
 * What the bare-metal guests share. Including this file starts the image: an
 * arm64 Image header, then four 64-bit parameters, parameter0 to parameter3,
 * which the `guest` command fills in. The header's branch to the code that
 * follows the #include is the guest's first instruction.
 */

#pragma once

#define PSCI_SYSTEM_OFF 0x84000008
#define PSCI_SYSTEM_RESET 0x84000009
#define PSCI_CPU_OFF 0x84000002
#define PSCI_CPU_ON 0xc4000003
#define PSCI_AFFINITY_INFO 0xc4000004

#define TIMER_ENABLE 1
#define TIMER_EXPIRED_BIT 2

#define XEN_HYPERCALL_TAG 0xea1
#define HYPERVISOR_SCHED_OP 29
#define SCHEDOP_YIELD 0

/* clang-format off */

/* Two instructions. QEMU counts an hvc or svc at the level that executes it. */
.macro psci function
    ldr     x0, =\function
    hvc     #0
.endm

/* Three instructions. A debug build of Xen clobbers x1 to x4 and x16. */
.macro sched_yield
    mov     x16, #HYPERVISOR_SCHED_OP
    mov     x0, #SCHEDOP_YIELD
    hvc     #XEN_HYPERCALL_TAG
.endm

/* Two instructions for each count in the register, which must not be 0. */
.macro count_down register
.Lloop\@:
    subs    \register, \register, #1
    b.ne    .Lloop\@
.endm

/* These bracket a function, and give its symbol a type and a size. */
.macro function name
    .type   \name, %function
\name:
.endm

.macro end name
    .size   \name, . - \name
.endm

    .text
    .global _start
_start:
    b       .Lcode
    .long   0
    .quad   0                   /* offset from the start of RAM */
    .quad   0x100000            /* size in memory, with room for .bss and a stack */
    .quad   0, 0, 0, 0          /* flags (little-endian) and reserved words */
    .ascii  "ARM\x64"
    .long   0
parameter0: .quad 0
parameter1: .quad 0
parameter2: .quad 0
parameter3: .quad 0
.Lcode:
