# SPDX-License-Identifier: MIT
"""What benchmarks share: a clock, a host, and how they print their results."""

import ctypes
import time

import yaml

from support.daemon import ROOT


def cpu_ns(pid):
    """The process's CPU clock, which covers all of its threads, in user space and the kernel."""
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) == 0
    return time.clock_gettime_ns(clock.value)


def scenario(nr_domains):
    """Small guests that share 64 Neoverse N1 cores."""
    host = yaml.safe_load((ROOT / "config/scenario-2000-domains.yaml").read_text())
    host["domains"][0]["copies"] = nr_domains
    return host


def heading(text):
    print(f"\n{text}", flush=True)


def number(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def row(what, value, unit, goal=None):
    """One figure. `goal` is the most that it should be."""
    verdict = f"  goal {number(goal)}: {'met' if value <= goal else 'MISSED'}" if goal else ""
    print(f"  {what:<66}{number(value):>12} {unit}{verdict}", flush=True)


def ratio(what, ours, peer, goal_divisor):
    """Our cost as a fraction of a peer's, which should be at most 1/goal_divisor."""
    verdict = "met" if ours * goal_divisor <= peer else "MISSED"
    print(
        f"  {what:<66}{'1/' + number(peer / ours):>12}  goal 1/{goal_divisor}: {verdict}",
        flush=True,
    )
