// SPDX-License-Identifier: MIT
// Xen's side of hv.h: the PMU driver's four operations, ownership of the counters, and the list of
// domains. Once the buffers have grown, a collection allocates nothing.

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <xencall.h>

#include <account.h>

#include "hv-interface/xen/hypercall.h"
#include "hv-interface/xen/names.h"

#define MAX_RECORDS_BYTES (1U << 30)
// A read makes no progress only while a ledger is being updated.
#define MAX_EMPTY_READS 1000
// Xen cannot be preempted while it lists this many.
#define DOMAINS_PER_CALL 128

struct xen {
    struct hv hv;
    xc_interface *xch;
    char version[sizeof(((struct hv_host *)0)->version)];
    struct xen_buffer scratch; // for arguments and answers that are used at once

    uint64_t epoch;         // the last that this process configured; 0 for none
    size_t record_bytes[2]; // under that epoch and the one before, by parity
    struct xen_buffer records;
    size_t records_bytes, stride_bytes; // of the last read, and of each of its records

    struct hv_domain *domains;
    uint64_t *generations;
    size_t domain_capacity;
    struct names *names;
};

static int call(struct xen *xen, struct xen_sysctl_hpmu_op *op, void *buffer)
{
    op->version = XEN_HPMU_VERSION;

    int result = xen_hpmu_call(xen->xch, op, buffer);

    return !result && op->status >= HV_NO_DRIVER ? -EPROTO : result;
}

static int describe_without_driver(struct xen *xen, struct xen_hpmu_info *info)
{
    xc_physinfo_t physical = {0};

    if (xc_physinfo(xen->xch, &physical) < 0)
        return -errno;
    info->nr_cpus = MIN(physical.nr_cpus, XEN_HPMU_MAX_CPUS);
    memset(info->cpu_class, XEN_HPMU_CPU_offline, sizeof(info->cpu_class));
    memset(info->cpu_class, XEN_HPMU_CPU_no_pmu, info->nr_cpus);
    return 0;
}

static int describe(struct hv *hv, const struct xen_hpmu_cpus *excluded, struct hv_host *host,
                    struct error *error)
{
    struct xen *xen = (struct xen *)hv;
    struct xen_hpmu_info *info = xen->scratch.data;
    struct xen_sysctl_hpmu_op op = {.cmd = XEN_HPMU_OP_info, .size = sizeof(*info)};

    memset(info, 0, sizeof(*info));
    if (excluded)
        info->excluded = *excluded;

    int result = call(xen, &op, info);

    if (result == -ENOSYS) {
        op.status = HV_NO_DRIVER;
        result = describe_without_driver(xen, info);
    }
    if (result < 0)
        return xen_explain(result, "ask Xen about the PMU", error);

    *host = (struct hv_host){.source = "xen", .status = op.status, .pmu = *info};
    memcpy(host->version, xen->version, sizeof(host->version));
    return 0;
}

// A record lock on privcmd: only those who may open that can take it, it ends with the process,
// and unlike flock() no child inherits it.
static int claim(struct xen *xen, struct error *error)
{
    int fd = xencall_fd(xc_interface_xcall_handle(xen->xch));
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    char owner[32] = "";

    if (fcntl(fd, F_SETLK, &lock) == 0)
        return 0;
    if (errno != EACCES && errno != EAGAIN)
        return error_set(error, -errno, "cannot lock /dev/xen/privcmd: %m");

    if (fcntl(fd, F_GETLK, &lock) == 0 && lock.l_pid > 0)
        snprintf(owner, sizeof(owner), " (process %d)", lock.l_pid);
    return error_set(error, -EBUSY, "another xenpmud%s owns the counters; stop it first", owner);
}

static int configure(struct hv *hv, const struct xen_hpmu_config *config, uint64_t *epoch,
                     struct error *error)
{
    struct xen *xen = (struct xen *)hv;
    struct xen_sysctl_hpmu_op op = {.cmd = XEN_HPMU_OP_configure, .size = sizeof(*config)};
    int result = claim(xen, error);

    if (result < 0)
        return result;

