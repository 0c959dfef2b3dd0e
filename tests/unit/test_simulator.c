// SPDX-License-Identifier: MIT
// The simulated host, seen through hv.h. Expected counts are rates multiplied by times.

#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "base/clock.h"
#include "hv-interface/sim/host.h"

enum {
    REFILL = 0x03,
    INSTRUCTIONS = 0x08,
    CYCLES = 0x11,
    VENDOR = 0xe1
};
enum {
    CYCLE_SLOT,
    GUEST_SLOT,
    XEN_SLOT,
    TURN_SLOT,
    SLOTS
};
enum {
    TIME = -1,
    TURNS = 2,
    ROWS = TURNS + 1,
    CLASSES = 2
};

#define RATES "rates: {cycles: 2e9, inst_retired: 3e9, inst_retired:h: 1e6, 3: 4e7, 0xe1: 5e5}"

static struct sim *sim;
static struct hv *hv;
static struct xen_hpmu_config config;
static struct hv_records records;
static struct error error;
static uint64_t epoch;

static void configure(void)
{
    assert_int_equal(hv->ops->configure(hv, &config, &epoch, &error), 0);
}

static struct hv_host describe(void)
{
    struct hv_host host;

    assert_int_equal(hv->ops->describe(hv, &config.excluded, &host, &error), 0);
    return host;
}

static int teardown(void **state)
{
    (void)state;
    sim_close(TAKE(sim));
    return 0;
}

// Opens a scenario, and prepares three pinned events and two turns on each class.
static void open_host(const char *scenario)
{
    teardown(NULL);
    if (sim_open(scenario, &sim, &error) < 0)
        fail_msg("%s", error.text);
    hv = sim_hv(sim);

    config = (struct xen_hpmu_config){.tick_ns = 10 * NS_PER_MS};
    for (uint32_t class = 0; class < sim->class_count; class ++)
        config.schedules[class] = (struct xen_hpmu_schedule){
            .nr_slots = SLOTS,
            .nr_turns = TURNS,
            .events = {{{CYCLES, SIM_MODE_GUEST, 0},
                        {INSTRUCTIONS, SIM_MODE_GUEST, 0},
                        {INSTRUCTIONS, XEN_HPMU_MODE_hypervisor, 0}},
                       {[TURN_SLOT] = {REFILL, SIM_MODE_GUEST, 0}},
                       {[TURN_SLOT] = {VENDOR, XEN_HPMU_MODE_kernel, 0}}},
        };
}

static void start(const char *scenario)
{
    open_host(scenario);
    configure();
}

static int try_read(void)
{
    return hv->ops->read(hv, epoch, &records, &error);
}

// Runs, ends the epoch, and reads its final counts.
static void run_epoch(uint64_t elapsed_ns)
{
    sim_advance(sim, elapsed_ns);
    configure();
    assert_int_equal(hv->ops->read(hv, epoch - 1, &records, &error), 0);
}

static void change(const char *text)
{
    if (sim_change(sim, text, &error) < 0)
        fail_msg("%s", error.text);
}

static const struct xen_hpmu_record *record_at(size_t index)
{
    size_t offset = index * pmu_record_size(&config);

    return offset < records.size_bytes ? (const void *)((const char *)records.data + offset) : NULL;
}

static const struct xen_hpmu_record *find(unsigned int kind, unsigned int domid, unsigned int id)
{
    const struct xen_hpmu_record *record;

    for (size_t i = 0; (record = record_at(i)); i++)
        if (record->kind == kind && record->domid == domid && record->id == id)
            return record;
    fail_msg("no record of kind %u for %u.%u", kind, domid, id);
    abort();
}

static const struct xen_hpmu_record *guest(unsigned int domid)
{
    return find(XEN_HPMU_RECORD_vcpu, domid, 0);
}

static uint64_t cell(const struct xen_hpmu_record *record, int class, int row, int slot)
{
    return ((const uint64_t *)(record + 1))[(class * ROWS + row) * (SLOTS + 1) + 1 + slot];
}

static uint64_t total(const struct xen_hpmu_record *record, int class, int slot)
{
    return cell(record, class, 0, slot) + cell(record, class, 1, slot) +
           cell(record, class, 2, slot);
}

static const struct hv_domain *list(size_t expected_count)
{
    const struct hv_domain *domains;
    size_t count;

    assert_int_equal(hv->ops->list(hv, &domains, &count, &error), 0);
    assert_int_equal(count, expected_count);
    return domains;
}

