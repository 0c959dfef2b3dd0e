// SPDX-License-Identifier: MIT
// Estimates, ratios, rates and coverage, against the simulator's rates and its true counts.
#include "support/rig.h"

#include "collector/track.h"

#define BUSY "domains: [{name: busy, rates: " RIG_RATES "}]\n"
#define SEEDS 10

// Twelve counts of one event, which take three turns on the four free counters.
#define THREE_TURNS                                                                                \
    "groups:\n"                                                                                    \
    "- {name: a, events: [{name: a0, code: 3}, {name: a1, code: 3},\n"                             \
    "                     {name: a2, code: 3}, {name: a3, code: 3}]}\n"                            \
    "- {name: b, events: [{name: b0, code: 3}, {name: b1, code: 3},\n"                             \
    "                     {name: b2, code: 3}, {name: b3, code: 3}]}\n"                            \
    "- {name: c, events: [{name: c0, code: 3}, {name: c1, code: 3},\n"                             \
    "                     {name: c2, code: 3}, {name: c3, code: 3}]}\n"

static const char *const one_of_each_turn[] = {"a0", "b0", "c0"};

static unsigned int nr_turns(const struct rig *rig)
{
    const struct snapshot_core *core = snapshot_at(rig->snapshot, rig->snapshot->cores.offset);

    return core->nr_turns;
}

static struct rig *open_seeded(unsigned int seed, const char *scenario, const char *config)
{
    char text[2048];

    snprintf(text, sizeof(text), "seed: %u\n%s", seed, scenario);
    return rig_open(text, config);
}

TEST(a_steady_guest_gets_its_rates_back)
{
    RIG(rig, BUSY, "");
    const struct snapshot_usage *usage;

    rig_run(rig, 15 * NS_PER_S);
    usage = rig_usage(rig, 1);
    assert_int_equal(rig->snapshot->window_ns, 10 * NS_PER_S);
    assert_near(usage->cpu_ratio, 1, 1e-6);
    assert_near(rig_metric(rig, usage, 0, "ipc"), 1.5, 1e-6);
    assert_near(rig_metric(rig, usage, 0, "l1d_miss_ratio"), 2e7 / 4e8, 1e-4);
    assert_near(rig_metric(rig, usage, 0, "l1d_mpki"), 1000 * 2e7 / 3e9, 1e-4);
    assert_near(rig_metric(rig, usage, 0, "memory_bytes_per_second"), 64 * 2e6, 1e-4);
    assert_near(rig_count(rig, usage, 0, "cpu_cycles").coverage, 1, 0);
    assert_near(rig_coverage(rig, usage, 0, "l1d"), 1.0 / nr_turns(rig), 0.1);

    rig_settle(rig);
    assert_int_equal(rig_total(rig, 1, "inst_retired"), rig_truth(rig, 1, EVENT_INSTRUCTIONS));
    assert_near(rig_total(rig, 1, "l1d_cache_refill"), 15 * 2e7, 1e-4);
}

TEST(a_guest_that_runs_one_percent_of_the_time_is_not_undercounted)
{
    for (unsigned int seed = 0; seed < SEEDS; seed++) {
        CLEANUP(rig_close)
        struct rig *rig =
            open_seeded(seed, "domains: [{duty: 0.01, period: 500ms, rates: " RIG_RATES "}]", "");

        rig_run(rig, 120 * NS_PER_S);
        assert_near(rig_truth(rig, 1, EVENT_L1D_REFILL), 120 * 0.01 * 2e7, 0.01);
        assert_near(rig_total(rig, 1, "l1d_cache_refill"), 120 * 0.01 * 2e7, 0.1);
        assert_near(rig_total(rig, 1, "dtlb_walk"), 120 * 0.01 * 1e5, 0.1);
    }
}

