# SPDX-License-Identifier: MIT
"""What the driver and a collection cost on real Xen, in instructions, beside perf and xentop."""

import tempfile
from pathlib import Path

from support.bench import heading, ratio, row
from support.lab import run_lab
from support.platforms import instruction_groups, printed

NS_PER_TICK = 16  # QEMU's timer runs at 62.5 MHz, and under --exact an instruction takes 1 ns
TICKS_PER_S = 10**9 // NS_PER_TICK
SWITCHES_PER_BATCH = 2 * 256
GUESTS = 64

# Three pinned events and three turns of four keep all seven counters busy.
COUNTING = f"'{instruction_groups(12)}'"

SWITCH = f"""
switch() {{
    guest $1 pingpong {TICKS_PER_S} 60 ${{2:+1}} vcpus=2 $2
    sleep 2
    guest-wait $1
    echo $1 $(guest-register $1 x19)
}}
"""

WATCH = f"""
for n in $(seq {GUESTS}); do guest g$n idle; done
guest-alone watcher gaps {TICKS_PER_S} 0 {TICKS_PER_S // 20}
echo lost $(guest-register watcher x20)
echo longest $(guest-register watcher x21)
"""

PERF = "echo plain $(perf-switch 0); echo counted $(perf-switch 7)"

COLLECTION = f"""
for n in $(seq {GUESTS}); do guest g$n doze {TICKS_PER_S // 20}; done
echo nothing $(dom0-time 'sleep 20')
echo xentop-1 $(dom0-time 'xentop -b -i 1 >/dev/null; sleep 20')
echo xentop-11 $(dom0-time 'xentop -b -i 11 -d 2 >/dev/null')
daemon-start 'interval: 100ms' 'window: 1s' {COUNTING}
scrape warm 2
echo daemon $(dom0-time 'sleep 20')
kill $(cat /run/xenpmud.pid)
sleep 1
hpmu-time
"""


def lab(script, *options):
    with tempfile.TemporaryDirectory() as folder:
        return printed(run_lab(Path(folder), script, "--exact", "--timeout", 1800, *options))


def switches(release):
    def measure(script, *options):
        # credit2's own path varies by up to 170 instructions from one run to the next.
        ticks = lab(SWITCH + script, "--xen", release, "--xen-args", "sched=credit", *options)
        assert max(ticks.values()) < TICKS_PER_S, "the vCPUs did not take turns"
        return {name: value * NS_PER_TICK / SWITCHES_PER_BATCH for name, value in ticks.items()}

    stock = measure("switch stock", "--stock")["stock"]
    ours = measure(f"switch off; daemon-start {COUNTING}; switch on")
    split = measure(
        f"switch off; daemon-start {COUNTING}; switch on; switch vpmu vpmu=1",
        "--xen-args",
        "pmu=guest-counters=2",
    )
    assert stock <= min(*ours.values(), *split.values()), "the scheduler took different paths"
    linux = lab(PERF, "--xen", release, "--bare")
    perf = linux["counted"] - linux["plain"]

    heading(f"Instructions in a context switch, on Xen {release}")
    row("stock Xen", stock, "")
    row("added with counting off", ours["off"] - stock, "", 10)
    row("added with seven counters, rotating", ours["on"] - stock, "", 150)
    row("added by Linux perf with seven counters", perf, "")
    ratio("ours against perf's", ours["on"] - stock, perf, 50)
    row("added with guest-counters=2, counting off, no vPMU", split["off"] - stock, "", 10)
    row("added with guest-counters=2, counting, no vPMU", split["on"] - stock, "", 150)
    row("added between two vPMUs with three counters each", split["vpmu"] - stock, "")


def interruptions():
    options = "--xen-args", "sched=rtds"
    stock = lab(WATCH, "--stock", *options)
    ours = lab(f"daemon-start {COUNTING}\n{WATCH}", *options)

    heading(f"Taken from a CPU-bound guest beside {GUESTS} others, with seven counters rotating")
    row("share of its instructions", 100 * (ours["lost"] - stock["lost"]) / TICKS_PER_S, "%", 0.05)
    row(
        "longest interruption, which bounds the time masked",
        ours["longest"] * NS_PER_TICK,
        "instructions",
    )


def collections():
    ns = lab(COLLECTION)
    ours = (ns["daemon"] - ns["nothing"]) / 200
    xentop = (ns["xentop-11"] - ns["xentop-1"]) / 10

    heading(f"Instructions in dom0 and Xen, with {GUESTS} guests that all ran meanwhile")
    row("a collection", ours, "")
    row("a refresh of xentop", xentop, "")
    ratio("ours against xentop's", ours, xentop, 50)
    row("reading every vCPU with 16 turns (preemptible)", ns["read"], "")
    row("configuring 16 turns (not preemptible)", ns["configure"], "")


if __name__ == "__main__":
    switches("4.17")
    switches("4.20")
    interruptions()
    collections()
