"""Heavy loads inside the stated limits, scaled down with the budgets. `make soak` runs larger ones for longer.

Each request is served or cleanly refused, what was admitted finishes, and Envoy stays within its documented size.
"""

import asyncio
import base64
import contextlib
import json
import select
import threading
from collections import Counter

import pytest
from support import (
    CHAT,
    CITY,
    MESSAGES,
    MODEL,
    RESPONSES,
    assert_alive,
    assert_error,
    eventually,
    post,
    sample,
    send,
)

import benches.upstream
from benches import meter, soak
from tools import rig
from tools.mock import wire
from tools.mock.server import Answer

MB, MIB = 1_000_000, 1 << 20
BUDGET = 16 * MIB
# The formula in the operations manual, for one worker. The VM's heap is at its smallest limit.
DOCUMENTED_SIZE = 100 * MIB + 1.25 * BUDGET + 3 * BUDGET + 256 * MIB
ENDS = (b"message_stop", b"[DONE]", b"response.completed")


class OpenStreams:
    """Streams that the upstream holds open, just short of their end, until `finish`."""

    def __init__(self, envoy, upstream):
        self.envoy, self.upstream, self.release = envoy, upstream, threading.Event()
        self.admitted, self.refused = [], Counter()

    def open(self, path, request, count, words="So."):
        frames = wire.frames(wire.message([wire.text(words)]), piece=len(words))

        def held():
            yield from frames[:-2]
            self.release.wait(120)
            yield from frames[-2:]

        # Not a script: the mock's checks would take longer than the load.
        self.upstream.answer = lambda _: Answer(pieces=held(), headers={"content-type": "text/event-stream"})
        body = json.dumps({**request, "stream": True}).encode()
        for _ in range(count):
            response = send(self.envoy, path, body).getresponse()
            if response.status == 200:
                response.read(len(words))
                self.admitted.append(response)
            else:
                assert json.load(response)["error"]["message"]
                self.refused[response.status] += 1
        del self.upstream.answer

    def finish(self):
        self.release.set()
        rests = [response.read() for response in self.admitted]
        assert rests and all(any(end in rest for end in ENDS) for rest in rests)


@pytest.fixture
def envoy(upstream):
    config = rig.shipped(f"http://127.0.0.1:{upstream.port}")
    settings = rig.settings(config)
    settings["max_buffered_bytes"] = settings["reask"]["memory_bytes"] = BUDGET
    with rig.run(config) as envoy:
        yield envoy
        upstream.reset()
        assert_alive(envoy)
        assert meter.memory_bytes(envoy.process.pid, "VmHWM") < DOCUMENTED_SIZE


@pytest.fixture
def streams(envoy, upstream):
    streams = OpenStreams(envoy, upstream)
    yield streams
    streams.release.set()
    vars(upstream).pop("answer", None)


@pytest.mark.parametrize("path", [MESSAGES, CHAT])
def test_open_streams_do_not_keep_their_largest_event(streams, path):
    # A model that does not think: where thinking may follow, a Chat stream keeps its text, to bind the thinking to it.
    streams.open(path, sample(path, forced=False, model="claude-haiku-4-5"), count=50, words="x" * 8 * MB)
    assert not streams.refused
    streams.finish()


def test_the_answers_that_checked_streams_keep_count_against_the_heap(streams):
    answer = {"type": "json_schema", "json_schema": {"name": "place", "schema": CITY}}
    request = sample(CHAT, forced=False, model="claude-haiku-4-5", tools=[], response_format=answer)
    streams.open(CHAT, request, count=50, words=json.dumps({"city": "x" * 4 * MB}))
    assert len(streams.admitted) >= 10 and list(streams.refused) == [503]
    streams.finish()


def test_requests_that_grow_into_much_state(streams):
    functions = [{"type": "function", "name": f"tool_{number}"} for number in range(9000)]
    tools = [{"type": "namespace", "name": "n" * 2000, "tools": functions}]
    streams.open(RESPONSES, {"model": MODEL, "input": "Hello", "tools": tools}, count=25)
    streams.finish()


def test_new_requests_are_refused_before_running_streams_suffer(streams):
    streams.open(RESPONSES, {"model": MODEL, "input": "Hello", "instructions": "Be brief. " * 50_000}, count=60)
    assert list(streams.refused) == [503]
    streams.finish()


@pytest.mark.parametrize("path", [MESSAGES, CHAT])
def test_a_request_counts_for_as_long_as_envoy_keeps_it_for_retries(streams, path):
    streams.open(path, sample(path, "x" * 5 * MB, forced=False), count=8)
    assert len(streams.admitted) <= BUDGET // (5 * MB) and list(streams.refused) == [503]
    streams.finish()


def test_a_file_that_grows_when_it_is_escaped_cannot_outgrow_the_budget(envoy, upstream, streams):
    streams.open(CHAT, sample(CHAT, forced=False), count=1)
    for character in (b"\0", b"\x1b"):
        data = "data:text/plain;base64," + base64.b64encode(character * 4 * MB).decode()
        reply = post(envoy, CHAT, sample(CHAT, [{"type": "file", "file": {"filename": "a.txt", "file_data": data}}]))
        assert_error(reply, CHAT, 400 if reply.status == 400 else 413)
    assert not upstream.received
    streams.finish()


def test_a_request_that_can_never_fit_is_not_told_to_try_again(envoy):
    assert_error(post(envoy, CHAT, b"", {"content-length": str(BUDGET + 1)}), CHAT, 413)


def test_a_reask_counts_until_it_returns_even_if_its_client_has_left(envoy, upstream):
    release, stalled = threading.Event(), []

    def stall_reasks(request):
        if len(request.body["messages"]) > 1:
            stalled.append(len(request.raw))
            release.wait(60)

    upstream.script = stall_reasks
    body = json.dumps(sample(CHAT, "[stand-in: ignore 1]" + "x" * 5 * MB)).encode()
    for _ in range(6):
        before = len(stalled)
        with contextlib.closing(send(envoy, CHAT, body)) as connection:
            eventually(lambda n=before, it=connection: len(stalled) > n or select.select([it.sock], [], [], 0)[0])
    release.set()
    assert 0 < sum(stalled) <= BUDGET


def test_many_wide_unions_do_not_stall_the_worker(envoy):
    """If each reference were looked up by a scan, this would outlast the client's patience."""
    names = [f"é{number}" for number in range(3000)]
    union = {"$defs": {name: {} for name in names}, "anyOf": [{"$ref": f"#/$defs/{names[-1]}"}] * len(names)}
    tools = [{"type": "function", "function": {"name": f"tool_{n}", "parameters": union}} for n in range(100)]
    reply = post(envoy, CHAT, sample(CHAT, tools=tools))
    assert reply.has_call or (reply.status in (400, 413) and "leads nowhere" not in reply.json["error"]["message"])


def test_a_short_soak(version):
    with benches.upstream.running() as port, rig.run(rig.shipped(f"http://127.0.0.1:{port}"), version, 2) as envoy:
        run = soak.Soak(envoy)
        asyncio.run(run.run(map(soak.draw, range(2000)), clients=50))
        assert not run.has_failed() and run.tally["the right call"] == 1800, run.tally
