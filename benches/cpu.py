"""Measures a gateway's CPU time for one request, and only if its reply is right."""

import contextlib
import statistics
import sys
import time

from benches import http1, meter, replies
from benches.directions import Directions
from benches.gateways import Gateway

ROUNDS = 5
ROUND_SECONDS = 0.06


class UnservedError(Exception):
    """The gateway did not give the right reply."""


async def fetch(gateway: Gateway, request: bytes) -> http1.Message:
    reader, writer = await http1.connect(gateway.port)
    with contextlib.closing(writer):
        writer.write(request)
        return await http1.read(reader)


async def repeat(gateway: Gateway, request: bytes, seconds: float) -> list[float]:
    """Sends the request on one connection, at least once, and returns the latencies."""
    reader, writer = await http1.connect(gateway.port)
    latencies: list[float] = []
    deadline = time.perf_counter() + seconds
    with contextlib.closing(writer):
        while True:
            start = time.perf_counter()
            writer.write(request)
            try:
                reply = await http1.read(reader)
            except (EOFError, OSError) as error:
                raise UnservedError(f"{gateway.name}: the connection broke") from error
            latencies.append(time.perf_counter() - start)
            if reply.status != 200 or time.perf_counter() > deadline:
                break
    # Only the last reply is read in full, which keeps the load generator fast.
    if not is_served(gateway, request, reply):
        raise UnservedError(f"{gateway.name}: {reply.status} {reply.body[:300]!r}")
    return latencies


def is_served(gateway: Gateway, request: bytes, reply: http1.Message) -> bool:
    """toolgate must deliver the right arguments. The others neither ask again nor mend, and need only finish."""
    reading = replies.read(reply)
    if not gateway.is_toolgate:
        return reading.is_finished
    return reading.is_finished and not reading.error and reading.value() == Directions.within(request).arguments()


async def per_request(gateway: Gateway, request: bytes, seconds: float = ROUND_SECONDS) -> float:
    """In microseconds."""
    before = meter.cpu_microseconds(gateway.pid)
    count = len(await repeat(gateway, request, seconds))
    return (meter.cpu_microseconds(gateway.pid) - before) / count


async def side_by_side(trials: dict[str, tuple[Gateway, bytes]]) -> dict[str, float]:
    """Each trial's median over interleaved rounds, after one to warm up. A peer that fails is left out."""
    rounds: dict[str, list[float]] = {name: [] for name in trials}
    for _ in range(ROUNDS + 1):
        for name in list(rounds):
            gateway, request = trials[name]
            try:
                rounds[name].append(await per_request(gateway, request))
            except (UnservedError, OSError) as error:
                if not gateway.is_peer:
                    raise
                print(f"{name} does not serve it: {error!r}", file=sys.stderr)
                del rounds[name]
    return {name: statistics.median(costs[1:]) for name, costs in rounds.items()}
