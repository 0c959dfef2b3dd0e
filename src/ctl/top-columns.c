// SPDX-License-Identifier: MIT
// top's columns: which there are, which fit, and how their values are written.
#include <math.h>
#include <string.h>
#include <strings.h>

#include "collector/cores.h"
#include "ctl/top.h"

#define DOMAINS (1U << VIEW_DOMAINS)
#define CPUS (1U << VIEW_CPUS)
#define DOMAIN (1U << VIEW_DOMAIN)

#define FIGURE_COLUMNS 5 // each figure gets one more, which it seldom needs
#define RATIO_COLUMNS 4
#define MAX_HEADING_COLUMNS 20
#define USER_METRIC_RANK 11
#define TRAFFIC "memory_bytes_per_second"
#define METRIC(key, heading, notation, rank)                                                       \
    {                                                                                              \
        key, heading, notation, rank, .place = PLACE_METRICS                                       \
    }

// The user's own metrics go before the last.
static const struct column known[] = {
    {"domid", "ID", NOTATION_WHOLE, 0, "The domain's number.", .views = DOMAINS},
    {"name", "NAME", NOTATION_TEXT, 0, "The domain's name.", .views = DOMAINS},
    {"cpu", "CPU", NOTATION_WHOLE, 0, "The physical CPU's number.", .views = CPUS},
    {"vcpu", "VCPU", NOTATION_WHOLE, 0, "The vCPU's number.", .views = DOMAIN},
    {"state", "STATE", NOTATION_TEXT, 10, "What the domain was doing at the last collection.",
     .views = DOMAINS},
    {"mode", "MODE", NOTATION_TEXT, 10, "Whether the CPU is normal, quiet or excluded.",
     .views = CPUS},
    {"core", "CORE", NOTATION_TEXT, 4, "The kind of core that the counts are for; + if others too.",
     .place = PLACE_CORE},
    {"online_vcpus", "VCPUS", NOTATION_WHOLE, 13, "Online vCPUs.", .views = DOMAINS},
    {"memory_bytes", "MEM", NOTATION_BYTES, 14, "The domain's memory.", .views = DOMAINS},
    {"cpu_ratio", "CPU%", NOTATION_PERCENT, 1, "Running time; 100 is one busy CPU.", .views = 0},
    {"steal_ratio", "STEAL%", NOTATION_PERCENT, 3, "Time spent waiting for a CPU; 100 is one vCPU.",
     0.1, .views = DOMAINS | DOMAIN},
    {"cycles_per_second", "CYC/s", NOTATION_SI, 15, "Guest cycles a second.", .place = PLACE_CORE},
    METRIC("ipc", "IPC", NOTATION_HUNDREDTHS, 2),
    METRIC("l1d_miss_ratio", "L1D%", NOTATION_PERCENT, 7),
    METRIC("l1i_miss_ratio", "L1I%", NOTATION_PERCENT, 16),
    METRIC("l2_miss_ratio", "L2%", NOTATION_PERCENT, 8),
    METRIC("llc_miss_ratio", "LLC%", NOTATION_PERCENT, 6),
    METRIC("branch_miss_ratio", "BR%", NOTATION_PERCENT, 9),
    METRIC("l1d_tlb_miss_ratio", "DTLB%", NOTATION_PERCENT, 19),
    METRIC("l1i_tlb_miss_ratio", "ITLB%", NOTATION_PERCENT, 26),
    METRIC("l2_tlb_miss_ratio", "L2TLB%", NOTATION_PERCENT, 27),
    METRIC("l1d_mpki", "L1D/Ki", NOTATION_TENTHS, 28),
    METRIC("l1i_mpki", "L1I/Ki", NOTATION_TENTHS, 30),
    METRIC("l2_mpki", "L2/Ki", NOTATION_TENTHS, 29),
    METRIC("llc_mpki", "LLC/Ki", NOTATION_TENTHS, 20),
    METRIC("branch_mpki", "BR/Ki", NOTATION_TENTHS, 31),
    METRIC("l1d_tlb_mpki", "DTLB/Ki", NOTATION_TENTHS, 34),
    METRIC("l1i_tlb_mpki", "ITLB/Ki", NOTATION_TENTHS, 35),
    METRIC("dtlb_mpki", "DWALK/Ki", NOTATION_TENTHS, 32),
    METRIC("itlb_mpki", "IWALK/Ki", NOTATION_TENTHS, 33),
    METRIC("frontend_stall_ratio", "FE%", NOTATION_PERCENT, 18),
    METRIC("backend_stall_ratio", "BE%", NOTATION_PERCENT, 17),
    METRIC("topdown_frontend_bound_ratio", "TD-FE%", NOTATION_PERCENT, 23),
    METRIC("topdown_backend_bound_ratio", "TD-BE%", NOTATION_PERCENT, 22),
    METRIC("topdown_bad_speculation_ratio", "TD-BAD%", NOTATION_PERCENT, 24),
    METRIC("topdown_retiring_ratio", "TD-RET%", NOTATION_PERCENT, 21),
    {TRAFFIC, "MEM/s", NOTATION_SI, 5, "Estimated memory traffic, in bytes a second.", .views = 0},
    {"memory_traffic_share", "SHARE%", NOTATION_PERCENT, 12,
     "Its part of all domains' memory traffic.", 0.5, .views = DOMAINS},
    {"least_coverage", "COV%", NOTATION_COVERAGE, 2,
     "Share of the running time behind the row's weakest estimate.", .place = PLACE_CORE},
};

