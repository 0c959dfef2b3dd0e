// SPDX-License-Identifier: MIT
// The table of cores. Event numbers follow Arm's machine-readable PMU data.
#include "collector/cores.h"

#include <stdio.h>

#include "base/macros.h"

static const struct code_range a35_events[] = {{0x60, 0x61}, {0x73, 0x75}, {0x77, 0x77},
                                               {0x7a, 0x7a}, {0x86, 0x87}, {0}};
static const struct code_range a53_events[] = {{0x60, 0x61}, {0x7a, 0x7a}, {0x86, 0x87}, {0}};
static const struct code_range a55_events[] = {{0x40, 0x45}, {0x50, 0x53}, {0x60, 0x61},
                                               {0x66, 0x67}, {0x70, 0x7a}, {0x86, 0x87},
                                               {0xa0, 0xa0}, {0xa2, 0xa2}, {0}};
static const struct code_range a57_events[] = {
    {0x40, 0x43}, {0x46, 0x48}, {0x4c, 0x4d}, {0x50, 0x53}, {0x56, 0x58},
    {0x60, 0x6a}, {0x6c, 0x6e}, {0x70, 0x7a}, {0x7c, 0x7e}, {0x81, 0x84},
    {0x86, 0x88}, {0x8a, 0x91}, {0}};
static const struct code_range a76_events[] = {
    {0x40, 0x48}, {0x4c, 0x53}, {0x56, 0x58}, {0x5c, 0x61}, {0x66, 0x6a}, {0x6c, 0x7a},
    {0x7c, 0x7e}, {0x81, 0x84}, {0x86, 0x88}, {0x8a, 0x91}, {0xa0, 0xa0}, {0}};
static const struct code_range a78_events[] = {
    {0x40, 0x48}, {0x4c, 0x53}, {0x56, 0x58}, {0x5c, 0x61}, {0x66, 0x6a},
    {0x6c, 0x71}, {0x73, 0x7a}, {0x7c, 0x7e}, {0x81, 0x84}, {0x86, 0x88},
    {0x8a, 0x91}, {0xa0, 0xa0}, {0}};
static const struct code_range n3_events[] = {
    {0x40, 0x41}, {0x44, 0x45}, {0x48, 0x48}, {0x50, 0x53}, {0x56, 0x58},
    {0x60, 0x61}, {0x66, 0x67}, {0x6e, 0x71}, {0x73, 0x77}, {0x7c, 0x7e},
    {0x81, 0x84}, {0x86, 0x88}, {0x8a, 0x91}, {0xa0, 0xa0}, {0}};
static const struct code_range v3_events[] = {
    {0x40, 0x48}, {0x4c, 0x53}, {0x56, 0x58}, {0x5c, 0x61}, {0x66, 0x6a}, {0x6c, 0x7a},
    {0x7c, 0x7f}, {0x81, 0x84}, {0x86, 0x88}, {0x8a, 0x91}, {0}};
static const struct code_range v1_later_events[] = {
    {0x8005, 0x8006}, {0x8074, 0x8077}, {0x80bc, 0x80bd}, {0x80c0, 0x80c1}, {0}};
static const struct code_range n2_later_events[] = {{0x8005, 0x8006},
                                                    {0x8014, 0x8014},
                                                    {0x8018, 0x8018},
                                                    {0x801c, 0x801c},
                                                    {0x8074, 0x8077},
                                                    {0x8079, 0x8079},
                                                    {0x80bc, 0x80bd},
                                                    {0x80c0, 0x80c1},
                                                    {0x80e3, 0x80e3},
                                                    {0x80e7, 0x80e7},
                                                    {0x80eb, 0x80eb},
                                                    {0x80ef, 0x80ef},
                                                    {0}};