static void pinned_counts_are_exact_through_wraps(void **state)
{
    (void)state;
    start("domains: [{" RATES "}]");
    run_epoch(10 * NS_PER_S);

    assert_int_equal(total(guest(1), 0, TIME), 10 * NS_PER_S);
    assert_int_equal(total(guest(1), 0, CYCLE_SLOT), 20000000000);
    assert_int_equal(total(guest(1), 0, GUEST_SLOT), 30000000000);
    assert_int_equal(total(guest(1), 0, XEN_SLOT), 10000000);
    assert_int_equal(sim_true_count(sim, 1, 0, REFILL, SIM_MODE_GUEST), 400000000);
    assert_int_equal(sim_true_count(sim, 1, 0, REFILL, XEN_HPMU_MODE_kernel), 100000000);
}

static void turns_share_the_time_and_keep_ratios(void **state)
{
    (void)state;
    start("domains: [{" RATES "}]");
    run_epoch(10 * NS_PER_S);

    assert_int_equal(cell(guest(1), 0, 0, TIME), 0);
    assert_in_range(cell(guest(1), 0, 1, TIME), 4900 * NS_PER_MS, 5100 * NS_PER_MS);
    assert_in_range(cell(guest(1), 0, 1, GUEST_SLOT) * 100000 / cell(guest(1), 0, 1, TURN_SLOT),
                    7499990, 7500010);
    assert_in_range(cell(guest(1), 0, 2, TIME) * 10 / cell(guest(1), 0, 2, TURN_SLOT), 79990,
                    80010);
}

static void owners_add_up_to_cpus_in_the_abis_order(void **state)
{
    static const unsigned int order[][3] = {{0, 0, 0}, {0, 0, 2}, {1, 0, 0}, {1, 0, 2},
                                            {2, 1, 0}, {2, 9, 0}, {2, 9, 1}};
    uint64_t sums[3] = {0};

    (void)state;
    start("cpus: 3\noffline: 1\nidle_rates: {inst_retired:h: 1e9}\n"
          "domains: [{domid: 9, vcpus: 2, duty: 0.3, " RATES "}, {duty: 0.2, " RATES "}]");
    run_epoch(NS_PER_S);

    assert_null(record_at(ARRAY_SIZE(order)));
    for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
        assert_ptr_equal(record_at(i), find(order[i][0], order[i][1], order[i][2]));
        sums[order[i][0]] += total(record_at(i), 0, XEN_SLOT);
    }
    assert_true(sums[XEN_HPMU_RECORD_idle] > 0);
    assert_int_equal(sums[0], sums[1] + sums[2]);
    assert_int_equal(describe().pmu.cpu_class[1], XEN_HPMU_CPU_offline);
}

static void sharing_a_cpu_is_steal(void **state)
{
    (void)state;
    start("cpus: 1\ndomains: [{copies: 4, " RATES "}]");
    run_epoch(4 * NS_PER_S);

    assert_int_equal(guest(3)->running_ns, NS_PER_S);
    assert_int_equal(guest(3)->runnable_ns, 3 * NS_PER_S);
    assert_int_equal(guest(3)->switches, 100);
    assert_int_equal(total(guest(3), 0, GUEST_SLOT), 3000000000);
}

static void a_bursty_guest_sleeps_with_its_cpu(void **state)
{
    (void)state;
    start("domains: [{duty: 0.01, period: 100ms, " RATES "}]");
    sim_advance(sim, NS_PER_S);
    configure();
    run_epoch(10 * NS_PER_S);

    assert_int_equal(total(guest(1), 0, TIME), 100 * NS_PER_MS);
    assert_int_equal(total(guest(1), 0, GUEST_SLOT), 300000000);
    assert_int_equal(guest(1)->runnable_ns, 0);
    assert_in_range(total(find(XEN_HPMU_RECORD_idle, 0, 0), 0, TIME), 1, NS_PER_MS);

    change("{domain: 1, duty: 0}");
    sim_advance(sim, NS_PER_S);
    assert_int_equal(sim->cpus[0].tick_at_ns, NEVER);
    assert_int_equal(list(1)->state, HV_BLOCKED);
}

static void phases_repeat_and_rates_change(void **state)
{
    (void)state;
    start("domains: [{name: a, " RATES ", phases: [{for: 3ms}, {for: 1ms, rates: {8: 7e9}}]}]\n"
          "timeline: [{at: 2s, domain: a, rates: {8: 1e9}}]");
    run_epoch(3 * NS_PER_S);

    assert_int_equal(total(guest(1), 0, GUEST_SLOT), 4500000000 + 3500000000 + 1000000000);
    assert_int_equal(sim_true_count(sim, 1, 0, INSTRUCTIONS, SIM_MODE_GUEST), 9000000000);
    assert_int_equal(total(guest(1), 0, CYCLE_SLOT), 4000000000);
}

