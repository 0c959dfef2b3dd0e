# SPDX-License-Identifier: MIT
"""/api/v1/measurements, which `xenpmuctl stat` is made of."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.daemon import Daemon, wait_for
from support.openapi import call
from support.scenarios import host

ROUTE = "/api/v1/measurements"
MAX_OPEN = 32
# With collections this rare, any count that a report shows was collected for it.
RARELY = {"interval": "10m"}


@pytest.fixture
def daemon(tmp_path):
    with Daemon(tmp_path, host(), RARELY) as running:
        yield running


def start(daemon, query=""):
    return f"{ROUTE}/{call(daemon, ROUTE + query, 'POST', 201)['id']}"


def instructions(report, name="db"):
    (domain,) = (d for d in report["domains"] if d["name"] == name)
    return next(e["count"] for e in domain["cores"][0]["events"] if e["event"] == "inst_retired")


def test_a_report_covers_the_time_between_the_requests(daemon):
    time.sleep(0.5)
    before = time.monotonic()
    url = start(daemon)
    inner = time.monotonic()
    time.sleep(0.3)
    inner = time.monotonic() - inner
    report = call(daemon, url)
    outer = time.monotonic() - before
    tick = daemon.json("/api/v1/host")["hypervisor"]["tick_seconds"] * 1.25
    assert inner <= report["window_seconds"] <= outer
    # db retires 1e9 a second, and each end is up to a tick behind.
    assert inner * 1e9 <= instructions(report) <= (outer + tick) * 1e9
    assert report["domains"][1]["cores"][0]["metrics"]["ipc"] == pytest.approx(0.5, rel=1e-5)
    assert len(report["cpus"]) == 4
    assert call(daemon, url, "DELETE", 204) is None
    call(daemon, url, status=404)


def test_laps_leave_no_gap(daemon):
    url = start(daemon)

    def total():
        return daemon.metrics().value("xenpmu_domain_events_total", domid=2, event="inst_retired")

    first, started = total(), time.monotonic()
    laps = [instructions(call(daemon, f"{url}?domain=db", "POST")) for _ in range(10)]
    assert time.monotonic() - started < 50, "each answer waited for the ten-second heartbeat"
    assert min(laps) > 0 and sum(laps) == total() - first


def test_a_domain_that_rebooted_is_reported_twice_and_once_as_partial(tmp_path):
    with Daemon(tmp_path, host(timeline=[{"every": "1s", "reboot": "db"}]), RARELY) as daemon:
        url = start(daemon)

        def rebooted():
            domains = call(daemon, f"{url}?domain=db")["domains"]
            return len(domains) > 1 and domains

        domains = wait_for(rebooted)
        assert domains[0]["partial"] and not domains[-1]["partial"]
        call(daemon, f"{url}?domain=nonesuch", status=404)


def test_their_number_is_limited(daemon):
    with ThreadPoolExecutor(8) as pool:
        urls = set(pool.map(lambda _: start(daemon), range(MAX_OPEN)))
    assert len(urls) == MAX_OPEN
    assert "32 measurements" in call(daemon, ROUTE, "POST", 429)["error"]
    call(daemon, urls.pop(), "DELETE", 204)
    start(daemon)


def test_their_lifetime_is_limited(daemon):
    short, usual = start(daemon, "?lifetime=1"), start(daemon)
    time.sleep(1.1)
    call(daemon, short, status=404)
    call(daemon, usual)
    assert call(daemon, ROUTE, "POST", 201)["lifetime_seconds"] > 3600
    start(daemon, "?lifetime=604800")
    for lifetime in ("604801", "0", "-1", "1s", ""):
        call(daemon, f"{ROUTE}?lifetime={lifetime}", "POST", 400)


def test_a_web_page_cannot_start_one(daemon):
    call(daemon, ROUTE, "POST", 403, headers={"Origin": "https://example.org"})
    call(daemon, ROUTE, "POST", 403, headers={"Origin": "null"})
    for form in (
        "application/x-www-form-urlencoded",
        "multipart/form-data; boundary=x",
        "TEXT/plain",
    ):
        call(daemon, ROUTE, "POST", 415, headers={"Content-Type": form}, body=b"a=b")
    call(daemon, ROUTE, "POST", 201, headers={"Content-Type": "application/json"}, body=b"{}")


def test_an_id_must_be_the_one_that_was_given(daemon):
    url = start(daemon)
    for wrong in (url[:-1], url + "0", url[:-1] + "g", f"{ROUTE}/{'0' * 32}", f"{ROUTE}/"):
        call(daemon, wrong, status=404)


def test_one_outlives_the_http_process_and_a_reload_that_keeps_its_events(daemon):
    url = start(daemon)
    os.kill(daemon.http_pid, signal.SIGKILL)
    wait_for(lambda: "starting another" in daemon.log)
    assert daemon.reload(RARELY | {"per_vcpu": True})
    assert instructions(call(daemon, url)) > 0
    assert daemon.reload(RARELY | {"groups": []})
    assert "changed" in call(daemon, url, status=410)["error"]


def test_one_that_waits_holds_up_no_scrape_and_times_out(daemon):
    daemon.process.send_signal(signal.SIGSTOP)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(call, daemon, ROUTE, "POST", 503)
        time.sleep(0.2)
        assert daemon.metrics().value("xenpmu_pmu_available") == 1
        assert not waiting.done()
        assert "timed out" in waiting.result()["error"]
