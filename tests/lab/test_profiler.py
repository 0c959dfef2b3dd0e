# SPDX-License-Identifier: MIT
"""xenpmuctl record on real Xen. Reports are made outside the lab, so each file must stand alone.

Each class boots once, for all of its tests.
"""

import re

import pytest

from support.daemon import Metrics
from support.lab import run_lab
from support.platforms import EVENTS, instruction_groups
from support.profiles import folded, go_top, report, xenpmuctl

RELEASES = ["4.17", pytest.param("4.20", marks=pytest.mark.long)]

# start NAME OPTION... records in the background, and returns once Xen is sampling.
PRELUDE = r"""
cp /usr/lib/lab/guests/{shares,frames}.elf .
start() {
    xenpmuctl record -o $1.pprof "${@:2}" 2>$1.log &
    recorder=$!
    until grep -qs sampling $1.log; do kill -0 $recorder; sleep 0.05; done
}
stop() { kill -${1:-TERM} $recorder; wait $recorder; }
"""


def boot(factory, script, release, *options):
    run = run_lab(factory.mktemp("profiler"), PRELUDE + script, "--xen", release, *options)
    # Only dom0 passes Xen bad addresses; a guest's stack is read without a word.
    assert not re.findall(r"Assertion|BUG|WARN at|d[1-9]\d*v\d+: Failed to walk", run.console)
    return run.share


def summary(share, name):
    """The samples, lost samples and throttled seconds that `record` ended with."""
    log = (share / f"{name}.log").read_text()
    found = re.search(r"wrote (\d+) samples .*; (\d+) lost, ([\d.]+) s throttled", log)
    return int(found[1]), int(found[2]), float(found[3])


class TestKnownWork:
    """One CPU, on which every instruction takes 8 cycles."""

    LOOPS = 20_000_000
    SCRIPT = f"""
        guest -p a shares
        guest -p b spin
        xl unpause a; xl unpause b
        xenpmuctl record -g -F 4000 --duration 4s -d a -d b -o shares.pprof 2>shares.log
        xl destroy b
        xenpmuctl record -e cycles:h -c 20000 --duration 1s -d a -o xen.pprof 2>xen.log
        xl destroy a

        daemon-start 'interval: 100ms' '{instruction_groups(8)}'
        count() {{ guest $1 count {LOOPS}; guest-wait $1; }}
        start counted -g -F 5000 -d during -d reloaded
        count during
        scrape during
        echo 'pinned: [inst_retired, cpu_cycles]' >>/run/xenpmud.yaml
        kill -HUP $(cat /run/xenpmud.pid)
        count reloaded
        stop
        count after
        scrape after
    """

    @pytest.fixture(scope="class", params=RELEASES)
    def share(self, request, tmp_path_factory):
        return boot(tmp_path_factory, self.SCRIPT, request.param, "--shift", 3)

    def test_shares_are_within_two_points(self, share):
        options = ("-l", "-d", "a", "--mode", "guest", "--symbols", f"a={share}/shares.elf")
        rows = report(share / "shares.pprof", *options)
        for symbol, percent in ("seventy", 70), ("twenty", 20), ("ten", 10):
            assert rows["a:kernel", symbol].percent == pytest.approx(percent, abs=2)

    def test_each_function_has_its_callers(self, share):
        stacks = folded(share / "shares.pprof", "--symbols", f"a={share}/shares.elf")
        for chain in "main;outer;seventy", "main;outer;twenty", "main;ten":
            leaf = ";" + chain.split(";")[-1]
            assert [stack for stack in stacks if stack.endswith(leaf)] == [f"a;kernel;{chain}"]

    def test_a_second_guest_on_the_cpu_is_apart(self, share):
        rows = report(share / "shares.pprof", "-l", "--symbols", f"a={share}/shares.elf")
        assert [symbol for image, symbol in rows if image == "b:kernel"] == ["(no symbols)"]
        rows = report(share / "shares.pprof", "--mode", "guest")
        assert rows.keys() == {"a:kernel", "b:kernel"}
        assert rows["b:kernel"].percent == pytest.approx(50, abs=3)

    def test_the_frequency_is_kept(self, share):
        # dom0 and the taking of samples have the rest of the time.
        samples, lost, throttled_s = summary(share, "shares")
        assert 0.7 * 4 * 4000 < samples <= 4 * 4000
        assert (lost, throttled_s) == (0, 0)

    def test_xens_events_are_never_put_under_a_guests_pc(self, share):
        rows = report(share / "xen.pprof", "-l")
        assert {image for image, _ in rows} == {"xen"}
        assert ("xen", "(unknown place)") in rows
        assert ("xen", "(no symbols)") not in rows

    def test_pinned_counts_stay_exact(self, share):
        for name, scrape in ("during", "during"), ("reloaded", "after"), ("after", "after"):
            metrics = Metrics((share / f"{scrape}.prom").read_text())
            assert metrics.value(EVENTS, domain=name, event="inst_retired") == 2 * self.LOOPS + 4

    def test_sampling_goes_on_across_a_reload(self, share):
        rows = report(share / "counted.pprof")
        assert rows["during:kernel"].samples > 10 and rows["reloaded:kernel"].samples > 10

    def test_the_rotation_lends_its_counters_and_resumes(self, share):
        during = Metrics((share / "during.prom").read_text())
        after = Metrics((share / "after.prom").read_text())
        for twin in "i0", "i7":
            assert during.get(EVENTS, domain="during", event=twin) is None
            estimate = after.value(EVENTS, domain="after", event=twin)
            assert estimate == pytest.approx(2 * self.LOOPS, rel=0.5)


