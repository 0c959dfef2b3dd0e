/* SPDX-License-Identifier: MIT */
/*
 * hpmu-op.h: XEN_SYSCTL_hpmu_op, which controls and reads the host PMU driver.
 *
 * The interface has its own version, and its argument fits xen_sysctl.u.pad,
 * so an unmodified libxenctrl can issue it through xc_sysctl().  Xen without
 * the driver fails it with -ENOSYS.  Include sysctl.h or xenctrl.h first.
 */

#ifndef __XEN_PUBLIC_HPMU_OP_H__
#define __XEN_PUBLIC_HPMU_OP_H__

#if defined(__XEN__) || defined(__XEN_TOOLS__)

#include "hpmu.h"

/* Far from the numbers that are allocated in sequence. */
#define XEN_SYSCTL_hpmu_op 0x504d55

/* Any other version fails with -EPROTO. */
#define XEN_HPMU_VERSION 1

/*
 * Describe the host in the xen_hpmu_info at `buffer`.  The first call to cover
 * a CPU interrupts it once, to read its PMU's identification registers.
 */
#define XEN_HPMU_OP_info      0

/*
 * Count as the xen_hpmu_config at `buffer` says, in place of whatever was
 * being counted and with no gap, and return the new `epoch`.  Interrupts the
 * CPUs that were or will be counting.  Unless `status` is ok, no CPU counts
 * events, but switches and uncounted time are kept; once it is ok again,
 * another configure resumes counting.
 */
#define XEN_HPMU_OP_configure 1

/* Turn the counters off.  Fails with -ESTALE unless `epoch` is the latest. */
#define XEN_HPMU_OP_stop      2

/*
 * Copy whole records of `epoch` to `buffer`, and set `size` to the bytes used.
 * The epoch can be the latest or the one before it, whose counts are final;
 * any other fails with -ESTALE.  Start with a `cursor` of 0, and call again
 * with the one returned until it is XEN_HPMU_CURSOR_END: a call ends early if
 * the buffer is full or Xen has other work.  No other CPU is interrupted, so a
 * vCPU that is running elsewhere is up to a tick out of date.
 */
#define XEN_HPMU_OP_read      3
#define XEN_HPMU_CURSOR_END   0xffffffffU

/* Fields that a command does not take must be zero. */
struct xen_sysctl_hpmu_op {
    uint32_t version;                 /* IN: XEN_HPMU_VERSION */
    uint32_t cmd;                     /* IN: XEN_HPMU_OP_* */
    XEN_GUEST_HANDLE_64(void) buffer; /* IN */
    uint32_t size;                    /* IN: bytes at `buffer`; OUT: read */
    uint32_t cursor;                  /* IN/OUT: read */
    uint64_aligned_t epoch;           /* IN: stop, read; OUT: the latest */
    uint32_t status;                  /* OUT: XEN_HPMU_STATUS_* */
    /* OUT: the latest epoch's CPUs were stopped, or never started. */
#define XEN_HPMU_FLAG_halted (1U << 0)
    uint32_t flags;
    uint64_aligned_t pad[3];
};

#endif /* __XEN__ || __XEN_TOOLS__ */

#endif /* __XEN_PUBLIC_HPMU_OP_H__ */
