"""Clients that leave, crowd in, or use the corners of HTTP."""

import gzip
import json
import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import h2.connection
import h2.events
import pytest
from support import (
    CHAT,
    HEADERS,
    MESSAGES,
    PATHS,
    Reply,
    assert_alive,
    assert_error,
    connect,
    eventually,
    post,
    receive,
    sample,
    send,
    stall_until,
)

from tools import rig
from tools.mock import wire
from tools.mock.server import Answer

every_dialect = pytest.mark.parametrize("path", PATHS)


def departures(envoy):
    return sum(count for series, count in envoy.counters().items() if "client_left" in series)


def test_64_clients_are_each_asked_again_and_get_their_own_call(either):
    together = threading.Barrier(64)

    def wait_for_all(_):
        together.wait(60)

    either.upstream.script = wait_for_all

    def city(number):
        path, words = PATHS[number % 3], f'[stand-in: ignore 1] [stand-in: call weather {{"city": "<{number}>"}}]'
        reply = post(either, path, sample(path, words, stream=number % 2 == 0))
        assert reply.has_call
        return [other for other in range(64) if f"<{other}>".encode() in reply.raw]

    with ThreadPoolExecutor(64) as pool:
        assert list(pool.map(city, range(64))) == [[number] for number in range(64)]
    assert len(either.upstream.received) == 128


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_leaves_during_a_reask_starts_no_other_and_its_memory_comes_back(version, upstream, stream):
    request, release = sample(CHAT, "[stand-in: ignore 2]" + "x" * 60_000, stream=stream), threading.Event()
    upstream.play(None, stall_until(release))
    # The budget has room for one request, so the next one is asked again only if this one has been freed.
    with rig.run(rig.minimal(upstream.port, {"reask": {"memory_bytes": 100_000}}, holder=True), version) as envoy:
        connection = send(envoy, CHAT, request)
        eventually(lambda: len(upstream.received) == 2)
        assert not post(envoy, CHAT, request).has_call
        connection.close()
        eventually(lambda: departures(envoy) == 1)
        # Envoy keeps the re-ask until it returns.
        assert not post(envoy, CHAT, request).has_call

        release.set()
        eventually(lambda: "cluster.upstream.upstream_rq_active: 0" in envoy.admin("/stats?filter=rq_active"))
        assert post(envoy, CHAT, request).has_call
        assert_alive(envoy)
        assert len(upstream.received) == 2 + 1 + 1 + 3 + 1


@every_dialect
def test_a_client_that_leaves_at_any_point(either, path):
    frames, before = wire.frames(wire.message([wire.text("So"), wire.call("weather", {})])), departures(either)
    connection = send(either, path, b'{"model"', {"content-length": "1000"})
    either.admin("/ready")
    connection.close()
    eventually(lambda: departures(either) == before + 1)

    for count in range(len(frames)):
        reached, left = threading.Event(), threading.Event()

        def pausing(count=count, reached=reached, left=left):
            yield from frames[:count]
            reached.set()
            left.wait(30)
            yield from frames[count:]

        either.upstream.play(Answer(pieces=pausing(), headers={"content-type": "text/event-stream"}))
        connection = send(either, path, sample(path, stream=True))
        assert reached.wait(30)
        connection.close()
        eventually(lambda count=count: departures(either) == before + 2 + count)
        left.set()


@every_dialect
def test_bodies_that_cannot_be_read(either, path):
    assert_error(post(either, path, b""), path, 400)
    assert_error(post(either, path, b"{not JSON"), path, 400)
    assert_error(post(either, path, b"0\r\n\r\n", {"transfer-encoding": "chunked"}), path, 400)
    packed = gzip.compress(json.dumps(sample(path)).encode())
    assert_error(post(either, path, packed, {"content-encoding": "gzip"}), path, 415)
    assert either.upstream.received == []


@every_dialect
def test_a_header_that_is_not_utf8(either, path):
    odd = {"x-other": b"\xff\xfe", "anthropic-note": b"caf\xe9"}
    assert post(either, path, sample(path, "[stand-in: ignore 1]"), odd).has_call


@every_dialect
def test_expect_100_continue(either, path):
    body, connection = json.dumps(sample(path)).encode(), connect(either)
    connection.request("POST", path, None, {**HEADERS, "expect": "100-continue", "content-length": str(len(body))})
    assert connection.sock.recv(1000, socket.MSG_PEEK).startswith(b"HTTP/1.1 100")
    connection.send(body)
    assert receive(connection).has_call


