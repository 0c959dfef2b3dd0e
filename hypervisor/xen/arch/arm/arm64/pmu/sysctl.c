/* SPDX-License-Identifier: MIT */
/* XEN_SYSCTL_hpmu_op: checks the caller's arguments, and copies data out. */

#include <xen/event.h>
#include <xen/guest_access.h>
#include <xen/rcupdate.h>
#include <xen/time.h>

#include <xsm/xsm.h>

#include <asm/pmu-sysctl.h>

#include "private.h"

/* A cursor names the next record, and cursors rise in the records' order. */
#define CURSOR_KIND     GENMASK(31, 28)
#define CURSOR_DOMID    GENMASK(27, 12)
#define CURSOR_ID       GENMASK(11, 0)

/* An update takes well under a microsecond, so this many tries are plenty. */
#define MAX_TRIES       1000

/* Too large for the stack.  Under pmu_lock. */
static union {
    struct xen_hpmu_info info;
    struct xen_hpmu_config config;
    struct {
        struct xen_hpmu_record record;
        uint64_t rows[XEN_HPMU_MAX_CLASSES * XEN_HPMU_MAX_ROWS]
                     [XEN_HPMU_MAX_SLOTS + 1];
    };
} scratch;

struct reader {
    struct xen_sysctl_hpmu_op *op;
    const struct xen_hpmu_config *config;
    size_t record_size;
    size_t used;
};

static bool read_ledger(const struct reader *reader,
                        const struct pmu_ledger *ledger)
{
    unsigned int tries;

    for ( tries = 0; tries < MAX_TRIES; tries++ )
    {
        if ( pmu_ledger_read(ledger, reader->config, reader->op->epoch,
                             &scratch.record) )
            return true;

        cpu_relax();
    }

    return false;
}

/* Complete a record whose ledger has been read.  A CPU's `v` is its idler. */
static void add_times(struct xen_hpmu_record *record, const struct vcpu *v)
{
    uint64_t now = NOW();
    struct vcpu_runstate_info state;
    unsigned int cpu;

    vcpu_runstate_get(v, &state);
    cpu = read_atomic(&v->processor);

    if ( record->kind == XEN_HPMU_RECORD_cpu )
    {
        record->running_ns = state.time[RUNSTATE_runnable];
        record->uncounted_ns += pmu_cpu_unbooked(cpu, 0, now);
        return;
    }

    record->running_ns = state.time[RUNSTATE_running];
    if ( record->kind == XEN_HPMU_RECORD_vcpu )
        record->runnable_ns = state.time[RUNSTATE_runnable];

    /* `cpu` is where it runs only if its state has not changed meanwhile. */
    smp_rmb();
    if ( state.state == RUNSTATE_running &&
         state.state_entry_time == ACCESS_ONCE(v->runstate.state_entry_time) )
        record->uncounted_ns += pmu_cpu_unbooked(cpu, state.state_entry_time,
                                                 now);
}

/* Returns -ERESTART, with the cursor at this record, to end the call early. */
static int put_record(struct reader *reader, unsigned int kind,
                      const struct vcpu *v, const struct pmu_ledger *ledger)
{
    struct xen_sysctl_hpmu_op *op = reader->op;
    struct xen_hpmu_record *record = &scratch.record;
    bool is_vcpu = kind == XEN_HPMU_RECORD_vcpu;
    unsigned int domid = is_vcpu ? v->domain->domain_id : 0;
    uint32_t cursor = MASK_INSR(kind, CURSOR_KIND) |
                      MASK_INSR(domid, CURSOR_DOMID) | v->vcpu_id;

    BUILD_BUG_ON(MAX_VIRT_CPUS > CURSOR_ID || XEN_HPMU_MAX_CPUS > CURSOR_ID);

    if ( cursor < op->cursor )
        return 0;
    op->cursor = cursor;

    if ( op->size - reader->used < reader->record_size ||
         (reader->used && hypercall_preempt_check()) )
        return -ERESTART;

    *record = (struct xen_hpmu_record){
        .kind = kind,
        .flags = is_vcpu_online(v) ? XEN_HPMU_RECORD_online : 0,
        .domid = domid,
        .id = v->vcpu_id,
        .generation = is_vcpu ? v->domain->arch.pmu.generation : 0,
    };

    if ( ledger == pmu_host.sink )
    {
        memset(record + 1, 0, reader->record_size - sizeof(*record));
        add_times(record, v);
        record->uncounted_ns = record->running_ns;
    }
    else if ( read_ledger(reader, ledger) )
        add_times(record, v);
    else
        return -ERESTART;

    if ( copy_to_guest_offset(op->buffer, reader->used, (uint8_t *)record,
                              reader->record_size) )
        return -EFAULT;

    reader->used += reader->record_size;

    return 0;
}

static int put_cpus(struct reader *reader, unsigned int kind)
{
    unsigned int cpu;
    int rc = 0;

    for_each_online_cpu ( cpu )
    {
        const struct vcpu *idle = idle_vcpu[cpu];

        if ( rc || cpu >= XEN_HPMU_MAX_CPUS )
            break;

        rc = put_record(reader, kind, idle,
                        kind == XEN_HPMU_RECORD_cpu
                        ? per_cpu(pmu_cpu, cpu).account.total
                        : idle->arch.pmu.ledger);
    }

    return rc;
}

