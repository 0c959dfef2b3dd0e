# SPDX-License-Identifier: MIT
"""What a scrape costs beside collectd's write_prometheus, and memory beside node_exporter."""

import gzip
import os
import re
import shutil
import socket
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

import support.daemon
from support import bench
from support.daemon import DEADLINE_S, Daemon, exchange, free_port, wait_for

DOMAINS_FOR_10000_SERIES = 136
DOMAINS_FOR_MEMORY = 256
ROUNDS = 15
PAST_AN_INTERVAL_S = 1.1
WINDOW_S = 10
GZIP = {"Accept-Encoding": "gzip"}

COLLECTD_CONFIG = """
Hostname "bench"
BaseDir "{folder}"
Interval 3600
LoadPlugin unixsock
LoadPlugin write_prometheus
<Plugin unixsock>
  SocketFile "{folder}/socket"
</Plugin>
<Plugin write_prometheus>
  Host "127.0.0.1"
  Port "{port}"
</Plugin>
"""


@contextmanager
def simulated(folder, nr_domains, **changes):
    """Under the default configuration, once the window is full."""
    environment = os.environ | {"LD_LIBRARY_PATH": str(folder)}
    with Daemon(folder, bench.scenario(nr_domains) | changes, env=environment) as daemon:
        time.sleep(WINDOW_S)
        yield daemon


@contextmanager
def peer(port, *command):
    """Gives its process ID and a connection."""

    def listens():
        assert process.poll() is None, f"{command[0]} did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(listens, command[0])
            yield process.pid, HTTPConnection("127.0.0.1", port, timeout=DEADLINE_S)
        finally:
            process.kill()


def scrape(connection, headers=None):
    response = exchange(connection, "/metrics", headers=headers)
    assert response.status == 200
    return gzip.decompress(response.body) if response.headers["Content-Encoding"] else response.body


def count_series(text):
    return sum(not line.startswith(b"#") for line in text.splitlines() if line)


def time_scrape(pid, connection, headers=None):
    """CPU time for each series, and the text."""
    before_ns = bench.cpu_ns(pid)
    text = scrape(connection, headers)
    time.sleep(0.05)  # for whatever it does after the last byte
    return (bench.cpu_ns(pid) - before_ns) / count_series(text), text


def feed_collectd(path, nr_series):
    """Counters with three short labels, so its lines are shorter than ours."""
    with socket.socket(socket.AF_UNIX) as client:
        wait_for(lambda: client.connect_ex(str(path)) == 0, "collectd's socket")
        replies = client.makefile()
        for n in range(nr_series):
            event, domain = divmod(n, DOMAINS_FOR_10000_SERIES)
            name = f"guest-{domain}/pmu-n1/derive-event{event}"
            client.sendall(f"PUTVAL {name} N:{1_000_003 * n}\n".encode())
            assert replies.readline().startswith("0 ")


def compare_scrapes(folder):
    port, config = free_port(), folder / "collectd.conf"
    config.write_text(COLLECTD_CONFIG.format(folder=folder, port=port))
    with (
        simulated(folder, DOMAINS_FOR_10000_SERIES) as daemon,
        peer(port, "/usr/sbin/collectd", "-f", "-C", config) as (collectd, theirs),
    ):
        ours = daemon.connect()
        nr_series = count_series(scrape(ours))
        feed_collectd(folder / "socket", nr_series)
        wait_for(lambda: count_series(scrape(theirs)) == nr_series, "collectd's series")

        costs, sizes, snapshots = {"plain": [], "gzip": [], "collectd": []}, {}, set()
        for name, headers in [("plain", None), ("gzip", GZIP)] * ROUNDS:
            # All three start with caches as cold as a second's pause leaves them.
            time.sleep(PAST_AN_INTERVAL_S)
            for who, *how in (name, daemon.http_pid, ours, headers), ("collectd", collectd, theirs):
                cost_ns, text = time_scrape(*how)
                costs[who].append(cost_ns)
                sizes[who] = len(text)
                snapshots |= set(re.findall(rb"^xenpmu_collections_total (\d+)", text, re.M))
        assert len(snapshots) == 2 * ROUNDS, "a scrape was answered from the cache"

    plain, packed, peers = map(statistics.median, costs.values())
    bench.heading(f"CPU time for each of {nr_series:,} series, in the first scrape of a snapshot")
    bench.row(f"collectd's write_prometheus ({sizes['collectd']:,} B)", peers, "ns")
    bench.row(f"xenpmud ({sizes['plain']:,} B)", plain, "ns")
    bench.row("xenpmud, with gzip", packed, "ns")
    bench.ratio("xenpmud against collectd", plain, peers, 5)
    bench.ratio("xenpmud with gzip against collectd without", packed, peers, 2)


def pss_mib(*pids, kind="Pss"):
    rollups = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
    return sum(int(re.search(rf"^{kind}: +(\d+) kB", text, re.M)[1]) for text in rollups) / 1024


def private_copy(program, folder):
    """PSS would divide its pages, and its libraries', with whoever else happens to run them. Only
    the C library, which every process has, stays shared."""
    libraries = re.findall(r"=> (/\S+)", subprocess.check_output(["ldd", program], text=True))
    for library in libraries:
        if not Path(library).name.startswith("libc.so"):
            shutil.copy(library, folder)
    return shutil.copy(program, folder)


def compare_memory(folder):
    port = free_port()
    support.daemon.XENPMUD = private_copy(support.daemon.XENPMUD, folder)
    node_exporter = private_copy("/usr/bin/prometheus-node-exporter", folder)
    with (
        simulated(folder, DOMAINS_FOR_MEMORY) as daemon,
        peer(port, node_exporter, f"--web.listen-address=127.0.0.1:{port}") as (pid, theirs),
    ):
        ours, our_mib, their_mib = daemon.connect(), [], []
        for _ in range(ROUNDS):
            time.sleep(PAST_AN_INTERVAL_S)
            our_series = count_series(scrape(ours, GZIP))
            our_mib.append(pss_mib(daemon.pid, daemon.http_pid))
            their_series = count_series(scrape(theirs, GZIP))
            their_mib.append(pss_mib(pid))
        our_files_mib = pss_mib(daemon.pid, daemon.http_pid, kind="Pss_File")
        their_files_mib = pss_mib(pid, kind="Pss_File")

    with simulated(folder, 1, cpus=1) as daemon:
        scrape(daemon.connect(), GZIP)
        floor_mib = pss_mib(daemon.pid, daemon.http_pid)

    our_mib, their_mib = statistics.median(our_mib), statistics.median(their_mib)
    bench.heading(f"Memory (PSS) after each scrape with gzip, with {DOMAINS_FOR_MEMORY} domains")
    bench.row(f"node_exporter ({their_series:,} series)", their_mib, "MiB")
    bench.row("  of which its program's pages", their_files_mib, "MiB")
    bench.row(f"xenpmud, both processes ({our_series:,} series)", our_mib, "MiB")
    bench.row("  of which its program's and libraries' pages", our_files_mib, "MiB")
    bench.row("  with one domain on one CPU instead", floor_mib, "MiB")
    bench.ratio("xenpmud against node_exporter", our_mib, their_mib, 2)


if __name__ == "__main__":
    for compare in compare_scrapes, compare_memory:
        with tempfile.TemporaryDirectory() as name:
            compare(Path(name))
