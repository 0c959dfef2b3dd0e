# SPDX-License-Identifier: MIT
"""xenpmuctl stat on the simulator."""

import json
import re
import signal
import sys

import pytest

from support import scenarios
from support.ctl import Terminal, ctl, read_csv, spawn
from support.daemon import DEADLINE_S, Daemon, wait_for

MAX_MEASUREMENTS = 32
MAX_EVENTS = 64


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    config = scenarios.FAST | {"groups": ["l1d", "llc"]}
    with Daemon(tmp_path_factory.mktemp("stat"), scenarios.host(), config) as daemon:
        yield daemon


def values(rows):
    return {row["quantity"]: row["value"] for row in rows}


def test_the_report_reads_like_perfs(daemon):
    done = ctl(daemon, "stat", "--domain", "db", "--duration", "500ms")
    assert done.stdout == ""
    for line in (
        r"# the data is simulated",
        r" Performance counter stats for domain 2 'db':",
        r" +[\d.]+ ms cpu-time +# +1.000 CPUs utilized",
        r" +[\d,]{11,} +inst_retired +# +0.50 ipc",
        r" +[\d,]+ +l1d_cache_refill +# +5.00% l1d_miss_ratio.*",
        r" +[\d.]+ seconds time elapsed",
    ):
        assert re.search(f"^{line}$", done.stderr, re.M), line


def test_an_estimate_shows_its_coverage(tmp_path):
    with Daemon(tmp_path, scenarios.host()) as daemon:
        text = ctl(daemon, "stat", "-d", 1, "--duration", 0.5).stderr
    assert 20 < float(re.search(r"l1d_cache_refill .*\(([\d.]+)%\)", text)[1]) < 80
    assert "%" not in re.search("inst_retired .*", text)[0]


@pytest.mark.parametrize("domain", ["2", "db", "00112233-4455-6677-8899-AABBCCDDEEFF"])
def test_a_domain_by_id_name_or_uuid(daemon, domain):
    report = json.loads(ctl(daemon, "stat", "--json", "-d", domain, "true").stdout)
    assert [each["name"] for each in report["domains"]] == ["db"]


def test_all_domains_their_vcpus_or_the_cpus(daemon):
    def owners(*options):
        rows = read_csv(ctl(daemon, "stat", "--csv", *options, "true").stdout)
        return [(r["name"], r["vcpu"], r["cpu"]) for r in rows if r["quantity"] == "cpu_seconds"]

    assert owners() == [(name, "", "") for name in ("web", "db", "asleep")]
    assert owners("-d", "web", "--vcpus") == [("web", vcpu, "") for vcpu in ("", "0", "1")]
    assert owners("--cpus") == [("", "", cpu) for cpu in "0123"]


def test_events_by_alias_code_and_mode(daemon):
    events = "Instructions,r11,cycles:h,branches,cycles:u,bus-cycles"
    done = ctl(daemon, "stat", "--csv", "-d", "web", "-e", events, "--duration", 0.2)
    rows = read_csv(done.stdout)
    assert [(row["quantity"], row["status"]) for row in rows if row["status"]] == [
        ("Instructions", "exact"),
        ("r11", "exact"),
        ("cycles:h", "exact"),
        ("branches", "not counted"),
        ("cycles:u", "not counted"),
        ("bus-cycles", "not supported"),
    ]
    counts = values(rows)
    assert int(counts["Instructions"]) / int(counts["r11"]) == pytest.approx(1.5, rel=1e-3)
    assert int(counts["r11"]) / int(counts["cycles:h"]) == pytest.approx(200, rel=1e-3)
    assert counts["branches"] == "" and "l1d_mpki" not in counts
    assert "add br_retired to `pinned`" in done.stderr
    assert "add cpu_cycles:u and cpu_cycles:k" in done.stderr


def test_halves_and_the_users_own_names(tmp_path):
    config = {"pinned": ["inst_retired:u", "inst_retired:k", {"name": "mine", "code": 0x21}]}
    with Daemon(tmp_path, scenarios.host(), config | {"groups": []}) as daemon:
        options = "--csv", "-d", 1, "--duration", 0.1, "-e", "instructions,mine,branches"
        counts = values(read_csv(ctl(daemon, "stat", *options).stdout))
        assert "* mine " in ctl(daemon, "list").stdout
    assert int(counts["instructions:u"]) / int(counts["instructions:k"]) == pytest.approx(3, 1e-3)
    assert counts["mine"] == counts["branches"] != ""


def test_a_metric_written_with_aliases_goes_with_its_event(tmp_path):
    mine = {"name": "mine", "formula": "cache-misses / instructions"}
    with Daemon(tmp_path, scenarios.host(), {"groups": ["l1d"], "metrics": [mine]}) as daemon:
        options = "stat", "--csv", "-d", "db", "--duration", 0.1, "-e"
        counts = values(read_csv(ctl(daemon, *options, "cache-misses").stdout))
        assert float(counts["mine"]) == pytest.approx(float(counts["l1d_mpki"]) / 1000, 1e-4)
        assert "mine" not in values(read_csv(ctl(daemon, *options, "instructions").stdout))


def test_the_limit_on_events(daemon):
    done = ctl(daemon, "stat", "-d", 1, "-e", ",".join(["cycles"] * MAX_EVENTS), "true")
    assert done.stderr.count(" cycles ") == MAX_EVENTS
    ctl(daemon, "stat", "-e", ",".join(["cycles"] * (MAX_EVENTS + 1)), "true", status=2)


