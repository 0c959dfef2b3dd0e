/* SPDX-License-Identifier: MIT */
/*
 * shares: forever spends 70%, 20% and 10% of its instructions in the functions
 * named so. Their call stacks are:
 *   main outer seventy    seventy is a leaf with no frame record
 *   main outer twenty     twenty has one, and its link register is still outer's
 *   main ten              ten has one, and its link register is left from a call
 */
#include "guest.h"

#define STACK_TOP 0x40080000
#define TENTH 1000

    mov     x0, #STACK_TOP
    mov     sp, x0
    b       main

function main
    mov     x29, #0
1:  bl      outer
    bl      ten
    b       1b
end main

function outer
    stp     x29, x30, [sp, #-16]!
    mov     x29, sp
    bl      seventy
    bl      twenty
    ldp     x29, x30, [sp], #16
    ret
end outer

function seventy
    mov     x0, #7 * TENTH
    count_down x0
    ret
end seventy

function twenty
    stp     x29, x30, [sp, #-16]!
    mov     x29, sp
    mov     x0, #2 * TENTH
    count_down x0
    ldp     x29, x30, [sp], #16
    ret
end twenty

function ten
    stp     x29, x30, [sp, #-16]!
    mov     x29, sp
    bl      nothing
    mov     x0, #TENTH
    count_down x0
    ldp     x29, x30, [sp], #16
    ret
end ten

function nothing
    ret
end nothing
