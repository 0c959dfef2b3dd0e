/* SPDX-License-Identifier: MIT */
/*
 * hpmu-sample.h: XEN_SYSCTL_hpmu_sample, which profiles the whole host.
 *
 * Samples reveal addresses in Xen and in every domain, so this is a sysctl of
 * its own, with its own XSM permission.  For the sysctl itself, include
 * sysctl.h or xenctrl.h first; its data needs only what hpmu.h does.
 */

#ifndef __XEN_PUBLIC_HPMU_SAMPLE_H__
#define __XEN_PUBLIC_HPMU_SAMPLE_H__

#include "hpmu.h"

/* Events between samples.  Each gap is within a sixteenth of the period. */
#define XEN_HPMU_MIN_PERIOD   10000
#define XEN_HPMU_MAX_PERIOD   2000000000

/* A CPU that takes samples faster than this pauses for a while. */
#define XEN_HPMU_MAX_RATE_HZ  10000

#define XEN_HPMU_MAX_DEPTH    32
#define XEN_HPMU_RING_BYTES   (128 * 1024)

/* Sampling stops by itself if it is not drained for this long. */
#define XEN_HPMU_LEASE_MS     5000

struct xen_hpmu_sampling {
    /*
     * What each class samples; all zeroes for nothing.  The guest's modes take
     * one counter and the hypervisor's another.  Pinned events keep theirs,
     * and the rotation pauses if it has to.
     */
    struct xen_hpmu_event events[XEN_HPMU_MAX_CLASSES];
#define XEN_HPMU_SAMPLING_stacks (1U << 0)
    uint32_t flags;
    uint32_t pad;
    /* Not sampled, beside those that are configured as quiet or excluded. */
    struct xen_hpmu_cpus excluded;
};

/*
 * Followed by `depth` uint64_t: return addresses from the chain of frame
 * records, innermost first.  A stack stays within the sample's mode.  There is
 * none for 32-bit code, nor for Xen without CONFIG_FRAME_POINTER.
 */
struct xen_hpmu_sample {
    uint64_t time_ns;
    uint64_t generation;    /* Of the domain. */
    /*
     * 0 if the CPU had left `mode` by the time it could take the interrupt,
     * as it has when Xen ran with interrupts masked until it entered a guest.
     */
    uint64_t pc;
    uint64_t lr;            /* The caller, if a leaf made no frame record. */
    uint64_t vbar;          /* A guest's VBAR_EL1, which locates its kernel. */
    uint32_t contextidr;    /* A guest's CONTEXTIDR_EL1, often a thread ID. */
    uint32_t period;        /* The events that this sample stands for. */
    uint16_t domid;         /* Of the current vCPU, which can be DOMID_IDLE. */
    uint16_t vcpu;
    uint16_t cpu;
    uint8_t  mode;          /* One XEN_HPMU_MODE_*. */
    uint8_t  depth;
};

#if defined(__XEN__) || defined(__XEN_TOOLS__)

#include "hpmu-op.h"

#define XEN_SYSCTL_hpmu_sample 0x504d56

/*
 * Sample every `period` events, as the xen_hpmu_sampling at `buffer` says, and
 * return the `session`.  Fails with -EBUSY if there is one already or the
 * PMU's status is not ok, -ENODEV if the device tree names no PMU interrupt,
 * and -ENOSPC if no CPU is left that has the counters to spare.
 */
#define XEN_HPMU_SAMPLE_start 0

/*
 * Move whole samples to `buffer`, which holds at least XEN_HPMU_RING_BYTES,
 * set `size` to the bytes used, and renew the lease.  `cursor` works as for
 * XEN_HPMU_OP_read.  A `period` other than 0 replaces the one in use.
 */
#define XEN_HPMU_SAMPLE_drain 1

/* Discards whatever has not been drained. */
#define XEN_HPMU_SAMPLE_stop  2

/*
 * Fields that a command does not take must be zero.  A session that has ended
 * fails with -ESTALE.
 */
struct xen_sysctl_hpmu_sample {
    uint32_t version;                 /* IN: XEN_HPMU_VERSION */
    uint32_t cmd;                     /* IN: XEN_HPMU_SAMPLE_* */
    XEN_GUEST_HANDLE_64(void) buffer; /* IN */
    uint32_t size;                    /* IN: bytes at `buffer`; OUT: drain */
    uint32_t cursor;                  /* IN/OUT: drain */
    uint64_aligned_t session;         /* IN: drain, stop; OUT: start */
    uint32_t period;                  /* IN: start, drain */
    /* OUT, from start and drain: */
    uint32_t nr_cpus;                 /* Those that are sampling now. */
    uint64_aligned_t lost;            /* Samples that found a ring full. */
    uint64_aligned_t throttled_ns;    /* The CPUs' pauses, summed. */
    uint64_aligned_t now_ns;          /* On the samples' clock. */
    uint32_t domid;                   /* The caller's. */
    uint32_t pad;
};

#endif /* __XEN__ || __XEN_TOOLS__ */

#endif /* __XEN_PUBLIC_HPMU_SAMPLE_H__ */
