# SPDX-License-Identifier: MIT
"""The two processes: confinement, deaths, stalls, and what systemd is told."""

import os
import pwd
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

import support.daemon
from support.daemon import DEADLINE_S, ROOT, Daemon, wait_for
from support.openapi import call
from support.scenarios import FAST, host

INSTRUCTIONS = {"domain": "db", "event": "inst_retired"}


def status_of(task):
    lines = Path(f"/proc/{task}/status").read_text().splitlines()
    return {key: value.split() for key, value in (line.split(":", 1) for line in lines)}


def is_gone(pid):
    try:
        return status_of(pid)["State"][0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def unprivileged_uid():
    if os.geteuid():
        return os.geteuid()
    try:
        return pwd.getpwnam("xenpmud").pw_uid
    except KeyError:
        return pwd.getpwnam("nobody").pw_uid


def test_the_http_process_is_confined_and_inherits_nothing(tmp_path):
    with (
        (tmp_path / "secret").open("w") as secret,
        Daemon(tmp_path, host(), pass_fds=[secret.fileno()]) as daemon,
    ):
        daemon.metrics()
        pid = daemon.http_pid
        for thread in os.listdir(f"/proc/{pid}/task"):
            status = status_of(f"{pid}/task/{thread}")
            assert set(status["Uid"]) == {str(unprivileged_uid())}
            assert {status[key][0] for key in ("CapInh", "CapPrm", "CapEff", "CapAmb")} == {
                "0" * 16
            }
            assert (status["NoNewPrivs"], status["Seccomp"]) == (["1"], ["2"])
        assert secret.name not in [os.readlink(fd) for fd in Path(f"/proc/{pid}/fd").iterdir()]
        maps = Path(f"/proc/{pid}/maps").read_text()
        assert re.findall(r" (\S{4}) .*xenpmud-board", maps) == ["r--s", "r--s"]


def test_it_runs_without_root(monkeypatch):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        monkeypatch.setattr(support.daemon, "XENPMUD", shutil.copy(support.daemon.XENPMUD, folder))
        uid = os.geteuid() or 12345
        with Daemon(folder, host(), user=uid) as daemon:
            assert daemon.metrics().value("process_open_fds") > 0
            assert status_of(daemon.http_pid)["Uid"][0] == str(uid)


def test_a_killed_http_process_is_replaced_and_no_counter_falls(tmp_path):
    with Daemon(tmp_path, host(), FAST) as daemon:
        before = daemon.wait_for_collections(2)
        for restarts in (1, 2):
            pid = daemon.http_pid
            os.kill(pid, signal.SIGKILL)
            wait_for(lambda pid=pid: is_gone(pid))
            after = daemon.metrics()  # it waits in the backlog, and is not refused
            assert after.value("xenpmu_http_restarts_total") == restarts
            assert all(after.series[k] >= v for k, v in before.series.items() if "_total" in k[0])
            before = after
        assert daemon.log.count("killed by signal 9") == 1


@pytest.mark.parametrize("stalled", [False, True])
def test_no_orphan_keeps_the_port(tmp_path, stalled):
    with Daemon(tmp_path, host(), FAST) as daemon:
        pid, connection = daemon.http_pid, daemon.connect()
        connection.connect()
        if stalled:
            os.kill(pid, signal.SIGSTOP)
        daemon.kill()
        wait_for(lambda: is_gone(pid) and not Path(f"/proc/{pid}/fd/0").exists())
        wait_for(lambda: is_refused(daemon.port))
        assert daemon.start().metrics().value("xenpmu_up") == 1


def is_refused(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


def test_a_stalled_http_process_holds_up_neither_collection_nor_a_stop(tmp_path):
    events = [{"every": "50ms", "create": {"name": "new", "lifetime": "10ms"}}]
    with Daemon(tmp_path, host(timeline=events), FAST) as daemon:
        pid = daemon.http_pid
        before = daemon.metrics().value("xenpmu_collections_total")
        os.kill(pid, signal.SIGSTOP)
        for _ in range(3):
            assert daemon.reload()  # which ends with a collection
        os.kill(pid, signal.SIGCONT)
        assert daemon.metrics().value("xenpmu_collections_total") >= before + 3
        os.kill(pid, signal.SIGSTOP)
    assert is_gone(pid)


@pytest.mark.long
def test_a_stalled_http_process_is_replaced(tmp_path):
    with Daemon(tmp_path, host()) as daemon:
        os.kill(daemon.http_pid, signal.SIGSTOP)
        assert daemon.metrics().value("xenpmu_http_restarts_total") == 1
        assert "has stalled" in daemon.log


@pytest.mark.parametrize("hung_call", ["read", "list"])
def test_with_the_hypervisor_hung_a_scrape_is_answered_and_shows_its_age(tmp_path, hung_call):
    fault = {"call": hung_call, "error": "hang", "from": "1s", "until": "1h"}
    with Daemon(tmp_path, host(faults=[fault]), FAST) as daemon:
        first = daemon.wait_for_metrics(lambda m: m.value("xenpmu_up") == 0)
        time.sleep(0.1)
        second = daemon.metrics()
        ages = [m.value("xenpmu_snapshot_age_seconds") for m in (first, second)]
        assert 2 < ages[0] <= ages[1] - 0.1
        counts = {m.value("xenpmu_domain_events_total", **INSTRUCTIONS) for m in (first, second)}
        assert len(counts) == 1
        documents = [call(daemon, "/api/v1/domains") for _ in range(2)]
        assert documents[0]["stale"] and documents[0]["age_seconds"] < documents[1]["age_seconds"]
        daemon.kill()


def test_before_the_first_collection_it_is_healthy_but_not_ready(tmp_path):
    daemon = Daemon(tmp_path, host(faults=[{"call": "describe", "error": "hang", "until": "1h"}]))
    daemon.spawn()
    try:
        wait_for(lambda: not is_refused(daemon.port))
        assert daemon.request("/-/healthy").status == 200
        assert daemon.request("/-/ready").status == 503
        metrics = daemon.metrics()
        assert metrics.value("xenpmu_up") == 0 and "xenpmu_pmu_available" not in metrics.families
        assert call(daemon, "/api/v1/host")["hypervisor"] is None
        call(daemon, "/api/v1/domains", status=503)
    finally:
        daemon.kill()


def test_a_failing_read_holds_the_last_values_and_is_logged_once(tmp_path):
    fault = {"call": "read", "error": "EIO", "from": "1s", "until": "1h"}
    with Daemon(tmp_path, host(faults=[fault]), FAST) as daemon:
        first = daemon.wait_for_metrics(lambda m: m.value("xenpmu_collection_errors_total") > 0)
        later = daemon.wait_for_collections(5)
        assert later.value("xenpmu_up") == 0
        assert later.select("xenpmu_domain_events_total") == first.select(
            "xenpmu_domain_events_total"
        )
        cause = call(daemon, "/api/v1/host")["collection"]["last_error"]
        assert daemon.log.count(cause) == 1
        call(daemon, "/api/v1/measurements", "POST", 503)


def test_it_recovers_from_a_failed_read(tmp_path):
    with Daemon(
        tmp_path, host(faults=[{"call": "list", "error": "EIO", "nth": 3}]), FAST
    ) as daemon:
        wait_for(lambda: "works again" in daemon.log)
        metrics = daemon.wait_for_collections(1)
        assert metrics.value("xenpmu_collection_errors_total") == metrics.value("xenpmu_up") == 1


def test_systemd_hears_ready_watchdog_and_stopping(tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("")
        systemd.settimeout(DEADLINE_S)
        name = "@" + systemd.getsockname()[1:].decode()
        environment = os.environ | {"NOTIFY_SOCKET": name, "WATCHDOG_USEC": "400000"}
        with Daemon(tmp_path, host(), {"interval": "10m"}, env=environment) as daemon:
            assert systemd.recv(100) == b"READY=1"
            assert daemon.request("/-/ready").status == 200
            assert [systemd.recv(100) for _ in range(3)] == [b"WATCHDOG=1"] * 3
        wait_for(lambda: systemd.recv(100) == b"STOPPING=1")


def test_the_unit_is_hardened():
    command = ["systemd-analyze", "security", "--offline=true", "--threshold=20"]
    done = subprocess.run(
        [*command, ROOT / "systemd/xenpmud.service"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Overall exposure" in done.stdout and "Unknown" not in done.stderr
