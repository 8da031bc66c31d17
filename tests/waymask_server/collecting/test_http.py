import gzip
import json
import logging
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

import msgpack
import pytest

from collecting import COMMUTE, STUDY, Client, batch, events_in, key_of, noon, person_of
from waymask import Study, wire
from waymask_server.collector import commits, connections, devices, running_collector
from waymask_server.epochs import publish_epoch
from waymask_server.feed import person_name
from waymask_server.status import study_status
from waymask_server.stores import Store
from waymask_server.stores.records import Records

NOW = noon(10)
OPERATOR_PATHS = "/metrics", "/operator/status", "/operator/feed", "/operator/erasures"


@pytest.fixture
def client(sqlite_folder):
    with running_collector(sqlite_folder, lambda: NOW) as collector:
        yield Client(collector.url, sqlite_folder.join_token)


def stored(folder):
    return study_status(folder, NOW)["events"]


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def raw(client, *pieces):
    """Send bytes, and read until the collector hangs up."""
    with socket.create_connection(("127.0.0.1", client.port), timeout=30) as connection:
        for piece in pieces:
            connection.sendall(piece)
            time.sleep(0.02)
        return connection.makefile("rb").read()


def head(client, *headers):
    lines = (
        "POST /v1/events HTTP/1.1",
        "Host: x",
        f"Authorization: Bearer {client.token}",
        "Connection: close",
    )
    return "\r\n".join([*lines, *headers, "", ""]).encode()


def test_a_device_joins_uploads_and_erases(folder):
    with running_collector(folder, lambda: NOW) as collector, folder.open_store() as store:
        client = Client(*wire.parse_join_link(collector.link))
        assert Study.from_map(client.ask("GET", "/v1/study").reply) == STUDY
        zipped = client.ask("GET", "/v1/study", Accept_Encoding="gzip").content
        assert msgpack.unpackb(gzip.decompress(zipped))["id"] == STUDY.id
        assert [client.post(batch()).reply for _ in range(2)] == [{"stored": 23}, {"stored": 0}]
        assert events_in(store) == {(person_of(1), 0): COMMUTE}
        assert client.erase(1).reply == client.erase(2).reply == {"erased": True}
        assert not events_in(store) and client.ask("GET", "/healthz", token="").status == 200


def test_bad_input_gets_its_cause_and_stores_nothing(client, sqlite_folder):
    client.post(batch(2, 0, [None]))
    good = wire.encode_batch(batch())
    for sent, options, status, cause in [
        (b"", {}, 400, "msgpack"),
        (b'{"key": 1}', {}, 400, "msgpack"),
        (b"\x91" * 1000, {}, 400, "flat"),
        (replace(batch(), first_slot="0"), {}, 400, "whole number"),
        (batch(zones=[0, 3]), {}, 400, "unknown zone"),
        (batch(first_slot=1), {}, 400, "out of range"),
        (batch(first_slot=2**64 - 1), {}, 400, "out of range"),
        (batch(day=-1), {}, 400, "outside the study"),
        (batch(day=14), {}, 400, "outside the study"),
        (batch(day=11), {}, 425, "future"),
        (batch(2, day=7), {}, 409, "another epoch"),
        (batch(study=replace(STUDY, name="Other")), {}, 409, "another study"),
        (bytes(1025), {}, 413, "over 1024"),
        (bytes(1_000_000), {}, 413, "over 1024"),
        (iter([bytes(1000)] * 3), {}, 413, "over 1024"),
        (gzip.compress(good), {"Content_Encoding": "gzip"}, 415, "compressed"),
        (good, {"Content_Encoding": "br"}, 415, "compressed"),
    ]:
        response = client.post(sent, **options)
        assert (response.status, cause in response.reply["error"]) == (status, True), cause
    assert client.ask("DELETE", "/v1/events", good).status == 400
    assert stored(sqlite_folder) == 0 and study_status(sqlite_folder, NOW)["keys"] == 1


def test_a_body_may_come_in_pieces(client):
    body = wire.encode_batch(batch())
    assert b" 200 " in raw(client, head(client, f"Content-Length: {len(body)}"), body[:50], body[50:])
    assert client.post(iter([body[:50], body[50:]])).reply == {"stored": 0}


