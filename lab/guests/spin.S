/* SPDX-License-Identifier: MIT */
/*
 * spin: busy at EL1 forever, one instruction after another with no trap.
 */
#include "guest.h"

spin:
    /* A long block is much cheaper to emulate than a branch to itself. */
    .rept   63
    nop
    .endr
    b       spin