TEST(phases_at_the_period_of_the_rotation_do_not_bias_it)
{
    const double rates[] = {9e7, 3e6, 3e6}, mean = (rates[0] + rates[1] + rates[2]) / 3;
    RIG(probe, BUSY, THREE_TURNS);
    char scenario[512];

    // In a fixed order, each turn would always meet the same phase, and take its rate for the mean.
    for (size_t i = 0; i < ARRAY_SIZE(rates); i++)
        assert_true(fabs(rates[i] - mean) > mean / 2);

    rig_collect(probe);
    assert_int_equal(nr_turns(probe), ARRAY_SIZE(rates));
    snprintf(scenario, sizeof(scenario),
             "domains:\n- rates: {cpu_cycles: 2e9, inst_retired: 2e9}\n  phases:\n"
             "  - {for: %uus, rates: {l1d_cache_refill: %g}}\n"
             "  - {for: %uus, rates: {l1d_cache_refill: %g}}\n",
             probe->snapshot->tick_ns / 1000, rates[0], 2 * probe->snapshot->tick_ns / 1000,
             rates[1]);
    for (unsigned int seed = 0; seed < SEEDS; seed++) {
        CLEANUP(rig_close) struct rig *rig = open_seeded(seed, scenario, THREE_TURNS);

        rig_run(rig, 60 * NS_PER_S);
        for (size_t i = 0; i < ARRAY_SIZE(one_of_each_turn); i++)
            assert_near(rig_total(rig, 1, one_of_each_turn[i]), 60 * mean, 0.15);
    }
}

TEST(a_single_turn_is_not_scaled)
{
    static const char *const configs[] = {"groups: [l1d]", "{groups: [l1d], pinned: []}"};

    for (size_t i = 0; i < ARRAY_SIZE(configs); i++) {
        RIG(rig, "domains: [{duty: 0.3, rates: " RIG_RATES "}]", configs[i]);

        rig_run(rig, 5 * NS_PER_S);
        rig_settle(rig);
        assert_int_equal(rig_total(rig, 1, "l1d_cache_refill"),
                         rig_truth(rig, 1, EVENT_L1D_REFILL));
        assert_near(rig_coverage(rig, rig_usage(rig, 1), 0, "l1d"), 1, 0);
    }
}

TEST(without_pinned_cycles_time_does_the_scaling)
{
    RIG(rig, "domains: [{rates: {l1d_cache_refill: 2e7}}]", THREE_TURNS);

    rig_run(rig, 5 * NS_PER_S);
    rig_settle(rig);
    assert_near(rig_total(rig, 1, "a0"), 5 * 2e7, 1e-4);
    assert_near(rig_count(rig, rig_usage(rig, 1), 0, "a0").per_second, 2e7, 1e-4);
}

TEST(a_group_that_has_not_run_is_absent)
{
    RIG(rig, BUSY, THREE_TURNS);
    unsigned int nr_absent = 0;

    rig_run(rig, NS_PER_MS);
    rig_settle(rig);
    for (size_t i = 0; i < ARRAY_SIZE(one_of_each_turn); i++) {
        struct snapshot_count count = rig_count(rig, rig_usage(rig, 1), 0, one_of_each_turn[i]);

        if (count.total == SNAPSHOT_ABSENT) {
            assert_true(isnan(count.per_second) && count.coverage == 0);
            nr_absent++;
        } else {
            assert_int_equal(count.total, 2e7 / 1000);
        }
    }
    assert_int_equal(nr_absent, 2);
}

// Scaling the lifetime's count by the lifetime's coverage would make this total fall.
TEST(an_estimate_holds_when_its_event_stops_and_its_coverage_rises)
{
    RIG(rig, "cpus: 2\n" BUSY, "{groups: [l1d], cpus: {quiet: [1]}}");
    uint64_t before;

    assert_int_equal(sim_move(rig->sim, 1, 0, 1), 0);
    rig_run(rig, 100 * NS_PER_MS);
    assert_int_equal(sim_move(rig->sim, 1, 0, 0), 0);
    sim_advance(rig->sim, 100 * NS_PER_MS);
    rig_settle(rig);
    before = rig_total(rig, 1, "l1d_cache_refill");
    assert_near(before, 0.2 * 2e7, 1e-4);

    rig_change(rig, "{domain: 1, state: running, rates: {cpu_cycles: 2e9}}");
    rig_run(rig, NS_PER_S);
    assert_int_equal(rig_total(rig, 1, "l1d_cache_refill"), before);
}

