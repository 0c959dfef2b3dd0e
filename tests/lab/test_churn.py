# SPDX-License-Identifier: MIT
"""Four CPUs, scraped all the while that guests come, go and move. A cycle is a nanosecond."""

from itertools import pairwise

import pytest

from support.lab import run_lab
from support.platforms import EVENTS, RELEASES, assert_none_fell, scrape, unaccounted

# Until things settle only the cycle counter runs, since an event counter that counts cycles can
# make QEMU zero them both (docs/lab.md).
SCRIPT = """
xl vcpu-pin 0 all 0
daemon-start 'interval: 100ms' 'per_vcpu: true' 'pinned: [cpu_cycles]'
(n=1000; while [ ! -e stop ]; do scrape churn-$((n++)) 0.3; done) &

guest sleeper idle vcpus=2
guest busy spin cpus=1
for cpu in 2 3 0 1; do xl vcpu-pin busy all $cpu; xl vcpu-pin sleeper all $cpu; sleep 0.3; done
xl rename busy renamed
xl pause renamed
scrape paused-1 1
guest rebooter reboot 500000000 cpus=2
lives() { grep -ho 'domain_events_total{.*"rebooter"' churn-*.prom | sort -u | wc -l; }
until (($(lives) >= 2)); do sleep 1; done
# Without its image, the next reboot fails and xl's monitor ends.
rm -r /run/guest.*
while pgrep -x xl >/dev/null; do sleep 0.5; done
scrape paused-2 1
xl unpause renamed

domid=$(xl domid renamed)
guest -p latest idle
xl destroy renamed
next-domid $(xl domid latest) $domid
sleep 2
LIBXL_DOMID_REUSE_TIMEOUT=0 guest heir idle cpus=1
touch stop
wait $!
sed -i /^pinned/d /run/xenpmud.yaml
kill -HUP $(cat /run/xenpmud.pid)
for n in 1 2 3 4 5; do scrape settled-$n 1; done
"""


@pytest.fixture(scope="module", params=RELEASES)
def run(request, tmp_path_factory):
    return run_lab(tmp_path_factory.mktemp("churn"), SCRIPT, "--smp", 4, *request.param)


@pytest.fixture(scope="module")
def scrapes(run):
    names = sorted(path.stem for path in run.share.glob("churn-*.prom"))
    return [scrape(run, name) for name in [*names, "settled-1", "settled-5"]]


def cycles(metrics, **labels):
    return metrics.value(EVENTS, event="cpu_cycles", mode="guest", **labels)


def test_no_counter_falls(scrapes):
    assert len(scrapes) > 10
    for before, after in pairwise(scrapes):
        assert_none_fell(before, after)


def test_no_domain_is_charged_for_more_than_it_ran(scrapes):
    seen = set()
    for metrics in scrapes:
        for domid in metrics.label_values(EVENTS, "domid"):
            ran_ns = metrics.value("xenpmu_domain_cpu_seconds_total", domid=domid) * 1e9
            # The counters are read just after the scheduler's clock, and QEMU can stall between.
            assert metrics.total(EVENTS, domid=domid, event="cpu_cycles") <= ran_ns * 1.05 + 5e7
        seen |= metrics.label_values(EVENTS, "domain")
    assert seen >= {"Domain-0", "sleeper", "busy", "renamed", "rebooter", "heir"}


def test_a_busy_guest_is_charged_wherever_it_runs_and_not_while_paused(run):
    before, after = scrape(run, "paused-1"), scrape(run, "paused-2")
    counted_s = before.value("xenpmu_domain_cpu_seconds_total", domain="renamed") - before.value(
        "xenpmu_domain_uncounted_seconds_total", domain="renamed"
    )
    assert cycles(before, domain="renamed") == pytest.approx(counted_s * 1e9, rel=0.2)
    assert cycles(after, domain="renamed") == cycles(before, domain="renamed")
    assert cycles(after, domain="sleeper") < cycles(after, domain="renamed") / 20
    for cpu in 1, 2, 3:
        assert after.value("xenpmu_cpu_events_total", cpu=cpu, mode="guest") > 1e8


def test_a_reused_domid_starts_afresh(run):
    before, after = scrape(run, "paused-2"), scrape(run, "settled-1")
    (domid,) = before.label_values(EVENTS, "domid", domain="renamed")
    assert cycles(after, domid=domid, domain="heir") < cycles(before, domid=domid) / 20


def test_owners_add_up_to_the_cpus_once_things_settle(run):
    settled = [scrape(run, f"settled-{n}") for n in range(1, 6)]
    for mode in "guest", "hypervisor":
        # A tick in the middle of a read lets a domain run ahead of its CPU until the next.
        assert 0 in {unaccounted(metrics, "cpu_cycles", mode) for metrics in settled}
    departed = settled[-1].value("xenpmu_unowned_events_total", owner="departed", mode="guest")
    assert departed >= cycles(scrape(run, "paused-2"), domain="renamed")


def test_a_sleeping_cpu_is_left_asleep(run):
    first, last = (
        scrape(run, name).value("xenpmu_cpu_events_total", cpu=3, mode="hypervisor")
        for name in ("settled-3", "settled-5")
    )
    assert first == last > 0
