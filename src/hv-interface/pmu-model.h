// SPDX-License-Identifier: MIT
// What the hypervisor's account.c needs in order to build outside Xen: a few of Xen's macros, and
// the accessors of its hw.h, here acting on a software model of one CPU's PMU registers.
#pragma once

#include <stdint.h>
#include <string.h>

#include <hpmu.h>

#define always_inline inline __attribute__((__always_inline__))
#define noinline __attribute__((__noinline__))
#define fallthrough __attribute__((__fallthrough__))
#define unlikely(x) __builtin_expect(!!(x), 0)
#define ACCESS_ONCE(x) (*(volatile __typeof__(x) *)&(x))
#define smp_wmb() __atomic_signal_fence(__ATOMIC_SEQ_CST)
#define smp_rmb() __atomic_signal_fence(__ATOMIC_SEQ_CST)

// A slot's bit in the enable and overflow masks.
static inline uint32_t pmu_slot_bit(unsigned int slot)
{
    return slot == XEN_HPMU_CYCLE_SLOT ? UINT32_C(1) << 31 : UINT32_C(1) << (slot - 1);
}

static inline void pmu_hw_sync(void)
{
}

uint64_t pmu_hw_read(unsigned int slot);
// Sets a disabled counter's event and value; the value is cut to the counter's width.
void pmu_hw_program(unsigned int slot, const struct xen_hpmu_event *event, uint64_t value);
void pmu_hw_enable(uint32_t mask);
void pmu_hw_disable(uint32_t mask);
uint32_t pmu_hw_overflows(void);
void pmu_hw_clear_overflows(uint32_t mask);

// The registers. All zeroes, with `counter_bits` set, is a PMU that counts nothing.
struct pmu_model {
    unsigned int counter_bits; // of the event counters; the cycle counter has 64
    uint32_t enabled;
    uint32_t overflows;
    struct xen_hpmu_event events[XEN_HPMU_MAX_SLOTS];
    uint64_t values[XEN_HPMU_MAX_SLOTS];
};

// Chooses the PMU on which this thread's accessors act, as running on its CPU would.
void pmu_model_select(struct pmu_model *);

// How many times an event happened in one of the modes, each a single XEN_HPMU_MODE_* bit.
typedef uint64_t pmu_model_source(void *context, uint16_t number, unsigned int mode);

// Advances each enabled counter by what `source` says of its event, in the modes that it admits.
void pmu_model_count(struct pmu_model *, pmu_model_source *source, void *context);
