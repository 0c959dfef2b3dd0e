# SPDX-License-Identifier: MIT
"""Runs xenpmuctl, which is found beside the daemon's binary, directly or in a tmux terminal."""

import csv
import io
import os
import shlex
import subprocess

from support.daemon import CRASH, DEADLINE_S, XENPMUD, wait_for

XENPMUCTL = XENPMUD.with_name("xenpmuctl")

# Each would do harm in a terminal or a spreadsheet, or upset a column.
AWKWARD_NAMES = [
    "\x1b[2J\x1b]0;title\x07",
    "=1+1",
    '-a,"b"\r\nc',
    "\t@x",
    "<b>%s%n</b>",
    "\u65e5\u672c\u8a9e",
    "e\u0301e\u0301",
    "\u202eab\x9b",
    "a/../b?c#d &",
]


def environment(**variables):
    inherited = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    return inherited | {"LC_ALL": "C.UTF-8"} | variables


def command_line(daemon, command, *arguments):
    return [XENPMUCTL, command, *(["--url", daemon.url] if daemon else []), *map(str, arguments)]


def ctl(daemon, *arguments, status=0, **variables):
    """Runs a subcommand against the daemon, which may be None, and expects that status."""
    done = subprocess.run(
        command_line(daemon, *arguments),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=DEADLINE_S,
        env=environment(**variables),
    )
    assert done.returncode == status and not CRASH.search(done.stderr), done.stdout + done.stderr
    return done


def spawn(daemon, *arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command_line(daemon, *arguments), text=True, **pipes, **options)


def read_csv(text):
    rows = list(csv.DictReader(io.StringIO(text), strict=True))
    assert all(None not in row and None not in row.values() for row in rows), text
    return rows


class Terminal:
    """A subcommand in a tmux server of its own. When it ends, its status is shown as `exit N`."""

    def __init__(self, folder, daemon, *arguments, size=(80, 24), **variables):
        self.socket = folder / "tmux"
        settings = [f"{name}={value}" for name, value in variables.items()]
        command = shlex.join(map(str, ["env", *settings, *command_line(daemon, *arguments)]))
        script = f"trap : INT; {command}; echo exit $?; exec sleep 600"
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "sh", "-c", script)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if failure:
            print(self.text())
        self.tmux("kill-server")

    def tmux(self, *arguments):
        command = ["tmux", "-u", "-S", self.socket, "-f", "/dev/null", *map(str, arguments)]
        return subprocess.check_output(command, encoding="utf-8", env=environment())

    def text(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def resize(self, columns, lines):
        self.tmux("resize-window", "-x", columns, "-y", lines)

    def wait(self, *present, absent=()):
        """The screen's lines, once it shows all of `present` and none of `absent`."""

        def look():
            text = self.text()
            ready = all(each in text for each in present) and not any(a in text for a in absent)
            return ready and text.splitlines()

        return wait_for(look, f"{present} without {absent}")
