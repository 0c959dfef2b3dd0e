# SPDX-License-Identifier: MIT
"""monitoring/ and its manual, with Debian's Prometheus scraping ten simulated hosts."""

import json
import math
import re
import subprocess
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
import yaml
from cryptography import x509
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from support.credentials import CLIENT, Certificate, client_context
from support.daemon import DEADLINE_S, ROOT, Daemon
from support.prometheus import Prometheus
from support.scenarios import rates

MONITORING = ROOT / "monitoring"
MANUAL = (ROOT / "docs/monitoring.md").read_text()
DASHBOARD = json.loads((MONITORING / "xenpmud-dashboard.json").read_text())
PANELS = {panel["title"]: panel for panel in DASHBOARD["panels"] if panel["type"] != "row"}
VARIABLES = {variable["name"]: variable for variable in DASHBOARD["templating"]["list"]}

HOST_NAME = "xen1.example.org"  # every simulated host has this one's certificate
CORTEX_A72, NEOVERSE_V1 = 0x410FD082, 0x411FD401
ODD_NAMES = ['a"} or up{b="', "back\\slash\nline", "<b>$instance.*", '"} 9 x', "twin", "twin"]
NOISY = 'ALERTS{alertname="XenpmuNoisyNeighbour"}'


def example(name):
    """A shipped scenario, without the changes that it makes as time passes."""
    scenario = yaml.safe_load((ROOT / f"config/scenario-{name}.yaml").read_text())
    scenario.pop("timeline", None)
    return scenario


def neighbours(phase):
    """The noisy neighbour's scenario, held in one phase: 0 is calm, and 1 is noisy."""
    scenario = example("noisy-neighbour")
    for domain in scenario["domains"][1:]:
        domain["phases"] = [domain["phases"][phase]]
    return scenario


def guests(*names, vcpus=1, ipc=1.5, **host):
    return host | {"domains": [{"name": n, "vcpus": vcpus, "rates": rates(ipc)} for n in names]}


SCENARIOS = {
    "board": example("board"),
    "server": example("server"),
    "mixed": example("mixed-cores"),
    "neighbours": neighbours(0),
    "split": guests("web"),
    "odd": guests(*ODD_NAMES),
    "large": guests("web", vcpus=4, ipc=2, midr=NEOVERSE_V1),
    "small": guests("web", ipc=0.5, midr=NEOVERSE_V1),
    "crowded": guests("web", "db", cpus=1, midr=CORTEX_A72),
    "stock": guests("web", status="no_driver"),
}
SETTINGS = {
    "split": {"pinned": ["cycles", "cycles:h", "instructions:u", "instructions:k"], "groups": []},
    "small": {"groups": []},
}


def manual_block(language):
    return re.search(f"```{language}\n(.*?)```", MANUAL, re.DOTALL)[1]


def read_certificate(folder, name):
    """One that the manual's commands made, in the shape of a Certificate."""
    cert_file, key_file = folder / f"{name}.crt", folder / f"{name}.key"
    return SimpleNamespace(
        cert_file=cert_file,
        key_file=key_file,
        subject=x509.load_pem_x509_certificate(cert_file.read_bytes()).subject,
        key=load_pem_private_key(key_file.read_bytes(), None),
    )


