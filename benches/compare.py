"""Measures toolgate, bare Envoy and the peers side by side, and prints the tables of docs/performance.md."""

import argparse
import asyncio
import contextlib
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from benches import chart, gateways, http1, meter, replies, upstream, workloads
from benches.directions import Directions
from benches.gateways import Gateway
from benches.workloads import CHAT, KB, MB
from tools.standin.wire import Json

ROUNDS = 7
ROUND_SECONDS = 0.15
CHARTED = ["Chat, 1 KB", "Chat, 100 KB", "Chat, 1 MB", "Chat, 1,000 events"]


class UnservedError(Exception):
    """The gateway did not give the right reply."""


async def repeat(gateway: Gateway, request: bytes, seconds: float) -> list[float]:
    """Sends the request on one connection, at least once, and returns the latencies."""
    reader, writer = await http1.connect(gateway.port)
    latencies: list[float] = []
    deadline = time.perf_counter() + seconds
    with contextlib.closing(writer):
        while (start := time.perf_counter()) < deadline or not latencies:
            writer.write(request)
            reply = await http1.read(reader)
            latencies.append(time.perf_counter() - start)
            # Reading every reply in full would slow the load generator.
            if reply.status != 200 or (len(latencies) == 1 and not is_served(gateway, request, reply)):
                raise UnservedError(f"{gateway.name}: {reply.status} {reply.body[:300]!r}")
    return latencies


def is_served(gateway: Gateway, request: bytes, reply: http1.Message) -> bool:
    """toolgate must deliver the right arguments. The others neither ask again nor mend, and need only finish."""
    reading = replies.read(reply)
    if not gateway.is_toolgate:
        return reading.is_finished
    return reading.is_finished and reading.value() == Directions.within(request).arguments()


async def cpu_per_request(gateway: Gateway, request: bytes, seconds: float = ROUND_SECONDS) -> float:
    before = meter.cpu_microseconds(gateway.pid)
    count = len(await repeat(gateway, request, seconds))
    return (meter.cpu_microseconds(gateway.pid) - before) / count


async def compare_cpu(contenders: list[Gateway], path: str, body: Json) -> dict[str, float]:
    """The median of interleaved rounds, after one to warm up."""
    requests = {gateway.name: request for gateway in contenders if (request := gateway.request(path, body))}
    rounds: dict[str, list[float]] = {name: [] for name in requests}
    for _ in range(ROUNDS + 1):
        for gateway in (gateway for gateway in contenders if gateway.name in rounds):
            try:
                rounds[gateway.name].append(await cpu_per_request(gateway, requests[gateway.name]))
            except (UnservedError, EOFError, OSError) as error:
                if not gateway.is_peer:
                    raise
                print(f"{gateway.name} does not serve it: {error!r}", file=sys.stderr)
                del rounds[gateway.name]
    return {name: statistics.median(costs[1:]) for name, costs in rounds.items()}


def table(*columns: str) -> Callable[..., None]:
    def row(*cells: str) -> None:
        print(f"| {' | '.join(cells)} |", flush=True)

    print()
    row(*columns)
    row("---", *["---:"] * (len(columns) - 1))
    return row


async def cpu_table(contenders: list[Gateway], only: str) -> dict[str, dict[str, float]]:
    row = table("Workload", "KB", *(gateway.name for gateway in contenders), "toolgate ÷ bare", "Added ns per byte")
    results = {}
    for name, (path, body) in workloads.all_workloads().items():
        if only in name:
            costs = results[name] = await compare_cpu(contenders, path, body)
            size, bare, ours = len(http1.post(path, body)), costs[gateways.BARE], costs[gateways.TOOLGATE]
            cells = (f"{costs[gateway.name]:,.0f}" if gateway.name in costs else "-" for gateway in contenders)
            per_byte = f"{(ours - bare) * 1000 / size:.2f}" if size > 50 * KB else "-"
            row(name, f"{size / KB:,.0f}", *cells, f"{ours / bare:.2f}", per_byte)
    return results


async def load_table(starters: Iterable[gateways.Starter], port: int) -> None:
    """Each gateway starts afresh, so that memory left over from large requests hides nothing."""
    row = table("Gateway", "Requests per second", "p99 latency, ms", "KB per held 100 KB request")
    for start in starters:
        with start(port) as gateway:
            small = gateway.request(CHAT, workloads.conversation(CHAT, KB))
            held = gateway.request(CHAT, workloads.conversation(CHAT, 100 * KB, said=Directions(wait=12)))
            await repeat(gateway, small, 1)
            began = time.perf_counter()
            batches = await asyncio.gather(*(repeat(gateway, small, 5) for _ in range(64)))
            latencies = [latency for batch in batches for latency in batch]
            rate = len(latencies) / (time.perf_counter() - began)

            before = meter.memory_bytes(gateway.pid)
            holding = asyncio.gather(*(repeat(gateway, held, 0) for _ in range(200)))
            await asyncio.sleep(10)
            each = (meter.memory_bytes(gateway.pid) - before) / 200 / KB
            await holding
            row(
                gateway.name, f"{rate:,.0f}", f"{statistics.quantiles(latencies, n=100)[98] * 1000:.1f}", f"{each:,.0f}"
            )


async def growth_table(port: int) -> None:
    row = table("Chat request", "CPU, ms", "Peak memory added, MB")
    for size in (MB, 10 * MB, 100 * MB):
        with gateways.toolgate(port) as gateway:
            await repeat(gateway, http1.post(CHAT, workloads.conversation(CHAT, KB)), 0.1)
            request, before = http1.post(CHAT, workloads.conversation(CHAT, size)), meter.memory_bytes(gateway.pid)
            # Resets the peak, which so far is that of compiling the filter.
            Path(f"/proc/{gateway.pid}/clear_refs").write_text("5")
            costs = [await cpu_per_request(gateway, request, 0) for _ in range(ROUNDS)]
            peak = meter.memory_bytes(gateway.pid, "VmHWM") - before
            row(f"{size // MB} MB", f"{statistics.median(costs) / 1000:.1f}", f"{peak / MB:.0f}")


async def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("--no-peers", action="store_true", help="leave out LiteLLM and TensorZero")
    parser.add_argument("--only", default="", help="measure only the CPU of workloads whose name holds this")
    parser.add_argument("--chart", type=Path, help="write the chart to this SVG file")
    options = parser.parse_args()
    starters = [gateways.bare, gateways.toolgate, *([] if options.no_peers else gateways.PEERS)]
    with upstream.running() as port:
        with contextlib.ExitStack() as stack:
            results = await cpu_table([stack.enter_context(start(port)) for start in starters], options.only)
        if options.chart:
            options.chart.write_text(chart.svg({name: results[name] for name in CHARTED if name in results}))
        if not options.only:
            await load_table(starters, port)
            await growth_table(port)


if __name__ == "__main__":
    asyncio.run(main())
