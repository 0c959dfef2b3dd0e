// SPDX-License-Identifier: MIT
// Measurements give exact differences, whatever happens to the domains meanwhile.
#include "support/allocation.h"
#include "support/rig.h"

#include "collector/roster.h"

#define TWO "cpus: 4\ndomains: [{name: a, rates: " RIG_RATES "}, {name: b, rates: " RIG_RATES "}]\n"

DEFINE_CLEANUP(struct measurement *, measurement_free)

static struct measurement *start(struct rig *rig)
{
    struct measurement *measurement = NULL;

    assert_int_equal(measurement_start(rig->collector, &measurement), 0);
    return measurement;
}

static void report(struct rig *rig, struct measurement *measurement)
{
    assert_int_equal(measurement_report(measurement, &rig->snapshot), 0);
    assert_true(snapshot_valid(rig->snapshot, rig->snapshot->size_bytes));
}

// Runs a paused domain for just this long.
static void run_domain(struct rig *rig, uint16_t domid, uint64_t elapsed_ns)
{
    assert_int_equal(sim_pause(rig->sim, domid, false), 0);
    rig_run(rig, elapsed_ns);
    rig_settle(rig);
}

TEST(overlapping_measurements_are_exact_and_outlast_the_window)
{
    RIG(rig, TWO, "");
    CLEANUP(measurement_free) struct measurement *first = NULL;
    CLEANUP(measurement_free) struct measurement *second = NULL;

    rig_run(rig, 2 * NS_PER_S);
    rig_settle(rig);
    first = start(rig);
    run_domain(rig, 1, 30 * NS_PER_S);
    second = start(rig);
    rig_change(rig, "{domain: 1, rates: {cpu_cycles: 2e9, inst_retired: 1e9}}");
    run_domain(rig, 1, 10 * NS_PER_S);

    report(rig, first);
    assert_int_equal(rig->snapshot->window_ns, 40 * NS_PER_S);
    assert_int_equal(rig_usage(rig, 1)->cpu_ns, 40 * NS_PER_S);
    assert_int_equal(rig_total(rig, 1, "inst_retired"), 30 * 3e9 + 10 * 1e9);
    assert_near(rig_total(rig, 1, "l1d_cache_refill"), 30 * 2e7, 0.02);
    assert_near(rig_metric(rig, rig_usage(rig, 1), 0, "ipc"), 100.0 / 80, 1e-9);
    assert_int_equal(rig_total(rig, 2, "inst_retired"), 0);
    assert_int_equal(rig_total(rig, 2, "l1d_cache_refill"), SNAPSHOT_ABSENT);
    rig_assert_sums(rig, 0, "inst_retired");

    report(rig, second);
    assert_int_equal(rig_total(rig, 1, "inst_retired"), 10 * 1e9);
}

TEST(destroyed_domains_are_partial_and_new_ones_whole)
{
    RIG(rig, TWO, "");
    CLEANUP(measurement_free) struct measurement *earlier = start(rig);
    CLEANUP(measurement_free) struct measurement *measurement = NULL;
    const struct snapshot_domain *domains;

    rig_run(rig, NS_PER_S);
    assert_int_equal(sim_destroy(rig->sim, 2), 0);
    rig_settle(rig);
    measurement = start(rig);
    run_domain(rig, 1, NS_PER_S);
    assert_int_equal(sim_pause(rig->sim, 1, false), 0);
    sim_advance(rig->sim, NS_PER_S / 2);
    assert_int_equal(sim_destroy(rig->sim, 1), 0);
    rig_change(rig, "create: {name: heir, domid: 1, rates: {inst_retired: 1e9}}");
    run_domain(rig, 1, 2 * NS_PER_S);

    report(rig, measurement);
    domains = rig_domains(rig);
    assert_int_equal(rig->snapshot->domains.count, 2);
    assert_string_equal(snapshot_string(rig->snapshot, domains[0].name), "a");
    assert_true(domains[0].partial && !domains[1].partial);
    assert_int_equal(rig_count(rig, &domains[0].usage, 0, "inst_retired").total, 3e9);
    assert_int_equal(rig_count(rig, &domains[1].usage, 0, "inst_retired").total, 2e9);
    assert_int_equal(rig_count(rig, &rig->snapshot->departed, 0, "inst_retired").total, 1.5e9);
    rig_assert_sums(rig, 0, "inst_retired");

    report(rig, earlier);
    assert_int_equal(rig->snapshot->domains.count, 3);
}

