// SPDX-License-Identifier: MIT
// Scales counts to the whole running time, and derives rates, coverage and metrics from them.
#include "collector/tally.h"

#include <math.h>
#include <string.h>

static size_t core_bytes(const struct layout_core *core)
{
    return core->nr_terms * sizeof(double) + core->nr_shares * sizeof(struct tally_share) +
           core->plan->nr_series * sizeof(uint64_t);
}

struct tally *tally_new(const struct layout *layout)
{
    size_t size_bytes = sizeof(struct tally);
    struct tally *tally;
    void *next;

    for (unsigned int i = 0; i < layout->nr_cores; i++)
        size_bytes += core_bytes(&layout->cores[i]);
    tally = calloc(1, size_bytes);
    if (!tally)
        return NULL;

    tally->layout = layout;
    next = tally + 1;
    for (unsigned int i = 0; i < layout->nr_cores; i++) {
        const struct layout_core *core = &layout->cores[i];
        struct tally_core *sums = &tally->by_core[i];

        sums->counts = next;
        sums->shares = (struct tally_share *)(sums->counts + core->nr_terms);
        sums->totals = (uint64_t *)(sums->shares + core->nr_shares);
        next = sums->totals + core->plan->nr_series;
    }
    return tally;
}

void tally_clear(struct tally *tally)
{
    tally->cores = 0;
    tally->counted_ns = tally->stale_ns = 0;
    memset(tally->totals, 0, sizeof(tally->totals));
    memset(tally->spans, 0, sizeof(tally->spans));
    for (unsigned int i = 0; i < XEN_HPMU_MAX_CLASSES; i++)
        tally->by_core[i].ns = 0;
}

uint64_t tally_accounted_ns(const struct layout *layout, const struct track *track,
                            const uint64_t *mark)
{
    uint64_t ns = track->reading[READING_UNCOUNTED_NS] - mark[READING_UNCOUNTED_NS];
    struct stretch stretch;

    for (unsigned int i = 0; i < layout->nr_cores; i++) {
        stretch_measure(&stretch, &layout->cores[i], mark, track->reading);
        ns += stretch.ns;
    }
    return ns;
}

// Leaves in each share's `factor` what scales its counts to the whole stretch, or 0 if it has too
// little of the stretch to stand for it.
static void weigh_shares(struct tally_core *sums, const struct layout_core *core,
                         const struct stretch *stretch)
{
    for (size_t i = 0; i < core->nr_shares; i++) {
        struct tally_share *share = &sums->shares[i];
        double part = stretch_share(stretch, &core->shares[i], &share->counted_ns);
        bool enough = part * LAYOUT_MAX_SCALE >= 1;

        share->factor = enough ? 1 / part : 0;
        share->known_ns = enough ? stretch->ns : 0;
    }
}

static void set_totals_since(struct tally_core *sums, const struct layout_core *core,
                             const uint64_t *mark, const uint64_t *reading)
{
    for (size_t i = 0; i < core->plan->nr_series; i++) {
        const struct tally_share *share = &sums->shares[core->terms[i].share];
        uint64_t count = term_count(&core->terms[i], mark, reading);

        if (core->plan->series[i].pinned)
            sums->totals[i] = count;
        else if (sums->ns && share->known_ns)
            sums->totals[i] = count + scaled(count, share->factor - 1);
        else
            sums->totals[i] = SNAPSHOT_ABSENT;
    }
}

static void set_counts(struct tally_core *sums, const struct layout_core *core,
                       const uint64_t *mark, const uint64_t *reading, double freshen)
{
    for (size_t i = 0, nr_terms = core->nr_terms; i < nr_terms; i++) {
        const struct term *term = &core->terms[i];

        sums->counts[i] =
            real(term_count(term, mark, reading)) * sums->shares[term->share].factor * freshen;
    }
}

static void set_times(struct tally *tally, const struct track *track, const uint64_t *mark,
                      bool from_mark)
{
    for (size_t i = 0; i < READING_ROWS; i++) {
        tally->spans[i] = track->reading[i] - mark[i];
        tally->totals[i] = from_mark ? tally->spans[i] : track->reading[i];
    }
    if (!from_mark) {
        tally->totals[READING_SWITCHES] -= track->earlier_switches;
        tally->totals[READING_UNCOUNTED_NS] -= track->earlier_uncounted_ns;
    }
}

