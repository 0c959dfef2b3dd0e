// SPDX-License-Identifier: MIT
// Reloads, halts, failing hypercalls and failing allocations: none of them may lose a count.
#include "exporter/prometheus.h"
#include "support/allocation.h"
#include "support/rig.h"

#define TWO "domains: [{name: a, rates: " RIG_RATES "}, {vcpus: 2, rates: " RIG_RATES "}]\n"
#define PINNED_REFILLS "pinned: [cpu_cycles, inst_retired, l1d_cache_refill]\n"

static uint64_t stall_total(const struct rig *rig)
{
    return rig_total(rig, 1, "stall_backend");
}

static void assert_nothing_lost(struct rig *rig)
{
    rig_settle(rig);
    for (uint32_t i = 0; i < rig->snapshot->domains.count; i++) {
        uint16_t domid = rig_domains(rig)[i].domid;

        assert_int_equal(rig_total(rig, domid, "inst_retired"),
                         rig_truth(rig, domid, EVENT_INSTRUCTIONS));
    }
    rig_assert_sums(rig, 0, "inst_retired");
}

TEST(a_series_keeps_its_total_between_pinned_and_rotating)
{
    RIG(rig, TWO, "");

    for (int i = 0; i < 6; i++) {
        sim_advance(rig->sim, 1234 * NS_PER_MS);
        rig_apply(rig, i % 2 ? "" : PINNED_REFILLS);
    }
    assert_nothing_lost(rig);
    assert_int_equal(rig->nr_configures, 7);
    assert_near(rig_total(rig, 1, "l1d_cache_refill"), 6 * 1.234 * 2e7, 1e-4);
    assert_int_equal(rig_count(rig, &rig->snapshot->departed, 0, "inst_retired").total, 0);
}

TEST(reloads_faster_than_the_rotation_do_not_undercount)
{
    RIG(rig, TWO, "");

    for (int i = 0; i < 200; i++) {
        sim_advance(rig->sim, 15 * NS_PER_MS);
        rig_apply(rig, i % 2 ? "" : PINNED_REFILLS);
    }
    rig_run(rig, NS_PER_S);
    assert_near(stall_total(rig), 4 * 6e8, 0.01);
}

TEST(a_dropped_series_starts_from_zero_when_it_returns)
{
    RIG(rig, TWO, "groups: [stall]");

    rig_run(rig, NS_PER_S);
    rig_apply(rig, "groups: [l1d]");
    rig_run(rig, NS_PER_S);
    assert_int_equal(stall_total(rig), SNAPSHOT_ABSENT);
    rig_apply(rig, "groups: [stall]");
    rig_run(rig, NS_PER_S);
    assert_nothing_lost(rig);
    assert_int_equal(stall_total(rig), 6e8);
}

TEST(the_same_counters_are_not_configured_again)
{
    RIG(rig, TWO, "groups: [{name: g, events: [{name: x, code: 3}]}]");

    rig_run(rig, 3 * NS_PER_S);
    rig_apply(rig, "groups: [{name: g, events: [{name: x, code: 3}]}]\n"
                   "metrics: [{name: cpi, formula: cpu_cycles / inst_retired}]");
    rig_run(rig, NS_PER_S);
    assert_int_equal(rig->snapshot->window_ns, 4 * NS_PER_S);
    assert_near(rig_metric(rig, rig_usage(rig, 1), 0, "cpi"), 2.0 / 3, 1e-6);

    rig_apply(rig, "groups: [{name: g, events: [{name: renamed, code: 3}]}]");
    rig_run(rig, NS_PER_S);
    assert_nothing_lost(rig);
    assert_near(rig_total(rig, 1, "renamed"), 2e7, 0.02);
    assert_int_equal(rig->nr_configures, 1);
}

// All that the driver, Xen's sysctl dispatcher and privcmd can answer.
static const int hypercall_errors[] = {
    EPERM,  EIO,    E2BIG,  EAGAIN,  ENOMEM, EACCES,     EFAULT, EBUSY,
    ENODEV, EINVAL, ENOSYS, ENOBUFS, EPROTO, EOPNOTSUPP, ESTALE,
};

static void fail_call(const char *call, int number, bool refuses_reload)
{
    CLEANUP(config_free) struct config *config = rig_config("groups: [l1d]");
    RIG(rig, TWO, "");

    rig_run(rig, NS_PER_S);
    rig_change(rig, "fault: {call: %s, error: %s, until: 3s}", call, strerrorname_np(number));
    assert_int_equal(rig_try_apply(rig, config), refuses_reload ? -number : 0);
    sim_advance(rig->sim, NS_PER_S);
    assert_int_equal(rig_try_collect(rig), refuses_reload ? 0 : -number);
    sim_advance(rig->sim, 2 * NS_PER_S);
    assert_nothing_lost(rig);
    assert_int_equal(stall_total(rig) != SNAPSHOT_ABSENT, refuses_reload);
}

