# SPDX-License-Identifier: MIT
"""Runs the real daemon on the simulator, and reads what it serves.

    with Daemon(tmp_path, scenario, config={"interval": "100ms"}) as daemon:
        ipc = daemon.wait_for_value("xenpmu_domain_ipc", domain="web")
        cycles = daemon.metrics().value("xenpmu_domain_events_total", domain="web", ...)
        domains = daemon.json("/api/v1/domains")["domains"]

The binary is the sanitized build, unless the environment variable XENPMUD names another.
"""

import http.client
import json
import os
import re
import resource
import signal
import socket
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]
XENPMUD = Path(os.environ.get("XENPMUD", ROOT / "build/sanitized/xenpmud"))
DEADLINE_S = 60

# Signal 31 is SIGSYS: the seccomp filter refused a call.
CRASH = re.compile(r"Sanitizer|runtime error:|HTTP process was killed by signal (4|6|7|8|11|31) ")
SAMPLE = re.compile(r"([a-zA-Z_:][a-zA-Z0-9_:]*)(?:\{(.*)\})? (\S+)", re.DOTALL)
LABEL = re.compile(r'([a-zA-Z_][a-zA-Z0-9_]*)="((?:[^"\\]|\\["\\n])*)"(?:,|\Z)')


def wait_for(condition, what="the condition", deadline_s=DEADLINE_S):
    """Polls until condition() gives something other than None, False or empty, and returns that."""
    end = time.monotonic() + deadline_s
    while True:
        result = condition()
        if result or type(result) in (int, float):
            return result
        assert time.monotonic() < end, f"gave up waiting for {what}"
        time.sleep(0.02)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def set_fd_limit(pid, soft):
    """From a process of the same user, which needs no capability."""
    if not (helper := os.fork()):
        owner = [line.split()[1] for line in open(f"/proc/{pid}/status") if line[1:4] == "id:"]
        os.setgid(int(owner[-1]))
        os.setuid(int(owner[-2]))
        hard = resource.prlimit(pid, resource.RLIMIT_NOFILE)[1]
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (soft, hard))
        os._exit(0)
    assert os.waitpid(helper, 0)[1] == 0


