// SPDX-License-Identifier: MIT
// Scenario files: their defaults, their limits, and what a mistake in one is told.

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "hv-interface/sim/scenario.h"
#include "hv-interface/simulator.h"

// With no `message`, the scenario must open.
static void expect(const char *text, const char *message)
{
    CLEANUP(sim_close) struct sim *sim = NULL;
    struct error error = {"it opened"};
    int result = sim_open(text, &sim, &error);

    if (message ? !result || !strstr(error.text, message) : result)
        fail_msg("%.200s\ngave: %s", text, error.text);
}

static void mistakes_are_named(void **state)
{
    static const char *const cases[][2] = {
        {"domain: []", "scenario:1:1: unknown key \"domain\"; did you mean \"domains\"?"},
        {"domains:\n- rates: {l1d_cahce: 1}", ":2:11: unknown event \"l1d_cahce\"; did you mean"},
        {"idle_rates: {0x10000: 1}", "up to 0xffff"},
        {"idle_rates: {cycles:x: 1}", "unknown mode \":x\""},
        {"idle_rates: {cycles: 1, 0x11:u: 1}", "overlaps"},
        {"idle_rates: {cycles: -1}", "a number from 0"},
        {"counter_bits: 48", "32 or 64"},
        {"lacks: cycles", "do not name the event"},
        {"cores: [{midr: 0x410fd034}, {midr: 0x411fd030}]", "its own part number"},
        {"cpus: 2\ncores: [{}]", "in each of its entries"},
        {"status: broken", "one of ok, no_pmu"},
        {"domains: [{period: 1s}]", "needs a duty"},
        {"domains: [{phases: [{}]}]", "needs its length"},
        {"domains: [{uuid: 12}]", "32 hex digits"},
        {"domains: [{name_hex: 410}]", "pairs of hex digits"},
        {"domains: [{name_hex: 4100}]", "other than 00"},
        {"domains: [{name: a, name_hex: 41}]", "not both"},
        {"domains: [{domid: 4, copies: 2}]", "domid 4 is in use"},
        {"cpus: 2\ndomains: [{cpu: 1, vcpus: 2}]", "no 2 online CPUs"},
        {"faults: [{call: read}]", "needs a call and an error"},
        {"faults: [{call: read, error: EWHAT}]", "errno's name"},
        {"timeline: [{at: 1s}]", "exactly one of"},
        {"timeline: [{destroy: a, name: b}]", "go beside"},
        {"timeline: [{destroy: a}]", "no domain \"a\""},
        {"timeline: [{status: no_driver}]", "only between"},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        expect(cases[i][0], cases[i][1]);
}

static void limits_hold_at_their_edges(void **state)
{
    (void)state;
    expect("cpus: 1024", NULL);
    expect("cores: [{cpus: 1024}, {midr: 0}]", "too many CPUs");
    expect("cpus: 8\ndomains: [{copies: 128, vcpus: 128}]", NULL);
    expect("cpus: 8\ndomains: [{copies: 128, vcpus: 128}, {}]", "at most 16384 vCPUs");
    expect("domains: [{vcpus: 129}]", "from 1 to 128");
    expect("domains: [{domid: 32751}]", NULL);
    expect("domains: [{domid: 32752}]", "from 0 to 32751");
    expect("timeslice: 100us", NULL);
    expect("timeslice: 99us", "from 100us");
    expect("counter_bits: 32\nidle_rates: {8: 32e9}", NULL);
    expect("counter_bits: 32\nidle_rates: {8: 32e9, 8:h: 1}", "needs counter_bits: 64");
    expect("cores: [{midr: 16}, {midr: 32}, {midr: 48}, {midr: 64}, {pmu: no}]", NULL);
    expect("cores: [{midr: 16}, {midr: 32}, {midr: 48}, {midr: 64}, {}]", "at most 4");
}

// Opens `count` entries, each given its index, between `front` and `back`.
static void expect_repeated(const char *front, const char *before, const char *after, int count,
                            const char *back, const char *message)
{
    char text[4096], *end = stpcpy(text, front);

    for (int i = 1; i <= count; i++)
        end += sprintf(end, "%s%d%s,", before, i, after);
    stpcpy(end, back);
    expect(text, message);
}

static void lists_hold_at_their_edges(void **state)
{
    (void)state;
    for (int over = 0; over <= 1; over++) {
        expect_repeated("idle_rates: {", "", ": 1", SCENARIO_MAX_EVENTS + over, "}",
                        over ? "too many events" : NULL);
        expect_repeated("domains: [{phases: [", "{for: ", "s}", SCENARIO_MAX_PHASES + over, "]}]",
                        over ? "too many entries" : NULL);
        expect_repeated("faults: [", "{call: list, error: EIO, nth: ", "}",
                        SCENARIO_MAX_FAULTS + over, "]", over ? "faults can be pending" : NULL);
        expect_repeated("cores: [", "{pmu: no, cpus: ", "}", SCENARIO_MAX_CORES + over, "]",
                        over ? "too many entries" : NULL);
    }
}

static void defaults_follow_from_the_domains(void **state)
{
    CLEANUP(scenario_free) struct scenario *scenario = NULL;
    struct error error;

    (void)state;
    assert_int_equal(
        scenario_parse(
            "\xef\xbb\xbf"
            "Domains:\r\n\r\n- {vcpus: 2, copies: 3, rates: {CYCLES: 4e10, 0x4005: 1}}\r\n",
            &scenario, &error),
        0);
    assert_int_equal(scenario->cpu_count, 6);
    assert_int_equal(scenario->cores[0].class.counter_bits, 64);
    assert_int_equal(scenario->cores[0].class.common_events, 1 << 0x11);
    assert_int_equal(scenario->cores[0].class.extended_events, 1 << 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(limits_hold_at_their_edges),
        cmocka_unit_test(lists_hold_at_their_edges),
        cmocka_unit_test(defaults_follow_from_the_domains),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