class TestBusyHost:
    """dom0 and the guest run one kernel, at two random addresses."""

    SCRIPT = r"""
        echo "grep -m1 ' _stext' /proc/kallsyms; dd if=/dev/zero of=/dev/null bs=1M" >/tmp/dd
        guest linux linux /tmp/dd
        until grep _stext /var/log/xen/console/guest-linux.log >guest-stext; do sleep 0.2; done
        guest yielder yield 0
        cp /usr/bin/profile-load /tmp/brief
        xenpmuctl record -g -F 2000 -o host.pprof 2>host.log -- sh -c '
            for n in $(seq 20); do profile-load 200; done; /tmp/brief 2000
            dd if=/dev/zero of=/dev/null bs=1M count=500; rm /tmp/brief'
        xl destroy linux; xl destroy yielder
        cat /proc/kallsyms >kallsyms
        printf "$(grep -m1 ' _stext' kallsyms | cut -c-16 | fold -w2 | tac | sed 's/^/\\x/' |
            tr -d '\n')" | xenpmuctl record -g -o peek.pprof 2>peek.log -- spin-with-frame
        cp /usr/lib/debug/boot/xen-syms .
    """
    LIBC = "Domain-0:/usr/lib/aarch64-linux-gnu/libc.so.6"

    @pytest.fixture(scope="class", params=RELEASES)
    def share(self, request, tmp_path_factory):
        return boot(tmp_path_factory, self.SCRIPT, request.param, "--debug", "--cpu", "max")

    def test_one_report_names_every_layer(self, share):
        rows = report(share / "host.pprof", "-l", "--symbols", f"linux={share}/kallsyms")
        assert {
            ("Domain-0:kernel", "__arch_clear_user"),
            ("Domain-0:/usr/bin/profile-load", "own_work"),
            ("Domain-0:/tmp/brief", "own_work"),
            (self.LIBC, "rand_r"),
        } <= rows.keys()
        assert next(key for key in rows if key[0] == "linux:kernel")[1] == "__arch_clear_user"
        assert any(image == "xen" and not symbol.startswith("(") for image, symbol in rows)
        assert ("xen", "(no symbols)") not in rows

    def test_the_guests_kernel_has_moved(self, share):
        guest = int((share / "guest-stext").read_text().split()[0], 16)
        dom0 = int(re.search(r"(\w+) T _stext", (share / "kallsyms").read_text())[1], 16)
        # Where Linux 6.1 and 6.12 are linked.
        assert guest not in (dom0, 0xFFFF800008010000, 0xFFFF800080010000)

    def test_short_lived_programs_are_resolved(self, share):
        stacks = folded(share / "host.pprof")
        events = {s: n for s, n in stacks.items() if s.startswith("Domain-0;user;profile-load;")}
        unmapped = sum(n for stack, n in events.items() if stack.endswith("[Domain-0:user]"))
        assert unmapped < 0.02 * sum(events.values())
        assert any(stack.endswith(";main;one_round;library_work;rand_r") for stack in events)

    def test_xen_and_kernels_have_call_stacks(self, share):
        stacks = folded(share / "host.pprof", "--symbols", f"linux={share}/kallsyms")
        assert any(re.match("yielder;hypervisor;.*do_softirq;.*schedule", s) for s in stacks)
        assert any(re.match("linux;kernel;.*;vfs_read;read_zero;__arch_clear", s) for s in stacks)

    def test_a_programs_stack_does_not_lead_into_its_kernel(self, share):
        prefix = "Domain-0;user;spin-with-frame;"
        stacks = [stack for stack in folded(share / "peek.pprof") if stack.startswith(prefix)]
        assert stacks and not [stack for stack in stacks if ";" in stack.removeprefix(prefix)]

    def test_go_pprof_agrees(self, share):
        rows = report(share / "host.pprof", "-l")
        total, flat = go_top(share / "host.pprof")
        assert total == summary(share, "host")[0] == sum(row.samples for row in rows.values())
        assert flat["rand_r"] == rows[self.LIBC, "rand_r"].samples
        assert flat["[linux:kernel]"] == report(share / "host.pprof")["linux:kernel"].samples
        _, flat = go_top(share / "host.pprof", "-tagfocus=domain=yielder")
        rows = report(share / "host.pprof", "-d", "yielder")
        assert sum(flat.values()) == sum(row.samples for row in rows.values())

    def test_only_the_recorded_xens_symbols_are_accepted(self, share):
        xenpmuctl("report", "--symbols", f"xen={share}/xen-syms", share / "host.pprof")
        options = ("--symbols", f"xen={share}/shares.elf", share / "host.pprof")
        assert "does not match the xen" in xenpmuctl("report", *options, status=1).stderr


