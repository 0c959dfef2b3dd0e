// SPDX-License-Identifier: MIT
// The counting rules. plan_text() also checks every plan's invariants.
#include "support/texts.h"

#include "collector/draft.h"
#include "support/planning.h"

#define FOUR "l1d_cache, l1i_cache, l2d_cache, bus_access"

static struct error error;
static struct plan *plan;
static const struct plan_core *core;
static const struct xen_hpmu_schedule *schedule;

static int try_plan(struct hv_host host, const char *text)
{
    plan_free(TAKE(plan));
    return plan_text(text, strlen(text), &host, &plan, &error);
}

static void make(struct hv_host host, const char *text)
{
    if (try_plan(host, text) < 0) {
        print_error("%s\n", error.text);
        abort();
    }
    core = &plan->cores[0];
    schedule = &plan->config.schedules[0];
}

static void refused(struct hv_host host, const char *text, const char *message)
{
    assert_int_equal(try_plan(host, text), -EINVAL);
    assert_contains(error.text, message);
}

static struct hv_host server(unsigned int nr_counters)
{
    return host_of(MIDR_N2, nr_counters, ALL_EVENTS);
}

static const struct plan_series *guest(const char *event)
{
    return find_series(core, event, MODE_GUEST);
}

TEST(defaults_count_all_that_a_server_offers)
{
    make(server(6), "");

    // 26 events, one of them in both top-down turns, on four counters.
    assert_int_equal(core->nr_series, 3 + 26);
    assert_int_equal(schedule->nr_turns, 7);
    assert_int_equal(__builtin_popcount(guest("br_mis_pred")->rows), 2);
    assert_int_equal(plan->config.tick_ns, 10000000);
    assert_int_equal(plan->nr_notes, 0);
    assert_ptr_equal(&core->series[core->cycles_series], guest("cpu_cycles"));
    assert_int_equal(guest("cpu_cycles")->slot[0], XEN_HPMU_CYCLE_SLOT);
    assert_true(find_series(core, "cpu_cycles", MODE_HYPERVISOR)->pinned);
    assert_int_equal(plan->nr_metrics, 25);
    for (unsigned int i = 0; i < plan->nr_metrics; i++)
        assert_int_not_equal(core->formulas[i].rows, 0);
}

TEST(defaults_skip_what_a_board_lacks)
{
    make(host_of(MIDR_A53, 6, BOARD_EVENTS), "");
    assert_int_equal(schedule->nr_turns, 3); // 11 events
    assert_null(find_formula(plan, 0, "llc_mpki"));
    assert_non_null(find_formula(plan, 0, "l1d_tlb_mpki"));
    assert_int_equal(plan->nr_notes, 0);

    make(host_of(MIDR_A53, 6, BOARD_EVENTS), "groups: [stall, topdown]");
    assert_int_equal(count_notes(plan, "\"frontend_stall_ratio\" is absent"), 1);
    assert_int_equal(count_notes(plan, "group \"topdown\" is absent"), 1);
    assert_int_equal(core->members[0].nr_series, 0);
}

TEST(an_emulator_without_instructions_counts_cycles)
{
    make(host_of(MIDR_A72, 6, EVENT_BIT(0x00) | EVENT_BIT(0x11)), "");
    assert_int_equal(core->nr_series, 2);
    assert_int_equal(schedule->nr_turns, 0);
    assert_int_equal(plan->config.tick_ns, 40000000);
    assert_null(find_formula(plan, 0, "ipc"));
    assert_int_equal(count_notes(plan, "cortex-a72: event \"inst_retired\" is absent"), 1);
    assert_int_equal(core->nr_offers, 2);
}

TEST(hosts_with_nothing_to_count_get_empty_plans)
{
    struct hv_host host = server(6);

    make((struct hv_host){.status = HV_NO_DRIVER}, "");
    assert_int_equal(plan->nr_cores, 0);

    host.status = HV_GUEST_OWNS_PMU;
    make(host, "");
    assert_int_equal(schedule->nr_turns, 7);

    host.pmu.classes[0] = (struct xen_hpmu_class){.midr = MIDR_N2};
    make(host, "pinned: [" FOUR "]");
    assert_string_equal(core->name, "neoverse-n2");
    assert_int_equal(core->nr_series + core->nr_offers + schedule->nr_slots + plan->nr_notes, 0);
    assert_int_equal(core->cycles_series, -1);
}

