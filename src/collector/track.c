// SPDX-License-Identifier: MIT
// Turns one vCPU's or CPU's successive records into totals that never fall.
#include "collector/track.h"

#include <string.h>

_Static_assert(sizeof(struct xen_hpmu_record) - offsetof(struct xen_hpmu_record, running_ns) ==
                   READING_ROWS * sizeof(uint64_t),
               "a reading is the tail of a record");

static size_t mark_word(const struct layout *layout, uint64_t step)
{
    return (1 + step % HISTORY_STEPS) * layout->nr_words;
}

struct track *track_new(const struct layout *layout)
{
    size_t nr_words = (size_t)(1 + HISTORY_STEPS) * layout->nr_words;
    struct track *track = calloc(1, sizeof(*track) + nr_words * sizeof(uint64_t) +
                                        layout->nr_totals * sizeof(struct total));

    if (!track)
        return NULL;
    track->totals = (struct total *)(track->reading + nr_words);
    for (unsigned int i = 0; i < layout->nr_cores; i++) {
        const struct layout_core *core = &layout->cores[i];

        for (unsigned int j = 0; j < core->plan->nr_series; j++)
            if (!core->plan->series[j].pinned)
                track->totals[core->first_total + j].count = SNAPSHOT_ABSENT;
    }
    return track;
}

// The count stands for its own time, and for as much of the missed time as it can vouch for.
static void estimate(struct total *total, uint64_t count, double counted_ns, double missed_ns)
{
    double owed_ns = total->carry_ns + missed_ns;
    double paid_ns = MIN(owed_ns, counted_ns * (LAYOUT_MAX_SCALE - 1));

    if (paid_ns > 0)
        count += scaled(count, paid_ns / counted_ns);
    total->carry_ns = MIN(owed_ns - paid_ns, (double)TRACK_MAX_CARRY_NS);
    total->count += count;
}

static void add_counts(struct track *track, const struct layout_core *core, unsigned int index,
                       const uint64_t *reading, struct intake *intake)
{
    const struct plan_series *series = core->plan->series;
    struct total *totals = track->totals + core->first_total;
    double counted_ns = 0, missed_ns = 0;
    uint32_t share = UINT32_MAX;
    struct stretch stretch;
    uint64_t ran_ns = 0;

    stretch_measure(&stretch, core, track->reading, reading);
    intake->ns[index] += stretch.ns;
    if (stretch.ns)
        track->cores |= (uint8_t)(1U << index);
    if (stretch.cycles)
        track->cycle_cores |= (uint8_t)(1U << index);

    for (size_t i = 0, nr_series = core->plan->nr_series; i < nr_series; i++) {
        const struct term *term = &core->terms[i];
        uint64_t count = term_count(term, track->reading, reading);

        if (series[i].pinned) {
            totals[i].count += count;
            intake->counts[index][series[i].slot[0]] += count;
            if (count)
                track->cores |= (uint8_t)(1U << index);
            continue;
        }
        if (term->share != share && stretch.ns) {
            // A stretch without a guest cycle was all Xen's: it neither adds to what the guest's
            // series missed nor makes up for it. That needs a cycle counter that is known to work.
            bool xens = core->shares[term->share].by_cycles && !stretch.cycles &&
                        (track->cycle_cores & (1U << index));
            double ns = xens ? 0 : real(stretch.ns);

            share = term->share;
            counted_ns = ns * stretch_share(&stretch, &core->shares[share], &ran_ns);
            missed_ns = ns - counted_ns;
        }
        if (totals[i].count == SNAPSHOT_ABSENT && (ran_ns || count))
            totals[i].count = 0;
        estimate(&totals[i], count, counted_ns, missed_ns);
    }
}

void track_update(struct track *track, const struct layout *layout,
                  const struct xen_hpmu_record *record, uint64_t step, struct intake *intake)
{
    const uint64_t *reading = (const uint64_t *)(record + 1) - READING_ROWS;
    uint64_t changed = record->updated_ns ^ track->updated_ns;

    track->online = record->flags & XEN_HPMU_RECORD_online;
    for (size_t i = 0; i < READING_ROWS; i++)
        changed |= reading[i] ^ track->reading[i];
    if (!changed)
        return;

    // A step's reading is put aside only once it is about to change.
    if (track->marked_step[step % HISTORY_STEPS] != step) {
        track->marked_step[step % HISTORY_STEPS] = step;
        memcpy(track->reading + mark_word(layout, step), track->reading,
               layout->nr_words * sizeof(uint64_t));
    }
    for (unsigned int i = 0; i < layout->nr_cores; i++)
        add_counts(track, &layout->cores[i], i, reading, intake);

    // Times can step back a little when a read races with a context switch.
    for (size_t i = 0; i < READING_ROWS; i++)
        track->reading[i] = MAX(track->reading[i], reading[i]);
    memcpy(track->reading + READING_ROWS, reading + READING_ROWS,
           (layout->nr_words - READING_ROWS) * sizeof(uint64_t));
    track->updated_ns = record->updated_ns;
}

const uint64_t *track_mark(const struct track *track, const struct layout *layout, uint64_t step,
                           uint64_t latest_step)
{
    for (; step <= latest_step; step++)
        if (track->marked_step[step % HISTORY_STEPS] == step)
            return track->reading + mark_word(layout, step);
    return track->reading;
}

void track_absorb(struct track *track, const struct layout *layout, const struct track *other)
{
    for (size_t i = 0; i < READING_ROWS; i++)
        track->reading[i] += other->reading[i];
    track->earlier_switches += other->earlier_switches;
    track->earlier_uncounted_ns += other->earlier_uncounted_ns;
    track->cores |= other->cores;
    for (unsigned int i = 0; i < layout->nr_totals; i++)
        total_add(&track->totals[i].count, other->totals[i].count);
}

void track_move_init(struct track_move *move, const struct layout *from, const struct layout *to,
                     bool same_epoch)
{
    move->from = from;
    move->to = to;
    move->same_epoch = same_epoch;
    for (unsigned int i = 0; i < to->nr_cores; i++) {
        const struct layout_core *core = &to->cores[i];

        move->cores[i] = layout_find_core(from, core);
        for (unsigned int j = 0; j < core->plan->nr_series; j++)
            move->totals[core->first_total + j] = layout_find_total(from, core, j);
    }
}

void track_move(struct track *track, const struct track *old, const struct track_move *move)
{
    size_t nr_words = move->same_epoch ? move->to->nr_words : READING_ROWS;

    track->serial = old->serial;
    track->id = old->id;
    track->online = old->online;
    track->earlier_switches = old->earlier_switches;
    track->earlier_uncounted_ns = old->earlier_uncounted_ns;
    memcpy(track->reading, old->reading, nr_words * sizeof(uint64_t));

    for (unsigned int i = 0; i < move->to->nr_cores; i++) {
        const struct layout_core *core = &move->to->cores[i];

        if (move->cores[i] < 0)
            continue;
        track->cores |= (uint8_t)(((old->cores >> move->cores[i]) & 1) << i);
        track->cycle_cores |= (uint8_t)(((old->cycle_cores >> move->cores[i]) & 1) << i);
        for (unsigned int j = 0; j < core->plan->nr_series; j++) {
            struct total *total = &track->totals[core->first_total + j];
            int index = move->totals[core->first_total + j];

            if (index < 0)
                continue;
            total_add(&total->count, old->totals[index].count);
            if (!core->plan->series[j].pinned)
                total->carry_ns = old->totals[index].carry_ns;
        }
    }
}
