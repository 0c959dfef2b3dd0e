# SPDX-License-Identifier: MIT
"""The packages of `make deb`, from lintian's verdict to their purge from a clean dom0."""

import re
import shutil
from pathlib import Path

import pytest

from support.daemon import Metrics
from support.lab import run_lab
from support.packaging import PROJECT, RELEASES, run

pytestmark = pytest.mark.long


def field(deb, name):
    return run("dpkg-deb", "--field", deb, name).strip()


def one(folder, package):
    (deb,) = folder.glob(f"{package}_*.deb")
    return deb


def repack(deb, version, target):
    """Stands in for a later build of the same package."""
    tree = target.with_suffix("")
    run("dpkg-deb", "--raw-extract", deb, tree)
    control = tree / "DEBIAN/control"
    control.write_text(re.sub(r"(?m)^Version: .*", f"Version: {version}", control.read_text()))
    run("dpkg-deb", "-Znone", "--root-owner-group", "--build", tree, target)
    shutil.rmtree(tree)


def download(release, folder, *packages):
    """Fetches Debian's packages, and those of their dependencies that dom0 lacks."""
    apt = run("lab/steps/apt", release).strip()
    sysroot = run("lab/steps/sysroot", release).strip()
    (folder / "partial").mkdir(parents=True)
    command = ["apt-get", "-c", f"{apt}/apt.conf", "-o", f"Dir::Cache::archives={folder}"]
    command += ["-o", f"Dir::State::status={sysroot}/root/var/lib/dpkg/status"]
    command += ["-o", "Dir::Cache::pkgcache=", "-o", "Debug::NoLocking=true"]
    run(*command, "--yes", "install", "--download-only", *packages)


@pytest.fixture(scope="module", params=RELEASES)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def debs(release):
    run("make", "deb", f"RELEASES={release}")
    return PROJECT / "build/deb" / release


@pytest.fixture(scope="module")
def life(release, debs, tmp_path_factory):
    """Boots the packaged hypervisor, runs life-cycle.sh, and returns the folder of evidence."""
    folder = tmp_path_factory.mktemp("life")
    share = folder / "share"
    shutil.copytree(debs, share / "ours")
    theirs = f"xen-hypervisor-{release}-arm64"
    download(release, share / "debian", theirs, "grub2-common")

    (share / "newer").mkdir()
    daemon, hypervisor = one(debs, "xenpmud"), one(debs, "xenpmud-hypervisor")
    fixed = run("lab/source", "--version", release).strip() + "+fix1"
    repack(daemon, field(daemon, "Version") + "+1", share / "newer/xenpmud.deb")
    repack(one(share / "debian", theirs), fixed, share / "newer/xen-hypervisor.deb")
    repack(hypervisor, f"{fixed}~pmu0.1.0", share / "newer/xenpmud-hypervisor.deb")

    for deb in (hypervisor, one(share / "debian", theirs)):
        run("dpkg-deb", "--extract", deb, share / "files")
    options = ["--xen", release, "--clean", "--systemd", "--exact", "--timeout", 1800]
    options += ["--hypervisor", share / f"files/boot/xen-{release}-pmu-arm64.efi"]
    return run_lab(folder, Path(__file__).with_name("life-cycle.sh").read_text(), *options).share


def scrape(life, name):
    return Metrics((life / f"{name}.prom").read_text())


def instructions(metrics, domain):
    return metrics.value("xenpmu_domain_events_total", domain=domain, event="inst_retired")


def warnings(metrics):
    return [metrics.value(f"xenpmu_hypervisor_{name}") for name in ("outdated", "reboot_required")]


def boot_menu(folder):
    """The hypervisors that GRUB loads, with the default first."""
    images = re.findall(r"xen_hypervisor\s+/boot/(\S+)", (folder / "grub.cfg").read_text())
    return list(dict.fromkeys(image.removesuffix(".efi") for image in images))


