# SPDX-License-Identifier: MIT
"""The live page, in headless Chromium, on the simulator."""

import http.client
import os
import signal
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from support.browser import start_browser
from support.daemon import ROOT, Daemon, wait_for
from support.scenarios import FAST, host, rates


class Page:
    """Each method reads in one script, because a refresh can replace any node between two."""

    def __init__(self, browser):
        self.browser, self.run = browser, browser.execute_script

    def open(self, url):
        self.browser.get(url)
        self.wait_for_state("Live")

    def texts(self, selector):
        """Those of the visible elements that match."""
        return self.run(
            "return [...document.querySelectorAll(arguments[0])]"
            ".filter(node => node.checkVisibility()).map(node => node.textContent)",
            selector,
        )

    def text(self, selector):
        return "".join(self.texts(selector))

    def rows(self, selector="#domains"):
        """A table's rows, each as a dict from heading to text."""
        headings, *rows = self.run(
            "return [...document.querySelector(arguments[0]).rows]"
            ".map(row => [...row.cells].map(cell => cell.textContent))",
            selector,
        )
        return [dict(zip(headings, row, strict=True)) for row in rows]

    def row(self, name):
        return next((row for row in self.rows() if row["Name"] == name), {})

    def names(self):
        return self.texts("#domains .name")

    def strokes(self, measure):
        """The number of points in each unbroken part of a chart's lines."""
        paths = self.run(
            "return [...document.querySelectorAll(arguments[0])].map(p => p.getAttribute('d'))",
            f"[data-measure={measure}] .line",
        )
        return [part.count(",") for part in "".join(paths).split("M")[1:]]

    def requests(self):
        return self.run("return performance.getEntriesByType('resource').map(entry => entry.name)")

    def press(self, *keys):
        webdriver.ActionChains(self.browser).send_keys(*keys).perform()

    def focus(self, selector):
        self.run("document.querySelector(arguments[0]).focus()", selector)

    def focused(self):
        return self.run("return document.activeElement.textContent")

    def sort_by(self, label):
        self.browser.find_element(By.XPATH, f"//th/button[.='{label}']").click()

    def wait_for_state(self, state):
        wait_for(lambda: self.text("#state") == state, f"the state {state}")

    def wait_for_cell(self, name, heading, text):
        wait_for(lambda: self.row(name).get(heading) == text, f"{name}'s {heading} to be {text}")

    def with_history(self, script):
        """Runs a script that has history.js's exports, and add(), which records one domain."""
        return self.run(f"""
            const {{History, MAX_POINTS}} = await import('./web/history.js');
            const past = new History();
            const usual = {{domid: 1, generation: 1, uuid: 'u', cores: []}};
            const add = (now, domain, status) => past.record({{
                instance: 'a', age_seconds: 0, interval_seconds: 1, ...status,
                domains: domain ? [{{...usual, ...domain}}] : [],
            }}, now);
            const points = () => {{
                const track = past.tracks.get(1), line = track.series.get('cpu_ratio').get('');
                return track.times.map((time, i) => [time, isNaN(line[i]) ? null : line[i]]);
            }};
            {script}""")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with start_browser(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


@pytest.fixture
def page(browser):
    """Fails a test that left an exception or a violation of the policy on the console."""
    yield Page(browser)
    browser.get("about:blank")
    # Requests fail whenever a test's daemon has stopped.
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("daemon"), host(), FAST) as daemon:
        yield daemon


