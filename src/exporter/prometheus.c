// SPDX-License-Identifier: MIT
// Writes a snapshot's families. Labels are escaped once, into pieces, so that a line is three
// copies and a number: the family's name, its owner's labels, and the labels that end it.
#include "exporter/prometheus.h"

#include <math.h>
#include <stdio.h>

#include "exporter/format.h"

// A run of the writer's `labels`.
struct piece {
    size_t offset;
    size_t size;
};

struct writer {
    struct buffer *out;
    const struct snapshot *snapshot;
    const struct snapshot_core *cores;
    const struct snapshot_domain *domains;

    struct buffer labels;
    struct piece *domain_labels;                       // {domid="1",domain="web"
    struct piece *series_labels[XEN_HPMU_MAX_CLASSES]; // ,core="..",event="..",mode="..."
    struct piece *group_labels[XEN_HPMU_MAX_CLASSES];  // ,core="..",group=".."
    struct piece core_labels[XEN_HPMU_MAX_CLASSES];    // ,core=".."

    struct buffer name; // of the current family
    const char *help;   // NULL once its header is written
};

static const struct piece no_labels;

// The piece that runs from `offset` to the end of the labels.
static struct piece piece_since(const struct writer *w, size_t offset)
{
    return (struct piece){offset, w->labels.size - offset};
}

static struct piece add_label(struct writer *w, char opening, const char *name, const char *value)
{
    size_t offset = w->labels.size;

    prometheus_write_label(&w->labels, opening, name, value);
    return piece_since(w, offset);
}

static struct piece add_number_label(struct writer *w, char opening, const char *name,
                                     uint64_t value)
{
    char number[FORMAT_NUMBER_MAX_BYTES];

    *format_integer(number, value) = '\0';
    return add_label(w, opening, name, number);
}

static size_t add_copy(struct writer *w, struct piece piece)
{
    size_t offset = w->labels.size;

    // Growing first keeps the source in place.
    if (buffer_room(&w->labels, piece.size))
        buffer_add(&w->labels, w->labels.data + piece.offset, piece.size);
    return offset;
}

static const char *text_of(const struct writer *w, snapshot_text text)
{
    return snapshot_string(w->snapshot, text);
}

static void prepare_core(struct writer *w, unsigned int core)
{
    const struct snapshot_series *series = snapshot_at(w->snapshot, w->cores[core].series.offset);
    const snapshot_text *groups = snapshot_at(w->snapshot, w->snapshot->groups.offset);

    w->core_labels[core] = add_label(w, ',', "core", text_of(w, w->cores[core].name));
    for (uint32_t i = 0; i < w->cores[core].series.count; i++) {
        size_t offset = add_copy(w, w->core_labels[core]);

        add_label(w, ',', "event", text_of(w, series[i].event));
        add_label(w, ',', "mode", mode_name(series[i].mode));
        w->series_labels[core][i] = piece_since(w, offset);
    }
    for (uint32_t i = 0; i < w->snapshot->groups.count; i++) {
        size_t offset = add_copy(w, w->core_labels[core]);

        add_label(w, ',', "group", text_of(w, groups[i]));
        w->group_labels[core][i] = piece_since(w, offset);
    }
}

// Returns the memory behind the writer's arrays of pieces, or NULL.
static struct piece *prepare_labels(struct writer *w)
{
    const struct snapshot *snapshot = w->snapshot;
    size_t count = snapshot->domains.count + 1;
    struct piece *pieces, *next;

    for (uint32_t core = 0; core < snapshot->cores.count; core++)
        count += w->cores[core].series.count + snapshot->groups.count;
    pieces = calloc(count, sizeof(*pieces));
    if (!pieces || !buffer_room(&w->labels, 0)) {
        free(pieces);
        return NULL;
    }

    w->domain_labels = pieces;
    for (uint32_t i = 0; i < snapshot->domains.count; i++) {
        size_t offset = add_number_label(w, '{', "domid", w->domains[i].domid).offset;

        add_label(w, ',', "domain", text_of(w, w->domains[i].name));
        w->domain_labels[i] = piece_since(w, offset);
    }
    next = pieces + snapshot->domains.count;
    for (uint32_t core = 0; core < snapshot->cores.count; core++) {
        w->series_labels[core] = next;
        w->group_labels[core] = next + w->cores[core].series.count;
        next = w->group_labels[core] + snapshot->groups.count;
        prepare_core(w, core);
    }
    return pieces;
}

// The header waits for the first series, so that a family without any leaves no trace.
static void begin_family(struct writer *w, const char *prefix, const char *name, const char *help)
{
    w->name.size = 0;
    buffer_add_text(&w->name, prefix);
    buffer_add(&w->name, name, strlen(name) + 1);
    w->help = help;
}

