# SPDX-License-Identifier: MIT
"""Clients that are idle, slow, oversized or too many must not keep a scrape from being answered."""

import resource
import select
import socket
import time
from contextlib import ExitStack, suppress

import pytest

from support.daemon import DEADLINE_S, Daemon, exchange, set_fd_limit, wait_for
from support.scenarios import FAST, host

MAX_CONNECTIONS = 1024
READ_DEADLINE_S = 10
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)


@pytest.fixture
def daemon(tmp_path):
    with Daemon(tmp_path, host(), FAST) as running:
        yield running


@pytest.fixture
def dial():
    with ExitStack() as stack:

        def connect(daemon, first_bytes=b""):
            client = socket.create_connection(("127.0.0.1", daemon.port), DEADLINE_S)
            with suppress(ConnectionError):
                stack.enter_context(client).sendall(first_bytes)
            return client

        yield connect


def is_open(client):
    poller = select.poll()
    poller.register(client, select.POLLRDHUP)
    return not poller.poll(0)


def first_line(client):
    try:
        return client.makefile("rb").readline()
    except ConnectionError:
        return b""


@pytest.mark.parametrize(
    "first_bytes",
    [b"", b"GET /metr", b"GET / HTTP/1.1\r\nA: b", b"GET / HTTP/1.1\r\nHost: a\r\n\r\n"],
)
def test_a_scrape_does_not_wait_for_a_crowd_to_time_out(daemon, dial, first_bytes):
    crowd = [dial(daemon, first_bytes) for _ in range(MAX_CONNECTIONS + 200)]
    dial(daemon, b"GET /" + b"a" * 100_000)
    metrics = daemon.metrics()
    assert metrics.value("process_open_fds") < MAX_CONNECTIONS + 100
    assert is_open(crowd[-1]) and not is_open(crowd[0])
    assert sum(map(is_open, crowd)) in range(MAX_CONNECTIONS - 2, MAX_CONNECTIONS + 1)


def test_a_crowd_of_silent_clients_does_not_push_out_the_scraper(daemon, dial):
    scraper = daemon.connect()
    exchange(scraper, "/metrics")
    for _ in range(MAX_CONNECTIONS + 200):
        dial(daemon)
    daemon.metrics()
    assert exchange(scraper, "/metrics").status == 200


def test_trickling_does_not_put_off_the_deadline(daemon, dial):
    started = time.monotonic()
    second_request = dial(
        daemon, b"GET /-/healthy HTTP/1.1\r\nHost: a\r\n\r\nGET / HTTP/1.1\r\nA: "
    )
    body = dial(daemon, b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 1000\r\n\r\n")
    tricklers, silent = [dial(daemon, b"GET /"), second_request, body], dial(daemon)
    kept_alive = daemon.connect()
    exchange(kept_alive, "/metrics")

    def all_closed():
        time.sleep(0.2)
        for client in tricklers:
            with suppress(ConnectionError):
                client.send(b"a")
        return not any(map(is_open, [*tricklers, silent]))

    wait_for(all_closed)
    assert time.monotonic() - started >= READ_DEADLINE_S
    assert exchange(kept_alive, "/metrics").status == 200


POST = b"POST /api/v1/measurements HTTP/1.1\r\nHost: a\r\n"


@pytest.mark.parametrize(
    "sent, statuses",
    [
        (b"GET /" + b"a" * 40_000 + b" HTTP/1.1\r\n\r\n", [b"414", None]),
        (b"GET / HTTP/1.1\r\nHost: a\r\nA: " + b"a" * 40_000 + b"\r\n\r\n", [b"431", None]),
        (b"GET / HTTP/1.1\r\nHost: a\r\nCookie: a=" + b"a" * 8000 + b"\r\n\r\n", [b"200"]),
        (POST + b"Content-Length: 1024\r\n\r\n" + b" " * 1024, [b"201"]),
        (POST + b"Content-Length: 1025\r\n\r\n", [b"413"]),
        (POST + b"Transfer-Encoding: chunked\r\n\r\nffffff\r\n" + b" " * 1025, [None]),
        (b"\x16\x03\x01\x02\x00\r\n\r\n", [b"400", None]),
    ],
    ids=["url", "header", "cookie", "body", "long-body", "chunks", "tls"],
)
def test_the_limits_on_a_request(daemon, dial, sent, statuses):
    assert (first_line(dial(daemon, sent))[9:12] or None) in statuses
    assert daemon.metrics().value("xenpmu_http_restarts_total") == 0


def test_a_low_limit_on_descriptors_is_kept_to(tmp_path, dial):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (48, 48))

    with Daemon(tmp_path, host(), FAST, preexec_fn=limit) as daemon:
        for _ in range(200):
            dial(daemon)
        assert daemon.reload()
        assert daemon.metrics().value("xenpmu_http_restarts_total") == 0


def test_it_recovers_from_emfile(daemon, dial):
    set_fd_limit(daemon.http_pid, 30)
    crowd = [dial(daemon) for _ in range(60)]
    assert daemon.metrics().value("xenpmu_http_restarts_total") == 0
    assert is_open(crowd[-1])

    set_fd_limit(daemon.http_pid, 16)
    waiting = dial(daemon, b"GET /-/ready HTTP/1.1\r\nHost: a\r\n\r\n")
    wait_for(lambda: not any(map(is_open, crowd)) or select.select([waiting], [], [], 0)[0])
    set_fd_limit(daemon.http_pid, 1000)
    assert b" 200 " in first_line(waiting)
    assert daemon.log.count("Too many open files") == 1


def test_a_reader_that_stops_gets_its_own_text_when_it_goes_on(tmp_path, dial):
    scenario = host()
    scenario["domains"][2] |= {"copies": 3000, "name": "n" * 100}
    with Daemon(tmp_path, scenario, {"interval": "500ms"}) as daemon:
        slow = daemon.connect()
        slow.request("GET", "/metrics")
        response = slow.getresponse()
        assert daemon.reload({"interval": "500ms", "groups": []})
        assert b"l1d_cache" not in daemon.request("/metrics").body
        text = response.read()
        assert len(text) > 4 << 20 and text.endswith(b"\n") and b"l1d_cache" in text
