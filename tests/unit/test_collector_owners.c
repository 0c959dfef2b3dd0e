// SPDX-License-Identifier: MIT
// Who is charged for what as domains come and go, and what is left absent on unusual hosts.
#include "support/rig.h"

#include "collector/roster.h"

#define RATES "rates: {cpu_cycles: 2e9, inst_retired: 3e9}"
#define TWO "domains: [{name: a, rates: " RIG_RATES "}, {name: b, rates: " RIG_RATES "}]\n"

static const char *name_of(const struct rig *rig, uint16_t domid)
{
    return snapshot_string(rig->snapshot, rig_find(rig, domid)->name);
}

static uint64_t departed(const struct rig *rig, const char *series)
{
    return rig_count(rig, &rig->snapshot->departed, 0, series).total;
}

static void reuse_domid_1(struct rig *rig)
{
    assert_int_equal(sim_destroy(rig->sim, 1), 0);
    rig_change(rig, "create: {name: heir, domid: 1, " RATES "}");
}

TEST(an_idle_domain_has_no_ipc)
{
    RIG(rig, TWO, "");

    rig_run(rig, NS_PER_S);
    rig_settle(rig);
    rig_run(rig, 11 * NS_PER_S);
    for (uint16_t domid = 1; domid <= 2; domid++) {
        const struct snapshot_usage *usage = rig_usage(rig, domid);

        assert_true(isnan(rig_metric(rig, usage, 0, "ipc")));
        assert_true(isnan(rig_coverage(rig, usage, 0, "l1d")));
        assert_near(rig_metric(rig, usage, 0, "memory_bytes_per_second"), 0, 0);
        assert_near(rig_count(rig, usage, 0, "cpu_cycles").per_second, 0, 0);
        assert_near(usage->cpu_ratio, 0, 0);
        assert_int_equal(rig_total(rig, domid, "cpu_cycles"), 2e9);
    }
}

TEST(a_pmu_that_does_not_count_is_reported)
{
    RIG(rig, TWO, "");

    rig_run(rig, NS_PER_S);
    assert_false(rig->snapshot->stalled);
    rig_change(rig, "counting: false");
    rig_run(rig, 2 * NS_PER_S);
    assert_true(rig->snapshot->stalled);
    rig_change(rig, "counting: true");
    rig_run(rig, NS_PER_S);
    assert_false(rig->snapshot->stalled);
    rig_settle(rig);
    rig_run(rig, 5 * NS_PER_S);
    assert_false(rig->snapshot->stalled);
}

TEST(a_reused_domid_starts_afresh)
{
    RIG(rig, TWO, "");

    rig_run(rig, 5 * NS_PER_S);
    assert_int_equal(departed(rig, "cpu_cycles"), 0);
    sim_advance(rig->sim, NS_PER_S);
    rig_collect(rig);
    reuse_domid_1(rig);
    rig_run(rig, NS_PER_S);
    rig_settle(rig);

    assert_string_equal(name_of(rig, 1), "heir");
    assert_int_equal(rig_total(rig, 1, "cpu_cycles"), 2e9);
    assert_near(rig_usage(rig, 1)->cpu_ratio, 1, 1e-6);
    assert_int_equal(departed(rig, "cpu_cycles"), 6 * 2e9);
    assert_near(departed(rig, "l1d_cache_refill"), 6 * 2e7, 0.01);
    assert_true(isnan(rig_count(rig, &rig->snapshot->departed, 0, "cpu_cycles").per_second));
    rig_assert_sums(rig, 0, "cpu_cycles");
}

TEST(a_domain_that_was_never_seen_is_among_the_departed)
{
    RIG(rig, "cpus: 3\n" TWO, "");

    rig_change(rig, "create: {lifetime: 250ms, " RATES "}");
    rig_run(rig, NS_PER_S);
    rig_settle(rig);
    assert_int_equal(departed(rig, "inst_retired"), 0.25 * 3e9);
    assert_int_equal(departed(rig, "l1d_cache_refill"), SNAPSHOT_ABSENT);
    rig_assert_sums(rig, 0, "inst_retired");
}

static void swap_b_for_c(struct rig *rig)
{
    assert_int_equal(sim_destroy(rig->sim, 2), 0);
    rig_change(rig, "create: {name: c, domid: 3, " RATES "}");
}

