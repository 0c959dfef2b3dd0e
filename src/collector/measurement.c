// SPDX-License-Identifier: MIT
// A measurement: a copy of every track's reading, from which later snapshots count.
#include <string.h>

#include "collector/collector-private.h"

struct measurement {
    struct collector *collector;
    uint64_t nr_moves;
    uint64_t first_update;
    uint64_t since_ns;
    struct intake unseen;
    size_t nr_marks;
    size_t mark_words;
    // Each mark is a track's serial number and its reading, by rising number. After the last is
    // one of zeroes, for the tracks that did not exist yet.
    uint64_t marks[];
};

static int compare_marks(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;

    return (first > second) - (first < second);
}

static void add_marks(struct measurement *measurement, const struct track *track)
{
    for (; track; track = track->next) {
        uint64_t *mark = measurement->marks + measurement->nr_marks++ * measurement->mark_words;

        mark[0] = track->serial;
        memcpy(mark + 1, track->reading, (measurement->mark_words - 1) * sizeof(*mark));
    }
}

const uint64_t *measurement_mark(const struct measurement *measurement, const struct track *track)
{
    const uint64_t *mark = bsearch(&track->serial, measurement->marks, measurement->nr_marks,
                                   measurement->mark_words * sizeof(*mark), compare_marks);

    return (mark ? mark : measurement->marks + measurement->nr_marks * measurement->mark_words) + 1;
}

int measurement_start(struct collector *collector, struct measurement **out)
{
    struct roster *roster = &collector->roster;
    struct measurement *measurement;
    size_t mark_words;

    if (!roster->nr_updates)
        return -EAGAIN;

    mark_words = 1 + collector->regime->layout->nr_words;
    measurement = calloc(1, sizeof(*measurement) +
                                (roster_count_tracks(roster) + 1) * mark_words * sizeof(uint64_t));
    if (!measurement)
        return -ENOMEM;
    *measurement = (struct measurement){
        .collector = collector,
        .nr_moves = collector->nr_moves,
        .first_update = roster->nr_updates,
        .since_ns = roster->updated_ns,
        .unseen = roster->unseen,
        .mark_words = mark_words,
    };
    add_marks(measurement, roster->cpus);
    add_marks(measurement, roster->idles);
    for (const struct domain *domain = roster->domains; domain; domain = domain->next)
        add_marks(measurement, domain->tracks);
    qsort(measurement->marks, measurement->nr_marks, mark_words * sizeof(uint64_t), compare_marks);

    collector->nr_measurements++;
    roster->keep_graves = true;
    *out = measurement;
    return 0;
}

void measurement_free(struct measurement *measurement)
{
    if (!measurement)
        return;
    if (!--measurement->collector->nr_measurements) {
        measurement->collector->roster.keep_graves = false;
        roster_clear_graves(&measurement->collector->roster);
    }
    free(measurement);
}

static int compare_domains(const void *a, const void *b)
{
    const struct domain *first = *(const struct domain *const *)a;
    const struct domain *second = *(const struct domain *const *)b;

    if (first->about.domid != second->about.domid)
        return first->about.domid - second->about.domid;
    return compare_marks(&first->seen, &second->seen);
}

// Counts those of a list that lived during the measurement, and stores them unless `out` is NULL.
static size_t pick_domains(const struct measurement *measurement, const struct domain *domain,
                           const struct domain **out)
{
    size_t count = 0;

    for (; domain; domain = domain->next) {
        if (domain->seen < measurement->first_update)
            continue;
        if (out)
            out[count] = domain;
        count++;
    }
    return count;
}

// Destroyed domains keep their own counts here, so the departed have just those that went unseen.
static struct track *make_departed(const struct measurement *measurement)
{
    const struct roster *roster = &measurement->collector->roster;
    const struct layout *layout = measurement->collector->regime->layout;
    struct track *track = track_new(layout);

    if (!track)
        return NULL;
    track->cores = roster->departed->cores;
    for (unsigned int i = 0; i < layout->nr_cores; i++) {
        const struct layout_core *core = &layout->cores[i];

        for (unsigned int j = 0; j < core->plan->nr_series; j++) {
            uint8_t slot = core->plan->series[j].slot[0];

            if (core->plan->series[j].pinned)
                track->totals[core->first_total + j].count =
                    roster->unseen.counts[i][slot] - measurement->unseen.counts[i][slot];
        }
    }
    return track;
}

int measurement_report(struct measurement *measurement, const struct snapshot **snapshot)
{
    struct collector *collector = measurement->collector;
    const struct roster *roster = &collector->roster;
    CLEANUP(free) const struct domain **domains = NULL;
    CLEANUP(free) struct track *departed = NULL;
    struct view view = {
        .window = {.since_ns = measurement->since_ns, .timed = true},
        .measurement = measurement,
    };
    size_t nr_living;

    if (measurement->nr_moves != collector->nr_moves || collector->successor)
        return -ESTALE;
    if (roster->forgotten >= measurement->first_update)
        return -EOVERFLOW;

    nr_living = pick_domains(measurement, roster->domains, NULL);
    view.domains = domains =
        calloc(nr_living + roster->nr_graves + 1, sizeof(const struct domain *));
    view.departed = departed = make_departed(measurement);
    if (!domains || !departed)
        return -ENOMEM;
    pick_domains(measurement, roster->domains, domains);
    view.nr_domains = nr_living + pick_domains(measurement, roster->graves, domains + nr_living);
    qsort(domains, view.nr_domains, sizeof(const struct domain *), compare_domains);
    return snapshot_write(collector, &view, snapshot);
}
