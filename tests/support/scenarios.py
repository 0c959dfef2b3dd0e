# SPDX-License-Identifier: MIT
"""A small simulated host whose ratios can be worked out by hand."""

FAST = {"interval": "50ms", "window": "1s"}


def rates(ipc=1.5, traffic=1e6):
    """2 GHz, with one L1D access in twenty missing, and `traffic` lines a second from memory."""
    return {
        "cpu_cycles": 2e9,
        "cpu_cycles:h": 1e7,
        "inst_retired": 2e9 * ipc,
        "l1d_cache": 1e9,
        "l1d_cache_refill": 5e7,
        "br_retired": 4e8,
        "br_mis_pred_retired": 4e6,
        "ll_cache_rd": 1e7,
        "ll_cache_miss_rd": traffic,
    }


def host(**more):
    """Domain 1, web, has two busy vCPUs; 2, db, has one; 3, asleep, never runs."""
    domains = [
        {"name": "web", "vcpus": 2, "memory_mib": 256, "rates": rates(1.5, 1.5e6)},
        {"name": "db", "uuid": "00112233-4455-6677-8899-aabbccddeeff", "rates": rates(0.5, 1e6)},
        {"name": "asleep", "state": "paused", "rates": rates()},
    ]
    return {"domains": domains} | more
