# SPDX-License-Identifier: MIT
"""Runs Debian's Prometheus on a free loopback port, and asks it questions.

    with Prometheus(tmp_path, scrape_config("127.0.0.1:19736")) as prometheus:
        ipc = prometheus.wait_for('xenpmu_domain_ipc{domain="web"}')[0].value

Prometheus takes five seconds to find its targets.
"""

import json
import re
import subprocess
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from support.daemon import DEADLINE_S, Sample, as_file, wait_for

LISTENING = re.compile(r'msg="Listening on".* address=(127\.0\.0\.1:\d+)')
READY = "Server is ready to receive web requests"


def scrape_config(*addresses, interval="1s"):
    """A configuration that scrapes these over plain HTTP."""
    job = {"job_name": "xenpmud", "static_configs": [{"targets": list(addresses)}]}
    return {"global": {"scrape_interval": interval}, "scrape_configs": [job]}


class Prometheus:
    """A context manager. `config` is a Path, YAML text or a dict; its paths start at `folder`."""

    def __init__(self, folder, config):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.config_path = as_file(self.folder / "prometheus.yml", config)
        self.log_path = self.folder / "prometheus.log"

    def __enter__(self):
        command = [
            "prometheus",
            f"--config.file={self.config_path}",
            f"--storage.tsdb.path={self.folder / 'data'}",
            "--web.listen-address=127.0.0.1:0",
        ]
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(command, stderr=log)
        try:
            wait_for(self.is_ready, "Prometheus to start")
        except BaseException:
            self.__exit__(True)
            raise
        self.url = f"http://{LISTENING.search(self.log)[1]}"
        return self

    def __exit__(self, failure, *_):
        self.process.kill()
        self.process.wait()
        if failure:
            print(self.log)

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    def is_ready(self):
        assert self.process.poll() is None, self.log
        return READY in self.log and LISTENING.search(self.log)

    def api(self, path, /, **parameters):
        """The `data` of the answer from /api/v1/PATH."""
        url = f"{self.url}/api/v1/{path}?{urlencode(parameters)}"
        try:
            with build_opener(ProxyHandler({})).open(url, timeout=DEADLINE_S) as response:
                return json.load(response)["data"]
        except HTTPError as error:
            raise AssertionError(f"{path} {parameters}: {error.read().decode()}") from None

    def query(self, expression, **parameters):
        """The samples of an instant vector, now or at `time`."""
        return [
            Sample(row["metric"].pop("__name__", ""), row["metric"], float(row["value"][1]))
            for row in self.api("query", query=expression, **parameters)["result"]
        ]

    def wait_for(self, expression, deadline_s=DEADLINE_S):
        """The samples, once there are any."""
        return wait_for(lambda: self.query(expression), expression, deadline_s)