static const struct code_range n3_later_events[] = {{0x8005, 0x8006}, {0x8014, 0x8014},
                                                    {0x8018, 0x8018}, {0x801c, 0x801c},
                                                    {0x8074, 0x8077}, {0x8079, 0x8079},
                                                    {0x80bc, 0x80bd}, {0x80c0, 0x80c1},
                                                    {0x80e3, 0x80e3}, {0x80e7, 0x80e7},
                                                    {0x80eb, 0x80eb}, {0x80ef, 0x80ef},
                                                    {0x8108, 0x8108}, {0x810c, 0x810c},
                                                    {0x8110, 0x8117}, {0x811c, 0x811d},
                                                    {0x8120, 0x8121}, {0x8124, 0x8124},
                                                    {0x8128, 0x812f}, {0x8134, 0x813b},
                                                    {0x8140, 0x8140}, {0x8148, 0x8149},
                                                    {0x8152, 0x8152}, {0x8154, 0x8154},
                                                    {0x8158, 0x8159}, {0x815b, 0x815c},
                                                    {0x8160, 0x8160}, {0x8162, 0x8162},
                                                    {0x8164, 0x8165}, {0x8167, 0x8168},
                                                    {0x816a, 0x816b}, {0x816d, 0x816d},
                                                    {0x8171, 0x8173}, {0x81bc, 0x81bc},
                                                    {0x8285, 0x8285}, {0x828d, 0x828d},
                                                    {0x829a, 0x829a}, {0}};
static const struct code_range v3_later_events[] = {{0x8004, 0x8006}, {0x8014, 0x8014},
                                                    {0x8018, 0x8018}, {0x801c, 0x801c},
                                                    {0x8040, 0x8040}, {0x8074, 0x8077},
                                                    {0x8079, 0x8079}, {0x8087, 0x8087},
                                                    {0x80bc, 0x80bd}, {0x80c0, 0x80c1},
                                                    {0x80e3, 0x80e3}, {0x80e7, 0x80e7},
                                                    {0x80eb, 0x80eb}, {0x80ef, 0x80ef},
                                                    {0x8108, 0x8108}, {0x810c, 0x810c},
                                                    {0x8110, 0x811d}, {0x8120, 0x8121},
                                                    {0x8124, 0x8124}, {0x8128, 0x8148},
                                                    {0x814a, 0x814a}, {0x814c, 0x814c},
                                                    {0x814e, 0x814e}, {0x8154, 0x8155},
                                                    {0x8158, 0x8159}, {0x815b, 0x815c},
                                                    {0x8160, 0x8162}, {0x8164, 0x8168},
                                                    {0x816a, 0x816d}, {0x81c0, 0x81c0},
                                                    {0x81d0, 0x81d0}, {0x81e0, 0x81e0},
                                                    {0x8200, 0x8200}, {0x8208, 0x8208},
                                                    {0x8240, 0x8240}, {0x8250, 0x8250},
                                                    {0x8260, 0x8260}, {0}};

// Named as in perf, since Arm's manual gives them only numbers.
static const struct arm_event a53_own[] = {
    {0xc2, "prefetch_linefill", "Lines filled by prefetch."},
    {0xc4, "read_alloc_enter", "Entries into read-allocate mode."},
    {0xc5, "read_alloc", "Cycles in read-allocate mode."},
    {0xc7, "stall_sb_full", "Stores that stalled on a full store buffer."},
    {0xc8, "ext_snoop", "Lines snooped from another core."},
    {0xc9, "br_cond", "Conditional branches executed."},
    {0xca, "br_indirect_mispred", "Indirect branches mispredicted."},
    {0xcb, "br_indirect_mispred_addr", "Indirect branches with a mispredicted target."},
    {0xcc, "br_cond_mispred", "Conditional branches mispredicted."},
    {0xe0, "other_iq_dep_stall", "Cycles with the instruction queue empty for other reasons."},
    {0xe1, "ic_dep_stall", "Cycles with the instruction queue empty during a cache miss."},
    {0xe2, "iutlb_dep_stall", "Cycles with the instruction queue empty during a TLB miss."},
    {0xe3, "decode_dep_stall",
     "Cycles with the instruction queue empty during a pre-decode error."},
    {0xe4, "other_interlock_stall", "Cycles in other interlocks."},
    {0xe5, "agu_dep_stall", "Cycles in which a load or store waited for its address."},
    {0xe6, "simd_dep_stall", "Cycles in a SIMD or floating-point interlock."},
    {0xe7, "ld_dep_stall", "Cycles stalled by a load miss."},
    {0xe8, "st_dep_stall", "Cycles stalled by a store."},
    {0},
};