void tally_set(struct tally *tally, const struct track *track, const uint64_t *mark,
               uint64_t awake_ns, bool from_mark)
{
    const struct layout *layout = tally->layout;
    uint64_t accounted_ns;

    set_times(tally, track, mark, from_mark);
    tally->from_mark = from_mark;
    tally->cores = track->cores;
    tally->counted_ns = 0;

    for (unsigned int i = 0; i < layout->nr_cores; i++) {
        const struct layout_core *core = &layout->cores[i];
        struct tally_core *sums = &tally->by_core[i];
        struct stretch stretch;

        sums->ns = 0;
        if (!(track->cores & (1U << i)))
            continue;
        if (mark != track->reading) {
            stretch_measure(&stretch, core, mark, track->reading);
            tally->counted_ns += sums->ns = stretch.ns;
        }
        if (sums->ns)
            weigh_shares(sums, core, &stretch);
        if (from_mark)
            set_totals_since(sums, core, mark, track->reading);
        else
            for (size_t j = 0, nr_series = core->plan->nr_series; j < nr_series; j++)
                sums->totals[j] = track->totals[core->first_total + j].count;
    }

    // Running time is up to date, and rows are not while the vCPU runs: by a tick at either end of
    // the window, or on a quiet CPU by much more. So rows give the rate, and running time the rest.
    accounted_ns = tally->counted_ns + tally->spans[READING_UNCOUNTED_NS];
    tally->stale_ns = awake_ns / LAYOUT_MAX_SCALE > accounted_ns ? awake_ns : 0;
    for (unsigned int i = 0; i < layout->nr_cores; i++) {
        if (tally->stale_ns)
            tally->by_core[i].ns = 0;
        if (tally->by_core[i].ns)
            set_counts(&tally->by_core[i], &layout->cores[i], mark, track->reading,
                       (double)awake_ns / (double)accounted_ns);
    }
}

static void add_counts(struct tally_core *sums, const struct tally_core *other,
                       const struct layout_core *core)
{
    if (!sums->ns) {
        memset(sums->counts, 0, core->nr_terms * sizeof(*sums->counts));
        memset(sums->shares, 0, core->nr_shares * sizeof(*sums->shares));
    }
    sums->ns += other->ns;
    for (size_t i = 0; i < core->nr_terms; i++)
        sums->counts[i] += other->counts[i];
    for (size_t i = 0; i < core->nr_shares; i++) {
        sums->shares[i].counted_ns += other->shares[i].counted_ns;
        sums->shares[i].known_ns += other->shares[i].known_ns;
    }
}

void tally_add(struct tally *tally, const struct tally *other)
{
    for (size_t i = 0; i < READING_ROWS; i++) {
        tally->totals[i] += other->totals[i];
        tally->spans[i] += other->spans[i];
    }
    tally->from_mark = other->from_mark;
    tally->counted_ns += other->counted_ns;
    tally->stale_ns += other->stale_ns;

    for (unsigned int i = 0; i < tally->layout->nr_cores; i++) {
        const struct layout_core *core = &tally->layout->cores[i];
        struct tally_core *sums = &tally->by_core[i];

        if (!(other->cores & (1U << i)))
            continue;
        if (!(tally->cores & (1U << i)))
            memcpy(sums->totals, other->by_core[i].totals,
                   core->plan->nr_series * sizeof(uint64_t));
        else
            for (size_t j = 0; j < core->plan->nr_series; j++)
                total_add(&sums->totals[j], other->by_core[i].totals[j]);
        if (other->by_core[i].ns)
            add_counts(sums, &other->by_core[i], core);
    }
    tally->cores |= other->cores;
}

// Whether time that no row shows could hide more than a trifle.
static bool matters(const struct tally *tally, uint64_t hidden_ns)
{
    return hidden_ns > tally->counted_ns / LAYOUT_MAX_SCALE;
}

bool tally_idle(const struct tally *tally, unsigned int core)
{
    return !tally->by_core[core].ns &&
           !matters(tally, tally->stale_ns + tally->spans[READING_UNCOUNTED_NS]);
}