static void each_kind_of_core_has_its_own_counts(void **state)
{
    (void)state;
    start("cores: [{midr: 0x410fd034, scale: {8: 0.5}, lacks: 4}, {midr: 0x410fd490, counters: 3,"
          " counter_bits: 64}]\ndomains: [{cpu: 0, " RATES "}]\nidle_rates: {4: 1}");
    sim_advance(sim, NS_PER_S);
    assert_int_equal(sim_move(sim, 1, 0, 1), 0);
    assert_int_equal(sim_move(sim, 1, 0, 2), -ESRCH);
    run_epoch(2 * NS_PER_S);

    assert_int_equal(total(guest(1), 0, GUEST_SLOT), 1500000000);
    assert_int_equal(total(guest(1), 1, GUEST_SLOT), 6000000000);
    assert_int_equal(sim_true_count(sim, 1, 1, INSTRUCTIONS, SIM_MODE_GUEST), 6000000000);
    assert_int_equal(describe().pmu.classes[0].common_events, 0x20108);
    assert_int_equal(describe().pmu.classes[1].common_events, 0x20118);
    assert_int_equal(describe().pmu.classes[1].nr_counters, 3);
}

static void quiet_and_excluded_cpus_lose_time_rather_than_guess(void **state)
{
    (void)state;
    open_host("domains: [{trap_period: 1ms, " RATES "}, {trap_period: 1.5s, " RATES "}, {" RATES
              "}]");
    config.quiet.bits[0] = 3;
    config.excluded.bits[0] = 4;
    configure();
    run_epoch(3 * NS_PER_S);

    assert_int_equal(cell(guest(1), 0, 0, GUEST_SLOT), 9000000000);
    assert_int_equal(guest(1)->uncounted_ns, 0);
    for (unsigned int domid = 2; domid <= 3; domid++) {
        assert_int_equal(total(guest(domid), 0, GUEST_SLOT), 0);
        assert_int_equal(guest(domid)->uncounted_ns, 3 * NS_PER_S);
    }
}

static void counting_halts_while_a_guest_has_the_pmu(void **state)
{
    (void)state;
    start("domains: [{" RATES "}]\n"
          "timeline: [{at: 1s, status: guest_owns_pmu}, {at: 2s, status: ok}]");
    sim_advance(sim, 1500 * NS_PER_MS);
    assert_int_equal(try_read(), 0);
    assert_int_equal(records.status, HV_GUEST_OWNS_PMU);

    sim_advance(sim, 1500 * NS_PER_MS);
    assert_int_equal(try_read(), 0);
    assert_true(records.status == HV_OK && records.halted);
    assert_int_equal(total(guest(1), 0, GUEST_SLOT), 3000000000);
    assert_int_equal(guest(1)->uncounted_ns, 2 * NS_PER_S);

    configure();
    run_epoch(NS_PER_S);
    assert_false(records.halted);
    assert_int_equal(total(guest(1), 0, GUEST_SLOT), 3000000000);
}

static void a_broken_pmu_has_time_and_no_counts(void **state)
{
    (void)state;
    start("counting: false\ndomains: [{" RATES "}]");
    run_epoch(NS_PER_S);
    assert_int_equal(total(guest(1), 0, TIME), NS_PER_S);
    assert_int_equal(total(guest(1), 0, CYCLE_SLOT), 0);
}

static void without_the_driver_domains_are_still_listed(void **state)
{
    (void)state;
    open_host("status: no_driver\ndomains: [{memory_mib: 3, vcpus: 2}]");
    sim_advance(sim, NS_PER_S);
    assert_int_equal(describe().status, HV_NO_DRIVER);
    assert_int_equal(describe().pmu.nr_classes, 0);
    assert_int_equal(hv->ops->configure(hv, &config, &epoch, &error), -ENOSYS);
    assert_int_equal(list(1)->cpu_ns, 2 * NS_PER_S);
    assert_int_equal(list(1)->memory_bytes, 3 << 20);
}

static void what_the_core_cannot_count_is_refused(void **state)
{
    static const char *const hosts[] = {"counters: 2\ndomains: [{" RATES "}]",
                                        "cycle_counter: no\ndomains: [{" RATES "}]",
                                        "lacks: 3\ndomains: [{" RATES "}]"};

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(hosts); i++) {
        open_host(hosts[i]);
        assert_int_equal(hv->ops->configure(hv, &config, &epoch, &error), -EINVAL);
    }
}

static void domains_come_and_go(void **state)
{
    (void)state;
    start("domains: [{name: a, " RATES "}, {name_hex: ff0a22}, {}]");
    run_epoch(NS_PER_S);

    uint64_t generation = guest(1)->generation;
    struct hv_domain first = *list(3);

    assert_string_equal(list(3)[1].name, "\xff\n\"");
    assert_null(list(3)[2].name);

    change("reboot: a");
    assert_int_equal(list(3)[2].domid, 4);
    assert_memory_equal(list(3)[2].uuid, first.uuid, sizeof(first.uuid));

    change("create: {name: a, domid: 1, state: paused}");
    assert_int_equal(sim_change(sim, "create: {domid: 1}", &error), -EEXIST);
    assert_int_equal(sim_rename(sim, 2, "b"), 0);
    assert_int_equal(sim_destroy(sim, 3), 0);
    assert_int_equal(sim_destroy(sim, 3), -ESRCH);
    run_epoch(NS_PER_S);
    assert_true(guest(1)->generation > generation);
    assert_int_equal(guest(1)->running_ns, 0);
    assert_int_equal(list(3)[0].state, HV_PAUSED);
    assert_string_equal(list(3)[1].name, "b");
}