    memcpy(xen->scratch.data, config, sizeof(*config));
    result = call(xen, &op, xen->scratch.data);
    if (result < 0)
        return xen_explain(result, "configure the counters", error);

    xen->record_bytes[op.epoch & 1] = pmu_record_size(config);
    *epoch = xen->epoch = op.epoch;
    return 0;
}

static int read_all(struct xen *xen, uint64_t epoch, struct hv_records *records)
{
    struct xen_sysctl_hpmu_op op = {0};
    size_t used_bytes = 0;

    for (unsigned int empty_reads = 0; op.cursor != XEN_HPMU_CURSOR_END; used_bytes += op.size) {
        if (used_bytes > MAX_RECORDS_BYTES)
            return -E2BIG;
        if (empty_reads == MAX_EMPTY_READS)
            return -EAGAIN;
        if (xen_buffer_reserve(xen->xch, &xen->records, used_bytes + xen->stride_bytes) < 0)
            return -ENOMEM;

        op = (struct xen_sysctl_hpmu_op){
            .cmd = XEN_HPMU_OP_read,
            .size = (uint32_t)MIN(xen->records.size_bytes - used_bytes, MAX_RECORDS_BYTES),
            .cursor = op.cursor,
            .epoch = epoch,
        };

        int result = call(xen, &op, (char *)xen->records.data + used_bytes);

        if (result < 0)
            return result;
        // Xen still answers for our epoch after one configure by someone else, but it has ended.
        if (op.epoch != xen->epoch)
            return -ESTALE;
        empty_reads += !op.size;
    }

    *records = (struct hv_records){
        .data = xen->records.data,
        .size_bytes = xen->records_bytes = used_bytes,
        .status = op.status,
        .halted = op.flags & XEN_HPMU_FLAG_halted,
    };
    return 0;
}

static int read_records(struct hv *hv, uint64_t epoch, struct hv_records *records,
                        struct error *error)
{
    struct xen *xen = (struct xen *)hv;

    xen->records_bytes = 0;
    xen->stride_bytes = xen->record_bytes[epoch & 1];

    int result = xen->stride_bytes ? read_all(xen, epoch, records) : -ESTALE;

    return result < 0 ? xen_explain(result, "read the counters", error) : 0;
}

static enum hv_state domain_state(uint32_t flags)
{
    uint32_t reason = (flags >> XEN_DOMINF_shutdownshift) & XEN_DOMINF_shutdownmask;

    if (flags & XEN_DOMINF_dying)
        return HV_DYING;
    if (flags & XEN_DOMINF_shutdown)
        return reason == SHUTDOWN_crash ? HV_CRASHED : HV_SHUTDOWN;
    if (flags & XEN_DOMINF_paused)
        return HV_PAUSED;
    return flags & XEN_DOMINF_blocked ? HV_BLOCKED : HV_RUNNING;
}

static int reserve_domains(struct xen *xen, size_t count)
{
    if (count <= xen->domain_capacity)
        return 0;

    struct hv_domain *domains = reallocarray(xen->domains, 2 * count, sizeof(*domains));
    uint64_t *generations = reallocarray(xen->generations, 2 * count, sizeof(*generations));

    xen->domains = domains ?: xen->domains;
    xen->generations = generations ?: xen->generations;
    if (!domains || !generations)
        return -ENOMEM;
    xen->domain_capacity = 2 * count;
    return 0;
}

// Returns how many it added. xc_domain_getinfolist() would map and unmap a buffer each time.
static int list_some(struct xen *xen, struct names_query *query)
{
    struct xen_sysctl sysctl = {.cmd = XEN_SYSCTL_getdomaininfolist};
    struct xen_sysctl_getdomaininfolist *list = &sysctl.u.getdomaininfolist;
    xc_domaininfo_t *infos = xen->scratch.data;

    list->first_domain = query->count ? (domid_t)(xen->domains[query->count - 1].domid + 1) : 0;
    list->max_domains = DOMAINS_PER_CALL;
    set_xen_guest_handle_raw(list->buffer, infos);
    if (xc_sysctl(xen->xch, &sysctl) < 0)
        return -errno;
    if (reserve_domains(xen, query->count + list->num_domains) < 0)
        return -ENOMEM;

    for (const xc_domaininfo_t *info = infos; info < infos + list->num_domains; info++) {
        struct hv_domain *domain = &xen->domains[query->count++];

        *domain = (struct hv_domain){
            .domid = info->domain,
            .state = domain_state(info->flags),
            .online_vcpus = info->nr_online_vcpus,
            .memory_bytes = info->tot_pages * XC_PAGE_SIZE,
            .cpu_ns = info->cpu_time,
        };
        memcpy(domain->uuid, info->handle, sizeof(domain->uuid));
        query->store_domain |= info->domain && (info->flags & XEN_DOMINF_xs_domain);
    }
    return (int)list->num_domains;
}

