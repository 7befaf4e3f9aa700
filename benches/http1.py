"""Just enough HTTP/1.1 for a load generator and its upstream to cost little."""

import asyncio
import json
import secrets
from dataclasses import dataclass
from typing import Any

# LiteLLM does not start without a key of its own.
KEY = f"sk-{secrets.token_hex(32)}"


@dataclass
class Message:
    head: bytes
    body: bytes

    @property
    def status(self) -> int:
        return int(self.head[9:12])


async def read(reader: asyncio.StreamReader) -> Message:
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    if b"transfer-encoding: chunked" not in head:
        length = head.partition(b"\r\ncontent-length:")[2].partition(b"\r")[0]
        return Message(head, await reader.readexactly(int(length or 0)))
    chunks = []
    while size := int(await reader.readuntil(b"\r\n"), 16):
        chunks.append(await reader.readexactly(size))
        await reader.readexactly(2)
    await reader.readexactly(2)
    return Message(head, b"".join(chunks))


def encode(body: Any) -> bytes:
    return json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode()


def post(path: str, body: Any) -> bytes:
    data = body if isinstance(body, bytes) else encode(body)
    headers = "host: 127.0.0.1\r\ncontent-type: application/json\r\nanthropic-version: 2023-06-01\r\n"
    headers += f"authorization: Bearer {KEY}"
    return f"POST {path} HTTP/1.1\r\n{headers}\r\ncontent-length: {len(data)}\r\n\r\n".encode() + data


async def connect(port: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    return await asyncio.open_connection("127.0.0.1", port, limit=1 << 22)
