/* SPDX-License-Identifier: MIT */
/* The virtual PMU's registers, as a guest's trapped accesses see them. */

#include <xen/nospec.h>
#include <xen/sched.h>

#include <asm/regs.h>
#include <asm/traps.h>
#include <asm/vpmu.h>

#include "vpmu.h"

enum reg {
    REG_NONE,
    REG_CONTROL,
    REG_COUNTING_SET, REG_COUNTING_CLEAR,
    REG_INTERRUPT_SET, REG_INTERRUPT_CLEAR,
    REG_OVERFLOW_SET, REG_OVERFLOW_CLEAR,
    REG_INCREMENT,
    REG_SELECT,
    REG_EVENTS_LOW, REG_EVENTS_HIGH,
    REG_USER,
    REG_VALUE, REG_TYPE,        /* Of the counter at `index`. */
    REG_ABSENT,                 /* Of a counter that the guest lacks. */
};

struct access {
    enum reg reg;
    unsigned int index;
};

static struct access counter_access(enum reg reg, unsigned int index)
{
    if ( index != CYCLE_INDEX && index >= vpmu_class.nr_counters )
        return (struct access){ REG_ABSENT };

    return (struct access){ reg, array_index_nospec(index, NR_INDICES) };
}

static struct access decode(const struct vpmu *vpmu, union hsr hsr)
{
    const struct hsr_sysreg id = hsr.sysreg;
    unsigned int index = (id.crm & 3) << 3 | id.op2;

    switch ( hsr.bits & HSR_SYSREG_REGS_MASK )
    {
#define PLAIN(name, reg) \
    case HSR_SYSREG_ ## name: return (struct access){ reg }
    PLAIN(PMCR_EL0, REG_CONTROL);
    PLAIN(PMCNTENSET_EL0, REG_COUNTING_SET);
    PLAIN(PMCNTENCLR_EL0, REG_COUNTING_CLEAR);
    PLAIN(PMINTENSET_EL1, REG_INTERRUPT_SET);
    PLAIN(PMINTENCLR_EL1, REG_INTERRUPT_CLEAR);
    PLAIN(PMOVSSET_EL0, REG_OVERFLOW_SET);
    PLAIN(PMOVSCLR_EL0, REG_OVERFLOW_CLEAR);
    PLAIN(PMSWINC_EL0, REG_INCREMENT);
    PLAIN(PMSELR_EL0, REG_SELECT);
    PLAIN(PMCEID0_EL0, REG_EVENTS_LOW);
    PLAIN(PMCEID1_EL0, REG_EVENTS_HIGH);
    PLAIN(PMUSERENR_EL0, REG_USER);
#undef PLAIN

    case HSR_SYSREG_PMCCNTR_EL0:
        return counter_access(REG_VALUE, CYCLE_INDEX);

    case HSR_SYSREG_PMXEVTYPER_EL0:
        return counter_access(REG_TYPE, vpmu->selected);

    case HSR_SYSREG_PMXEVCNTR_EL0:
        if ( vpmu->selected == CYCLE_INDEX )
            return (struct access){ REG_ABSENT };
        return counter_access(REG_VALUE, vpmu->selected);

    default:
        break;
    }

    /* PMEVCNTR<n>_EL0, then PMEVTYPER<n>_EL0, whose last is PMCCFILTR_EL0. */
    if ( id.op0 != 3 || id.op1 != 3 || id.crn != 14 || id.crm < 8 ||
         (id.crm < 12 && index == CYCLE_INDEX) )
        return (struct access){ REG_NONE };

    return counter_access(id.crm < 12 ? REG_VALUE : REG_TYPE, index);
}

static bool permitted(const struct vpmu *vpmu, struct access access, bool read,
                      bool from_el0)
{
    uint32_t enough = PMUSERENR_EN;

    switch ( access.reg )
    {
    case REG_INTERRUPT_SET:
    case REG_INTERRUPT_CLEAR:
        return !from_el0;

    case REG_USER:
        return !from_el0 || read;

    case REG_EVENTS_LOW:
    case REG_EVENTS_HIGH:
        if ( !read )
            return false;
        break;

    case REG_INCREMENT:
        if ( read )
            return false;
        enough |= PMUSERENR_SW;
        break;

    case REG_SELECT:
        enough |= PMUSERENR_ER;
        break;

    case REG_VALUE:
        if ( read )
            enough |= access.index == CYCLE_INDEX ? PMUSERENR_CR
                                                  : PMUSERENR_ER;
        break;

    default:
        break;
    }

    return !from_el0 || (vpmu->user & enough);
}

static uint64_t read_register(struct vpmu *vpmu, struct access access)
{
    /* Flags and chained counters must not lag behind the hardware. */
    vpmu_collect_overflows(vpmu);

    switch ( access.reg )
    {
    case REG_CONTROL:
        return MASK_INSR(vpmu_class.nr_counters, PMCR_N_MASK) | PMCR_LC |
               (vpmu->enable ? PMCR_E : 0);

    case REG_COUNTING_SET:
    case REG_COUNTING_CLEAR:
        return vpmu->counting;

    case REG_INTERRUPT_SET:
    case REG_INTERRUPT_CLEAR:
        return vpmu->interrupting;

    case REG_OVERFLOW_SET:
    case REG_OVERFLOW_CLEAR:
        return vpmu->overflowed;

    case REG_SELECT:
        return vpmu->selected;

    case REG_EVENTS_LOW:
        return (uint32_t)vpmu_class.common_events |
               (vpmu_class.extended_events << 32);

    case REG_EVENTS_HIGH:
        return (vpmu_class.common_events >> 32) |
               (vpmu_class.extended_events & GENMASK(63, 32));

    case REG_USER:
        return vpmu->user;

    case REG_VALUE:
        return vpmu_value(vpmu, access.index);

    case REG_TYPE:
        return vpmu->types[access.index];

    default:
        return 0;
    }
}

