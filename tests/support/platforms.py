# SPDX-License-Identifier: MIT
"""The machines that the driver's tests run on, and what those tests ask of a scrape."""

import pytest

from support.daemon import Metrics

EVENTS = "xenpmu_domain_events_total"

PLATFORMS = [
    pytest.param((), id="4.17-a72"),
    pytest.param(("--cpu", "max", "--el3"), id="4.17-max-el3", marks=pytest.mark.long),
    pytest.param(("--cpu", "cortex-a53", "--gic", 2), id="4.17-a53-gicv2", marks=pytest.mark.long),
    pytest.param(("--xen", "4.20", "--el3"), id="4.20-a72-el3", marks=pytest.mark.long),
    pytest.param(("--xen", "4.20", "--cpu", "max"), id="4.20-max", marks=pytest.mark.long),
    pytest.param(
        ("--xen", "4.20", "--cpu", "cortex-a53", "--gic", 2),
        id="4.20-a53-gicv2",
        marks=pytest.mark.long,
    ),
]

# For tests whose subject does not depend on the core.
RELEASES = [PLATFORMS[0], PLATFORMS[3]]


def scrape(run, name):
    """What the lab's `scrape NAME` saved."""
    return Metrics((run.share / f"{name}.prom").read_text())


def printed(run):
    """The script's lines of the form `name value`, as a dict of integers."""
    return {name: int(value) for name, value in map(str.split, run.output.splitlines())}


def counters(metrics):
    """Every counter. A domain's are keyed by domid and UUID, which a rename does not change."""
    uuids = {s.labels["domid"]: s.labels["uuid"] for s in metrics.select("xenpmu_domain_info")}
    found = {}
    for name, samples in metrics.families.items():
        for sample in samples if name.endswith("_total") else []:
            labels = sample.labels | {"domain": uuids.get(sample.labels.get("domid"))}
            found[name, frozenset(labels.items())] = sample.value
    return found


def assert_none_fell(before, after):
    earlier, later = counters(before), counters(after)
    fallen = {key for key in earlier.keys() & later.keys() if later[key] < earlier[key]}
    assert not fallen, fallen


def unaccounted(metrics, event, mode):
    """The CPUs' count, less the domains' and the unowned."""
    cpus, *owners = (
        metrics.total(f"xenpmu_{family}_events_total", event=event, mode=mode)
        for family in ("cpu", "domain", "unowned")
    )
    assert cpus > 0
    return cpus - sum(owners)


def instruction_groups(count):
    """Configuration for that many rotating events, i0 and up, that all count instructions."""
    groups = (f"{{name: g{n}, events: [{{name: i{n}, code: 0x08}}]}}" for n in range(count))
    return f"groups: [{', '.join(groups)}]"
