# SPDX-License-Identifier: MIT
"""Fed the counts that people published from real machines, the daemon gives their tools' results.

Each count becomes a simulated guest's rate. Where a tool multiplexed, a result has the counts of
the turn that it came from. A result is written as it was printed, and must match to that digit.
"""

import pytest

from support.daemon import Daemon

# A Chinese-language article on top-down analysis of the Yitian 710, a Neoverse N2 r0p0. It did not
# count mispredicted branches, which Arm's formulas use, so they are zero here.
YITIAN = 0x410FD490
YITIAN_TOPDOWN = {
    "cpu_cycles": 3922334305,
    "stall_slot": 22679591134,
    "stall_slot_frontend": 8492337939,
    "stall_slot_backend": 14317243430,
    "op_spec": 854404256,
    "op_retired": 853521883,
    "br_mis_pred": 0,
}
YITIAN_CACHES = {
    "inst_retired": 1107780139,
    "l1d_cache": 268178900,
    "l1d_cache_refill": 7220296,
    "l2d_cache": 14962069,
    "l2d_cache_refill": 7145383,
    "ll_cache_rd": 0,
    "ll_cache_miss_rd": 7392505,
}

# A hash table on a Neoverse N1: examples/hashtable-bench-perf-stat.txt and its analysis, in
# github.com/jhammant/arm-perf-analyzer. perf's event names are read as Linux maps them on Arm.
N1 = 0x413FD0C1
N1_HASH_TABLE = {
    "cpu_cycles": 647286644,
    "inst_retired": 1085674153,
    "stall_frontend": 5598401,
    "stall_backend": 278371734,
    "br_pred": 240574712,
    "br_mis_pred": 1730517,
    "l1d_cache": 342754948,
    "l1d_cache_refill": 9736508,
    "l1d_tlb": 352185029,
    "l1d_tlb_refill": 103671,
}

# A Raspberry Pi 3B: https://github.com/sysprog21/shecc/issues/93, with names read likewise.
A53 = 0x410FD034
A53_BRANCHES = {"pc_write_retired": 2308457, "br_mis_pred": 459550}

USER_METRICS = {
    "branch_miss_ratio_10_12": "br_mis_pred / br_pred",
    "branch_miss_ratio_10_0c": "br_mis_pred / pc_write_retired",
}

YITIAN_L1D_TURN = {"inst_retired": 784595695, "l1d_cache_refill": 7035459}
YITIAN_L2_TURN = {"inst_retired": 841891447, "l2d_cache_refill": 7143534}
PUBLISHED = [
    (YITIAN, YITIAN_TOPDOWN | {"cpu_cycles": 3922227771}, "topdown_frontend_bound_ratio", "0.233"),
    (YITIAN, YITIAN_TOPDOWN | {"cpu_cycles": 3922584678}, "topdown_backend_bound_ratio", "0.730"),
    (YITIAN, YITIAN_TOPDOWN, "topdown_retiring_ratio", "0.044"),
    (YITIAN, YITIAN_TOPDOWN, "topdown_bad_speculation_ratio", "0.000"),
    (YITIAN, YITIAN_CACHES, "l1d_miss_ratio", "0.027"),
    (YITIAN, YITIAN_CACHES, "l2_miss_ratio", "0.478"),
    (YITIAN, YITIAN_CACHES, "llc_mpki", "6.7"),
    (YITIAN, YITIAN_CACHES | YITIAN_L1D_TURN, "l1d_mpki", "9.0"),
    (YITIAN, YITIAN_CACHES | YITIAN_L2_TURN, "l2_mpki", "8.5"),
    (N1, N1_HASH_TABLE, "ipc", "1.68"),
    (N1, N1_HASH_TABLE, "frontend_stall_ratio", "0.0086"),
    (N1, N1_HASH_TABLE, "backend_stall_ratio", "0.4301"),
    (N1, N1_HASH_TABLE, "l1d_miss_ratio", "0.0284"),
    (N1, N1_HASH_TABLE, "l1d_tlb_miss_ratio", "0.00029"),
    (N1, N1_HASH_TABLE, "branch_miss_ratio_10_12", "0.0072"),
    (A53, A53_BRANCHES, "branch_miss_ratio_10_0c", "0.1991"),
]


def scrape(folder, midr, counts, metric):
    """The metrics once the guest has run for half a second, so that every turn has had its go."""
    scenario = {"midr": midr, "domains": [{"name": "guest", "rates": counts}]}
    config = {"interval": "100ms"}
    if metric in USER_METRICS:
        config["metrics"] = [{"name": metric, "formula": USER_METRICS[metric]}]
    with Daemon(folder, scenario, config) as daemon:
        start_s = daemon.wait_for_value("xenpmu_domain_cpu_seconds_total")
        return daemon.wait_for_metrics(
            lambda m: m.value("xenpmu_domain_cpu_seconds_total") > start_s + 0.5
        )


@pytest.mark.parametrize(
    ("midr", "counts", "metric", "printed"), PUBLISHED, ids=[row[2] for row in PUBLISHED]
)
def test_published_result(tmp_path, midr, counts, metric, printed):
    value = scrape(tmp_path, midr, counts, metric).value(f"xenpmu_domain_{metric}")
    digits = len(printed.partition(".")[2])
    assert value == pytest.approx(float(printed), abs=0.5 * 10**-digits)


def test_no_llc_ratio_where_no_reads_were_counted(tmp_path):
    metrics = scrape(tmp_path, YITIAN, YITIAN_CACHES, "llc_miss_ratio")
    assert metrics.value("xenpmu_domain_events_total", event="ll_cache_rd") == 0
    assert metrics.value("xenpmu_domain_events_total", event="ll_cache_miss_rd") > 0
    assert metrics.get("xenpmu_domain_llc_miss_ratio") is None