// The last read's records and the domains are both in order of domid.
static void find_generations(struct xen *xen, size_t count)
{
    size_t offset = 0;

    for (size_t i = 0; i < count; i++) {
        xen->generations[i] = 0;
        for (; offset < xen->records_bytes; offset += xen->stride_bytes) {
            const struct xen_hpmu_record *record = (void *)((char *)xen->records.data + offset);

            if (record->kind != XEN_HPMU_RECORD_vcpu || record->domid < xen->domains[i].domid)
                continue;
            if (record->domid == xen->domains[i].domid)
                xen->generations[i] = record->generation;
            break;
        }
    }
}

static int list(struct hv *hv, const struct hv_domain **domains, size_t *count, struct error *error)
{
    struct xen *xen = (struct xen *)hv;
    struct names_query query = {0};
    int result;

    do
        result = list_some(xen, &query);
    while (result == DOMAINS_PER_CALL && query.count < DOMID_FIRST_RESERVED);
    if (result < 0)
        return xen_explain(result, "list the domains", error);

    find_generations(xen, query.count);
    query.domains = xen->domains;
    query.generations = xen->generations;
    result = (xen->names ? 0 : names_new(&xen->names)) ?: names_resolve(xen->names, &query);
    if (result < 0)
        return error_set(error, result, "cannot look up domains' names: %s", strerror(-result));

    *domains = query.domains;
    *count = query.count;
    return 0;
}

static void close_xen(struct hv *hv)
{
    struct xen *xen = (struct xen *)hv;

    // Xen refuses this if the counters have become someone else's.
    if (xen->epoch)
        call(xen, &(struct xen_sysctl_hpmu_op){.cmd = XEN_HPMU_OP_stop, .epoch = xen->epoch}, NULL);

    xen_buffer_release(xen->xch, &xen->scratch);
    xen_buffer_release(xen->xch, &xen->records);
    xen_disconnect(xen->xch);
    names_free(xen->names);
    free(xen->domains);
    free(xen->generations);
    free(xen);
}

static void note_version(struct xen *xen)
{
    int version = xc_version(xen->xch, XENVER_version, NULL);
    xen_extraversion_t extra = "";

    // A policy may hide the extra part, which is only for show.
    xc_version(xen->xch, XENVER_extraversion, extra);
    snprintf(xen->version, sizeof(xen->version), "%d.%d%.*s", version >> 16, version & 0xffff,
             (int)sizeof(extra), extra);
}

int hv_open_xen(struct hv **out, struct error *error)
{
    static const struct hv_ops ops = {
        .describe = describe,
        .configure = configure,
        .read = read_records,
        .list = list,
        .close = close_xen,
    };
    union scratch {
        struct xen_hpmu_info info;
        struct xen_hpmu_config config;
        xc_domaininfo_t domains[DOMAINS_PER_CALL];
    };
    struct xen *xen = calloc(1, sizeof(*xen));

    if (!xen)
        return error_no_memory(error);
    xen->hv.ops = &ops;

    CLEANUP(hv_close) struct hv *hv = &xen->hv;
    int result = xen_connect(&xen->xch, error);

    if (result < 0)
        return result;
    if (xen_buffer_reserve(xen->xch, &xen->scratch, sizeof(union scratch)) < 0)
        return error_no_memory(error);

    note_version(xen);
    *out = TAKE(hv);
    return 0;
}
