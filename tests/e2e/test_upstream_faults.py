"""Whatever the upstream does, the client gets a clear error or a right reply. The fixtures check the next request."""

import gzip
import json
import threading

import pytest
from support import CHAT, MESSAGES, PATHS, assert_alive, assert_error, eventually, post, sample, stall_until

from tools import rig
from tools.mock import wire
from tools.mock.model import NOTICE
from tools.mock.server import Answer

STREAM = {"content-type": "text/event-stream"}
CALLING = wire.message([wire.text("Let me see."), wire.call("weather", {"city": "Oslo"})])
PROSE = wire.message([wire.text(NOTICE)])

every_dialect = pytest.mark.parametrize("path", PATHS)


def hang_up(_):
    raise ConnectionResetError


def says_it_failed(reply):
    return reply.is_cut or any("error" in event or event.get("type") == "response.failed" for event in reply.events)


@every_dialect
def test_a_reset_before_the_reply(either, path):
    either.upstream.script = hang_up
    assert_error(post(either, path, sample(path)), path, 503)
    assert len(either.upstream.received) == 1


@every_dialect
@pytest.mark.parametrize("dies", [False, True])
def test_a_stream_that_ends_at_any_point(either, path, dies):
    frames = wire.frames(CALLING)
    for count in range(1, len(frames) - 1):
        # Envoy takes a second to close a connection that it resets.
        for torn in [frames[count][:30]] if dies else [b"", frames[count][:30]]:
            either.upstream.play(Answer(pieces=[*frames[:count], torn], headers=STREAM, dies=dies))
            reply = post(either, path, sample(path, stream=True))
            assert says_it_failed(reply) and not reply.looks_complete and reply.is_cut == dies, (count, reply)


@every_dialect
def test_garbage(either, path):
    for stream in (False, True):
        for answer in [
            Answer(pieces=[b"\xff\x00 garbage"], headers=STREAM if stream else {}),
            Answer(pieces=[json.dumps(CALLING).encode()[:80]], dies=True),
            Answer(pieces=[b'{"content": 4}']),
            Answer(dies=True),
        ]:
            either.upstream.play(answer)
            assert not post(either, path, sample(path, stream=stream)).looks_complete


@every_dialect
def test_a_reply_that_its_headers_give_away(either, path):
    compressed = Answer(pieces=[gzip.compress(json.dumps(CALLING).encode())], headers={"content-encoding": "gzip"})
    for answer, status in [
        (compressed, 502),
        (Answer(), 502),
        (Answer(500), 500),
        (Answer(500, pieces=[b"\xff"]), 500),
    ]:
        answer.headers["content-type"] = "text/plain"
        either.upstream.play(answer)
        assert_error(post(either, path, sample(path)), path, status)


def test_a_compressed_reply_passes_when_nothing_is_rewritten(either):
    packed = gzip.compress(json.dumps(CALLING).encode())
    either.upstream.play(Answer(pieces=[packed], headers={"content-encoding": "gzip"}))
    assert post(either, MESSAGES, sample(MESSAGES, forced=False)).raw == packed


def test_a_reply_header_that_is_not_utf8(either):
    either.upstream.play(Answer(json=CALLING, headers={"request-id": "\xff", "x-other": "\xfe"}))
    assert post(either, CHAT, sample(CHAT)).has_call


@every_dialect
@pytest.mark.parametrize("stream", [False, True])
def test_a_reask_that_fails_at_any_point_is_that_failure(gateway, path, stream):
    torn = Answer(pieces=[json.dumps(CALLING).encode()[:80]], dies=True)
    for fault, statuses in [
        (hang_up, (502, 503)),
        (torn, (502, 503)),
        (Answer(), (502,)),
        (Answer(pieces=[b"\xff"]), (502,)),
        (Answer(401, wire.error("authentication_error", "No.")), (401,)),
    ]:
        for earlier in ([], [Answer(json=PROSE)]):
            gateway.upstream.reset()
            gateway.upstream.play(Answer(json=PROSE), *earlier, *[fault] * 20)
            reply = post(gateway, path, sample(path, stream=stream))
            assert not reply.looks_complete and not reply.is_cut
            if stream:
                assert says_it_failed(reply)
            else:
                assert reply.status in statuses
                assert_error(reply, path, reply.status)


@every_dialect
def test_a_failed_repair_falls_back_to_the_call_where_validity_was_not_promised(either, path):
    either.upstream.play(Answer(json=wire.message([wire.call("weather", {"town": "Oslo"})])), Answer(500))
    reply = post(either, path, sample(path))
    assert reply.has_call and b"town" in reply.raw and len(either.upstream.received) == 2


@every_dialect
def test_without_the_filter_that_holds_json_replies_a_broken_promise_is_a_broken_connection(bare, path):
    assert post(bare, path, sample(path, "[stand-in: ignore 3]")).is_cut


def test_stalls_end_in_time(version, upstream):
    config, release = rig.minimal(upstream.port, {"reask": {"timeout_seconds": 1}}, holder=True), threading.Event()
    rig.manager(config)["stream_idle_timeout"] = "2s"

    def stalling():
        yield from wire.frames(CALLING)[:4]
        release.wait(30)

    stall = stall_until(release)
    with rig.run(config, version) as envoy:
        upstream.play(stall, Answer(pieces=stalling(), headers=STREAM), Answer(json=PROSE), stall)
        silent = post(envoy, CHAT, sample(CHAT))
        assert_error(silent, CHAT, 408 if silent.status == 408 else 504)
        assert post(envoy, CHAT, sample(CHAT, stream=True)).is_cut
        assert_error(post(envoy, CHAT, sample(CHAT)), CHAT, 504)
        release.set()
        assert_alive(envoy)
        eventually(lambda: envoy.counters().get('toolgate_requests_total{dialect="chat",outcome="broken"}') == 2)


@pytest.mark.parametrize("cluster", ["unknown", "empty", "closed"])
def test_a_reask_with_nowhere_to_go(version, upstream, cluster):
    config = rig.minimal(upstream.port, {"reask": {"cluster": cluster}}, holder=True)
    closed = rig.minimal(rig.free_port(), None)["static_resources"]["clusters"][0]
    config["static_resources"]["clusters"] += [{"name": "empty"}, {**closed, "name": "closed"}]
    with rig.run(config, version) as envoy:
        for stream in (False, True):
            reply = post(envoy, CHAT, sample(CHAT, "[stand-in: ignore 1]", stream=stream))
            assert says_it_failed(reply) if stream else reply.status in (502, 503)
            assert not reply.looks_complete and not reply.is_cut
        assert_alive(envoy)
        eventually(lambda: envoy.counters().get('toolgate_reasks_total{result="failed"}') == 2)


def test_an_upstream_that_is_down(version):
    with rig.run(rig.minimal(rig.free_port(), {}), version) as envoy:
        for path in PATHS:
            assert_error(post(envoy, path, sample(path)), path, 503)
