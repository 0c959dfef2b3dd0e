# SPDX-License-Identifier: MIT
"""Runs the project's builds as a user would."""

import os
import subprocess
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
RELEASES = ["4.17", "4.20"]


def run(*command, cwd=PROJECT):
    """Returns the output of a command that must succeed, outside the make that runs the tests."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout[-4000:]}{done.stderr[-4000:]}"
    return done.stdout
