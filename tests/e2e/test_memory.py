"""Envoy's whole process stays within the size that docs/operations.md gives. FULL_SIZE=1 runs the documented loads."""

import contextlib
import json
import os
import select
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from meshes import MESHES, mirror
from support import CHAT, Upstream, assert_alive, eventually, post, receive, sample, send

from benches import meter
from tools import rig
from tools.mock import wire
from tools.mock.server import Answer

MB, MIB = 10**6, 1 << 20
IS_FULL_SIZE = bool(os.environ.get("FULL_SIZE"))


def documented_size(settings, workers, unread=0):
    buffered, kept = settings["max_buffered_bytes"], settings["reask"]["memory_bytes"]
    heap = kept + 5 * min(settings.get("max_request_bytes", 128 * MIB), buffered) + 64 * MIB
    return 100 * MIB + 1.25 * unread + workers * (1.25 * buffered + 3 * kept + min(max(heap, 256 * MIB), 960 * MIB))


def peak(envoy):
    size = meter.memory_bytes(envoy.process.pid, "VmHWM")
    print(f"\npeak resident memory: {size // MIB} MiB")
    return size


class SlowUpstream(Upstream):
    """Keeps no request. It answers in prose at once if asked to, and otherwise with a call once it is released."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.released, self.waiting = threading.Event(), []

    def answer(self, request):
        request.body = {}
        is_first_of_two = b"needs a re-ask" in request.raw and b"In prose." not in request.raw
        request.raw = b""
        if is_first_of_two:
            return Answer(json=wire.message([wire.text("In prose.")]))
        self.waiting.append(1)
        self.released.wait(120)
        return Answer(json=wire.message([wire.call("weather", {"city": "Berlin"})]))


@pytest.mark.parametrize("name", MESHES)
def test_each_manifests_budgets_fit_one_gib(name):
    assert documented_size(MESHES[name]["settings"], workers=2) <= 1024 * MIB


def test_clients_that_leave_during_slow_reasks_stay_within_the_documented_size():
    size, budget = (20 * MB, 64 * MIB) if IS_FULL_SIZE else (5 * MB, 16 * MIB)
    body = json.dumps(sample(CHAT, "needs a re-ask " + "x" * size)).encode()
    with SlowUpstream() as upstream:
        config = rig.shipped(f"http://127.0.0.1:{upstream.port}")
        settings = rig.settings(config)
        settings["max_buffered_bytes"] = settings["reask"]["memory_bytes"] = budget
        with rig.run(config) as envoy:
            for _ in range(60):
                reasks = len(upstream.waiting)
                # A refusal may close the connection before the upload ends.
                with contextlib.suppress(ConnectionError), contextlib.closing(send(envoy, CHAT, body)) as client:
                    eventually(lambda: len(upstream.waiting) > reasks or has_answer(client))  # noqa: B023
            assert upstream.waiting and peak(envoy) <= documented_size(settings, workers=1)
            upstream.released.set()
            eventually(lambda: post(envoy, CHAT, body).has_call)
            assert_alive(envoy)


def has_answer(connection):
    return bool(select.select([connection.sock], [], [], 0)[0])


@pytest.mark.parametrize("name", ["istio/gateway", "envoy-gateway"])
def test_a_burst_on_a_manifests_settings_is_answered_or_refused_within_the_documented_size(name):
    clients, mesh = 60, MESHES[name]
    body = json.dumps(sample(CHAT, "x" * 25 * MB)).encode()
    with SlowUpstream("api.anthropic.com") as upstream, rig.run(mirror(mesh, upstream), workers=2) as envoy:
        # The SDKs' HTTP client, which reads a refusal that comes while it is still uploading.
        with openai.DefaultHttpxClient(headers={"host": mesh["host"]}) as http, ThreadPoolExecutor(clients) as pool:
            pending = [pool.submit(http.post, envoy.url + CHAT, content=body) for _ in range(clients)]
            eventually(lambda: sum(reply.done() for reply in pending) + len(upstream.waiting) == clients, 100)
            upstream.released.set()
            replies = [reply.result() for reply in pending]
        print("\nstatuses:", dict(Counter(reply.status_code for reply in replies)))
        assert peak(envoy) <= documented_size(mesh["settings"], workers=2)
    answered = [reply for reply in replies if reply.status_code == 200]
    refused = [reply for reply in replies if reply.status_code == 503]
    assert answered and refused and len(answered) + len(refused) == clients
    assert all(reply.json()["choices"][0]["message"]["tool_calls"] for reply in answered)
    assert all(reply.json()["error"]["message"] and reply.headers["retry-after"] for reply in refused)


def test_replies_that_nobody_reads_stay_within_the_documented_size(version, upstream):
    clients, size = (40, 20 * MB) if IS_FULL_SIZE else (12, 10 * MB)
    long_reply = json.dumps(wire.message([wire.text("x" * size)])).encode()
    upstream.script = lambda _: Answer(pieces=[long_reply])
    config = rig.shipped(f"http://127.0.0.1:{upstream.port}")
    settings = rig.settings(config)
    settings["max_buffered_bytes"] = settings["reask"]["memory_bytes"] = MIB
    with rig.run(config, version) as envoy:
        idle = []
        while len(idle) < clients:
            idle.append(send(envoy, CHAT, sample(CHAT, forced=False)))
            # Envoy ends the request while it still holds the reply, which is why no budget can count that.
            eventually(lambda: envoy.log().count("outcome=ok") == len(idle))
        assert clients * size < peak(envoy) <= documented_size(settings, workers=1, unread=clients * size)
        assert all(len(receive(client).raw) > size for client in idle)
