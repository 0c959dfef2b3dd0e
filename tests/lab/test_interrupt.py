# SPDX-License-Identifier: MIT
"""Device trees that give the PMU no interrupt, or another device's."""

import pytest

from support.lab import run_lab
from support.platforms import EVENTS, scrape

pytestmark = pytest.mark.long

TURNS = 1_000_000
CLOCK, CLOCK_SPI = 0x9010000, 2  # QEMU's PL031
CLOCK_DATA, CLOCK_MATCH, CLOCK_UNMASK = CLOCK, CLOCK + 0x4, CLOCK + 0x10
FIRST_SPI = 32

COUNT = f"""
    daemon-start 'interval: 100ms'
    guest a count {TURNS}
    guest-wait a
    scrape counted
"""

# The alarm's line stays high, as another core's PMU's would.
RAISE_ALARM = f"""
    busybox devmem {CLOCK_UNMASK} 32 1
    busybox devmem {CLOCK_MATCH} 32 $(($(busybox devmem {CLOCK_DATA}) + 1))
    sleep 3
"""


def assert_counts_but_cannot_sample(tmp_path, script, *changes):
    script += f"{COUNT}\nxenpmuctl record -o /tmp/profile -- true"
    options = [word for change in changes for word in ("--fdtput", change)]
    run = run_lab(tmp_path, script, "--exact", "--debug", *options, status=1)
    assert scrape(run, "counted").value(EVENTS, domain="a", event="inst_retired") == 2 * TURNS + 4
    assert "cannot sample" in run.errors and "interrupt" in run.errors
    return run


def test_without_an_interrupt(tmp_path):
    assert_counts_but_cannot_sample(tmp_path, "", "-d /pmu interrupts")


def test_an_spi_that_never_falls_is_disabled(tmp_path):
    run = assert_counts_but_cannot_sample(
        tmp_path,
        f"xenpmuctl record -o /tmp/profile -- sh -c '{RAISE_ALARM}'\nxl dmesg >dmesg",
        f"-t i /pmu interrupts 0 {CLOCK_SPI} 4",
        f"-d /pl031@{CLOCK:x} interrupts",
        f"-t s /pl031@{CLOCK:x} compatible none",
    )
    complaint = f"PMU: IRQ{FIRST_SPI + CLOCK_SPI} is not CPU0's"
    assert (run.share / "dmesg").read_text().count(complaint) == 1
