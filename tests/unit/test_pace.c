// SPDX-License-Identifier: MIT
// The period and the time between drains, against CPUs with known rates of events.
#include "profiler/pace.h"
#include "support/texts.h"

#define REFILL_EVENT 0x03

static struct pace pace;

// Beside the CPU with this rate runs one with a tenth of it. Like Xen, they throttle.
static void run(double rate, uint64_t duration_ns)
{
    static struct xen_hpmu_sample samples[2 * XEN_HPMU_MAX_RATE_HZ];
    double pending[2] = {0};

    for (uint64_t now_ns = 0; now_ns < duration_ns;) {
        double seconds = (double)pace.drain_ns / NS_PER_S;
        size_t count = 0;

        for (uint16_t cpu = 0; cpu < 2; cpu++) {
            pending[cpu] +=
                MIN(rate / (cpu ? 10 : 1) / pace.period, XEN_HPMU_MAX_RATE_HZ) * seconds;
            while (pending[cpu] >= 1) {
                samples[count++] = (struct xen_hpmu_sample){.cpu = cpu, .period = pace.period};
                pending[cpu]--;
            }
        }
        now_ns += pace.drain_ns;
        pace_update(&pace,
                    &(struct sample_batch){.data = samples, .size_bytes = count * sizeof(*samples)},
                    pace.drain_ns);
    }
}

TEST(the_busiest_cpu_gets_the_frequency)
{
    pace_fix_frequency(&pace, 1000, XEN_HPMU_CYCLE_EVENT);
    run(3e9, NS_PER_S / 2);
    assert_in_range(pace.period, 2900000, 3100000);

    pace_fix_frequency(&pace, 1000, REFILL_EVENT);
    run(5e9, NS_PER_S / 2);
    assert_in_range(pace.period, 4900000, 5100000);
    run(5e7, 5 * NS_PER_S);
    assert_in_range(pace.period, 49000, 51000);
}

TEST(a_low_frequency_is_not_judged_from_one_sample)
{
    pace_fix_frequency(&pace, 1, XEN_HPMU_CYCLE_EVENT);
    run(1.5e9, 100 * NS_PER_S);
    assert_in_range(pace.period, 1400000000, 1600000000);
    run(4e9, 100 * NS_PER_S);
    assert_int_equal(pace.period, XEN_HPMU_MAX_PERIOD);
}

TEST(a_lull_shortens_the_period_slowly_and_within_bounds)
{
    pace_fix_frequency(&pace, 1000, REFILL_EVENT);
    run(1e9, NS_PER_S);
    run(0, NS_PER_S / 2);
    assert_in_range(pace.period, 400000, 1000000);
    run(0, 60 * NS_PER_S);
    assert_int_equal(pace.period, XEN_HPMU_MIN_PERIOD);

    pace_fix_frequency(&pace, 1000, XEN_HPMU_CYCLE_EVENT);
    run(1e6, 60 * NS_PER_S);
    assert_int_equal(pace.period, 1000000);
}

TEST(a_fixed_period_stays_and_drains_keep_up)
{
    pace_fix_period(&pace, 10000);
    run(1e6, NS_PER_S);
    assert_int_equal(pace.drain_ns, PACE_MAX_DRAIN_NS);
    run(1e9, NS_PER_S);
    assert_int_equal(pace.period, 10000);
    // A quarter of a ring holds 585 samples, which take 58.5 ms.
    assert_in_range(pace.drain_ns, 58 * NS_PER_MS, 59 * NS_PER_MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_busiest_cpu_gets_the_frequency),
        cmocka_unit_test(a_low_frequency_is_not_judged_from_one_sample),
        cmocka_unit_test(a_lull_shortens_the_period_slowly_and_within_bounds),
        cmocka_unit_test(a_fixed_period_stays_and_drains_keep_up),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
