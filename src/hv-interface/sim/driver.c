// SPDX-License-Identifier: MIT
// The simulator's side of hv.h: what Xen's driver and domain list would answer, faults included.

#include "base/clock.h"
#include "hv-interface/sim/host.h"

#define HANG_POLL_US 10000

static const char *const call_purposes[CALL_COUNT] = {
    [CALL_DESCRIBE] = "describe the host",
    [CALL_CONFIGURE] = "configure the counters",
    [CALL_READ] = "read the counters",
    [CALL_LIST] = "list the domains",
};

static int fail(enum call call, int number, struct error *error)
{
    return error_set(error, -number, "cannot %s: %s (simulated)", call_purposes[call],
                     strerror(number));
}

static const struct fault *striking_fault(struct sim *sim, enum call call)
{
    const struct fault *first = NULL;

    for (struct fault *fault = sim->faults; fault < sim->faults + sim->fault_count; fault++) {
        if (fault->call != call || sim->now_ns < fault->from_ns || sim->now_ns >= fault->until_ns)
            continue;
        if ((++fault->calls == fault->nth || !fault->nth) && !first)
            first = fault;
    }
    return first;
}

static int begin_call(struct sim *sim, enum call call, struct error *error)
{
    if (sim->follows_clock)
        timeline_catch_up(sim);

    const struct fault *fault = striking_fault(sim, call);

    if (fault && (fault->error || !sim->follows_clock))
        return fail(call, fault->error ? fault->error : ETIMEDOUT, error);

    for (uint64_t until_ns = fault ? fault->until_ns : 0; sim->now_ns < until_ns;) {
        usleep(HANG_POLL_US);
        timeline_catch_up(sim);
    }

    if (sim->status == HV_NO_DRIVER && (call == CALL_CONFIGURE || call == CALL_READ))
        return fail(call, ENOSYS, error);
    return 0;
}

static void apply(struct sim *sim)
{
    for (uint32_t id = 0; id < sim->scenario->cpu_count; id++)
        cpu_apply(&sim->cpus[id]);
}

void driver_set_status(struct sim *sim, enum hv_status status)
{
    sim->status = status;
    if (status != HV_OK) {
        sim->halted = true;
        apply(sim);
    }
}

void driver_new_epoch(struct sim *sim, const struct xen_hpmu_config *config)
{
    // The CPUs go on using the other copy until apply() reaches them.
    sim->configs[++sim->epoch & 1] = *config;
    sim->halted = sim->status != HV_OK;
    apply(sim);
    sim->active_since_ns = MIN(sim->active_since_ns, sim->now_ns);
}

static void probe(struct sim *sim, const struct xen_hpmu_cpus *excluded)
{
    for (uint32_t id = 0; id < sim->scenario->cpu_count && sim->status != HV_DISABLED; id++) {
        const struct cpu *cpu = &sim->cpus[id];

        if (cpu->class < sim->class_count && !(excluded && cpus_contain(excluded, id)))
            sim->classes[cpu->class] = sim->scenario->cores[cpu->core].class;
    }
}

static void list_events(const struct scenario *scenario, struct hv_host *host)
{
    host->lists_events = true;
    for (size_t i = 0; i < scenario->core_count; i++) {
        const struct core_spec *core = &scenario->cores[i];

        for (uint32_t kind = 0; core->has_pmu && kind < host->pmu.nr_classes; kind++)
            for (size_t event = 0; event < scenario->event_count; event++)
                if (host->pmu.classes[kind].midr == core->class.midr && core->scale[event] > 0)
                    host->events[kind][host->nr_events[kind]++] = scenario->events[event];
    }
}

static int describe(struct hv *hv, const struct xen_hpmu_cpus *excluded, struct hv_host *host,
                    struct error *error)
{
    struct sim *sim = (struct sim *)hv;
    int result = begin_call(sim, CALL_DESCRIBE, error);

    if (result < 0)
        return result;

    *host = (struct hv_host){.source = "simulator", .version = "simulated", .status = sim->status};
    memset(host->pmu.cpu_class, XEN_HPMU_CPU_offline, sizeof(host->pmu.cpu_class));
    if (excluded)
        host->pmu.excluded = *excluded;

    probe(sim, excluded);
    host->pmu.nr_classes = sim->class_count;
    memcpy(host->pmu.classes, sim->classes, sizeof(sim->classes));
    list_events(sim->scenario, host);
    for (uint32_t id = 0; id < sim->scenario->cpu_count; id++) {
        host->pmu.cpu_class[id] = sim->cpus[id].class;
        if (sim->cpus[id].online)
            host->pmu.nr_cpus = id + 1;
    }
    return 0;
}

static int configure(struct hv *hv, const struct xen_hpmu_config *config, uint64_t *epoch,
                     struct error *error)
{
    struct sim *sim = (struct sim *)hv;
    int result = begin_call(sim, CALL_CONFIGURE, error);

    if (result < 0)
        return result;

    probe(sim, &config->excluded);
    if (!pmu_config_valid(config, sim->classes, sim->class_count))
        return fail(CALL_CONFIGURE, EINVAL, error);

    driver_new_epoch(sim, config);
    *epoch = sim->epoch;
    return 0;
}

struct writer {
    const struct xen_hpmu_config *config;
    uint64_t epoch;
    size_t record_bytes;
    uint8_t *next;
};

