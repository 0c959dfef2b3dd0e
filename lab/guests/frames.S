/* SPDX-License-Identifier: MIT */
/*
 * frames: forever spins in one function after another, each with a frame
 * pointer that no unwinder can follow to an end. Every frame record that exists
 * returns to `caller`.
 */
#include "guest.h"

#define SPINS 5000
#define GICD_BASE 0x03001000
#define RAM_END 0x41000000

/* Four entries of 1 GiB, a 4 KiB granule, 40-bit addresses and no upper half. */
#define TCR ((2 << 32) | (1 << 23) | 32)
#define MAIR 0xff00 /* 0 is a device's memory, and 1 is normal */
#define BLOCK(attribute) (0x401 | attribute << 2)
#define TABLE 3

.macro spin_with name, pointer
function \name
    ldr     x29, =\pointer
    mov     x0, #SPINS
    count_down x0
    mov     x29, #0
end \name
.endm

    adr     x0, table
    msr     ttbr0_el1, x0
    ldr     x0, =TCR
    msr     tcr_el1, x0
    mov     x0, #MAIR
    msr     mair_el1, x0
    isb
    mrs     x0, sctlr_el1
    orr     x0, x0, #1
    msr     sctlr_el1, x0
    isb
    mov     x30, #0

again:
    spin_with self_loop, itself
    spin_with loop_across_pages, here
    spin_with misaligned, itself + 1
    spin_with page_edge, there - 8
    spin_with past_ram, RAM_END
    spin_with device, GICD_BASE
    spin_with table_past_ram, 0x80000000
    spin_with table_in_device, 0xc0000000
    spin_with unmapped, 0xfffffffffffffff0
    b       again

function caller
    nop
return:
    nop
end caller
    .ltorg

    .data
    .balign 4096
table:
    .quad   BLOCK(0), 0x40000000 | BLOCK(1), RAM_END | TABLE, GICD_BASE | TABLE
itself:
    .quad   itself, return
here:
    .quad   there, return
    .balign 4096
there:
    .quad   here, return
