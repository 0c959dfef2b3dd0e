// SPDX-License-Identifier: MIT
// Ratios and top-down level 1 follow Arm's telemetry specifications for the Neoverse cores.
#include "collector/builtin.h"

#include <strings.h>

#include "base/macros.h"

const struct builtin_group builtin_groups[] = {
    {"l1d", "L1 data cache misses."},
    {"l1i", "L1 instruction cache misses."},
    {"l2", "L2 cache misses."},
    {"llc", "Last-level cache read misses."},
    {"tlb", "TLB misses and page-table walks."},
    {"branch", "Mispredicted branches."},
    {"stall", "Cycles stalled in the front and back end."},
    {"memory", "An estimate of memory traffic."},
    {"topdown", "Where the pipeline's issue slots go."},
};
const size_t nr_builtin_groups = ARRAY_SIZE(builtin_groups);

#define MPKI(event) "1000 * " event " / inst_retired"

// The correction for flushes is an estimate, which can push a share a little out of range.
#define SHARE(formula) "min(1, max(0, " formula "))"
#define OF_SLOTS(count, width) count " / (" #width " * cpu_cycles)"
// What an early N2 would have counted without its erratum.
#define CORRECTED(event) "(" event " - cpu_cycles)"

// Cycles lost to flushes: either estimated from mispredictions, or counted.
#define MISPREDICTS "br_mis_pred / cpu_cycles"
#define FLUSHES "stall_frontend_flush / cpu_cycles"

static const char *const frontend_bound[PIPELINE_COUNT] = {
    [PIPELINE_V1] = SHARE(OF_SLOTS("stall_slot_frontend", 8) " - 4 * " MISPREDICTS),
    [PIPELINE_N2_EARLY] = SHARE(OF_SLOTS(CORRECTED("stall_slot_frontend"), 5) " - " MISPREDICTS),
    [PIPELINE_N2] = SHARE(OF_SLOTS("stall_slot_frontend", 5) " - " MISPREDICTS),
    [PIPELINE_V2] = SHARE(OF_SLOTS("stall_slot_frontend", 8) " - " MISPREDICTS),
    [PIPELINE_N3] = SHARE(OF_SLOTS("stall_slot_frontend", 5) " - " FLUSHES),
    [PIPELINE_V3] = SHARE(OF_SLOTS("stall_slot_frontend", 10) " - " FLUSHES),
};

static const char *const backend_bound[PIPELINE_COUNT] = {
    [PIPELINE_V1] = SHARE(OF_SLOTS("stall_slot_backend", 8)),
    [PIPELINE_N2_EARLY] = SHARE(OF_SLOTS("stall_slot_backend", 5) " - 3 * " MISPREDICTS),
    [PIPELINE_N2] = SHARE(OF_SLOTS("stall_slot_backend", 5) " - 3 * " MISPREDICTS),
    [PIPELINE_V2] = SHARE(OF_SLOTS("stall_slot_backend", 8) " - 3 * " MISPREDICTS),
    [PIPELINE_N3] = SHARE(OF_SLOTS("stall_slot_backend", 5)),
    [PIPELINE_V3] = SHARE(OF_SLOTS("stall_slot_backend", 10)),
};

#define USED(stalled, width) "(1 - " OF_SLOTS(stalled, width) ")"
#define WASTED(used, flushes) SHARE("(1 - op_retired / op_spec) * " used " + " flushes)
#define RETIRED(used) SHARE("op_retired / op_spec * " used)

static const char *const bad_speculation[PIPELINE_COUNT] = {
    [PIPELINE_V1] = WASTED(USED("stall_slot", 8), "4 * " MISPREDICTS),
    [PIPELINE_N2_EARLY] = WASTED(USED(CORRECTED("stall_slot"), 5), "4 * " MISPREDICTS),
    [PIPELINE_N2] = WASTED(USED("stall_slot", 5), "4 * " MISPREDICTS),
    [PIPELINE_V2] = WASTED(USED("stall_slot", 8), "4 * " MISPREDICTS),
    [PIPELINE_N3] = WASTED(USED("stall_slot", 5), FLUSHES),
    [PIPELINE_V3] = WASTED(USED("stall_slot", 10), FLUSHES),
};

static const char *const retiring[PIPELINE_COUNT] = {
    [PIPELINE_V1] = RETIRED(USED("stall_slot", 8)),
    [PIPELINE_N2_EARLY] = RETIRED(USED(CORRECTED("stall_slot"), 5)),
    [PIPELINE_N2] = RETIRED(USED("stall_slot", 5)),
    [PIPELINE_V2] = RETIRED(USED("stall_slot", 8)),
    [PIPELINE_N3] = RETIRED(USED("stall_slot", 5)),
    [PIPELINE_V3] = RETIRED(USED("stall_slot", 10)),
};

