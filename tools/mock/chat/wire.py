"""Chat completions, whole and as chunks."""

import json
from collections.abc import Iterator

from tools.mock.wire import Json, fresh_id

CREATED = 1_780_272_000
FINISH_REASONS = {"end_turn": "stop", "tool_use": "tool_calls", "max_tokens": "length"}


def completion(reply: Json) -> Json:
    """Of a Messages reply that holds text and calls."""
    said: Json = {"role": "assistant", "content": "".join(block.get("text", "") for block in reply["content"]) or None}
    if calls := [block for block in reply["content"] if block["type"] == "tool_use"]:
        functions = [{"name": call["name"], "arguments": json.dumps(call["input"])} for call in calls]
        said["tool_calls"] = [{"id": fresh_id("call"), "type": "function", "function": it} for it in functions]
    prompt, output = reply["usage"]["input_tokens"], reply["usage"]["output_tokens"]
    return {
        "id": fresh_id("chatcmpl"),
        "object": "chat.completion",
        "created": CREATED,
        "model": reply["model"],
        "choices": [{"index": 0, "message": said, "finish_reason": FINISH_REASONS[reply["stop_reason"]]}],
        "usage": {"prompt_tokens": prompt, "completion_tokens": output, "total_tokens": prompt + output},
    }


def error(kind: str, words: str, code: str | None = None, param: str | None = None) -> Json:
    return {"error": {"message": words, "type": kind, "param": param, "code": code}}


def deltas(said: Json, piece: int) -> Iterator[Json]:
    def pieces(whole: str | None) -> list[str]:
        return [whole[start : start + piece] for start in range(0, len(whole), piece)] if whole else []

    yield {"role": "assistant", "content": None if said["content"] is None else ""}
    for key in ("reasoning", "reasoning_content"):
        yield from ({key: part} for part in pieces(said.get(key)))
    if "reasoning_details" in said:
        yield {"reasoning_details": said["reasoning_details"]}
    yield from ({"content": part} for part in pieces(said["content"]))
    for index, call in enumerate(said.get("tool_calls", [])):
        yield {"tool_calls": [{"index": index, **call, "function": {**call["function"], "arguments": ""}}]}
        for part in pieces(call["function"]["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": part}}]}


def frames(reply: Json, includes_usage: bool = False, piece: int = 12) -> list[bytes]:
    """`piece` is the number of characters in a delta."""
    (choice,) = reply["choices"]
    shared = {**reply, "object": "chat.completion.chunk", "usage": None}
    choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas(choice["message"], piece)]
    choices.append({"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]})
    chunks = [{**shared, "choices": [it]} for it in choices]
    if includes_usage:
        chunks.append({**shared, "choices": [], "usage": reply["usage"]})
    lines = [json.dumps(chunk, separators=(",", ":")) for chunk in chunks]
    return [f"data: {line}\n\n".encode() for line in (*lines, "[DONE]")]