// Sets each share's coverage, and the factor that extends its counts to the tracks that lack them.
static void finish_shares(struct tally *tally, unsigned int index)
{
    const struct layout_core *core = &tally->layout->cores[index];
    uint64_t uncounted_ns = tally->spans[READING_UNCOUNTED_NS];
    struct tally_core *sums = &tally->by_core[index];
    double running_ns;

    if (!sums->ns) {
        struct tally_share none = {
            .factor = tally_idle(tally, index) ? 0 : NAN,
            .coverage = uncounted_ns && !tally->counted_ns ? 0 : NAN,
        };

        memset(sums->counts, 0, core->nr_terms * sizeof(*sums->counts));
        for (size_t i = 0; i < core->nr_shares; i++)
            sums->shares[i] = none;
        return;
    }

    // Uncounted time has no known core, so each bears its part.
    running_ns = (double)sums->ns * (1 + (double)uncounted_ns / (double)tally->counted_ns);
    for (size_t i = 0; i < core->nr_shares; i++) {
        struct tally_share *share = &sums->shares[i];
        bool enough = share->known_ns && share->counted_ns >= sums->ns / LAYOUT_MAX_SCALE;

        share->factor = enough ? real(sums->ns) / real(share->known_ns) : NAN;
        share->coverage = (float)(real(share->counted_ns) / running_ns);
    }
}

static void finish_metrics(const struct tally_core *sums, const struct layout_core *core,
                           unsigned int nr_metrics, double seconds, double *metrics)
{
    const uint32_t *operand = core->operands;

    for (size_t i = 0; i < nr_metrics; i++) {
        const struct plan_formula *formula = &core->plan->formulas[i];
        double inputs[FORMULA_MAX_INPUTS];

        metrics[i] = NAN;
        if (!formula->formula)
            continue;
        for (size_t j = 0; j < formula->nr_inputs; j++) {
            inputs[j] = sums->counts[*operand++];
            if (formula->inputs[j].nr_series == 2)
                inputs[j] += sums->counts[*operand++];
        }
        metrics[i] = formula_evaluate(formula->formula, inputs, seconds);
    }
}

static void finish_groups(const struct plan_core *core, unsigned int nr_groups,
                          const struct snapshot_count *counts, float *coverage)
{
    for (size_t i = 0; i < nr_groups; i++) {
        const struct plan_members *members = &core->members[i];
        float least = members->nr_series ? counts[members->series[0]].coverage : NAN;

        for (size_t j = 1; j < members->nr_series; j++)
            least = MIN(least, counts[members->series[j]].coverage);
        coverage[i] = least;
    }
}

// A measurement has no later time in which to make up for the tracks that lack a count.
static void complete_totals(struct tally *tally, unsigned int index)
{
    const struct layout_core *core = &tally->layout->cores[index];
    struct tally_core *sums = &tally->by_core[index];

    for (size_t i = 0; i < core->plan->nr_series; i++) {
        double factor =
            core->plan->series[i].pinned ? 1 : sums->shares[core->terms[i].share].factor;

        if (isnan(factor) || matters(tally, tally->stale_ns))
            sums->totals[i] = SNAPSHOT_ABSENT;
        else if (factor > 1 && sums->totals[i] != SNAPSHOT_ABSENT)
            sums->totals[i] += scaled(sums->totals[i], factor - 1);
    }
}

void tally_finish(struct tally *tally, unsigned int index, double seconds,
                  struct snapshot_count *counts, double *metrics, float *coverage)
{
    const struct layout_core *core = &tally->layout->cores[index];
    const struct plan *plan = tally->layout->plan;
    struct tally_core *sums = &tally->by_core[index];
    size_t nr_series = core->plan->nr_series;
    double per_second;

    // The other vCPUs still give ratios, but not the domain's rates.
    if (matters(tally, tally->stale_ns))
        seconds = NAN;
    per_second = 1 / seconds;

    if (!metrics) {
        for (size_t i = 0; i < nr_series; i++)
            counts[i] = (struct snapshot_count){sums->totals[i], (float)(0 * per_second), NAN};
        return;
    }

    finish_shares(tally, index);
    if (tally->from_mark)
        complete_totals(tally, index);
    for (size_t i = 0; i < nr_series; i++) {
        const struct tally_share *share = &sums->shares[core->terms[i].share];
        double count = sums->counts[i] *= share->factor;

        counts[i] =
            (struct snapshot_count){sums->totals[i], (float)(count * per_second), share->coverage};
    }
    for (size_t i = nr_series; i < core->nr_terms; i++)
        sums->counts[i] *= sums->shares[core->terms[i].share].factor;
    finish_metrics(sums, core, plan->nr_metrics, seconds, metrics);
    finish_groups(core->plan, plan->nr_groups, counts, coverage);
}
