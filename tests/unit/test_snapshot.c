// SPDX-License-Identifier: MIT
// Each way in which a snapshot can be damaged is noticed, and so is each kind of bad record.
#include "support/rig.h"

#include "collector/roster.h"

#define AT(type, offset) ((type *)((char *)copy + (offset)))

#define assert_noticed(damage)                                                                     \
    do {                                                                                           \
        memcpy(copy, rig->snapshot, size);                                                         \
        assert_true(snapshot_valid(copy, size));                                                   \
        (damage);                                                                                  \
        assert_false(snapshot_valid(copy, size));                                                  \
    } while (0)

TEST(damage_is_noticed)
{
    RIG(rig, "domains: [{name: g, copies: 2, vcpus: 2, rates: " RIG_RATES "}]", "");
    CLEANUP(free) struct snapshot *copy = NULL;
    struct snapshot_domain *domain;
    struct snapshot_core *core;
    uint32_t size;

    rig_run(rig, NS_PER_S);
    size = (uint32_t)rig->snapshot->size_bytes;
    copy = malloc(size);
    domain = AT(struct snapshot_domain, rig->snapshot->domains.offset);
    core = AT(struct snapshot_core, rig->snapshot->cores.offset);

    assert_false(snapshot_valid(rig->snapshot, size - 1));
    assert_noticed(copy->status = HV_NO_DRIVER + 1);
    assert_noticed(copy->status = HV_DISABLED);
    assert_noticed(copy->source = size);
    assert_noticed(copy->domains.count = UINT32_MAX);
    assert_noticed(copy->domains.offset += 4);
    assert_noticed(copy->idle.blocks[1].counts = 8);
    assert_noticed(domain->domid = 3);
    assert_noticed(domain->state = HV_STATE_COUNT);
    assert_noticed(*AT(uint8_t, domain->name) = 0xff);
    assert_noticed((domain->name = size - 1, *AT(char, size - 1) = 'x'));
    assert_noticed(domain->usage.blocks[0].counts = size - 8);
    assert_noticed(domain->usage.blocks[0].coverage = size);
    assert_noticed(AT(struct snapshot_vcpu, domain->vcpus.offset)[1].usage.blocks[0].metrics = 4);
    assert_noticed(AT(struct snapshot_series, core->series.offset)->mode = MODE_COUNT);
    assert_noticed(AT(struct snapshot_offer, core->offers.offset)->help = size);
    assert_noticed(AT(struct snapshot_cpu, copy->cpus.offset)->core = 1);
}

// Takes in records without rows, for what the simulator never does.
static int update(struct roster *roster, const struct xen_hpmu_record *records, size_t size)
{
    static const struct layout layout = {.nr_words = READING_ROWS};
    struct hv_records read = {.data = records, .size_bytes = size};
    struct error error;

    if (!roster->departed)
        assert_int_equal(roster_move(roster, NULL, &layout, false), 0);
    return roster_update(roster, &layout, &read, 1, 0, &error);
}

#define VCPU(number) .kind = XEN_HPMU_RECORD_vcpu, .domid = 1, .id = (number)

TEST(malformed_records_change_nothing)
{
    const struct xen_hpmu_record bad[][2] = {
        {{VCPU(1), .running_ns = 9}, {VCPU(1)}},
        {{VCPU(1), .running_ns = 9}, {.kind = XEN_HPMU_RECORD_cpu}},
        {{VCPU(1), .running_ns = 9}, {.kind = XEN_HPMU_RECORD_vcpu + 1}},
        {{.id = XEN_HPMU_MAX_CPUS}, {VCPU(1), .running_ns = 9}},
    };
    const struct xen_hpmu_record good = {VCPU(1), .running_ns = 5};
    struct roster roster = {0};

    assert_int_equal(update(&roster, &good, sizeof(good)), 0);
    assert_int_equal(update(&roster, &good, sizeof(good) - 8), -EPROTO);
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
        assert_int_equal(update(&roster, bad[i], sizeof(bad[i])), -EPROTO);
    assert_int_equal(roster.domains->tracks->reading[READING_RUNNING_NS], 5);
    roster_clear(&roster);
}

TEST(sparse_vcpus_are_followed_and_time_never_steps_back)
{
    struct xen_hpmu_record records[] = {
        {VCPU(0)},
        {VCPU(5), .running_ns = 70, .uncounted_ns = 50},
    };
    struct roster roster = {0};
    const struct track *track;

    assert_int_equal(update(&roster, records, sizeof(records)), 0);
    track = roster.domains->tracks;
    assert_true(track->id == 5 && !track->online && !track->next);

    records[0].flags = XEN_HPMU_RECORD_online;
    records[1].uncounted_ns = 48;
    assert_int_equal(update(&roster, records, sizeof(records)), 0);
    assert_ptr_equal(roster.domains->tracks->next, track);
    assert_int_equal(track->reading[READING_UNCOUNTED_NS], 50);
    roster_clear(&roster);
}

TEST(a_cpu_without_a_record_is_offline)
{
    const struct xen_hpmu_record cpus[] = {
        {.id = 0, .flags = XEN_HPMU_RECORD_online},
        {.id = 1, .flags = XEN_HPMU_RECORD_online},
    };
    struct roster roster = {0};

    assert_int_equal(update(&roster, cpus, sizeof(cpus)), 0);
    assert_true(roster.cpus->next->online);
    assert_int_equal(update(&roster, cpus, sizeof(*cpus)), 0);
    assert_true(roster.cpus->online && !roster.cpus->next->online);
    roster_clear(&roster);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damage_is_noticed),
        cmocka_unit_test(malformed_records_change_nothing),
        cmocka_unit_test(sparse_vcpus_are_followed_and_time_never_steps_back),
        cmocka_unit_test(a_cpu_without_a_record_is_offline),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
