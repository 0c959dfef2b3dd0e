// SPDX-License-Identifier: MIT
// Names to numbers, core by core. The numbers are those of Arm's manuals.
#include "support/texts.h"

#include "collector/events.h"
#include "support/planning.h"

static struct error error;

static int number_on(const struct hv_host *host, const char *text)
{
    struct xen_hpmu_event event;
    int r = event_resolve(host, 0, text, &event, &error);

    return r < 0 ? r : event.number;
}

TEST(every_spelling_gives_the_same_event)
{
    struct hv_host host = host_of(MIDR_A53, 6, BOARD_EVENTS);
    struct xen_hpmu_event event;

    assert_int_equal(number_on(&host, "L1D_CACHE"), 0x04);
    assert_int_equal(number_on(&host, "cache-references"), 0x04);
    assert_int_equal(number_on(&host, "L1D_CACHE_ACCESS"), 0x04);
    assert_int_equal(number_on(&host, "0x4"), 0x04);
    assert_int_equal(event_resolve(&host, 0, "Cycles:H", &event, &error), 0);
    assert_int_equal(event.number, 0x11);
    assert_int_equal(event.modes, XEN_HPMU_MODE_hypervisor);
}

TEST(absent_differs_from_misspelt)
{
    struct hv_host a53 = host_of(MIDR_A53, 6, BOARD_EVENTS), a55 = host_of(MIDR_A55, 6, ALL_EVENTS);

    assert_int_equal(number_on(&a53, "ld_dep_stall"), 0xe7);
    assert_int_equal(number_on(&a55, "ld_dep_stall"), -ENOENT);
    assert_int_equal(number_on(&a55, "stall_frontend_tlb"), 0xe2); // 0x815c in the architecture
    assert_int_equal(number_on(&a55, "ld_spec"), 0x70);
    assert_int_equal(number_on(&a53, "ld_spec"), -ENOENT);
    assert_int_equal(number_on(&a53, "0x70"), -ENOENT);
    assert_int_equal(number_on(&a53, "stall_backend"), -ENOENT);
    assert_string_equal(error.text, "cortex-a53 has no event \"stall_backend\"");
    assert_int_equal(number_on(&a53, "stall_bakend"), -EINVAL);
    assert_contains(error.text, "did you mean \"stall_backend\"?");
    assert_int_equal(number_on(&a55, "chain"), -ENOENT);
    assert_int_equal(number_on(&a55, "0x10000"), -EINVAL);
}

TEST(no_event_is_offered_without_evidence)
{
    struct hv_host unknown = host_of(MIDR_UNKNOWN, 6, ALL_EVENTS);
    struct hv_host qemu = host_of(MIDR_A72, 6, EVENT_BIT(0x00) | EVENT_BIT(0x11));

    assert_int_equal(number_on(&unknown, "stall_slot"), 0x3f);
    assert_int_equal(number_on(&unknown, "ld_spec"), -ENOENT);
    assert_int_equal(number_on(&unknown, "0x70"), 0x70);
    assert_int_equal(number_on(&unknown, "cnt_cycles"), -ENOENT);
    unknown.pmu.classes[0].extended_events = EVENT_BIT(4);
    assert_int_equal(number_on(&unknown, "cnt_cycles"), 0x4004);

    assert_int_equal(number_on(&qemu, "ld_spec"), -ENOENT);
    assert_int_equal(number_on(&qemu, "0xe1"), -ENOENT);
    qemu.lists_events = true;
    qemu.events[0][qemu.nr_events[0]++] = 0x70;
    assert_int_equal(number_on(&qemu, "ld_spec"), 0x70);
    assert_int_equal(number_on(&qemu, "st_spec"), -ENOENT);
}

TEST(cores_are_named_by_implementer_and_part)
{
    char name[CORE_NAME_BYTES];

    assert_string_equal(core_name(MIDR_A72, name), "cortex-a72");
    assert_string_equal(core_name(0x480fd010, name), "kunpeng-920");
    assert_string_equal(core_name(0x510fd080, name), "unknown-51-d08");
}

TEST(the_tables_agree_with_each_other)
{
    for (size_t i = 0; i < nr_arm_events; i++) {
        assert_ptr_equal(arm_event_find(arm_events[i].name), &arm_events[i]);
        assert_true(i == 0 || arm_events[i - 1].code < arm_events[i].code);
    }
    for (size_t i = 0; i < nr_known_cores; i++)
        for (unsigned int code = 0; code <= UINT16_MAX; code++)
            if (core_lists(&known_cores[i], (uint16_t)code))
                assert_non_null(arm_event_by_code((uint16_t)code));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_gives_the_same_event),
        cmocka_unit_test(absent_differs_from_misspelt),
        cmocka_unit_test(no_event_is_offered_without_evidence),
        cmocka_unit_test(cores_are_named_by_implementer_and_part),
        cmocka_unit_test(the_tables_agree_with_each_other),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
