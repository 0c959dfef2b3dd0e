// SPDX-License-Identifier: MIT
// The hypervisor's accounting, called directly on one modelled PMU.

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include <account.h>

#include "base/clock.h"
#include "base/macros.h"
#include "hv-interface/pmu-model.h"

enum {
    USER = XEN_HPMU_MODE_user,
    GUEST = USER | XEN_HPMU_MODE_kernel
};
enum {
    CYCLES = 0x11,
    INSTRUCTIONS = 0x08,
    FIRST_TURN_EVENT = 0x40,
    TURNS = 5
};
enum {
    TICK_NS = 10000000
};

static const struct xen_hpmu_class core = {
    .version = 1,
    .nr_counters = 2,
    .counter_bits = 32,
    .flags = XEN_HPMU_CLASS_probed | XEN_HPMU_CLASS_cycles,
    .common_events = 1 << CYCLES | 1 << INSTRUCTIONS | 1 << 0x1e,
};

static struct xen_hpmu_config config;
static struct xen_hpmu_schedule *const schedule = config.schedules;
static struct pmu_model pmu;
static struct pmu_account account;
static struct pmu_ledger *owners[2];
static uint64_t now_ns;

static int setup(void **state)
{
    (void)state;
    config = (struct xen_hpmu_config){.tick_ns = TICK_NS};
    *schedule = (struct xen_hpmu_schedule){
        .nr_slots = 3,
        .nr_turns = TURNS,
        .events = {{{CYCLES, GUEST, 0}, {INSTRUCTIONS, USER, 0}}},
    };
    for (int turn = 1; turn <= TURNS; turn++)
        schedule->events[turn][2] =
            (struct xen_hpmu_event){(uint16_t)(FIRST_TURN_EVENT + turn), USER, 0};

    // Counters hold anything at reset.
    pmu = (struct pmu_model){.counter_bits = 32, .overflows = ~0U, .values = {7, 8, 9}};
    pmu_model_select(&pmu);
    account = (struct pmu_account){.total = calloc(1, pmu_ledger_size(1)), .random = 1};
    owners[0] = calloc(1, pmu_ledger_size(1));
    owners[1] = calloc(1, pmu_ledger_size(1));
    now_ns = NS_PER_S;
    return account.total && owners[0] && owners[1] ? 0 : -1;
}

static int teardown(void **state)
{
    (void)state;
    free(account.total);
    free(owners[0]);
    free(owners[1]);
    return 0;
}

static void start(uint64_t epoch)
{
    pmu_account_start(&account, schedule, 0, pmu.counter_bits, epoch, now_ns);
}

// A turn's event happens as many times more often as its turn's number.
static uint64_t in_user_mode(void *count, uint16_t number, unsigned int mode)
{
    uint64_t factor = number > FIRST_TURN_EVENT ? number - (uint64_t)FIRST_TURN_EVENT : 1;

    return mode == USER ? *(uint64_t *)count * factor : 0;
}

static void run(uint64_t elapsed_ns, uint64_t count)
{
    pmu_model_count(&pmu, in_user_mode, &count);
    now_ns += elapsed_ns;
}

static void run_and_fold(struct pmu_ledger *owner, uint64_t elapsed_ns, uint64_t count)
{
    run(elapsed_ns, count);
    pmu_account_fold(&account, owner, now_ns);
}

struct reading {
    struct xen_hpmu_record header;
    struct {
        uint64_t time_ns, cycles, instructions, turn_event;
    } rows[TURNS + 1];
};

static struct reading reading(const struct pmu_ledger *ledger, uint64_t epoch)
{
    struct reading result;

    assert_int_equal(pmu_record_size(&config), sizeof(result));
    assert_true(pmu_ledger_read(ledger, &config, epoch, &result.header));
    return result;
}

static void each_owner_gets_its_own_through_wraps(void **state)
{
    (void)state;
    start(1);
    for (int i = 0; i < 10; i++) {
        run_and_fold(owners[0], 100 * NS_PER_MS, UINT32_MAX);
        run_and_fold(owners[1], NS_PER_MS, 5);
    }
    assert_int_equal(reading(owners[0], 1).rows[0].instructions, UINT64_C(10) * UINT32_MAX);
    assert_int_equal(reading(owners[1], 1).rows[0].instructions, 50);
    assert_int_equal(reading(account.total, 1).rows[0].cycles, UINT64_C(10) * UINT32_MAX + 50);
    assert_int_equal(reading(account.total, 1).rows[0].time_ns, 1010 * NS_PER_MS);
}

