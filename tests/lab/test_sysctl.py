# SPDX-License-Identifier: MIT
"""Malformed and unprivileged calls to the driver. The expected errors are hpmu-op.h's."""

import errno

import pytest

from support.lab import run_lab
from support.platforms import EVENTS, scrape

SCRIPT = """
guest busy yield 0
hpmu-malformed 2000 >calls
xl destroy busy
guest outsider sysctl 0x504d55
guest-wait outsider
guest-register outsider x19
daemon-start 'interval: 100ms'
scrape after
"""

# Every other call must fail with EINVAL.
OUTCOMES = {
    'read: (void)"before any configure"': "ESTALE",
    'info: (void)"nothing"': "ok",
    'configure: (void)"nothing"': "ok",
    'read: (void)"nothing"': "ok",
    'stop: (void)"nothing"': "ok",
    "info: op.version++": "EPROTO",
    "info: op.cmd = 4": "EOPNOTSUPP",
    "info: point_at(0)": "EFAULT",
    "configure: point_at(UINT64_MAX)": "EFAULT",
    "read: point_at(8)": "EFAULT",
    "read: op.size = sizeof(struct xen_hpmu_record)": "ENOBUFS",
    "read: op.epoch++": "ESTALE",
    "read: op.epoch -= 1": "ok",
    "read: op.epoch -= 2": "ESTALE",
    "stop: op.epoch++": "ESTALE",
    "configure: config->tick_ns = XEN_HPMU_MAX_TICK_NS": "ok",
    "configure: schedule->nr_slots = 7": "ok",
    "configure: schedule->nr_turns = XEN_HPMU_MAX_TURNS": "ok",
    "stop: at last": "ok",
}

BUILDS = [
    pytest.param(("--debug",), id="4.17"),
    pytest.param(("--debug", "--flask"), id="4.17-flask", marks=pytest.mark.long),
    pytest.param(("--debug", "--flask", "--xen", "4.20"), id="4.20-flask", marks=pytest.mark.long),
]


@pytest.fixture(scope="module", params=BUILDS)
def run(request, tmp_path_factory):
    script = SCRIPT
    if "--flask" in request.param:
        script = f'guest() {{ command guest "$@" seclabel=system_u:system_r:domU_t; }}\n{SCRIPT}'
    return run_lab(tmp_path_factory.mktemp("sysctl"), script, *request.param)


def test_malformed_calls_get_their_errors(run):
    calls = dict(line.split(" -> ") for line in (run.share / "calls").read_text().splitlines())
    assert 500 < int(calls.pop("random: accepted")) < 1500
    assert len(calls) == 45
    assert calls == dict.fromkeys(calls, "EINVAL") | OUTCOMES


def test_only_dom0_may_call(run):
    by_flask = "avc:  denied  { hpmu_op }" in run.console
    assert int(run.output) == (errno.EACCES if by_flask else errno.EPERM)


def test_xen_still_counts_afterwards(run):
    assert scrape(run, "after").value(EVENTS, domid=0, event="cpu_cycles", mode="guest") > 0


@pytest.mark.long
def test_pmu_off_keeps_the_driver_away_from_the_pmu(tmp_path):
    script = "daemon-start 'interval: 100ms'; scrape off"
    metrics = scrape(run_lab(tmp_path, script, "--xen-args", "pmu=off"), "off")
    assert metrics.label_values("xenpmu_pmu_unavailable_info", "reason") == {"disabled"}
    assert not metrics.select(EVENTS)
    assert metrics.value("xenpmu_domain_steal_seconds_total", domid=0) > 0