def post_http2(envoy, path, body, has_trailers):
    client, reply = h2.connection.H2Connection(), Reply(0, {}, b"")
    client.initiate_connection()
    client.send_headers(
        1, [(":method", "POST"), (":path", path), (":scheme", "http"), (":authority", "x"), *HEADERS.items()]
    )
    for piece in (body[:20], body[20:]) if body else ():
        client.send_data(1, piece)
    client.send_headers(1, [("x-checksum", "1")], end_stream=True) if has_trailers else client.end_stream(1)
    with socket.create_connection(("127.0.0.1", envoy.port), timeout=30) as connection:
        while True:
            connection.sendall(client.data_to_send())
            received = connection.recv(65536)
            assert received
            for event in client.receive_data(received):
                if isinstance(event, h2.events.ResponseReceived):
                    reply.headers = {name.decode(): value.decode() for name, value in event.headers}
                    reply.status = int(reply.headers[":status"])
                elif isinstance(event, h2.events.DataReceived):
                    reply.raw += event.data
                elif isinstance(event, h2.events.StreamEnded | h2.events.StreamReset):
                    reply.is_cut = isinstance(event, h2.events.StreamReset)
                    return reply


@every_dialect
@pytest.mark.parametrize("has_trailers", [False, True])
def test_http2_and_request_trailers(either, path, has_trailers):
    for stream in (False, True):
        body = json.dumps(sample(path, "[stand-in: ignore 1]", stream=stream)).encode()
        assert post_http2(either, path, body, has_trailers).has_call
    assert_error(post_http2(either, path, b"", has_trailers), path, 400)


def test_reply_trailers(version, upstream):
    config = rig.minimal(upstream.port, {})
    kind = "envoy.extensions.upstreams.http.v3.HttpProtocolOptions"
    options = rig.typed(kind, explicit_http_config={"http_protocol_options": {"enable_trailers": True}})
    config["static_resources"]["clusters"][0]["typed_extension_protocol_options"] = {kind: options}
    prose, trailers = wire.message([wire.text("No.")]), {"x-checksum": "1"}
    with rig.run(config, version) as envoy:
        for path in PATHS:
            for stream in (False, True):
                upstream.play(*[Answer(json=prose, trailers=trailers)] * 2)
                assert post(envoy, path, sample(path, forced=False, stream=stream)).looks_complete
                assert post(envoy, path, sample(path, stream=stream)).has_call
            cut = Answer(
                pieces=wire.frames(prose)[:3], headers={"content-type": "text/event-stream"}, trailers=trailers
            )
            upstream.play(
                cut, Answer(trailers=trailers), Answer(500, pieces=[b"Oops"], headers=cut.headers, trailers=trailers)
            )
            assert post(envoy, path, sample(path, stream=True)).is_cut
            assert not post(envoy, path, sample(path)).looks_complete
            assert_error(post(envoy, path, sample(path)), path, 500)
        assert_alive(envoy)


def test_a_configuration_reload_under_load(version, upstream, tmp_path):
    config = rig.minimal(upstream.port, {})
    (listener,) = config["static_resources"]["listeners"]
    plugin = rig.manager(config)["http_filters"][0]["typed_config"]["config"]

    def publish(settings):
        plugin["configuration"]["value"] = json.dumps(settings)
        (tmp_path / "next").write_text(
            json.dumps({"resources": [rig.typed("envoy.config.listener.v3.Listener", **listener)]})
        )
        os.replace(tmp_path / "next", tmp_path / "listeners.json")

    def load():
        outcomes = []
        while not stop.is_set():
            outcomes.append(post(envoy, MESSAGES, sample(MESSAGES, "[stand-in: ignore 1]", stream=True)).has_call)
        return outcomes

    publish({})
    del config["static_resources"]["listeners"]
    config["node"] = {"id": "test", "cluster": "test"}
    config["dynamic_resources"] = {"lds_config": {"path_config_source": {"path": str(tmp_path / "listeners.json")}}}
    stop, port = threading.Event(), listener["address"]["socket_address"]["port_value"]
    with rig.run(config, version, workers=2, port=port) as envoy, ThreadPoolExecutor(4) as pool:
        clients = [pool.submit(load) for _ in range(4)]
        try:
            for number in range(3):
                publish({"forcing": {"instruction": f"Call {{tools}}, version {number}."}})
                eventually(
                    lambda number=number: any(f"version {number}".encode() in it.raw for it in upstream.received)
                )
            publish({"mistyped": 1})
            eventually(lambda: "mistyped: no such setting" in envoy.log())
        finally:
            stop.set()
        assert all(all(client.result()) for client in clients)
        assert_alive(envoy)
