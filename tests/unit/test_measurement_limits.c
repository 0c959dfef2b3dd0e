// SPDX-License-Identifier: MIT
// When the privileged process answers requests for measurements, and where it draws the line.
#include "daemon/measurements.h"
#include "support/rig.h"

#define TICK_NS 8000000
#define WAIT_NS (10000000 + MEASUREMENTS_MARGIN_NS) // 1.25 ticks
#define UNANSWERED 1

static struct rig *rig;
static struct measurements all;
static struct measure_answer last;
static uint64_t now_ns;

static int keep(void *context, const struct measure_answer *answer, const struct snapshot *report)
{
    (void)context, (void)report;
    last = *answer;
    return 0;
}

static int set_up(void **state)
{
    (void)state;
    rig = rig_open("domains: [{name: web, rates: " RIG_RATES "}]", "");
    rig_run(rig, NS_PER_S);
    all = (struct measurements){.collector = rig->collector, .answer = keep};
    now_ns = NS_PER_S;
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    measurements_release(&all);
    rig_close(rig);
    return 0;
}

static int ask(const struct measure_request *request)
{
    last.result = UNANSWERED;
    measurements_ask(&all, request, TICK_NS, now_ns);
    return last.result;
}

static int collect_after(uint64_t wait_ns)
{
    now_ns += wait_ns;
    measurements_collected(&all, 0, now_ns);
    return last.result;
}

// Returns the request that reports on it.
static struct measure_request start(uint32_t lifetime_s)
{
    struct measure_request report = {.verb = MEASURE_REPORT};

    ask(&(struct measure_request){.verb = MEASURE_START, .lifetime_s = lifetime_s});
    assert_int_equal(collect_after(WAIT_NS), 0);
    memcpy(report.id, last.id, sizeof(report.id));
    return report;
}

TEST(a_request_waits_out_the_tick)
{
    struct measure_request report = start(1);

    assert_true(measurements_due_ns(&all) == UINT64_MAX);
    assert_int_equal(ask(&report), UNANSWERED);
    assert_true(measurements_due_ns(&all) == now_ns + WAIT_NS);
    assert_int_equal(collect_after(WAIT_NS - 1), UNANSWERED);
    assert_int_equal(collect_after(1), 0);
}

TEST(each_use_renews_the_lifetime)
{
    struct measure_request report = start(MEASURE_DEFAULT_LIFETIME_S);

    for (int i = 0; i < 3; i++) {
        now_ns += MEASURE_DEFAULT_LIFETIME_S * NS_PER_S - 1;
        ask(&report);
        assert_int_equal(collect_after(WAIT_NS), 0);
    }
    now_ns += MEASURE_DEFAULT_LIFETIME_S * NS_PER_S;
    assert_int_equal(ask(&report), -ENOENT);
}

TEST(the_queue_and_the_rate_are_limited)
{
    struct measure_request report = start(60);

    now_ns += NS_PER_S;
    for (int i = 0; i < MEASURE_MAX_WAITING; i++)
        assert_int_equal(ask(&report), UNANSWERED);
    assert_int_equal(ask(&report), -EAGAIN);

    measurements_drop_requests(&all);
    for (int i = MEASURE_MAX_WAITING; i < MEASURE_MAX_PER_S; i++)
        assert_int_equal(ask(&report), UNANSWERED);
    now_ns += NS_PER_S / MEASURE_MAX_PER_S - 1;
    assert_int_equal(ask(&report), -EAGAIN);
    now_ns++;
    assert_int_equal(ask(&report), UNANSWERED);

    // An end is never put off, and takes the waiting reports with it.
    report.verb = MEASURE_END;
    assert_int_equal(ask(&report), 0);
    assert_int_equal(collect_after(WAIT_NS), -ENOENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_request_waits_out_the_tick, set_up, tear_down),
        cmocka_unit_test_setup_teardown(each_use_renews_the_lifetime, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_queue_and_the_rate_are_limited, set_up, tear_down),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
