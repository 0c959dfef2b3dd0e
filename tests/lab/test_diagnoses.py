# SPDX-License-Identifier: MIT
"""On real Xen: what xenpmud does when something that it needs is missing, hung or taken."""

import subprocess

import pytest

from support.lab import LAB_RUN, run_lab

HELPERS = r"""
metrics() { curl -sf 127.0.0.1:19736/metrics; }
has() { metrics | grep -E "$1" >/dev/null; }
await() {
    for _ in $(seq 300); do "$@" && return; sleep 0.2; done
    echo "gave up waiting for: $*" >&2
    cat ./*.log >&2
    return 1
}
# series DOMID NAME: a pattern for that domain's guest cycles.
series() {
    echo "^xenpmu_domain_events_total.domid=\"$1\",domain=\"$2\",.*\"cpu_cycles\",mode=\"guest\""
}
cycles() { metrics | grep -E "$(series "$@")" | sed 's/.* //'; }
above() { [ "$(cycles "$2" "$3")" -gt "$1" ]; } 2>/dev/null
counts() { await above 0 "$@" && await above "$(cycles "$@")" "$@"; }
start() { xenpmud --config fast.yaml 2>"$1.log" & daemon=$!; await has '^xenpmu_domain_info'; }
stop() { kill $daemon; wait $daemon; }
# refused NAME COMMAND...: keeps its messages and its exit status.
refused() { local status=0; "${@:2}" 2>"$1.log" || status=$?; echo $status >"$1.status"; }
echo 'interval: 200ms' >fast.yaml
"""

WITH_DRIVER = r"""
refused nobody setpriv --reuid 65534 --regid 65534 --clear-groups xenpmud

start first
counts 1 Domain-1
metrics >dom0less.txt
stop

start second
xenstored --pid-file /run/xenstored.pid
xen-init-dom0 >/dev/null
xenconsoled
xenstore-write /local/domain/1/name late
counts 1 late

refused rival xenpmud --listen 127.0.0.1:19737
echo $daemon >owner.pid
counts 1 late

(while :; do metrics || true; sleep 0.05; done) >watched.txt &
watcher=$!
guest old idle
await has 'domain="old"'
xl rename old renamed
await has 'domain="renamed"'
xl destroy renamed
guest new idle
await has 'domain="new"'
kill $watcher

kill -STOP "$(cat /run/xenstored.pid)"
counts 1 late
kill -KILL $daemon
wait $daemon || true
await eval '! metrics >/dev/null'
start third
counts 1 Domain-1
stop
start fourth
kill -CONT "$(cat /run/xenstored.pid)"
counts 1 late
stop
"""

STOCK = r"""
guest busy spin
start stock
await has '^xenpmu_domain_cpu_seconds_total.domid="1",domain="busy". ([1-9]|0\.0*[1-9])'
metrics >stock.txt
stop
"""


def refusal(share, name):
    """The one line that a refused start printed."""
    lines = (share / f"{name}.log").read_text().splitlines()
    assert (share / f"{name}.status").read_text() == "1\n"
    assert len(lines) == 1, lines
    return lines[0]


def refusal_on(tmp_path, *options):
    return refusal(run_lab(tmp_path, HELPERS + "refused it xenpmud", *options).share, "it")


@pytest.fixture(scope="module")
def share(tmp_path_factory):
    """One boot, whose script fails unless counts go on rising at every stage."""
    options = ["--no-xenstored", "--dom0less", "spin"]
    return run_lab(tmp_path_factory.mktemp("driver"), HELPERS + WITH_DRIVER, *options).share


def test_no_permission(share):
    assert "no permission to open /dev/xen/privcmd; run as root" in refusal(share, "nobody")


def test_counts_are_served_without_xenstored(share):
    assert "\nxenpmu_pmu_available 1\n" in (share / "dom0less.txt").read_text()
    assert (share / "first.log").read_text().count("xenstored is not running") == 1


def test_a_second_daemon_names_the_owner(share):
    owner = (share / "owner.pid").read_text().strip()
    assert f"another xenpmud (process {owner}) owns the counters" in refusal(share, "rival")


def test_a_named_domain_is_never_seen_nameless(share):
    lines = (share / "watched.txt").read_text().splitlines()
    names = {line.split('"')[3] for line in lines if line.startswith("xenpmu_domain_info{")}
    assert "late" in names
    assert names <= {"Domain-0", "late", "old", "renamed", "new"}


def test_takeover_beside_a_stopped_xenstored(share):
    assert (share / "third.log").read_text().count("xenstored does not answer") == 1


def test_stock_xen_serves_times_and_names_the_remedy(tmp_path):
    share = run_lab(tmp_path, HELPERS + STOCK, "--stock").share
    metrics = (share / "stock.txt").read_text()
    assert "\nxenpmu_pmu_available 0\n" in metrics
    # The toolstack adds four pages, for the console, xenstore and the like.
    assert f'memory_bytes{{domid="1",domain="busy"}} {(16 << 20) + 4 * 4096}\n' in metrics
    assert "_events_total{" not in metrics
    assert (share / "stock.log").read_text().count("xenpmud-hypervisor package") == 1


def test_no_xen(tmp_path):
    assert "not running on Xen" in refusal_on(tmp_path, "--bare")


def test_a_library_from_another_release(tmp_path):
    subprocess.run([LAB_RUN.parent / "steps/xen", "4.20", tmp_path], check=True)
    line = refusal_on(tmp_path, "--hypervisor", tmp_path / "xen", "--no-xenstored")
    assert "Xen 4.20 is running, but this program uses libxenctrl 4.17" in line


@pytest.mark.long
def test_a_flask_policy_that_predates_the_driver(tmp_path):
    assert "Xen denies it" in refusal_on(tmp_path, "--stock", "--flask", "--no-xenstored")