// NULL if no core computes it.
static const char *metric_help(const struct top *top, const char *name)
{
    json_t *core;
    size_t i;

    json_array_foreach(json_object_get(top->offer, "cores"), i, core)
        if (document_find(core, "metrics", "name", name))
            return document_text(document_find(core, "metrics", "name", name), "help");
    return NULL;
}

static bool has_key(const struct column *columns, size_t count, const char *key)
{
    for (size_t i = 0; i < count; i++)
        if (!strcmp(columns[i].key, key))
            return true;
    return false;
}

// A column that can only be empty on this host takes no room.
static bool is_useful(const struct top *top, const struct column *column)
{
    size_t nr_cores = json_array_size(json_object_get(top->offer, "cores"));

    if (column->views && !(column->views & 1U << top->view))
        return false;
    if (column->place == PLACE_METRICS)
        return metric_help(top, column->key);
    if (!strcmp(column->key, TRAFFIC) || !strcmp(column->key, "memory_traffic_share"))
        return metric_help(top, TRAFFIC);
    if (!strcmp(column->key, "core"))
        return nr_cores > 1 || top->for_script;
    return column->place != PLACE_CORE || nr_cores;
}

static void add_user_metrics(struct top *top)
{
    json_t *core, *metric;
    size_t i, j;

    json_array_foreach(json_object_get(top->offer, "cores"), i, core) {
        json_array_foreach(json_object_get(core, "metrics"), j, metric) {
            const char *name = document_text(metric, "name");

            if (top->nr_columns < TOP_MAX_COLUMNS - 1 &&
                !has_key(top->columns, top->nr_columns, name))
                top->columns[top->nr_columns++] = (struct column){name,
                                                                  name,
                                                                  NOTATION_SI,
                                                                  USER_METRIC_RANK,
                                                                  document_text(metric, "help"),
                                                                  .place = PLACE_METRICS};
        }
    }
}

void top_choose_columns(struct top *top)
{
    top->nr_columns = 0;
    for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
        struct column column = known[i];

        if (i == ARRAY_SIZE(known) - 1)
            add_user_metrics(top);
        column.help = column.help ?: metric_help(top, column.key);
        if (is_useful(top, &column))
            top->columns[top->nr_columns++] = column;
    }
}

const struct column *top_find_column(const struct top *top, const char *name)
{
    size_t length = strlen(name);

    for (const struct column *c = top->columns; c < top->columns + top->nr_columns; c++)
        if (!strcasecmp(c->key, name) || !strcasecmp(c->heading, name) ||
            (!strncasecmp(c->heading, name, length) && !strcmp(c->heading + length, "%")))
            return c;
    return NULL;
}

// NULL for one domain, whose vCPUs keep their order.
const struct column *top_sort_column(const struct top *top)
{
    if (top->view == VIEW_DOMAIN)
        return NULL;
    return top_find_column(top, top->sort)
               ?: top_find_column(top, top->view == VIEW_CPUS ? "cpu" : "cpu_ratio");
}

// Figures start with the largest; names and numbers that identify start with the first.
bool top_descends(const struct top *top)
{
    const struct column *column = top_sort_column(top);

    return column && (column->rank && column->notation != NOTATION_TEXT) != top->reverse;
}

const json_t *column_value(const struct column *column, const struct row *row)
{
    if (column->place == PLACE_OWNER)
        return row->continued && column->rank ? NULL : json_object_get(row->owner, column->key);
    return json_object_get(column->place == PLACE_CORE ? row->core
                                                       : json_object_get(row->core, "metrics"),
                           column->key);
}

