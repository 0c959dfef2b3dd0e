// SPDX-License-Identifier: MIT
// A plan as `xenpmud --check` shows it.
#include "collector/plan.h"

#include <string.h>

#include "base/number.h"
#include "collector/events.h"

// The share of a busy CPU's time that these rows get.
static double coverage_percent(uint32_t rows, unsigned int nr_turns)
{
    return nr_turns ? 100.0 * __builtin_popcount(rows >> 1) / nr_turns : 100;
}

static void print_row(const struct plan_core *core, unsigned int row, FILE *out)
{
    for (unsigned int slot = 0; slot < XEN_HPMU_MAX_SLOTS; slot++) {
        for (unsigned int i = 0; i < core->nr_series; i++) {
            const struct plan_series *series = &core->series[i];

            if (series->slot[row] != slot || (row && series->pinned))
                continue;
            if (slot == XEN_HPMU_CYCLE_SLOT)
                fprintf(out, "    cycle counter");
            else
                fprintf(out, "    counter %-5u", slot - 1);
            fprintf(out, "  0x%04x  %s%s\n", series->code, series->event,
                    mode_suffix(series->mode));
        }
    }
}

static void print_groups(const struct plan *plan, const struct plan_core *core,
                         unsigned int nr_turns, FILE *out)
{
    if (plan->nr_groups)
        fprintf(out, "  groups, with their expected coverage\n");

    for (unsigned int i = 0; i < plan->nr_groups; i++) {
        const struct plan_members *members = &core->members[i];
        double least = 100;

        for (unsigned int j = 0; j < members->nr_series; j++)
            least = MIN(least, coverage_percent(core->series[members->series[j]].rows, nr_turns));
        if (members->nr_series)
            fprintf(out, "    %-13s  %3.0f%%\n", plan->groups[i], least);
        else
            fprintf(out, "    %-13s  absent\n", plan->groups[i]);
    }
}

static void print_core(const struct plan *plan, unsigned int index, FILE *out)
{
    const struct plan_core *core = &plan->cores[index];
    unsigned int nr_turns = plan->config.schedules[index].nr_turns;

    fprintf(out, "\ncore %s%s\n", core->name,
            strcmp(core->name, PLAN_GENERIC_CORE) == 0
                ? " (six counters and every event are assumed)"
                : "");
    if (!core->nr_series) {
        fprintf(out, "  nothing is counted\n");
        return;
    }

    fprintf(out, "  pinned\n");
    print_row(core, 0, out);
    for (unsigned int row = 1; row <= nr_turns; row++) {
        fprintf(out, "  turn %u of %u\n", row, nr_turns);
        print_row(core, row, out);
    }
    print_groups(plan, core, nr_turns, out);

    fprintf(out, "  metrics\n");
    for (unsigned int i = 0; i < plan->nr_metrics; i++) {
        const struct plan_formula *formula = &core->formulas[i];

        if (formula->formula)
            fprintf(out, "    %s = %s%s\n", plan->metrics[i].name, formula->text,
                    formula->rows ? "" : "  (from several turns)");
    }
}

void plan_print(const struct plan *plan, FILE *out)
{
    char tick[DURATION_TEXT_BYTES];

    if (plan->nr_cores)
        fprintf(out, "busy CPUs tick every %s\n", duration_format(tick, plan->config.tick_ns));
    else
        fprintf(out, "this host offers no counters\n");

    for (unsigned int index = 0; index < plan->nr_cores; index++)
        print_core(plan, index, out);
    for (unsigned int i = 0; i < plan->nr_notes; i++)
        fprintf(out, "%snote: %s\n", i ? "" : "\n", plan->notes[i]);
}
