# SPDX-License-Identifier: MIT
"""The lab itself: every other test on real Xen relies on it to report failure."""

import pytest

from support.lab import run_lab

STOCK = ("--stock", "--clean")


def test_output_status_and_share_reach_the_host(tmp_path):
    script = """
        sleep 1000 &
        echo first >&2
        echo second >/dev/stderr
        echo kept >/share/file
        seq 30000
        exit 7
    """
    run = run_lab(tmp_path, script, *STOCK, status=7)
    assert run.output == "".join(f"{n}\n" for n in range(1, 30001))
    assert run.errors.endswith("first\nsecond\n")
    assert (run.share / "file").read_text() == "kept\n"
    assert "(XEN) Xen version 4.17" in run.console


@pytest.mark.parametrize(
    "options, message",
    [
        (("--xen", "4.18"), "choose 4.17 or 4.20"),
        (("--exact", "--smp", 2), "one CPU only"),
        (("--forward", "80"), "two ports"),
    ],
)
def test_bad_options_are_refused(tmp_path, options, message):
    assert message in run_lab(tmp_path, "true", *options, status=125).errors


def test_a_dom0_panic_fails_the_run(tmp_path):
    run = run_lab(tmp_path, "echo c >/proc/sysrq-trigger", *STOCK, status=125)
    assert "Kernel panic" in run.errors


@pytest.mark.long
def test_a_xen_panic_fails_the_run(tmp_path):
    run = run_lab(tmp_path, "true", *STOCK, "--xen-args", "dom0_mem=64G", status=125)
    assert "Xen panicked" in run.errors
    assert "Panic on CPU 0" in run.errors


@pytest.mark.long
def test_a_hang_fails_the_run(tmp_path):
    run = run_lab(tmp_path, "sleep 1000", *STOCK, "--timeout", 10, status=124)
    assert "still running after 10 s" in run.errors


@pytest.mark.long
@pytest.mark.parametrize("release", ["4.17", "4.20"])
def test_guests_get_their_parameters_and_report_back(tmp_path, release):
    script = """
        guest ticks gaps 100000 0xfedcba9876543210
        guest-wait ticks
        guest-register ticks x5
        echo 'jq -nM 6*7; perf --version >/dev/null && exit 4' >/tmp/script
        guest linux linux /tmp/script jq
        guest-wait linux
    """
    run = run_lab(tmp_path, script, *STOCK, "--exact", "--xen", release, status=4)
    assert run.output == f"{0xFEDCBA9876543210}\n42\n"


@pytest.mark.long
@pytest.mark.parametrize("release", ["4.17", "4.20"])
def test_packages_install_and_leave_no_trace(tmp_path, release):
    script = r"""
        test ! -e /etc/probe
        mkdir -p /tmp/probe/DEBIAN && cd /tmp/probe/DEBIAN
        printf '%s\n' 'Package: probe' 'Version: 1' 'Architecture: arm64' 'Maintainer: none' \
            'Depends: libc6, adduser, systemd' 'Description: probe' >control
        printf '%s\n' '#!/bin/sh -e' 'adduser --system probe' 'id -un probe >/etc/probe' >postinst
        chmod +x postinst
        dpkg-deb -b /tmp/probe >&2
        dpkg -i /tmp/probe.deb >&2
        cat /etc/probe /proc/1/comm
    """
    for _ in range(2):
        run = run_lab(tmp_path, script, *STOCK, "--systemd", "--xen", release)
        assert run.output == "probe\nsystemd\n"


@pytest.mark.long
def test_dom0less_guests_start_in_order(tmp_path):
    script = """
        until xenctx 2 0 | grep -i 'x5: *0*1234'; do sleep 0.1; done
        xenctx 1 0 | grep -i 'x5: *0*abcd'
    """
    guests = ("--dom0less", "gaps,1,0xabcd", "--dom0less", "gaps,1,0x1234,vpl011")
    run_lab(tmp_path, script, *STOCK, "--no-xenstored", "--timeout", 120, *guests)
