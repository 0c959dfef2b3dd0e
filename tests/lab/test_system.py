# SPDX-License-Identifier: MIT
"""The daemon's system tests, unchanged, in dom0: the seccomp filter meets arm64's system calls."""

import shutil
import subprocess
import tarfile
from xml.etree import ElementTree

import pytest

from support.daemon import ROOT
from support.lab import run_lab

MODULES = ["access", "api", "measurements", "metrics", "reload", "service", "sockets"]
PACKAGES = ["pytest", "yaml", "cryptography", "jsonschema", "prometheus-client"]
INPUTS = ["pyproject.toml", "config", "docs", "tests/support", "tests/system"]

# These take the HTTP process nowhere new. The first three need promtool, the fourth starts no
# daemon, and the last has Python check the documents of 2,000 domains.
LEFT_OUT = [
    "test_families_have_their_labels_and_satisfy_promtool",
    "test_without_a_pmu_the_rest_is_served_with_the_reason",
    "test_any_name_stays_text",
    "test_the_unit_is_hardened",
    "test_the_examples_fit_the_description",
]

SCRIPT = f"""
tar -xmf packages.tar -C / --keep-directory-symlink --no-overwrite-dir
mkdir /project
tar -xf project.tar -C /project
cd /project
XENPMUD=$(command -v xenpmud) python3 -m pytest -v --junitxml /share/results.xml \\
    -k 'not ({" or ".join(LEFT_OUT)})' tests/system/test_{{{",".join(MODULES)}}}.py
"""


@pytest.mark.long
def test_the_system_tests_pass_on_arm64(tmp_path):
    share = tmp_path / "share"
    share.mkdir()
    fetch = [ROOT / "lab/steps/extra", "4.17", *(f"python3-{name}" for name in PACKAGES)]
    shutil.copy(subprocess.check_output(fetch, text=True).rstrip("\n"), share)
    with tarfile.open(share / "project.tar", "w") as project:
        for name in INPUTS:
            project.add(ROOT / name, name)

    # With --exact, dom0's clock follows its instructions, so a slow host misses no deadline.
    run_lab(tmp_path, SCRIPT, "--exact", "--timeout", 3600)

    cases = list(ElementTree.parse(share / "results.xml").iter("testcase"))
    assert {case.get("classname") for case in cases} == {f"tests.system.test_{m}" for m in MODULES}
    assert not [case.get("name") for case in cases if len(case)]
