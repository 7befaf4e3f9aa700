"""A cheap upstream that does what a request's `<<directions>>` say. Usage: python -m benches.upstream PORT"""

import asyncio
import contextlib
import functools
import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator

from benches import http1
from tools import rig
from tools.standin import wire

PROSE = "No call this time."
PIECE = 8


def directions(tag: str = "tag", events: int = 0, reask: bool = False, wait: float = 0, fault: str = "-") -> str:
    """`tag` comes back in the reply. `events` are written one by one, and `reask` makes the first reply prose."""
    return f"<<{tag} {events} {reask:d} {wait} {fault}>>"


@functools.lru_cache(maxsize=16)
def reply(tag: str, events: int, kind: str, is_streamed: bool) -> list[bytes]:
    """The response's head, and then the pieces of its body."""
    arguments = {"path": tag + " and so" * (events * PIECE // 7)}
    block = {
        "call": wire.call("tool_0", arguments),
        "json": wire.text(json.dumps(arguments)),
        "prose": wire.text(PROSE),
    }
    message = wire.message([block[kind]], model="claude-sonnet-4-6")
    if not is_streamed:
        body = json.dumps(message).encode()
        return [b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n" % len(body), body]
    chunks = [b"%x\r\n%b\r\n" % (len(frame), frame) for frame in [*wire.frames(message, PIECE), b""]]
    return [b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n", *chunks]


async def answer(body: bytes, writer: asyncio.StreamWriter) -> None:
    found = re.search(rb"<<(\w+) (\d+) ([01]) ([\d.]+) ([\w-]+)>>", body)
    assert found
    tag, events, reask, wait, fault = (group.decode() for group in found.groups())
    kind = "json" if b'"json_schema"' in body else "call"
    if reask == "1" and PROSE.encode() not in body:
        kind, fault, wait = "prose", "-", "0"
    if float(wait):
        await asyncio.sleep(float(wait))
    pieces = reply(tag, int(events), kind, b'"stream":true' in body or b'"stream": true' in body)
    if fault == "error":
        pieces = [b"HTTP/1.1 500 Oops\r\ncontent-type: text/html\r\ncontent-length: 4\r\n\r\nOops"]
    elif fault == "garbage":
        pieces = [pieces[0], *(piece.replace(b"{", b"<") for piece in pieces[1:])]
    elif fault in ("reset", "cut"):
        writer.write(b"".join(pieces[: len(pieces) // 2 if fault == "cut" else 0]))
        raise ConnectionResetError
    if int(events):
        for piece in pieces:
            writer.write(piece)
            # Long enough for the proxy to read each event on its own, as it does from a real model.
            time.sleep(0.0002)
    else:
        writer.write(b"".join(pieces))


async def talk(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.suppress(EOFError, OSError), contextlib.closing(writer):
        while True:
            await answer((await http1.read(reader)).body, writer)


async def serve(port: int) -> None:
    server = await asyncio.start_server(talk, "127.0.0.1", port, limit=1 << 22, backlog=2048)
    print("ready", flush=True)
    await server.serve_forever()


@contextlib.contextmanager
def running() -> Iterator[int]:
    """Yields its port."""
    port = rig.free_port()
    with subprocess.Popen([sys.executable, "-m", "benches.upstream", str(port)], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout and process.stdout.readline()
            yield port
        finally:
            process.kill()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1])))
