// SPDX-License-Identifier: MIT
// Bin packing with overlaps is NP-hard, so this is a depth-first search with a budget. Its first
// descent is best fit by falling size, which is usually optimal already.
#include "collector/pack.h"

#include <string.h>

#define SEARCH_MAX_STEPS 20000

struct search {
    const struct packing *packing;
    unsigned int max_turns;
    unsigned int steps;
    struct turns turns;
};

void series_set_merge(struct series_set *set, const struct series_set *other)
{
    for (size_t i = 0; i < ARRAY_SIZE(set->words); i++)
        set->words[i] |= other->words[i];
}

// How many series of the bundle the set lacks.
static unsigned int missing(const struct series_set *set, const struct series_set *bundle)
{
    int count = 0;

    for (size_t i = 0; i < ARRAY_SIZE(set->words); i++)
        count += __builtin_popcountll(bundle->words[i] & ~set->words[i]);
    return (unsigned int)count;
}

unsigned int series_set_size(const struct series_set *set)
{
    return missing(&(struct series_set){0}, set);
}

// Lists the turns that have room for the bundle, the cheapest first and an empty one last.
static unsigned int rank_turns(const struct turns *turns, unsigned int max_turns,
                               unsigned int capacity, const struct series_set *bundle,
                               unsigned int order[XEN_HPMU_MAX_TURNS])
{
    unsigned int costs[XEN_HPMU_MAX_TURNS], count = 0;

    for (unsigned int turn = 0; turn < MIN(turns->count + 1, max_turns); turn++) {
        unsigned int added = missing(&turns->series[turn], bundle);
        unsigned int size = series_set_size(&turns->series[turn]) + added;

        if (!added) {
            order[0] = turn;
            return 1;
        }
        if (size > capacity)
            continue;

        unsigned int cost = added * XEN_HPMU_MAX_SLOTS + capacity - size, place = count++;
        for (; place && costs[place - 1] > cost; place--) {
            costs[place] = costs[place - 1];
            order[place] = order[place - 1];
        }
        costs[place] = cost;
        order[place] = turn;
    }
    return count;
}

static void place(struct turns *turns, unsigned int turn, const struct series_set *bundle)
{
    series_set_merge(&turns->series[turn], bundle);
    turns->count = MAX(turns->count, turn + 1);
}

// `spare` is how many more counters may go to series that some other turn counts too.
static bool place_from(struct search *search, unsigned int index, struct series_set placed,
                       unsigned int spare)
{
    if (index == search->packing->nr_bundles)
        return true;

    const struct series_set *bundle = &search->packing->bundles[index];
    struct turns *turns = &search->turns;
    unsigned int order[XEN_HPMU_MAX_TURNS], fresh = missing(&placed, bundle);
    unsigned int count =
        rank_turns(turns, search->max_turns, search->packing->capacity, bundle, order);

    series_set_merge(&placed, bundle);
    for (unsigned int i = 0; i < count && search->steps++ < SEARCH_MAX_STEPS; i++) {
        struct series_set before = turns->series[order[i]];
        unsigned int nr_turns = turns->count, repeated = missing(&before, bundle) - fresh;

        if (repeated > spare)
            continue;
        place(turns, order[i], bundle);
        if (place_from(search, index + 1, placed, spare - repeated))
            return true;
        turns->series[order[i]] = before;
        turns->count = nr_turns;
    }
    return false;
}

static bool repack(struct packing *packing, unsigned int max_turns)
{
    struct search search = {.packing = packing, .max_turns = max_turns};
    unsigned int room = max_turns * packing->capacity;
    struct series_set all = {0};

    for (unsigned int i = 0; i < packing->nr_bundles; i++)
        series_set_merge(&all, &packing->bundles[i]);
    if (series_set_size(&all) > room ||
        !place_from(&search, 0, (struct series_set){0}, room - series_set_size(&all)))
        return false;

    packing->turns = search.turns;
    return true;
}

bool packing_add(struct packing *packing, const struct series_set *bundle)
{
    unsigned int size = series_set_size(bundle), order[XEN_HPMU_MAX_TURNS], at = 0;
    struct series_set *bundles = packing->bundles;

    if (!size)
        return true;
    for (; at < packing->nr_bundles && series_set_size(&bundles[at]) >= size; at++)
        if (!missing(&bundles[at], bundle))
            return true;
    if (size > packing->capacity || packing->nr_bundles == PACK_MAX_BUNDLES)
        return false;

    memmove(&bundles[at + 1], &bundles[at], (packing->nr_bundles++ - at) * sizeof(*bundles));
    bundles[at] = *bundle;

    if (rank_turns(&packing->turns, XEN_HPMU_MAX_TURNS, packing->capacity, bundle, order)) {
        place(&packing->turns, order[0], bundle);
        return true;
    }
    if (repack(packing, XEN_HPMU_MAX_TURNS))
        return true;

    memmove(&bundles[at], &bundles[at + 1], (--packing->nr_bundles - at) * sizeof(*bundles));
    return false;
}

void packing_tighten(struct packing *packing)
{
    while (packing->turns.count && repack(packing, packing->turns.count - 1))
        ;
}
