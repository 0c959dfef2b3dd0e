# SPDX-License-Identifier: MIT
"""Starts the headless Chromium that is on PATH."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --window-size=1280,900""".split()


def program(name):
    path = shutil.which(name)
    assert path, f"{name} is missing; run scripts/install-packages test"
    return path


def start_browser(profile):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    # Chromium's sandbox refuses to run as root.
    for flag in [*FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service(program("chromedriver")), options=options)
