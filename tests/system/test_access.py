# SPDX-License-Identifier: MIT
"""TLS, client certificates and passwords."""

import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.credentials import CLIENT, SERVER, Certificate, bcrypt, client_context, login
from support.daemon import Daemon, as_file, exchange, run_xenpmud
from support.openapi import call
from support.scenarios import host

VERSIONS = [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3]


@pytest.fixture
def pki(tmp_path):
    ca = Certificate(tmp_path, "ca")
    server = Certificate(tmp_path, "server", ca, SERVER)
    mutual = {"client_auth_type": "RequireAndVerifyClientCert", "client_ca_file": "ca.crt"}
    return SimpleNamespace(
        ca=ca,
        server=server,
        client=Certificate(tmp_path, "prometheus", ca, CLIENT),
        mutual=server.server_config | mutual,
    )


def is_served(daemon, context, version=None):
    if version:
        context.minimum_version = context.maximum_version = version
    daemon.tls = context
    try:
        return daemon.metrics().value("xenpmu_http_restarts_total") == 0
    except (ssl.SSLError, ConnectionError):
        return False


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("policy", ["RequireAndVerifyClientCert", "VerifyClientCertIfGiven"])
def test_client_certificates_are_verified(tmp_path, pki, policy, version):
    (tmp_path / "other").mkdir()
    impostor = Certificate(tmp_path / "other", "ca")  # the same name, and another key
    middle = Certificate(tmp_path, "middle", pki.ca)
    chained = Certificate(tmp_path, "chained", middle, CLIENT)
    chained.cert_file.write_text(chained.cert_file.read_text() + middle.cert_file.read_text())
    expected = {
        pki.client: True,
        chained: True,
        None: policy == "VerifyClientCertIfGiven",
        Certificate(tmp_path, "expired", pki.ca, CLIENT, days=-1): False,
        Certificate(tmp_path, "stranger", impostor, CLIENT): False,
        Certificate(tmp_path, "self-signed", None, CLIENT): False,
        pki.server: False,
    }
    config = {"tls_server_config": pki.mutual | {"client_auth_type": policy}}
    with Daemon(tmp_path, host(), config) as daemon:
        served = {c: is_served(daemon, client_context(pki.ca, c), version) for c in expected}
        assert served == expected


def test_allowed_names_and_versions(tmp_path, pki):
    other = Certificate(tmp_path, "prometheus2", pki.ca, CLIENT)
    tls = pki.mutual | {"client_allowed_sans": ["prometheus"], "min_version": "TLS13"}
    with Daemon(tmp_path, host(), {"tls_server_config": tls}) as daemon:
        assert is_served(daemon, client_context(pki.ca, pki.client))
        assert not is_served(daemon, client_context(pki.ca, pki.client), VERSIONS[0])
        assert not is_served(daemon, client_context(pki.ca, other))
        tls = pki.mutual | {"client_allowed_sans": "127.0.0.1", "max_version": "TLS12"}
        assert daemon.reload({"tls_server_config": tls})
        assert is_served(daemon, client_context(pki.ca, other))
        assert not is_served(daemon, client_context(pki.ca, other), VERSIONS[1])
        with pytest.raises((ConnectionError, HTTPException)):
            exchange(HTTPConnection(daemon.address, timeout=60), "/metrics")


def test_a_reload_rereads_certificates_and_keeps_the_connections_that_still_qualify(tmp_path, pki):
    def serial(connection):
        assert exchange(connection, "/metrics").status == 200
        return connection.sock.getpeercert()["serialNumber"]

    with Daemon(tmp_path, host()) as daemon:
        plain = daemon.connect()
        assert exchange(plain, "/metrics").status == 200
        assert daemon.reload({"tls_server_config": pki.server.server_config})
        assert exchange(plain, "/metrics").status == 403

        daemon.tls = client_context(pki.ca)
        anonymous = daemon.connect()
        serial(anonymous)
        assert daemon.reload({"tls_server_config": pki.mutual})
        assert exchange(anonymous, "/metrics").status == 403

        daemon.tls = client_context(pki.ca, pki.client)
        old = daemon.connect()
        before = serial(old)
        Certificate(tmp_path, "server", pki.ca, SERVER)
        assert daemon.reload()
        assert serial(old) == before != serial(daemon.connect())

        pki.server.key_file.write_text(pki.client.key_file.read_text())
        assert not daemon.reload()
        assert serial(old) == before != serial(daemon.connect())


def test_pem_files_as_windows_saves_them(tmp_path, pki):
    context = client_context(pki.ca, pki.client)
    for path in (pki.server.cert_file, pki.server.key_file, pki.ca.cert_file):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    with Daemon(tmp_path, host(), {"tls_server_config": pki.mutual}) as daemon:
        assert is_served(daemon, context)


@pytest.mark.parametrize(
    "change, cause",
    [
        ({"cipher_suites": []}, 'does not support exporter-toolkit\'s key "cipher_suites"'),
        ({"curve_preferences": []}, "does not support"),
        ({"prefer_server_cipher_suites": True}, "does not support"),
        ({"key": "x"}, 'use "key_file"'),
        ({"client_auth_type": "RequireAnyClientCert"}, "not verified"),
        ({"client_auth_type": None}, "no effect without client_auth_type"),
        ({"client_ca_file": None}, "needs client_ca_file"),
        ({"key_file": None}, "both cert_file and key_file"),
        ({"client_allowed_sans": []}, "is empty"),
        ({"client_allowed_sans": "a" * 256}, "1 to 255"),
        ({"client_allowed_sans": ["a"] * 65}, "limit is 64"),
        ({"min_version": "TLS10"}, "TLS12 or TLS13"),
        ({"min_version": "TLS13", "max_version": "TLS12"}, "above max_version"),
        ({"key_file": "none.key"}, "none.key: No such file"),
        ({"key_file": "prometheus.key"}, "do not match"),
        ({"key_file": "/dev/zero"}, "too large"),
        ({"client_ca_file": "server.key"}, "no valid PEM"),
    ],
)
def test_bad_tls_settings_name_their_cause(tmp_path, pki, change, cause):
    tls = {key: value for key, value in (pki.mutual | change).items() if value is not None}
    done = run_xenpmud("--check", "-c", as_file(tmp_path / "a.yaml", {"tls_server_config": tls}))
    assert done.returncode == 1 and "a.yaml:" in done.stderr and cause in done.stderr, done.stderr