/* Without XSM, only the control domain gets this far, and it may see all. */
static bool hidden(struct domain *d)
{
#ifdef CONFIG_XSM
    return xsm_getdomaininfo(XSM_HOOK, d);
#else
    return false;
#endif
}

static int put_domains(struct reader *reader)
{
    unsigned int first = MASK_EXTR(reader->op->cursor, CURSOR_DOMID);
    struct domain *d;
    int rc = 0;

    rcu_read_lock(&domlist_read_lock);

    for_each_domain ( d )
    {
        const struct vcpu *v;

        if ( d->domain_id < first || hidden(d) )
            continue;

        for_each_vcpu ( d, v )
            if ( (rc = put_record(reader, XEN_HPMU_RECORD_vcpu, v,
                                  v->arch.pmu.ledger)) != 0 )
                goto out;
    }

 out:
    rcu_read_unlock(&domlist_read_lock);

    return rc;
}

static int op_read(struct xen_sysctl_hpmu_op *op)
{
    struct reader reader = { .op = op, .config = pmu_config(op->epoch) };
    int rc;

    if ( !op->epoch || op->epoch > pmu_host.epoch ||
         pmu_host.epoch - op->epoch > 1 )
        return -ESTALE;

    if ( MASK_EXTR(op->cursor, CURSOR_KIND) > XEN_HPMU_RECORD_vcpu )
        return -EINVAL;

    reader.record_size = pmu_record_size(reader.config);
    if ( op->size < reader.record_size )
        return -ENOBUFS;

    if ( !op->cursor )
        pmu_cpu_update();

    rc = put_cpus(&reader, XEN_HPMU_RECORD_cpu) ?:
         put_cpus(&reader, XEN_HPMU_RECORD_idle) ?:
         put_domains(&reader);

    if ( !rc )
        op->cursor = XEN_HPMU_CURSOR_END;
    op->size = reader.used;

    return rc == -ERESTART ? 0 : rc;
}

static int op_info(const struct xen_sysctl_hpmu_op *op)
{
    struct xen_hpmu_info *info = &scratch.info;
    unsigned int cpu;

    if ( op->size != sizeof(*info) || op->cursor || op->epoch )
        return -EINVAL;

    memset(info, 0, sizeof(*info));
    if ( copy_from_guest(&info->excluded, op->buffer, 1) )
        return -EFAULT;

    pmu_probe(&info->excluded);

    info->nr_classes = pmu_host.nr_classes;
    memcpy(info->classes, pmu_host.classes, sizeof(info->classes));
    memset(info->cpu_class, XEN_HPMU_CPU_offline, sizeof(info->cpu_class));
    for_each_online_cpu ( cpu )
    {
        if ( cpu >= XEN_HPMU_MAX_CPUS )
            break;

        info->cpu_class[cpu] = per_cpu(pmu_cpu, cpu).class;
        info->nr_cpus = cpu + 1;
    }

    return copy_to_guest(op->buffer, info, 1) ? -EFAULT : 0;
}

static int op_configure(const struct xen_sysctl_hpmu_op *op)
{
    if ( op->size != sizeof(scratch.config) || op->cursor || op->epoch )
        return -EINVAL;

    if ( copy_from_guest(&scratch.config, op->buffer, 1) )
        return -EFAULT;

    return pmu_configure(&scratch.config);
}

static int op_stop(const struct xen_sysctl_hpmu_op *op)
{
    if ( !guest_handle_is_null(op->buffer) || op->size || op->cursor )
        return -EINVAL;

    if ( op->epoch != pmu_host.epoch )
        return -ESTALE;

    pmu_stop();

    return 0;
}

static int dispatch(struct xen_sysctl_hpmu_op *op)
{
    switch ( op->cmd )
    {
    case XEN_HPMU_OP_info:
        return op_info(op);

    case XEN_HPMU_OP_configure:
        return op_configure(op);

    case XEN_HPMU_OP_stop:
        return op_stop(op);

    case XEN_HPMU_OP_read:
        return op_read(op);

    default:
        return -EOPNOTSUPP;
    }
}

int pmu_sysctl(struct xen_sysctl *sysctl,
               XEN_GUEST_HANDLE_PARAM(xen_sysctl_t) u_sysctl)
{
    struct xen_sysctl_hpmu_op *op = &sysctl->u.hpmu_op;
    int rc;

    BUILD_BUG_ON(sizeof(*op) > sizeof(sysctl->u.pad));

    if ( op->version != XEN_HPMU_VERSION )
        return -EPROTO;

    if ( op->status || op->flags || op->pad[0] || op->pad[1] || op->pad[2] )
        return -EINVAL;

    if ( !pmu_host.sink )
        return -ENOMEM;

    spin_lock(&pmu_lock);

    rc = dispatch(op);
    op->epoch = pmu_host.epoch;
    op->status = pmu_status();
    op->flags = pmu_host.halted ? XEN_HPMU_FLAG_halted : 0;

    spin_unlock(&pmu_lock);

    if ( !rc && __copy_field_to_guest(u_sysctl, sysctl, u.hpmu_op) )
        rc = -EFAULT;

    return rc;
}
