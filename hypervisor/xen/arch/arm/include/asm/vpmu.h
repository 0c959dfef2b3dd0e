/* SPDX-License-Identifier: MIT */
/* Where the rest of Xen calls the virtual PMU, in arm64/pmu/. */

#ifndef __ASM_ARM_VPMU_H__
#define __ASM_ARM_VPMU_H__

#include <xen/sched.h>

#include <asm/hsr.h>

#ifdef CONFIG_ARM64_VPMU

/* The XEN_DOMCTL_CDF_* flags for dom0, and for a dom0less domain. */
unsigned int vpmu_dom0_flags(void);
unsigned int vpmu_domu_flags(const struct dt_device_node *node);

/* Describe the domain's PMU, if it has one, in the tree being built for it. */
int vpmu_make_dt_node(const struct domain *d, void *fdt, uint32_t gic_phandle);

int vpmu_vcpu_init(struct vcpu *v);
void vpmu_vcpu_reset(struct vcpu *v);
void vpmu_vcpu_destroy(struct vcpu *v);

void vpmu_do_save(struct vcpu *v);
void vpmu_do_restore(struct vcpu *v);
bool vpmu_do_emulate(struct cpu_user_regs *regs, union hsr hsr);

static inline void vpmu_save(struct vcpu *v)
{
    if ( unlikely(v->arch.pmu.vpmu) )
        vpmu_do_save(v);
}

static inline void vpmu_restore(struct vcpu *v)
{
    if ( unlikely(v->arch.pmu.vpmu) )
        vpmu_do_restore(v);
}

/* Returns true if it has dealt with the trapped access, PC included. */
static inline bool vpmu_emulate(const struct vcpu *v,
                                struct cpu_user_regs *regs, union hsr hsr)
{
    return unlikely(v->arch.pmu.vpmu) && vpmu_do_emulate(regs, hsr);
}

#else /* !CONFIG_ARM64_VPMU */

static inline unsigned int vpmu_dom0_flags(void)
{
    return 0;
}

static inline unsigned int vpmu_domu_flags(const struct dt_device_node *node)
{
    return 0;
}

static inline int vpmu_make_dt_node(const struct domain *d, void *fdt,
                                    uint32_t gic_phandle)
{
    return 0;
}

static inline int vpmu_vcpu_init(struct vcpu *v)
{
    return 0;
}

static inline void vpmu_vcpu_reset(struct vcpu *v) {}
static inline void vpmu_vcpu_destroy(struct vcpu *v) {}
static inline void vpmu_save(struct vcpu *v) {}
static inline void vpmu_restore(struct vcpu *v) {}

static inline bool vpmu_emulate(const struct vcpu *v,
                                struct cpu_user_regs *regs, union hsr hsr)
{
    return false;
}

#endif /* CONFIG_ARM64_VPMU */

#endif /* __ASM_ARM_VPMU_H__ */