@contextmanager
def prefix_proxy(daemon, prefix):
    """Serves the daemon under `prefix` alone. Gives its URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith(prefix):
                return self.send_error(http.client.NOT_FOUND)
            response = daemon.request(self.path[len(prefix) - 1 :])
            self.send_response_only(response.status)
            for name, value in response.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(response.body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{prefix}"
        finally:
            server.shutdown()


def test_every_file_is_built_in(daemon):
    for file in (ROOT / "src/exporter/web").glob("[!.]*"):
        response = daemon.request("/" if file.name == "index.html" else f"/web/{file.name}")
        assert response.body == file.read_bytes(), file.name
        assert "default-src 'self';" in response.headers["Content-Security-Policy"]
    for path in ["/web/", "/web/missing.js", "/web/main.js/", "/web/../web.c"]:
        assert daemon.request(path).status == 404


def test_the_table_shows_the_daemons_figures(page, daemon):
    page.open(daemon.url)
    page.wait_for_cell("web", "IPC", "1.50")
    page.wait_for_cell("db", "IPC", "0.50")
    page.wait_for_cell("web", "CPU", "200%")
    page.wait_for_cell("db", "L1D MPKI", "50.0")  # 5e7 misses in 1e9 instructions
    # 2 x 1.5e6 lines a second, against 1e6.
    wait_for(lambda: page.texts("#traffic li") == ["web 75.0%", "db 25.0%"], "the shares")
    asleep = page.rows()[2]
    assert (asleep["Name"], asleep["CPU"], asleep["IPC"]) == ("asleeppaused", "0.0%", "–")
    assert "L2 MPKI" not in asleep and "Core" not in asleep
    assert page.text("#simulated") == "Simulated data"
    wait_for(lambda: not page.texts(".notice"), "no notice")


def test_the_keyboard_sorts_filters_and_opens(page, daemon):
    page.open(daemon.url)
    page.wait_for_cell("db", "IPC", "0.50")
    page.sort_by("IPC")
    assert page.names() == ["web", "db", "asleep"]
    page.press(Keys.ENTER)
    assert page.names() == ["db", "web", "asleep"]  # absent is last either way
    assert page.texts("[aria-sort=ascending]") == ["IPC"]

    page.focus("#filter")
    page.press("nothing")
    assert page.names() == [] and page.text("#no-match")
    page.press(Keys.BACKSPACE * 7, "WE")
    assert page.names() == ["web"]

    page.focus("#domains th:last-child button")
    page.press(Keys.TAB)
    seen = len(page.requests())
    wait_for(lambda: len(page.requests()) > seen + 2, "a refresh")
    assert page.focused() == "web"
    page.press(Keys.ENTER)
    wait_for(lambda: page.text("#detail-name") == "web", "the charts")
    page.press(Keys.ESCAPE)
    assert (page.text("#detail-name"), page.focused()) == ("", "web")


def test_absent_values_have_no_chart(page, daemon):
    page.open(f"{daemon.url}/#3")
    wait_for(lambda: sum(page.strokes("cpu_ratio")) >= 2, "a line")
    assert page.strokes("ipc") == [] and page.texts("#topdown li") == []


def test_a_link_to_a_domain_that_has_gone(page, daemon):
    page.open(f"{daemon.url}/#99")
    assert page.text("#detail-about") == "There is no such domain now."


def test_it_works_under_a_prefix_and_asks_no_one_else(page, daemon):
    with prefix_proxy(daemon, "/hosts/a/") as url:
        page.open(f"{url}#1")
        wait_for(lambda: page.text("#counts"), "the domain's counts")
        links = page.run("return [...document.links].map(link => link.href)")
        assert [other for other in page.requests() + links if not other.startswith(url)] == []


def test_the_policy_is_enforced(page, daemon):
    page.open(daemon.url)
    page.run(
        "document.head.append(Object.assign(document.createElement('style'), {innerText: 'a{}'}))"
    )
    assert page.run("try { document.body.innerHTML = '<b>' } catch (e) { return e.name }")
    console = str(page.browser.get_log("browser"))
    assert "Content Security Policy" in console and "TrustedHTML" in console


def test_a_hidden_tab_does_not_poll(page, daemon):
    page.open(f"{daemon.url}/#1")
    wait_for(lambda: page.strokes("cpu_ratio"), "a line")
    page.run("""
        const send = fetch;
        window.hiddenPolls = 0;
        window.fetch = (url, options) => {
            hiddenPolls += document.hidden && url.pathname.endsWith('/domains');
            return send(url, options);
        };
        document.addEventListener('visibilitychange', () => setTimeout(() => {
            localStorage.wasHidden = document.hidden;
        }, 3000), {once: true});""")
    first = page.browser.current_window_handle
    page.browser.switch_to.new_window("tab")
    page.browser.get(f"{daemon.url}/-/healthy")
    assert wait_for(lambda: page.run("return localStorage.wasHidden"), "three seconds") == "true"
    page.browser.close()
    page.browser.switch_to.window(first)
    wait_for(lambda: len(page.strokes("cpu_ratio")) >= 2, "a new line after a gap")
    assert page.run("return hiddenPolls") == 0


def test_history_is_bounded_and_reaches_back_to_the_start(page, daemon):
    page.open(daemon.url)
    limit, sizes, points = page.with_history("""
        const sizes = [];
        for (let time = 0; time < 10000; time++) {
            add(time, {cpu_ratio: time === 5000 ? null : time});
            sizes.push(past.tracks.get(1).times.length);
        }
        return [MAX_POINTS, sizes, points()];""")
    assert max(sizes) == sizes[limit - 1] == limit and sizes[limit] == limit // 2 + 1
    assert points[0][0] < 10000 / (limit / 2) and points[-1] == [9999, 9999]
    [gap] = [time for time, value in points if value != time]
    assert 5000 <= gap < 5000 + 10000 / (limit / 2)


@pytest.mark.parametrize(
    "then, expected",
    [
        ("add(2, {cpu_ratio: 2})", [[1, 1], [2, 2]]),
        ("add(2, {cpu_ratio: null})", [[1, 1], [2, None]]),
        ("add(2, {cpu_ratio: 1}, {age_seconds: 1})", [[1, 1]]),
        ("add(9, {cpu_ratio: 2}, {stale: true})", [[1, 1]]),
        ("add(2, {cpu_ratio: 2, generation: 2})", [[2, 2]]),
        ("add(2, null); add(3, {cpu_ratio: 3})", [[3, 3]]),
        ("add(2, {cpu_ratio: 2, uuid: 'v'}, {instance: 'b'})", [[2, 2]]),
        ("add(2, {cpu_ratio: 2, generation: 2}, {instance: 'b'})", [[1, 1], [1, None], [2, 2]]),
    ],
    ids="next absent same stale reused gone reused-over-restart same-over-restart".split(),
)
def test_history_belongs_to_one_domain(page, daemon, then, expected):
    page.open(daemon.url)
    assert page.with_history(f"add(1, {{cpu_ratio: 1}}); {then}; return points();") == expected


def test_names_stay_text(page, tmp_path):
    names = {
        "<img src=x onerror=console.log(1)>": None,
        '"><script>console.log(1)</script>&amp;': None,
        "=1+1": None,
        "W" * 200: None,
        "\x1b[31mred\n": "\\u001b[31mred\\u000a",
        "a\u202eb\u2066c": "a\\u202eb\\u2066c",
    }
    shown = [text or name for name, text in names.items()]
    scenario = {"domains": [{"name_hex": name.encode().hex(), "rates": rates()} for name in names]}
    with Daemon(tmp_path, scenario, FAST) as daemon:
        page.open(daemon.url)
        page.sort_by("ID")
        assert page.names() == shown
        sharers = wait_for(lambda: page.texts("#traffic .name"), "the shares")
        assert set(sharers) <= set(shown)
        for domid, text in enumerate(shown, 1):
            page.run(f"location.hash = {domid}")
            wait_for(lambda text=text: page.text("#detail-name") == text, "the heading")
            assert page.run("return document.body.scrollWidth <= innerWidth")
        assert page.run("return document.querySelectorAll('main :is(img, script)').length") == 0


def test_top_down_and_coverage(page, tmp_path):
    scenario = yaml.safe_load((ROOT / "config/scenario-server.yaml").read_text())
    with Daemon(tmp_path, scenario, FAST) as daemon:
        page.open(f"{daemon.url}/#4")
        # Of the database's 5 x 3e9 slots, 15% issue, of which 90% retire; 1.5e7 flushes move 2%.
        expected = [
            "Retiring 13.5%",
            "Bad speculation 3.5%",
            "Front-end bound 19.5%",
            "Back-end bound 63.5%",
        ]
        wait_for(lambda: page.texts("#topdown li") == expected, "the top-down bar")
        events = page.rows("#count-tables table:last-child")
        coverage = {row["Event"]: row["Coverage"] for row in events}
        assert coverage["inst_retired"] == "exact"
        assert 0 < float(coverage["l1d_cache"].rstrip("%")) < 100
        assert float(page.row("database")["Coverage"].rstrip("%")) < 100


def test_each_kind_of_core_has_its_own_line(page, tmp_path):
    scenario = {
        "cores": [
            {"midr": 0x410FD034, "cpus": 1, "scale": {"inst_retired": 0.5}},
            {"midr": 0x410FD082, "cpus": 1},
        ],
        "domains": [{"name": "both", "vcpus": 2, "cpu": 0, "rates": rates(ipc=2)}],
    }
    with Daemon(tmp_path, scenario, FAST) as daemon:
        page.open(f"{daemon.url}/#1")
        expected = ["1.00 on cortex-a53", "2.00 on cortex-a72"]
        wait_for(lambda: page.texts("[data-measure=ipc] .key") == expected, "both readings")
        assert len(page.texts("[data-measure=ipc] .line")) == 2
        row = page.row("both")
        assert f"{row['IPC']} on {row['Core']}" in expected


def test_many_domains_come_in_pages(page, tmp_path):
    scenario = {"cpus": 4, "domains": [{"name": "g", "copies": 41, "rates": rates()}]}
    with Daemon(tmp_path, scenario, FAST) as daemon:
        page.open(daemon.url)
        page.sort_by("Name")
        assert page.names() == [f"g-{n}" for n in range(1, 21)]
        page.focus("#next")
        page.press(Keys.ENTER * 3)
        assert (page.names(), page.text("#range")) == (["g-41"], "41–41 of 41")


def test_it_says_that_there_is_no_pmu(page, tmp_path):
    with Daemon(tmp_path, host(status="no_driver"), FAST) as daemon:
        page.open(f"{daemon.url}/#1")
        page.wait_for_cell("web", "CPU", "200%")
        assert "No hardware counters: this Xen has no PMU driver" in page.text("#no-pmu")
        assert list(page.row("web")) == ["Name", "ID", "CPU"]


def test_it_says_why_collection_fails(page, tmp_path):
    scenario = host(faults=[{"call": "read", "error": "EIO", "from": "3s"}])
    with Daemon(tmp_path, scenario, FAST) as daemon:
        page.browser.get(daemon.url)
        wait_for(lambda: "Input/output error" in page.text("#trouble"), "the cause")
        page.wait_for_state("Stale")


def test_it_says_that_data_is_stale_or_gone_and_recovers(page, tmp_path):
    with Daemon(tmp_path, host(), FAST) as daemon:
        page.open(f"{daemon.url}/#1")
        wait_for(lambda: page.strokes("ipc"), "a line")

        daemon.process.send_signal(signal.SIGSTOP)  # the HTTP process goes on
        page.wait_for_state("Stale")
        assert "xenpmud has stopped collecting. The figures are from" in page.text("#trouble")

        http_pid = daemon.http_pid
        os.kill(http_pid, signal.SIGSTOP)
        try:
            page.wait_for_state("Offline")
        finally:
            os.kill(http_pid, signal.SIGCONT)
        daemon.process.send_signal(signal.SIGCONT)
        page.wait_for_state("Live")
        wait_for(lambda: len(page.strokes("cpu_ratio")) >= 2, "a new line after a gap")
        wait_for(lambda: not page.texts(".notice"), "no notice")

        daemon.stop()
        page.wait_for_state("Offline")
        assert "xenpmud is not answering" in page.text("#trouble")
        before = len(page.strokes("cpu_ratio"))
        daemon.start()
        wait_for(lambda: "xenpmud restarted" in page.text("#restarted"), "word of the restart")
        wait_for(lambda: len(page.strokes("cpu_ratio")) > before, "a new line after a gap")