def run_xenpmud(*arguments, **options):
    """For a run that ends by itself, such as --check."""
    done = subprocess.run(
        [XENPMUD, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=DEADLINE_S,
        **options,
    )
    assert not CRASH.search(done.stderr), done.stderr
    return done


def parse_labels(text):
    labels, at = {}, 0
    while at < len(text):
        match = LABEL.match(text, at)
        assert match and match[1] not in labels, f"bad labels: {text}"
        labels[match[1]] = re.sub(r"\\(.)", lambda m: "\n" if m[1] == "n" else m[1], match[2])
        at = match.end()
    return labels


@dataclass(frozen=True)
class Sample:
    name: str
    labels: dict
    value: int | float  # an int, exactly, if it was written as one


class Metrics:
    """A scrape. Parsing fails on a repeated series, or a family that is split or has no TYPE."""

    def __init__(self, text):
        self.text = text
        self.families = {}
        self.series = {}
        family = None
        assert text.endswith("\n")
        for line in text[:-1].split("\n"):
            if line.startswith("# TYPE "):
                family = line.split()[2]
                assert family not in self.families, f"{family} appears twice"
                self.families[family] = []
            elif not line.startswith("# HELP "):
                name, labels, value = SAMPLE.fullmatch(line).groups()
                number = int(value) if value.isdigit() else float(value)
                sample = Sample(name, parse_labels(labels or ""), number)
                key = (name, frozenset(sample.labels.items()))
                assert name == family and key not in self.series, f"misplaced: {line}"
                self.families[name].append(sample)
                self.series[key] = number

    def select(self, name, /, **labels):
        """The family's samples that have these labels, among others."""
        wanted = {key: str(value) for key, value in labels.items()}.items()
        return [s for s in self.families.get(name, []) if wanted <= s.labels.items()]

    def get(self, name, /, **labels):
        """The value of the one such sample, or None if there is none."""
        samples = self.select(name, **labels)
        assert len(samples) <= 1, f"{name}{labels} is ambiguous: {samples[:3]}"
        return samples[0].value if samples else None

    def value(self, name, /, **labels):
        value = self.get(name, **labels)
        assert value is not None, f"{name}{labels} is absent"
        return value

    def total(self, name, /, **labels):
        return sum(sample.value for sample in self.select(name, **labels))

    def label_values(self, name, label, /, **labels):
        return {sample.labels[label] for sample in self.select(name, **labels)}


@dataclass(frozen=True)
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        assert self.headers["Content-Type"] == "application/json"
        return json.loads(self.body.decode())


def exchange(connection, path, method="GET", headers=None, body=None):
    """One request on a connection, which stays open."""
    connection.request(method, path, body, headers or {})
    response = connection.getresponse()
    return Response(response.status, response.headers, response.read())


def as_file(path, content):
    """A Path is used where it is. YAML text, or data to dump as YAML, is written to `path`."""
    if isinstance(content, Path):
        return content
    path.write_text(content if isinstance(content, str) else yaml.safe_dump(content))
    return path


class Daemon:
    """A context manager that waits for readiness, and at its end for a clean exit.

    `scenario` and `config` are each a Path, YAML text or a dict. The daemon gets --listen with a
    free port, unless `port` says on which port of 127.0.0.1 the configuration has it listen.
    `tls` (an ssl.SSLContext) and `headers` are used for every request. `popen` goes to Popen.
    """

    def __init__(
        self, folder, scenario, config=None, *, port=None, tls=None, headers=None, **popen
    ):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.scenario_path = as_file(self.folder / "scenario.yaml", scenario)
        self.config_path = as_file(self.folder / "xenpmud.yaml", config or "")
        self.log_path = self.folder / "xenpmud.log"
        self.port, self.chooses_port = port, port is None
        self.tls, self.headers, self.popen = tls, headers or {}, popen
        self.process = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, failure, *_):
        if failure:
            self.kill()
            print(self.log)
        else:
            self.stop()

    def spawn(self):
        """Starts it without waiting."""
        command = [XENPMUD, "--simulate", self.scenario_path, "--config", self.config_path]
        self.port = self.port or free_port()
        if self.chooses_port:
            command += ["--listen", self.address]
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(command, stderr=log, **self.popen)

    def start(self):
        """Starts it, on the same port if it ran before, and waits for the first collection."""
        may_retry = self.port is None
        self.spawn()
        wait_for(lambda: "listening on" in self.log or self.process.poll() is not None, "start-up")
        if may_retry and "Address already in use" in self.log:
            self.port = None  # another test took it meanwhile
            return self.start()
        assert self.process.poll() is None, self.log
        return self

    def stop(self):
        if self.process.poll() is None:
            # Not the other way round: SIGCONT would hang LeakSanitizer's check at exit.
            self.process.send_signal(signal.SIGCONT)
            self.process.terminate()
            assert self.process.wait(DEADLINE_S) == 0, self.log
        assert not CRASH.search(self.log), self.log

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def reload(self, config=None):
        """Rewrites the configuration if one is given, sends SIGHUP, and says whether it applied."""
        if config is not None:
            as_file(self.config_path, config)
        seen = len(self.log)
        self.process.send_signal(signal.SIGHUP)
        outcome = wait_for(lambda: re.search("reloaded the|reload failed", self.log[seen:]))
        return outcome[0] == "reloaded the"

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    @property
    def address(self):
        return f"127.0.0.1:{self.port}"

    @property
    def url(self):
        return f"{'https' if self.tls else 'http'}://{self.address}"

    @property
    def pid(self):
        return self.process.pid

    @property
    def http_pid(self):
        """That of the HTTP process, or None between two."""
        children = Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()
        return int(children[0]) if children else None

    def connect(self):
        if self.tls:
            return http.client.HTTPSConnection(self.address, timeout=DEADLINE_S, context=self.tls)
        return http.client.HTTPConnection(self.address, timeout=DEADLINE_S)

    def request(self, path, method="GET", headers=None, body=None):
        connection = self.connect()
        try:
            return exchange(connection, path, method, self.headers | (headers or {}), body)
        finally:
            connection.close()

    def json(self, path, method="GET", status=200):
        response = self.request(path, method)
        assert response.status == status, response.body
        return response.json()

    def metrics(self):
        response = self.request("/metrics")
        assert response.status == 200, response.body
        return Metrics(response.body.decode())

    def wait_for_value(self, name, /, **labels):
        """The value of a series, once it exists."""
        return wait_for(lambda: self.metrics().get(name, **labels), f"{name}{labels}")

    def wait_for_metrics(self, condition):
        """The first scrape of which condition(metrics) is true."""
        return wait_for(
            lambda: condition(metrics := self.metrics()) and metrics or None, "a scrape"
        )

    def wait_for_collections(self, count=1):
        """A scrape made after that many more collections."""
        goal = self.metrics().value("xenpmu_collections_total") + count
        return self.wait_for_metrics(lambda m: m.value("xenpmu_collections_total") >= goal)
