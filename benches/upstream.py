"""A cheap Messages or Chat upstream that does what a request's directions say.

Usage: python -m benches.upstream PORT
"""

import asyncio
import contextlib
import functools
import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import replace

from benches import http1
from benches.directions import PROSE, Directions
from tools import rig
from tools.mock import search, wire
from tools.mock.chat import wire as chat_wire
from tools.mock.wire import Json

CHARACTERS_PER_DELTA = 8
# Long enough for the proxy to read each event on its own, as it does from a real model.
SECONDS_BETWEEN_EVENTS = 0.0002
STREAM_HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
SIGNS_OF_AN_EARLIER_ANSWER = (PROSE.encode(), b'"is_error":true', b"web_search_tool_result", b"web_search_call")
ASKS_FOR_A_STREAM = re.compile(rb'"stream": ?true')
LAST_CHUNK = b"0\r\n\r\n"
# A path under which everything gets a 404. It is the address of the upstreams that a routed request must not reach.
ELSEWHERE = "/elsewhere"


def content(directions: Directions) -> list[Json]:
    arguments = directions.arguments()
    match directions.answer:
        case "call":
            return [wire.call("tool_0", arguments)]
        case "json":
            return [wire.text(json.dumps(arguments))]
        case "quoted":
            rows = [{**row, "id": str(row["id"])} for row in arguments["rows"]]
            return [wire.call("tool_0", {**arguments, "rows": rows})]
        case "invalid":
            return [wire.call("tool_0", {"wrong": True})]
        case "search":
            started = search.start("news")
            found, (_, cited, _) = search.result(started["id"]), search.answer()
            found["content"] = [{**found["content"][0], "encrypted_content": "Ab3+" * 1000}] * directions.pages
            return [started, found, {**cited, "text": json.dumps(arguments)}]
        case _:
            return [wire.text(PROSE)]


def whole(status: int, body: bytes, content_type: str = "application/json") -> list[bytes]:
    return [
        f"HTTP/1.1 {status} -\r\ncontent-type: {content_type}\r\ncontent-length: {len(body)}\r\n\r\n".encode(),
        body,
    ]


@functools.lru_cache(maxsize=16)
def reply(directions: Directions, is_streamed: bool) -> list[bytes]:
    """The response's head, and then the pieces of its body."""
    message = wire.message(content(directions), model="claude-sonnet-4-6")
    is_chat, piece = directions.api == "chat", max(CHARACTERS_PER_DELTA, 2 * directions.padding)
    if is_chat:
        message = chat_wire.completion(message)
    if not is_streamed:
        return whole(200, json.dumps(message).encode())
    frames = chat_wire.frames(message, includes_usage=True, piece=piece) if is_chat else wire.frames(message, piece)
    return [STREAM_HEAD, *(b"%x\r\n%b\r\n" % (len(frame), frame) for frame in frames), LAST_CHUNK]


def spoiled(pieces: list[bytes], fault: str) -> list[bytes]:
    head, *body = pieces
    match fault:
        case "error":
            return whole(500, b"Oops", "text/html")
        case "limit":
            return whole(429, json.dumps(wire.error("rate_limit_error", "Slow down.")).encode())
        case "garbage":
            return [head, *(piece.replace(b"{", b"<") for piece in body)]
        case "reset":
            return []
        case "cut":
            return pieces[: len(pieces) // 2]
        case "short" if head == STREAM_HEAD:
            return [*pieces[: len(pieces) // 2], LAST_CHUNK]
        case "short":
            return whole(200, body[0][: len(body[0]) // 2])
        case _:
            return pieces


async def answer(body: bytes, writer: asyncio.StreamWriter) -> None:
    directions = Directions.within(body)
    is_first_attempt = not any(sign in body for sign in SIGNS_OF_AN_EARLIER_ANSWER)
    if directions.first and is_first_attempt:
        directions = replace(directions, answer=directions.first, fault="", wait=0)
    if directions.wait:
        await asyncio.sleep(directions.wait)
    pieces = spoiled(reply(directions, bool(ASKS_FOR_A_STREAM.search(body))), directions.fault)
    if directions.events:
        for piece in pieces:
            writer.write(piece)
            time.sleep(SECONDS_BETWEEN_EVENTS)
    elif directions.hold:
        writer.write(b"".join(pieces[:-3]))
        await asyncio.sleep(directions.hold)
        writer.write(b"".join(pieces[-3:]))
    else:
        writer.write(b"".join(pieces))
    if directions.fault in ("reset", "cut"):
        raise ConnectionResetError


async def talk(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.suppress(EOFError, OSError), contextlib.closing(writer):
        while True:
            request = await http1.read(reader)
            if request.head.startswith(f"post {ELSEWHERE}/".encode()):
                writer.writelines(whole(404, b"The request went to the wrong upstream.", "text/plain"))
            else:
                await answer(request.body, writer)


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
