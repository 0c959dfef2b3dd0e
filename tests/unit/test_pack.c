// SPDX-License-Identifier: MIT
// Packing, against a search of every assignment.
#include "support/texts.h"

#include "collector/pack.h"

#define NR_BUNDLES 9
#define NR_SERIES 20

// The fewest turns for the bundles from `next` on, given the turns so far.
static unsigned int fewest(const uint32_t *bundles, unsigned int next, uint32_t *turns,
                           unsigned int nr_turns, int capacity)
{
    unsigned int best = NR_BUNDLES;

    if (next == NR_BUNDLES)
        return nr_turns;
    for (unsigned int i = 0; i <= nr_turns; i++) {
        uint32_t before = turns[i];

        turns[i] |= bundles[next];
        if (__builtin_popcount(turns[i]) <= capacity) {
            unsigned int count = fewest(bundles, next + 1, turns, MAX(nr_turns, i + 1), capacity);

            best = MIN(best, count);
        }
        turns[i] = before;
    }
    return best;
}

static bool is_in_a_turn(const struct turns *turns, uint32_t bundle)
{
    for (unsigned int i = 0; i < turns->count; i++)
        if ((turns->series[i].words[0] & bundle) == bundle)
            return true;
    return false;
}

TEST(random_bundles_take_the_fewest_turns)
{
    unsigned short seed[3] = {1, 2, 3};

    for (int round = 0; round < 1000; round++) {
        struct packing packing = {.capacity = 3 + (unsigned int)round % 5};
        uint32_t bundles[NR_BUNDLES] = {0}, turns[NR_BUNDLES] = {0};

        for (unsigned int i = 0; i < NR_BUNDLES; i++) {
            for (long left = nrand48(seed) % packing.capacity; left >= 0; left--)
                bundles[i] |= 1U << nrand48(seed) % NR_SERIES;
            assert_true(packing_add(&packing, &(struct series_set){{bundles[i]}}));
        }
        packing_tighten(&packing);

        assert_int_equal(packing.turns.count, fewest(bundles, 0, turns, 0, (int)packing.capacity));
        for (unsigned int i = 0; i < NR_BUNDLES; i++)
            assert_true(is_in_a_turn(&packing.turns, bundles[i]));
        for (unsigned int i = 0; i < packing.turns.count; i++)
            assert_in_range(series_set_size(&packing.turns.series[i]), 1, packing.capacity);
    }
}

TEST(earlier_bundles_move_to_make_room)
{
    struct packing packing = {.capacity = 4};
    unsigned int series = 0;

    // Sixteen singles fill four turns, but sixteen triples need one in each.
    for (unsigned int i = 0; i <= 2 * XEN_HPMU_MAX_TURNS; i++) {
        struct series_set bundle = {0};

        for (int left = i / XEN_HPMU_MAX_TURNS == 1 ? 3 : 1; left > 0; left--)
            series_set_add(&bundle, series++);
        assert_int_equal(packing_add(&packing, &bundle), i < 2 * XEN_HPMU_MAX_TURNS);
    }
    assert_int_equal(packing.turns.count, XEN_HPMU_MAX_TURNS);
    assert_int_equal(packing.nr_bundles, 2 * XEN_HPMU_MAX_TURNS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_bundles_take_the_fewest_turns),
        cmocka_unit_test(earlier_bundles_move_to_make_room),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