class TestAbuse:
    """With Xen's assertions on."""

    SCRIPT = r"""
        sample-calls
        sample-calls --free-pages >before
        start killed -g -d idle
        sample-calls --free-pages >during
        xenpmuctl record -o second.pprof 2>second.log && exit 1
        stop KILL || true

        until [ $(sample-calls --free-pages | tee after) -ge $(cat before) ]; do sleep 0.5; done
        echo earlier >/tmp/kept
        xenpmuctl record -o /tmp/kept -- /no/such/command 2>kept.log && exit 1
        (ulimit -f 0; xenpmuctl record -d idle -o /tmp/kept -- true 2>&1) | cat >>kept.log
        cat /tmp/kept* >kept
        (umask 0; xenpmuctl record -d idle -o /tmp/kept -- sh -c 'exit 7' || echo $? >status)
        stat -c %a /tmp/kept >>status

        guest wild frames cpus=1
        mkdir -p /etc/xenpmud
        echo 'cpus: {quiet: 1}' >/etc/xenpmud/xenpmud.yaml
        xenpmuctl record --duration 500ms -d wild -o quiet.pprof 2>quiet.log
        echo 'cpus: {quiet: 1, excluded: 0}' >/etc/xenpmud/xenpmud.yaml
        xenpmuctl record -o none.pprof 2>none.log && exit 1
        rm /etc/xenpmud/xenpmud.yaml

        for seconds in 1 3 9 27; do
            xenpmuctl record -g -F 2000 --duration ${seconds}s -d wild -o wild.pprof 2>wild.log
            [ $(grep -Po 'wrote \K\d+' wild.log) -lt 500 ] || break
        done
        start flood -g -c 10000 -d wild
        xl destroy wild
        stop INT
        # A page that the unwinder still held would keep the domain listed.
        until [ $(xl list | wc -l) = 2 ]; do sleep 0.1; done
    """

    @pytest.fixture(scope="class", params=RELEASES)
    def share(self, request, tmp_path_factory):
        return boot(tmp_path_factory, self.SCRIPT, request.param, "--debug")

    def test_wild_frame_pointers_end_the_stack(self, share):
        options = ("--mode", "guest", "--symbols", f"wild={share}/frames.elf")
        callers = {"self_loop": 1, "loop_across_pages": 32}
        leaves = "misaligned page_edge past_ram device table_past_ram table_in_device unmapped"
        stacks = folded(share / "wild.pprof", *options)
        for leaf in [*callers, *leaves.split()]:
            assert f"wild;kernel;{'caller;' * callers.get(leaf, 0)}{leaf}" in stacks
        assert max(stack.count(";") for stack in stacks) == 2 + 32

    def test_a_destroyed_domain_keeps_its_name(self, share):
        assert report(share / "flood.pprof")["wild:kernel"].samples > 0

    def test_there_is_one_session_at_a_time(self, share):
        assert "another recording is running" in (share / "second.log").read_text()
        assert not list(share.glob("second.pprof*"))

    def test_a_killed_clients_memory_returns(self, share):
        before, during, after = (
            int((share / n).read_text()) for n in ("before", "during", "after")
        )
        assert during < before <= after
        assert not list(share.glob("killed.pprof*"))

    def test_quiet_and_excluded_cpus_are_spared_without_the_daemon(self, share):
        assert "on 1 CPU;" in (share / "quiet.log").read_text()
        assert report(share / "quiet.pprof") == {}
        assert "every CPU is quiet or excluded" in (share / "none.log").read_text()

    def test_a_failure_keeps_the_earlier_file(self, share):
        log = (share / "kept.log").read_text()
        assert "cannot run /no/such/command" in log and "File too large" in log
        assert (share / "kept").read_text() == "earlier\n"

    def test_the_commands_status_and_the_files_mode(self, share):
        assert (share / "status").read_text().split() == ["7", "600"]


