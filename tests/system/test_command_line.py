# SPDX-License-Identifier: MIT
"""xenpmud's options, --check, and the ways in which a start fails."""

import re

import pytest

from support.daemon import ROOT, Daemon, as_file, free_port, run_xenpmud
from support.scenarios import host


def assert_fails_with_one_line(done, cause, status=1):
    assert (done.returncode, done.stdout) == (status, "")
    assert done.stderr.count("\n") == 1 and cause in done.stderr, done.stderr


def test_help_and_version():
    assert "Examples:" in run_xenpmud("--help").stdout
    assert re.fullmatch(r"xenpmud \d+\.\d+\.\d+\n", run_xenpmud("--version").stdout)


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["--frobnicate"], '"--frobnicate"'),
        (["--config"], "--config needs a value"),
        (["-c", "a", "-c", "b"], "given twice"),
        (["xenpmud.yaml"], 'unexpected argument "xenpmud.yaml"'),
        (["--listen", "19736"], "HOST:PORT"),
        ([f"--listen=:{port}" for port in range(2001, 2010)], "limited to 8"),
    ],
)
def test_a_bad_command_line(arguments, cause):
    assert_fails_with_one_line(run_xenpmud(*arguments), cause, status=2)


def test_check_without_xen_plans_for_a_generic_core_and_says_so():
    done = run_xenpmud("--check", "--config", "/dev/null", "--listen", "[::1]:2001")
    assert (done.returncode, done.stderr) == (0, "")
    assert "generic core with six counters" in done.stdout
    assert "listen: ['[::1]:2001']" in done.stdout


def test_check_plans_for_the_simulated_cores():
    scenario = ROOT / "config/scenario-board.yaml"
    done = run_xenpmud("--check", "--config", "/dev/null", "--simulate", scenario)
    assert done.returncode == 0 and "cortex-a53" in done.stdout and "generic" not in done.stdout


def test_check_neither_binds_nor_claims(tmp_path):
    scenario = as_file(tmp_path / "s.yaml", host(faults=[{"call": "configure", "error": "EBUSY"}]))
    with Daemon(tmp_path, host()) as daemon:
        arguments = ["-c", "/dev/null", "-l", daemon.address, "--simulate", scenario]
        assert run_xenpmud("--check", *arguments).returncode == 0
        # The port fails first, and the message still mentions the counters.
        second = run_xenpmud(*arguments)
        assert_fails_with_one_line(second, f"{daemon.address}: Address already in use")
        assert "already running" in second.stderr
    assert_fails_with_one_line(run_xenpmud(*arguments), "")


@pytest.mark.parametrize("check", [[], ["--check"]])
def test_a_bad_or_missing_file(tmp_path, check):
    listen = ["--listen", f"127.0.0.1:{free_port()}", *check]
    bad = as_file(tmp_path / "bad.yaml", "\ninterval: soon\n")
    assert_fails_with_one_line(run_xenpmud("-c", bad, *listen), "bad.yaml:2:11:")
    assert_fails_with_one_line(run_xenpmud("-c", tmp_path / "none.yaml", *listen), "none.yaml")
    done = run_xenpmud("-c", "/dev/null", "--simulate", tmp_path / "none.yaml", *listen)
    assert_fails_with_one_line(done, "none.yaml")


def test_no_xen_is_an_error_and_never_a_simulation():
    done = run_xenpmud("--config", "/dev/null", "--listen", f"127.0.0.1:{free_port()}")
    assert_fails_with_one_line(done, "Xen")
