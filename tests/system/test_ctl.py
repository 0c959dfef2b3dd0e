# SPDX-License-Identifier: MIT
"""xenpmuctl: reaching the daemon, bad command lines, list, doctor, the man page and completion."""

import re
import subprocess

import pytest

from support import scenarios
from support.credentials import CLIENT, SERVER, Certificate, bcrypt, client_context, login
from support.ctl import XENPMUCTL, Terminal, ctl
from support.daemon import ROOT, Daemon, free_port

COMMANDS = ["top", "stat", "list", "doctor", "record", "report"]


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    config = scenarios.FAST | {"groups": ["l1d"]}
    with Daemon(tmp_path_factory.mktemp("ctl"), scenarios.host(), config) as daemon:
        yield daemon


def test_a_proxy_does_not_capture_the_local_daemon(daemon):
    proxy = f"http://127.0.0.1:{free_port()}"
    for url in daemon.address, f"localhost:{daemon.port}", f"{daemon.url}/":
        ctl(None, "list", "--url", url, http_proxy=proxy, ALL_PROXY=proxy, no_proxy="", NO_PROXY="")


def test_tls_with_a_client_certificate_and_a_password(tmp_path):
    authority = Certificate(tmp_path, "ca")
    server = Certificate(tmp_path, "server", authority, SERVER)
    client = Certificate(tmp_path, "client", authority, CLIENT)
    config = {
        "tls_server_config": server.server_config
        | {
            "client_auth_type": "RequireAndVerifyClientCert",
            "client_ca_file": str(authority.cert_file),
        },
        "basic_auth_users": {"me": bcrypt("se:cret")},
    }
    (tmp_path / "right").write_bytes(b"\xef\xbb\xbfse:cret\r\n\r\n")
    (tmp_path / "wrong").write_text("secret\n")
    trust = "--ca-file", authority.cert_file
    identity = *trust, "--cert-file", client.cert_file, "--key-file", client.key_file
    user = *identity, "--user", "me"
    access = {"tls": client_context(authority, client), "headers": login("me", "se:cret")}

    with Daemon(tmp_path, scenarios.host(), config, **access) as daemon:
        assert (
            "inst_retired"
            in ctl(daemon, "list", *user, "--password-file", tmp_path / "right").stdout
        )
        for options, message in (
            ((), "--ca-file"),
            (("--ca-file", Certificate(tmp_path, "other").cert_file), "--ca-file"),
            (trust, "--cert-file"),
            (identity, "needs a login"),
            ((*user, "--password-file", tmp_path / "wrong"), "refused the user or the password"),
            (("--url", daemon.address), "https://"),
        ):
            assert message in ctl(daemon, "list", *options, status=1).stderr
        with Terminal(tmp_path, daemon, "list", *user, "ipc") as terminal:
            terminal.wait("Password:")
            terminal.press("se:cret", "Enter")
            terminal.wait("* ipc", "exit 0", absent=["se:cret"])


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("list --url http://me:hidden@127.0.0.1:1", "--password-file"),
        ("list --user me:hidden", "--password-file"),
        ("list --user me", "--password-file"),
        ("list --url ftp://127.0.0.1:1", "--url takes"),
        ("list --ca-file /dev/null", "https://"),
        ("top -i 0", "-i takes"),
        ("top -d soon", "-d takes"),
        ("top -d", "needs a value"),
        ("top -d 1e30", "to a year"),
        ("top web", "unexpected argument"),
        ("top --csv --json", "one of"),
        ("top --sort icp", 'did you mean "ipc"'),
        ("top --filter " + "x" * 1025, "1024 bytes"),
        ("stat -I 99", "from 100ms"),
        ("stat -e instrucions", 'did you mean "instructions"'),
        ("stat -e cycles:x", "unknown mode"),
        ("stat -e cycles,", "missing"),
        ("stat --cpus -d 1", "cannot go with"),
        ("doctor --wrong", "unknown option"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_command_line(daemon, arguments, message):
    done = ctl(daemon, *arguments.split(), status=2)
    assert message in done.stderr and "hidden" not in done.stderr and done.stdout == ""


@pytest.mark.parametrize("command", ["top", "stat", "list"])
def test_no_daemon(command):
    done = ctl(None, command, "--url", f"127.0.0.1:{free_port()}", status=1)
    assert "cannot reach xenpmud" in done.stderr and "refused" in done.stderr


def test_list_marks_what_is_counted(daemon):
    done = ctl(daemon, "list")
    assert "simulated" in done.stderr
    for line in r"\* l1d_cache +\S.*\[0x04\]", "  br_retired ", r"\* l1d ", "  branch ", r"\* ipc ":
        assert re.search(f"^{line}", done.stdout, re.M), line
    assert "l1i_cache" not in done.stdout
    assert "l1d" not in ctl(daemon, "list", "BRANCH").stdout
    ctl(daemon, "list", "no such thing", status=1)


def test_list_without_a_pmu(tmp_path):
    with Daemon(tmp_path, scenarios.host(status="no_driver")) as daemon:
        assert "no PMU driver" in ctl(daemon, "list", status=1).stderr


def doctor(daemon, *options, status):
    text = ctl(daemon, "doctor", *options, status=status).stdout
    assert "PASSED" not in text
    return " ".join(text.split())


def test_doctor_does_not_pass_a_simulation(daemon):
    text = doctor(daemon, status=3)
    assert "Xen not checked" in text and "daemon ok" in text and "counts not checked" in text


def test_doctor_finds_a_bad_configuration(tmp_path):
    with Daemon(tmp_path, scenarios.host()) as daemon:
        assert not daemon.reload("intervall: 1s")
        assert re.search("link is: configuration.*intervall", doctor(daemon, status=1))
        assert daemon.reload("")
        (tmp_path / "bad.yaml").write_text("window: long")
        assert "bad.yaml:1:9" in doctor(daemon, "--config", tmp_path / "bad.yaml", status=1)


def test_doctor_finds_a_daemon_that_cannot_collect(tmp_path):
    scenario = scenarios.host(faults=[{"call": "read", "error": "EIO", "from": "1s"}])
    with Daemon(tmp_path, scenario, scenarios.FAST) as daemon:
        daemon.wait_for_metrics(lambda metrics: metrics.value("xenpmu_up") == 0)
        assert "daemon BROKEN it cannot collect" in doctor(daemon, status=1)


def complete(*words):
    script = """source "$1"; COMP_WORDS=("${@:2}"); COMP_CWORD=$(($# - 2))
                _xenpmuctl 2>/dev/null; printf '%s\\n' "${COMPREPLY[@]}" """
    file = ROOT / "completion/xenpmuctl"
    arguments = ["bash", "-c", script, "bash", file, XENPMUCTL, *words]
    return set(subprocess.check_output(arguments, text=True).split())


@pytest.mark.parametrize("command", COMMANDS)
def test_the_man_page_and_completion_have_every_option(command):
    usage = ctl(None, command, "--help").stdout
    options = set(re.findall(r"--[a-z-]+", "".join(re.findall(r"^ +-.*?(?:  |$)", usage, re.M))))
    page = (ROOT / "man/xenpmuctl.1").read_text().replace("\\-", "-")
    own, shared = (
        re.search(rf"^\.SS {title}\n(.*?)^\.S[SH]", page, re.M | re.S)[1]
        for title in (command, "Reaching the daemon")
    )
    assert "Examples:" in usage and len(options) > 3
    assert options <= set(re.findall(r"--[a-z-]+", own + shared))
    assert complete(command, "--") == options | {"--help"}


def test_completion_of_commands_events_and_domains(daemon):
    assert complete("") == {*COMMANDS, "help"}
    assert complete("stat", "--url", daemon.url, "-e", "cycles,inst") == {"cycles,inst_retired"}
    assert complete("stat", "--url", daemon.url, "--domain", "") == {"web", "db", "asleep"}
