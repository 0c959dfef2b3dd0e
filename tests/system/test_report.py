# SPDX-License-Identifier: MIT
"""xenpmuctl report on made-up profiles, and the refusals of record that need no Xen."""

import gzip
import os
import re
import subprocess

import pytest

from support.profiles import Profile, Row, folded, go_pprof, go_top, report, xenpmuctl

TEXT = 0xFFFF800008010000
KASLR = 0x20E016000000
MODULE = 0xFFFF800001000000
MAP = f"""\
{TEXT:x} T _stext
{TEXT + 0x800:x} T vectors
{TEXT + 0x2800:x} T __bp_harden_el1_vectors
{TEXT + 0x5000:x} T __first
{TEXT + 0x5000:x} t first
{TEXT + 0x5100:x} T second
{TEXT + 0x5200:x} W third
{TEXT + 0x5300:x} D _etext
{MODULE:x} t in_module\t[ext4]
"""
PROGRAM = """
    .text
    .type outer, %function
outer: nop
label: nop; nop; nop
    .size outer, . - outer
    nop; nop; nop; nop
bare: nop; nop
    .data
datum: .quad 0
"""


def kernel_profile(tmp_path, offset=0, vbar=0x800):
    profile = Profile()
    profile.comment(f"vbar_el1={TEXT + offset + vbar:#x} web:kernel")
    for address, samples in (0x5000, 50), (0x50FC, 20), (0x5100, 20), (0x5300, 6):
        profile.sample("web", "kernel", [TEXT + offset + address], samples)
    profile.sample("web", "kernel", [MODULE + 4], 4)
    return profile.save(tmp_path / "kernel.pprof")


def with_map(tmp_path, content):
    (tmp_path / "map").write_bytes(content if isinstance(content, bytes) else content.encode())
    return "--symbols", f"web={tmp_path / 'map'}"


def refusal(*arguments, status=1):
    done = xenpmuctl(*arguments, status=status)
    assert done.stdout == ""
    return done.stderr


@pytest.fixture
def mixed(tmp_path):
    profile = Profile()
    profile.sample("web", "kernel", [0x1000], 6, 600)
    profile.sample("web", "user", [0x2000], 1, 900)
    profile.sample("web", "hypervisor", [(0x3000, "do_trap")], 2, 200)
    profile.sample("db", "hypervisor", [0], 3, 300, domid=2)
    return profile.save(tmp_path / "mixed.pprof")


@pytest.fixture
def elf(tmp_path):
    link = "-Wl,-N,-e,0,-Ttext=0x1000,--build-id=0xabcdef01"
    command = ["aarch64-linux-gnu-gcc", "-nostdlib", "-static", link, "-x", "assembler", "-"]
    subprocess.run([*command, "-o", tmp_path / "elf"], input=PROGRAM, text=True, check=True)
    return tmp_path / "elf"


def test_rows_are_weighted_and_ordered_by_events(mixed):
    assert list(report(mixed).items()) == [
        ("web:user", Row(1, 45)),
        ("web:kernel", Row(6, 30)),
        ("xen", Row(5, 25)),
    ]
    assert list(report(mixed, "-l")) == [
        ("web:user", "(no symbols)"),
        ("web:kernel", "(no symbols)"),
        ("xen", "(unknown place)"),
        ("xen", "do_trap"),
    ]


@pytest.mark.parametrize(
    "options, samples",
    [
        (("--domain", "web"), {"web:user": 1, "web:kernel": 6, "xen": 2}),
        (("--domain", "2"), {"xen": 3}),
        (("-d", "db", "-d", "web", "--mode", "Hypervisor"), {"xen": 5}),
        (("--mode", "guest"), {"web:user": 1, "web:kernel": 6}),
        (("--mode", "u", "--mode", "h"), {"web:user": 1, "xen": 5}),
    ],
)
def test_filters(mixed, options, samples):
    rows = report(mixed, *options)
    assert {image: row.samples for image, row in rows.items()} == samples
    assert sum(row.percent for row in rows.values()) == pytest.approx(100, abs=0.02)


def test_folded_stacks(mixed):
    assert folded(mixed) == {
        "web;user;[web:user]": 900,
        "web;kernel;[web:kernel]": 600,
        "db;hypervisor;(unknown place)": 300,
        "web;hypervisor;do_trap": 200,
    }


# The plain vectors, and each of Spectre-BHB's copies.
@pytest.mark.parametrize("vbar", [0x800, 0x2800, 0x3000, 0x3800])
@pytest.mark.parametrize("offset", [0, KASLR, KASLR + 0x10000, -0x200000])
def test_kaslr(tmp_path, vbar, offset):
    rows = report(kernel_profile(tmp_path, offset, vbar), "-l", *with_map(tmp_path, MAP))
    assert {key: row.samples for key, row in rows.items()} == {
        ("web:kernel", "first"): 70,
        ("web:kernel", "second"): 20,
        # Modules are named only by the kallsyms of the same boot.
        **({("web:kernel", "(no symbols)"): 10} if offset else {}),
        **({} if offset else {("web:kernel", "(no symbols)"): 6, ("web:[ext4]", "in_module"): 4}),
    }