def hurried_configuration(folder, hosts):
    """The shipped configuration and rules, with seconds for minutes and the hosts by nickname."""
    config = yaml.safe_load((MONITORING / "prometheus.yml").read_text())
    del config["alerting"]
    for name in config["rule_files"]:
        text = (MONITORING / name).read_text().replace("[2m]", "[6s]")
        (folder / name).write_text(re.sub(r"\b(for|interval): \d+[sm]\n", r"\1: 1s\n", text))
    [job] = config["scrape_configs"]
    job["scrape_interval"] = "1s"
    job["tls_config"]["server_name"] = HOST_NAME
    job["static_configs"] = [
        {"targets": [host.address], "labels": {"instance": name}} for name, host in hosts.items()
    ]
    return config


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    subprocess.run(["sh", "-ec", manual_block("sh")], cwd=folder, check=True)
    tls = yaml.safe_load(manual_block("yaml"))["tls_server_config"]
    tls |= {key: str(folder / name) for key, name in tls.items() if key.endswith("_file")}
    config = {"interval": "100ms", "window": "5s", "tls_server_config": tls}
    with ExitStack() as stack:
        hosts = {
            name: stack.enter_context(Daemon(folder / name, s, config | SETTINGS.get(name, {})))
            for name, s in SCENARIOS.items()
        }
        prometheus = stack.enter_context(Prometheus(folder, hurried_configuration(folder, hosts)))
        prometheus.wait_for(f"count(up == 1) == {len(hosts)}")
        yield SimpleNamespace(folder=folder, hosts=hosts, prometheus=prometheus)


def interpolate(query, instance, domid=None):
    values = {"instance": instance, "domid": domid, "__range": "1h"}
    return re.sub(r"\$(\w+)", lambda match: str(values[match[1]]), query)


def expect(fleet, query, expected, **labels):
    """Waits for the one such sample to be within 3%, as it is once the rates' window is full."""
    deadline = time.monotonic() + DEADLINE_S
    while True:
        samples = fleet.prometheus.query(query)
        values = [s.value for s in samples if labels.items() <= s.labels.items()]
        if values == [pytest.approx(expected, rel=0.03)]:
            return
        assert time.monotonic() < deadline, f"{query} {labels} is {values}, not {expected}"
        time.sleep(0.2)


@pytest.mark.parametrize("cases", sorted(MONITORING.glob("tests/*.yml")), ids=lambda p: p.stem)
def test_rules_pass_their_cases(cases):
    subprocess.run(["promtool", "test", "rules", cases], check=True)


def test_shipped_configuration_is_valid():
    command = ["promtool", "check", "config", "--syntax-only", MONITORING / "prometheus.yml"]
    subprocess.run(command, check=True)


def test_every_alert_is_documented_and_has_a_case():
    cases = "".join(path.read_text() for path in MONITORING.glob("tests/*.yml"))
    groups = yaml.safe_load((MONITORING / "xenpmud-alerts.yml").read_text())["groups"]
    waits = {rule["alert"]: rule["for"] for group in groups for rule in group["rules"]}
    assert dict(re.findall(r"^\| `(Xenpmu\w+)` .* (\w+) \|$", MANUAL, re.MULTILINE)) == waits
    assert set(re.findall(r"alertname: (\w+)", cases)) == set(waits)


def test_only_the_fleets_client_certificate_is_let_in(fleet):
    authority = read_certificate(fleet.folder, "xenpmud-ca")
    stranger = Certificate(fleet.folder, "another-ca")
    host = fleet.hosts["board"]

    def is_served(certificate):
        host.tls = client_context(authority, certificate)
        host.tls.check_hostname = False
        try:
            return b"xenpmu_" in host.request("/metrics").body
        except OSError:
            return False

    assert not is_served(None)
    assert not is_served(Certificate(fleet.folder, "expired", authority, CLIENT, days=-1))
    assert not is_served(Certificate(fleet.folder, "stranger", stranger, CLIENT))
    assert not is_served(read_certificate(fleet.folder, "xen2.example.org"))
    assert is_served(Certificate(fleet.folder, "current", authority, CLIENT))


