# SPDX-License-Identifier: MIT
"""A stepped clock, a privileged process without descriptors, and 100,000 domains' lifetimes."""

import os
import re
import signal
import subprocess
import time
from itertools import count
from pathlib import Path

import pytest

from support.daemon import XENPMUD, Daemon, Metrics, exchange, free_port, set_fd_limit, wait_for
from support.openapi import call
from support.platforms import EVENTS, assert_none_fell
from support.scenarios import FAST, host, rates

YEAR_S = 365 * 86400


def with_faked_date(offset_file):
    """An environment in which the date is off by what the file says, from moment to moment."""
    (library,) = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
    # ASan's runtime must come first.
    asan = re.findall(r"=> (\S*libasan\S*)", subprocess.check_output(["ldd", XENPMUD], text=True))
    return os.environ | {
        "LD_PRELOAD": " ".join([*asan, str(library)]),
        "FAKETIME_TIMESTAMP_FILE": str(offset_file),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }


def test_a_stepped_date_changes_no_count_rate_or_age(tmp_path):
    offset = tmp_path / "offset"

    def step(years):
        (tmp_path / "next").write_text(f"{years * YEAR_S:+}\n")
        (tmp_path / "next").replace(offset)

    step(-20)
    began_s = time.monotonic()
    with Daemon(tmp_path, host(), FAST, env=with_faked_date(offset)) as daemon:
        before = daemon.wait_for_collections(2)
        faked_s = time.time() - 20 * YEAR_S
        assert before.value("process_start_time_seconds") == pytest.approx(faked_s, abs=600)
        measurement = call(daemon, "/api/v1/measurements", "POST", 201)["id"]

        for years in 5, -40:
            step(years)
            after = daemon.wait_for_collections(3)
            report = call(daemon, f"/api/v1/measurements/{measurement}?domain=db")
            elapsed_s = time.monotonic() - began_s
            assert_none_fell(before, after)
            assert 0 <= after.value("xenpmu_snapshot_age_seconds") < elapsed_s
            assert after.value("xenpmu_domain_ipc", domain="db") == pytest.approx(0.5, rel=1e-3)
            assert after.value(EVENTS, domain="db", event="inst_retired") < 1e9 * elapsed_s
            assert 0 < report["domains"][0]["cpu_seconds"] < elapsed_s
            before = after
        assert after.value("xenpmu_http_restarts_total") == 0


def leave_descriptors(pid, spare):
    """Sets the limit so that the process can open that many more."""
    used = set(map(int, os.listdir(f"/proc/{pid}/fd")))
    set_fd_limit(pid, [fd for fd in range(len(used) + spare + 1) if fd not in used][spare])


def test_a_reload_short_of_descriptors_applies_wholly_or_not_at_all(tmp_path):
    port, other = free_port(), f"127.0.0.2:{free_port()}"
    config = FAST | {"listen": [f"127.0.0.1:{port}"]}
    wider = FAST | {"listen": [*config["listen"], other], "per_vcpu": True}
    with Daemon(tmp_path, host(), config, port=port) as daemon:
        connection = daemon.connect()
        before = daemon.wait_for_collections(2)
        for spare in count():
            leave_descriptors(daemon.pid, spare)
            applied = daemon.reload(wider)
            after = daemon.wait_for_collections(2)
            assert exchange(connection, "/-/ready").status == 200
            assert ("xenpmu_vcpu_events_total" in after.families) == applied
            assert_none_fell(before, after)
            if applied:
                break
            assert "Too many open files" in call(daemon, "/api/v1/host")["reload"]["last_error"]
        assert spare >= 2  # one for each listener
        assert after.value("xenpmu_http_restarts_total") == 0
        assert after.value("xenpmu_collection_errors_total") == 0


def test_without_descriptors_a_lap_is_refused_and_the_next_leaves_no_gap(tmp_path):
    with Daemon(tmp_path, host(), FAST) as daemon:
        path = "/api/v1/measurements/" + call(daemon, "/api/v1/measurements", "POST", 201)["id"]
        began_s = time.monotonic()
        time.sleep(0.5)
        leave_descriptors(daemon.pid, 0)
        assert "Too many open files" in call(daemon, path, "POST", 503)["error"]
        leave_descriptors(daemon.pid, 100)
        elapsed_s = time.monotonic() - began_s
        (db,) = call(daemon, f"{path}?domain=db", "POST")["domains"]
        assert db["cpu_seconds"] > elapsed_s - 0.1


def test_the_http_process_is_replaced_once_there_are_descriptors(tmp_path):
    with Daemon(tmp_path, host(), FAST) as daemon:
        before = daemon.wait_for_collections(2)
        leave_descriptors(daemon.pid, 0)
        os.kill(daemon.http_pid, signal.SIGKILL)
        wait_for(lambda: "cannot start the HTTP process: Too many open files" in daemon.log)
        leave_descriptors(daemon.pid, 100)
        after = daemon.metrics()
        assert_none_fell(before, after)
        assert after.value("xenpmu_collection_errors_total") == 0


def test_without_descriptors_an_outdated_hypervisor_is_still_reported(tmp_path):
    (tmp_path / "hypervisor").write_text("4.17.5~pmu1 outdated\n")
    environment = os.environ | {"STATE_DIRECTORY": str(tmp_path)}
    with Daemon(tmp_path, host(), FAST, env=environment) as daemon:
        leave_descriptors(daemon.pid, 0)
        assert daemon.wait_for_collections(2).value("xenpmu_hypervisor_outdated") == 1
        leave_descriptors(daemon.pid, 100)


@pytest.mark.long
def test_descriptors_memory_and_series_stay_flat_through_100000_lifetimes(tmp_path):
    guest = {"name": "g", "copies": 50, "lifetime": "50ms", "rates": rates()}
    last = {"name": "last", "state": "paused"}
    timeline = [
        {"at": "5s", "every": "25ms", "until": "55025ms", "create": guest},
        {"at": "56s", "create": last},
    ]
    # ASan would hold freed memory back.
    options = "quarantine_size_mb=0:thread_local_quarantine_size_kb=0"
    environment = os.environ | {"ASAN_OPTIONS": options}
    with Daemon(tmp_path, host(cpus=8, timeline=timeline), FAST, env=environment) as daemon:
        connection = daemon.connect()
        scrapes = []

        def scrape():
            return Metrics(exchange(connection, "/metrics").body.decode())

        before = scrape()
        while not before.select("xenpmu_domain_info", domain="last"):
            assert daemon.reload(FAST | {"groups": ["l1d"]} if len(scrapes) % 2 else FAST)
            daemon.json("/api/v1/domains")
            time.sleep(0.3)
            after = scrape()
            assert_none_fell(before, after)
            scrapes.append(before := after)

    def gauge(name, part):
        return [metrics.value(name) for metrics in part]

    early, late = scrapes[: len(scrapes) // 2], scrapes[len(scrapes) // 2 :]
    assert min(gauge("process_open_fds", late)) == min(gauge("process_open_fds", early))
    resident = [max(gauge("process_resident_memory_bytes", part)) for part in (early, late)]
    assert resident[1] < resident[0] + (4 << 20)
    assert max(len(m.select("xenpmu_domain_info")) for m in late) in range(3 + 100, 3 + 151)
    assert after.label_values(EVENTS, "domain") <= {"web", "db", "asleep", "last"}
    # Domids start again at 1 after 32,751, and three are taken.
    (domid,) = after.label_values("xenpmu_domain_info", "domid", domain="last")
    assert int(domid) - 4 in {(100_000 + extra) % 32_748 for extra in (0, 50)}
    assert after.value("xenpmu_collection_errors_total") == 0
