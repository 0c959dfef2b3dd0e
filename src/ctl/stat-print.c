// SPDX-License-Identifier: MIT
// Writes a measurement's report, in the manner of perf stat or as CSV.
#include <math.h>
#include <string.h>

#include "ctl/cell.h"
#include "ctl/stat.h"

#define MAX_ROWS (XEN_HPMU_MAX_ROWS * XEN_HPMU_MAX_SLOTS)
#define COUNT_COLUMNS 16
#define LABEL_COLUMNS 20
#define REMARK_COLUMNS 23
#define MS_PER_S 1000

// A domain, a vCPU or a CPU.
struct owner {
    const struct stat_printer *printer;
    const json_t *report;
    const json_t *usage;
    const json_t *domain; // NULL unless it is one, or one's vCPU
    const char *kind;
};

struct line {
    const char *value, *unit, *label;
    struct figure figure; // what follows the #
    const char *remark;
    const json_t *estimate; // a count that is one
};

static void print_padded(const char *text, int width, FILE *out)
{
    const struct cell cell = cell_text(text, CELL_ANY_WIDTH);

    fprintf(out, "%s%*s", cell.text, MAX(0, width - cell.width), "");
}

static void print_line(const struct stat_printer *printer, struct line line)
{
    FILE *out = printer->out;

    if (printer->repeated)
        fprintf(out, "%10.3f ", printer->elapsed_s);
    fprintf(out, "%*s %-2s ", COUNT_COLUMNS, line.value ?: "", line.unit ?: "");
    print_padded(line.label ?: "", line.remark ? LABEL_COLUMNS : 0, out);
    if (line.remark) {
        fprintf(out, " #%7s ", line.figure.text);
        print_padded(line.remark, line.estimate ? REMARK_COLUMNS : 0, out);
    }
    if (line.estimate)
        fprintf(out, " (%s%%)",
                cell_fixed(100 * document_number(line.estimate, "coverage"), 1, 4).text);
    fputc('\n', out);
}

static void print_time(const struct owner *owner, const char *label, const char *key,
                       const char *ratio_key, const char *remark)
{
    double seconds = document_number(owner->usage, key);
    double ratio = document_number(owner->usage, ratio_key);

    if (!isnan(seconds))
        print_line(owner->printer,
                   (struct line){cell_fixed(seconds * MS_PER_S, 2, COUNT_COLUMNS).text, "ms", label,
                                 cell_fixed(ratio, 3, 7), isnan(ratio) ? NULL : remark, NULL});
}

static struct figure format_count(const json_t *count)
{
    return json_is_integer(count) ? cell_grouped(json_integer_value(count))
                                  : cell_si(json_number_value(count));
}

static struct figure format_metric(const char *name, double value)
{
    const char *suffix = strrchr(name, '_');
    struct figure figure = cell_si(value);

    if (suffix && !strcmp(suffix, "_ratio") && fabs(value) < 10)
        snprintf(figure.text, sizeof(figure.text), "%.2f%%", 100 * value);
    return figure;
}

// Prints the line with the first metric that belongs to the row, and the others below it.
// Returns whether there was any.
static bool print_metrics(const struct owner *owner, const json_t *core, const json_t *usage,
                          const size_t *metric_rows, size_t row, struct line line)
{
    bool any = false;
    json_t *metric;
    size_t i;

    json_array_foreach(json_object_get(core, "metrics"), i, metric) {
        const char *name = document_text(metric, "name");
        double value = document_number(json_object_get(usage, "metrics"), name);

        if (metric_rows[i] != row || isnan(value))
            continue;
        line.figure = format_metric(name, value);
        line.remark = name;
        print_line(owner->printer, line);
        line = (struct line){0};
        any = true;
    }
    return any;
}

static const char *absence_of(const struct stat_row *row)
{
    if (json_is_number(json_object_get(row->count, "count")))
        return NULL;
    return row->supported ? "<not counted>" : "<not supported>";
}

