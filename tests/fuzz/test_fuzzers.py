# SPDX-License-Identifier: MIT
"""A short, seeded run of each libFuzzer target. FUZZ_SECONDS=600 makes it a long, random one.

fuzz_NAME.c starts from the files in seeds/NAME/, and uses NAME.dict, where these exist.
"""

import os
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


@pytest.mark.parametrize("name", sorted(path.stem[5:] for path in HERE.glob("fuzz_*.c")))
def test_fuzzer(name, tmp_path):
    seconds = os.environ.get("FUZZ_SECONDS")
    command = [ROOT / f"build/fuzz/tests/fuzz/fuzz_{name}", f"-artifact_prefix={tmp_path}/"]
    command += [f"-max_total_time={seconds}"] if seconds else ["-seed=1", "-runs=10000"]
    command += [f"-dict={path}" for path in HERE.glob(f"{name}.dict")]
    command += ["-timeout=20", tmp_path, *HERE.glob(f"seeds/{name}")]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stderr[-6000:]