static void a_long_stretch_is_kept_only_if_nothing_can_have_wrapped(void **state)
{
    (void)state;
    start(1);
    run_and_fold(owners[0], 2 * NS_PER_S, 1000);
    run_and_fold(owners[0], 2 * NS_PER_S + 1, 1000);
    run_and_fold(owners[0], NS_PER_S, (UINT64_C(1) << 32) + 1);
    run_and_fold(owners[0], NS_PER_S, 1);

    assert_int_equal(reading(owners[0], 1).rows[0].instructions, 1001);
    assert_int_equal(reading(owners[0], 1).rows[0].cycles, 1001);
    assert_int_equal(reading(owners[0], 1).header.uncounted_ns, 3 * NS_PER_S + 1);
    assert_int_equal(reading(account.total, 1).header.uncounted_ns, 3 * NS_PER_S + 1);
}

static void a_quiet_cpu_keeps_every_stretch_of_under_2_to_the_32_events(void **state)
{
    const uint64_t events = 3000000000;

    (void)state;
    start(1);
    for (int i = 0; i < 10; i++) {
        run(NS_PER_S, events);
        pmu_account_trap(&account, owners[0], now_ns);
    }
    assert_int_equal(reading(owners[0], 1).rows[0].instructions, 10 * events);
    assert_int_equal(reading(account.total, 1).rows[0].instructions, 10 * events);
    assert_int_equal(reading(account.total, 1).rows[0].cycles, 10 * events);
    assert_int_equal(reading(owners[0], 1).header.uncounted_ns, 0);
}

static void wide_counters_need_no_folds(void **state)
{
    (void)state;
    pmu.counter_bits = 64;
    start(1);
    run_and_fold(owners[0], 3600 * NS_PER_S, UINT64_C(1) << 45);
    assert_int_equal(reading(owners[0], 1).rows[0].instructions, UINT64_C(1) << 45);
}

static void every_round_has_each_turn_once_in_a_new_order(void **state)
{
    unsigned int firsts = 0;

    (void)state;
    start(1);
    pmu_account_rotate(&account, owners[0], true, now_ns);
    for (int round = 0; round < 100; round++) {
        unsigned int seen = 0;

        firsts |= 1U << account.row;
        for (int i = 0; i < TURNS; i++) {
            seen |= 1U << account.row;
            run(TICK_NS, 10);
            assert_in_range(pmu_account_tick(&account, owners[0], TICK_NS, now_ns), TICK_NS / 4 * 3,
                            TICK_NS / 4 * 5);
        }
        assert_int_equal(seen, 0x3e);
    }
    assert_int_equal(firsts, 0x3e);
    for (unsigned int turn = 1; turn <= TURNS; turn++) {
        assert_int_equal(reading(owners[0], 1).rows[turn].instructions, 1000);
        assert_int_equal(reading(owners[0], 1).rows[turn].turn_event, 1000 * turn);
    }
}

static void a_withdrawn_slot_is_left_alone(void **state)
{
    (void)state;
    start(1);
    pmu_account_rotate(&account, owners[0], true, now_ns);
    pmu_account_rotate(&account, owners[0], false, now_ns);
    pmu.values[2] = 12345;
    pmu_hw_enable(pmu_slot_bit(2));
    pmu_account_tick(&account, owners[0], TICK_NS, now_ns);
    pmu_account_stop(&account, owners[0], now_ns);

    assert_int_equal(pmu.values[2], 12345);
    assert_int_equal(pmu.enabled, pmu_slot_bit(2));
    assert_int_equal(reading(owners[0], 1).rows[0].turn_event, 0);
}

static void sleep_counts_neither_events_nor_time(void **state)
{
    (void)state;
    start(1);
    run(100, 1);
    pmu_account_sleep(&account, now_ns);
    run(60 * NS_PER_S, 1000);
    pmu_account_wake(&account, now_ns);
    run_and_fold(owners[0], 100, 1);

    assert_int_equal(reading(owners[0], 1).rows[0].cycles, 2);
    assert_int_equal(reading(owners[0], 1).rows[0].time_ns, 200);
    assert_int_equal(reading(owners[0], 1).header.uncounted_ns, 0);
}