TEST(each_core_of_a_mixed_host_has_its_own_plan)
{
    struct hv_host host = host_of(MIDR_A53, 6, BOARD_EVENTS);

    host_add_class(&host, MIDR_A55, 6, ALL_EVENTS);
    make(host, "groups: [branch, {name: g, events: [{name: x, code: 0xe1, core: cortex-a55}]}]\n"
               "cpus: {quiet: 1, excluded: 2}");
    assert_string_equal(find_formula(plan, 0, "branch_miss_ratio")->text, "br_mis_pred / br_pred");
    assert_contains(find_formula(plan, 1, "branch_miss_ratio")->text, "br_retired");
    assert_null(guest("x"));
    assert_non_null(find_series(&plan->cores[1], "x", MODE_GUEST));
    assert_int_equal(plan->config.quiet.bits[0], 2);
    assert_int_equal(plan->config.excluded.bits[0], 4);
    assert_int_equal(count_notes(plan, "cpus.excluded names CPU 2"), 1);
    assert_int_equal(plan->nr_notes, 2);
}

TEST(events_with_one_code_get_a_counter_each)
{
    CLEANUP(free)
    char *text = repeated("groups:\n", "- {name: g#, events: [{name: e#, code: 8}]}\n", 12, "");

    make(server(6), text);
    assert_int_equal(core->nr_series, 3 + 12);
    assert_int_equal(schedule->nr_turns, 3);

    make(server(6), "pinned: [{name: Instructions, code: 0x1b, mode: kernel}]\ngroups: []");
    assert_int_equal(find_series(core, "instructions", MODE_KERNEL)->code, 0x1b);
    assert_int_equal(guest("inst_retired")->code, 0x08);
}

TEST(metrics_pull_in_their_events)
{
    make(server(6), "pinned: []\ngroups: []\nmetrics: [{name: m, formula: ld_spec / st_spec}]");
    assert_int_equal(core->nr_series, 4);
    assert_true(guest("cpu_cycles")->pinned);
    assert_int_equal(find_formula(plan, 0, "ipc")->rows, 2);
    assert_int_equal(find_formula(plan, 0, "m")->rows, 2);
    assert_int_equal(plan->config.tick_ns, 40000000);
}

TEST(halves_stand_for_the_whole)
{
    static const char *const texts[] = {
        "pinned: [inst_retired:u, instructions:k]",
        "pinned: [inst_retired, inst_retired:u, inst_retired:k]",
        "pinned: [inst_retired:u]",
        "metrics: [{name: m, formula: inst_retired:k / inst_retired}]",
    };

    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        make(server(6), texts[i]);
        const struct plan_input *input = &find_formula(plan, 0, "ipc")->inputs[0];

        assert_null(guest("inst_retired"));
        assert_int_equal(input->nr_series, 2);
        assert_ptr_equal(&core->series[input->series[0]],
                         find_series(core, "inst_retired", MODE_USER));
        assert_ptr_equal(&core->series[input->series[1]],
                         find_series(core, "inst_retired", MODE_KERNEL));
    }
}

TEST(hypervisor_cycles_give_way_only_when_that_helps)
{
    make(server(6), "groups: [{name: g, events: [" FOUR ", cycles]}]");
    assert_non_null(find_series(core, "cpu_cycles", MODE_HYPERVISOR));

    make(server(6), "groups: [{name: g, events: [" FOUR ", ld_spec]}]");
    assert_null(find_series(core, "cpu_cycles", MODE_HYPERVISOR));
    assert_int_equal(count_notes(plan, "\"cpu_cycles:h\" is not pinned"), 1);

    make(server(6), "metrics: [{name: m, formula: ld_spec + st_spec + dp_spec + ase_spec + "
                    "vfp_spec + isb_spec}]");
    assert_non_null(find_series(core, "cpu_cycles", MODE_HYPERVISOR));
    assert_int_equal(find_formula(plan, 0, "m")->rows, 0);
}

TEST(few_counters_lose_metrics_and_say_so)
{
    struct hv_host host = server(1);

    make(server(2), "");
    assert_int_equal(schedule->nr_turns, XEN_HPMU_MAX_TURNS);
    assert_int_equal(find_formula(plan, 0, "l1d_miss_ratio")->rows, 0);
    assert_int_equal(count_notes(plan, "\"topdown_retiring_ratio\" is absent: no counter"), 1);

    make(host, "");
    assert_non_null(find_formula(plan, 0, "ipc"));
    assert_int_equal(count_notes(plan, "no counter is left"), 24);

    host.pmu.classes[0].flags = XEN_HPMU_CLASS_probed;
    make(host, "");
    assert_int_equal(core->nr_series, 1);
    assert_int_equal(guest("cpu_cycles")->slot[0], 1);
}