# For each panel, the labels of one series and its value in each query, worked out from the
# scenarios. The host is "server", and the domain its database: four vCPUs that never rest.
DATABASE = {"domain": "database"}
SERVER_CPUS = 2 * 0.1 + 6 * 0.6 + 4
SERVER_MISSES = (SERVER_CPUS - 4) * 3e6 + 4 * 1.9e7
BOARD_TRAFFIC = 64 * (0.05 * 3.3e6 + 1.4 * 8.1e6 + 500)
FLEET_TRAFFIC = BOARD_TRAFFIC + 64 * (SERVER_MISSES + 7 * 1.8e6 + (1 + 6 + 4 + 1) * 1e6)
ISSUED = 1 - 1.275e10 / (5 * 3e9)
FLUSHES = 1.5e7 / 3e9
EXPECTED = {
    "Hosts": ({}, [10]),
    "Hosts down or stale": ({}, [0]),
    "Hosts without a PMU": ({}, [1]),
    "Domains": ({}, [3 + 5 + 3 + 3 + 1 + 6 + 1 + 1 + 2 + 1]),
    "CPUs in use": ({}, [2.45 + SERVER_CPUS + 2.1 + 7 + 1 + 6 + 4 + 1 + 1 + 1]),
    "Memory traffic": ({}, [FLEET_TRAFFIC]),
    "All hosts": ({"instance": "crowded"}, [1, 1, 2, 1, 0.5, 64e6]),
    "Firing alerts": ({"alertname": "XenpmuNoPmu", "instance": "stock"}, [1]),
    # Not 1.25, the mean of the two hosts' ratios.
    "IPC by kind of core": ({"core": "neoverse-v1"}, [(4 * 2 + 0.5) / 5]),
    # Without the instructions of "small", which counts no misses.
    "L2 and last-level MPKI by kind of core": ({"core": "neoverse-v1"}, [1e6 / 4e6]),
    "Memory traffic, top hosts": ({"instance": "board"}, [BOARD_TRAFFIC]),
    "Domains of this host": (DATABASE, [4, 32 << 30, 4, 0, 4 * 1.9e7 / SERVER_MISSES]),
    "CPUs in use, top domains": ({"domain": "web-2"}, [2 * 0.6]),
    "Memory traffic, top domains": (DATABASE, [64 * 4 * 1.9e7]),
    "Last-level MPKI, top busy domains": (DATABASE, [19 / 1.8]),
    "IPC, lowest busy domains": ({"domain": "web-1"}, [3.6 / 3]),
    "Steal, top domains": (DATABASE, [0]),
    "Host's miss ratios": ({"event": "l1i_cache_refill"}, [3.3e7 / 1.1e9]),
    "CPU time": ({}, [4, 0]),
    "IPC": ({}, [1.8 / 3, 1.8 / 3]),
    "Last-level MPKI": ({}, [19 / 1.8, 19 / 1.8]),
    "Miss ratios": ({}, [26 / 1300, 33 / 1100, 36 / 120, 19 / 32, 14 / 700]),
    "Misses for each thousand instructions": ({}, [n / 1.8 for n in (26, 33, 36, 13, 1.4, 14)]),
    "Cycles stalled and in Xen": ({}, [0.75 / 3, 1.65 / 3, 0.045 / 3.045]),
    "Top-down": ({}, [0.9 * ISSUED, 0.1 * ISSUED + 4 * FLUSHES, 0.2 - FLUSHES, 0.65 - 3 * FLUSHES]),
    "Domain's memory traffic": ({}, [64 * 4 * 1.9e7]),
    "Coverage": ({"group": "l1d"}, [None]),  # depends on how the groups are packed
}


@pytest.mark.parametrize("title", PANELS)
def test_panel_shows_the_scenarios_arithmetic(fleet, title):
    labels, values = EXPECTED[title]
    for target, value in zip(PANELS[title]["targets"], values, strict=True):
        query = interpolate(target["expr"], "server", domid=4)
        if value is None:
            fleet.prometheus.wait_for(f"0 < {query} < 1")
        else:
            expect(fleet, query, value, **labels)
        for label in re.findall(r"\{\{(\w+)\}\}", target.get("legendFormat", "")):
            assert all(label in sample.labels for sample in fleet.prometheus.wait_for(query))


