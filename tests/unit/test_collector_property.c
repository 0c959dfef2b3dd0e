// SPDX-License-Identifier: MIT
// Random schedules, wraps, reloads and core moves: no total falls, no running domain lacks its
// IPC, pinned counts equal the model's truth, and the owners add up to the CPUs.
#include "support/rig.h"

#define NR_SEEDS 10
#define NR_STEPS 150
#define NR_CORES 2
#define NR_CPUS 4
#define MAX_DOMID 6

// At this many instructions a second, a 32-bit counter wraps every few steps.
#define RATES                                                                                      \
    "{cpu_cycles: 3e9, inst_retired: 1.2e10, cpu_cycles:h: 1e7, l1d_cache_refill: "                \
    "2e7, " RIG_OTHER_RATES "}"

static const char scenario[] = "cores: [{midr: 0x410fd083, cpus: 2}, {midr: 0x412fd050, cpus: 2}]\n"
                               "idle_rates: {cpu_cycles:h: 1e9}\n"
                               "domains: [{domid: 0, trap_period: 20ms, rates: " RATES "}]\n";

static const char *const configs[] = {
    "",
    "window: 2s",
    "groups: [l1d]",
    "cpus: {quiet: [1, 2]}",
    "{pinned: [cpu_cycles:h, l1d_cache_refill, inst_retired, cpu_cycles], groups: [tlb, l1d]}",
};

// Every configuration counts these. All but the last are always pinned.
static const struct {
    const char *name;
    uint16_t event;
    unsigned int modes;
} watched[] = {
    {"cpu_cycles", EVENT_CYCLES, SIM_MODE_GUEST},
    {"inst_retired", EVENT_INSTRUCTIONS, SIM_MODE_GUEST},
    {"cpu_cycles:h", EVENT_CYCLES, XEN_HPMU_MODE_hypervisor},
    {"l1d_cache_refill", EVENT_L1D_REFILL, SIM_MODE_GUEST},
};
#define NR_PINNED (ARRAY_SIZE(watched) - 1)

// Each total plus one, which makes an absent one the least.
struct totals {
    uint64_t cpu_ns;
    uint64_t counts[NR_CORES][ARRAY_SIZE(watched)];
};

struct world {
    struct rig *rig;
    unsigned short random[3];
    bool alive[MAX_DOMID + 1];
    bool any_left;
    struct totals domains[MAX_DOMID + 1], cpus[NR_CPUS], idle, departed;
};

static unsigned int below(struct world *world, size_t limit)
{
    return (unsigned int)((size_t)nrand48(world->random) % limit);
}

static void check_rising(const struct rig *rig, const struct snapshot_usage *usage,
                         struct totals *before)
{
    assert_true(usage->cpu_ns >= before->cpu_ns);
    before->cpu_ns = usage->cpu_ns;
    for (unsigned int core = 0; core < NR_CORES; core++) {
        for (size_t i = 0; i < ARRAY_SIZE(watched); i++) {
            uint64_t now = rig_count(rig, usage, core, watched[i].name).total + 1;

            assert_true(now >= before->counts[core][i]);
            before->counts[core][i] = now;
        }
        if (rig_count(rig, usage, core, "cpu_cycles").per_second > 1e6)
            assert_near(rig_metric(rig, usage, core, "ipc"), 4, 1e-3);
    }
}

static void collect(struct world *world)
{
    struct rig *rig = world->rig;

    rig_collect(rig);
    for (uint16_t domid = 0; domid <= MAX_DOMID; domid++) {
        assert_int_equal(rig_find(rig, domid) != NULL, world->alive[domid]);
        if (world->alive[domid])
            check_rising(rig, rig_usage(rig, domid), &world->domains[domid]);
    }
    for (unsigned int cpu = 0; cpu < NR_CPUS; cpu++)
        check_rising(rig, &rig_cpus(rig)[cpu].usage, &world->cpus[cpu]);
    check_rising(rig, &rig->snapshot->idle, &world->idle);
    check_rising(rig, &rig->snapshot->departed, &world->departed);
    for (unsigned int core = 0; !world->any_left && core < NR_CORES; core++)
        assert_in_range(world->departed.counts[core][0], 0, 1);
}

static void act(struct world *world)
{
    uint16_t domid = (uint16_t)(1 + below(world, MAX_DOMID));
    unsigned int action = below(world, 10), number = below(world, 1000);
    struct rig *rig = world->rig;

    if (action < 2) {
        rig_apply(rig, configs[number % ARRAY_SIZE(configs)]);
    } else if (!world->alive[domid]) {
        rig_change(rig, "create: {domid: %u, vcpus: %u, trap_period: 20ms, rates: " RATES "}",
                   domid, 1 + number % 3);
        world->alive[domid] = true;
        world->domains[domid] = (struct totals){0};
    } else if (action < 3) {
        assert_int_equal(sim_destroy(rig->sim, domid), 0);
        world->alive[domid] = false;
        world->any_left = true;
    } else if (action < 6) {
        assert_int_equal(sim_move(rig->sim, domid, 0, number % NR_CPUS), 0);
    } else if (action < 7) {
        assert_int_equal(sim_pause(rig->sim, domid, number % 2), 0);
    } else {
        rig_change(rig, "{domain: %u, duty: %g, period: %ums}", domid, (number + 1) / 1000.0,
                   20 + number % 200);
    }
}

static void check_against_truth(const struct world *world, unsigned int core, size_t series)
{
    for (uint16_t domid = 0; domid <= MAX_DOMID; domid++) {
        uint64_t total = MAX(world->domains[domid].counts[core][series], 1) - 1;

        if (world->alive[domid])
            assert_int_equal(total, sim_true_count(world->rig->sim, domid, core,
                                                   watched[series].event, watched[series].modes));
    }
    rig_assert_sums(world->rig, core, watched[series].name);
}

TEST(random_histories_keep_every_promise)
{
    for (unsigned short seed = 1; seed <= NR_SEEDS; seed++) {
        RIG(rig, scenario, "");
        struct world world = {.rig = rig, .random = {seed, seed, seed}, .alive = {true}};

        for (int step = 0; step < NR_STEPS; step++) {
            act(&world);
            sim_advance(rig->sim, below(&world, below(&world, 2) ? 300 * NS_PER_MS : NS_PER_MS));
            if (below(&world, 2))
                collect(&world);
        }
        rig_settle(rig);
        collect(&world);
        for (unsigned int core = 0; core < NR_CORES; core++)
            for (size_t i = 0; i < NR_PINNED; i++)
                check_against_truth(&world, core, i);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_histories_keep_every_promise),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
