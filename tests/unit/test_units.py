# SPDX-License-Identifier: MIT
"""Runs each cmocka program, as `make sanitized` built it."""

import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


@pytest.mark.parametrize("name", sorted(path.stem for path in HERE.glob("test_*.c")))
def test_unit(name):
    subprocess.run([ROOT / "build/sanitized/tests/unit" / name], cwd=ROOT, check=True, timeout=600)
