# SPDX-License-Identifier: MIT
"""The JSON routes. call() holds each response to docs/openapi.yaml."""

import gzip
import json

import pytest

from support.daemon import ROOT, Daemon, wait_for
from support.openapi import call
from support.scenarios import FAST, host, rates


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("api"), host(), FAST | {"window": "3s"}) as running:
        wait_for(lambda: running.json("/api/v1/domains/db")["cpu_seconds"] > 3)
        yield running


def test_the_list_has_what_a_table_needs(daemon):
    document = call(daemon, "/api/v1/domains")
    web, db, asleep = document["domains"]
    assert (web["domid"], web["name"], web["online_vcpus"]) == (1, "web", 2)
    assert web["cpu_ratio"] == pytest.approx(2, rel=0.05)
    assert web["cores"][0]["metrics"]["ipc"] == pytest.approx(1.5, rel=1e-5)
    assert web["cores"][0]["cycles_per_second"] == pytest.approx(4e9, rel=0.05)
    assert db["memory_bytes_per_second"] == pytest.approx(64e6, rel=0.1)
    assert web["memory_traffic_share"] == pytest.approx(0.75, rel=0.05)
    assert web["memory_traffic_share"] + db["memory_traffic_share"] == pytest.approx(1, abs=1e-5)
    assert all(core["metrics"]["ipc"] is None for core in asleep["cores"])
    assert document["totals"]["memory_bytes"] == (256 + 512 + 512) << 20
    assert document["totals"]["cpu_ratio"] == pytest.approx(3, rel=0.05)
    assert "events" not in web["cores"][0] and "vcpus" not in web


def test_one_domain_has_its_vcpus_and_modes(daemon):
    web = call(daemon, "/api/v1/domains/web")

    def event(usage, name, mode="guest"):
        (found,) = (
            e for e in usage["cores"][0]["events"] if (e["event"], e["mode"]) == (name, mode)
        )
        return found

    assert [vcpu["vcpu"] for vcpu in web["vcpus"]] == [0, 1]
    instructions = event(web, "inst_retired")
    assert instructions["exact"] and instructions["coverage"] == 1
    assert instructions["count"] == sum(event(v, "inst_retired")["count"] for v in web["vcpus"])
    assert event(web, "cpu_cycles", "hypervisor")["per_second"] == pytest.approx(2e7, rel=0.05)
    assert 0 < event(web, "l1d_cache")["coverage"] < 1


def test_each_query_gets_its_own_document(daemon):
    for _ in range(2):
        for metrics in ("ipc", "ipc,l1d_mpki", "", "nonesuch,l1d_mpki,ip"):
            for detail in ("metrics", "events", "vcpus"):
                web = call(daemon, f"/api/v1/domains?detail={detail}&metrics={metrics}")["domains"][
                    0
                ]
                assert set(web["cores"][0]["metrics"]) == {*metrics.split(",")} & {
                    "ipc",
                    "l1d_mpki",
                }
                assert ("events" in web["cores"][0]) == (detail != "metrics")
                assert ("vcpus" in web) == (detail == "vcpus")


def test_host_cpus_and_events(daemon):
    document = call(daemon, "/api/v1/host")
    assert document["source"] == "simulator" and document["up"] and not document["stale"]
    assert document["hypervisor"]["cores"][0]["cpus"] == [0, 1, 2, 3]
    assert [cpu["cpu"] for cpu in call(daemon, "/api/v1/cpus")["cpus"]] == [0, 1, 2, 3]
    (core,) = call(daemon, "/api/v1/events")["cores"]
    assert core["core"] == "neoverse-n1"
    assert {"name": "l1d_cache", "code": "0x04", "counted": True}.items() <= next(
        event for event in core["events"] if event["name"] == "l1d_cache"
    ).items()
    assert {"l1d", "branch"} <= {group["name"] for group in core["groups"] if group["counted"]}


def test_json_is_compressed_too(daemon):
    response = daemon.request("/api/v1/domains", headers={"Accept-Encoding": "gzip"})
    assert len(json.loads(gzip.decompress(response.body))["domains"]) == 3


@pytest.mark.parametrize(
    "method, target, status, cause",
    [
        ("GET", "/api/v2/domains", 404, "no such route"),
        ("GET", "/api/v1/domains/", 404, 'the name ""'),
        ("GET", "/api/v1/domains/9", 404, "domid"),
        ("GET", "/api/v1/domains/65537", 404, "domid"),
        ("GET", "/api/v1/domains/18446744073709551617", 404, "domid"),
        ("GET", "/api/v1/domains/%ff%1b", 404, r"\xff\x1b"),
        ("GET", "/api/v1/domains/web%00x", 400, "%00"),
        ("GET", "/api/v1/domains?detial=events", 400, "detial"),
        ("GET", "/api/v1/domains?detail=all", 400, "metrics, events or vcpus"),
        ("GET", "/api/v1/domains?detail=events&detail=vcpus", 400, "twice"),
        ("GET", "/api/v1/domains?" + "&".join("abcdefghi"), 400, "more than 8"),
        ("GET", "/api/v1/host?detail=events", 400, "unknown"),
        ("DELETE", "/api/v1/domains/web", 405, "GET, HEAD"),
        ("GET", "/api/v1/measurements", 405, "POST"),
    ],
)
def test_errors_are_json_and_name_the_cause(daemon, method, target, status, cause):
    assert cause in call(daemon, target, method, status)["error"]


def test_ambiguous_names_have_a_defined_answer(tmp_path):
    uuid = "00112233-4455-6677-8899-aabbccddeeff"
    domains = [{"name": "twin", "uuid": uuid}, {"name": "twin"}, {"name": "1"}, {"name": uuid}]
    with Daemon(tmp_path, {"domains": [d | {"rates": rates()} for d in domains]}) as daemon:
        assert "domains 1 and 2" in call(daemon, "/api/v1/domains/twin", status=409)["error"]
        for reference, domid in [("1", 1), ("1?by=name", 3), (uuid.upper(), 1)]:
            assert call(daemon, f"/api/v1/domains/{reference}")["domid"] == domid
        assert call(daemon, f"/api/v1/domains/{uuid}?by=name")["domid"] == 4
        assert len(daemon.metrics().select("xenpmu_domain_info", domain="twin")) == 2


def test_the_busiest_kind_of_core_comes_first(tmp_path):
    scenario = {
        "cores": [{"midr": 0x410FD034, "cpus": 1}, {"midr": 0x410FD083, "cpus": 2}],
        "domains": [{"name": "wide", "vcpus": 3, "cpu": 0, "rates": rates()}],
    }
    with Daemon(tmp_path, scenario, FAST) as daemon:
        wait_for(lambda: daemon.json("/api/v1/domains/wide")["cpu_seconds"] > 2)
        cores = call(daemon, "/api/v1/domains/wide")["cores"]
        assert [core["core"] for core in cores] == ["cortex-a72", "cortex-a53"]


@pytest.mark.parametrize("name", ["board", "server", "mixed-cores"])
def test_the_examples_fit_the_description(tmp_path, name):
    config = FAST | {"cpus": {"quiet": 2, "excluded": 3}}
    with Daemon(tmp_path, ROOT / f"config/scenario-{name}.yaml", config) as daemon:
        daemon.wait_for_collections(5)
        for route in ("host", "domains?detail=vcpus", "events"):
            assert call(daemon, f"/api/v1/{route}")["pmu"]["available"]
        modes = [cpu["mode"] for cpu in call(daemon, "/api/v1/cpus")["cpus"]]
        assert modes[:4] == ["normal", "normal", "quiet", "excluded"]
