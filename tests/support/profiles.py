# SPDX-License-Identifier: MIT
"""Reads profiles with `xenpmuctl report` and Go's pprof, and makes them up from pprof's schema."""

import gzip
import re
import subprocess
from collections import namedtuple

from support.daemon import CRASH, ROOT

XENPMUCTL = ROOT / "build/sanitized/xenpmuctl"
Row = namedtuple("Row", "samples percent")


def xenpmuctl(*arguments, status=0, **options):
    done = subprocess.run(
        [XENPMUCTL, *map(str, arguments)], capture_output=True, text=True, timeout=120, **options
    )
    assert done.returncode == status and not CRASH.search(done.stderr), done.stderr
    return done


def report(path, *options):
    """The rows in their order, by image or, with -l, by image and symbol."""
    rows = {}
    for line in xenpmuctl("report", *options, path).stdout.splitlines():
        if not line.startswith("#"):
            samples, percent, *key = re.split(r"  +", line.strip())
            rows[tuple(key) if "-l" in options else key[0]] = Row(int(samples), float(percent))
    return rows


def folded(path, *options):
    """The events of each stack."""
    lines = xenpmuctl("report", "--folded", *options, path).stdout.splitlines()
    return {stack: int(events) for stack, events in (line.rsplit(" ", 1) for line in lines)}


def go_pprof(*arguments):
    done = subprocess.run(["go", "tool", "pprof", *map(str, arguments)], capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def go_top(path, *options):
    """The total of samples, and each function's own, as Go's pprof counts them."""
    text = go_pprof("-top", "-sample_index=samples", "-nodefraction=0", *options, path).decode()
    rows = re.findall(r"^ *(\d+) +\S+% +\S+% +\d+ +\S+% +(.*)$", text, re.MULTILINE)
    return int(re.search(r"of (\d+) total", text)[1]), {name: int(flat) for flat, name in rows}


def varint(number):
    out = bytearray()
    while number >= 0x80:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes(out) + bytes([number])


def message(*fields):
    """A protocol buffer, from pairs of a field's number and its integer or bytes."""
    return b"".join(
        varint(number << 3) + varint(value)
        if isinstance(value, int)
        else varint(number << 3 | 2) + varint(len(value)) + value
        for number, value in fields
    )


class Profile:
    """A profile as `record` would write it, but encoded independently."""

    def __init__(self):
        self.strings, self.images, self.locations, self.functions = {b"": 0}, {}, {}, {}
        self.parts = []
        for name in "samples", "cpu_cycles":
            self.add(1, (1, self.string(name)), (2, self.string("count")))

    def add(self, number, *fields):
        self.parts.append(message((number, message(*fields))))

    def string(self, text):
        key = text if isinstance(text, bytes) else text.encode()
        return self.strings.setdefault(key, len(self.strings))

    def comment(self, text):
        self.parts.append(message((13, self.string(text))))

    def image(self, name, build_id=""):
        if name not in self.images:
            self.images[name] = number = len(self.images) + 1
            stored = self.string(name if build_id else "/" + name)
            self.add(
                3, (1, number), (3, 2**64 - 1), (5, stored), (6, self.string(build_id)), (7, 1)
            )
        return self.images[name]

    def function(self, name):
        if name not in self.functions:
            self.functions[name] = len(self.functions) + 1
            self.add(5, (1, self.functions[name]), (2, self.string(name)))
        return self.functions[name]

    def location(self, image, frame):
        """A frame is an address, or a pair of that and a symbol."""
        if (image, frame) not in self.locations:
            self.locations[image, frame] = number = len(self.locations) + 1
            address, symbol = frame if isinstance(frame, tuple) else (frame, None)
            line = [(4, message((1, self.function(symbol))))] if symbol else []
            self.add(4, (1, number), (2, self.image(image)), (3, address), *line)
        return self.locations[image, frame]

    def labels(self, **labels):
        return [
            (3, message((1, self.string(key)), (2, self.string(text))))
            for key, text in labels.items()
        ]

    def sample(self, domain, mode, frames, samples=1, events=None, link=0, image=None, domid=1):
        image = image or ("xen" if mode == "hypervisor" else f"{domain}:{mode}")
        self.add(
            2,
            (1, b"".join(varint(self.location(image, frame)) for frame in frames)),
            (2, varint(samples) + varint(events or samples * 1000)),
            *self.labels(domain=domain, domid=str(domid), vcpu="0", mode=mode),
            *([(3, message((1, self.string("link")), (3, link)))] if link else []),
        )

    def encode(self):
        return b"".join(self.parts) + message(*((6, text) for text in self.strings))

    def save(self, path):
        path.write_bytes(gzip.compress(self.encode(), 1))
        return path
