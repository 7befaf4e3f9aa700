"""The soak and the benchmark judge what they are given: each fails when the gateway is wrong."""

import asyncio
import json
from dataclasses import replace

import pytest
from support import CHAT, PATHS

from benches import cpu, gateways, http1, soak, upstream, workloads
from benches.conversations import conversation
from benches.directions import Directions
from tools import rig


@pytest.fixture(scope="module")
def upstream_port():
    with upstream.running() as port:
        yield port


@pytest.fixture(scope="module")
def envoy(upstream_port):
    with rig.run(rig.shipped(f"http://127.0.0.1:{upstream_port}")) as envoy:
        yield envoy


def case(path=CHAT, stream=True, **directions):
    return soak.Case(path, soak.template(path, 1000, True, stream), Directions(tag="n1x", **directions))


def reply_to(envoy, sent):
    async def exchange():
        reader, writer = await http1.connect(envoy.port)
        writer.write(sent.request())
        reply = await http1.read(reader)
        writer.close()
        return reply

    return asyncio.run(exchange())


def test_the_soak_fails_on_a_faulted_request_that_hangs(envoy):
    run = soak.Soak(envoy, patience=0.2)
    asyncio.run(run.run(iter([case(fault="error", wait=600)]), clients=1))
    assert run.tally == {"WRONG: no end in time": 1} and run.has_failed()


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("stream", [False, True])
def test_the_soak_fails_on_a_faulted_reply_that_looks_finished_or_on_anothers_reply(envoy, path, stream):
    sound, faulted = case(path, stream), case(path, stream, fault="short")
    finished = reply_to(envoy, sound)
    assert soak.verdict(sound, finished) == "the right call"
    assert soak.verdict(faulted, finished) == "WRONG: a faulted reply looks finished"
    assert soak.verdict(replace(sound, directions=Directions("n2x")), finished) == "WRONG: another client's reply"


def test_the_soak_fails_on_a_stream_that_just_stops(envoy):
    faulted = case(fault="short")
    reply = reply_to(envoy, faulted)
    assert soak.verdict(faulted, reply) == "a clear error"
    *chunks, error = reply.body.strip().split(b"\n\n")
    assert "error" in json.loads(error.removeprefix(b"data: "))
    assert soak.verdict(faulted, replace(reply, body=b"\n\n".join(chunks))) == "WRONG: a fault with no error"


def test_the_benchmarks_reask_row_fails_without_reasks(upstream_port):
    request = http1.post(CHAT, conversation(CHAT, 1000, said=Directions(first="prose")))
    with gateways.toolgate(upstream_port) as gateway:
        assert asyncio.run(cpu.per_request(gateway, request, seconds=0)) > 0
    with (
        gateways.toolgate(upstream_port, {"forcing": {"attempts": 1}}) as gateway,
        pytest.raises(cpu.UnservedError),
    ):
        asyncio.run(cpu.per_request(gateway, request, seconds=0))


def smallest(rows):
    """The first row of each name."""
    return list({row.name: row for row in reversed(list(rows))}.values())


def time_once(gateway, row, change=lambda body: body):
    body = json.loads(change(json.dumps(row.body)))
    return asyncio.run(cpu.per_request(gateway, replace(gateway, model=row.model).request(row.path, body), seconds=0))


def test_the_chat_upstream_rows_fail_without_their_setting(upstream_port):
    with (
        gateways.toolgate(upstream_port, workloads.CHAT_UPSTREAM) as set_up,
        gateways.toolgate(upstream_port) as default,
    ):
        for row in smallest(workloads.before_a_chat_upstream()):
            assert time_once(set_up, row) > 0
            with pytest.raises(cpu.UnservedError):
                time_once(default, row)


def test_the_unforced_rows_are_checked(upstream_port):
    def with_an_invalid_first_call(body):
        return body.replace(str(Directions()), str(Directions(first="invalid")))

    with (
        gateways.toolgate(upstream_port) as checking,
        gateways.toolgate(upstream_port, {"check": "promises"}) as lenient,
    ):
        for row in smallest(workloads.unforced_checks()):
            assert time_once(checking, row, with_an_invalid_first_call) > 0
            with pytest.raises(cpu.UnservedError):
                time_once(lenient, row, with_an_invalid_first_call)


def test_a_routing_row_fails_at_any_other_upstream(upstream_port):
    row = workloads.Workload("Routing", CHAT, conversation(CHAT, 1000))
    with gateways.routed(upstream_port) as (_, shipped):
        assert time_once(shipped, row) > 0
        for model in ("claude-haiku-4-5", "claude-opus-5-5"):
            with pytest.raises(cpu.UnservedError, match="404"):
                time_once(shipped, replace(row, model=model))
