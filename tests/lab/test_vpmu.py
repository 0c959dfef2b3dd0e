# SPDX-License-Identifier: MIT
"""The virtual PMU on real Xen: perf in domains, and its isolation from the host's counting.

Expected counts are the lengths of the programs, which their sources state.
"""

import re
from collections import namedtuple

import pytest

from support.daemon import Metrics
from support.lab import run_lab

KNOWN_LOOP_INSTRUCTIONS = 100_000_009
CORE_EVENT_COUNTERS = 6
CYCLE_COUNTER_BIT = 1 << 31

TURNS = 10_000_000
ROUNDS = 3
YIELDS = 1000
ACCESSES = 30_000
SEEDS = (1, 0x9E3779B9)
PLAIN_GUEST = "guest plain pmu-random 7 2000; finish plain"

Machine = namedtuple("Machine", "release cpu gic")
MACHINES = [
    pytest.param(Machine("4.17", "cortex-a72", 3), id="4.17"),
    pytest.param(Machine("4.17", "max", 2), id="4.17-max-gicv2", marks=pytest.mark.long),
    pytest.param(Machine("4.20", "max", 3), id="4.20-max", marks=pytest.mark.long),
]

FUNCTIONS = r"""
    with_pmu='vpmu=1 device_tree=/usr/share/xenpmud/vpmu.dtb'
    registers() { xenctx "$(xl domid "$1")" 0 >"$1.registers"; }
    finish() { for name; do guest-wait "$name"; registers "$name"; done; }
"""

PERF_STAT = "perf stat -x, -e cycles,instructions,instructions:u,duration_time known-loop"
# Looking for BPF programs and build IDs is slow under emulation.
PERF_RECORD = "perf record -q --no-bpf-event --no-buildid -e cycles:u -c 1000000"

EXACT_SCRIPT = f"""
    xenctx 1 0 >dom0less.registers
    daemon-start 'interval: 100ms'

    {PERF_STAT} 2>dom0.stat
    count-per-cpu instructions:u known-loop >per-cpu

    guest check pmu-check vpmu=1
    guest restart pmu-restart vpmu=1 vcpus=2
    finish check restart

    guest -p random0 pmu-random {SEEDS[0]} {ACCESSES} vpmu=1
    guest -p random1 pmu-random {SEEDS[1]} {ACCESSES} vpmu=1
    guest -p neighbour pmu-count {TURNS} {ROUNDS} $with_pmu
    guest -p bystander count {ROUNDS * TURNS}
    guest -p yielder yield-pmu {YIELDS} vpmu=1
    for name in neighbour bystander random0 random1 yielder; do xl unpause $name & done
    finish random0 random1 neighbour bystander yielder
    {PLAIN_GUEST}

    cat >/tmp/script <<'END'
echo ready
read -r go </dev/console
{PERF_STAT} 2>&1
echo counted
{PERF_RECORD} known-loop
perf report -q --stdio -n --sort symbol | cat
END
    await() {{ until grep -q "$1" /var/log/xen/console/guest-linux.log; do sleep 0.05; done; }}
    guest linux linux /tmp/script known-loop $with_pmu
    await ready
    guest rival pmu-count {TURNS} 0 vpmu=1
    echo >"$(xenstore-read "/local/domain/$(xl domid linux)/console/tty")"
    await counted
    xl pause rival
    guest-wait linux >linux
    scrape host
"""

# dom0 moves along with the guest, since QEMU crawls with two busy CPUs on a busy machine. Long
# rounds make traps rare, and with them QEMU's fault of zeroing counters (docs/lab.md).
SMP_SCRIPT = f"""
    daemon-start 'interval: 100ms'
    xl vcpu-pin 0 0 0
    guest mover pmu-count {TURNS} 0 vpmu=1 'cpus="0"'
    for cpu in 1 0 1 0; do
        xl vcpu-pin mover 0 $cpu
        xl vcpu-pin 0 0 $cpu
        sleep 0.3
        xl vcpu-list mover | awk 'NR == 2 {{ print $4 }}' >>visited
    done
    xl pause mover
    registers mover
    scrape host 2
"""

TWO_VCPUS_SCRIPT = f"""
    for cpu in 0 1; do
        count-per-cpu instructions:u taskset -c $cpu known-loop >per-cpu$cpu
    done
    cat >/tmp/script <<'END'
for mask in 1 2; do taskset $mask perf stat -x, -e instructions:u known-loop 2>&1 & done; wait
{PERF_RECORD} --sample-cpu sh -c 'taskset 1 known-loop & taskset 2 known-loop; wait'
perf script -F cpu,ip,sym | cat
END
    guest linux linux /tmp/script known-loop vcpus=2 $with_pmu
    guest-wait linux >linux
"""

