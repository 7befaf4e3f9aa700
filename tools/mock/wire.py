"""Messages replies, whole and as events."""

import json
import uuid
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]

THINKING = ("thinking", "redacted_thinking")


def blocks(content: Any) -> list[Json]:
    return [{"type": "text", "text": content}] if content and isinstance(content, str) else content or []


def turns(body: Json) -> list[tuple[str, list[Json]]]:
    """Adjacent messages of one role merge. A system message that only sets the effort is no turn."""
    merged: list[tuple[str, list[Json]]] = []
    for turn in body["messages"]:
        if turn["role"] == "system" and not turn["content"]:
            continue
        if not merged or merged[-1][0] != turn["role"]:
            merged.append((turn["role"], []))
        merged[-1][1].extend(blocks(turn["content"]))
    return merged


def unmarked(block: Json) -> Json:
    return {key: value for key, value in block.items() if key != "cache_control"}


def fresh_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def text(words: str) -> Json:
    return {"type": "text", "text": words}


def call(name: str, arguments: Json) -> Json:
    return {"type": "tool_use", "id": fresh_id("toolu"), "name": name, "input": arguments}


def message(content: list[Json], **fields: Any) -> Json:
    return {
        "id": fresh_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": "mock",
        "content": content,
        "stop_reason": "tool_use" if any(block["type"] == "tool_use" for block in content) else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": 10, "output_tokens": 5},
        **fields,
    }


def error(kind: str, words: str, code: str | None = None) -> Json:
    details = {"details": {"error_code": code}} if code else {}
    return {"type": "error", "error": {"type": kind, "message": words, **details}}


def events(reply: Json, piece: int = 12) -> Iterator[Json]:
    """`piece` is the number of characters in a delta."""
    final = {key: count for key, count in reply["usage"].items() if key in ("output_tokens", "server_tool_use")}
    early = {key: count for key, count in reply["usage"].items() if key not in final}
    opening: Json = {**reply, "content": [], "stop_reason": None, "usage": {**early, "output_tokens": 1}}
    yield {"type": "message_start", "message": opening}
    yield {"type": "ping"}
    for index, block in enumerate(reply["content"]):
        streamed = {key: block[key] for key in ("text", "thinking", "input", "signature") if key in block}
        emptied: Json = {key: {} if key == "input" else "" for key in streamed}
        emptied |= {"citations": []} if block.get("citations") else {}
        yield {"type": "content_block_start", "index": index, "content_block": {**block, **emptied}}
        for citation in block.get("citations") or []:
            cited = {"type": "citations_delta", "citation": citation}
            yield {"type": "content_block_delta", "index": index, "delta": cited}
        for key, value in streamed.items():
            kind, field, whole = (
                ("input_json", "partial_json", json.dumps(value)) if key == "input" else (key, key, value)
            )
            size = len(whole) if key == "signature" else piece
            for start in range(0, len(whole), size):
                delta = {"type": f"{kind}_delta", field: whole[start : start + size]}
                yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": reply["stop_reason"], "stop_sequence": reply["stop_sequence"]}
    yield {"type": "message_delta", "delta": ending, "usage": final}
    yield {"type": "message_stop"}


def frames(reply: Json, piece: int = 12) -> list[bytes]:
    return [
        f"event: {event['type']}\ndata: {json.dumps(event, separators=(',', ':'))}\n\n".encode()
        for event in events(reply, piece)
    ]
