// SPDX-License-Identifier: MIT
// The syntax that all families share, and the few families that describe the daemon itself.
#include "exporter/format.h"
#include "exporter/process.h"
#include "exporter/prometheus.h"

static void write_escaped(struct buffer *out, const char *text, const char *special)
{
    for (;;) {
        size_t plain = strcspn(text, special);

        buffer_add(out, text, plain);
        text += plain;
        if (!*text)
            return;
        buffer_add(out, "\\", 1);
        buffer_add(out, *text == '\n' ? "n" : text, 1);
        text++;
    }
}

void prometheus_write_header(struct buffer *out, const char *name, const char *help)
{
    const char *suffix = strrchr(name, '_');

    buffer_add_text(out, "# HELP ");
    buffer_add_text(out, name);
    buffer_add_text(out, " ");
    write_escaped(out, help, "\\\n");
    buffer_add_text(out, "\n# TYPE ");
    buffer_add_text(out, name);
    buffer_add_text(out, suffix && !strcmp(suffix, "_total") ? " counter\n" : " gauge\n");
}

void prometheus_write_label(struct buffer *out, char opening, const char *name, const char *value)
{
    buffer_add(out, &opening, 1);
    buffer_add_text(out, name);
    buffer_add_text(out, "=\"");
    write_escaped(out, value, "\\\n\"");
    buffer_add_text(out, "\"");
}

static void write_value(struct buffer *out, const char *name, const char *help,
                        char *(*format)(char *, uint64_t), uint64_t value)
{
    char number[FORMAT_NUMBER_MAX_BYTES];

    prometheus_write_header(out, name, help);
    buffer_add_text(out, name);
    buffer_add_text(out, " ");
    buffer_add(out, number, (size_t)(format(number, value) - number));
    buffer_add_text(out, "\n");
}

static void write_info(struct buffer *out, const char *name, const char *help, const char *label,
                       const char *value)
{
    prometheus_write_header(out, name, help);
    buffer_add_text(out, name);
    prometheus_write_label(out, '{', label, value);
    buffer_add_text(out, "} 1\n");
}

static void write_source(struct buffer *out, const struct view *view)
{
    const struct snapshot *snapshot = view->snapshot;

    write_value(out, "xenpmu_snapshot_age_seconds", "Time since the last successful collection.",
                format_seconds, view->age_ns);
    write_info(out, "xenpmu_source_info", "Where the counts come from: xen or simulator.", "source",
               snapshot_string(snapshot, snapshot->source));
    write_info(out, "xenpmu_hypervisor_info", "The version of the running hypervisor.", "version",
               snapshot_string(snapshot, snapshot->hypervisor_version));
    write_value(out, "xenpmu_pmu_available", "Whether hardware events are being counted.",
                format_integer, pmu_is_available(snapshot));
    if (!pmu_is_available(snapshot))
        write_info(out, "xenpmu_pmu_unavailable_info", "Why hardware events are not being counted.",
                   "reason", pmu_status_name(snapshot));
}

static void write_package(struct buffer *out, const struct package_state *package)
{
    write_value(out, "xenpmu_hypervisor_outdated",
                "Whether a newer Debian Xen is installed than xenpmud-hypervisor was built from.",
                format_integer, package->outdated);
    write_value(out, "xenpmu_hypervisor_reboot_required",
                "Whether another version of xenpmud-hypervisor runs than is installed.",
                format_integer, package->reboot_required);
}

static void write_processes(struct buffer *out, const struct health *health)
{
    struct process_usage usage;

    write_value(out, "process_start_time_seconds", "When the daemon started, since the Unix epoch.",
                format_seconds, health->started_unix_ns);
    if (process_measure(&usage) < 0)
        return;
    write_value(out, "process_cpu_seconds_total", "CPU time of both processes.", format_seconds,
                usage.cpu_ns + health->past_http_cpu_ns);
    write_value(out, "process_resident_memory_bytes", "Resident memory of both processes.",
                format_integer, usage.resident_bytes);
    write_value(out, "process_virtual_memory_bytes", "Address space of both processes.",
                format_integer, usage.virtual_bytes);
    write_value(out, "process_open_fds", "Open descriptors of both processes.", format_integer,
                usage.open_fds);
    write_value(out, "process_max_fds", "Both processes' limits on descriptors, added.",
                format_integer, usage.max_fds);
}

void prometheus_write_health(struct buffer *out, const struct view *view)
{
    const struct health *health = &view->health;

    write_value(out, "xenpmu_up", "Whether the latest collection succeeded and is recent.",
                format_integer, view_is_up(view));
    write_info(out, "xenpmu_build_info", "The version of xenpmud.", "version", XENPMUD_VERSION);
    if (view->snapshot)
        write_source(out, view);
    if (health->package.installed)
        write_package(out, &health->package);
    write_value(out, "xenpmu_collections_total", "Attempts to read the hypervisor.", format_integer,
                health->collections);
    write_value(out, "xenpmu_collection_errors_total", "Collections that failed.", format_integer,
                health->collection_errors);
    write_value(out, "xenpmu_collection_duration_seconds_total", "Time spent in collections.",
                format_seconds, health->collection_ns);
    write_value(out, "xenpmu_config_last_reload_successful",
                "Whether the configuration was applied when it was last read.", format_integer,
                !health->reload_error.text[0]);
    write_value(out, "xenpmu_config_reloads_total", "Attempts to reload the configuration.",
                format_integer, health->reloads);
    write_value(out, "xenpmu_config_reload_errors_total", "Reloads that failed.", format_integer,
                health->reload_errors);
    write_value(out, "xenpmu_http_restarts_total", "Times that the HTTP process was replaced.",
                format_integer, health->http_restarts);
    write_processes(out, health);
}
