/* SPDX-License-Identifier: MIT */

#ifndef __ASM_ARM_PMU_SYSCTL_H__
#define __ASM_ARM_PMU_SYSCTL_H__

#include <public/sysctl.h>

/* Each handles one sysctl, and copies the results back. */
int pmu_sysctl(struct xen_sysctl *sysctl,
               XEN_GUEST_HANDLE_PARAM(xen_sysctl_t) u_sysctl);

#ifdef CONFIG_ARM64_PMU_SAMPLING
int pmu_sample_sysctl(struct xen_sysctl *sysctl,
                      XEN_GUEST_HANDLE_PARAM(xen_sysctl_t) u_sysctl);
#endif

#endif /* __ASM_ARM_PMU_SYSCTL_H__ */
