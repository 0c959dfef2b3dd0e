// SPDX-License-Identifier: MIT
// Loading and planning without memory: a clear error, or exactly what there would be with it.
#include "support/allocation.h"
#include "support/planning.h"
#include "support/texts.h"

static const char everything[] =
    "listen: [127.0.0.1:1, '[::1]:2']\n"
    "interval: 2s\n"
    "pinned: [cycles, inst_retired:u, inst_retired:k]\n"
    "groups:\n"
    "  - l1d\n"
    "  - topdown\n"
    "  - {name: bus, events: [bus_access, {name: own, code: 0xe1, mode: user}]}\n"
    "metrics:\n"
    "  - {name: busy, formula: (bus_access + 1) / inst_retired, help: Bus accesses.}\n"
    "  - {name: walks, formula: dtlb_walk / cycles}\n"
    "cpus: {quiet: 1, excluded: []}\n"
    "tls_server_config:\n"
    "  {cert_file: a.crt, key_file: a.key, client_ca_file: ca.crt, client_allowed_sans: [a, b],\n"
    "   client_auth_type: RequireAndVerifyClientCert}\n"
    "basic_auth_users: {ann: $2y$04$abcdefghijklmnopqrstuu0123456789012345678901234567890}\n";

// What --check would print, for the caller to free, or else the error.
static char *describe(const char *text, int *result)
{
    CLEANUP(config_free) struct config *config = NULL;
    CLEANUP(plan_free) struct plan *plan = NULL;
    struct hv_host host = host_of(MIDR_N2, 6, ALL_EVENTS);
    struct error error;
    char *printed = NULL;
    size_t size_bytes;
    FILE *out = open_memstream(&printed, &size_bytes);

    host_add_class(&host, MIDR_A53, 6, BOARD_EVENTS);
    *result = config_load_bytes("t", text, strlen(text), &config, &error);
    if (*result == 0)
        *result = plan_make(config->request, &host, &plan, &error);
    if (*result == 0) {
        config_print(config, out);
        plan_print(plan, out);
    } else {
        fputs(error.text, out);
    }
    fclose(out);
    return printed;
}

static void fail_each_allocation(const char *text, int expected)
{
    int result;
    CLEANUP(free) char *whole = describe(text, &result);
    size_t refused = 0;

    if (result != expected)
        fail_msg("%s", whole);
    for (size_t n = 1;; n++) {
        CLEANUP(free) char *printed = NULL;

        allocation_fail_nth(n);
        printed = describe(text, &result);
        if (!allocation_failed())
            break;
        if (result == -ENOMEM) {
            assert_contains(printed, "out of memory");
            refused++;
        } else {
            assert_string_equal(printed, whole);
        }
    }
    assert_true(refused > 1);
}

TEST(any_allocation_can_fail_with_the_defaults)
{
    fail_each_allocation("", 0);
}

TEST(any_allocation_can_fail_with_every_key)
{
    fail_each_allocation(everything, 0);
}

TEST(any_allocation_can_fail_on_the_way_to_an_error)
{
    fail_each_allocation("groups: [l1d, {name: g, events: [l1d_cahce]}]", -EINVAL);
    fail_each_allocation("metrics: [{name: m, formula: cycles / (1 +}]", -EINVAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_allocation_can_fail_with_the_defaults),
        cmocka_unit_test(any_allocation_can_fail_with_every_key),
        cmocka_unit_test(any_allocation_can_fail_on_the_way_to_an_error),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
