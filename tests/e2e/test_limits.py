import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import CHAT, MESSAGES, PATHS, assert_alive, assert_error, eventually, post, sample, stall_until

from tools import rig
from tools.mock import wire
from tools.mock.server import Answer


@pytest.mark.parametrize("path", [MESSAGES, CHAT])
def test_a_100_mb_request_arrives_whole_and_can_be_asked_again(gateway, path):
    words = 'A line of "text", é.\n' * 3_500_000
    body = json.dumps(sample(path, words)).encode()
    gateway.upstream.play(
        Answer(json=wire.message([wire.text("No.")])),
        Answer(json=wire.message([wire.call("weather", {"city": "Oslo"})])),
    )
    assert len(body) > 100_000_000 and post(gateway, path, body).has_call
    assert [wire.turns(sent.body)[0][1][0]["text"] == words for sent in gateway.upstream.received] == [True, True]


@pytest.mark.parametrize("path", PATHS)
def test_past_a_limit_the_refusal_is_in_the_clients_dialect(either, path):
    # Only the headers of this one are sent.
    assert_error(post(either, path, b"", {"content-length": str((128 << 20) + 1)}), path, 413)
    assert_error(post(either, path, b'{"a":' * 100_000), path, 400)


def test_envoys_own_413_is_in_the_clients_dialect(version, upstream):
    config = rig.minimal(upstream.port, {})
    config["static_resources"]["listeners"][0]["per_connection_buffer_limit_bytes"] = 1000
    with rig.run(config, version) as envoy:
        for path in PATHS:
            assert_error(post(envoy, path, b" " * 3000, {"content-length": "9000"}), path, 413)
        assert_alive(envoy)


def test_a_large_reply_is_translated_and_one_past_the_limit_is_not(gateway):
    gateway.upstream.play(*(Answer(json=wire.message([wire.text("x" * size)])) for size in (20 << 20, 33 << 20)))
    assert len(post(gateway, CHAT, sample(CHAT, forced=False)).json["choices"][0]["message"]["content"]) == 20 << 20
    assert_error(post(gateway, CHAT, sample(CHAT, forced=False)), CHAT, 502)


def test_many_large_requests_at_once_are_served_or_told_to_retry(version, upstream):
    release, body = threading.Event(), json.dumps(sample(CHAT, "x" * 1_000_000)).encode()
    upstream.script = stall_until(release)
    settings = {"max_buffered_bytes": 8_500_000, "reask": {"memory_bytes": 2_500_000}}
    with rig.run(rig.minimal(upstream.port, settings), version) as envoy, ThreadPoolExecutor(12) as pool:
        admitted = []
        for number in range(8):
            admitted.append(pool.submit(post, envoy, CHAT, body))
            eventually(lambda number=number: len(upstream.received) > number)
        refused = post(envoy, CHAT, body[:600_000], {"content-length": str(len(body))})
        assert_error(refused, CHAT, 503)
        release.set()
        assert all(reply.result().has_call for reply in admitted) and post(envoy, CHAT, body).has_call
        eventually(lambda: envoy.counters().get('toolgate_reasks_total{result="skipped"}') == 6)