EDGE_SCRIPT = f"""
    daemon-start 'interval: 100ms'
    guest counter pmu-count {TURNS} 1 vpmu=1
    guest random pmu-random 3 {ACCESSES} vpmu=1
    guest bystander count {TURNS}
    finish counter random bystander
    perf stat -x, -e cycles:u known-loop 2>dom0.stat
    scrape host
"""


class Results:
    """What a script left in /share."""

    def __init__(self, folder, script, *options):
        run = run_lab(folder, FUNCTIONS + script, *options)
        self.share, self.console = run.share, run.console

    def text(self, name):
        return (self.share / name).read_text()

    def numbers(self, name):
        return [int(word) for word in self.text(name).split()]

    def registers(self, guest):
        pairs = re.findall(r"\b(x\d+): *([0-9a-f]+)", self.text(f"{guest}.registers"))
        return {name: int(value, 16) for name, value in pairs}

    def perf_stat(self, name):
        rows = re.findall(r"^(\d+),\w*,([\w:]+),", self.text(name), re.MULTILINE)
        return {event: int(count) for count, event in rows}

    @property
    def metrics(self):
        return Metrics(self.text("host.prom"))

    def host_count(self, domain, event, mode="guest"):
        return self.metrics.value(
            "xenpmu_domain_events_total", domain=domain, event=event, mode=mode
        )


def options_for(machine):
    return "--xen", machine.release, "--cpu", machine.cpu, "--gic", machine.gic


def split(counters):
    return "--debug", "--xen-args", f"pmu=guest-counters={counters},dom0"


@pytest.fixture(scope="module", params=MACHINES)
def machine(request):
    return request.param


@pytest.fixture(scope="module")
def exact(machine, tmp_path_factory):
    options = *options_for(machine), *split(2), "--exact", "--dom0less", "pmu-count,1000,1,vpmu"
    return Results(tmp_path_factory.mktemp("exact"), EXACT_SCRIPT, *options)


def test_perf_stat_counts_what_it_counts_on_bare_linux(machine, exact, tmp_path):
    bare = Results(tmp_path, f"{PERF_STAT} 2>stat", *options_for(machine), "--bare", "--exact")
    assert bare.perf_stat("stat")["instructions:u"] == KNOWN_LOOP_INSTRUCTIONS
    for counts in exact.perf_stat("dom0.stat"), exact.perf_stat("linux"):
        assert counts["instructions:u"] == KNOWN_LOOP_INSTRUCTIONS
        assert KNOWN_LOOP_INSTRUCTIONS < counts["instructions"] < 1.02 * KNOWN_LOOP_INSTRUCTIONS
        assert counts["cycles"] == counts["instructions"]


def test_the_guest_had_to_share_the_cpu_while_it_counted(exact):
    counts = exact.perf_stat("linux")
    assert counts["duration_time"] > 1.5 * counts["cycles"]


def test_perf_report_finds_the_hot_function(exact):
    rows = re.findall(r"% +(\d+) +\[\.\] (\w+)", exact.text("linux"))
    samples = {symbol: int(count) for count, symbol in rows}
    assert samples["hot"] == pytest.approx(90, abs=1)
    assert samples["cold"] == pytest.approx(10, abs=1)


def test_libpfm4_counts_a_whole_cpu_in_dom0(exact):
    (count,) = exact.numbers("per-cpu")
    assert KNOWN_LOOP_INSTRUCTIONS < count < 1.05 * KNOWN_LOOP_INSTRUCTIONS


def test_registers_and_access_from_el0_follow_the_architecture(exact):
    registers = exact.registers("check")
    assert registers["x19"] == 0, f"see line {registers['x19']} of lab/guests/pmu-check.S"
    assert registers["x20"] > 0


def test_a_vcpu_that_is_turned_on_again_starts_with_its_pmu_disabled(exact):
    registers = exact.registers("restart")
    assert (registers["x19"] & 1, registers["x20"] & 1) == (1, 0)


def test_a_dom0less_guest_opts_in_with_a_property(exact):
    registers = exact.registers("dom0less")
    assert registers["x19"] == registers["x20"] == 2 * 1000 + 1
    assert registers["x23"] == 1


def test_random_writes_leave_a_neighbours_counts_alone(exact):
    registers = exact.registers("neighbour")
    assert registers["x19"] == registers["x20"] == ROUNDS * (2 * TURNS + 1)


