"""envoy/envoy.yaml."""

import json
import subprocess
import threading

import pytest
from support import (
    CHAT,
    MESSAGES,
    PATHS,
    RESPONSES,
    Upstream,
    assert_a_request_can_ask_for_less,
    assert_error,
    eventually,
    get,
    post,
    receive,
    sample,
    send,
    stall_until,
)

from tools import configure, rig
from tools.mock import wire
from tools.mock.server import Answer

BAD_GATEWAY = Answer(502, pieces=[b"<html>Bad Gateway</html>"], headers={"content-type": "text/html"})


def test_the_mock_refuses_what_the_gateway_gets_through(gateway, upstream):
    assert post(upstream, MESSAGES, sample(MESSAGES)).status == 502
    assert post(gateway, MESSAGES, sample(MESSAGES)).json["content"][0]["type"] == "tool_use"


@pytest.mark.parametrize("size", [10, 5_000_000])
@pytest.mark.parametrize("path", [MESSAGES, CHAT])
def test_two_502s_and_a_200_reach_the_client_as_one_200(gateway, path, size):
    gateway.upstream.play(BAD_GATEWAY, BAD_GATEWAY)
    assert post(gateway, path, sample(path, "x" * size)).has_call
    first, *retries = (sent.raw for sent in gateway.upstream.received)
    assert retries == [first, first] and len(first) > size


def test_503_and_529_are_retried_in_a_reask_too(gateway):
    gateway.upstream.play(None, Answer(503), Answer(529))
    assert post(gateway, CHAT, sample(CHAT, "[stand-in: ignore 1]")).has_call
    assert len(gateway.upstream.received) == 4


def test_a_reset_is_retried_once_and_in_a_reask_only(gateway):
    def hang_up(_):
        raise ConnectionResetError

    gateway.upstream.play(None, hang_up)
    assert post(gateway, CHAT, sample(CHAT, "[stand-in: ignore 1]")).has_call
    gateway.upstream.play(hang_up)
    assert_error(post(gateway, CHAT, sample(CHAT)), CHAT, 503)
    assert len(gateway.upstream.received) == 4
    gateway.upstream.play(None, *[hang_up] * 20)
    assert_error(post(gateway, CHAT, sample(CHAT, "[stand-in: ignore 1]")), CHAT, 503)
    assert len(gateway.upstream.received) == 7


@pytest.mark.parametrize(
    "body",
    [b"not JSON", b"[" * 200_000 + b"]" * 200_000, json.dumps(wire.message([wire.text("x" * 30_000_000)])).encode()],
    ids=["garbage", "deep", "large"],
)
def test_a_held_reply_arrives_as_it_was_sent(gateway, body):
    gateway.upstream.play(Answer(pieces=[body]))
    reply = post(gateway, MESSAGES, sample(MESSAGES, forced=False))
    assert reply.status == 200 and reply.raw == body


def test_large_bodies_pass_over_http2_too(gateway):
    gateway.upstream.play(Answer(json=wire.message([wire.text("y" * 5_000_000)])))
    request = json.dumps(sample(CHAT, "x" * 5_000_000, forced=False))
    command = ["curl", "-sf", "--http2-prior-knowledge", "--data-binary", "@-", gateway.url + CHAT]
    reply = json.loads(subprocess.check_output(command, input=request, text=True))
    assert len(reply["choices"][0]["message"]["content"]) == 5_000_000


def test_a_json_file_beyond_the_buffer_limit_is_not_held(gateway, monkeypatch):
    monkeypatch.setattr(gateway.upstream, "answer", lambda _: Answer(pieces=[b" " * 1_000_000] * 40))
    assert len(get(gateway, "/v1/files/file_1/content").raw) == 40_000_000
    monkeypatch.undo()


def test_a_request_and_its_reask_get_the_upstreams_host_and_prefix(gateway):
    assert post(gateway, f"{CHAT}?x=1", sample(CHAT, "[stand-in: ignore 2]")).has_call
    for sent in gateway.upstream.received:
        assert (sent.path, sent.headers["host"]) == ("/anthropic/v1/messages?x=1", f"localhost:{gateway.upstream.port}")
        assert (sent.headers["x-api-key"], sent.headers["content-length"]) == ("client-key", str(len(sent.raw)))
        assert [name for name in sent.headers if name.startswith("x-envoy") or name == "x-forwarded-for"] == []


