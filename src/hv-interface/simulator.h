// SPDX-License-Identifier: MIT
// A simulated host on a manual clock, for tests: the hypervisor's accounting code over a model of
// the PMU, with the true counts kept beside it. docs/simulator.md describes scenarios.
// Domains are numbered from 1 in the order of their creation, unless they state a `domid`.
#pragma once

#include "hv-interface/hv.h"

#define SIM_MODE_GUEST (XEN_HPMU_MODE_user | XEN_HPMU_MODE_kernel)

struct sim;

// Time stands at 0 until sim_advance(). A fault that hangs fails with -ETIMEDOUT instead.
int sim_open(const char *scenario_text, struct sim **, struct error *);
void sim_close(struct sim *);
DEFINE_CLEANUP(struct sim *, sim_close)

// The same object, so close only one of the two.
struct hv *sim_hv(struct sim *);

// Runs every switch and tick. As in Xen, a read is up to a tick behind a running vCPU, while a
// configure or a pause brings its counts up to date.
void sim_advance(struct sim *, uint64_t elapsed_ns);
uint64_t sim_now_ns(const struct sim *);

// Makes one change at once, written as an entry of the scenario's `timeline` without its time:
//   create: {name: db, domid: 7, rates: {cpu_cycles: 1e9}}
//   {domain: web, rates: {cpu_cycles: 2e9, inst_retired:u: 1e9}}
//   {domain: 7, state: paused}
//   status: guest_owns_pmu
//   fault: {call: read, error: EIO, nth: 1}
// New rates cannot add to the events that the cores implement.
int sim_change(struct sim *, const char *change_text, struct error *);

// These fail with -ESRCH if there is no such domain, vCPU or CPU.
int sim_destroy(struct sim *, uint16_t domid);
int sim_rename(struct sim *, uint16_t domid, const char *name); // any bytes, or NULL for none
int sim_pause(struct sim *, uint16_t domid, bool paused);
int sim_move(struct sim *, uint16_t domid, uint32_t vcpu, uint32_t cpu);

// How often an event has really happened in a living domain, whether or not it was being counted.
// `class` indexes the host's classes, and `modes` is a mask of XEN_HPMU_MODE_*.
uint64_t sim_true_count(const struct sim *, uint16_t domid, unsigned int class, uint16_t event,
                        unsigned int modes);
