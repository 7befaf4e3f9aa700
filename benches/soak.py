"""Sends mixed requests through envoy/envoy.yaml on two workers, a tenth of them with faults, and judges every reply.

One request in 199 is heavy, and is held open for two seconds: an event of 5 MB, a request of 10 MB, a schema of 10,000
properties, or 2,000 strict tools.
"""

import argparse
import asyncio
import functools
import random
import re
import sys
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from benches import http1, meter, replies, upstream, workloads
from benches.conversations import CHAT, KB, MB, MESSAGES, RESPONSES, conversation
from benches.directions import Directions
from tools import rig

UPSTREAM_FAULTS = ["reset", "cut", "short", "garbage", "error", "limit"]
CLIENT_FAULTS = ["malformed", "leave"]
# A request that has not ended by then has hung.
PATIENCE_SECONDS = 30
# One request in this many is heavy. It is prime, so that a tenth of those too have a fault.
HEAVY_EVERY = 199
PATHS = [MESSAGES, CHAT, RESPONSES]
WRONG = "WRONG"
PLACEHOLDER = "DIRECTIONS"


@dataclass
class Case:
    """One request of the soak. Its `body` has the placeholder where the directions go."""

    path: str
    body: bytes
    directions: Directions
    # Whether toolgate promises to pass the reply byte for byte, even a spoiled one.
    is_untouched: bool = False

    def request(self) -> bytes:
        body = self.body.replace(PLACEHOLDER.encode(), str(self.directions).encode())
        return http1.post(self.path, body[:-1] if self.directions.fault == "malformed" else body)


@functools.cache
def template(path: str, size: int, forced: bool, stream: bool) -> bytes:
    return http1.encode(conversation(path, size, forced=forced, said=PLACEHOLDER, stream=stream))


@functools.cache
def strict_template(tools: int, fields: int, stream: bool) -> bytes:
    return http1.encode(workloads.with_strict_tools(PLACEHOLDER, tools, fields) | {"stream": stream})


def draw(number: int) -> Case:
    """The same number always gives the same case."""
    rng = random.Random(number)
    kind = draw_heavy if number % HEAVY_EVERY == 0 else draw_strict if rng.random() < 0.1 else draw_ordinary
    case = kind(rng)
    case.directions = replace(case.directions, tag=f"n{number}x")
    if number % 10 == 0:
        fault = rng.choice(UPSTREAM_FAULTS + CLIENT_FAULTS)
        case.directions = replace(case.directions, fault=fault, wait=0.2 if fault == "leave" else 0)
    return case


def draw_ordinary(rng: random.Random, size: int | None = None) -> Case:
    path, forced, stream = rng.choice(PATHS), rng.random() < 0.7, rng.random() < 0.5
    body = template(path, size or rng.choices([KB, 20 * KB, 200 * KB], [70, 25, 5])[0], forced, stream)
    directions = Directions(first="prose" if forced and rng.random() < 0.2 else "")
    return Case(path, body, directions, is_untouched=path == MESSAGES and not forced)


def draw_strict(rng: random.Random, tools: int = 1, fields: int = 0) -> Case:
    """The answer is valid, or can be mended, or is corrected."""
    directions = Directions(answer=rng.choice(["call", "quoted"]), first=rng.choice(["", "", "invalid"]), rows=3)
    return Case(CHAT, strict_template(tools, fields, rng.random() < 0.5), directions)


def draw_heavy(rng: random.Random) -> Case:
    """A large event, request or schema. A stream stays open for a while after it, so that several are held at once."""
    match rng.choice(["event", "request", "schema", "tools"]):
        case "event":
            path, forced = rng.choice(PATHS), rng.random() < 0.5
            body, is_untouched = template(path, KB, forced, True), path == MESSAGES and not forced
            case = Case(path, body, Directions(padding=5 * MB), is_untouched)
        case "request":
            case = draw_ordinary(rng, size=10 * MB)
        case "schema":
            case = draw_strict(rng, fields=10_000)
        case _:
            case = draw_strict(rng, tools=2000)
    return replace(case, directions=replace(case.directions, hold=2.0))


