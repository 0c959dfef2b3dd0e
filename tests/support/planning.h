// SPDX-License-Identifier: MIT
// Hosts, plans and checks that the tests of the configuration and the planner share.
#pragma once

#include "daemon/config.h"

#define MIDR_A53 0x410fd034
#define MIDR_A55 0x412fd050
#define MIDR_A72 0x410fd083
#define MIDR_N1 0x413fd0c1
#define MIDR_N2 0x410fd493
#define MIDR_UNKNOWN 0x410fd990

#define EVENT_BIT(number) (UINT64_C(1) << (number))
// The first 32 events but inst_spec, as on a Cortex-A53; and all that PMCEID can list.
#define BOARD_EVENTS (UINT64_C(0xffffffff) & ~EVENT_BIT(0x1b))
#define ALL_EVENTS UINT64_MAX

// Gives the host one more class, with one CPU and a cycle counter.
void host_add_class(struct hv_host *, uint32_t midr, unsigned int nr_counters, uint64_t events);
struct hv_host host_of(uint32_t midr, unsigned int nr_counters, uint64_t events);

// Loads the text as "t.yaml", plans it, and frees the configuration. Aborts if a plan contradicts
// itself or its schedule, or if the hypervisor would refuse it.
int plan_text(const void *text, size_t size_bytes, const struct hv_host *, struct plan **,
              struct error *);

// NULL if it is not counted.
const struct plan_series *find_series(const struct plan_core *, const char *event, enum mode);
// NULL if the core does not compute it.
const struct plan_formula *find_formula(const struct plan *, unsigned int core, const char *metric);
// How many notes contain the text.
unsigned int count_notes(const struct plan *, const char *text);