def test_slow_senders_are_told_and_cut_off(client, monkeypatch):
    monkeypatch.setattr(connections, "HEADERS_TIMEOUT_S", 0.3)
    monkeypatch.setattr(connections, "LINGER_S", 0)
    monkeypatch.setattr(devices, "BODY_TIMEOUT_S", 0.1)
    assert raw(client, b"POST /v1/events HTTP/1.1\r\n", b"Host: x\r\n").startswith(b"HTTP/1.1 408")
    assert raw(client, head(client, "Content-Length: 200"), b"\x85").startswith(b"HTTP/1.1 408")
    assert raw(client).startswith(b"HTTP/1.1 408")
    monkeypatch.setattr(connections, "IDLE_TIMEOUT_S", 0.8)
    assert raw(client, b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n").count(b"HTTP/1.1") == 1


@pytest.mark.parametrize(("limit", "value"), [("MAX_UNSENT_BYTES", 1), ("STALLED_READER_S", 0.1)])
def test_readers_that_stall_are_cut_off(client, monkeypatch, limit, value):
    monkeypatch.setattr(connections, limit, value)
    size, aborted, lost = 30_000_000, threading.Event(), connections.Connection.connection_lost
    monkeypatch.setattr(connections.Connection, "connection_lost", lambda *args: aborted.set() or lost(*args))
    monkeypatch.setattr(Records, "published_file", lambda *_: bytes(size))
    with ExitStack() as stack:
        for _ in range(2):
            reader = stack.enter_context(socket.create_connection(("127.0.0.1", client.port)))
            reader.sendall(b"GET /v1/publications/0/flows.csv HTTP/1.1\r\nHost: x\r\n\r\n")
        assert aborted.wait(30)


def test_connections_are_bounded(client, monkeypatch):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 1)
    with socket.create_connection(("127.0.0.1", client.port)):
        assert b"Retry-After" in raw(client)
    eventually(lambda: client.ask("GET", "/healthz").status == 200)


def test_each_token_opens_only_its_own_routes(client, sqlite_folder):
    operator = sqlite_folder.operator_token
    for token in ("", "x", client.token[:-1], client.token + "é", operator):
        assert client.post(batch(), token=token).status == client.erase(1, token=token).status == 401
        assert client.ask("GET", "/v1/study", token=token).status == 401
    for path in OPERATOR_PATHS:
        statuses = [client.ask("GET", path, token=token).status for token in ("", client.token, operator)]
        assert statuses == [401, 401, 200]
    assert stored(sqlite_folder) == 0


def test_rotation_needs_no_restart_and_old_links_can_still_erase(sqlite_folder, run):
    now = [time.time()]
    with running_collector(sqlite_folder, lambda: now[0]) as collector:
        client, operator = Client(collector.url, sqlite_folder.join_token), sqlite_folder.operator_token
        run("rotate", sqlite_folder.path, "join", "--grace-days", 1)
        run("rotate", sqlite_folder.path, "operator")
        eventually(lambda: client.ask("GET", "/metrics", token=operator).status == 401)
        assert (
            client.post(batch(1)).status
            == client.post(batch(2), token=sqlite_folder.join_token).status
            == 200
        )
        now[0] += 2 * 86400
        assert (client.post(batch(3)).status, client.erase(1).status) == (401, 200)
    assert stored(sqlite_folder) == 23


def secrets_logged_or_stored(client, folder, caplog):
    caplog.set_level(logging.DEBUG)
    client.post(batch())
    client.erase(1)
    raw(client, f"POST / HTTP/1.1\r\nAuthorization: Bearer {client.token}\0\r\n\r\n".encode())
    raw(client, head(client, "Transfer-Encoding: chunked") + b"zz\r\n" + key_of(1))
    written = caplog.text.encode() + b"".join(path.read_bytes() for path in folder.path.glob("*.sqlite*"))
    return [secret for secret in (client.token.encode(), key_of(1), b"127.0.0.1") if secret in written]


def test_no_address_token_or_key_is_logged_or_stored(client, sqlite_folder, caplog):
    assert secrets_logged_or_stored(client, sqlite_folder, caplog) == []


def test_that_check_catches_aiohttps_own_log(client, sqlite_folder, caplog, monkeypatch):
    monkeypatch.delattr(connections.Connection, "log_exception")
    assert secrets_logged_or_stored(client, sqlite_folder, caplog)