@pytest.mark.long
def test_throttling_and_losses_are_counted(tmp_path_factory):
    script = """
        guest a spin
        xenpmuctl record -c 10000 -e cycles:k --duration 1s -d a -o fast.pprof 2>fast.log
        start stalled -F 5000 -d a
        kill -STOP $recorder; sleep 2; kill -CONT $recorder
        stop
        start lapsed -d a
        sleep 0.5; kill -STOP $recorder; sleep 6; kill -CONT $recorder
        wait $recorder && exit 1
        true
    """
    share = boot(tmp_path_factory, script, "4.17", "--shift", 2)
    samples, _, throttled_s = summary(share, "fast")
    assert samples <= 10_000 and 0.5 < throttled_s < 1
    assert "throttled" in xenpmuctl("report", share / "fast.pprof").stderr

    # A ring holds 128 KiB of samples of 56 bytes.
    lost = summary(share, "stalled")[1]
    assert lost == pytest.approx(2 * 5000 - 128 * 1024 // 56, rel=0.15)
    assert f"{lost} samples were lost" in xenpmuctl("report", share / "stalled.pprof").stderr

    assert "Xen ended the session" in (share / "lapsed.log").read_text()
    assert not (share / "lapsed.pprof").exists()
    assert report(share / "lapsed.pprof.partial")["a:kernel"].samples > 100


@pytest.mark.long
def test_samples_that_take_longer_than_their_period_do_not_hang_the_cpu(tmp_path_factory):
    """An instruction takes 256 cycles, so a sample overflows Xen's counter again, and is too slow
    for the limit on their rate."""
    script = "xenpmuctl record -g -c 10000 --duration 300ms -o slow.pprof 2>slow.log"
    options = "--debug", "--shift", 8, "--no-xenstored", "--timeout", 200
    samples, _, throttled_s = summary(boot(tmp_path_factory, script, "4.17", *options), "slow")
    assert samples > 0 and throttled_s > 0


@pytest.mark.long
@pytest.mark.parametrize("options", [("--flask",), ("--gic", 2)])
def test_other_platforms_sample(tmp_path_factory, options):
    script = "guest a spin; xenpmuctl record --duration 1s -d a -o a.pprof"
    share = boot(tmp_path_factory, script, "4.17", *options)
    assert report(share / "a.pprof")["a:kernel"].samples > 0


@pytest.mark.long
def test_a_stock_xen_is_explained(tmp_path):
    run = run_lab(tmp_path, "xenpmuctl record -o a.pprof", "--stock", status=1)
    assert "cannot sample" in run.errors and "driver" in run.errors