static const struct arm_event a55_own[] = {
    {0xc0, "l3d_cache_refill_prefetch", "L3 cache refills by prefetch."},
    {0xc1, "l2d_cache_refill_prefetch", "L2 cache refills by prefetch."},
    {0xc2, "l1d_cache_refill_prefetch", "L1 data cache refills by prefetch."},
    {0xc3, "l2d_ws_mode", "Cycles in which writes stream past the L2 cache."},
    {0xc4, "l1d_ws_mode_entry", "Entries into the L1 data cache's write-streaming mode."},
    {0xc5, "l1d_ws_mode", "Cycles in which writes stream past the L1 data cache."},
    {0xc6, "predecode_error", "Pre-decode errors."},
    {0xc7, "l3d_ws_mode", "Cycles in which writes stream past the L3 cache."},
    {0xc9, "br_cond_pred", "Predictable conditional branches."},
    {0xca, "br_indirect_mis_pred", "Indirect branches mispredicted."},
    {0xcb, "br_indirect_addr_mis_pred", "Indirect branches with a mispredicted target."},
    {0xcc, "br_cond_mis_pred", "Conditional branches mispredicted."},
    {0xcd, "br_indirect_addr_pred", "Indirect branches with a predicted target."},
    {0xce, "br_return_addr_pred", "Returns with a predicted target."},
    {0xcf, "br_return_addr_mis_pred", "Returns with a mispredicted target."},
    {0xd0, "l2d_llwalk_tlb", "Accesses to the last-level walk cache."},
    {0xd1, "l2d_llwalk_tlb_refill", "Refills of the last-level walk cache."},
    {0xd2, "l2d_l2walk_tlb", "Accesses to the level-2 walk cache."},
    {0xd3, "l2d_l2walk_tlb_refill", "Refills of the level-2 walk cache."},
    {0xd4, "l2d_s2_tlb", "Accesses to the stage-2 translation cache."},
    {0xd5, "l2d_s2_tlb_refill", "Refills of the stage-2 translation cache."},
    {0xd6, "l2d_cache_stash_dropped", "L2 cache stashes dropped."},
    {0xe1, "stall_frontend_cache", "Front-end stall cycles during a cache miss."},
    {0xe2, "stall_frontend_tlb", "Front-end stall cycles during a TLB miss."},
    {0xe3, "stall_frontend_pderr", "Front-end stall cycles during a pre-decode error."},
    {0xe4, "stall_backend_ilock", "Back-end stall cycles in an interlock."},
    {0xe5, "stall_backend_ilock_agu", "Back-end stall cycles waiting for an address."},
    {0xe6, "stall_backend_ilock_fpu", "Back-end stall cycles in a floating-point interlock."},
    {0xe7, "stall_backend_ld", "Back-end stall cycles due to a load."},
    {0xe8, "stall_backend_st", "Back-end stall cycles due to a store."},
    {0xe9, "stall_backend_ld_cache", "Back-end stall cycles due to a load's cache miss."},
    {0xea, "stall_backend_ld_tlb", "Back-end stall cycles due to a load's TLB miss."},
    {0xeb, "stall_backend_st_stb", "Back-end stall cycles due to a full store buffer."},
    {0xec, "stall_backend_st_tlb", "Back-end stall cycles due to a store's TLB miss."},
    {0},
};

