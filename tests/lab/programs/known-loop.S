/* SPDX-License-Identifier: MIT */
/*
 * A Linux program whose length is known: 100,000,009 instructions, the svc included, nine tenths
 * of them in `hot`. It has no C library, whose start-up would depend on the environment.
 */

#define HOT_TURNS 45000000
#define COLD_TURNS 5000000
#define SYS_EXIT 93

.macro function name
    .type   \name, %function
\name:
.endm

.macro loop name, turns
    function \name
    ldr     x0, =\turns
1:  subs    x0, x0, #1
    b.ne    1b
    ret
    .size   \name, . - \name
.endm

    .text
    .global _start
    function _start
    bl      hot
    bl      cold
    mov     x0, #0
    mov     x8, #SYS_EXIT
    svc     #0
    .size   _start, . - _start

    loop    hot, HOT_TURNS
    loop    cold, COLD_TURNS
