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