static void put_record(struct writer *writer, const struct pmu_ledger *ledger,
                       struct xen_hpmu_record header)
{
    struct xen_hpmu_record *record = (struct xen_hpmu_record *)writer->next;

    *record = header;
    record->flags = XEN_HPMU_RECORD_online;
    pmu_ledger_read(ledger, writer->config, writer->epoch, record);
    writer->next += writer->record_bytes;
}

static void put_cpus(struct writer *writer, struct sim *sim, uint8_t kind)
{
    for (uint32_t id = 0; id < sim->scenario->cpu_count; id++) {
        struct cpu *cpu = &sim->cpus[id];
        uint64_t idle_ns = cpu->idle->running_ns;
        bool total = kind == XEN_HPMU_RECORD_cpu;

        if (!cpu->online)
            continue;
        cpu_book_uncounted(cpu);
        put_record(writer, total ? cpu->account.total : cpu->idle->ledger,
                   (struct xen_hpmu_record){.kind = kind,
                                            .id = id,
                                            .running_ns = total ? sim->now_ns - idle_ns : idle_ns});
    }
}

static uint64_t waiting_ns(const struct sim *sim, const struct vcpu *vcpu)
{
    return vcpu->queued ? sim->now_ns - MIN(vcpu->wake_ns, sim->now_ns) : 0;
}

static void put_vcpus(struct writer *writer, const struct sim *sim, const struct domain *domain)
{
    for (uint32_t id = 0; id < domain->vcpu_count; id++) {
        const struct vcpu *vcpu = &domain->vcpus[id];

        put_record(writer, vcpu->ledger,
                   (struct xen_hpmu_record){
                       .kind = XEN_HPMU_RECORD_vcpu,
                       .domid = domain->domid,
                       .id = id,
                       .generation = domain->generation,
                       .running_ns = vcpu->running_ns,
                       .runnable_ns = vcpu->runnable_ns + waiting_ns(sim, vcpu),
                   });
    }
}

static int read_records(struct hv *hv, uint64_t epoch, struct hv_records *records,
                        struct error *error)
{
    struct sim *sim = (struct sim *)hv;
    struct writer writer = {.config = &sim->configs[epoch & 1], .epoch = epoch};
    int result = begin_call(sim, CALL_READ, error);

    if (result < 0)
        return result;
    if (!epoch || epoch > sim->epoch || sim->epoch - epoch > 1)
        return fail(CALL_READ, ESTALE, error);

    writer.record_bytes = pmu_record_size(writer.config);
    writer.next = reallocarray(sim->records, 2 * sim->scenario->cpu_count + sim->vcpu_count,
                               writer.record_bytes);
    if (!writer.next)
        return error_no_memory(error);
    sim->records = writer.next;

    put_cpus(&writer, sim, XEN_HPMU_RECORD_cpu);
    put_cpus(&writer, sim, XEN_HPMU_RECORD_idle);
    for (size_t i = 0; i < sim->domain_count; i++)
        put_vcpus(&writer, sim, sim->domains[i]);

    *records = (struct hv_records){
        .data = sim->records,
        .size_bytes = (size_t)(writer.next - (uint8_t *)sim->records),
        .status = sim->status,
        .halted = sim->halted,
    };
    return 0;
}

static struct hv_domain list_entry(const struct sim *sim, const struct domain *domain)
{
    struct hv_domain entry = {
        .domid = domain->domid,
        .state = domain->state == HV_RUNNING ? HV_BLOCKED : domain->state,
        .online_vcpus = domain->vcpu_count,
        .memory_bytes = (uint64_t)domain->memory_mib << 20,
    };

    memcpy(entry.uuid, domain->uuid, sizeof(entry.uuid));
    for (const struct vcpu *vcpu = domain->vcpus; vcpu < domain->vcpus + domain->vcpu_count;
         vcpu++) {
        entry.cpu_ns += vcpu->running_ns;
        if (vcpu->cpu->current == vcpu || (vcpu->queued && vcpu->wake_ns <= sim->now_ns))
            entry.state = HV_RUNNING;
    }
    return entry;
}

static int list(struct hv *hv, const struct hv_domain **domains, size_t *count, struct error *error)
{
    struct sim *sim = (struct sim *)hv;
    int result = begin_call(sim, CALL_LIST, error);

    if (result < 0)
        return result;

    // The names are copied behind the entries, since they must outlast their domains.
    size_t size_bytes = (sim->domain_count + 1) * sizeof(**domains);

    for (size_t i = 0; i < sim->domain_count; i++)
        size_bytes += sim->domains[i]->name ? strlen(sim->domains[i]->name) + 1 : 0;

    struct hv_domain *listing = realloc(sim->listing, size_bytes);

    if (!listing)
        return error_no_memory(error);

    char *text = (char *)(listing + sim->domain_count);

    for (size_t i = 0; i < sim->domain_count; i++) {
        listing[i] = list_entry(sim, sim->domains[i]);
        if (sim->domains[i]->name) {
            listing[i].name = text;
            text = stpcpy(text, sim->domains[i]->name) + 1;
        }
    }
    *domains = sim->listing = listing;
    *count = sim->domain_count;
    return 0;
}

static void close_hv(struct hv *hv)
{
    sim_close((struct sim *)hv);
}

const struct hv_ops sim_ops = {
    .describe = describe,
    .configure = configure,
    .read = read_records,
    .list = list,
    .close = close_hv,
};