@pytest.mark.parametrize("event", ["inst_retired", "cpu_cycles"])
def test_random_writes_leave_the_hosts_counts_alone(exact, event):
    assert exact.host_count("bystander", event) == 2 * ROUNDS * TURNS + 4
    assert exact.host_count("yielder", event) == 5 * YIELDS + 5 * 2 + 14
    for name in "random0", "random1":
        succeeded = exact.registers(name)["x20"]
        assert succeeded > ACCESSES / 5
        assert exact.host_count(name, event) == (
            51 * ACCESSES + 3 * (ACCESSES // 64) + succeeded + 10
        )


def test_overflows_that_are_never_acknowledged_cause_no_storm(exact):
    assert exact.registers("neighbour")["x21"] == CYCLE_COUNTER_BIT | 0b11
    in_xen = exact.host_count("neighbour", "cpu_cycles", "hypervisor")
    assert 0 < in_xen < 0.05 * exact.host_count("neighbour", "cpu_cycles")


def test_a_domain_that_did_not_opt_in_sees_stock_xen(machine, exact, tmp_path):
    stock = Results(tmp_path, PLAIN_GUEST, *options_for(machine), "--stock", "--clean", "--exact")
    ours, theirs = exact.registers("plain"), stock.registers("plain")
    assert (ours["x19"], ours["x20"]) == (theirs["x19"], theirs["x20"])
    assert theirs["x20"] > 0


def test_counters_follow_a_vcpu_between_cpus(machine, tmp_path):
    """Cycles are the wall's time here, and QEMU reads it anew for each counter."""
    smp = Results(tmp_path, SMP_SCRIPT, *options_for(machine), *split(2))
    assert smp.numbers("visited") == [1, 0, 1, 0]
    registers = smp.registers("mover")
    own, xens = (smp.host_count("mover", "cpu_cycles", mode) for mode in ("guest", "hypervisor"))
    ran_s = smp.metrics.value("xenpmu_domain_cpu_seconds_total", domain="mover")
    assert own + xens == pytest.approx(ran_s * 1e9, rel=0.05)
    assert registers["x19"] == pytest.approx(own, rel=0.1)
    assert registers["x20"] == pytest.approx(own, rel=0.1)


@pytest.mark.long
def test_each_vcpu_has_a_pmu_of_its_own(tmp_path):
    options = *split(2), "--exact", "--xen-args", "dom0_max_vcpus=2"
    results = Results(tmp_path, TWO_VCPUS_SCRIPT, *options)
    linux = results.text("linux")
    assert linux.count(f"{KNOWN_LOOP_INSTRUCTIONS},,instructions:u") == 2
    for cpu in 0, 1:
        assert len(re.findall(rf"\[00{cpu}\] +\w+ hot", linux)) == pytest.approx(90, abs=2)
        counts = results.numbers(f"per-cpu{cpu}")
        assert counts[cpu] > KNOWN_LOOP_INSTRUCTIONS > 20 * counts[1 - cpu]


@pytest.mark.long
@pytest.mark.parametrize("asked", [0, 4, 31])
def test_each_side_works_with_whatever_it_is_left(tmp_path, asked):
    results = Results(tmp_path, EDGE_SCRIPT, *split(asked), "--exact")
    given = min(asked, CORE_EVENT_COUNTERS)
    registers = results.registers("counter")
    assert (registers["x19"], registers["x22"]) == (2 * TURNS + 1, given)
    assert results.perf_stat("dom0.stat") == {"cycles:u": KNOWN_LOOP_INSTRUCTIONS}
    assert results.metrics.value("xenpmu_domain_cpu_seconds_total", domain="bystander") > 0
    if given == CORE_EVENT_COUNTERS:
        assert not results.metrics.select("xenpmu_domain_events_total")
        assert results.metrics.value("xenpmu_pmu_unavailable_info", reason="no_counters") == 1
    else:
        assert results.host_count("bystander", "inst_retired") == 2 * TURNS + 4
        assert results.host_count("bystander", "cpu_cycles") == 2 * TURNS + 4


@pytest.mark.long
@pytest.mark.parametrize("option", ["pmu=guest-counters=32,dom0", "pmu=guest-counters=2,dom1"])
def test_a_bad_option_is_reported_and_splits_nothing(tmp_path, option):
    script = "perf stat -x, -e cycles:u true 2>dom0.stat; xl dmesg >dmesg"
    options = "--debug", "--exact", "--xen-args", option, "--dom0less", "idle,vpmu"
    results = Results(tmp_path, script, *options)
    assert 'parameter "pmu" has invalid value' in results.text("dmesg")
    assert "vpmu needs pmu=guest-counters" in results.console
    assert "<not supported>" in results.text("dom0.stat")


@pytest.mark.long
def test_dom0_has_no_pmu_unless_it_is_named(tmp_path):
    script = "perf stat -x, -e cycles:u true 2>dom0.stat"
    results = Results(tmp_path, script, "--debug", "--exact", "--xen-args", "pmu=guest-counters=2")
    assert "guests have the cycle counter and 2 event counters" in results.console
    assert "<not supported>" in results.text("dom0.stat")
