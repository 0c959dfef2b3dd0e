// SPDX-License-Identifier: MIT
// Works out which words of a reading each series and each formula's input is summed from.
#include "collector/layout.h"

#include <string.h>

static uint32_t intern_share(struct layout_core *core, uint32_t rows, bool guest_only)
{
    struct share share = {.rows = rows, .by_cycles = guest_only && core->cycles_word};

    for (uint32_t i = 0; i < core->nr_shares; i++)
        if (core->shares[i].rows == share.rows && core->shares[i].by_cycles == share.by_cycles)
            return i;
    core->shares[core->nr_shares] = share;
    return core->nr_shares++;
}

static uint32_t intern_term(struct layout_core *core, uint16_t series, uint32_t share)
{
    const uint8_t *slots = core->plan->series[series].slot;
    struct term *term = &core->terms[core->nr_terms];

    for (uint32_t i = 0; i < core->nr_terms; i++)
        if (core->terms[i].series == series && core->terms[i].share == share)
            return i;

    *term = (struct term){.series = series, .share = share};
    for (unsigned int row = 0; row < core->nr_rows; row++)
        if (core->shares[share].rows & (1U << row))
            term->words[term->nr_words++] =
                (uint16_t)(core->first_word + row * core->row_words + 1 + slots[row]);
    return core->nr_terms++;
}

// The guest's cycles say nothing of how much Xen did for it.
static bool is_guests(const struct layout_core *core, uint16_t series)
{
    return core->plan->series[series].mode != MODE_HYPERVISOR;
}

// Lists the series of all of a formula's inputs, and returns their number.
static unsigned int list_operands(const struct plan_formula *formula,
                                  uint16_t series[2 * FORMULA_MAX_INPUTS])
{
    unsigned int count = 0;

    for (unsigned int i = 0; formula->formula && i < formula->nr_inputs; i++)
        for (unsigned int j = 0; j < formula->inputs[i].nr_series; j++)
            series[count++] = formula->inputs[i].series[j];
    return count;
}

// Inputs that are counted together are scaled together, so that their ratio is as it was counted.
static uint32_t *add_formula(struct layout_core *core, const struct plan_formula *formula,
                             uint32_t *operands)
{
    uint16_t series[2 * FORMULA_MAX_INPUTS];
    unsigned int count = list_operands(formula, series);
    uint32_t rows = formula->rows & ((1U << core->nr_rows) - 1);
    bool guest_only = true;

    for (unsigned int i = 0; i < count; i++)
        guest_only &= is_guests(core, series[i]);
    for (unsigned int i = 0; i < count; i++)
        operands[i] =
            rows ? intern_term(core, series[i], intern_share(core, rows, guest_only)) : series[i];
    return operands + count;
}

static int add_terms(struct layout_core *core, unsigned int nr_metrics)
{
    const struct plan_core *plan = core->plan;
    uint16_t series[2 * FORMULA_MAX_INPUTS];
    size_t nr_operands = 0;
    uint32_t *operands;

    for (unsigned int i = 0; i < nr_metrics; i++)
        nr_operands += list_operands(&plan->formulas[i], series);

    // One spare each, since calloc() may answer a request for nothing with NULL.
    core->shares = calloc(plan->nr_series + nr_metrics + 1, sizeof(*core->shares));
    core->terms = calloc(plan->nr_series + nr_operands + 1, sizeof(*core->terms));
    core->operands = operands = calloc(nr_operands + 1, sizeof(*operands));
    if (!core->shares || !core->terms || !operands)
        return -ENOMEM;

    for (uint16_t i = 0; i < (uint16_t)plan->nr_series; i++) {
        uint32_t rows = plan->series[i].rows & ((1U << core->nr_rows) - 1);

        intern_term(core, i, intern_share(core, rows, is_guests(core, i)));
    }
    for (unsigned int i = 0; i < nr_metrics; i++)
        operands = add_formula(core, &plan->formulas[i], operands);
    return 0;
}

int layout_new(struct plan *plan, struct layout **out)
{
    CLEANUP(layout_free) struct layout *layout = calloc(1, sizeof(*layout));

    if (!layout) {
        plan_free(plan);
        return -ENOMEM;
    }
    layout->plan = plan;
    layout->nr_cores = plan->nr_cores;
    layout->nr_words = READING_ROWS;

    for (unsigned int i = 0; i < plan->nr_cores; i++) {
        const struct xen_hpmu_schedule *schedule = &plan->config.schedules[i];
        struct layout_core *core = &layout->cores[i];

        core->plan = &plan->cores[i];
        core->first_word = layout->nr_words;
        core->row_words = schedule->nr_slots + 1U;
        core->nr_rows = schedule->nr_slots ? schedule->nr_turns + 1U : 0;
        core->first_total = layout->nr_totals;
        if (core->plan->cycles_series >= 0)
            core->cycles_word = 1U + core->plan->series[core->plan->cycles_series].slot[0];
        if (add_terms(core, plan->nr_metrics) < 0)
            return -ENOMEM;
        layout->nr_words += core->nr_rows * core->row_words;
        layout->nr_totals += core->plan->nr_series;
    }
    *out = TAKE(layout);
    return 0;
}

void layout_free(struct layout *layout)
{
    if (!layout)
        return;
    for (unsigned int i = 0; i < layout->nr_cores; i++) {
        free(layout->cores[i].shares);
        free(layout->cores[i].terms);
        free(layout->cores[i].operands);
    }
    plan_free(layout->plan);
    free(layout);
}

int layout_find_core(const struct layout *layout, const struct layout_core *other)
{
    for (unsigned int i = 0; i < layout->nr_cores; i++)
        if (strcmp(layout->cores[i].plan->name, other->plan->name) == 0)
            return (int)i;
    return -1;
}

int layout_find_total(const struct layout *layout, const struct layout_core *other,
                      unsigned int series)
{
    const struct plan_series *wanted = &other->plan->series[series];
    int index = layout_find_core(layout, other);

    for (unsigned int i = 0; index >= 0 && i < layout->cores[index].plan->nr_series; i++) {
        const struct plan_series *found = &layout->cores[index].plan->series[i];

        if (found->code == wanted->code && found->mode == wanted->mode &&
            strcmp(found->event, wanted->event) == 0)
            return (int)(layout->cores[index].first_total + i);
    }
    return -1;
}

bool layout_same_totals(const struct layout *a, const struct layout *b)
{
    if (a->nr_cores != b->nr_cores || a->nr_totals != b->nr_totals)
        return false;
    for (const struct layout_core *core = b->cores; core < b->cores + b->nr_cores; core++)
        for (unsigned int i = 0; i < core->plan->nr_series; i++)
            if (layout_find_total(a, core, i) != (int)(core->first_total + i))
                return false;
    return true;
}

void stretch_measure(struct stretch *stretch, const struct layout_core *core, const uint64_t *from,
                     const uint64_t *to)
{
    size_t word = core->first_word, cycles_word = core->cycles_word;
    uint64_t ns = 0, cycles = 0;

    for (size_t row = 0; row < core->nr_rows; row++, word += core->row_words) {
        ns += stretch->row_ns[row] = growth(to[word] - from[word]);
        cycles += stretch->row_cycles[row] =
            growth(to[word + cycles_word] - from[word + cycles_word]);
    }
    stretch->ns = ns;
    stretch->cycles = cycles_word ? cycles : 0;
}