def test_lintian_finds_no_error(debs):
    run("lintian", "--fail-on=error", *debs.iterdir(), one(debs.with_name("native"), "xenpmud"))


def test_versions_and_dependencies_belong_to_the_release(release, debs):
    debian_version = run("lab/source", "--version", release).strip()
    assert field(one(debs, "xenpmud-hypervisor"), "Version").startswith(f"{debian_version}~pmu")
    depends = field(one(debs, "xenpmud"), "Depends")
    assert f"libxenmisc{release} (>= " in depends
    assert {"4.17": "libgnutls30 ", "4.20": "libgnutls30t64 "}[release] in depends


def test_native_package_runs(debs, tmp_path):
    run("dpkg-deb", "--extract", one(debs.with_name("native"), "xenpmud"), tmp_path)
    run(tmp_path / "usr/sbin/xenpmud", "--check", "--config", tmp_path / "etc/xenpmud/xenpmud.yaml")


def test_configuration_is_debians_plus_the_driver(release, life):
    def options(name):
        text = (life / f"files/boot/xen-{release}-{name}.config").read_text()
        return {line for line in re.findall(r"(?m)^CONFIG_.*", text) if "_VERSION=" not in line}

    driver = {f"CONFIG_ARM64_{name}=y" for name in ("PMU", "PMU_IRQ", "PMU_SAMPLING", "VPMU")}
    assert options("pmu-arm64") == options("arm64") | driver
    symbols = life / f"files/usr/lib/debug/boot/xen-syms-{release}-pmu-arm64"
    assert "pmu_sysctl" in run("aarch64-linux-gnu-nm", symbols)


def test_grub_offers_both_hypervisors_and_prefers_ours(release, life):
    ours, debians = f"xen-{release}-pmu-arm64", f"xen-{release}-arm64"
    assert boot_menu(life / "grub-installed") == [ours, debians]
    assert boot_menu(life / "grub-purged") == [debians]


def test_service_counts_exactly(debs, life):
    version = field(one(debs, "xenpmud-hypervisor"), "Version")
    assert (life / "changeset").read_text().strip() == version
    assert (life / "verify.log").read_text() == ""
    assert (life / "http-user").read_text().split() == ["xenpmud"]
    assert instructions(scrape(life, "started"), "first") == 2 * 1_000_000 + 4


def test_reload_restart_and_upgrade(life):
    names = ("started", "reloaded", "restarted", "upgraded")
    started, reloaded, restarted, upgraded = scrapes = [scrape(life, name) for name in names]
    starts = [metrics.value("process_start_time_seconds") for metrics in scrapes]
    assert starts[0] == starts[1] < starts[2] < starts[3]
    assert not started.select("xenpmu_vcpu_events_total")
    assert reloaded.select("xenpmu_vcpu_events_total")
    assert instructions(reloaded, "first") == 2 * 1_000_000 + 4
    assert instructions(restarted, "second") == 2 * 3_000_000 + 4
    assert upgraded.select("xenpmu_vcpu_events_total"), "the edited configuration was lost"


def test_security_update_warns_until_the_rebuilt_hypervisor_runs(life):
    assert warnings(scrape(life, "started")) == [0, 0]
    assert not re.search("WARNING: xenpmud|Reboot", (life / "install.log").read_text())

    assert "WARNING: xenpmud-hypervisor" in (life / "security-update.log").read_text()
    assert warnings(scrape(life, "outdated")) == [1, 0]

    assert "WARNING" not in (life / "rebuilt.log").read_text()
    assert (life / "reboot-rebuilt").read_text() == "xenpmud-hypervisor\n"
    assert warnings(scrape(life, "rebuilt")) == [0, 1]


def test_remove_keeps_the_configuration_and_purge_leaves_nothing(life):
    assert (life / "kept.yaml").read_text().endswith("per_vcpu: true\n")
    assert (life / "left-running").read_text() == ""
    assert (life / "left-behind").read_text() == ""
