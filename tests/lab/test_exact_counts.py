# SPDX-License-Identifier: MIT
"""Guests of known length on one CPU. lab/guests/*.S give the arithmetic."""

import pytest

from support.lab import run_lab
from support.platforms import EVENTS, PLATFORMS, instruction_groups, scrape, unaccounted
from support.profiles import report

SHORT, LONG, KERNEL, USER = 100_000_000, 300_000_000, 5_000_000, 7_000_000
SETTINGS = "'interval: 100ms' 'pinned: [cpu_cycles, inst_retired:u, inst_retired:k]'"

SCRIPT = f"""
daemon-start {SETTINGS} 'per_vcpu: true'
guest -p short count {SHORT}
guest -p long count {LONG}
guest split split {KERNEL} {USER}
xl unpause long
xl unpause short
guest-wait short
guest-wait long
scrape shared

guest reloaded count {LONG}
printf '%s\\n' {SETTINGS} '{instruction_groups(5)}' >/run/xenpmud.yaml
kill -HUP $(cat /run/xenpmud.pid)
scrape reloading
guest-wait reloaded
scrape reloaded

domid=$(xl domid short)
xl destroy short
next-domid $(xl domid reloaded) $domid
sleep 2
LIBXL_DOMID_REUSE_TIMEOUT=0 guest heir count 1000
guest-wait heir
scrape reused

# Xen has taken the interrupt that this guest raises, and must let go of it.
xenpmuctl record -d idle -o /tmp/profile -- true
guest direct pmu-reset vpmu=1
guest-wait direct
guest-register direct x19 >interrupts
scrape suspended
xl destroy direct
sleep 2
guest after count {SHORT}
guest-wait after
scrape resumed
xenpmuctl record -o resumed.pprof -- known-loop
"""


@pytest.fixture(scope="module", params=PLATFORMS)
def run(request, tmp_path_factory):
    return run_lab(tmp_path_factory.mktemp("exact"), SCRIPT, "--exact", *request.param)


def instructions(metrics, domain, mode="kernel"):
    return metrics.value(EVENTS, domain=domain, event="inst_retired", mode=mode)


def test_guests_that_share_a_cpu_are_each_charged_their_own_instructions(run):
    metrics = scrape(run, "shared")
    for name, loops in ("short", SHORT), ("long", LONG):
        assert instructions(metrics, name) == 2 * loops + 4
        assert instructions(metrics, name, "user") == 0
        assert metrics.value("xenpmu_domain_switches_total", domain=name) > 5
        assert metrics.value("xenpmu_domain_steal_seconds_total", domain=name) > 0.05
    assert metrics.total("xenpmu_domain_uncounted_seconds_total") == 0


def test_user_and_kernel_are_split_exactly(run):
    metrics = scrape(run, "shared")
    assert instructions(metrics, "split") == 2 * KERNEL + 11
    assert instructions(metrics, "split", "user") == 2 * USER + 2
    labels = {"domain": "split", "vcpu": 0, "event": "inst_retired", "mode": "user"}
    assert metrics.value("xenpmu_vcpu_events_total", **labels) == 2 * USER + 2


def test_a_new_plan_under_a_running_guest_loses_nothing(run):
    during = scrape(run, "reloading")
    assert during.select("xenpmu_event_info", event="i4")
    assert 0 < instructions(during, "reloaded") < 2 * LONG
    assert instructions(scrape(run, "reloaded"), "reloaded") == 2 * LONG + 4


def test_a_reused_domid_starts_afresh_and_its_counts_move_to_departed(run):
    before, after = scrape(run, "reloaded"), scrape(run, "reused")
    domids = before.label_values(EVENTS, "domid", domain="short")
    assert after.label_values(EVENTS, "domid", domain="heir") == domids
    assert instructions(after, "heir") == 2004

    labels = {"event": "inst_retired", "mode": "kernel", "owner": "departed"}
    assert before.value("xenpmu_unowned_events_total", **labels) == 0
    assert after.value("xenpmu_unowned_events_total", **labels) == 2 * SHORT + 4
    assert unaccounted(after, "inst_retired", "kernel") == 0


def test_a_guest_with_the_whole_pmu_suspends_counting_and_corrupts_nothing(run):
    suspended, resumed = scrape(run, "suspended"), scrape(run, "resumed")
    assert suspended.value("xenpmu_pmu_available") == 0
    assert suspended.label_values("xenpmu_pmu_unavailable_info", "reason") == {"guest_owns_pmu"}
    assert not suspended.select(EVENTS)

    assert resumed.value("xenpmu_pmu_available") == 1
    assert instructions(resumed, "long") == 2 * LONG + 4
    assert instructions(resumed, "after") == 2 * SHORT + 4
    assert resumed.value("xenpmu_domain_uncounted_seconds_total", domid=0) > 0


def test_that_guest_has_the_interrupt_to_itself_until_it_is_gone(run):
    assert int((run.share / "interrupts").read_text()) == 1 << 31 | 0b111111
    assert report(run.share / "resumed.pprof")["Domain-0:/usr/bin/known-loop"].percent > 50
