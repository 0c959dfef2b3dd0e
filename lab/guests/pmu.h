/* SPDX-License-Identifier: MIT */
/* The PMUv3 numbers that the guests with a virtual PMU share. */

#define PMCR_START 0x47 /* E, P, C and LC: zero every counter and count */
#define PMCR_N_SHIFT 11
#define PMCR_N_BITS 5

#define CYCLE_COUNTER_BIT 0x80000000
#define FILTER_COUNT_EL2 0x08000000

#define EVENT_SW_INCR 0x00
#define EVENT_INST_RETIRED 0x08
#define EVENT_CPU_CYCLES 0x11
