# SPDX-License-Identifier: MIT
"""Guests that keep a CPU for long: wrap-around, the rotation, and quiet and excluded CPUs."""

import pytest

from support.lab import run_lab
from support.platforms import EVENTS, PLATFORMS, RELEASES, instruction_groups, printed, scrape

UNCOUNTED = "xenpmu_domain_uncounted_seconds_total"
PINNED = "pinned: [cpu_cycles, inst_retired, {name: narrow, code: 0x11}]"
ALONE = "--shift", 1, "--xen-args", "sched=rtds"

# At 2 ns an instruction: ten seconds, 4.4 seconds, and half a second of the 62.5 MHz timer.
MARATHON, PAST_WRAP, WATCH_TICKS = 2_500_000_000, 1_100_000_000, 31_250_000

# The delay lets dom0's last timer fire, so that the guest is then truly alone.
WATCH = f"""
watch() {{
    guest-alone $1 gaps {WATCH_TICKS} 0 {WATCH_TICKS // 10}
    echo $1-gaps $(guest-register $1 x19)
    echo $1-ticks $(guest-register $1 x20)
}}
"""

SCRIPT = f"""{WATCH}
restart() {{
    kill $(cat /run/xenpmud.pid)
    sleep 0.5
    daemon-start 'interval: 100ms' '{PINNED}' "$@"
}}
daemon-start 'interval: 100ms' 'window: 30s' '{PINNED}' '{instruction_groups(12)}'
guest-alone marathon count {MARATHON}
scrape marathon
watch normal

restart 'cpus: {{quiet: 0}}'
watch quiet
guest-alone wrapping count {PAST_WRAP}
scrape quiet

restart 'cpus: {{excluded: 0}}'
watch excluded
scrape excluded
"""


@pytest.fixture(scope="module", params=PLATFORMS)
def platform(request):
    return request.param


@pytest.fixture(scope="module")
def run(platform, tmp_path_factory):
    return run_lab(tmp_path_factory.mktemp("alone"), SCRIPT, *ALONE, *platform)


def test_more_than_2_to_the_32_instructions_in_one_run_are_exact(run):
    metrics = scrape(run, "marathon")
    assert metrics.value("xenpmu_domain_switches_total", domain="marathon") == 1
    assert (
        metrics.value(EVENTS, domain="marathon", event="inst_retired") == 2 * MARATHON + 4 > 2**32
    )


def test_ipc_is_a_half_at_two_cycles_an_instruction(run):
    ipc = scrape(run, "marathon").value("xenpmu_domain_ipc", domain="marathon")
    assert ipc == pytest.approx(0.5, abs=1e-5)


def test_twelve_rotating_events_land_within_one_percent(run):
    metrics = scrape(run, "marathon")
    for n in range(12):
        assert metrics.value("xenpmu_event_info", event=f"i{n}", exact="false")
        estimate = metrics.value(EVENTS, domain="marathon", event=f"i{n}")
        assert estimate == pytest.approx(2 * MARATHON + 4, rel=0.01)
        # Four counters are free beside the pinned ones, so there are three turns.
        coverage = metrics.value("xenpmu_domain_coverage_ratio", domain="marathon", group=f"g{n}")
        assert coverage == pytest.approx(1 / 3, abs=0.02)


def test_quiet_and_excluded_cpus_interrupt_a_guest_no_more_than_stock_xen(run, platform, tmp_path):
    stock = printed(run_lab(tmp_path, f"{WATCH}\nwatch stock", "--stock", *ALONE, *platform))
    ours = printed(run)
    for figure in "gaps", "ticks":
        assert ours[f"quiet-{figure}"] <= stock[f"stock-{figure}"]
        assert ours[f"excluded-{figure}"] <= stock[f"stock-{figure}"]
    # The guest does see a tick, about every 10 ms, where there is one.
    assert ours["normal-gaps"] - stock["stock-gaps"] == pytest.approx(50, abs=8)


def test_a_quiet_cpu_never_gives_a_wrapped_count(run, platform):
    metrics = scrape(run, "quiet")
    narrow = metrics.get(EVENTS, domain="wrapping", event="narrow")
    uncounted = metrics.value(UNCOUNTED, domain="wrapping")
    if "max" in platform:
        assert (narrow, uncounted) == (2 * (2 * PAST_WRAP + 4), 0)
    else:
        assert not narrow
        assert uncounted == pytest.approx(4.4, abs=0.001)


def test_time_on_an_excluded_cpu_is_uncounted(run):
    metrics = scrape(run, "excluded")
    assert not metrics.select(EVENTS)
    assert metrics.value(UNCOUNTED, domain="excluded") == pytest.approx(0.55, abs=0.001)


@pytest.mark.parametrize("release", RELEASES)
def test_estimates_hold_when_collected_in_small_steps(tmp_path, release):
    script = f"""
        daemon-start 'interval: 100ms' '{instruction_groups(12)}'
        guest busy spin
        scrape busy 10
    """
    metrics = scrape(run_lab(tmp_path, script, "--shift", 3, *release), "busy")
    exact = metrics.value(EVENTS, domain="busy", event="inst_retired")
    assert exact > 10**9
    for n in range(12):
        assert metrics.value(EVENTS, domain="busy", event=f"i{n}") == pytest.approx(exact, rel=0.01)


@pytest.mark.parametrize("release", RELEASES)
def test_cycles_survive_wrapping_under_the_null_scheduler(tmp_path, release):
    script = f"""
        daemon-start 'interval: 100ms' '{PINNED}'
        guest busy spin
        scrape first 1
        scrape last 7
    """
    run = run_lab(tmp_path, script, "--xen-args", "sched=null", *release)

    def growth(name, **labels):
        first, last = (
            scrape(run, n).value(name, domain="busy", **labels) for n in ("first", "last")
        )
        return last - first

    # QEMU's cycles are nanoseconds of the host's clock, so a stalled host shows as uncounted.
    counted_ns = (growth("xenpmu_domain_cpu_seconds_total") - growth(UNCOUNTED)) * 1e9
    narrow = growth(EVENTS, event="narrow")
    assert growth("xenpmu_domain_switches_total") == 0
    assert narrow > 2**32
    assert narrow == pytest.approx(growth(EVENTS, event="cpu_cycles"), rel=0.02)
    assert narrow == pytest.approx(counted_ns, rel=0.1)
