// SPDX-License-Identifier: MIT
// The configuration file: what it accepts, and how it explains what it does not.
#include "support/texts.h"

#include <arpa/inet.h>

#include "daemon/config-request.h"
#include "daemon/config.h"

static struct error error;

static struct config *load(const char *text)
{
    struct config *config = NULL;

    if (config_load_bytes("t", text, strlen(text), &config, &error) < 0)
        fail_msg("%s", error.text);
    return config;
}

static void refused(const char *text, const char *message)
{
    struct config *config = NULL;

    if (config_load_bytes("t", text, strlen(text), &config, &error) != -EINVAL)
        fail_msg("accepted: %s", text);
    assert_contains(error.text, message);
}

static void limit(const char *head, const char *item, size_t most, const char *tail,
                  const char *message)
{
    CLEANUP(free) char *fits = repeated(head, item, most, tail);
    CLEANUP(free) char *over = repeated(head, item, most + 1, tail);

    config_free(load(fits));
    refused(over, message);
}

TEST(settings_have_defaults)
{
    CLEANUP(config_free) struct config *config = NULL;

    assert_int_equal(config_load(NULL, &config, &error), 0);
    assert_string_equal(config->listen[0].text, "127.0.0.1:19736");
    assert_int_equal(config->settings.interval_ns, 1000000000);
    assert_int_equal(config->settings.window_ns, 10000000000);
    assert_false(config->settings.per_vcpu);
    assert_int_equal(config_load("config/missing.yaml", &config, &error), -ENOENT);
    assert_int_equal(config_load("config", &config, &error), -EISDIR);
}

TEST(the_window_is_never_shorter_than_the_interval)
{
    CLEANUP(config_free) struct config *slow = load("interval: 10m");
    CLEANUP(config_free) struct config *fast = load("window: 10ms\ninterval: 10ms");

    assert_int_equal(slow->settings.window_ns, 600 * NS_PER_S);
    assert_int_equal(fast->settings.window_ns, 10 * NS_PER_MS);
    config_free(load("window: 1h"));
    refused("window: 999ms", "t:1:9: window: 999ms is shorter than the interval, 1s");
    refused("window: 3601s", "expected a duration from 10ms to 1h");
    refused("interval: 9ms", "expected a duration from 10ms to 10m");
    refused("interval: 601s", "expected a duration from 10ms to 10m");
    refused("interval: 5", "t:1:11: interval: expected a duration with a unit");
}

TEST(listen_addresses_are_numeric)
{
    static const char *const bad[] = {"19736",   "127.1:80", "1.2.3.4:0",        "1.2.3.4:65536",
                                      "::1:80",  "[::1]",    "[1.2.3.4]:80",     "[:80",
                                      "host:80", "1.2.3.4:", "http://1.2.3.4:80"};
    CLEANUP(config_free) struct config *config = load("listen: [localhost:1, '[::1]:65535', ':3']");
    const struct sockaddr_in *v4 = (const void *)&config->listen[0].address;
    const struct sockaddr_in6 *v6 = (const void *)&config->listen[1].address;
    const struct sockaddr_in6 *any = (const void *)&config->listen[2].address;
    struct listen_address address;

    assert_int_equal(ntohl(v4->sin_addr.s_addr), 0x7f000001);
    assert_int_equal(ntohs(v4->sin_port), 1);
    assert_true(IN6_IS_ADDR_LOOPBACK(&v6->sin6_addr));
    assert_int_equal(ntohs(v6->sin6_port), 65535);
    assert_true(any->sin6_family == AF_INET6 && IN6_IS_ADDR_UNSPECIFIED(&any->sin6_addr));
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
        assert_int_equal(listen_address_parse(bad[i], &address, &error), -EINVAL);

    refused("listen: []", "needs an address");
    refused("listen: [localhost:1, 127.0.0.1:1]", "t:1:23: duplicate listen address");
}

TEST(cpu_lists_take_numbers_and_ranges)
{
    CLEANUP(config_free)
    struct config *config = load("cpus:\n  quiet: 0, 2-3\n  excluded: [63-64, 1023]");
    const struct xen_hpmu_cpus *excluded = plan_request_excluded(config->request);

    assert_int_equal(config->request->quiet.bits[0], 0xd);
    assert_int_equal(excluded->bits[0], UINT64_C(1) << 63);
    assert_int_equal(excluded->bits[1], 1);
    assert_int_equal(excluded->bits[15], UINT64_C(1) << 63);
    refused("cpus: {quiet: 1024}", "CPU numbers go up to 1023");
    refused("cpus: {quiet: 3-2}", "runs backwards");
    refused("cpus: {quiet: 2 3}", "t:1:15: expected CPU numbers");
    refused("cpus: {quiet: 2-}", "expected CPU numbers");
    refused("cpus: {quiet: 0x3}", "expected CPU numbers");
    refused("cpus: {quiet: 2,3}", "unknown key \"3\"");
}