static void a_fold_from_the_past_takes_no_time(void **state)
{
    (void)state;
    start(1);
    run_and_fold(owners[0], 100, 1);
    run(0, 1);
    pmu_account_fold(&account, owners[0], now_ns - 50);
    assert_int_equal(reading(owners[0], 1).rows[0].time_ns, 100);
    assert_int_equal(reading(owners[0], 1).rows[0].instructions, 2);
}

static void the_previous_epoch_stays_and_older_ones_do_not_return(void **state)
{
    (void)state;
    for (uint64_t epoch = 1; epoch <= 3; epoch++) {
        start(epoch);
        run(100, epoch);
        pmu_account_stop(&account, owners[epoch > 1], now_ns);
    }
    assert_int_equal(reading(owners[1], 2).rows[0].instructions, 2);
    assert_int_equal(reading(owners[1], 3).rows[0].instructions, 3);
    assert_int_equal(reading(account.total, 3).rows[0].instructions, 3);
    assert_int_equal(reading(owners[0], 3).rows[0].instructions, 0);
}

static void skipped_time_is_booked_once(void **state)
{
    (void)state;
    pmu_account_skip(&account, owners[0], 400, 1000);
    pmu_account_skip(&account, owners[1], 400, 1100);
    pmu_account_skip(&account, owners[1], UINT64_MAX, 1200);
    assert_int_equal(owners[0]->uncounted_ns, 600);
    assert_int_equal(owners[1]->uncounted_ns, 100);
}

static void a_ledger_in_mid_update_cannot_be_read(void **state)
{
    struct reading result;

    (void)state;
    owners[0]->seq = 1;
    assert_false(pmu_ledger_read(owners[0], &config, 1, &result.header));
}

#define assert_validity(valid, field, value)                                                       \
    do {                                                                                           \
        __typeof__(field) saved = (field);                                                         \
        (field) = (value);                                                                         \
        assert_int_equal(pmu_config_valid(&config, &core, 1), valid);                              \
        (field) = saved;                                                                           \
    } while (0)

static void configurations_are_checked_at_their_limits(void **state)
{
    (void)state;
    assert_validity(true, config.tick_ns, XEN_HPMU_MIN_TICK_NS);
    assert_validity(false, config.tick_ns, XEN_HPMU_MIN_TICK_NS - 1);
    assert_validity(true, config.tick_ns, XEN_HPMU_MAX_TICK_NS);
    assert_validity(false, config.tick_ns, XEN_HPMU_MAX_TICK_NS + 1);
    assert_validity(true, schedule->nr_turns, XEN_HPMU_MAX_TURNS);
    assert_validity(false, schedule->nr_turns, XEN_HPMU_MAX_TURNS + 1);
    assert_validity(false, schedule->nr_turns, TURNS - 1);
    assert_validity(false, schedule->nr_slots, 4);
    assert_validity(false, schedule->nr_slots, 2);
    assert_validity(false, config.schedules[1].nr_slots, 1);
    assert_validity(false, config.pad, 1);
    assert_validity(false, schedule->pad, 1);
    assert_validity(false, schedule->events[16][14].pad, 1);
    assert_validity(false, schedule->events[0][0].number, INSTRUCTIONS);
    assert_validity(false, schedule->events[1][1], schedule->events[1][2]);
    assert_validity(false, schedule->events[0][1].modes, 8);
    assert_validity(false, schedule->events[0][1].number, 0x03);
    assert_validity(false, schedule->events[0][1].number, 0x1e);
    assert_validity(true, schedule->events[0][1].number, 0x3ff);
    assert_validity(false, schedule->events[0][1].number, 0x400);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, setup, teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_owner_gets_its_own_through_wraps),
        TEST(a_long_stretch_is_kept_only_if_nothing_can_have_wrapped),
        TEST(a_quiet_cpu_keeps_every_stretch_of_under_2_to_the_32_events),
        TEST(wide_counters_need_no_folds),
        TEST(every_round_has_each_turn_once_in_a_new_order),
        TEST(a_withdrawn_slot_is_left_alone),
        TEST(sleep_counts_neither_events_nor_time),
        TEST(a_fold_from_the_past_takes_no_time),
        TEST(the_previous_epoch_stays_and_older_ones_do_not_return),
        TEST(skipped_time_is_booked_once),
        TEST(a_ledger_in_mid_update_cannot_be_read),
        TEST(configurations_are_checked_at_their_limits),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
