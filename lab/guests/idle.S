/* SPDX-License-Identifier: MIT */
/*
 * idle: waits for an interrupt forever, with no timer set.
 * Instructions: 2, the wfi included, and 2 more each time Xen wakes it.
 */
#include "guest.h"

idle:
    wfi
    b       idle