/* Only the number, and the filters for EL0 and EL1, are the guest's to set. */
static void set_type(struct vpmu *vpmu, unsigned int index, uint64_t type)
{
    uint32_t writable = PMEVTYPER_P | PMEVTYPER_U, bit = BIT(index, U);
    struct xen_hpmu_event event;

    if ( cpu_has_el3_64 )
        writable |= PMEVTYPER_NSK | PMEVTYPER_NSU;
    if ( index != CYCLE_INDEX )
        writable |= vpmu_class.version < PMUVER_V3P1 ? 0x3ff : PMEVTYPER_EVENT;

    vpmu->types[index] = type & writable;
    event = vpmu_event(vpmu->types[index]);

    vpmu->physical &= ~bit;
    vpmu->chained &= ~bit;
    if ( event.number == EVENT_CHAIN && index % 2 )
        vpmu->chained |= bit;
    else if ( event.number != EVENT_SW_INCR &&
              pmu_event_valid(&vpmu_class, &event) )
        vpmu->physical |= bit;
}

static void software_increment(struct vpmu *vpmu, uint32_t mask, bool from_el0)
{
    unsigned int mode = from_el0 ? XEN_HPMU_MODE_user : XEN_HPMU_MODE_kernel;
    unsigned int i;

    for_each_index ( i, vpmu->enable ? mask & vpmu->counting : 0 )
    {
        struct xen_hpmu_event event = vpmu_event(vpmu->types[i]);

        if ( event.number == EVENT_SW_INCR && (event.modes & mode) )
            vpmu_increment(vpmu, BIT(i, U));
    }
}

/* The counters are unloaded. */
static void write_register(struct vpmu *vpmu, struct access access,
                           uint64_t value, bool from_el0)
{
    uint32_t mask = value & vpmu_implemented();

    switch ( access.reg )
    {
    case REG_CONTROL:
        vpmu->enable = value & PMCR_E;
        if ( value & PMCR_P )
            memset(vpmu->values, 0, CYCLE_INDEX * sizeof(*vpmu->values));
        if ( value & PMCR_C )
            vpmu->values[CYCLE_INDEX] = 0;
        break;

    case REG_COUNTING_SET:
        vpmu->counting |= mask;
        break;

    case REG_COUNTING_CLEAR:
        vpmu->counting &= ~mask;
        break;

    case REG_INTERRUPT_SET:
        vpmu->interrupting |= mask;
        break;

    case REG_INTERRUPT_CLEAR:
        vpmu->interrupting &= ~mask;
        break;

    case REG_OVERFLOW_SET:
        vpmu->overflowed |= mask;
        break;

    case REG_OVERFLOW_CLEAR:
        vpmu->overflowed &= ~mask;
        /* Whatever a handler leaves set keeps the line high. */
        vpmu->signalled = 0;
        break;

    case REG_INCREMENT:
        software_increment(vpmu, mask & ~PMU_CYCLE_BIT, from_el0);
        break;

    case REG_SELECT:
        vpmu->selected = value % NR_INDICES;
        break;

    case REG_USER:
        vpmu->user = value & PMUSERENR_ALL;
        break;

    case REG_VALUE:
        vpmu->values[access.index] = vpmu_truncate(access.index, value);
        break;

    case REG_TYPE:
        set_type(vpmu, access.index, value);
        break;

    default:
        break;
    }
}

/* Show the PMU that is emulated, and none of the later extensions. */
static bool emulate_id(struct cpu_user_regs *regs, union hsr hsr)
{
    uint64_t value = 0;

    switch ( hsr.bits & HSR_SYSREG_REGS_MASK )
    {
    case HSR_SYSREG_ID_AA64DFR0_EL1:
        /* Clear PMUVer, PMSS, SEBEP, MTPMU and HPMN0. */
        value = domain_cpuinfo.dbg64.bits[0] & ~0xf00f00000f0f0f00UL;
        value |= vpmu_class.version << ID_AA64DFR0_PMUVER_SHIFT;
        fallthrough;
    case HSR_SYSREG_ID_AA64DFR1_EL1:
        handle_ro_read_val(regs, hsr.sysreg.reg, hsr.sysreg.read, hsr, 1,
                           value);
        return true;

    default:
        return false;
    }
}

bool vpmu_do_emulate(struct cpu_user_regs *regs, union hsr hsr)
{
    struct vcpu *v = current;
    struct vpmu *vpmu = v->arch.pmu.vpmu;
    struct access access = decode(vpmu, hsr);
    bool from_el0 = regs_mode_is_user(regs);
    unsigned long flags;

    if ( access.reg == REG_NONE )
        return emulate_id(regs, hsr);

    if ( !permitted(vpmu, access, hsr.sysreg.read, from_el0) )
    {
        inject_undef_exception(regs, hsr);
        /* PMUSERENR_EL0 traps to EL1, with the syndrome that Xen was given. */
        if ( from_el0 )
            WRITE_SYSREG(hsr.bits, ESR_EL1);
        return true;
    }

    local_irq_save(flags);

    if ( hsr.sysreg.read )
        set_user_reg(regs, hsr.sysreg.reg, read_register(vpmu, access));
    else
    {
        vpmu_unload(vpmu);
        write_register(vpmu, access, get_user_reg(regs, hsr.sysreg.reg),
                       from_el0);
        vpmu_load(vpmu);
    }

    vpmu_update_irq(v);
    local_irq_restore(flags);

    advance_pc(regs, hsr);

    return true;
}