TEST(a_vcpu_that_missed_a_turn_is_like_its_siblings)
{
    RIG(rig,
        "counter_bits: 64\ncpus: 2\n"
        "domains: [{vcpus: 2, trap_period: 1ms, rates: " RIG_RATES "}]",
        "cpus: {quiet: 1}");
    CLEANUP(measurement_free) struct measurement *measurement = start(rig);

    rig_run(rig, 4 * NS_PER_S);
    report(rig, measurement);
    assert_near(rig_total(rig, 1, "inst_retired"), 2 * 4 * 3e9, 0.01);
    assert_near(rig_total(rig, 1, "l1d_cache_refill"), 2 * 4 * 2e7, 0.01);
}

TEST(a_vcpu_whose_counts_stand_still_leaves_its_domain_without_any)
{
    RIG(rig, "counter_bits: 64\ncpus: 2\ndomains: [{vcpus: 2, rates: " RIG_RATES "}]",
        "cpus: {quiet: 1}");
    CLEANUP(measurement_free) struct measurement *measurement = start(rig);

    rig_run(rig, 4 * NS_PER_S);
    report(rig, measurement);
    assert_int_equal(rig_total(rig, 1, "inst_retired"), SNAPSHOT_ABSENT);
    assert_int_equal(rig_total(rig, 1, "l1d_cache_refill"), SNAPSHOT_ABSENT);
}

TEST(only_a_change_of_counters_ends_a_measurement)
{
    RIG(rig, TWO, "");
    CLEANUP(measurement_free) struct measurement *measurement = start(rig);

    rig_apply(rig, "window: 5s");
    rig_run(rig, NS_PER_S);
    report(rig, measurement);
    rig_apply(rig, "groups: [l1d]");
    assert_int_equal(measurement_report(measurement, &rig->snapshot), -ESTALE);
}

static void live_and_die(struct rig *rig, unsigned int count)
{
    rig_change(rig, "create: {name: g, copies: %u, lifetime: 2ms}", count);
    rig_run(rig, NS_PER_MS);
    rig_run(rig, 2 * NS_PER_MS);
}

TEST(too_many_destroyed_domains_are_an_error)
{
    RIG(rig, TWO, "groups: []");
    CLEANUP(measurement_free) struct measurement *measurement = start(rig);

    live_and_die(rig, ROSTER_MAX_GRAVES / 2);
    live_and_die(rig, ROSTER_MAX_GRAVES / 2);
    report(rig, measurement);
    assert_int_equal(rig->snapshot->domains.count, 2 + ROSTER_MAX_GRAVES);
    live_and_die(rig, 1);
    assert_int_equal(measurement_report(measurement, &rig->snapshot), -EOVERFLOW);
}

TEST(any_allocation_can_fail)
{
    bool failed = true;

    for (size_t n = 1; failed; n++) {
        RIG(rig, TWO, "");
        CLEANUP(measurement_free) struct measurement *measurement = NULL;
        int result;

        allocation_fail_nth(n);
        result = measurement_start(rig->collector, &measurement);
        if (result == 0)
            result = measurement_report(measurement, &rig->snapshot);
        failed = allocation_failed();
        assert_int_equal(result, failed ? -ENOMEM : 0);
        rig_run(rig, NS_PER_S);
        assert_near(rig_metric(rig, rig_usage(rig, 1), 0, "ipc"), 1.5, 1e-6);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overlapping_measurements_are_exact_and_outlast_the_window),
        cmocka_unit_test(destroyed_domains_are_partial_and_new_ones_whole),
        cmocka_unit_test(a_vcpu_that_missed_a_turn_is_like_its_siblings),
        cmocka_unit_test(a_vcpu_whose_counts_stand_still_leaves_its_domain_without_any),
        cmocka_unit_test(only_a_change_of_counters_ends_a_measurement),
        cmocka_unit_test(too_many_destroyed_domains_are_an_error),
        cmocka_unit_test(any_allocation_can_fail),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
