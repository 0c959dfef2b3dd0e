# SPDX-License-Identifier: MIT
"""Guests come and go on four CPUs, under constant reconfiguration, sampling and scraping."""

import os
import re
from itertools import pairwise

import pytest

from support.lab import run_lab
from support.platforms import EVENTS, assert_none_fell, scrape

GUESTS = int(os.environ.get("SOAK_GUESTS", 200))
# Stock Xen 4.17 loses this much. The driver allocates two pages for each vCPU, and none smaller.
GUESTS_PER_LOST_PAGE = 50

# Programs are slow to start under emulation, so the loops wait with `read`, and one curl makes
# several scrapes. The guests doze, since a busy one would take a whole core of the host.
SCRIPT = r"""
xl vcpu-pin 0 all 0
mkfifo /run/never
pause() { read -rt $1 <>/run/never || true; }
rotate() { echo "groups: [{name: a, events: [{name: a, code: 0x11}]},
                          {name: b, events: [{name: b$1, code: 0x11, mode: kernel}]}]"; }
configure() { printf '%s\n' 'interval: 200ms' 'per_vcpu: true' "$@" >/run/xenpmud.yaml; }

reloads() { grep -c 'reloaded the\|reload failed' xenpmud.log || true; }

reconfigure() {
    for ((n = $(reloads); ; n++)); do
        case $((n % 3)) in
        0) configure "$(rotate $n)" ;;
        1) configure 'pinned: [cpu_cycles, {name: a, code: 0x11}, cpu_cycles:h]' 'groups: []' ;;
        2) configure "$(rotate $n)" 'cpus: {quiet: 3}' ;;
        esac
        kill -HUP $daemon
        pause 0.5
        until (($(reloads) > n)); do pause 0.5; done
        [ ! -e /run/stop ] || return 0
    done
}
sample() {
    until [ -e /run/stop ]; do xenpmuctl record -g --duration 3s -o /run/profile 2>>record.log; done
}
watch() {
    for ((n = 1000; ; n++)); do
        curl -fsS --rate 2/s -o "soak-$1-$n-#1.prom" '127.0.0.1:19736/metrics#[1-6]'
        [ ! -e /run/stop ] || return 0
    done
}

# Each guest lives until the next but one is created.
churn() {
    for ((g = $1; g < $2 + 2; g++)); do
        ((g >= $2)) || xl create -qe /dev/null "name='g$g'; kernel='/run/doze'; memory=16" \
            "vcpus=$((1 + g % 2)); cpus='$((1 + g % 3))'"
        ((g < $1 + 2)) || xl destroy g$((g - 2))
    done
}
guest-image /usr/lib/lab/guests/doze.img 2000000 >/run/doze

# round FIRST END: guests with those numbers, under load. Then notes Xen's memory at rest.
round() {
    rm -f /run/stop
    reconfigure & loops=($!)
    sample & loops+=($!)
    watch $((1000 + $1)) & loops+=($!)
    churn $1 $2
    touch /run/stop
    for loop in "${loops[@]}"; do wait $loop; done
    pause 3
    xl debug-keys q
    echo $(sample-calls --free-pages) $(xl dmesg -c | grep -Pom2 'shattered \K\d+') >>memory
}

daemon-start 'interval: 200ms'
daemon=$(</run/xenpmud.pid)
scrape first 0
# Stock Xen, too, keeps what it allocates under its first load, such as its heaps of timers.
round 0 20
round 20 $((20 + guests / 2))
round $((20 + guests / 2)) $((20 + guests))
scrape last 1
kill $daemon
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    script = f"guests={GUESTS}\n{SCRIPT}"
    return run_lab(tmp_path_factory.mktemp("soak"), script, "--smp", 4, "--timeout", 3600)


@pytest.fixture(scope="module")
def scrapes(run):
    names = sorted(path.stem for path in run.share.glob("soak-*.prom"))
    return [scrape(run, name) for name in ["first", *names, "last"]]


pytestmark = pytest.mark.long


def test_xens_free_memory_is_back_where_it_began(run):
    """Mapping guests' memory makes Xen split dom0's large pages for good, at a page table each."""
    lines = (run.share / "memory").read_text().splitlines()
    before, _, after = (sum(map(int, line.split())) for line in lines)
    assert 0 <= before - after <= GUESTS // GUESTS_PER_LOST_PAGE + 1
    assert not re.findall(r"Assertion|BUG|WARN at", run.console)


def test_no_counter_falls(scrapes):
    for before, after in pairwise(scrapes):
        assert_none_fell(before, after)


def test_nothing_failed_and_only_dom0_is_left(scrapes):
    last = scrapes[-1]
    for failures in "collection_errors", "config_reload_errors", "http_restarts":
        assert last.value(f"xenpmu_{failures}_total") == 0
    assert last.label_values("xenpmu_domain_info", "domain") == {"Domain-0"}


def test_everything_happened_at_once(run, scrapes):
    counted = set().union(*(metrics.label_values(EVENTS, "domain") for metrics in scrapes))
    assert len(counted) > GUESTS / 2
    assert scrapes[-1].value("xenpmu_config_reloads_total") > GUESTS / 5
    samples = re.findall(r"wrote (\d+) samples", (run.share / "record.log").read_text())
    assert len(samples) > GUESTS / 20 and sum(map(int, samples)) > 0