TEST(mistakes_name_their_cause)
{
    static const char *const cases[][2] = {
        {"intervall: 1s", "t:1:1: unknown key \"intervall\"; did you mean \"interval\"?"},
        {"pinned: [l1d_cahce]", "t:1:10: unknown event \"l1d_cahce\"; did you mean \"l1d_cache\"?"},
        {"pinned: [ld_dep_stal]", "did you mean \"ld_dep_stall\"?"},
        {"pinned: [0x11]", "a name and a code"},
        {"pinned: cycles, instructions", "is not one event"},
        {"pinned: [cycles:x]", "unknown mode \"x\""},
        {"pinned:\n  - cycles: h", "t:2:5: unknown key \"cycles\""},
        {"pinned:\n# - cycles", "t:1:1: \"pinned\" has no value"},
        {"pinned: [{name: x, code: 65536}]", "from 0 to 65535"},
        {"pinned: [{name: x, code: e1}]", "in hex after 0x"},
        {"pinned: [{code: 1}]", "missing key \"name\""},
        {"pinned: [{name: a-b, code: 1}]", "invalid event name"},
        {"pinned: [{name: seconds, code: 1}]", "has a meaning in formulas"},
        {"pinned: [{name: x:u, code: 1, mode: kernel}]", "has a mode already"},
        {"pinned: [{name: x, code: 1, core: cortex-a35x}]", "did you mean \"cortex-a35\"?"},
        {"pinned: [{name: cycles, core: cortex-a53}]", "has no code"},
        {"pinned: [{name: inst_retired, code: 9}]", "Arm's name for event 0x08"},
        {"pinned:\n- {name: x, code: 1}\n- {name: X, code: 2}",
         "t:3:3: event \"x\" is defined differently on line 2"},
        {"pinned: [cycles, cpu_cycles:u]", "t:1:18: \"cpu_cycles:u\" overlaps \"cpu_cycles\""},
        {"groups: [{name: a, events: l1d_cache}, {name: b, events: l1d_cache:k}]", "overlaps"},
        {"groups:", "\"groups\" has no value"},
        {"groups: [brnach]", "unknown group \"brnach\"; did you mean \"branch\"?"},
        {"groups: [everything]", "the built-in groups are l1d, l1i"},
        {"groups: [l1d, L1D]", "t:1:15: duplicate group"},
        {"groups: [{name: l1d, events: [cycles]}]", "is a built-in group"},
        {"groups: [{name: g, events: []}]", "has no events"},
        {"groups: [{name: 'a\"b', events: [cycles]}]", "invalid group name"},
        {"groups: {name: g, events: [cycles]}", "expected a list"},
        {"metrics: [{name: IPC, formula: cycles}]", "name of a built-in metric"},
        {"metrics: [{name: memory_bytes, formula: cycles}]", "name of a built-in metric"},
        {"metrics: [{name: cpu_ratio, formula: cycles}]", "built-in metric or column"},
        {"metrics: [{name: events, formula: cycles}]", "name of a built-in metric"},
        {"metrics: [{name: switches_total, formula: cycles}]", "reserved for counters"},
        {"metrics: [{name: 2x, formula: cycles}]", "invalid metric name"},
        {"metrics: [{name: a.b, formula: cycles}]", "invalid metric name"},
        {"metrics: [{name: m}]", "missing key \"formula\""},
        {"metrics: [{name: m, formula: 1 / seconds}]", "names no event"},
        {"metrics: [{name: m, formula: cycles /}]", "t:1:30: expected an event"},
        {"metrics: [{name: m, formula: cycles, help: \"\\e[2J\"}]", "control character"},
        {"metrics: [&m {name: m, formula: cycles}, *m]", "duplicate metric \"m\""},
        {"pinned: [{name: mine, code: 1}]\nmetrics: [{name: m, formula: mien}]",
         "t:2:30: unknown event \"mien\"; did you mean \"mine\"?"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        refused(cases[i][0], cases[i][1]);
}

TEST(limits_hold_at_their_edges)
{
    limit("listen:\n", "- localhost:1#\n", CONFIG_MAX_LISTEN, "", "the limit is 8");
    limit("pinned: [", "cycles,", REQUEST_MAX_LIST, "]", "the limit is 32");
    limit("groups:\n", "- {name: g#, events: cycles}\n", REQUEST_MAX_GROUPS, "", "the limit is 64");
    limit("metrics:\n", "- {name: m#, formula: cycles}\n", REQUEST_MAX_METRICS, "",
          "the limit is 64");
    limit("metrics: [{formula: cycles, name: ", "m", CONFIG_MAX_NAME, "}]", "too long");
    limit("pinned: [{code: 1, name: ", "e", CONFIG_MAX_NAME, "}]", "too long");
    limit("metrics: [{name: m, formula: cycles, help: ", "h", CONFIG_MAX_HELP_BYTES, "}]",
          "too long");
}

TEST(blocks_become_one_line)
{
    CLEANUP(config_free)
    struct config *config =
        load("metrics:\n- name: m\n  formula: |\n    cycles\n      / 2\n  help: >\n    Half.\n");

    assert_string_equal(config->request->metrics[0].formula, "cycles / 2");
    assert_string_equal(config->request->metrics[0].help, "Half.");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(settings_have_defaults),
        cmocka_unit_test(the_window_is_never_shorter_than_the_interval),
        cmocka_unit_test(listen_addresses_are_numeric),
        cmocka_unit_test(cpu_lists_take_numbers_and_ranges),
        cmocka_unit_test(mistakes_name_their_cause),
        cmocka_unit_test(limits_hold_at_their_edges),
        cmocka_unit_test(blocks_become_one_line),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