// The guest spends `quiet_ns` where only pinned events count, and comes back to the other CPU.
static struct rig *after_quiet_time(uint64_t quiet_ns)
{
    struct rig *rig = rig_open("cpus: 2\ndomains: [{cpu: 1, trap_period: 50ms, rates: "
                               "{cpu_cycles: 2e9, cpu_cycles:h: 1e6, l1d_cache_refill: 2e7, "
                               "l1d_cache_refill:h: 1e4}}]",
                               "cpus: {quiet: [1]}\n"
                               "groups: [{name: g, events: [l1d_cache_refill, l1d_cache_refill:h, "
                               "{name: x, code: 3}]}]");

    rig_run(rig, quiet_ns);
    assert_int_equal(rig_total(rig, 1, "l1d_cache_refill"), SNAPSHOT_ABSENT);
    assert_int_equal(sim_move(rig->sim, 1, 0, 0), 0);
    return rig;
}

TEST(a_sliver_in_xen_is_not_blown_up_over_a_long_carry)
{
    CLEANUP(rig_close) struct rig *rig = after_quiet_time(20 * NS_PER_S);

    rig_change(rig, "{domain: 1, rates: {cpu_cycles:h: 2e9, l1d_cache_refill:h: 1e8}}");
    sim_advance(rig->sim, 5000);
    rig_settle(rig);
    assert_in_range(rig_total(rig, 1, "l1d_cache_refill:h"), 500, 500 * LAYOUT_MAX_SCALE);
    assert_true(isnan(rig_count(rig, rig_usage(rig, 1), 0, "l1d_cache_refill:h").per_second));

    // Nor has it used up what the guest's own series missed.
    rig_change(rig, "{domain: 1, state: running, rates: {cpu_cycles: 2e9, l1d_cache_refill: 2e7}}");
    sim_advance(rig->sim, NS_PER_S);
    rig_settle(rig);
    assert_near(rig_total(rig, 1, "l1d_cache_refill"), 21 * 2e7, 1e-6);
}

TEST(no_more_than_the_limit_is_carried)
{
    for (uint64_t extra_ns = 0; extra_ns <= 30 * NS_PER_S; extra_ns += 30 * NS_PER_S) {
        CLEANUP(rig_close) struct rig *rig = after_quiet_time(TRACK_MAX_CARRY_NS + extra_ns);

        rig_collect(rig);
        rig_run(rig, 2 * NS_PER_S);
        rig_settle(rig);
        assert_near(rig_total(rig, 1, "l1d_cache_refill"), (60 + 2) * 2e7, 1e-4);
    }
}

TEST(each_vcpu_is_scaled_by_its_own_coverage)
{
    // vCPU 0 is covered all the time, and vCPU 1 for a quarter of it.
    RIG(rig, "cpus: 3\ndomains: [{vcpus: 2, trap_period: 10ms, rates: " RIG_RATES "}]\n",
        "{groups: [l1d], cpus: {quiet: [2]}}");
    const struct snapshot_vcpu *vcpus;

    rig_run(rig, NS_PER_S);
    assert_int_equal(sim_move(rig->sim, 1, 1, 2), 0);
    rig_change(rig, "{domain: 1, rates: {cpu_cycles: 2e9, l1d_cache: 4e8, l1d_cache_refill: 1e8}}");
    rig_run(rig, 3 * NS_PER_S);
    rig_settle(rig);

    vcpus = rig_vcpus(rig, rig_find(rig, 1));
    assert_near(rig_coverage(rig, &vcpus[0].usage, 0, "l1d"), 1, 1e-6);
    assert_near(rig_coverage(rig, &vcpus[1].usage, 0, "l1d"), 0.25, 1e-6);
    assert_near(rig_metric(rig, &vcpus[0].usage, 0, "l1d_miss_ratio"), 0.2, 1e-6);
    assert_near(rig_metric(rig, &vcpus[1].usage, 0, "l1d_miss_ratio"), 0.05, 1e-6);
    // Pooling the raw counts would give (4 * 0.2 + 0.05) / 5.
    assert_near(rig_metric(rig, rig_usage(rig, 1), 0, "l1d_miss_ratio"), (0.2 + 0.05) / 2, 1e-6);
    assert_near(rig_coverage(rig, rig_usage(rig, 1), 0, "l1d"), 0.625, 1e-6);
}

