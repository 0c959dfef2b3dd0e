/* SPDX-License-Identifier: MIT */
/* Call stacks for samples, from the frame records that AAPCS64 defines. */

#include <xen/domain_page.h>
#include <xen/mm.h>
#include <xen/nospec.h>

#include <asm/current.h>
#include <asm/p2m.h>

#include "sample.h"

struct frame {
    uint64_t fp;
    uint64_t lr;
};

unsigned int pmu_unwind_xen(const struct cpu_user_regs *regs, uint64_t *stack)
{
    /* What was interrupted lies between its stack pointer and cpu_info. */
    uint64_t low = regs->sp, fp = regs->fp;
    uint64_t high = (uint64_t)get_cpu_info() - sizeof(struct frame);
    unsigned int depth = 0;

    while ( IS_ENABLED(CONFIG_FRAME_POINTER) && depth < XEN_HPMU_MAX_DEPTH &&
            fp >= low && fp <= high && IS_ALIGNED(fp, sizeof(fp)) )
    {
        const struct frame *frame = (const void *)fp;

        stack[depth++] = frame->lr;
        low = fp + sizeof(*frame);
        fp = frame->fp;
    }

    return depth;
}

static bool el0_may_read(vaddr_t va)
{
    uint64_t par, saved = read_sysreg_par();

    asm volatile ( "at s1e0r, %0" :: "r" (va) );
    isb();
    par = read_sysreg_par();
    WRITE_SYSREG64(saved, PAR_EL1);

    return !(par & PAR_F);
}

/*
 * The page of the guest's own RAM that is mapped at an address, or NULL.
 * get_page_from_gva() would log a failure, and could raise a mem_access event.
 */
static struct page_info *get_ram(vaddr_t va)
{
    struct domain *d = current->domain;
    struct p2m_domain *p2m = p2m_get_hostp2m(d);
    struct page_info *page = NULL;
    paddr_t maddr;

    /*
     * The lock keeps the stage 2 entry in place until the page is held.  A
     * device's memory has no owner, and a foreign page has another.
     */
    p2m_read_lock(p2m);
    if ( !gvirt_to_maddr(va, &maddr, GV2M_READ) &&
         mfn_valid(maddr_to_mfn(maddr)) && get_page(maddr_to_page(maddr), d) )
        page = maddr_to_page(maddr);
    p2m_read_unlock(p2m);

    return page;
}

/* Follow the records in the page at `*fp`, leaving there the next, or 0. */
static unsigned int unwind_page(const void *page, uint64_t *fp,
                                uint64_t *stack, unsigned int depth)
{
    uint64_t base = *fp & PAGE_MASK, offset = *fp & ~PAGE_MASK;

    while ( depth < XEN_HPMU_MAX_DEPTH && IS_ALIGNED(offset, sizeof(*fp)) &&
            offset <= PAGE_SIZE - sizeof(struct frame) )
    {
        const struct frame *frame =
            page + array_index_nospec(offset,
                                      PAGE_SIZE - sizeof(struct frame) + 1);
        uint64_t next = ACCESS_ONCE(frame->fp), lr = ACCESS_ONCE(frame->lr);

        if ( !lr )
            break;
        stack[depth++] = lr;

        /* A kernel's chain can move to another stack, at any address. */
        if ( (next & PAGE_MASK) != base )
        {
            *fp = next;
            return depth;
        }

        if ( next - base <= offset )
            break;
        offset = next - base;
    }

    *fp = 0;

    return depth;
}

unsigned int pmu_unwind_guest(uint64_t fp, bool user, uint64_t *stack)
{
    unsigned int depth = 0;

    ASSERT(local_irq_is_enabled());

    /* Each pass adds an address or ends the chain. */
    while ( fp && depth < XEN_HPMU_MAX_DEPTH )
    {
        struct page_info *page;
        const void *va;

        /* A program must not get its kernel's memory into a profile. */
        if ( user && !el0_may_read(fp) )
            break;

        page = get_ram(fp);
        if ( !page )
            break;

        va = __map_domain_page(page);
        depth = unwind_page(va, &fp, stack, depth);
        unmap_domain_page(va);
        put_page(page);
    }

    return depth;
}