static int print_core_text(const struct owner *owner, const json_t *core, const json_t *usage,
                           const struct stat_row *rows, size_t nr_rows)
{
    const json_t *metrics = json_object_get(core, "metrics");
    CLEANUP(free) size_t *metric_rows = calloc(json_array_size(metrics) + 1, sizeof(size_t));

    if (!metric_rows)
        return -ENOMEM;
    for (size_t i = 0; i < json_array_size(metrics); i++)
        metric_rows[i] = stat_row_of_formula(document_text(json_array_get(metrics, i), "formula"),
                                             core, rows, nr_rows);
    if (json_array_size(json_object_get(owner->printer->offer, "cores")) > 1 && usage)
        fprintf(owner->printer->out, " On %s:\n",
                cell_text(document_text(core, "core"), CELL_ANY_WIDTH).text);

    for (size_t i = 0; i < nr_rows; i++) {
        const json_t *count = rows[i].count;
        const struct figure value = format_count(json_object_get(count, "count"));
        const char *absence = absence_of(&rows[i]);
        struct line line = {.value = absence ?: value.text, .label = rows[i].label};

        if (!absence && !isnan(document_number(count, "per_second"))) {
            line.figure = cell_si(document_number(count, "per_second"));
            line.remark = "/sec";
        }
        if (!absence && !document_flag(count, "exact") &&
            !isnan(document_number(count, "coverage")))
            line.estimate = count;
        if (!print_metrics(owner, core, usage, metric_rows, i, line))
            print_line(owner->printer, line);
    }
    if (!owner->printer->events->count)
        print_metrics(owner, core, usage, metric_rows, nr_rows, (struct line){0});
    return 0;
}

static void print_csv_row(const struct owner *owner, const json_t *usage, const char *name,
                          const json_t *value, const struct stat_row *row)
{
    const json_t *count = row ? row->count : NULL;
    const json_t *before[] = {
        json_object_get(owner->report, "source"), json_object_get(owner->domain, "domid"),
        json_object_get(owner->domain, "name"),   json_object_get(owner->domain, "partial"),
        json_object_get(owner->usage, "vcpu"),    json_object_get(owner->usage, "cpu"),
        json_object_get(usage, "core"),
    };
    FILE *out = owner->printer->out;

    fprintf(out, "%.6f,%s,", owner->printer->elapsed_s, owner->kind);
    for (size_t i = 0; i < ARRAY_SIZE(before); i++) {
        document_print_field(before[i], out);
        fputc(',', out);
    }
    document_print_text_field(name, out);
    fputc(',', out);
    document_print_field(value, out);
    fputc(',', out);
    document_print_field(json_object_get(count, "coverage"), out);
    fprintf(out, ",%s\n",
            !row                            ? ""
            : !row->supported               ? "not supported"
            : absence_of(row)               ? "not counted"
            : document_flag(count, "exact") ? "exact"
                                            : "estimate");
}

static void print_core_csv(const struct owner *owner, const json_t *core, const json_t *usage,
                           const struct stat_row *rows, size_t nr_rows)
{
    json_t *metric;
    size_t i;

    for (i = 0; i < nr_rows; i++)
        print_csv_row(owner, usage, rows[i].label, json_object_get(rows[i].count, "count"),
                      &rows[i]);
    json_array_foreach(json_object_get(core, "metrics"), i, metric) {
        const char *name = document_text(metric, "name");

        if (!owner->printer->events->count ||
            stat_row_of_formula(document_text(metric, "formula"), core, rows, nr_rows) < nr_rows)
            print_csv_row(owner, usage, name,
                          json_object_get(json_object_get(usage, "metrics"), name), NULL);
    }
}

