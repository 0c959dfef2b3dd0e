# SPDX-License-Identifier: MIT
"""How benchmarks print their results."""


def heading(text):
    print(f"\n{text}", flush=True)


def number(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def row(what, value, unit, goal=None):
    """One figure. `goal` is the most that it should be."""
    verdict = f"  goal {number(goal)}: {'met' if value <= goal else 'MISSED'}" if goal else ""
    print(f"  {what:<58}{number(value):>12} {unit}{verdict}", flush=True)


def ratio(what, ours, peer, goal_divisor):
    """Our cost as a fraction of a peer's, which should be at most 1/goal_divisor."""
    verdict = "met" if ours * goal_divisor <= peer else "MISSED"
    print(
        f"  {what:<58}{'1/' + number(peer / ours):>12}  goal 1/{goal_divisor}: {verdict}",
        flush=True,
    )
