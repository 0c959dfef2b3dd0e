# SPDX-License-Identifier: MIT
"""Every path of the HTTP process under the unit and the seccomp filter, with arm64's system calls
and each Debian release's libraries."""

import json

import pytest
import yaml

from support.credentials import CLIENT, SERVER, Certificate, bcrypt
from support.daemon import Metrics
from support.lab import run_lab

SCRIPT = r"""
mkdir -p /etc/xenpmud
install -m 600 xenpmud.yaml ca.crt server.crt server.key /etc/xenpmud
systemctl start xenpmud
url=https://127.0.0.1:19736
get() { curl -sS --cacert ca.crt --cert client.crt --key client.key -u ann:secret "$@"; }
status() { get -o /dev/null -w '%{http_code} ' "$@"; }

id=$(get -X POST $url/api/v1/measurements | jq -r .id)
guest known count 1000000
guest-wait known
get "$url/api/v1/measurements/$id?domain=known" >report.json
status -X DELETE $url/api/v1/measurements/$id
status -u ann:wrong $url/metrics
status --tls-max 1.2 -I $url/metrics
status -H "A: $(printf %40000s | tr ' ' a)" $url/ 2>/dev/null || true
curl -s --cacert ca.crt $url/metrics && exit 1

systemctl reload xenpmud
get --compressed $url/metrics >before.prom

# More idle connections than there is room for.
ulimit -n 2000
for _ in $(seq 1100); do exec {idle}<>/dev/tcp/127.0.0.1/19736; done
status $url/api/v1/cpus

kill -9 $(pgrep -x xenpmud-http)
until get -f $url/metrics >after.prom; do :; done

# The unit has no CAP_KILL, and a stop must not wait for a stalled process.
kill -STOP $(pgrep -x xenpmud-http)
systemctl stop xenpmud
systemctl show -P Result xenpmud
journalctl -u xenpmud -o cat >journal
"""


@pytest.mark.long
@pytest.mark.parametrize("release", ["4.17", "4.20"])
def test_tls_passwords_measurements_and_crowds(tmp_path, release):
    share = tmp_path / "share"
    share.mkdir()
    ca = Certificate(share, "ca")
    Certificate(share, "server", ca, SERVER)
    Certificate(share, "client", ca, CLIENT)
    tls = {"cert_file": "server.crt", "key_file": "server.key", "client_ca_file": "ca.crt"}
    tls["client_auth_type"] = "RequireAndVerifyClientCert"
    config = {"tls_server_config": tls, "basic_auth_users": {"ann": bcrypt("secret")}}
    (share / "xenpmud.yaml").write_text(yaml.safe_dump(config))

    run = run_lab(tmp_path, SCRIPT, "--systemd", "--exact", "--xen", release)

    assert run.output.split() == ["204", "401", "200", "431", "200", "success"]
    (known,) = json.loads((share / "report.json").read_text())["domains"]
    counts = {event["event"]: event["count"] for event in known["cores"][0]["events"]}
    assert counts["inst_retired"] == 2 * 1000000 + 4
    for name, restarts in ("before", 0), ("after", 1):
        metrics = Metrics((share / f"{name}.prom").read_text())
        assert metrics.value("xenpmu_http_restarts_total") == restarts
        assert metrics.value("process_open_fds") > 0
    assert "Killing process" not in (share / "journal").read_text()
