# SPDX-License-Identifier: MIT
"""Runs shell scripts in the lab's dom0, on real Xen."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

LAB_RUN = Path(__file__).resolve().parents[2] / "lab" / "run"
CONSOLE_TAIL_LINES = 40


@dataclass(frozen=True)
class LabRun:
    """A finished run. Unpacks as `output, share`."""

    output: str
    errors: str
    share: Path

    def __iter__(self):
        return iter((self.output, self.share))

    @property
    def console(self):
        log = self.share / "console.log"
        return log.read_text(errors="replace") if log.exists() else ""


def run_lab(tmp_path, script_text, *options, status=0):
    """Runs the script under `bash -e` with lab/run's options, and expects the given status.

    tmp_path/share is dom0's /share, and may be filled beforehand.
    """
    share = tmp_path / "share"
    done = subprocess.run(
        [LAB_RUN, "--share", share, *map(str, options), "-"],
        input=f"#!/bin/bash -e\n{script_text}\n",
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    run = LabRun(done.stdout, done.stderr, share)
    if done.returncode != status:
        tail = "\n".join(run.console.splitlines()[-CONSOLE_TAIL_LINES:])
        raise AssertionError(
            f"lab/run exited with {done.returncode}, not {status}\n"
            f"--- output\n{run.output}\n--- errors\n{run.errors}\n--- console\n{tail}"
        )
    return run
