# SPDX-License-Identifier: MIT
"""On real Xen: stat is exact, doctor passes, and on stock Xen doctor names the missing driver."""

import csv
import re

import pytest

from support.lab import run_lab

TURNS = 1_000_000
TURNS_IN_300_MS = 150_000_000

# keep NAME ARGUMENT...: saves what xenpmuctl writes, and its exit status.
KEEP = r"""
keep() { local code=0; xenpmuctl "${@:2}" >"$1.txt" 2>&1 || code=$?; echo $code >"$1.status"; }
"""

EXACT = f"""
echo 'window: long' >bad.yaml
keep bad-config doctor --config bad.yaml
keep no-daemon doctor
daemon-start
keep known stat --domain a -e instructions -- sh -c 'guest a count {TURNS} && guest-wait a; exit 7'
guest -p b count {TURNS_IN_300_MS}
keep laps stat --domain b -e instructions --csv -I 100 -- sh -c 'xl unpause b && guest-wait b'
keep doctor doctor
keep top top -b -i 1
keep list list
"""

STOCK = """
keep no-daemon doctor
daemon-start
keep doctor doctor
keep top top -b -i 1
keep stat stat --domain 0 --duration 100ms -e cycles
"""

# Of dom0's two vCPUs, the second has other work.
BUSY = """
daemon-start
taskset -c 1 sh -c 'while :; do :; done' &
keep doctor doctor
"""


def boot(folder, script, *options):
    """Returns a function that gives a kept command's status, and its text on one line."""
    share = run_lab(folder, KEEP + script, *options).share

    def kept(name, joined=True):
        text = (share / f"{name}.txt").read_text()
        return int((share / f"{name}.status").read_text()), " ".join(
            text.split()
        ) if joined else text

    return kept


@pytest.fixture(scope="module")
def exact(tmp_path_factory):
    return boot(tmp_path_factory.mktemp("exact"), EXACT, "--exact")


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    return boot(tmp_path_factory.mktemp("stock"), STOCK, "--stock", "--smp", 1)


def test_stat_counts_a_guest_that_its_command_creates(exact):
    status, text = exact("known")
    assert status == 7
    assert f" {2 * TURNS + 4:,} instructions # 1.00 ipc" in text
    assert "simulated" not in text


def test_intervals_add_up_to_the_guests_length(exact):
    status, text = exact("laps", joined=False)
    rows = [row for row in csv.DictReader(text.splitlines()) if row["quantity"] == "instructions"]
    assert status == 0 and len(rows) > 1
    assert sum(int(row["value"] or 0) for row in rows) == 2 * TURNS_IN_300_MS + 4


def test_doctor_passes(exact):
    status, text = exact("doctor")
    counted = re.search(r"counts ok vCPU 0: ([\d,]+) ", text)
    assert status == 0 and text.endswith("PASSED. The counts agree with the loop."), text
    assert 1e9 <= int(counted[1].replace(",", "")) <= 1.02e9


def test_doctor_asks_xen_itself_if_there_is_no_daemon(exact):
    status, text = exact("no-daemon")
    assert status == 1
    assert "driver ok" in text and "PMU ok 1 x cortex-a72" in text
    assert "first broken link is: daemon. Fix: start it with `systemctl" in text


def test_doctor_probes_no_cpu_under_a_broken_configuration(exact):
    status, text = exact("bad-config")
    assert status == 1 and "driver ok" in text and "PMU not checked" in text
    assert "link is: configuration. Fix: correct this: bad.yaml:1:9" in text


def test_top_and_list_show_the_host(exact):
    status, text = exact("top")
    assert status == 0 and "Xen 4.17" in text and "SIMULATED" not in text
    assert re.search(r" 0 Domain-0 running 1 .* 1\.00 exact", text), text
    assert "* inst_retired" in exact("list")[1]


@pytest.mark.parametrize("name", ["no-daemon", "doctor"])
def test_doctor_names_the_missing_driver(stock, name):
    status, text = stock(name)
    assert status == 1
    assert "Xen ok" in text and "driver BROKEN this Xen has no PMU driver" in text
    assert "link is: driver. Fix: install and boot the xenpmud-hypervisor package" in text


def test_stock_xen_still_gives_cpu_time(stock):
    for name in ("top", "stat"):
        status, text = stock(name)
        assert status == 0 and "no PMU counts: this Xen has no PMU driver" in text
    assert re.search("% of 100% .* Domain-0", stock("top")[1]) and "IPC" not in stock("top")[1]
    assert re.search(r"\d ms cpu-time .* <not supported> cycles", stock("stat")[1])


@pytest.mark.long
def test_doctor_does_not_pass_without_an_instruction_event(tmp_path):
    status, text = boot(tmp_path, "daemon-start; keep doctor doctor")("doctor")
    assert status == 3 and "counts not checked this core has no instruction event" in text


@pytest.mark.long
def test_doctor_does_not_blame_the_counters_for_a_busy_vcpu(tmp_path):
    status, text = boot(tmp_path, BUSY, "--exact", "--xen-args", "dom0_max_vcpus=2")("doctor")
    assert status == 0 and "counts ok vCPU 0" in text, text
    assert re.search("counts not checked vCPU 1: .* too much other work", text)
    assert text.endswith("apart from what was not checked.")
