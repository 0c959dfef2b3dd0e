# SPDX-License-Identifier: MIT
"""SIGHUP: what changes, what stays, and what a bad file leaves running."""

import os
import signal
import socket
from http.client import HTTPConnection

import pytest

from support.daemon import Daemon, exchange, free_port, wait_for
from support.openapi import call
from support.scenarios import FAST, host

INSTRUCTIONS = {"domain": "db", "event": "inst_retired"}


def answers(address):
    connection = HTTPConnection(address, timeout=60)
    try:
        return exchange(connection, "/-/ready").status == 200
    except ConnectionError:
        return False
    finally:
        connection.close()


def test_a_reload_drops_no_connection_and_resets_no_counter(tmp_path):
    with Daemon(tmp_path, host(), FAST) as daemon:
        connection = daemon.connect()
        assert exchange(connection, "/metrics").status == 200
        first = connection.sock
        before = daemon.wait_for_collections(10)
        assert "xenpmu_vcpu_events_total" not in before.families

        assert daemon.reload(FAST | {"per_vcpu": True, "groups": ["branch"]})
        after = daemon.metrics()
        assert exchange(connection, "/metrics").status == 200 and connection.sock is first
        assert "xenpmu_vcpu_events_total" in after.families
        assert not after.select("xenpmu_domain_events_total", event="l1d_cache")
        counts = [m.value("xenpmu_domain_events_total", **INSTRUCTIONS) for m in (before, after)]
        assert 0 < counts[0] <= counts[1]


@pytest.mark.parametrize(
    "bad, cause",
    [
        ("interval: soon", "xenpmud.yaml:1:11"),
        ("pinned: [l1d_cahce]", "l1d_cache"),
        ("tls_server_config: {cert_file: none.crt, key_file: none.key}", "none.crt"),
    ],
)
def test_a_bad_file_leaves_the_old_one_running(tmp_path, bad, cause):
    with Daemon(tmp_path, host(), FAST | {"per_vcpu": True}) as daemon:
        assert daemon.metrics().value("xenpmu_config_last_reload_successful") == 1
        assert not daemon.reload(bad)
        metrics = daemon.wait_for_collections(2)
        assert metrics.value("xenpmu_config_last_reload_successful") == 0
        assert metrics.value("xenpmu_up") == 1 and "xenpmu_vcpu_events_total" in metrics.families
        assert cause in call(daemon, "/api/v1/host")["reload"]["last_error"] and cause in daemon.log

        assert daemon.reload(FAST)
        expected = {"attempts": 2, "errors": 1, "last_successful": True, "last_error": None}
        assert call(daemon, "/api/v1/host")["reload"] == expected


def test_a_configuration_from_a_pipe_is_not_read_again(tmp_path):
    with Daemon(tmp_path, host(), FAST | {"per_vcpu": True}) as daemon:
        daemon.config_path.unlink()
        os.mkfifo(daemon.config_path)
        daemon.process.send_signal(signal.SIGHUP)
        wait_for(lambda: "cannot be read again" in daemon.log)
        assert "xenpmu_vcpu_events_total" in daemon.wait_for_collections(2).families


def test_listen_addresses_change(tmp_path):
    port = free_port()
    ipv4, ipv6, other = f"127.0.0.1:{port}", f"[::1]:{port}", f"127.0.0.2:{port}"
    with Daemon(tmp_path, host(), {"listen": ipv4}, port=port) as daemon:
        connection = daemon.connect()
        assert exchange(connection, "/metrics").status == 200
        first = connection.sock
        assert daemon.reload({"listen": [ipv4, ipv6]})
        assert answers(ipv4) and answers(ipv6)
        assert daemon.reload({"listen": other})
        assert answers(other)
        wait_for(lambda: not answers(ipv4) and not answers(ipv6))
        assert exchange(connection, "/metrics").status == 200 and connection.sock is first

        # The same socket address in another spelling needs a second socket beside the first.
        assert daemon.reload({"listen": f"[::ffff:127.0.0.2]:{port}"})
        wait_for(lambda: answers(other))


def test_a_port_in_use_fails_the_whole_reload(tmp_path):
    port, spare = free_port(), f"127.0.0.2:{free_port()}"
    with (
        Daemon(tmp_path, host(), {"listen": f"127.0.0.1:{port}"}, port=port) as daemon,
        socket.create_server(("127.0.0.1", 0)) as taken,
    ):
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert not daemon.reload({"listen": [spare, address], "per_vcpu": True})
        assert f"{address}: Address already in use" in daemon.log
        assert "xenpmu_vcpu_events_total" not in daemon.metrics().families
        assert not answers(spare)


def test_reloads_leak_no_descriptor(tmp_path):
    with Daemon(tmp_path, host(), FAST) as daemon:

        def descriptors():
            return [len(os.listdir(f"/proc/{pid}/fd")) for pid in (daemon.pid, daemon.http_pid)]

        connection = daemon.connect()
        exchange(connection, "/metrics")
        before = descriptors()
        for index in range(20):
            assert daemon.reload("interval: soon" if index % 4 == 0 else FAST) == bool(index % 4)
        exchange(connection, "/metrics")
        assert descriptors() == before
