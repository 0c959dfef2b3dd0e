# SPDX-License-Identifier: MIT
"""What a refresh of the live page costs the browser, with a full history and a domain open."""

import statistics
import tempfile
import time
from pathlib import Path

import yaml

from support.bench import heading, row
from support.browser import start_browser
from support.daemon import ROOT, Daemon, wait_for

REFRESHES = 15

# A refresh is one task, from record() to the last change of the document, so a microtask queued at
# its start runs at its end. The first call fills the history.
STOPWATCH = f"""
const {{History, MAX_POINTS}} = await import('./web/history.js');
const record = History.prototype.record;
window.times = null;
History.prototype.record = function(answer, now) {{
    const start = performance.now();
    if (times) {{
        queueMicrotask(() => times.push(performance.now() - start));
        return record.call(this, answer, now);
    }}
    Object.assign(this, new History());
    for (let ago = MAX_POINTS - {2 * REFRESHES}; ago >= 0; ago--)
        record.call(this, answer, now - ago);
    times = [];
}};
"""


def thread_seconds(browser):
    metrics = browser.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")


def measure(browser, folder, domains):
    server = yaml.safe_load((ROOT / "config/scenario-server.yaml").read_text())
    guests = {"name": "guest", "copies": domains, "duty": 0.02, "period": "200ms"}
    scenario = server | {"domains": [guests | {"rates": server["domains"][0]["rates"]}]}
    del scenario["timeline"]

    def times_after(count):
        script = f"return times?.length >= {count} && times"
        return wait_for(lambda: time.sleep(0.5) or browser.execute_script(script), "refreshes")

    with Daemon(folder, scenario) as daemon:
        daemon.wait_for_collections(2)
        browser.get(f"{daemon.url}/#1")
        browser.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})
        browser.execute_script(STOPWATCH)
        first, before = len(times_after(2)), thread_seconds(browser)
        times = times_after(first + REFRESHES)[first:]
        thread_ms = 1000 * (thread_seconds(browser) - before) / len(times)
    return statistics.median(times), thread_ms


def main():
    with tempfile.TemporaryDirectory() as folder, start_browser(f"{folder}/profile") as browser:
        heading("A refresh of the live page")
        for domains in (4, 500):
            script_ms, thread_ms = measure(browser, Path(folder), domains)
            row(f"{domains} domains, script", script_ms, "ms")
            row(f"{domains} domains, main thread", thread_ms, "ms of CPU")


if __name__ == "__main__":
    main()