static void churn_wraps_the_domids(void **state)
{
    (void)state;
    open_host("timeline: [{every: 1ms, create: {name: job, lifetime: 2ms}}]");
    sim_advance(sim, 32751 * NS_PER_MS);
    assert_int_equal(list(2)[0].domid, 1);
    assert_string_equal(list(2)[0].name, "job-32752");
    assert_int_equal(list(2)[1].domid, 32751);
}

static void faults_strike_when_they_are_told_to(void **state)
{
    (void)state;
    start("domains: [{" RATES "}]\nfaults: [{call: read, error: EIO, nth: 2},"
          " {call: read, error: hang, from: 1s, until: 2s}]");
    assert_int_equal(try_read(), 0);
    assert_int_equal(try_read(), -EIO);
    assert_int_equal(try_read(), 0);
    sim_advance(sim, NS_PER_S);
    assert_int_equal(try_read(), -ETIMEDOUT);
    list(1);
    sim_advance(sim, NS_PER_S);
    assert_int_equal(try_read(), 0);
    change("takeover: true");
    assert_int_equal(try_read(), -ESTALE);
}

static uint64_t first_turn_ns(unsigned int seed, uint64_t pieces)
{
    char scenario[256];

    snprintf(scenario, sizeof(scenario), "seed: %u\ndomains: [{duty: 0.4, " RATES "}]", seed);
    start(scenario);
    for (uint64_t i = 0; i < pieces; i++)
        sim_advance(sim, NS_PER_S / pieces);
    run_epoch(0);
    return cell(guest(1), 0, 1, TIME);
}

static void the_seed_alone_decides_a_run(void **state)
{
    (void)state;
    assert_int_equal(first_turn_ns(1, 1), first_turn_ns(1, 1000));
    assert_int_not_equal(first_turn_ns(1, 1), first_turn_ns(2, 1));
}

static void a_long_pause_is_skipped(void **state)
{
    (void)state;
    start("domains: [{" RATES "}]");
    sim->follows_clock = true;
    sim->origin_ns = clock_now_ns() - NS_PER_S * 3600 * 24 * 365;
    assert_int_equal(try_read(), 0);
    assert_in_range(sim_now_ns(sim), NS_PER_S * 3600, NS_PER_S * 3600 * 24);
    assert_int_equal(total(guest(1), 0, TIME), guest(1)->updated_ns);
}

static void the_examples_run(void **state)
{
    glob_t found;

    (void)state;
    assert_int_equal(glob("config/scenario-*.yaml", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        if (hv_open_simulator(found.gl_pathv[i], &hv, &error) < 0)
            fail_msg("%s", error.text);
        sim = (struct sim *)hv;
        sim_advance(sim, 15 * NS_PER_S);
        assert_true(sim_true_count(sim, 1, sim->class_count - 1, CYCLES, SIM_MODE_GUEST) > 0);
        teardown(NULL);
    }
    globfree(&found);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pinned_counts_are_exact_through_wraps),
        cmocka_unit_test(turns_share_the_time_and_keep_ratios),
        cmocka_unit_test(owners_add_up_to_cpus_in_the_abis_order),
        cmocka_unit_test(sharing_a_cpu_is_steal),
        cmocka_unit_test(a_bursty_guest_sleeps_with_its_cpu),
        cmocka_unit_test(phases_repeat_and_rates_change),
        cmocka_unit_test(each_kind_of_core_has_its_own_counts),
        cmocka_unit_test(quiet_and_excluded_cpus_lose_time_rather_than_guess),
        cmocka_unit_test(counting_halts_while_a_guest_has_the_pmu),
        cmocka_unit_test(a_broken_pmu_has_time_and_no_counts),
        cmocka_unit_test(without_the_driver_domains_are_still_listed),
        cmocka_unit_test(what_the_core_cannot_count_is_refused),
        cmocka_unit_test(domains_come_and_go),
        cmocka_unit_test(churn_wraps_the_domids),
        cmocka_unit_test(faults_strike_when_they_are_told_to),
        cmocka_unit_test(the_seed_alone_decides_a_run),
        cmocka_unit_test_teardown(a_long_pause_is_skipped, teardown),
        cmocka_unit_test(the_examples_run),
    };

    return cmocka_run_group_tests(tests, NULL, teardown);
}