// Writes a line as far as its value, and returns where that goes, or NULL.
static inline char *begin_line(struct writer *w, struct piece first, struct piece last)
{
    char *at, *brace;

    if (w->name.failed)
        return NULL;
    if (w->help)
        prometheus_write_header(w->out, w->name.data, TAKE(w->help));
    at = buffer_room(w->out, w->name.size + first.size + last.size + FORMAT_NUMBER_MAX_BYTES + 2);
    if (!at)
        return NULL;
    at = brace = mempcpy(at, w->name.data, w->name.size - 1);
    at = mempcpy(at, w->labels.data + first.offset, first.size);
    at = mempcpy(at, w->labels.data + last.offset, last.size);
    *brace = '{'; // so that any piece can come first
    *at++ = '}';
    *at++ = ' ';
    return at;
}

static inline void end_line(struct writer *w, char *at)
{
    *at++ = '\n';
    w->out->size = (size_t)(at - w->out->data);
}

static void write_integer(struct writer *w, struct piece first, struct piece last, uint64_t value)
{
    char *at = value == SNAPSHOT_ABSENT ? NULL : begin_line(w, first, last);

    if (at)
        end_line(w, format_integer(at, value));
}

static void write_seconds(struct writer *w, struct piece first, struct piece last, uint64_t ns)
{
    char *at = ns == SNAPSHOT_ABSENT ? NULL : begin_line(w, first, last);

    if (at)
        end_line(w, format_seconds(at, ns));
}

static void write_real(struct writer *w, struct piece first, struct piece last, double value,
                       unsigned int digits)
{
    char *at = isfinite(value) ? begin_line(w, first, last) : NULL;

    if (at)
        end_line(w, format_real(at, value, digits));
}

static void write_counts(struct writer *w, struct piece owner, const struct snapshot_usage *usage)
{
    for (uint32_t core = 0; core < w->snapshot->cores.count; core++) {
        const struct snapshot_count *counts = snapshot_at(w->snapshot, usage->blocks[core].counts);

        for (uint32_t i = 0; usage->blocks[core].counts && i < w->cores[core].series.count; i++)
            write_integer(w, owner, w->series_labels[core][i], counts[i].total);
    }
}

static void write_event_info(struct writer *w)
{
    begin_family(w, "xenpmu_", "event_info",
                 "An event's number, and whether it is counted all the time or estimated.");
    for (uint32_t core = 0; core < w->snapshot->cores.count; core++) {
        const struct snapshot_series *series =
            snapshot_at(w->snapshot, w->cores[core].series.offset);

        for (uint32_t i = 0; i < w->cores[core].series.count; i++) {
            size_t offset = w->labels.size;
            char code[sizeof("0xffff")];

            snprintf(code, sizeof(code), "0x%02x", series[i].code);
            add_label(w, ',', "code", code);
            add_label(w, ',', "exact", series[i].exact ? "true" : "false");
            write_integer(w, w->series_labels[core][i], piece_since(w, offset), 1);
        }
    }
}

static void write_domain_info(struct writer *w)
{
    struct piece states[HV_STATE_COUNT];

    begin_family(w, "xenpmu_domain_", "info", "A domain's UUID.");
    for (uint32_t i = 0; i < w->snapshot->domains.count; i++) {
        size_t offset = w->labels.size;
        char uuid[FORMAT_UUID_BYTES];

        format_uuid(uuid, w->domains[i].uuid);
        write_integer(w, w->domain_labels[i], add_label(w, ',', "uuid", uuid), 1);
        w->labels.size = offset;
    }

    for (unsigned int state = 0; state < HV_STATE_COUNT; state++)
        states[state] = add_label(w, ',', "state", hv_state_name(state));
    begin_family(w, "xenpmu_domain_", "state", "1 for the state that a domain is in, else 0.");
    for (uint32_t i = 0; i < w->snapshot->domains.count; i++)
        for (unsigned int state = 0; state < HV_STATE_COUNT; state++)
            write_integer(w, w->domain_labels[i], states[state], w->domains[i].state == state);

    begin_family(w, "xenpmu_domain_", "vcpus", "A domain's online vCPUs.");
    for (uint32_t i = 0; i < w->snapshot->domains.count; i++)
        write_integer(w, w->domain_labels[i], no_labels, w->domains[i].online_vcpus);
}

static void write_domain_totals(struct writer *w)
{
#define FIELD(member) offsetof(struct snapshot_domain, member)
    static const struct {
        const char *name;
        size_t offset; // of a uint64_t
        void (*write)(struct writer *, struct piece, struct piece, uint64_t);
        const char *help;
    } families[] = {
        {"memory_bytes", FIELD(memory_bytes), write_integer, "Memory that a domain holds."},
        {"cpu_seconds_total", FIELD(usage.cpu_ns), write_seconds,
         "Time for which a domain's vCPUs ran."},
        {"steal_seconds_total", FIELD(usage.steal_ns), write_seconds,
         "Time for which a domain's vCPUs were runnable but waited for a CPU."},
        {"switches_total", FIELD(usage.switches), write_integer,
         "Times that a domain's vCPUs were scheduled."},
        {"uncounted_seconds_total", FIELD(usage.uncounted_ns), write_seconds,
         "Running time in which a domain's events were not counted."},
    };

    for (size_t f = 0; f < ARRAY_SIZE(families); f++) {
        begin_family(w, "xenpmu_domain_", families[f].name, families[f].help);
        for (uint32_t i = 0; i < w->snapshot->domains.count; i++) {
            const void *value = (const char *)&w->domains[i] + families[f].offset;

            families[f].write(w, w->domain_labels[i], no_labels, *(const uint64_t *)value);
        }
    }
}

