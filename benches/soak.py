"""Sends mixed requests through envoy/envoy.yaml on two workers, a tenth of them with faults, and checks every reply."""

import argparse
import asyncio
import contextlib
import random
import re
import sys
import time
from collections import Counter
from collections.abc import Iterator

from benches import http1, meter, upstream, workloads
from benches.workloads import CHAT, KB, MB, MESSAGES, RESPONSES
from tools import rig

FAULTS = ["reset", "cut", "garbage", "error", "bad request", "leave"]
PLACEHOLDER = "DIRECTIONS"


class Soak:
    def __init__(self, envoy: rig.Envoy, count: int) -> None:
        self.envoy, self.count = envoy, count
        self.tally: Counter[str] = Counter()
        self.memory: list[int] = []
        self.bodies = {
            (path, size, forced, stream): http1.post(
                path, workloads.conversation(path, size, forced=forced, said=PLACEHOLDER, stream=stream)
            ).partition(b"\r\n\r\n")[2]
            for path in (MESSAGES, CHAT, RESPONSES)
            for size in (KB, 20 * KB, 200 * KB)
            for forced in (False, True)
            for stream in (False, True)
        }

    async def client(self, numbers: Iterator[int]) -> None:
        reader, writer = await http1.connect(self.envoy.port)
        for number in numbers:
            if number % (self.count // 10) == 0:
                self.memory.append(meter.memory_bytes(self.envoy.process.pid))
            if not await self.exchange(number, reader, writer):
                writer.close()
                reader, writer = await http1.connect(self.envoy.port)
        writer.close()

    async def exchange(self, number: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> bool:
        """Returns whether the connection can be used again."""
        rng, tag = random.Random(number), f"n{number}x"
        path, size = rng.choice([MESSAGES, CHAT, RESPONSES]), rng.choices([KB, 20 * KB, 200 * KB], [70, 25, 5])[0]
        forced, stream, fault = rng.random() < 0.7, rng.random() < 0.5, rng.choice(FAULTS) if number % 10 == 0 else "-"
        reask = forced and rng.random() < 0.2
        directions = upstream.directions(tag, reask=reask, wait=0.2 * (fault == "leave"), fault=fault.replace(" ", "-"))
        body = self.bodies[path, size, forced, stream].replace(PLACEHOLDER.encode(), directions.encode())
        writer.write(http1.post(path, body[:-1] if fault == "bad request" else body))
        if fault == "leave":
            await asyncio.sleep(rng.random() * 0.2)
            self.tally["left"] += 1
            return False
        reply = None
        with contextlib.suppress(EOFError, OSError):
            reply = await asyncio.wait_for(http1.read(reader), 60)
        self.tally[verdict(reply, tag, fault)] += 1
        return reply is not None and b"connection: close" not in reply.head


def verdict(reply: http1.Message | None, tag: str, fault: str) -> str:
    body = reply.body if reply else b""
    # A stream splits the tag between its deltas.
    deltas = b"".join(re.findall(rb'"(?:partial_json|arguments|delta)":"((?:[^"\\]|\\.)*)"', body))
    tags = set(re.findall(rb"n\d+x", deltas or body))
    if tags - {tag.encode()}:
        return "WRONG: another client's reply"
    if fault != "-":
        return "faults ended"
    return "right replies" if reply and reply.status == 200 and tags else "WRONG: no call"


async def main() -> None:
    parser = argparse.ArgumentParser(prog="make soak ARGS=", description=__doc__)
    parser.add_argument("--requests", type=int, default=100_000)
    parser.add_argument("--clients", type=int, default=200)
    options = parser.parse_args()
    with upstream.running() as port, rig.run(rig.shipped(f"http://127.0.0.1:{port}"), workers=2) as envoy:
        soak, numbers, began = Soak(envoy, options.requests), iter(range(options.requests)), time.monotonic()
        await asyncio.gather(*(soak.client(numbers) for _ in range(options.clients)))
        print(f"{options.requests} requests in {time.monotonic() - began:.0f} s: {dict(soak.tally)}")
        soak.memory.append(meter.memory_bytes(envoy.process.pid))
        print("resident MB at each tenth:", *(round(size / MB) for size in soak.memory))
        await asyncio.sleep(1)
        print(*(f"{series} {count}" for series, count in sorted(envoy.counters().items())), sep="\n")
        crashes = len(re.findall("panicked|Function: proxy_", envoy.log()))
        print("VM crashes:", crashes)
        sys.exit(crashes > 0 or any(name.startswith("WRONG") for name in soak.tally))


if __name__ == "__main__":
    asyncio.run(main())