def verdict(case: Case, reply: http1.Message | None) -> str:
    """`reply` is None if the connection broke."""
    fault = case.directions.fault
    if reply is None:
        # Once the headers have gone out, that is how Envoy passes on the death of the upstream's connection.
        return "the upstream died, and so did the connection" if fault == "cut" else f"{WRONG}: a broken connection"
    reading = replies.read(reply)
    if set(re.findall(r"n\d+x", reading.arguments + reading.text)) - {case.directions.tag}:
        return f"{WRONG}: another client's reply"
    if not fault:
        is_right = reply.status == 200 and reading.is_finished and reading.value() == case.directions.arguments()
        return "the right call" if is_right and not reading.error else f"{WRONG}: not the right call"
    if reading.is_finished:
        return f"{WRONG}: a faulted reply looks finished"
    if reading.error:
        return "a clear error"
    if fault == "cut" and reply.status in (502, 503):
        # While it holds a whole reply's headers, Envoy answers by itself, in plain text.
        return "the upstream died, and Envoy said so"
    return "the upstream's spoiled reply, untouched" if case.is_untouched else f"{WRONG}: a fault with no error"


class Soak:
    def __init__(self, envoy: rig.Envoy, patience: float = PATIENCE_SECONDS) -> None:
        self.envoy, self.patience = envoy, patience
        self.tally: Counter[str] = Counter()

    async def run(self, cases: Iterator[Case], clients: int) -> None:
        await asyncio.gather(*(self.client(cases) for _ in range(clients)))

    def has_failed(self) -> bool:
        return self.crashes() > 0 or any(name.startswith(WRONG) for name in self.tally)

    def crashes(self) -> int:
        return len(re.findall("panicked|Function: proxy_", self.envoy.log()))

    async def client(self, cases: Iterator[Case]) -> None:
        reader, writer = await http1.connect(self.envoy.port)
        for case in cases:
            if not await self.exchange(case, reader, writer):
                writer.close()
                reader, writer = await http1.connect(self.envoy.port)
        writer.close()

    async def exchange(self, case: Case, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> bool:
        """Returns whether the connection can be used again."""
        writer.write(case.request())
        if case.directions.fault == "leave":
            await asyncio.sleep(random.Random(case.directions.tag).random() * case.directions.wait)
            self.count(case, "the client left")
            return False
        try:
            reply = await asyncio.wait_for(http1.read(reader), self.patience)
        except TimeoutError:
            self.count(case, f"{WRONG}: no end in time")
            return False
        except (EOFError, OSError):
            self.count(case, verdict(case, None))
            return False
        self.count(case, verdict(case, reply), reply)
        return b"connection: close" not in reply.head

    def count(self, case: Case, outcome: str, reply: http1.Message | None = None) -> None:
        self.tally[outcome] += 1
        if outcome.startswith(WRONG) and self.tally[outcome] <= 3:
            print(f"{outcome}: {case.path} {case.directions} {str(reply)[:1000]}", file=sys.stderr)


async def main() -> None:
    parser = argparse.ArgumentParser(prog="make soak ARGS=", description=__doc__)
    parser.add_argument("--requests", type=int, default=100_000)
    parser.add_argument("--clients", type=int, default=200)
    options = parser.parse_args()
    with upstream.running() as port, rig.run(rig.shipped(f"http://127.0.0.1:{port}"), workers=2) as envoy:
        soak, resident, began = Soak(envoy), [], time.monotonic()

        def cases() -> Iterator[Case]:
            for number in range(options.requests):
                if number % max(options.requests // 10, 1) == 0:
                    resident.append(meter.memory_bytes(envoy.process.pid))
                yield draw(number)

        await soak.run(cases(), options.clients)
        resident.append(meter.memory_bytes(envoy.process.pid))
        print(f"{options.requests} requests in {time.monotonic() - began:.0f} s")
        print(*(f"{count:9} {outcome}" for outcome, count in soak.tally.most_common()), sep="\n")
        print("resident MB at each tenth:", *(round(size / MB) for size in resident))
        print("resident MB at the peak:", round(meter.memory_bytes(envoy.process.pid, "VmHWM") / MB))
        print("VM crashes:", soak.crashes())
        sys.exit(soak.has_failed())


if __name__ == "__main__":
    asyncio.run(main())