const struct core known_cores[] = {
    {0x41, 0xd02, .name = "cortex-a34"},
    {0x41, 0xd03, .name = "cortex-a53", .ranges = {a53_events}, .own = a53_own, .pfm = "arm_ac53"},
    {0x41, 0xd04, .name = "cortex-a35", .ranges = {a35_events}},
    {0x41, 0xd05, .name = "cortex-a55", .ranges = {a55_events}, .own = a55_own, .pfm = "arm_ac55"},
    {0x41, 0xd07, .name = "cortex-a57", .ranges = {a57_events}, .pfm = "arm_ac57"},
    {0x41, 0xd08, .name = "cortex-a72", .ranges = {a57_events}, .pfm = "arm_ac72"},
    {0x41, 0xd09, .name = "cortex-a73"},
    {0x41, 0xd0a, .name = "cortex-a75"},
    {0x41, 0xd0b, .name = "cortex-a76", .ranges = {a76_events}, .pfm = "arm_ac76"},
    {0x41, 0xd0c, .name = "neoverse-n1", .ranges = {a78_events}, .pfm = "arm_n1"},
    {0x41, 0xd0d, .name = "cortex-a77"},
    {0x41, 0xd40, .name = "neoverse-v1", .ranges = {a78_events, v1_later_events}, .pfm = "arm_v1",
     .pipeline = PIPELINE_V1},
    {0x41, 0xd41, .name = "cortex-a78", .ranges = {a78_events}},
    {0x41, 0xd42, .name = "cortex-a78ae", .ranges = {a78_events}},
    {0x41, 0xd44, .name = "cortex-x1"},
    {0x41, 0xd46, .name = "cortex-a510"},
    {0x41, 0xd47, .name = "cortex-a710"},
    {0x41, 0xd48, .name = "cortex-x2"},
    {0x41, 0xd49, .name = "neoverse-n2", .ranges = {a78_events, n2_later_events}, .pfm = "arm_n2",
     .pipeline = PIPELINE_N2},
    {0x41, 0xd4b, .name = "cortex-a78c"},
    {0x41, 0xd4d, .name = "cortex-a715"},
    {0x41, 0xd4f, .name = "neoverse-v2", .ranges = {a78_events, n2_later_events}, .pfm = "arm_v2",
     .pipeline = PIPELINE_V2},
    {0x41, 0xd80, .name = "cortex-a520"},
    {0x41, 0xd82, .name = "cortex-x4"},
    {0x41, 0xd83, .name = "neoverse-v3ae", .ranges = {v3_events, v3_later_events},
     .pipeline = PIPELINE_V3},
    {0x41, 0xd84, .name = "neoverse-v3", .ranges = {v3_events, v3_later_events}, .pfm = "arm_v3",
     .pipeline = PIPELINE_V3},
    {0x41, 0xd8e, .name = "neoverse-n3", .ranges = {n3_events, n3_later_events}, .pfm = "arm_n3",
     .pipeline = PIPELINE_N3},
    {0x43, 0x0af, .name = "thunderx2", .pfm = "arm_thunderx2"},
    {0x46, 0x001, .name = "a64fx", .pfm = "arm_a64fx"},
    {0x48, 0xd01, .name = "kunpeng-920", .pfm = "arm_kunpeng"},
    {0x50, 0x000, .name = "x-gene", .pfm = "arm_xgene"},
    {0x6d, 0xd49, .name = "cobalt-100", .ranges = {a78_events, n2_later_events}, .pfm = "arm_n2",
     .pipeline = PIPELINE_N2},
    {0xc0, 0xac3, .name = "ampere-1"},
};
const size_t nr_known_cores = ARRAY_SIZE(known_cores);

static unsigned int midr_implementer(uint32_t midr)
{
    return midr >> 24;
}

static unsigned int midr_part(uint32_t midr)
{
    return midr >> 4 & 0xfff;
}

// Before r0p3, an N2 counts one front-end stall slot too many in every cycle.
static bool precedes_r0p3(uint32_t midr)
{
    return (midr >> 20 & 0xf) == 0 && (midr & 0xf) < 3;
}

const struct core *core_find(uint32_t midr)
{
    for (size_t i = 0; i < nr_known_cores; i++)
        if (known_cores[i].implementer == midr_implementer(midr) &&
            known_cores[i].part == midr_part(midr))
            return &known_cores[i];
    return NULL;
}

const char *core_name(uint32_t midr, char out[CORE_NAME_BYTES])
{
    const struct core *core = core_find(midr);

    if (core)
        snprintf(out, CORE_NAME_BYTES, "%s", core->name);
    else
        snprintf(out, CORE_NAME_BYTES, "unknown-%02x-%03x", midr_implementer(midr),
                 midr_part(midr));
    return out;
}

enum pipeline core_pipeline(uint32_t midr)
{
    const struct core *core = core_find(midr);

    if (!core)
        return PIPELINE_NONE;
    return core->pipeline == PIPELINE_N2 && precedes_r0p3(midr) ? PIPELINE_N2_EARLY
                                                                : core->pipeline;
}

bool core_lists(const struct core *core, uint16_t code)
{
    for (size_t i = 0; i < ARRAY_SIZE(core->ranges); i++)
        for (const struct code_range *range = core->ranges[i]; range && range->last; range++)
            if (code >= range->first && code <= range->last)
                return true;
    return false;
}
