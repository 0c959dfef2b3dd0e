# SPDX-License-Identifier: MIT
"""Vendors' event names, which only an arm64 build of libpfm4 has."""

from support.lab import run_lab

# A Kunpeng 920 beside a ThunderX2; dom0's own /proc/cpuinfo shows neither.
SCRIPT = """
cat >host.yaml <<END
cores: [{midr: 0x480fd010, cpus: 1}, {midr: 0x431f0af1, cpus: 1}]
domains: [{name: a, rates: {cycles: 1e9, 0x7007: 1e6, 0x150: 1e6}}]
END
echo 'groups: [{name: g, events: [MEM_STALL_L2MISS, isb_empty]}]' >good.yaml
echo 'pinned: [mem_stall_l2mis]' >bad.yaml
xenpmud --check --config good.yaml --simulate host.yaml
xenpmud --check --config bad.yaml 2>&1 || true
"""


def test_each_core_of_a_mixed_host_uses_its_own_table(tmp_path):
    output, _ = run_lab(tmp_path, SCRIPT, "--smp", 1)
    kunpeng, thunderx2 = output.split("core thunderx2")
    assert "0x7007  mem_stall_l2miss" in kunpeng
    assert "0x0150  isb_empty" in thunderx2
    assert 'kunpeng-920: event "isb_empty" is absent' in output
    assert 'thunderx2: event "mem_stall_l2miss" is absent' in output
    assert 'did you mean "MEM_STALL_L2MISS"?' in output