def test_a_request_can_ask_for_less(gateway):
    assert_a_request_can_ask_for_less(gateway, gateway.upstream)


def test_other_paths_pass_untouched(gateway):
    assert post(gateway, "/v1/files", b"\xff not JSON", {"accept-encoding": "gzip"}).status == 404
    (sent,) = gateway.upstream.received
    assert (sent.path, sent.raw, sent.headers["accept-encoding"]) == ("/anthropic/v1/files", b"\xff not JSON", "gzip")


def test_a_timeout_is_not_retried(version, upstream):
    config, release = rig.shipped(f"http://127.0.0.1:{upstream.port}"), threading.Event()
    rig.manager(config)["route_config"]["virtual_hosts"][0]["routes"][0]["route"]["timeout"] = "0.5s"
    upstream.script = stall_until(release)
    with rig.run(config, version) as envoy:
        for path in PATHS:
            assert_error(post(envoy, path, sample(path)), path, 504)
    release.set()
    assert len(upstream.received) == len(PATHS)


def test_the_request_timeout_ends_a_stalled_upload_but_not_a_slow_reply(version, upstream):
    config, release = rig.shipped(f"http://127.0.0.1:{upstream.port}"), threading.Event()
    assert rig.manager(config)["request_timeout"]
    rig.manager(config)["request_timeout"] = "2s"
    upstream.script = stall_until(release)
    with rig.run(config, version) as envoy:
        waiting = send(envoy, CHAT, sample(CHAT))
        eventually(lambda: upstream.received)
        assert_error(post(envoy, CHAT, b"{", {"content-length": "100"}), CHAT, 408)
        release.set()
        assert receive(waiting).has_call


@pytest.mark.parametrize("path", ["/chat/completions", "/a/v1/responses?x=/y", "/v1//responses/"])
def test_each_spelling_of_a_path_gets_the_route_that_holds_replies(gateway, path):
    dialect = CHAT if "chat" in path else RESPONSES
    assert_error(post(gateway, path, sample(dialect, "x" * 2_000_000 + "[stand-in: ignore 3]")), dialect, 422)


@pytest.mark.parametrize("fault", ["another name", "another authority"])
def test_a_wrong_certificate_is_refused(version, tls_upstream, fault):
    with Upstream("other.example" if fault == "another name" else "localhost") as impostor:
        trusted = impostor if fault == "another name" else tls_upstream
        with rig.run(rig.shipped(f"https://localhost:{impostor.port}", ca_file=trusted.ca_file.name), version) as envoy:
            reply = post(envoy, CHAT, sample(CHAT))
    assert_error(reply, CHAT, 503)
    assert impostor.received == []


def test_a_mistyped_setting_stops_the_load(version, upstream):
    config = rig.shipped(f"http://127.0.0.1:{upstream.port}")
    rig.settings(config)["forcing"]["atempts"] = 2
    named = "forcing.atempts: no such setting. Valid ones: rewrite, attempts"
    with pytest.raises(rig.StartError, match=named), rig.run(config, version):
        pass


def test_the_file_of_version_0_2_0_works_with_this_filter(version, upstream):
    ports = {"PORT": str(rig.free_port()), "ADMIN_PORT": str(rig.free_port())}
    values = {**ports, "UPSTREAM": f"http://127.0.0.1:{upstream.port}", "WASM": str(rig.WASM)}
    with rig.run(configure.build(rig.ROOT / "tests/samples/envoy-0.2.0.yaml", [], values), version) as envoy:
        for path in PATHS:
            for stream in (False, True):
                assert post(envoy, path, sample(path, "[stand-in: ignore 2]", stream=stream)).has_call
            assert_error(post(envoy, path, sample(path, "[stand-in: ignore 3]")), path, 422)
        eventually(lambda: envoy.counters().get('toolgate_promises_total{result="corrected"}') == 6)
        eventually(lambda: 'toolgate_first_token_milliseconds_count{model="' in envoy.admin("/stats/prometheus"))


def test_the_filter_stays_small():
    """Envoy compiles all of it when it starts."""
    assert rig.WASM.stat().st_size <= 2_400_000
