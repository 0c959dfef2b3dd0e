# SPDX-License-Identifier: MIT
"""The CPU time of each API route and of a refresh of `top`, as simulated domains multiply."""

import os
import pty
import statistics
import subprocess
import tempfile
import termios
import time
from pathlib import Path

os.environ.setdefault("XENPMUD", str(Path(__file__).resolve().parents[2] / "build/xenpmud"))

import yaml  # noqa: E402

from support import bench  # noqa: E402
from support.ctl import command_line, environment  # noqa: E402
from support.daemon import ROOT, Daemon, exchange, wait_for  # noqa: E402

SIZES = [4, 200, 1000, 2000]
GROWTH_GOAL = 12  # from 200 domains to 2,000
SAMPLES = 5
REFRESHES = 10
ROUTES = ["host", "events", "cpus", "domains/1", "domains", "domains?detail=vcpus"]
TOPS = {"top, 80x24": [], "top -b": ["-b"], "top --csv": ["--csv"], "top --json": ["--json"]}


def http_cpu_us(daemon):
    tasks = Path(f"/proc/{daemon.http_pid}/task").glob("*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1000


def time_route(daemon, path):
    """The HTTP process's time and the answer's size. No answer comes from its cache."""
    connection = daemon.connect()
    times = []

    def collections():
        return exchange(connection, "/api/v1/host").json()["collection"]["attempts"]

    for _ in range(SAMPLES):
        wait_for(lambda seen=collections(): collections() > seen)  # noqa: B008
        time.sleep(0.01)  # a process's time is brought up to date when it sleeps
        before = http_cpu_us(daemon)
        response = exchange(connection, f"/api/v1/{path}")
        time.sleep(0.01)
        times.append(http_cpu_us(daemon) - before)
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
    scenario = yaml.safe_load((ROOT / "config/scenario-2000-domains.yaml").read_text())
    scenario["domains"][0]["copies"] = nr_domains
    with tempfile.TemporaryDirectory() as folder:
        with Daemon(folder, scenario, {"interval": "250ms"}) as daemon:
            started = daemon.json("/api/v1/measurements", "POST", 201)
            wait_for(lambda: daemon.json("/api/v1/host")["window_seconds"] > 3)
            costs = {f"GET {path}": time_route(daemon, path) for path in ROUTES}
            costs["GET measurements/ID"] = time_route(daemon, f"measurements/{started['id']}")
            return costs | {name: time_refresh(daemon, options) for name, options in TOPS.items()}


def main():
    bench.heading("xenpmuctl's start-up, in CPU time")
    runs = [time_client(command_line(None, "--version"))[0] for _ in range(SAMPLES)]
    bench.row("xenpmuctl --version", statistics.median(runs) / 1000, "ms")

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
    for name, (cpu_us, size_bytes) in costs[2000].items():
        before_us, before_bytes = costs[200][name]
        what = f"{name} (output: {size_bytes / before_bytes:.1f} times)"
        bench.row(what, cpu_us / before_us, "times", GROWTH_GOAL)


if __name__ == "__main__":
    main()