TEST(a_domain_that_only_one_call_saw_waits)
{
    RIG(rig, TWO, "");

    rig->between_calls = swap_b_for_c;
    rig_run(rig, NS_PER_S);
    assert_int_equal(rig->snapshot->domains.count, 1);

    rig->between_calls = reuse_domid_1;
    rig_run(rig, NS_PER_S);
    assert_null(rig_find(rig, 1));
    assert_string_equal(name_of(rig, 3), "c");

    rig_run(rig, NS_PER_S);
    rig_settle(rig);
    assert_int_equal(rig_total(rig, 1, "cpu_cycles"), rig_truth(rig, 1, EVENT_CYCLES));
    rig_assert_sums(rig, 0, "cpu_cycles");
}

TEST(names_and_uuids_do_not_identify_a_domain)
{
    RIG(rig,
        "domains:\n"
        "- {name: twin, uuid: 00000000-0000-0000-0000-000000000000, " RATES "}\n"
        "- {name: twin, uuid: 00000000-0000-0000-0000-000000000000, " RATES "}\n"
        "- {domid: 9, " RATES "}\n",
        "");

    rig_run(rig, NS_PER_S);
    assert_string_equal(name_of(rig, 1), name_of(rig, 2));
    assert_string_equal(name_of(rig, 9), "Domain-9");

    assert_int_equal(sim_rename(rig->sim, 1, "a\"\n\xff"), 0);
    assert_int_equal(sim_rename(rig->sim, 2, NULL), 0);
    rig_change(rig, "{domain: 9, uuid: 11111111-1111-1111-1111-111111111111}");
    rig_run(rig, 2 * NS_PER_S);
    rig_settle(rig);
    assert_string_equal(name_of(rig, 1), "a\"\n\xef\xbf\xbd");
    assert_string_equal(name_of(rig, 2), "Domain-2");
    for (uint32_t i = 0; i < 3; i++)
        assert_int_equal(rig_count(rig, &rig_domains(rig)[i].usage, 0, "cpu_cycles").total, 6e9);
}

TEST(a_long_name_is_cut)
{
    RIG(rig, TWO, "");
    CLEANUP(free) char *longest = repeated("", "x", ROSTER_MAX_NAME_BYTES, "");
    CLEANUP(free) char *longer = repeated("", "x", ROSTER_MAX_NAME_BYTES - 1, "\xc3\xa9");

    assert_int_equal(sim_rename(rig->sim, 1, longest), 0);
    assert_int_equal(sim_rename(rig->sim, 2, longer), 0);
    rig_collect(rig);
    assert_string_equal(name_of(rig, 1), longest);
    assert_string_equal(name_of(rig, 2), longest + 1);
}

TEST(vcpus_that_share_a_cpu_steal_from_each_other)
{
    RIG(rig, "cpus: 1\n" TWO, "");

    rig_run(rig, 4 * NS_PER_S);
    assert_near(rig_usage(rig, 1)->cpu_ratio, 0.5, 0.01);
    assert_near(rig_usage(rig, 1)->steal_ns, 2e9, 0.01);
    assert_near(rig_usage(rig, 1)->switches, 4 / 0.02, 0.02);
    assert_near(rig_count(rig, rig_usage(rig, 1), 0, "cpu_cycles").per_second, 1e9, 0.01);
    assert_near(rig_count(rig, &rig_cpus(rig)[0].usage, 0, "cpu_cycles").per_second, 2e9, 1e-5);
}

TEST(time_on_another_kind_of_core_is_not_multiplexing)
{
    RIG(rig,
        "cores: [{midr: 0x410fd083, cpus: 1}, {midr: 0x410fd990, cpus: 1, "
        "scale: {inst_retired: 0.5}}]\ndomains: [{cpu: 0, rates: " RIG_RATES "}]",
        "groups: [l1d]");

    rig_run(rig, NS_PER_S);
    assert_int_equal(rig_usage(rig, 1)->blocks[1].counts, 0);
    assert_int_equal(sim_move(rig->sim, 1, 0, 1), 0);
    rig_run(rig, 3 * NS_PER_S);
    rig_settle(rig);
    for (unsigned int core = 0; core < 2; core++) {
        const struct snapshot_usage *usage = rig_usage(rig, 1);

        assert_int_equal(rig_count(rig, usage, core, "l1d_cache_refill").total, core ? 6e7 : 2e7);
        assert_near(rig_metric(rig, usage, core, "ipc"), core ? 0.75 : 1.5, 1e-6);
        assert_near(rig_coverage(rig, usage, core, "l1d"), 1, 0);
        assert_int_equal(rig_cpus(rig)[core].core, core);
    }
}