@pytest.mark.parametrize(
    "config, cause",
    [
        ({"http_server_config": {}}, "does not support"),
        ({"rate_limit": {}}, "does not support"),
        ({"basic_auth_users": None}, "no users"),
        ({"basic_auth_users": "ann:hunter2"}, "name: hash"),
        ({"basic_auth_users": {"ann": "hunter2"}}, "expected a bcrypt hash"),
        ({"basic_auth_users": {"ann": bcrypt("a").replace("$04$", "$17$")}}, "4 to 16"),
        ({"basic_auth_users": {"a:b": bcrypt("a")}}, "colon"),
        ({"basic_auth_users": {"a" * 128: bcrypt("a")}}, "1 to 127"),
        ({"basic_auth_users": {f"u{i}": bcrypt("a") for i in range(65)}}, "limit is 64"),
    ],
)
def test_bad_users_name_their_cause_and_no_password(tmp_path, config, cause):
    done = run_xenpmud("--check", "-c", as_file(tmp_path / "a.yaml", config))
    assert done.returncode == 1 and cause in done.stderr and "hunter2" not in done.stderr


def test_check_prints_the_settings_but_no_hash(tmp_path, pki):
    config = {"tls_server_config": pki.mutual, "basic_auth_users": {"ann": bcrypt("a")}}
    done = run_xenpmud("--check", "-c", as_file(tmp_path / "a.yaml", config))
    assert f"client_ca_file: '{tmp_path}/ca.crt'" in done.stdout
    assert "'ann'" in done.stdout and "$2y" not in done.stdout


def test_passwords(tmp_path):
    users = {"ann": bcrypt("pä:ss"), "bob": bcrypt("other"), "a" * 127: bcrypt("")}
    with Daemon(tmp_path, host(), {"basic_auth_users": users}) as daemon:

        def status(headers):
            return daemon.request("/metrics", headers=headers).status

        for _ in range(2):  # hashed, then remembered
            assert status(login("ann", "pä:ss")) == status(login("a" * 127, "")) == 200
            for wrong in [("ann", "other"), ("an", "pä:ss"), ("eve", "other"), ("ann", "pä:ss\0x")]:
                assert status(login(*wrong)) == 401
        for header in (
            "Basic",
            "Basic ",
            "Basic !!",
            "Basic YW5u",
            "Bearer a",
            "Basic " + "Og" * 400,
        ):
            assert status({"Authorization": header}) == 401
        for path in ("/", "/metrics", "/-/healthy", "/nonesuch"):
            assert daemon.request(path).headers["WWW-Authenticate"].startswith("Basic ")
        call(daemon, "/api/v1/host", status=401)
        call(daemon, "/api/v1/measurements", "POST", 201, headers=login("bob", "other"))

        # What was remembered must not outlast its user, even if the hash is now another's.
        assert daemon.reload({"basic_auth_users": {"carl": users["ann"]}})
        assert status(login("ann", "pä:ss")) == 401 and status(login("carl", "pä:ss")) == 200
        assert daemon.reload({"basic_auth_users": {"carl": users["bob"]}})
        assert status(login("carl", "pä:ss")) == 401


def hashing_ns(daemon):
    """The CPU time of the HTTP process's second thread."""
    (thread,) = (t for t in Path(f"/proc/{daemon.http_pid}/task").iterdir() if t.name != t.parts[2])
    user, system = (thread / "stat").read_text().split()[13:15]
    return (int(user) + int(system)) * 10**7


def test_an_unknown_user_costs_a_hash_and_a_known_login_none(tmp_path):
    with Daemon(tmp_path, host(), {"basic_auth_users": {"ann": bcrypt("a", 12)}}) as daemon:

        def cost(user, password):
            before = hashing_ns(daemon)
            daemon.request("/metrics", headers=login(user, password))
            return hashing_ns(daemon) - before

        assert cost("ann", "a") > 0 and cost("ann", "a") == 0
        assert 1 / 3 < cost("eve", "b") / cost("ann", "b") < 3


def test_failed_logins_starve_neither_a_known_client_nor_one_from_elsewhere(tmp_path):
    users = {"ann": bcrypt("a", 12), "bob": bcrypt("b", 12)}
    with (
        ThreadPoolExecutor(140) as pool,
        Daemon(tmp_path, host(), {"basic_auth_users": users}, headers=login("ann", "a")) as daemon,
    ):
        daemon.metrics()
        guesses = [pool.submit(daemon.request, "/", headers=login("ann", i)) for i in range(140)]
        while not any(guess.done() and guess.result().status == 429 for guess in guesses):
            assert not all(guess.done() for guess in guesses)
            time.sleep(0.02)
        assert daemon.metrics().value("xenpmu_up") == 1
        elsewhere = HTTPConnection(daemon.address, timeout=60, source_address=("127.0.0.2", 0))
        assert exchange(elsewhere, "/metrics", headers=login("bob", "b")).status == 200
        assert sum(not guess.done() for guess in guesses) > 64
