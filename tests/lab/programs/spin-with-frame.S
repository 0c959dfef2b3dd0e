/* SPDX-License-Identifier: MIT */
/*
 * A Linux program that spins while its frame pointer creeps upwards from the 8 bytes of its input.
 * Some of the words that it passes will look like return addresses.
 */

#define STEPS 500
#define TURNS 100000
#define SYS_READ 63
#define SYS_EXIT 93

    .text
    .global _start
_start:
    mov     x0, #0
    sub     x1, sp, #16
    mov     x2, #8
    mov     x8, #SYS_READ
    svc     #0
    ldr     x29, [x1]
    mov     x1, #STEPS
step:
    ldr     x0, =TURNS
spin:
    subs    x0, x0, #1
    b.ne    spin
    add     x29, x29, #8
    subs    x1, x1, #1
    b.ne    step
    mov     x8, #SYS_EXIT
    svc     #0