TEST(a_failed_call_loses_nothing)
{
    for (size_t i = 0; i < ARRAY_SIZE(hypercall_errors); i++) {
        fail_call("describe", hypercall_errors[i], true);
        fail_call("configure", hypercall_errors[i], true);
        // This one says that the counts have gone to another program.
        if (hypercall_errors[i] == ESTALE)
            continue;
        fail_call("read", hypercall_errors[i], false);
        fail_call("list", hypercall_errors[i], false);
    }
}

TEST(counting_resumes_when_a_guest_gives_the_pmu_back)
{
    RIG(rig, TWO, "");

    rig_run(rig, NS_PER_S);
    rig_change(rig, "status: guest_owns_pmu");
    rig_run(rig, 2 * NS_PER_S);
    assert_int_equal(rig->snapshot->status, HV_GUEST_OWNS_PMU);
    assert_int_equal(rig_usage(rig, 1)->blocks[0].counts, 0);
    assert_near(rig_usage(rig, 1)->cpu_ratio, 1, 1e-6);

    rig_change(rig, "status: ok");
    rig_collect(rig);
    rig_run(rig, NS_PER_S);
    rig_settle(rig);
    assert_int_equal(rig->nr_configures, 2);
    assert_int_equal(rig_total(rig, 1, "cpu_cycles"), 2 * 2e9);
    assert_int_equal(rig_usage(rig, 1)->uncounted_ns, 2 * NS_PER_S);
    assert_near(stall_total(rig), 2 * 6e8, 0.02);
}

TEST(counting_starts_late_if_a_guest_had_the_pmu_first)
{
    RIG(rig, "status: guest_owns_pmu\n" TWO, "");

    rig_run(rig, NS_PER_S);
    rig_change(rig, "status: ok");
    rig_run(rig, 2 * NS_PER_S);
    assert_near(rig_metric(rig, rig_usage(rig, 1), 0, "ipc"), 1.5, 1e-6);
}

TEST(only_a_reload_takes_the_counters_back)
{
    RIG(rig, TWO, "");

    rig_change(rig, "takeover: true");
    for (int i = 0; i < 3; i++)
        assert_int_equal(rig_try_collect(rig), -ESTALE);
    assert_int_equal(rig->nr_configures, 1);

    rig_apply(rig, "");
    rig_run(rig, 2 * NS_PER_S);
    assert_near(rig_metric(rig, rig_usage(rig, 1), 0, "ipc"), 1.5, 1e-6);
}

static void assert_fine_or_out_of_memory(const struct rig *rig, int result)
{
    if (result == 0)
        return;
    assert_int_equal(result, -ENOMEM);
    assert_contains(rig->error.text, "out of memory");
}

TEST(any_allocation_can_fail_in_the_first_apply)
{
    CLEANUP(config_free) struct config *config = rig_config("");

    for (size_t n = 1;; n++) {
        RIG(rig, TWO, NULL);
        int result;

        allocation_fail_nth(n);
        result = rig_try_apply(rig, config);
        if (!allocation_failed()) {
            assert_true(n > 10);
            break;
        }
        assert_fine_or_out_of_memory(rig, result);
        if (result < 0)
            rig_apply(rig, "");
        rig_run(rig, 200 * NS_PER_MS);
        assert_nothing_lost(rig);
    }
}

// Gives the next call all there is to do: a new domain, a departed one, and a new name.
static void stir(struct rig *rig)
{
    rig_run(rig, 100 * NS_PER_MS);
    rig_change(rig, "create: {name: new, copies: 3, rates: {inst_retired: 1e9}}");
    sim_advance(rig->sim, 100 * NS_PER_MS);
    assert_int_equal(sim_destroy(rig->sim, 2), 0);
    assert_int_equal(sim_rename(rig->sim, 1, "renamed"), 0);
}

TEST(any_allocation_can_fail_in_a_reload)
{
    static const char *const texts[] = {
        "groups: [l1d]",
        "groups: [{name: g, events: [{name: other, code: 0x24}]}]",
    };

    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        CLEANUP(config_free) struct config *config = rig_config(texts[i]);
        bool failed = true;

        for (size_t n = 1; failed; n++) {
            RIG(rig, TWO, "groups: [{name: g, events: [stall_backend]}]");
            int result;

            stir(rig);
            allocation_fail_nth(n);
            result = rig_try_apply(rig, config);
            failed = allocation_failed();
            assert_true(failed || n > 10);
            assert_fine_or_out_of_memory(rig, result);
            rig_run(rig, 100 * NS_PER_MS);
            assert_nothing_lost(rig);
            assert_int_equal(stall_total(rig), result < 0 ? rig_truth(rig, 1, 0x24) : UINT64_MAX);
        }
    }
}

