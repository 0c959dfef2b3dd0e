# SPDX-License-Identifier: MIT
"""What /metrics says, and how it is sent."""

import gzip
import re
import subprocess
import zlib

import pytest
from prometheus_client.parser import text_string_to_metric_families

from support.daemon import ROOT, Daemon, Metrics, exchange
from support.openapi import call
from support.scenarios import FAST, host, rates

DOMAIN = {"domid", "domain"}
SERIES = {"core", "event", "mode"}
LABELS = {
    "xenpmu_domain_events_total": DOMAIN | SERIES,
    "xenpmu_vcpu_events_total": DOMAIN | SERIES | {"vcpu"},
    "xenpmu_cpu_events_total": SERIES | {"cpu"},
    "xenpmu_unowned_events_total": SERIES | {"owner"},
    "xenpmu_event_info": SERIES | {"code", "exact"},
    "xenpmu_domain_coverage_ratio": DOMAIN | {"core", "group"},
    "xenpmu_domain_ipc": DOMAIN | {"core"},
    "xenpmu_domain_cpu_seconds_total": DOMAIN,
    "xenpmu_domain_steal_seconds_total": DOMAIN,
    "xenpmu_domain_switches_total": DOMAIN,
    "xenpmu_domain_uncounted_seconds_total": DOMAIN,
    "xenpmu_domain_info": DOMAIN | {"uuid"},
    "xenpmu_domain_state": DOMAIN | {"state"},
    "xenpmu_source_info": {"source"},
}


def assert_promtool_clean(metrics):
    done = subprocess.run(
        ["promtool", "check", "metrics"], input=metrics.text.encode(), capture_output=True
    )
    assert (done.returncode, done.stdout + done.stderr) == (0, b"")


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("metrics"), host(), FAST | {"per_vcpu": True}) as running:
        running.wait_for_metrics(
            lambda m: m.value("xenpmu_domain_cpu_seconds_total", domain="db") > 1.5
        )
        yield running


def test_families_have_their_labels_and_satisfy_promtool(daemon):
    metrics = daemon.metrics()
    for name, labels in LABELS.items():
        assert {frozenset(s.labels) for s in metrics.families[name]} == {frozenset(labels)}, name
    assert_promtool_clean(metrics)


def test_every_family_that_is_not_derived_is_documented(daemon):
    derived = {m["name"] for m in daemon.json("/api/v1/events")["cores"][0]["metrics"]}
    served = set(daemon.metrics().families) - {f"xenpmu_domain_{name}" for name in derived}
    page = (ROOT / "docs/http.md").read_text()
    documented = set(re.findall(r"`((?:xenpmu|process)_\w+)`", page))
    with_the_package = {"xenpmu_hypervisor_outdated", "xenpmu_hypervisor_reboot_required"}
    assert served | with_the_package | {"xenpmu_pmu_unavailable_info"} == documented


def test_values_follow_from_the_scenario(daemon):
    m = daemon.metrics()
    assert m.value("xenpmu_domain_ipc", domain="web") == pytest.approx(1.5, rel=1e-5)
    assert m.value("xenpmu_domain_ipc", domain="db") == pytest.approx(0.5, rel=1e-5)
    assert m.value("xenpmu_domain_l1d_miss_ratio", domain="db") == pytest.approx(0.05, rel=1e-4)
    assert m.value("xenpmu_domain_memory_bytes", domain="web") == 256 << 20
    assert m.value("xenpmu_domain_vcpus", domain="web") == 2
    assert m.value("xenpmu_domain_info", uuid="00112233-4455-6677-8899-aabbccddeeff", domid=2) == 1
    assert m.value("xenpmu_domain_state", domain="asleep", state="paused") == 1
    assert m.total("xenpmu_domain_state", domain="asleep") == 1
    assert m.value("xenpmu_event_info", event="inst_retired", code="0x08", exact="true") == 1
    assert m.value("xenpmu_source_info", source="simulator") == 1
    assert m.value("xenpmu_up") == m.value("xenpmu_pmu_available") == 1
    assert m.value("process_cpu_seconds_total") > 0
    assert m.value("process_open_fds") < m.value("process_max_fds")


def test_counts_add_up_exactly(daemon):
    m, event = daemon.metrics(), {"event": "inst_retired"}
    domains = m.total("xenpmu_domain_events_total", **event)
    assert domains > 2**32
    assert m.total("xenpmu_vcpu_events_total", **event) == domains
    unowned = m.total("xenpmu_unowned_events_total", **event)
    assert m.total("xenpmu_cpu_events_total", **event) == domains + unowned


def test_what_is_not_known_has_no_series(daemon):
    m = daemon.metrics()
    assert m.get("xenpmu_domain_ipc", domain="asleep") is None
    assert not m.select("xenpmu_domain_events_total", event="l1i_cache")
    assert "xenpmu_domain_l1i_mpki" not in m.text
    assert not re.search(r" -?(nan|inf)$", m.text, re.IGNORECASE | re.MULTILINE)