TEST(what_the_user_wrote_must_fit)
{
    const char *group =
        "- {name: g#, events: [{name: a#, code: 8}, {name: b#, code: 8}, {name: c#, code: 8}]}\n";
    CLEANUP(free) char *most = repeated("groups:\n", group, XEN_HPMU_MAX_TURNS, "");
    CLEANUP(free) char *more = repeated("groups:\n", group, XEN_HPMU_MAX_TURNS + 1, "");

    make(server(4), "pinned: [" FOUR ", cycles]");
    refused(server(3), "pinned: [" FOUR "]", "t.yaml:1:43: too many pinned events");
    refused(
        server(6), "groups: [{name: g, events: [" FOUR ", ld_spec, st_spec]}]",
        "t.yaml:1:28: group \"g\" is too large for neoverse-n2: it needs 6 counters, and 5 of 6");
    make(host_of(MIDR_A53, 6, BOARD_EVENTS),
         "groups: [{name: g, events: [" FOUR ", ld_spec, st_spec]}]");
    make(server(6), most);
    refused(server(6), more, "no room for group \"g16\"");
}

TEST(the_largest_requests_are_planned)
{
    CLEANUP(free)
    char *events = repeated("- {name: g#, events: [", "{name: e#_@, code: 8},", 14, "]}\n");

    for (char *c = events; *c; c++)
        if (*c == '@')
            *c = '#';
    CLEANUP(free)
    char *groups = repeated("pinned: []\ngroups:\n", events, XEN_HPMU_MAX_TURNS, "metrics:\n");
    CLEANUP(free)
    char *text =
        repeated(groups, "- {name: m#, formula: ld_dep_stall + cycles}\n", REQUEST_MAX_METRICS, "");

    make(server(14), text);
    assert_int_equal(core->nr_series, 14 * XEN_HPMU_MAX_TURNS);
    assert_int_equal(plan->nr_notes, DRAFT_MAX_NOTES + 1);
    assert_true(nr_builtin_metrics + REQUEST_MAX_METRICS <= DRAFT_MAX_METRICS);
}

static void print_random_events(FILE *out, unsigned short seed[3], const char *separator)
{
    static const char *const suffixes[] = {"", "", "", "", "", "", ":h", ":u"};

    for (long left = nrand48(seed) % 5; left >= 0; left--)
        fprintf(out, "%s%s%s", arm_events[nrand48(seed) % 80].name, suffixes[nrand48(seed) % 8],
                left ? separator : "");
}

static char *random_config(unsigned short seed[3])
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    if (nrand48(seed) % 2) {
        fputs("pinned: [", out);
        print_random_events(out, seed, ", ");
        fputs("]\n", out);
    }
    fputs("groups:\n- topdown\n- tlb\n- l2", out);
    for (long i = nrand48(seed) % 4; i > 0; i--) {
        fprintf(out, "\n- name: g%ld\n  events:\n  - ", i);
        print_random_events(out, seed, "\n  - ");
    }
    fputs("\nmetrics:", out);
    for (long i = nrand48(seed) % 8; i > 0; i--) {
        fprintf(out, "\n- name: m%ld\n  formula: ", i);
        print_random_events(out, seed, " + ");
    }
    fclose(out);
    return text;
}

TEST(random_requests_on_random_hosts_keep_the_invariants)
{
    unsigned short seed[3] = {4, 5, 6};
    unsigned int planned = 0;

    for (unsigned int round = 0; round < 400; round++) {
        CLEANUP(free) char *text = random_config(seed);
        struct hv_host host = server(1 + round % 14);

        host_add_class(&host, MIDR_A53, 6, (uint64_t)nrand48(seed));
        if (round % 3 == 0)
            host.pmu.classes[0].flags = XEN_HPMU_CLASS_probed;

        if (try_plan(host, text) == 0)
            planned++;
        else
            assert_contains(error.text, "t.yaml:");
    }
    assert_true(planned > 200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_count_all_that_a_server_offers),
        cmocka_unit_test(defaults_skip_what_a_board_lacks),
        cmocka_unit_test(an_emulator_without_instructions_counts_cycles),
        cmocka_unit_test(hosts_with_nothing_to_count_get_empty_plans),
        cmocka_unit_test(each_core_of_a_mixed_host_has_its_own_plan),
        cmocka_unit_test(events_with_one_code_get_a_counter_each),
        cmocka_unit_test(metrics_pull_in_their_events),
        cmocka_unit_test(halves_stand_for_the_whole),
        cmocka_unit_test(hypervisor_cycles_give_way_only_when_that_helps),
        cmocka_unit_test(few_counters_lose_metrics_and_say_so),
        cmocka_unit_test(what_the_user_wrote_must_fit),
        cmocka_unit_test(the_largest_requests_are_planned),
        cmocka_unit_test(random_requests_on_random_hosts_keep_the_invariants),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
