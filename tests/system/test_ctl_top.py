# SPDX-License-Identifier: MIT
"""xenpmuctl top, in a terminal and for scripts."""

import json
import re
import signal
import subprocess
import unicodedata

import pytest

from support import scenarios
from support.ctl import AWKWARD_NAMES, Terminal, ctl, read_csv, spawn
from support.daemon import DEADLINE_S, ROOT, XENPMUD, Daemon, wait_for

COLOUR = re.compile(r"\x1b\[(\d+;)*[34][0-8]")
VIEWS = [(), ("--cpus",), ("--domain", "db")]
METRIC = {"name": "mine", "formula": "3 * inst_retired / cpu_cycles", "help": "Thrice the IPC."}


def top(folder, daemon, *arguments, **options):
    return Terminal(folder, daemon, "top", "-d", 0.2, *arguments, **options)


def table(lines):
    """The rows below the headings, each by heading."""
    start = next(i for i, line in enumerate(lines) if "CPU%" in line)
    headings = re.sub("[▲▼]", " ", lines[start]).split()
    rows = [line.split() for line in lines[start + 1 :] if re.match(r" *(\d+|all) ", line)]
    return [dict(zip(headings, row, strict=True)) for row in rows]


def wait_for_names(terminal, names):
    def shown():
        lines = terminal.wait("NAME")
        return [line.split()[1] for line in lines if re.match(r" *\d+ \S", line)]

    wait_for(lambda: shown() == names, names)


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    config = scenarios.FAST | {"metrics": [METRIC]}
    with Daemon(tmp_path_factory.mktemp("top"), scenarios.host(), config) as daemon:
        daemon.wait_for_metrics(lambda m: m.value("xenpmu_collections_total") > 30)
        yield daemon


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    domains = [{"name_hex": n.encode().hex(), "rates": scenarios.rates()} for n in AWKWARD_NAMES]
    with Daemon(tmp_path_factory.mktemp("names"), {"domains": domains}, scenarios.FAST) as daemon:
        daemon.wait_for_value("xenpmu_domain_ipc", domid=1)
        yield daemon


def test_80_columns_show_the_scenarios_figures(tmp_path, daemon):
    with top(tmp_path, daemon) as terminal:
        web, db, asleep = table(terminal.wait("SIMULATED", "asleep", "q Quit"))
        assert [web[key] for key in ("NAME", "IPC", "L1D%", "BR%")] == ["web", "1.50", "5.0", "1.0"]
        assert float(web["CPU%"]) == pytest.approx(200, abs=1)
        assert float(db["MEM/s"].removesuffix("M")) == pytest.approx(64, rel=0.02)
        assert 0 < int(web["COV%"]) < 100
        assert (asleep["IPC"], asleep["STATE"]) == ("-", "paused")
        assert COLOUR.search(terminal.text("-e"))
        terminal.press("q")
        terminal.wait("exit 0")


def test_sort_and_filter(tmp_path, daemon):
    with top(tmp_path, daemon, "--sort", "ipc") as terminal:
        wait_for_names(terminal, ["web", "db", "asleep"])
        terminal.press("r")  # what is absent stays last
        wait_for_names(terminal, ["db", "web", "asleep"])
        terminal.press("/", "E", "x", "BSpace", "Enter")
        wait_for_names(terminal, ["web", "asleep"])
        terminal.press("Escape")
        wait_for_names(terminal, ["db", "web", "asleep"])
        terminal.press("C-c")
        terminal.wait("exit 0")


def test_a_hidden_column_comes_into_view_when_sorted_by(tmp_path, daemon):
    with top(tmp_path, daemon, "--sort", "l1d_miss_ratio", size=(50, 24)) as terminal:
        terminal.wait("L1D%", absent=["BR%"])
        terminal.press("Right", "Right")
        wait_for(lambda: table(terminal.wait("BR%▼"))[0]["BR%"] == "1.0")