static void write_domain_events(struct writer *w)
{
    begin_family(w, "xenpmu_domain_", "events_total", "Hardware events that a domain caused.");
    for (uint32_t i = 0; i < w->snapshot->domains.count; i++)
        write_counts(w, w->domain_labels[i], &w->domains[i].usage);
}

static void write_vcpu_events(struct writer *w)
{
    begin_family(w, "xenpmu_vcpu_", "events_total", "Hardware events that a vCPU caused.");
    for (uint32_t i = 0; i < w->snapshot->domains.count; i++) {
        const struct snapshot_vcpu *vcpus = snapshot_at(w->snapshot, w->domains[i].vcpus.offset);

        for (uint32_t v = 0; v < w->domains[i].vcpus.count; v++) {
            size_t offset = add_copy(w, w->domain_labels[i]);

            add_number_label(w, ',', "vcpu", vcpus[v].id);
            write_counts(w, piece_since(w, offset), &vcpus[v].usage);
            w->labels.size = offset;
        }
    }
}

static void write_host_events(struct writer *w)
{
    const struct snapshot_cpu *cpus = snapshot_at(w->snapshot, w->snapshot->cpus.offset);

    begin_family(w, "xenpmu_cpu_", "events_total",
                 "Hardware events on a physical CPU, whoever caused them.");
    for (uint32_t i = 0; i < w->snapshot->cpus.count; i++)
        write_counts(w, add_number_label(w, '{', "cpu", cpus[i].id), &cpus[i].usage);

    begin_family(w, "xenpmu_unowned_", "events_total",
                 "Hardware events of idle CPUs, and of domains that no longer exist.");
    write_counts(w, add_label(w, '{', "owner", "idle"), &w->snapshot->idle);
    write_counts(w, add_label(w, '{', "owner", "departed"), &w->snapshot->departed);
}

static void write_coverage(struct writer *w)
{
    begin_family(w, "xenpmu_domain_", "coverage_ratio",
                 "Share of a domain's running time in the window for which a group was counted.");
    for (uint32_t i = 0; i < w->snapshot->domains.count; i++) {
        for (uint32_t core = 0; core < w->snapshot->cores.count; core++) {
            uint32_t offset = w->domains[i].usage.blocks[core].coverage;
            const float *coverage = snapshot_at(w->snapshot, offset);

            for (uint32_t g = 0; offset && g < w->snapshot->groups.count; g++)
                write_real(w, w->domain_labels[i], w->group_labels[core][g], coverage[g],
                           FLOAT_DIGITS);
        }
    }
}

static void write_metric(struct writer *w, uint32_t index)
{
    const struct snapshot_metric *metrics = snapshot_at(w->snapshot, w->snapshot->metrics.offset);

    begin_family(w, "xenpmu_domain_", text_of(w, metrics[index].name),
                 text_of(w, metrics[index].help));
    for (uint32_t i = 0; i < w->snapshot->domains.count; i++) {
        for (uint32_t core = 0; core < w->snapshot->cores.count; core++) {
            uint32_t offset = w->domains[i].usage.blocks[core].metrics;
            const double *values = snapshot_at(w->snapshot, offset);

            if (offset)
                write_real(w, w->domain_labels[i], w->core_labels[core], values[index],
                           DOUBLE_DIGITS);
        }
    }
}

static void write_families(struct writer *w)
{
    write_domain_info(w);
    write_domain_totals(w);
    if (w->snapshot->status != HV_OK)
        return;
    write_event_info(w);
    write_domain_events(w);
    if (w->snapshot->per_vcpu)
        write_vcpu_events(w);
    write_host_events(w);
    write_coverage(w);
    for (uint32_t i = 0; i < w->snapshot->metrics.count; i++)
        write_metric(w, i);
}

void prometheus_write_snapshot(struct buffer *out, const struct snapshot *snapshot)
{
    struct writer w = {
        .out = out,
        .snapshot = snapshot,
        .cores = snapshot_at(snapshot, snapshot->cores.offset),
        .domains = snapshot_at(snapshot, snapshot->domains.offset),
    };
    CLEANUP(free) struct piece *pieces = prepare_labels(&w);

    if (pieces)
        write_families(&w);
    out->failed |= !pieces || w.labels.failed || w.name.failed;
    buffer_release(&w.labels);
    buffer_release(&w.name);
}
