# SPDX-License-Identifier: MIT
"""`make install` puts working programs where it is told, and keeps the operator's configuration."""

import os
import re

import pytest

from support.packaging import PROJECT, run

PREFIX = "opt/pmu"


def install(folder, *settings, wrapper=()):
    """Returns the staged root. Unoptimised code is the quickest to build."""
    root = folder / "staged root"
    make = ["make", f"-j{os.cpu_count()}", f"BUILD={folder}/build", "CFLAGS=-O0"]
    run(*wrapper, *make, "install", f"DESTDIR={root}", f"PREFIX=/{PREFIX}", *settings)
    return root


@pytest.fixture(scope="module")
def without_systemd(tmp_path_factory):
    """Installs as on a machine that has no libsystemd."""
    folder = tmp_path_factory.mktemp("install")
    pkg_config = folder / "pkg-config"
    pkg_config.write_text('#!/bin/sh\ncase $* in *systemd*) exit 1 ;; esac\nexec pkg-config "$@"\n')
    pkg_config.chmod(0o755)
    return lambda: install(folder, "SYSTEMD=0", f"PKG_CONFIG={pkg_config}")


def test_install_without_systemd(without_systemd):
    root = without_systemd()
    prefix = root / PREFIX
    assert sorted(path.name for path in root.iterdir()) == ["etc", "opt"]
    assert sorted(path.name for path in prefix.iterdir()) == ["bin", "sbin", "share"]
    assert "libsystemd" not in run("readelf", "--dynamic", prefix / "sbin/xenpmud")
    assert (prefix / "share/man/man5/xenpmud.yaml.5").exists()
    run(prefix / "sbin/xenpmud", "--check", "--config", root / "etc/xenpmud/xenpmud.yaml")
    run(prefix / "bin/xenpmuctl", "--help")


def test_install_keeps_an_existing_configuration(without_systemd):
    config = without_systemd() / "etc/xenpmud/xenpmud.yaml"
    assert config.read_text() == (PROJECT / "config/xenpmud.yaml").read_text()
    config.write_text("interval: 5s\n")
    without_systemd()
    assert config.read_text() == "interval: 5s\n"


def test_manual_pages_cover_the_options_and_keys(without_systemd):
    prefix = without_systemd() / PREFIX
    options = set(re.findall(r"--[a-z]+", run(prefix / "sbin/xenpmud", "--help")))
    page = (prefix / "share/man/man8/xenpmud.8").read_text().replace("\\-", "-")
    assert options == set(re.findall(r"--[a-z]+", page))

    keys = set(re.findall(r"^#(\w+):", (PROJECT / "config/xenpmud.yaml").read_text(), re.M))
    page = (prefix / "share/man/man5/xenpmud.yaml.5").read_text()
    assert keys and keys <= set(page.split())


@pytest.mark.long
def test_cross_install(tmp_path):
    """Where no emulator is registered with binfmt_misc, this shows that no arm64 code runs."""
    prefix = install(tmp_path, wrapper=["lab/cross", "4.17"]) / PREFIX
    for program in ("sbin/xenpmud", "bin/xenpmuctl"):
        assert "AArch64" in run("readelf", "--file-header", prefix / program)
    unit = (prefix / "lib/systemd/system/xenpmud.service").read_text()
    assert f"ExecStart=/{PREFIX}/sbin/xenpmud" in unit
    assert "/usr/sbin/xenpmud" not in unit
