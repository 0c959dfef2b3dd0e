/* SPDX-License-Identifier: MIT */
/* A Linux program that spins for a while, with the 8 bytes of its input as its frame pointer. */

#define TURNS 20000000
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
    ldr     x0, =TURNS
spin:
    subs    x0, x0, #1
    b.ne    spin
    mov     x8, #SYS_EXIT
    svc     #0