def test_no_panel_fails_or_shows_nonsense_on_any_host(fleet):
    queries = {
        interpolate(target["expr"], host, domid=1)
        for host in SCENARIOS
        for panel in PANELS.values()
        for target in panel["targets"]
    }
    for query in queries:
        assert all(0 <= sample.value < math.inf for sample in fleet.prometheus.query(query)), query


def test_rules_add_split_modes_and_keep_cores_apart(fleet):
    expect(fleet, 'instance:xenpmu_ipc:ratio_rate2m{instance="split"}', 1.5)
    mixed = 'instance:xenpmu_ipc:ratio_rate2m{instance="mixed"}'
    expect(fleet, mixed, 2.8 / 2, core="cortex-a72")
    expect(fleet, mixed, 2.8 * 0.35 / (2 * 0.7), core="cortex-a53")


def test_host_menu_lists_every_host(fleet):
    query = re.fullmatch(r"label_values\((.*), (\w+)\)", VARIABLES["instance"]["query"])
    hosts = fleet.prometheus.api(f"label/{query[2]}/values", **{"match[]": query[1]})
    assert hosts == sorted(SCENARIOS)


def test_domain_menu_shows_odd_names_and_selects_by_number(fleet):
    variable = VARIABLES["domid"]
    query = re.fullmatch(r"query_result\((.*)\)", interpolate(variable["query"], "odd"))[1]
    pattern = re.compile(variable["regex"].strip("/").replace("(?<", "(?P<"))
    menu = {}
    for sample in fleet.prometheus.wait_for(query):
        # Grafana writes a row in this way, with no escapes, and applies the pattern to that.
        labels = ",".join(f'{name}="{value}"' for name, value in sample.labels.items())
        match = pattern.search(f"{{{labels}}} 1 1700000000000")
        menu[match["value"]] = match["text"]
    assert menu == {str(domid): f"{domid} {name}" for domid, name in enumerate(ODD_NAMES, 1)}


def test_dashboard_keeps_names_out_of_links_and_has_no_fixed_data_source():
    assert all(panel["datasource"]["uid"] == "${datasource}" for panel in PANELS.values())
    links = re.findall(r'"url": "(.*?)"', json.dumps(DASHBOARD))
    assert links and all(link.startswith(f"/d/{DASHBOARD['uid']}?") for link in links)
    assert not any("domain" in link for link in links)
    assert set(re.findall(r"var-(\w+)", "".join(links))) == {"instance", "domid"}


def firing(fleet, alert):
    samples = fleet.prometheus.wait_for(f'ALERTS{{alertname="{alert}", alertstate="firing"}}')
    return {sample.labels["instance"] for sample in samples}


def test_steal_and_a_failed_reload_alert_on_their_hosts(fleet):
    assert not fleet.hosts["odd"].reload("interval: soon")
    assert firing(fleet, "XenpmuReloadFailed") == {"odd"}
    assert firing(fleet, "XenpmuHighSteal") == {"crowded"}


def test_noisy_neighbour_is_named_with_its_victim(fleet):
    """Last, as it changes the fleet. A restart begins the noise once the calm is on record."""
    prometheus, host = fleet.prometheus, fleet.hosts["neighbours"]
    calm = 'domain:xenpmu_busy_last_level_mpki:ratio_rate2m{instance="neighbours"}'
    prometheus.wait_for(f"min(count_over_time({calm}[1h])) >= 10")
    assert not prometheus.query(f"count_over_time({NOISY}[1h])")

    host.stop()
    host.scenario_path.write_text(yaml.safe_dump(neighbours(1)))
    host.start()
    assert firing(fleet, "XenpmuNoisyNeighbour") == {"neighbours"}
    [ever] = prometheus.query(f"count by (instance, domain, victim) (last_over_time({NOISY}[1h]))")
    assert ever.labels == {"instance": "neighbours", "domain": "batch", "victim": "database"}

    rules = [rule for group in prometheus.api("rules")["groups"] for rule in group["rules"]]
    assert [rule["name"] for rule in rules if rule["health"] != "ok"] == []