TEST(offline_cpus_and_unstarted_domains_get_no_values)
{
    RIG(rig, "cpus: 4\noffline: [1, 2]\ndomains: [{" RATES "}, {state: paused}]", "");

    rig_run(rig, NS_PER_S);
    assert_int_equal(rig->snapshot->cpus.count, 2);
    assert_int_equal(rig_cpus(rig)[1].id, 3);
    assert_int_equal(rig_usage(rig, 2)->blocks[0].counts, 0);
    assert_int_equal(rig_find(rig, 2)->state, HV_PAUSED);
    // It has counts on this core, so a pinned series in which nothing happened is a true zero.
    assert_int_equal(rig_total(rig, 1, "cpu_cycles:h"), 0);
}

TEST(excluded_and_wrapped_time_is_uncounted)
{
    RIG(rig, "cpus: 3\ndomains: [{cpu: 0, " RATES "}, {cpu: 1, " RATES "}]",
        "cpus: {quiet: [1], excluded: [2]}");

    rig_run(rig, NS_PER_S);
    assert_int_equal(sim_move(rig->sim, 1, 0, 2), 0);
    rig_run(rig, 3 * NS_PER_S);
    assert_near(rig_count(rig, rig_usage(rig, 1), 0, "cpu_cycles").coverage, 0.25, 0.01);
    rig_run(rig, 12 * NS_PER_S);
    assert_true(isnan(rig_count(rig, rig_usage(rig, 1), 0, "cpu_cycles").per_second));
    rig_settle(rig);

    assert_int_equal(rig_total(rig, 1, "cpu_cycles"), 2e9);
    assert_int_equal(rig_usage(rig, 1)->uncounted_ns, 15 * NS_PER_S);
    assert_int_equal(rig_total(rig, 2, "inst_retired"), SNAPSHOT_ABSENT);
    assert_int_equal(rig_usage(rig, 2)->uncounted_ns, 16 * NS_PER_S);
    assert_int_equal(rig_cpus(rig)[1].mode, SNAPSHOT_CPU_QUIET);
    assert_int_equal(rig_cpus(rig)[2].mode, SNAPSHOT_CPU_EXCLUDED);
}

TEST(without_the_driver_cpu_time_is_still_served)
{
    RIG(rig,
        "status: no_driver\n"
        "domains: [{uuid: 00000000-0000-0000-0000-000000000000, memory_mib: 64, duty: 0.5}]",
        "");
    uint64_t generation;

    rig_run(rig, 4 * NS_PER_S);
    assert_int_equal(rig->snapshot->status, HV_NO_DRIVER);
    assert_int_equal(rig->nr_configures, 0);
    assert_near(rig_usage(rig, 1)->cpu_ns, 2e9, 0.03);
    assert_near(rig_usage(rig, 1)->cpu_ratio, 0.5, 0.03);
    assert_int_equal(rig_usage(rig, 1)->steal_ns, SNAPSHOT_ABSENT);
    assert_int_equal(rig_usage(rig, 1)->switches, SNAPSHOT_ABSENT);
    assert_int_equal(rig_find(rig, 1)->memory_bytes, 64 << 20);
    generation = rig_find(rig, 1)->generation;

    assert_int_equal(sim_destroy(rig->sim, 1), 0);
    rig_change(rig, "create: {domid: 1, uuid: 00000000-0000-0000-0000-000000000000}");
    rig_run(rig, NS_PER_S);
    assert_int_not_equal(rig_find(rig, 1)->generation, generation);
    assert_int_equal(rig_usage(rig, 1)->cpu_ns, NS_PER_S);
    assert_near(rig_usage(rig, 1)->cpu_ratio, 1, 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_idle_domain_has_no_ipc),
        cmocka_unit_test(a_pmu_that_does_not_count_is_reported),
        cmocka_unit_test(a_reused_domid_starts_afresh),
        cmocka_unit_test(a_domain_that_was_never_seen_is_among_the_departed),
        cmocka_unit_test(a_domain_that_only_one_call_saw_waits),
        cmocka_unit_test(names_and_uuids_do_not_identify_a_domain),
        cmocka_unit_test(a_long_name_is_cut),
        cmocka_unit_test(vcpus_that_share_a_cpu_steal_from_each_other),
        cmocka_unit_test(time_on_another_kind_of_core_is_not_multiplexing),
        cmocka_unit_test(offline_cpus_and_unstarted_domains_get_no_values),
        cmocka_unit_test(excluded_and_wrapped_time_is_uncounted),
        cmocka_unit_test(without_the_driver_cpu_time_is_still_served),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