static struct figure format(enum notation notation, double value, int width)
{
    switch (notation) {
    case NOTATION_PERCENT:
        return cell_fixed(100 * value, 1, width);
    case NOTATION_TENTHS:
        return cell_fixed(value, 1, width);
    case NOTATION_HUNDREDTHS:
        return cell_fixed(value, 2, width);
    case NOTATION_SI:
        return cell_si(value);
    case NOTATION_BYTES:
        return cell_bytes(value);
    case NOTATION_COVERAGE:
        // Rounding must not pass an estimate off as exact.
        return value >= 1 ? (struct figure){"exact"}
                          : cell_fixed(value > 0.99 ? 99 : 100 * value, 0, width);
    default:
        return cell_fixed(value, 0, width);
    }
}

struct cell column_cell(const struct column *column, const struct row *row, int width)
{
    const json_t *value = column_value(column, row);
    double number = json_is_number(value) ? json_number_value(value) : NAN;
    char marked[CORE_NAME_BYTES + 1];

    if (!value && row->continued && column->place == PLACE_OWNER && column->rank)
        return cell_text("", width);
    if (!value && !strcmp(column->key, "vcpu"))
        return cell_text("all", width);
    if (column->notation != NOTATION_TEXT)
        return cell_text(format(column->notation, number, width).text, width);
    if (column->place == PLACE_CORE && json_object_get(row->owner, "domid") &&
        !json_object_get(row->owner, "vcpus") &&
        json_array_size(json_object_get(row->owner, "cores")) > 1) {
        snprintf(marked, sizeof(marked), "%s+", document_text(row->core, column->key));
        return cell_text(marked, width);
    }
    return cell_text(json_string_value(value) ?: CELL_ABSENT, width);
}

// Figures have a fixed width, so that the table stands still; the rest are as wide as their rows.
static int natural_width(const struct top *top, const struct column *column, bool narrowest)
{
    int width = cell_text(column->heading, MAX_HEADING_COLUMNS).width;

    if (column->notation != NOTATION_TEXT && column->rank)
        return MAX(width, column->place == PLACE_METRICS && column->notation != NOTATION_SI
                              ? RATIO_COLUMNS
                              : FIGURE_COLUMNS) +
               1;
    if (column->notation == NOTATION_TEXT)
        width = MAX(width, column->rank ? (int)strlen("running") : TOP_MIN_NAME_COLUMNS);
    for (size_t i = 0; !narrowest && i < top->nr_rows; i++)
        width = MAX(width, column_cell(column, &top->rows[i], CELL_ANY_WIDTH).width);
    return width;
}

// Takes columns by rank until one does not fit. Returns the room that is left.
static int select_columns(const struct top *top, const int *widths, int room, bool *chosen)
{
    const struct column *sorted = top_sort_column(top);

    for (int rank = 0; rank <= (int)ARRAY_SIZE(known); rank++) {
        for (size_t i = 0; i < top->nr_columns; i++) {
            if ((&top->columns[i] == sorted ? 0 : top->columns[i].rank) != rank)
                continue;
            if (rank && widths[i] + 1 > room)
                return room;
            room -= widths[i] + 1;
            chosen[i] = true;
        }
    }
    return room;
}

void top_lay_out(const struct top *top, int width, bool narrowest, struct layout *layout)
{
    const struct column *name = top_find_column(top, "name");
    int widths[TOP_MAX_COLUMNS] = {0}, room, name_excess = 0;
    bool chosen[TOP_MAX_COLUMNS] = {0};

    for (size_t i = 0; i < top->nr_columns; i++) {
        widths[i] = natural_width(top, &top->columns[i], narrowest);
        // Long names get a fifth of the screen, and then what the figures leave.
        if (width && &top->columns[i] == name) {
            name_excess = MAX(0, widths[i] - MAX(width / 5, TOP_MIN_NAME_COLUMNS));
            widths[i] -= name_excess;
        }
    }
    room = select_columns(top, widths, width ?: INT32_MAX, chosen);

    layout->count = 0;
    for (size_t i = 0; i < top->nr_columns; i++) {
        if (!chosen[i])
            continue;
        if (width && &top->columns[i] == name && room > 0)
            widths[i] += MIN(room, MAX(name_excess, width / 5 - widths[i]));
        layout->columns[layout->count] = &top->columns[i];
        layout->widths[layout->count++] = widths[i];
    }
}
