# SPDX-License-Identifier: MIT
"""The unit under systemd in dom0, scraped from outside by a real Prometheus."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.daemon import free_port, wait_for
from support.lab import run_lab
from support.platforms import EVENTS, RELEASES, scrape
from support.prometheus import Prometheus, scrape_config

SCRIPT = """
mkdir -p /etc/xenpmud
printf '%s\\n' 'listen: 0.0.0.0:19736' 'interval: 100ms' >/etc/xenpmud/xenpmud.yaml
systemctl start xenpmud
curl -fsS -o /dev/null 127.0.0.1:19736/-/ready
guest known count 1000000
guest-wait known
scrape first

main=$(systemctl show -P MainPID xenpmud)
http=$(pgrep -P $main)
for process in main http; do
    { ls -l /proc/${!process}/fd; cat /proc/${!process}/maps; } >$process.held
done
cp /proc/$http/status http.status
user=$(stat -c %u /proc/$http/task) group=$(stat -c %g /proc/$http/task)
! setpriv --reuid $user --regid $group --clear-groups cat /dev/xen/privcmd 2>http.open

touch up
until [ -e scraped ]; do sleep 0.2; done

echo 'intervall: 1s' >>/etc/xenpmud/xenpmud.yaml
systemctl reload xenpmud 2>/dev/null && exit 1
scrape bad-reload
sed -i 's/intervall: 1s/per_vcpu: true/' /etc/xenpmud/xenpmud.yaml
systemctl reload xenpmud
scrape good-reload

kill -9 $main
until curl -fs -o /dev/null 127.0.0.1:19736/-/ready; do sleep 0.5; done
scrape restarted
systemctl stop xenpmud
systemctl show -P Result xenpmud
"""


def ask_prometheus(folder, port, query):
    with Prometheus(folder, scrape_config(f"127.0.0.1:{port}", interval="3s")) as prometheus:
        return prometheus.wait_for(query)


@pytest.fixture(scope="module", params=RELEASES)
def outcome(request, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("service"), free_port()
    share = folder / "share"
    share.mkdir()
    options = "--systemd", "--shift", 2, "--realtime", "--forward", f"{port}:19736", *request.param
    with ThreadPoolExecutor() as pool:
        lab = pool.submit(run_lab, folder, SCRIPT, *options)
        wait_for(lambda: lab.done() or (share / "up").exists(), "dom0", 1800)
        query = f'{EVENTS}{{domain="known",event="inst_retired"}}'
        try:
            answer = None if lab.done() else ask_prometheus(folder, port, query)
        finally:
            (share / "scraped").touch()
        return lab.result(), answer


@pytest.fixture
def run(outcome):
    return outcome[0]


def test_prometheus_stores_the_exact_count(outcome):
    (series,) = outcome[1]
    assert series.value == 2000004


def test_promtool_finds_nothing_to_object_to(run):
    text = scrape(run, "good-reload").text
    done = subprocess.run(
        ["promtool", "check", "metrics"], input=text, text=True, capture_output=True
    )
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_the_http_process_has_no_way_to_xen(run):
    assert "/dev/xen/privcmd" in (run.share / "main.held").read_text()
    assert "/dev/xen" not in (run.share / "http.held").read_text()
    assert "Permission denied" in (run.share / "http.open").read_text()
    lines = (run.share / "http.status").read_text().splitlines()
    status = {key: value.split() for key, value in (line.split(":", 1) for line in lines)}
    assert "0" not in status["Uid"] + status["Gid"] + status["Groups"]
    assert int(status["CapPrm"][0], 16) == 0
    assert status["Seccomp"] == ["2"]


def test_reloads_keep_the_counts(run):
    for name, successful in ("bad-reload", 0), ("good-reload", 1):
        metrics = scrape(run, name)
        assert metrics.value("xenpmu_config_last_reload_successful") == successful
        assert bool(metrics.select("xenpmu_vcpu_events_total")) == bool(successful)
        assert metrics.value(EVENTS, domain="known", event="inst_retired") == 2000004


def test_the_service_returns_after_a_kill_and_a_stop_is_clean(run):
    assert scrape(run, "restarted").value("xenpmu_pmu_available") == 1
    assert run.output.split() == ["success"]