def test_intervals_leave_no_gap(daemon):
    options = "--csv", "-d", "db", "-I", 100, "--duration", 1.5, "-e", "cycles"
    rows = read_csv(ctl(daemon, "stat", *options).stdout)
    times = [float(row["value"]) for row in rows if row["quantity"] == "cpu_seconds"]
    assert len(times) > 1
    assert sum(times) == pytest.approx(float(rows[-1]["seconds"]), abs=0.005)


@pytest.mark.parametrize(
    "command, status",
    [(["sh", "-c", "exit 7"], 7), (["sh", "-c", "kill $$"], 143), (["/absent"], 127), (["/"], 126)],
)
def test_the_commands_status_is_passed_on(daemon, command, status):
    done = ctl(daemon, "stat", "--", *command, status=status)
    assert ("seconds time elapsed" in done.stderr) == (command[0] == "sh")


def test_the_command_keeps_its_output_and_gets_no_connection(tmp_path, daemon):
    script = "ls -l /proc/$$/fd/; cat /proc/net/tcp"
    done = ctl(daemon, "stat", "-o", tmp_path / "report", "sh", "-c", script)
    assert done.stderr == "" and "seconds time elapsed" in (tmp_path / "report").read_text()
    tcp = {line.split()[9] for line in done.stdout.splitlines() if re.match(r" *\d+: ", line)}
    assert tcp and not tcp & set(re.findall(r"socket:\[(\d+)\]", done.stdout))
    assert str(tmp_path / "report") not in done.stdout


def test_a_duration_ends_the_command(daemon):
    assert "elapsed" in ctl(daemon, "stat", "--duration", 0.1, "sleep", 600).stderr
    tidy = "trap 'kill $!; sleep 0.3; exit 7' TERM; sleep 600 & wait"
    ctl(daemon, "stat", "--duration", 0.5, "sh", "-c", tidy, status=7)


def test_ctrl_c_reports(tmp_path, daemon):
    with Terminal(tmp_path, daemon, "stat", "-d", "db", "-e", "cycles") as terminal:
        terminal.wait("Ctrl-C stops")
        terminal.press("C-c")
        terminal.wait("seconds time elapsed", "exit 0")


def test_ctrl_c_reaches_the_command_once(tmp_path, daemon):
    program = """
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print("ready", flush=True)
signal.sigwait([signal.SIGINT])
raise SystemExit(6 if signal.sigtimedwait([signal.SIGINT], 0.5) else 5)
"""
    with Terminal(tmp_path, daemon, "stat", "-d", 2, sys.executable, "-c", program) as terminal:
        terminal.wait("ready")
        terminal.press("C-c")
        terminal.wait("seconds time elapsed", "exit 5")


@pytest.mark.parametrize("number, status", [(signal.SIGINT, -signal.SIGINT), (signal.SIGTERM, 143)])
def test_a_signal_is_passed_to_the_command(daemon, number, status):
    def default_action():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with spawn(daemon, "stat", "sh", "-c", "echo; exec sleep 600", preexec_fn=default_action) as p:
        p.stdout.readline()
        p.send_signal(number)
        assert "seconds time elapsed" in p.communicate(timeout=DEADLINE_S)[1]
        assert p.returncode == status


def test_a_domain_that_comes_and_goes_is_partial(tmp_path):
    guest = {"name": "brief", "lifetime": "400ms", "rates": scenarios.rates()}
    scenario = scenarios.host(timeline=[{"every": "500ms", "create": guest}])
    with Daemon(tmp_path, scenario, scenarios.FAST) as daemon:
        options = "-e", "cycles", "sh", "-c", "echo; read line"
        with spawn(daemon, "stat", *options, stdin=-1) as process:
            process.stdout.readline()
            seen = set()

            def look():
                now = daemon.metrics().label_values("xenpmu_domain_info", "domain")
                seen.update(now)
                return len(seen - now) > 1

            wait_for(look)
            text = process.communicate("\n", DEADLINE_S)[1]
    assert re.search(r"'brief-\d+' \(partial: destroyed meanwhile\)", text)
    assert "'web':" in text


def test_a_missing_domain_is_an_error_but_does_not_hide_the_status(daemon):
    assert 'the name "wbe"' in ctl(daemon, "stat", "-d", "wbe", status=1).stderr
    assert "never seen" in ctl(daemon, "stat", "-d", "x", "-I", 100, "sleep", 0.3, status=1).stderr
    ctl(daemon, "stat", "-d", "x", "sh", "-c", "exit 9", status=9)


def test_a_restart_fails_the_measurement_and_spares_the_command(tmp_path):
    with Daemon(tmp_path, scenarios.host()) as daemon:
        command = "sh", "-c", "echo; read line; echo survived"
        with spawn(daemon, "stat", "-I", 100, "-o", "/dev/null", *command, stdin=-1) as process:
            process.stdout.readline()
            daemon.stop()
            assert process.stderr.readline().startswith("xenpmuctl: ")
            assert process.communicate("\n", DEADLINE_S)[0] == "survived\n"
            assert process.returncode == 1


def test_no_measurement_is_left_open(daemon):
    ctl(daemon, "stat", "true")
    ctl(daemon, "stat", "/absent", status=127)
    assert "cannot write" in ctl(daemon, "stat", "-o", "/dev/full", "true", status=1).stderr
    ids = [daemon.json("/api/v1/measurements", "POST", 201)["id"] for _ in range(MAX_MEASUREMENTS)]
    assert "are open already" in ctl(daemon, "stat", "true", status=1).stderr
    for each in ids:
        daemon.request(f"/api/v1/measurements/{each}", "DELETE")