const struct builtin_metric builtin_metrics[] = {
    {"ipc", NULL, "Instructions retired per cycle.", .choices = {"inst_retired / cpu_cycles"}},
    {"l1d_miss_ratio", "l1d", "Share of L1 data cache accesses that missed.",
     .choices = {"l1d_cache_refill / l1d_cache"}},
    {"l1d_mpki", "l1d", "L1 data cache misses per thousand instructions.",
     .choices = {MPKI("l1d_cache_refill")}},
    {"l1i_miss_ratio", "l1i", "Share of L1 instruction cache accesses that missed.",
     .choices = {"l1i_cache_refill / l1i_cache"}},
    {"l1i_mpki", "l1i", "L1 instruction cache misses per thousand instructions.",
     .choices = {MPKI("l1i_cache_refill")}},
    {"l2_miss_ratio", "l2", "Share of L2 cache accesses that missed.",
     .choices = {"l2d_cache_refill / l2d_cache"}},
    {"l2_mpki", "l2", "L2 cache misses per thousand instructions.",
     .choices = {MPKI("l2d_cache_refill")}},
    {"llc_miss_ratio", "llc", "Share of last-level cache reads that missed.",
     .choices = {"ll_cache_miss_rd / ll_cache_rd"}},
    {"llc_mpki", "llc", "Last-level cache read misses per thousand instructions.",
     .choices = {MPKI("ll_cache_miss_rd")}},
    {"l1d_tlb_miss_ratio", "tlb", "Share of L1 data TLB accesses that missed.",
     .choices = {"l1d_tlb_refill / l1d_tlb"}},
    {"l1i_tlb_miss_ratio", "tlb", "Share of L1 instruction TLB accesses that missed.",
     .choices = {"l1i_tlb_refill / l1i_tlb"}},
    {"l2_tlb_miss_ratio", "tlb", "Share of L2 TLB accesses that missed.",
     .choices = {"l2d_tlb_refill / l2d_tlb"}},
    {"l1d_tlb_mpki", "tlb", "L1 data TLB misses per thousand instructions.",
     .choices = {MPKI("l1d_tlb_refill")}},
    {"l1i_tlb_mpki", "tlb", "L1 instruction TLB misses per thousand instructions.",
     .choices = {MPKI("l1i_tlb_refill")}},
    {"dtlb_mpki", "tlb", "Page-table walks for data per thousand instructions.",
     .choices = {MPKI("dtlb_walk")}},
    {"itlb_mpki", "tlb", "Page-table walks for code per thousand instructions.",
     .choices = {MPKI("itlb_walk")}},
    {"branch_miss_ratio", "branch", "Share of branches that were mispredicted.",
     .choices = {"br_mis_pred_retired / br_retired", "br_mis_pred / br_pred"}},
    {"branch_mpki", "branch", "Mispredicted branches per thousand instructions.",
     .choices = {MPKI("br_mis_pred_retired"), MPKI("br_mis_pred")}},
    {"frontend_stall_ratio", "stall", "Share of cycles with no operation ready to issue.",
     .choices = {"stall_frontend / cpu_cycles"}},
    {"backend_stall_ratio", "stall", "Share of cycles in which the back end accepted no operation.",
     .choices = {"stall_backend / cpu_cycles"}},
    {"memory_bytes_per_second", "memory", "Estimated traffic between the caches and memory.",
     .choices = {"64 * ll_cache_miss_rd / seconds",
                 "64 * (l2d_cache_refill + l2d_cache_wb) / seconds"}},
    {"topdown_frontend_bound_ratio", "topdown",
     "Share of issue slots that the front end left empty.", .by_pipeline = frontend_bound},
    {"topdown_backend_bound_ratio", "topdown",
     "Share of issue slots that the back end could not accept.", .by_pipeline = backend_bound},
    {"topdown_bad_speculation_ratio", "topdown", "Share of issue slots lost to wrong predictions.",
     .by_pipeline = bad_speculation},
    {"topdown_retiring_ratio", "topdown", "Share of issue slots that did useful work.",
     .by_pipeline = retiring},
};
const size_t nr_builtin_metrics = ARRAY_SIZE(builtin_metrics);

const struct builtin_group *builtin_group_find(const char *name)
{
    for (size_t i = 0; i < nr_builtin_groups; i++)
        if (strcasecmp(builtin_groups[i].name, name) == 0)
            return &builtin_groups[i];
    return NULL;
}

const char *builtin_formula(const struct builtin_metric *metric, enum pipeline pipeline,
                            unsigned int choice)
{
    if (metric->by_pipeline)
        return choice ? NULL : metric->by_pipeline[pipeline];
    return choice < BUILTIN_MAX_CHOICES ? metric->choices[choice] : NULL;
}