static int print_core(const struct owner *owner, const json_t *usage)
{
    const json_t *offer = owner->printer->offer;
    const json_t *core = document_find(offer, "cores", "core", document_text(usage, "core"))
                             ?: json_array_get(json_object_get(offer, "cores"), 0);
    struct stat_row rows[MAX_ROWS];
    size_t nr_rows = stat_rows(owner->printer->events, core, usage, rows, ARRAY_SIZE(rows));

    if (owner->printer->format == STAT_TEXT)
        return print_core_text(owner, core, usage, rows, nr_rows);
    print_core_csv(owner, core, usage, rows, nr_rows);
    return 0;
}

static void print_title(const struct owner *owner)
{
    FILE *out = owner->printer->out;

    fputs(owner->printer->repeated ? "# " : "\n Performance counter stats for ", out);
    if (json_object_get(owner->usage, "vcpu"))
        fprintf(out, "vCPU %.0f of ", document_number(owner->usage, "vcpu"));
    if (owner->domain)
        fprintf(out, "domain %.0f '%s'", document_number(owner->domain, "domid"),
                cell_text(document_text(owner->domain, "name"), CELL_ANY_WIDTH).text);
    else
        fprintf(out, "CPU %.0f", document_number(owner->usage, "cpu"));
    if (document_flag(owner->domain, "partial"))
        fputs(" (partial: destroyed meanwhile)", out);
    fputs(owner->printer->repeated ? "\n" : ":\n\n", out);
}

static void print_times(const struct owner *owner)
{
    static const char *const keys[] = {"cpu_seconds", "steal_seconds", "uncounted_seconds",
                                       "switches"};
    const json_t *switches = json_object_get(owner->usage, "switches");

    if (owner->printer->format == STAT_CSV) {
        for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
            print_csv_row(owner, NULL, keys[i], json_object_get(owner->usage, keys[i]), NULL);
        return;
    }
    print_title(owner);
    print_time(owner, "cpu-time", "cpu_seconds", "cpu_ratio", "CPUs utilized");
    print_time(owner, "steal-time", "steal_seconds", "steal_ratio", "vCPUs waiting");
    if (document_number(owner->usage, "uncounted_seconds") > 0)
        print_time(owner, "uncounted-time", "uncounted_seconds", "", NULL);
    if (json_is_number(switches) && !owner->printer->events->count)
        print_line(owner->printer,
                   (struct line){.value = format_count(switches).text, .label = "switches"});
}

static int print_owner(const struct owner *owner)
{
    const json_t *cores = json_object_get(owner->usage, "cores");
    int result = 0;

    print_times(owner);
    for (size_t i = 0; !result && i < MAX(json_array_size(cores), 1); i++)
        result = print_core(owner, json_array_get(cores, i));
    return result;
}

static int print_owners(const struct stat_printer *printer, const json_t *report)
{
    json_t *usage, *vcpu;
    size_t i, j;

    json_array_foreach(json_object_get(report, printer->cpus ? "cpus" : "domains"), i, usage) {
        if (print_owner(&(struct owner){printer, report, usage, printer->cpus ? NULL : usage,
                                        printer->cpus ? "cpu" : "domain"}) < 0)
            return -ENOMEM;
        json_array_foreach(json_object_get(usage, "vcpus"), j, vcpu)
            if (print_owner(&(struct owner){printer, report, vcpu, usage, "vcpu"}) < 0)
                return -ENOMEM;
    }
    return 0;
}

int stat_print(struct stat_printer *printer, const json_t *report)
{
    int result;

    if (printer->format == STAT_JSON)
        return document_print(report, printer->out);
    if (printer->format == STAT_CSV && !printer->started)
        fputs("seconds,owner,source,domid,name,partial,vcpu,cpu,core,quantity,value,coverage,"
              "status\n",
              printer->out);
    if (printer->format == STAT_TEXT && !printer->started && document_is_simulated(report))
        fputs("# " NOTICE_SIMULATED "\n", printer->out);
    printer->started = true;

    result = print_owners(printer, report);
    if (printer->format == STAT_TEXT && !printer->repeated)
        fprintf(printer->out, "\n%*.6f seconds time elapsed\n\n", COUNT_COLUMNS,
                printer->elapsed_s);
    return result;
}
