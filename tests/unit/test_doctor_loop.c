// SPDX-License-Identifier: MIT
// doctor's verdict on a loop, with the faults that no working Xen shows.
#include "support/texts.h"

#include <math.h>

#include "ctl/doctor-loop.h"

static void test_verdicts(void **state)
{
    // Undisturbed, the loop takes a quarter of a second at 2 GHz.
    static const struct {
        struct loop_sample sample;
        enum loop_verdict verdict;
    } cases[] = {
        {{1e9, 5e8, 0.25, 0, 0.25}, LOOP_AGREES},
        {{999000001, 5e8, 0.25, 0, 0.25}, LOOP_AGREES},
        {{998999999, 5e8, 0.25, 0, 0.25}, LOOP_TOO_FEW},
        {{1019999999, 5e8, 0.25, 0, 0.25}, LOOP_AGREES},
        {{1020000001, 5e8, 0.25, 0, 0.25}, LOOP_TOO_MANY},
        {{0, 5e8, 0.25, 0, 0.25}, LOOP_TOO_FEW},
        {{2e9, 5e8, 0.255, 0, 0.25}, LOOP_TOO_MANY}, // counted twice
        {{2e9, 1e9, 0.5, 0, 0.25}, LOOP_DISTURBED},  // a second busy process
        {{5e8, 1e9, 0.5, 0, 0.25}, LOOP_TOO_FEW},    // which is no excuse for a shortfall
        {{5e8, 2e8, 0.25, 0.1, 0.25}, LOOP_UNCOUNTED},
        {{NAN, 5e8, 0.25, 0, 0.25}, LOOP_NO_INSTRUCTIONS},
        {{NAN, NAN, 0.25, 0, 0.25}, LOOP_NO_INSTRUCTIONS},
        {{1e9, NAN, 0.25, 0, 0.25}, LOOP_AGREES},
        {{NAN, 0, 0.25, 0, 0.25}, LOOP_BAD_CLOCK},
        {{1e9, 5e8 / 64, 0.25, 0, 0.25}, LOOP_BAD_CLOCK},     // PMCR_EL0.D is set
        {{1e9, 5e8 + 0x1p32, 0.25, 0, 0.25}, LOOP_BAD_CLOCK}, // a wrap that never was
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        if (loop_judge(&cases[i].sample) != cases[i].verdict)
            fail_msg("case %zu gave verdict %d", i, loop_judge(&cases[i].sample));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_verdicts)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