def test_vectors_that_cannot_fit_are_refused(tmp_path):
    path = kernel_profile(tmp_path, KASLR, 0x4000)
    assert "does not match the web:kernel" in refusal("report", *with_map(tmp_path, MAP), path)


@pytest.mark.parametrize(
    "saved",
    [
        MAP.replace("\n", "\r\n"),
        "\ufeff" + MAP,
        "\n" + MAP.replace("\n", " \n\n").rstrip(),
        re.sub(r"(?m)^\w+", lambda m: m[0].upper(), MAP.replace("\t", "  ")),
        "".join(reversed(MAP.splitlines(True))) + "                 U undefined\n",
    ],
)
def test_a_map_reads_the_same_however_it_was_saved(tmp_path, saved):
    path = kernel_profile(tmp_path)
    clean = report(path, "-l", *with_map(tmp_path, MAP))
    assert report(path, "-l", *with_map(tmp_path, saved)) == clean


def test_a_map_can_come_through_a_pipe(tmp_path):
    options = ("-l", "--symbols", "web=/dev/stdin", kernel_profile(tmp_path))
    assert " second\n" in xenpmuctl("report", *options, input=MAP).stdout


@pytest.mark.parametrize(
    "content, message",
    [
        ("", "has no symbols"),
        (MAP[: MAP.index("W third")], "map:7: expected an address"),
        (MAP[: MAP.index("ird")], "is cut short"),
        (MAP.encode("utf-16"), "UTF-16"),
        (gzip.compress(MAP.encode(), mtime=0), "compressed"),
        (re.sub(r"(?m)^\w+", "0" * 16, MAP), "kptr_restrict"),
        ("ffffffffffffffff B The real System.map is in the linux-image-dbg package\n", "-dbg"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_useless_map_is_explained(tmp_path, content, message):
    assert message in refusal("report", *with_map(tmp_path, content), kernel_profile(tmp_path))


def test_a_maps_size_is_limited(tmp_path):
    path = kernel_profile(tmp_path)
    options = with_map(tmp_path, MAP.ljust(64 << 20))
    assert ("web:kernel", "first") in report(path, "-l", *options)
    os.truncate(tmp_path / "map", (64 << 20) + 1)
    assert "limit of 64 MiB" in refusal("report", *options, path)
    assert "limit of 64 MiB" in refusal("report", "--symbols", "web=/dev/zero", path)


def test_elf_symbols_cover_only_their_own_code(tmp_path, elf):
    profile = Profile()
    for address, samples in (0x1008, 1), (0x1010, 2), (0x1024, 4), (0x1028, 8):
        profile.sample("web", "kernel", [address], samples)
    rows = report(profile.save(tmp_path / "p"), "-l", "--symbols", f"web={elf}")
    assert {symbol: row.samples for (_, symbol), row in rows.items()} == {
        "outer": 1,
        "bare": 4,
        "(no symbols)": 10,
    }


def test_a_truncated_elf_file_is_refused(tmp_path, mixed, elf):
    whole = elf.read_bytes()
    for size in 4, 20, 64, len(whole) // 2, len(whole) - 1:
        assert "cut short" in refusal("report", *with_map(tmp_path, whole[:size]), mixed)


@pytest.mark.parametrize("domain, mode", [("xen", "hypervisor"), ("web", "kernel")])
def test_a_build_id_must_match(tmp_path, elf, domain, mode):
    def recorded(build_id):
        profile = Profile()
        profile.image("xen" if domain == "xen" else "web:kernel", build_id)
        profile.sample("web", mode, [0x1000])
        return "-l", "--symbols", f"{domain}={elf}", profile.save(tmp_path / "p")

    assert " outer\n" in xenpmuctl("report", *recorded("abcdef01")).stdout
    assert "its build ID is abcdef01, not abcdef02" in refusal("report", *recorded("abcdef02"))


def test_a_map_cannot_vouch_for_xen(tmp_path, mixed):
    with_map(tmp_path, "3000 T wrong\n")
    assert "build ID is missing" in refusal("report", "--symbols", f"xen={tmp_path}/map", mixed)


@pytest.mark.parametrize(
    "frames, link, stack",
    [
        ([0x5000, 0x5200], 0x5110, "third;second;first"),  # a leaf with no frame record
        ([0x5000], 0x5110, "second;first"),
        ([0x5000, 0x5110], 0x5110, "second;first"),  # the record holds the same address
        ([0x5000, 0x5200], 0x5010, "third;first"),  # left by a call that the leaf made
        ([0x5000, 0x5200], 0x5400, "third;first"),  # not in code
        ([0x5000, 0x5200], 0x51FC, "third;first"),  # a pointer to `third`
        ([0x5400, 0x5200], 0x5110, "third;[web:kernel]"),
    ],
)
def test_the_link_register_counts_only_where_symbols_prove_it(tmp_path, frames, link, stack):
    profile = Profile()
    profile.sample("web", "kernel", [TEXT + frame for frame in frames], link=TEXT + link)
    path = profile.save(tmp_path / "p")
    assert list(folded(path, *with_map(tmp_path, MAP))) == [f"web;kernel;{stack}"]


def test_names_stay_text(tmp_path):
    profile = Profile()
    profile.sample("a;b\n\x1b[2J\u202e", "kernel", [(4, b"f;\r\xff%s")])
    path = profile.save(tmp_path / "p")
    domain = r"a;b\x0a\x1b[2J\xe2\x80\xae"
    assert list(report(path, "-l")) == [(f"{domain}:kernel", r"f;\x0d\xff%s")]
    assert list(folded(path)) == [domain.replace(";", r"\x3b") + r";kernel;f\x3b\x0d\xff%s"]


def test_what_go_pprof_merges_can_be_reported(tmp_path):
    path, merged = kernel_profile(tmp_path, KASLR), tmp_path / "merged"
    merged.write_bytes(go_pprof("-proto", path, path))
    assert go_top(merged)[0] == 200
    assert report(merged, "-l", *with_map(tmp_path, MAP))["web:kernel", "first"] == Row(140, 70)

    other_boot = path.rename(tmp_path / "first"), kernel_profile(tmp_path, 0x200000)
    merged.write_bytes(go_pprof("-proto", *other_boot))
    assert "does not match" in refusal("report", *with_map(tmp_path, MAP), merged)


def test_losses_are_reported(tmp_path):
    profile = Profile()
    for comment in "lost_samples=12", "throttled_ns=1500000000", "simplified_samples=7":
        profile.comment(comment)
    warnings = xenpmuctl("report", profile.save(tmp_path / "p")).stderr
    assert all(part in warnings for part in ("12 samples were lost", "1.500 s", "so 7 samples"))


def test_a_damaged_profile_is_refused(tmp_path, mixed):
    whole, path = mixed.read_bytes(), tmp_path / "damaged"
    flipped = whole[:40] + bytes([whole[40] ^ 1]) + whole[41:]
    cuts = [whole[:size] for size in (0, 1, 17, 18, len(whole) // 2, len(whole) - 1)]
    for content in *cuts, flipped, whole + whole, gzip.compress(gzip.decompress(whole)[:-40]):
        path.write_bytes(content)
        assert re.search("cut short|is not a", refusal("report", path))


def test_unpacking_is_bounded(tmp_path):
    path = tmp_path / "bomb"
    bomb = gzip.compress(bytes((256 << 20) + 1), 1)
    path.write_bytes(bomb)
    assert "more than 256 MiB" in refusal("report", path)
    path.write_bytes(bomb[:-4] + (1000).to_bytes(4, "little"))
    assert "damaged" in refusal("report", path)
    # Empty mappings, each of which would take 40 times its size.
    path.write_bytes(gzip.compress(b"\x1a\x00" * (1 << 20)))
    assert "is not a profile" in refusal("report", path)


def test_a_stacks_depth_is_limited(tmp_path):
    for depth, status in (64, 0), (65, 1):
        profile = Profile()
        profile.sample("web", "kernel", [TEXT + 0x5000] * depth, link=TEXT + 0x5110)
        options = ("--folded", *with_map(tmp_path, MAP), profile.save(tmp_path / "p"))
        assert xenpmuctl("report", *options, status=status).stdout.count(";") in (0, 2 + depth)


def test_an_unknown_domain_is_refused(mixed):
    assert 'did you mean "web"?' in refusal("report", "--domain", "webb", mixed)
    assert 'no samples of domain "9"' in refusal("report", "--symbols", "9=/dev/null", mixed)


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("report", "name one profile"),
        ("report --mode x p", "unknown mode"),
        ("report --symbols vmlinux p", "DOMAIN=FILE"),
        ("record", "-o FILE"),
        ("record -o p -F 5001", "from 1 to 5000"),
        ("record -o p -c 9999", "from 10000 to 2000000000"),
        ("record -o p -c 10000 -F 1", "not both"),
        ("record -o p -e a -e b", "one event"),
        ("record -o p --duration soon", "such as 500ms"),
    ],
)
def test_bad_usage(arguments, message):
    assert message in refusal(*arguments.split(), status=2)


@pytest.mark.parametrize("command", ["record", "report"])
def test_help_has_examples(command):
    assert f"Examples:\n  xenpmuctl {command}" in xenpmuctl(command, "--help").stdout


def test_record_checks_its_output_first(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "link").symlink_to("elsewhere")
    for name in "fifo", "link", ".":
        assert "not a regular file" in refusal("record", "-o", tmp_path / name)
    assert "No such file" in refusal("record", "-o", tmp_path / "missing/p")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["fifo", "link"]
