# SPDX-License-Identifier: MIT
"""`xenpmud --check`, on the shipped files and on files as people really save them."""

import re
import subprocess

import pytest
import yaml

from support.daemon import ROOT, XENPMUD

DEFAULT = ROOT / "config/xenpmud.yaml"
EXAMPLES = sorted((ROOT / "config").glob("example-*.yaml"))
MANUAL = (ROOT / "docs/configuration.md").read_text()


@pytest.fixture
def check(tmp_path):
    def run(content, *options, status=0):
        (tmp_path / "t.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        command = [XENPMUD, "--check", "--config", "t.yaml", *options]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run


def settings(output):
    """The part of the output that is YAML."""
    return re.search(r"^listen:.*?^cpus:.*?$", output, re.M | re.S).group()


def test_without_xen_the_plan_is_for_a_generic_core(check):
    output = check("groups: [l1d, l1i, l2]")
    assert "core generic (six counters" in output
    assert "cycle counter  0x0011  cpu_cycles\n" in output
    # Six events on four free counters.
    assert re.findall(r"turn \d of \d", output) == ["turn 1 of 2", "turn 2 of 2"]
    assert re.findall(r"(\w+) +(\d+)%", output) == [("l1d", "50"), ("l1i", "50"), ("l2", "50")]


def test_a_scenario_supplies_the_core(check, tmp_path):
    (tmp_path / "n3.yaml").write_text(
        "midr: 0x410fd8e0\n"
        "domains:\n"
        "- name: a\n"
        "  rates: {cycles: 1e9, stall_slot_frontend: 1e9, stall_frontend_flush: 1e6}\n"
    )
    output = check("groups: [topdown, {name: g, events: [ld_spec]}]", "--simulate", "n3.yaml")
    assert "core neoverse-n3" in output
    assert "0x8162  stall_frontend_flush" in output
    assert "topdown_frontend_bound_ratio = " in output
    assert 'note: neoverse-n3: event "ld_spec" is absent' in output


def test_an_error_gives_its_place_and_a_suggestion(check):
    errors = check("groups:\n  - name: g\n    events: [l1d_cahce]\n", status=1)
    assert 't.yaml:3:14: unknown event "l1d_cahce"; did you mean "l1d_cache"?' in errors


def test_a_plan_that_does_not_fit_fails_the_check(check):
    events = ", ".join(f"{{name: e{n}, code: 8}}" for n in range(7))
    assert "too many pinned events" in check(f"pinned: [{events}]", status=1)


def test_the_installed_file_shows_the_true_defaults(check):
    uncommented = re.sub(r"^#(?=\w)", "", DEFAULT.read_text(), flags=re.M)
    defaults = yaml.safe_load(settings(check("")))
    assert check(DEFAULT.read_text()) == check("")
    assert settings(check(uncommented)) == settings(check(""))
    assert defaults.keys() <= yaml.safe_load(uncommented).keys()


def test_the_manual_has_every_key_and_valid_examples(check):
    for context in ["{}", "cpus: {{{}}}", "pinned: [{{{}}}]", "metrics: [{{{}}}]"]:
        errors = check(context.format("qqqqqqqq: 1"), status=1)
        for key in errors.split("the keys here are ")[1].strip().split(", "):
            assert f"`{key}`" in MANUAL
    for example in re.findall(r"```yaml\n(.*?)```", MANUAL, re.S):
        check(example)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_the_resolved_settings_read_back_the_same(check, path):
    output = check(path.read_text())
    assert check(settings(output)) == output


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_the_way_a_file_was_saved_does_not_matter(check, path):
    text = path.read_text()
    expected = check(text)
    for variant in [
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        text.encode("utf-16"),
        "---\n" + text.replace("\n", "  \n\n"),
        re.sub(r"cpu_cycles,|groups:|- l2|- llc", lambda word: word.group().upper(), text),
    ]:
        assert check(variant) == expected