def test_open_a_domain_the_cpus_and_the_help(tmp_path, daemon):
    with top(tmp_path, daemon, size=(80, 40)) as terminal:
        terminal.wait("asleep")
        terminal.press("Enter")
        lines = terminal.wait("Domain 1 web", "Thrice the IPC.")
        assert [row["VCPU"] for row in table(lines)] == ["all", "0", "1"]
        assert re.search(r"cpu_cycles +hypervisor +20.0M .* exact", "\n".join(lines))
        terminal.press("c")
        assert [row["CPU"] for row in table(terminal.wait("normal"))] == ["0", "1", "2", "3"]
        terminal.press("?")
        terminal.wait("Reverse the order", "Instructions retired per cycle")


def test_any_size_of_terminal(tmp_path, daemon):
    with top(tmp_path, daemon, NO_COLOR=1) as terminal:
        terminal.wait("asleep", absent=["L1D/Ki"])
        assert not COLOUR.search(terminal.text("-e"))
        for size in (1, 1), (5, 3), (20, 7):
            terminal.resize(*size)
            terminal.press("Down", "Right", "Left")
            terminal.wait(absent=["Reverse"])
        terminal.resize(200, 30)
        wait_for(lambda: table(terminal.wait("L1D/Ki", "asleep"))[0]["mine"] == "4.50")


def test_scrolling_through_300_domains(tmp_path):
    scenario = {"cpus": 2, "domains": [{"name": "g", "copies": 300, "state": "paused"}]}
    with Daemon(tmp_path, scenario) as daemon, top(tmp_path, daemon, "-s", "name") as terminal:
        wait_for_names(terminal, [f"g-{n}" for n in range(1, 19)])
        terminal.press("End")
        terminal.wait("283-300 of 300", "g-300")
        terminal.press("PPage", "Enter")
        terminal.wait("Domain 282 g-282")


def test_a_daemon_that_hangs_stops_and_returns_with_other_events(tmp_path):
    with Daemon(tmp_path, scenarios.host(), scenarios.FAST) as d, top(tmp_path, d) as terminal:
        terminal.wait("asleep", "L1D%", absent=["stale"])
        d.process.send_signal(signal.SIGSTOP)
        terminal.wait("stale: xenpmud last collected", "asleep")
        assert read_csv(ctl(d, "top", "--csv", "-i", 1).stdout)[0]["stale"] == "true"
        d.stop()
        terminal.wait("the data is stale", "cannot reach", "asleep")
        d.config_path.write_text("{interval: 50ms, groups: []}")
        d.start()
        terminal.wait("exact", absent=["stale", "L1D%"])


def test_no_pmu_is_said_and_its_columns_go(tmp_path):
    scenario = scenarios.host(status="no_driver")
    with Daemon(tmp_path, scenario) as daemon, top(tmp_path, daemon) as terminal:
        terminal.wait("no PMU counts: this Xen has no PMU driver", "asleep", absent=["IPC"])
        terminal.wait("% of 400%")
        assert "no PMU driver" in ctl(daemon, "top", "--json", "-i", 1).stderr


def columns_of(text):
    wide = sum(unicodedata.east_asian_width(c) == "W" for c in text)
    return len(text) + wide - sum(unicodedata.combining(c) > 0 for c in text)


@pytest.mark.parametrize("columns", [40, 140])
@pytest.mark.parametrize("variables", [{}, {"LC_ALL": "C", "TERM": "vt100"}], ids=["utf8", "vt100"])
def test_names_stay_text_and_keep_the_columns(tmp_path, awkward, variables, columns):
    with top(tmp_path, awkward, size=(columns, 24), **variables) as terminal:
        lines = terminal.wait("=1+1", "Quit")
        ends = [columns_of(line[: line.index("1.50")]) for line in lines if "1.50" in line]
        assert len(ends) == len(AWKWARD_NAMES) and len(set(ends)) == 1
        assert "".join(lines).isascii() == bool(variables)
        assert terminal.tmux("display", "-p", "#{pane_title}") != "title\n"
        if columns > 40:
            japanese = r"\u65e5\u672c\u8a9e" if variables else "\u65e5\u672c\u8a9e"
            terminal.wait(r"\x1b[2J\x1b]0;title\x07", "<b>%s%n</b>", japanese)