TEST(a_ratio_uses_the_instructions_of_its_own_turns)
{
    RIG(rig, "cpus: 2\ndomains: [{trap_period: 10ms, rates: " RIG_RATES "}]",
        "{groups: [l1d], cpus: {quiet: [1]}}");

    rig_run(rig, NS_PER_S);
    assert_int_equal(sim_move(rig->sim, 1, 0, 1), 0);
    rig_change(rig, "{domain: 1, rates: {cpu_cycles: 2e9, inst_retired: 1e9}}");
    rig_run(rig, NS_PER_S);
    rig_settle(rig);
    assert_near(rig_metric(rig, rig_usage(rig, 1), 0, "l1d_mpki"), 1000 * 2e7 / 3e9, 1e-6);
    assert_near(rig_metric(rig, rig_usage(rig, 1), 0, "ipc"), 1, 1e-6);
}

TEST(rates_are_right_although_records_lag)
{
    RIG(rig,
        "counter_bits: 64\ndomains:\n- {rates: " RIG_RATES "}\n"
        "- {trap_period: 170ms, rates: " RIG_RATES "}\n- {rates: " RIG_RATES "}",
        "{interval: 100ms, window: 300ms, cpus: {quiet: [1, 2]}}");

    rig_run(rig, 200 * NS_PER_MS);
    for (int i = 0; i < 20; i++) {
        rig_run(rig, 100 * NS_PER_MS);
        for (uint16_t domid = 1; domid <= 2; domid++) {
            const struct snapshot_usage *cpu = &rig_cpus(rig)[domid - 1].usage;

            assert_near(rig_count(rig, rig_usage(rig, domid), 0, "cpu_cycles").per_second, 2e9,
                        1e-5);
            assert_near(rig_count(rig, cpu, 0, "cpu_cycles").per_second, 2e9, 1e-5);
        }
        // It never enters Xen, so nothing is known of it. That is not a rate of zero.
        assert_true(isnan(rig_count(rig, rig_usage(rig, 3), 0, "cpu_cycles").per_second));
        assert_near(rig_usage(rig, 3)->cpu_ratio, 1, 1e-6);
    }
}

TEST(the_window_forgets_and_keeps_its_length)
{
    RIG(rig, BUSY, "{interval: 100ms, window: 6s}");

    rig_run(rig, 10 * NS_PER_S);
    rig_change(rig, "{domain: 1, rates: {cpu_cycles: 2e9, inst_retired: 1e9}}");
    rig_run(rig, 3 * NS_PER_S);
    assert_near(rig_metric(rig, rig_usage(rig, 1), 0, "ipc"), (1.5 + 0.5) / 2, 0.06);

    // Collections out of turn, as for measurements, do not crowd out the older steps.
    for (int i = 0; i < 200; i++) {
        rig_run(rig, 17 * NS_PER_MS);
        assert_in_range(rig->snapshot->window_ns, 5300 * NS_PER_MS, 6300 * NS_PER_MS);
    }
    assert_near(rig_metric(rig, rig_usage(rig, 1), 0, "ipc"), 0.5, 1e-6);
}

TEST(a_reload_shortens_the_window_at_once)
{
    RIG(rig, BUSY, "window: 1h");

    rig_run(rig, 5 * NS_PER_S);
    rig_apply(rig, "window: 2s");
    rig_run(rig, 3 * NS_PER_S);
    assert_int_equal(rig->snapshot->window_ns, 2 * NS_PER_S);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_steady_guest_gets_its_rates_back),
        cmocka_unit_test(a_guest_that_runs_one_percent_of_the_time_is_not_undercounted),
        cmocka_unit_test(phases_at_the_period_of_the_rotation_do_not_bias_it),
        cmocka_unit_test(a_single_turn_is_not_scaled),
        cmocka_unit_test(without_pinned_cycles_time_does_the_scaling),
        cmocka_unit_test(a_group_that_has_not_run_is_absent),
        cmocka_unit_test(an_estimate_holds_when_its_event_stops_and_its_coverage_rises),
        cmocka_unit_test(a_sliver_in_xen_is_not_blown_up_over_a_long_carry),
        cmocka_unit_test(no_more_than_the_limit_is_carried),
        cmocka_unit_test(each_vcpu_is_scaled_by_its_own_coverage),
        cmocka_unit_test(a_ratio_uses_the_instructions_of_its_own_turns),
        cmocka_unit_test(rates_are_right_although_records_lag),
        cmocka_unit_test(the_window_forgets_and_keeps_its_length),
        cmocka_unit_test(a_reload_shortens_the_window_at_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
