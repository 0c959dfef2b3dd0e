# SPDX-License-Identifier: MIT
"""The CPU time of start-up, each route and a refresh of `top`, as simulated domains multiply."""

import os
import pty
import statistics
import subprocess
import tempfile
import termios
import time

from support import bench
from support.ctl import command_line, environment
from support.daemon import Daemon, exchange, wait_for

SIZES = [4, 200, 1000, 2000]
GROWTH_GOAL = 12  # from 200 domains to 2,000
SAMPLES = 5
REFRESHES = 10
API = ["host", "events", "cpus", "domains/1", "domains", "domains?detail=vcpus"]
ROUTES = ["/", "/metrics", *(f"/api/v1/{path}" for path in API)]
TOPS = {"top, 80x24": [], "top -b": ["-b"], "top --csv": ["--csv"], "top --json": ["--json"]}


def time_route(daemon, path):
    """The HTTP process's time and the answer's size. No answer comes from its cache."""
    connection = daemon.connect()
    times = []

    def collections():
        return exchange(connection, "/api/v1/host").json()["collection"]["attempts"]

    for _ in range(SAMPLES):
        wait_for(lambda seen=collections(): collections() > seen)  # noqa: B008
        time.sleep(0.01)  # a process's time is brought up to date when it sleeps
        before_ns = bench.cpu_ns(daemon.http_pid)
        response = exchange(connection, path)
        time.sleep(0.01)
        times.append((bench.cpu_ns(daemon.http_pid) - before_ns) / 1000)
        assert response.status == 200, response.body
    connection.close()
    return statistics.median(times), len(response.body)


def time_client(command, terminal=False):
    """A run's time and the size of its output."""
    ours, theirs = pty.openpty() if terminal else os.pipe()
    if terminal:
        termios.tcsetwinsize(theirs, (24, 80))
    process = subprocess.Popen(
        command,
        stdin=theirs if terminal else subprocess.DEVNULL,
        stdout=theirs,
        stderr=subprocess.DEVNULL,
        env=environment(TERM="xterm"),
    )
    os.close(theirs)
    size = 0
    try:
        while data := os.read(ours, 1 << 16):
            size += len(data)
    except OSError:  # how a terminal ends
        pass
    os.close(ours)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0
    return (usage.ru_utime + usage.ru_stime) * 1e6, size


def time_refresh(daemon, options):
    """What more refreshes add to a run of one. A screen's size is that of a whole drawing."""
    (one, size), (many, _) = (
        time_client(command_line(daemon, "top", "-d", 0, "-i", count, *options), not options)
        for count in (1, 1 + REFRESHES)
    )
    return (many - one) / REFRESHES, size


def measure(nr_domains):
    with tempfile.TemporaryDirectory() as folder:
        with Daemon(folder, bench.scenario(nr_domains), {"interval": "250ms"}) as daemon:
            started = daemon.json("/api/v1/measurements", "POST", 201)
            wait_for(lambda: daemon.json("/api/v1/host")["window_seconds"] > 3)
            costs = {f"GET {path}": time_route(daemon, path) for path in ROUTES}
            path = f"/api/v1/measurements/{started['id']}"
            costs["GET /api/v1/measurements/ID"] = time_route(daemon, path)
            return costs | {name: time_refresh(daemon, options) for name, options in TOPS.items()}


def time_start(nr_domains):
    """Both processes' time until the first snapshot is served."""
    with tempfile.TemporaryDirectory() as folder:
        with Daemon(folder, bench.scenario(nr_domains)) as daemon:
            assert exchange(daemon.connect(), "/-/ready").status == 200
            return (bench.cpu_ns(daemon.pid) + bench.cpu_ns(daemon.http_pid)) / 1000


def main():
    bench.heading("Start-up, in CPU time")
    runs = [time_client(command_line(None, "--version"))[0] for _ in range(SAMPLES)]
    bench.row("xenpmuctl --version", statistics.median(runs) / 1000, "ms")

    starts = {size: statistics.median(time_start(size) for _ in range(SAMPLES)) for size in SIZES}
    for size, cpu_us in starts.items():
        bench.row(f"xenpmud, with {size:,} domains", cpu_us / 1000, "ms")

    costs = {}
    for size in SIZES:
        costs[size] = measure(size)
        bench.heading(
            f"{size:,} domains: the HTTP process's CPU time for a route, xenpmuctl's for top"
        )
        for name, (cpu_us, size_bytes) in costs[size].items():
            what = f"{name} ({size_bytes:,} B, {bench.number(1000 * cpu_us / size_bytes)} ns/B)"
            bench.row(what, cpu_us / 1000, "ms")

    bench.heading("CPU time at 2,000 domains against 200")
    bench.row("start-up", starts[2000] / starts[200], "times", GROWTH_GOAL)
    for name, (cpu_us, size_bytes) in costs[2000].items():
        before_us, before_bytes = costs[200][name]
        what = f"{name} (output: {size_bytes / before_bytes:.1f} times)"
        bench.row(what, cpu_us / before_us, "times", GROWTH_GOAL)


if __name__ == "__main__":
    main()
