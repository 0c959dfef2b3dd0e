# SPDX-License-Identifier: MIT
"""What a sample costs, in instructions, beside perf record; and report's time for a large profile.

A fixed piece of work times itself on one CPU where an instruction takes 1 ns. Whatever the
profiler runs meanwhile, in Xen, the kernel or its own process, makes that longer.
"""

import random
import re
import resource
import subprocess
import tempfile
from pathlib import Path

from support.bench import heading, ratio, row
from support.daemon import ROOT
from support.lab import run_lab
from support.profiles import Profile, varint

PERIOD = 125_000
# Long enough for perf to write out its buffer, as it must in any real recording.
WORK = "profile-load 30000"
SAMPLES = 1_000_000
# Keeps the writing back of earlier files, and whatever follows a boot, out of the measurement.
SETTLE = "sync; sleep 40"

OURS = f"""
{SETTLE}; {WORK}
for stacks in '' -g; do
    {SETTLE}
    xenpmuctl record $stacks -c {PERIOD} -o /tmp/profile -- {WORK} 2>/tmp/log
    grep -o 'wrote [0-9]*' /tmp/log | cut -c7-
done
"""

PERF = f"""
{SETTLE}; {WORK}
for stacks in '' -g; do
    {SETTLE}
    perf record -a $stacks -e cycles -c {PERIOD} -B -N -o /tmp/profile -- {WORK} 2>/tmp/log
    perf report --stats -i /tmp/profile | awk '/SAMPLE events/ {{ print $3; exit }}'
done
cat /proc/kallsyms >kallsyms
"""


def sample_costs(folder, script, *options):
    """Without stacks, and with them."""
    folder.mkdir()
    alone, *rest = map(int, run_lab(folder, script, "--exact", *options).output.split())
    return [(ns - alone) / samples for ns, samples in zip(rest[::2], rest[1::2], strict=True)]


def large_profile(path, kallsyms):
    """No sample is merged with another, and they fall evenly on all of the kernel's functions."""
    text = kallsyms.read_text()
    starts = [int(address, 16) for address in re.findall(r"(?m)^(\w+) [Tt] ", text)]
    profile, chance = Profile(), random.Random(1)
    labels = profile.labels(domain="web", domid="1", vcpu="0", mode="kernel")
    for _ in range(SAMPLES):
        address = chance.choice(starts) + 4 * chance.randrange(4)
        location = varint(profile.location("web:kernel", address))
        profile.add(2, (1, location), (2, varint(1) + varint(PERIOD)), *labels)
    profile.save(path)
    return len(starts)


def cpu_seconds(*command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        heading("Profiler: instructions for each sample")
        ours = sample_costs(folder / "xen", OURS)
        perf = sample_costs(folder / "bare", PERF, "--bare")
        for option, our_cost, perf_cost in zip(("", " -g"), ours, perf, strict=True):
            row(f"xenpmuctl record{option}", our_cost, "instructions")
            row(f"perf record -a{option}, on Linux without Xen", perf_cost, "instructions")
            ratio("ours to perf's", our_cost, perf_cost, 2)

        kallsyms, path = folder / "bare/share/kallsyms", folder / "large.pprof"
        symbols = large_profile(path, kallsyms)
        heading(f"Profiler: report -l of {SAMPLES:,} samples and {symbols:,} symbols")
        command = ROOT / "build/xenpmuctl", "report", "-l", "--symbols", f"web={kallsyms}", path
        row("CPU time, the least of 3 runs", min(cpu_seconds(*command) for _ in range(3)), "s", 1)


if __name__ == "__main__":
    main()
