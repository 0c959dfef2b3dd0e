# SPDX-License-Identifier: MIT
"""The driver fits Xen's source, and Xen builds after every patch of the series."""

import os
import platform
import shutil

import pytest

from support.packaging import PROJECT, RELEASES, run

STEPS = sorted((PROJECT / "hypervisor/series").iterdir())
COMPILERS = {
    "arm64": "aarch64-linux-gnu-",
    "arm32": "arm-linux-gnueabihf-",
    "x86_64": "x86_64-linux-gnu-",
}


def copy_xen(folder, *release):
    return shutil.copytree(run("lab/source", *release).strip(), folder / "tree", symlinks=True)


def write_series(folder, release):
    run("make", "series", f"RELEASES={release}", f"BUILD={folder}")
    patches = sorted((folder / "series" / release).iterdir())
    assert len(patches) == len(STEPS)
    return patches


def git(tree, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@xenpmud.invalid"]
    return run("git", "-C", tree, *identity, *arguments)


def xen_repository(folder, *release):
    tree = copy_xen(folder, *release)
    git(tree, "init")
    git(tree, "add", "--force", ".")
    git(tree, "commit", "--message=Xen")
    return tree


def apply_series(tree, release, patches):
    """`git am` must give the same tree as hypervisor/apply."""
    run("hypervisor/apply", release, tree)
    git(tree, "add", "--force", ".")
    applied = git(tree, "write-tree")
    git(tree, "reset", "--hard")
    git(tree, "am", "--whitespace=error", *patches)
    assert git(tree, "write-tree") == applied


def build(tree, arch, *options):
    """Builds the hypervisor, and returns the names of its symbols."""
    make = ["make", "-C", tree / "xen", f"-j{os.cpu_count()}"]
    make += [f"XEN_TARGET_ARCH={arch}", f"CROSS_COMPILE={COMPILERS[arch]}"]
    config = "".join(f"CONFIG_{option}\n" for option in ("DEBUG=n", "DEBUG_INFO=n", *options))
    (tree / "xen/.config").write_text(config)
    run(*make, "olddefconfig")
    run(*make)
    return set(run(f"{COMPILERS[arch]}nm", "--just-symbols", tree / "xen/xen-syms").split())


@pytest.mark.parametrize("release", RELEASES)
def test_apply_fits_the_release(tmp_path, release):
    tree = copy_xen(tmp_path, release)
    run("hypervisor/apply", release, tree)
    ours = PROJECT / "hypervisor"
    sources = [path.relative_to(ours) for path in ours.glob("xen/**/*.[ch]")]
    assert sources
    assert [source for source in sources if not (tree / source).exists()] == []
    assert "pmu_context_switch" in (tree / "xen/arch/arm/domain.c").read_text()
    shutil.rmtree(tree)


@pytest.mark.long
@pytest.mark.parametrize("release", RELEASES)
def test_series_is_reproducible_and_equals_apply(tmp_path, release):
    patches = write_series(tmp_path / "first", release)
    again = write_series(tmp_path / "second", release)
    assert [patch.read_bytes() for patch in patches] == [patch.read_bytes() for patch in again]

    tree = xen_repository(tmp_path, release)
    apply_series(tree, release, patches)
    assert git(tree, "log", "-1", "--format=%B").strip() == (STEPS[-1] / "message").read_text()[:-1]


@pytest.mark.long
@pytest.mark.parametrize("release", RELEASES)
def test_every_patch_builds_and_so_does_xen_without_the_driver(tmp_path, release):
    tree = xen_repository(tmp_path, release)
    added = ["pmu_vcpu_init", "pmu_sysctl", "pmu_sample_sysctl", "vpmu_vcpu_init"]
    for number, patch in enumerate(write_series(tmp_path, release), 1):
        git(tree, "am", patch)
        assert build(tree, "arm64") & set(added) == set(added[:number]), patch.name

    assert not build(tree, "arm64", "ARM64_PMU=n") & set(added)
    for arch in ("arm32", "x86_64"):
        git(tree, "clean", "-dfx")
        assert "pmu_sysctl" not in build(tree, arch)
    if platform.machine() == "x86_64":  # a native build compiles each public header on its own
        assert "public/hpmu.h" in (tree / "xen/include/headers++.chk").read_text()


@pytest.mark.long
def test_series_builds_on_an_older_point_release(tmp_path):
    """That of Debian 12 without its security updates."""
    tree = xen_repository(tmp_path, "4.17", "main")
    apply_series(tree, "4.17", write_series(tmp_path, "4.17"))
    assert "vpmu_vcpu_init" in build(tree, "arm64")
