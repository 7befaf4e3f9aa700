"""Measures toolgate, bare Envoy and the peers side by side, and prints tables of the results."""

import argparse
import asyncio
import contextlib
import json
import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from benches import chart, cpu, gateways, http1, meter, upstream, workloads
from benches.conversations import CHAT, KB, MB, MODEL, conversation
from benches.directions import Directions
from benches.gateways import BARE, TOOLGATE, Gateway
from benches.workloads import Workload

WARM_UP_SECONDS = 0.5


@dataclass
class Result:
    workload: str
    # Of the request and the upstream's reply together.
    size: int
    # Microseconds of CPU per request, by gateway.
    costs: dict[str, float]
    # What toolgate adds to bare Envoy for each byte, in nanoseconds: here, and on a Chat request of the same size.
    added: float
    added_to_chat: float


async def measure(workload: Workload, contenders: dict[str, Gateway], upstream_port: int) -> Result:
    bare, plain, body = contenders[BARE], contenders[TOOLGATE], workload.body
    if workload.is_replayed:
        reply = json.loads((await cpu.fetch(plain, plain.request(workload.path, body))).body)
        body = {**body, "input": [*body["input"], *reply["output"], {"role": "user", "content": "Go on."}]}
        # The others cannot read toolgate's sealed items.
        contenders = {name: gateway for name, gateway in contenders.items() if not gateway.is_peer}
    request = http1.post(workload.path, body)
    size = await bytes_exchanged(bare, request)
    chat = http1.post(CHAT, conversation(CHAT, size if size > 5 * KB else KB))
    chat_size = await bytes_exchanged(bare, chat)

    with gateways_of(workload, upstream_port) as own_gateways:
        if own_gateways:
            contenders = {gateway.name: gateway for gateway in [bare, *own_gateways]}
            for gateway in own_gateways:
                await cpu.repeat(gateway, gateway.request(workload.path, body), WARM_UP_SECONDS)
        if workload.model != MODEL:
            # The peers are set up for one model.
            contenders = {name: replace(it, model=workload.model) for name, it in contenders.items() if not it.is_peer}
        trials = {name: (it, own) for name, it in contenders.items() if (own := it.request(workload.path, body))}
        costs = await cpu.side_by_side(trials | {"bare Chat": (bare, chat), "Chat": (plain, chat)})
    added_to_chat = (costs.pop("Chat") - costs.pop("bare Chat")) * 1000 / chat_size
    return Result(workload.name, size, costs, (costs[TOOLGATE] - costs[BARE]) * 1000 / size, added_to_chat)


@contextlib.contextmanager
def gateways_of(workload: Workload, upstream_port: int) -> Iterator[list[Gateway]]:
    """Starts the gateways that are set up for this workload alone. There are none if the defaults do."""
    if workload.is_routed:
        with gateways.routed(upstream_port) as both:
            yield both
    elif workload.settings:
        with gateways.toolgate(upstream_port, workload.settings) as gateway:
            yield [replace(gateway, model=workload.model)]
    else:
        yield []


async def bytes_exchanged(bare: Gateway, request: bytes) -> int:
    return len(request) + len((await cpu.fetch(bare, request)).body)


async def warm_up(gateway: Gateway) -> None:
    await cpu.repeat(gateway, gateway.request(CHAT, conversation(CHAT, KB)), WARM_UP_SECONDS)


def table(title: str, *columns: str) -> Callable[..., None]:
    """Prints the head of a Markdown table, and returns a function that prints a row."""

    def row(*cells: str) -> None:
        print(f"| {' | '.join(cells)} |", flush=True)

    print(f"\n### {title}\n")
    row(*columns)
    row("---", *["---:"] * (len(columns) - 1))
    return row


async def cpu_table(chosen: Iterable[Workload], contenders: dict[str, Gateway], upstream_port: int) -> list[Result]:
    row = table("CPU per request", "Workload", "KB", *contenders, "÷ bare", "Added ns per byte", "÷ Chat", "Growth")
    results: list[Result] = []
    for workload in chosen:
        result, growth = await measure(workload, contenders, upstream_port), "-"
        if results and (smaller := results[-1]).workload == result.workload and 5 < result.size / smaller.size < 20:
            growth = f"{10 * result.added / smaller.added:.0f}"
        results.append(result)
        row(
            result.workload,
            f"{result.size / KB:,.0f}",
            *(f"{result.costs[name]:,.0f}" if name in result.costs else "-" for name in contenders),
            f"{result.costs[TOOLGATE] / result.costs[BARE]:.2f}",
            f"{result.added:.2f}",
            f"{result.added / result.added_to_chat:.1f}",
            growth,
        )
    return results


