/* SPDX-License-Identifier: MIT */

#ifndef __ASM_ARM_PMU_SYSCTL_H__
#define __ASM_ARM_PMU_SYSCTL_H__

#include <public/sysctl.h>

/* Handles XEN_SYSCTL_hpmu_op, and copies the results back. */
int pmu_sysctl(struct xen_sysctl *sysctl,
               XEN_GUEST_HANDLE_PARAM(xen_sysctl_t) u_sysctl);

#endif /* __ASM_ARM_PMU_SYSCTL_H__ */
