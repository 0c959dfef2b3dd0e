/* SPDX-License-Identifier: MIT */
/*
 * hpmu.h: the data that XEN_SYSCTL_hpmu_op exchanges (see hpmu-op.h).
 *
 * The host PMU driver counts hardware events for each vCPU and each physical
 * CPU.  It knows event numbers and privilege levels; names, scaling and ratios
 * belong to the caller.  This file needs only the fixed-width integer types.
 */

#ifndef __XEN_PUBLIC_HPMU_H__
#define __XEN_PUBLIC_HPMU_H__

#define XEN_HPMU_MAX_CPUS     1024 /* Higher CPUs are treated as excluded. */
#define XEN_HPMU_MAX_CLASSES  4    /* Kinds of core in one host. */

/*
 * A slot is a hardware counter.  Slot 0 is the dedicated cycle counter, and
 * slot n is event counter n - 1.
 */
#define XEN_HPMU_MAX_SLOTS    15
#define XEN_HPMU_CYCLE_SLOT   0
#define XEN_HPMU_CYCLE_EVENT  0x11

/*
 * Counts are kept in rows.  Rows 1 and up are the turns of the rotation: in
 * each, the pinned events count together with that turn's own.  Row 0 holds
 * the time in which only the pinned events counted: all of it if there are no
 * turns, and otherwise that on quiet CPUs or with the other counters lent out.
 * The total of a pinned event is thus the sum of its slot over all rows.
 */
#define XEN_HPMU_MAX_TURNS    16
#define XEN_HPMU_MAX_ROWS     (XEN_HPMU_MAX_TURNS + 1)

/* CPU n is bit n % 64 of word n / 64. */
struct xen_hpmu_cpus {
    uint64_t bits[XEN_HPMU_MAX_CPUS / 64];
};

/* What all probed CPUs with one implementer and part number have in common. */
struct xen_hpmu_class {
    uint32_t midr;          /* That of the oldest revision present. */
    uint8_t  version;       /* ID_AA64DFR0_EL1.PMUVer */
    uint8_t  nr_counters;   /* Event counters that can be configured. */
    uint8_t  counter_bits;  /* Their width: 32 or 64. */
#define XEN_HPMU_CLASS_probed (1U << 0) /* Otherwise only midr is valid. */
#define XEN_HPMU_CLASS_cycles (1U << 1) /* The cycle slot can be used. */
    uint8_t  flags;
    uint64_t common_events; /* Bit n: event n is implemented. */
    uint64_t extended_events; /* Bit n: event 0x4000 + n is implemented. */
};

/* Whether events can be counted now. */
#define XEN_HPMU_STATUS_ok        0
#define XEN_HPMU_STATUS_absent    1 /* No CPU has a PMUv3. */
#define XEN_HPMU_STATUS_disabled  2 /* Xen was booted with pmu=off. */
#define XEN_HPMU_STATUS_guest     3 /* A domain has direct access to it. */

struct xen_hpmu_info {
    struct xen_hpmu_cpus excluded;  /* IN: CPUs that must not be probed. */
    /* OUT: the rest. */
    uint32_t nr_cpus;               /* Highest online CPU, plus one. */
    uint32_t nr_classes;
    struct xen_hpmu_class classes[XEN_HPMU_MAX_CLASSES];
#define XEN_HPMU_CPU_no_pmu  0xfe
#define XEN_HPMU_CPU_offline 0xff
    uint8_t cpu_class[XEN_HPMU_MAX_CPUS];
};

struct xen_hpmu_event {
    uint16_t number;
#define XEN_HPMU_MODE_user       (1U << 0) /* The guest's EL0. */
#define XEN_HPMU_MODE_kernel     (1U << 1) /* The guest's EL1. */
#define XEN_HPMU_MODE_hypervisor (1U << 2) /* EL2, with that vCPU current. */
    uint8_t modes;                         /* 0: the slot is unused. */
    uint8_t pad;
};

/*
 * What one class counts.  events[0] are the pinned events.  A turn may use
 * only slots that events[0] leaves unused, and never the cycle slot.  Whatever
 * is unused must be zero.  With nr_slots == 0 the class counts nothing.
 */
struct xen_hpmu_schedule {
    uint8_t nr_slots;       /* Includes the cycle slot, used or not. */
    uint8_t nr_turns;
    uint16_t pad;
    struct xen_hpmu_event events[XEN_HPMU_MAX_ROWS][XEN_HPMU_MAX_SLOTS];
};

struct xen_hpmu_config {
    /*
     * The mean time between a busy CPU's timer ticks, which bring its counts
     * up to date and change the turn.  Each is within a quarter of the mean.
     */
#define XEN_HPMU_MIN_TICK_NS  1000000
#define XEN_HPMU_MAX_TICK_NS 50000000
    uint32_t tick_ns;
    uint32_t pad;
    /* No timer, and pinned events only; updated when they enter Xen anyway. */
    struct xen_hpmu_cpus quiet;
    /* Neither counted nor interrupted.  Takes precedence over quiet. */
    struct xen_hpmu_cpus excluded;
    struct xen_hpmu_schedule schedules[XEN_HPMU_MAX_CLASSES];
};

/*
 * A read gives every CPU's record, then every CPU's idle record, then those of
 * the vCPUs, by rising domain ID and vCPU ID.  Events reach their owner's
 * record no later than their CPU's, so within one read the CPUs' counts exceed
 * the sum of the others by no more than what unlisted domains counted.
 *
 * The header is followed, for each class in order, by nr_turns + 1 rows of
 * nr_slots + 1 uint64_t (no rows if nr_slots is 0): the nanoseconds for which
 * the row was counted, then the count of each slot.  Rows start from zero with
 * each epoch, and only grow.  Time that Xen sleeps is in no row; a WFI that
 * does not trap is running time like any other.
 */
struct xen_hpmu_record {
#define XEN_HPMU_RECORD_cpu  0
#define XEN_HPMU_RECORD_idle 1
#define XEN_HPMU_RECORD_vcpu 2
    uint8_t  kind;
#define XEN_HPMU_RECORD_online (1U << 0)
    uint8_t  flags;
    uint16_t domid;         /* For a vCPU. */
    uint32_t id;            /* vCPU or CPU number. */
    uint64_t generation;    /* For a vCPU: no two domains ever share one. */
    uint64_t updated_ns;    /* The rows are complete to this system time. */
    /*
     * These four carry on from one epoch to the next.  The first two span the
     * vCPU's life; of the others, only the growth between a configure and a
     * stop means anything.  A CPU's running_ns is the time it was not idle.
     */
    uint64_t running_ns;
    uint64_t runnable_ns;
    uint64_t switches;      /* Times scheduled. */
    /*
     * Running time that is in no row: on a CPU that was not counting, or in a
     * stretch so long that a counter may have wrapped unnoticed.  A read that
     * races with a context switch can give too little, but never too much.
     */
    uint64_t uncounted_ns;
};

#endif /* __XEN_PUBLIC_HPMU_H__ */