@pytest.mark.parametrize(
    "accepted, compressed",
    [
        ("gzip", True),
        ("br, GZip ;q=0.5", True),
        ("gzip;q=0", False),
        ("identity", False),
        ("notgzip, gzipped", False),
    ],
)
def test_gzip_is_sent_only_if_accepted(daemon, accepted, compressed):
    response = daemon.request("/metrics", headers={"Accept-Encoding": accepted})
    assert response.headers["Content-Type"] == "text/plain; version=0.0.4; charset=utf-8"
    assert response.headers["Content-Encoding"] == ("gzip" if compressed else None)
    text = gzip.decompress(response.body) if compressed else response.body
    assert Metrics(text.decode()).value("xenpmu_domain_vcpus", domain="web") == 2


def test_gzip_is_one_member_since_curl_reads_no_more(daemon):
    stream = zlib.decompressobj(wbits=31)
    text = stream.decompress(daemon.request("/metrics", headers={"Accept-Encoding": "gzip"}).body)
    assert stream.eof and stream.unused_data == b""
    assert b"xenpmu_up 1\n" in text and b"xenpmu_domain_ipc{" in text


def test_one_connection_serves_get_head_and_errors(daemon):
    connection = daemon.connect()
    assert exchange(connection, "/-/ready").status == 200
    first = connection.sock
    head = exchange(connection, "/metrics", "HEAD")
    assert head.body == b"" and int(head.headers["Content-Length"]) > 1000
    refused = exchange(connection, "/metrics", "POST", body=b"x")
    assert (refused.status, refused.headers["Allow"]) == (405, "GET, HEAD")
    assert exchange(connection, "/metrics/").status == 404
    assert exchange(connection, "/metrics?module=any").status == 200
    assert exchange(connection, "/-/healthy").status == 200
    assert "default-src" in exchange(connection, "/").headers["Content-Security-Policy"]
    assert connection.sock is first


HOSTS_WITHOUT_A_PMU = {
    status: host(status=status) for status in ("no_driver", "no_pmu", "disabled", "guest_owns_pmu")
} | {"no_counters": host(counters=0, cycle_counter=False)}


@pytest.mark.parametrize("status", HOSTS_WITHOUT_A_PMU)
def test_without_a_pmu_the_rest_is_served_with_the_reason(tmp_path, status):
    with Daemon(tmp_path, HOSTS_WITHOUT_A_PMU[status], FAST) as daemon:
        m = daemon.wait_for_collections(3)
        assert (m.value("xenpmu_up"), m.value("xenpmu_pmu_available")) == (1, 0)
        assert m.value("xenpmu_pmu_unavailable_info", reason=status) == 1
        assert m.value("xenpmu_domain_cpu_seconds_total", domain="web") > 0
        assert not [name for name in m.families if "event" in name or "ipc" in name]
        assert_promtool_clean(m)
        for route in ("host", "cpus", "events", "domains/web"):
            assert call(daemon, f"/api/v1/{route}")["pmu"]["status"] == status
        document = call(daemon, "/api/v1/domains")
        assert document["domains"][0]["cores"] == []
        assert daemon.log.count(document["pmu"]["remedy"]) == 1


def test_a_pmu_that_counts_nothing_is_reported(tmp_path):
    with Daemon(tmp_path, host(counting=False), FAST) as daemon:
        daemon.wait_for_value("xenpmu_pmu_unavailable_info", reason="stalled")
        assert daemon.metrics().value("xenpmu_pmu_available") == 0
        assert "no cycles" in call(daemon, "/api/v1/host")["pmu"]["remedy"]


NAMES = [
    b'a"b',
    b"a\\b\\",
    b"a\nb",
    b"a\r\x1b[2J",
    b"a\xffb",
    b"a\xc3",
    b'"} 1\nxenpmu_up{a="',
    b"<script>%s%n/..?#",
    "é☃𝄞".encode(),
]


def test_any_name_stays_text(tmp_path):
    domains = [{"name_hex": name.hex(), "rates": rates()} for name in NAMES] + [{"rates": rates()}]
    expected = [name.decode(errors="replace") for name in NAMES] + [f"Domain-{len(domains)}"]
    with Daemon(tmp_path, {"domains": domains}, FAST) as daemon:
        m = daemon.wait_for_collections(3)
        assert_promtool_clean(m)
        families = {family.name: family for family in text_string_to_metric_families(m.text)}
        assert [s.labels["domain"] for s in families["xenpmu_domain_info"].samples] == expected
        assert [d["name"] for d in call(daemon, "/api/v1/domains")["domains"]] == expected
        for domid, name in enumerate(expected, 1):
            quoted = "".join(f"%{byte:02x}" for byte in name.encode())
            assert call(daemon, f"/api/v1/domains/{quoted}")["domid"] == domid


def test_help_text_is_escaped(tmp_path):
    metric = {"name": "half", "formula": "inst_retired / cpu_cycles / 2", "help": 'a\\b "c"'}
    with Daemon(tmp_path, host(), FAST | {"metrics": [metric]}) as daemon:
        assert daemon.wait_for_value("xenpmu_domain_half", domain="web") == pytest.approx(0.75)
        assert '# HELP xenpmu_domain_half a\\\\b "c"\n' in daemon.metrics().text