TEST(any_allocation_can_fail_in_a_collection)
{
    for (int has_driver = 0; has_driver <= 1; has_driver++) {
        bool failed = true;

        for (size_t n = 1; failed; n++) {
            RIG(rig, has_driver ? TWO : "status: no_driver\n" TWO, "");
            int result;

            stir(rig);
            rig_change(rig, "create: {name: many, copies: 30, rates: {inst_retired: 1e9}}");
            sim_advance(rig->sim, 200 * NS_PER_MS);
            allocation_fail_nth(n);
            result = rig_try_collect(rig);
            failed = allocation_failed();
            assert_int_equal(result < 0, failed);
            assert_fine_or_out_of_memory(rig, result);
            rig_collect(rig);
            assert_int_equal(rig->snapshot->domains.count, 34);
            if (has_driver)
                assert_nothing_lost(rig);
        }
    }
}

TEST(the_steady_state_allocates_nothing)
{
    RIG(rig, TWO, "");

    rig_run(rig, NS_PER_S);
    for (int i = 0; i < 20; i++) {
        // The simulator makes one allocation for a read and one for a list.
        allocation_fail_nth(3);
        rig_run(rig, NS_PER_S);
        assert_false(allocation_failed());
    }
}

TEST(a_domain_takes_under_eight_kilobytes)
{
    RIG(rig, "cpus: 8\ndomains: [{name: guest, copies: 256, rates: " RIG_RATES "}]", "");
    size_t before;

    rig_run(rig, 2 * NS_PER_S);
    before = allocation_live_bytes();
    collector_free(TAKE(rig->collector));
    assert_in_range(before - allocation_live_bytes(), 1, 256 * 8192);
}

static size_t scrape_series(const struct rig *rig)
{
    struct buffer text = {0};
    size_t count = 0;

    prometheus_write_snapshot(&text, rig->snapshot);
    buffer_add(&text, "", 1);
    assert_false(text.failed);
    for (const char *line = text.data; *line; line = rawmemchr(line, '\n') + 1)
        count += *line != '#';
    buffer_release(&text);
    return count;
}

TEST(memory_and_series_stay_flat_through_100000_lifetimes)
{
    RIG(rig, "cpus: 4\ntimeslice: 100us\n" TWO, "");
    size_t settled_bytes = 0, settled_series = 0;

    for (int round = 1; round <= 1000; round++) {
        rig_change(rig,
                   "create: {name: g, copies: 100, lifetime: 4ms, rates: {inst_retired: 1e9}}");
        rig_run(rig, 3 * NS_PER_MS);
        assert_int_equal(rig->snapshot->domains.count, 102);
        if (round % 10 == 0)
            assert_true(scrape_series(rig) > settled_series + 100 * 10);
        if (round % 25 == 0)
            rig_apply(rig, round % 50 ? PINNED_REFILLS : "");
        rig_run(rig, 2 * NS_PER_MS);
        assert_int_equal(rig->snapshot->domains.count, 2);
        // By now every CPU has run a guest, and so has series.
        if (round == 100) {
            rig_run(rig, NS_PER_S);
            settled_bytes = allocation_live_bytes();
            settled_series = scrape_series(rig);
        }
    }
    assert_in_range(allocation_live_bytes(), 1, settled_bytes + 4096);
    rig_run(rig, NS_PER_S);
    assert_int_equal(scrape_series(rig), settled_series);
    assert_nothing_lost(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_series_keeps_its_total_between_pinned_and_rotating),
        cmocka_unit_test(reloads_faster_than_the_rotation_do_not_undercount),
        cmocka_unit_test(a_dropped_series_starts_from_zero_when_it_returns),
        cmocka_unit_test(the_same_counters_are_not_configured_again),
        cmocka_unit_test(a_failed_call_loses_nothing),
        cmocka_unit_test(counting_resumes_when_a_guest_gives_the_pmu_back),
        cmocka_unit_test(counting_starts_late_if_a_guest_had_the_pmu_first),
        cmocka_unit_test(only_a_reload_takes_the_counters_back),
        cmocka_unit_test(any_allocation_can_fail_in_the_first_apply),
        cmocka_unit_test(any_allocation_can_fail_in_a_reload),
        cmocka_unit_test(any_allocation_can_fail_in_a_collection),
        cmocka_unit_test(the_steady_state_allocates_nothing),
        cmocka_unit_test(a_domain_takes_under_eight_kilobytes),
        cmocka_unit_test(memory_and_series_stay_flat_through_100000_lifetimes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