def test_overload_is_refused_and_nothing_is_answered_before_its_commit(client, sqlite_folder, monkeypatch):
    entered, release, add = threading.Event(), threading.Event(), Store.add
    monkeypatch.setattr(Store, "add", lambda *args: entered.set() or (release.wait(30) and add(*args)))
    monkeypatch.setattr(commits, "MAX_WAITING", 2)
    with ThreadPoolExecutor(6) as threads:
        sent = [threads.submit(client.post, batch(0))]
        entered.wait(30)
        sent += [threads.submit(client.post, batch(device)) for device in range(1, 6)]
        eventually(lambda: sum(request.done() for request in sent) >= 3)
        early = [request.result() for request in sent if request.done()]
        release.set()
    assert [(response.status, response.headers["Retry-After"]) for response in early] == [(503, "5")] * 3
    assert stored(sqlite_folder) == 3 * 23
    assert (
        b"waymask_commits_total 2\n"
        in client.ask("GET", "/metrics", token=sqlite_folder.operator_token).content
    )


def test_the_feed_gives_each_released_event_once(folder):
    with running_collector(folder, lambda: NOW) as collector:
        client = Client(collector.url, folder.join_token)

        def feed(query):
            return json.loads(client.ask("GET", f"/operator/{query}", token=folder.operator_token).content)

        for sent in (batch(1, 0, [0, None]), batch(2, 1, [2]), batch(3, 0, [1])):
            client.post(sent)
        first = feed("feed?limit=1")
        client.erase(2)
        client.post(batch(1, 0, [0, 1, 2]))
        second = feed(f"feed?after={first['cursor']}")
        name = person_name(person_of(1))
        event = {
            "person": name,
            "epoch": 0,
            "day": "2026-03-02",
            "slot": 0,
            "time": "2026-03-02T03:00:00+00:00",
        }
        assert first["events"] == [event | {"zone": "home"}] and first["more"] and not second["more"]
        assert [(event["slot"], event["zone"]) for event in second["events"]] == [(0, "work"), (2, "shop")]
        assert feed(f"feed?after={second['cursor']}")["events"] == []
        assert [entry["key"] for entry in feed("status")["outside_guarantee"]] == ["feed on 2026-03-12"]
        assert feed("erasures")["persons"] == [person_name(person_of(2))]
        assert "cursor" in feed("feed?after=1")["error"] and "limit" in feed("feed?limit=-1")["error"]


def test_late_events_are_acknowledged_dropped_and_counted(client, sqlite_folder):
    publish_epoch(sqlite_folder, 0, NOW)
    assert client.post(batch()).reply == {"stored": 0}
    metrics = client.ask("GET", "/metrics", token=sqlite_folder.operator_token).content.decode().splitlines()
    expected = 'waymask_dropped_events_total{epoch="0"} 23', 'waymask_replies_total{code="200"} 1'
    assert {*expected, 'waymask_events{epoch="0"} 0', "waymask_epsilon_spent 1.0"} <= set(metrics)


def test_nothing_public_changes_with_the_events(client):
    def public_view():
        paths = (
            "/",
            "/healthz",
            "/v1/study",
            "/v1/publications",
            "/v1/publications/0/flows.csv",
            *OPERATOR_PATHS,
        )
        return [client.ask("GET", path).content for path in paths]

    before = public_view()
    assert client.post(batch()).status == 200
    assert public_view() == before


def test_serving_publishes_a_closed_epoch_by_itself(folder, monkeypatch):
    monkeypatch.setattr("waymask_server.collector.upkeep.CHECK_EVERY_S", 0.05)
    now, path = [noon(9)], "/v1/publications/0/flows.csv"
    with running_collector(folder, lambda: now[0], upkeep=True) as collector:
        client = Client(collector.url, folder.join_token)
        assert (
            client.post(batch()).reply == {"stored": 23} and client.ask("GET", path, token="").status == 404
        )
        now[0] = noon(10)
        eventually(lambda: client.ask("GET", path, token="").status == 200)
        assert client.ask("GET", path, token="").content == publish_epoch(folder, 0, NOW).files["flows.csv"]
        for missing in ("1/flows.csv", "0/a%00b", "9" * 30 + "/flows.csv"):
            assert client.ask("GET", f"/v1/publications/{missing}").status == 404