async def load_table(starters: Iterable[gateways.Starter], port: int) -> None:
    """Each gateway starts afresh, so that memory left over from large requests hides nothing."""
    row = table("Under load", "Gateway", "Requests per second", "p99 latency, ms", "KB per held 100 KB request")
    for start in starters:
        with start(port) as gateway:
            small = gateway.request(CHAT, conversation(CHAT, KB))
            await warm_up(gateway)
            began = time.perf_counter()
            batches = await asyncio.gather(*(cpu.repeat(gateway, small, 3) for _ in range(64)))
            latencies = [latency for batch in batches for latency in batch]
            rate = len(latencies) / (time.perf_counter() - began)
            slowest = statistics.quantiles(latencies, n=100)[98]
            row(gateway.name, f"{rate:,.0f}", f"{slowest * 1000:.1f}", f"{await held_bytes(gateway) / KB:,.0f}")


async def held_bytes(gateway: Gateway, count: int = 200) -> float:
    """The memory that each request takes while it waits for the upstream."""
    seconds_to_arrive = 10 if gateway.is_peer else 1.5
    held = gateway.request(CHAT, conversation(CHAT, 100 * KB, said=Directions(wait=seconds_to_arrive + 0.5)))
    before = meter.memory_bytes(gateway.pid)
    holding = asyncio.gather(*(cpu.repeat(gateway, held, 0) for _ in range(count)))
    await asyncio.sleep(seconds_to_arrive)
    grown = meter.memory_bytes(gateway.pid) - before
    await holding
    return grown / count


async def growth_table(port: int) -> None:
    row = table("Large requests", "Chat request", "CPU, ms", "Peak memory added, MB")
    for size in (MB, 10 * MB, 100 * MB):
        with gateways.toolgate(port) as gateway:
            await warm_up(gateway)
            request, before = http1.post(CHAT, conversation(CHAT, size)), meter.memory_bytes(gateway.pid)
            # Resets the peak, which so far is that of compiling the filter.
            Path(f"/proc/{gateway.pid}/clear_refs").write_text("5")
            costs = [await cpu.per_request(gateway, request, 0) for _ in range(cpu.ROUNDS)]
            peak = meter.memory_bytes(gateway.pid, "VmHWM") - before
            row(f"{size // MB} MB", f"{statistics.median(costs) / 1000:.1f}", f"{peak / MB:.0f}")


def draw_chart(results: list[Result], file: Path) -> None:
    charted = [result for result in results if result.workload in ("Chat", "Stream, Chat")]
    file.write_text(chart.svg({f"{it.workload}, {it.size / KB:,.0f} KB": it.costs for it in charted}))


async def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("--no-peers", action="store_true", help="leave out LiteLLM and TensorZero")
    parser.add_argument("--only", nargs="+", metavar="TEXT", help="measure only the CPU of these workloads")
    parser.add_argument("--chart", type=Path, help="write a chart of the Chat rows to this SVG file")
    options = parser.parse_args()
    chosen = workloads.named(options.only or [""])
    if not chosen:
        parser.error(f"the workloads are: {'; '.join(dict.fromkeys(it.name for it in workloads.all_workloads()))}")
    starters = [gateways.bare, gateways.toolgate, gateways.shipped, *([] if options.no_peers else gateways.PEERS)]
    with upstream.running() as port:
        with contextlib.ExitStack() as stack:
            contenders = [stack.enter_context(start(port)) for start in starters]
            for gateway in contenders:
                await warm_up(gateway)
            results = await cpu_table(chosen, {gateway.name: gateway for gateway in contenders}, port)
        if options.chart:
            draw_chart(results, options.chart)
        if not options.only:
            await load_table(starters, port)
            await growth_table(port)


if __name__ == "__main__":
    asyncio.run(main())