def test_names_stay_text_for_scripts(awkward):
    text, sheet, document = (
        ctl(awkward, "top", form, "-i", 1, "-s", "id").stdout for form in ("-b", "--csv", "--json")
    )
    assert all(c.isprintable() or c == "\n" for c in text + sheet + document)
    assert [domain["name"] for domain in json.loads(document)["domains"]] == AWKWARD_NAMES
    names = [row["name"] for row in read_csv(sheet)]
    assert names[1:4] == ["'=1+1", r"""'-a,"b"\x0d\x0ac""", r"\x09@x"]


@pytest.mark.parametrize("index", [0, 2, 5, 8])
def test_any_name_selects_its_domain(awkward, index):
    name = AWKWARD_NAMES[index]
    assert f"Domain {index + 1} " in ctl(awkward, "top", "-i", 1, "--domain", name).stdout
    done = ctl(awkward, "stat", "--domain", name, "true")
    assert f"for domain {index + 1} " in done.stderr and "\x1b" not in done.stderr


def test_batch_mode_repeats(tmp_path, daemon):
    assert ctl(daemon, "top", "-b", "-d", 0, "-i", 3).stdout.count("NAME") == 3
    rows = read_csv(ctl(daemon, "top", "--csv", "-d", 0.3, "-i", 2, "--filter", "DB").stdout)
    assert [(row["name"], row["source"]) for row in rows] == [("db", "simulator")] * 2
    assert float(rows[0]["ipc"]) == pytest.approx(0.5)
    with top(tmp_path, daemon, "-i", 2) as terminal:
        terminal.wait("exit 0")


def test_no_metric_can_take_the_name_of_a_column(daemon):
    sheets = (ctl(daemon, "top", "--csv", "-i", 1, *view).stdout for view in VIEWS)
    columns = {name for sheet in sheets for name in read_csv(sheet)[0]} - {METRIC["name"]}
    assert columns > {"domid", "cpu", "vcpu"}
    for name in columns:
        config = json.dumps({"metrics": [METRIC | {"name": name}]})
        command = [XENPMUD, "--check", "--config", "/dev/stdin"]
        done = subprocess.run(command, input=config, capture_output=True, text=True)
        assert "built-in metric or column" in done.stderr, name


def test_batch_mode_ends_quietly_at_a_signal_or_a_closed_pipe(daemon):
    for end in (lambda p: p.send_signal(signal.SIGINT)), (lambda p: p.stdout.close()):
        with spawn(daemon, "top", "-b", "-d", 0.05) as process:
            process.stdout.readline()
            end(process)
            assert process.wait(DEADLINE_S) == 0 and process.stderr.read() == ""


def test_mixed_cores_are_never_combined(tmp_path):
    scenario = {
        "cores": [{"midr": 0x410FD034, "cpus": 1}, {"midr": 0x410FD083, "cpus": 1}],
        "domains": [{"name": "both", "vcpus": 2, "cpu": 0, "rates": scenarios.rates()}],
    }
    with Daemon(tmp_path, scenario, scenarios.FAST) as daemon:
        daemon.wait_for_value("xenpmu_domain_ipc", core="cortex-a72")
        assert re.search(r"cortex-a\d\d\+", ctl(daemon, "top", "-i", 1).stdout)
        rows = read_csv(ctl(daemon, "top", "--csv", "-i", 1).stdout)
    assert {row["core"] for row in rows} == {"cortex-a53", "cortex-a72"}
    assert [(row["name"], bool(row["cpu_ratio"])) for row in rows] == [
        ("both", True),
        ("both", False),
    ]


def test_every_built_in_metric_has_a_heading_of_its_own(tmp_path):
    with Daemon(tmp_path, ROOT / "config/scenario-server.yaml") as daemon:
        headings = ctl(daemon, "top", "-i", 1).stdout.splitlines()[3]
    assert "TD-RET%" in headings and "_" not in headings


def test_a_terminal_that_cannot_be_drawn_on(tmp_path, daemon):
    with top(tmp_path, daemon, TERM="dumb") as terminal:
        terminal.wait("use -b", "exit 1")
