"""Requests like an agent's: a system prompt, tools, and a history of calls whose results are source code."""

import base64
import json
import random
import sysconfig
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benches.directions import Directions
from tools.standin.wire import Json

MESSAGES, CHAT, RESPONSES = "/v1/messages", "/v1/chat/completions", "/v1/responses"
MODEL = "claude-sonnet-4-6"
KB, MB = 1000, 1_000_000
PLAIN = Directions()

CODE = "".join(path.read_text() for path in sorted(Path(sysconfig.get_path("stdlib"), "email").glob("*.py")))
NON_ASCII = "Größe und Gewicht. Погода на завтра. 明日の天気は晴れです。🌦 " * 2000
ESCAPED = json.dumps([{"path": f"C:\\src\\{number}.rs", "lines": ["a", "\tb"]} for number in range(3000)], indent=1)


@dataclass
class Step:
    said: str
    arguments: Json
    result: str


def conversation(
    path: str,
    size: int,
    *,
    text: str = CODE,
    tools: int = 20,
    forced: bool = True,
    said: Directions | str = PLAIN,
    **more: Any,
) -> Json:
    """About `size` bytes. Under 5 KB it is one question and one tool."""
    rng = random.Random(size)

    def cut(length: int) -> str:
        start = rng.randrange(len(text) - length)
        return text[start : start + length]

    def schema() -> Json:
        keys = ["path", "old", "new"][: 3 if size > 5 * KB else 1]
        properties = {key: {"type": "string", "description": cut(50)} for key in keys}
        return {"type": "object", "properties": properties, "required": ["path"]}

    is_small = size <= 5 * KB
    system = cut(size // 2 if is_small else 3000)
    declared = [
        (f"tool_{number}", cut(100 if is_small else 300), schema()) for number in range(1 if is_small else tools)
    ]
    steps: list[Step] = []
    used = len(json.dumps([system, declared], ensure_ascii=False).encode())
    while not is_small and used < size:
        steps.append(
            Step(cut(120), {"path": "src/a.py", "new": cut(rng.randrange(40, 600))}, cut(rng.randrange(200, 5000)))
        )
        used += len(json.dumps(vars(steps[-1]), ensure_ascii=False).encode()) + 170
    request = {MESSAGES: as_messages, CHAT: as_chat, RESPONSES: as_responses}[path](system, declared, str(said), steps)
    choice = {"tool_choice": {"type": "any"} if path == MESSAGES else "required"} if forced else {}
    return {"model": MODEL, **request, **choice, **more}


Tools = list[tuple[str, str, Json]]


def as_messages(system: str, tools: Tools, said: str, steps: list[Step]) -> Json:
    turns: list[Json] = [{"role": "user", "content": said}]
    for number, step in enumerate(steps):
        call = {"type": "tool_use", "id": f"call_{number}", "name": "tool_0", "input": step.arguments}
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": step.result}
        turns += [{"role": "assistant", "content": [{"type": "text", "text": step.said}, call]}]
        turns += [{"role": "user", "content": [result]}]
    declared = [{"name": name, "description": about, "input_schema": schema} for name, about, schema in tools]
    return {"max_tokens": 1024, "system": system, "tools": declared, "messages": turns}


def functions(tools: Tools) -> list[Json]:
    return [{"name": name, "description": about, "parameters": schema} for name, about, schema in tools]


def as_chat(system: str, tools: Tools, said: str, steps: list[Step]) -> Json:
    turns: list[Json] = [{"role": "system", "content": system}, {"role": "user", "content": said}]
    for number, step in enumerate(steps):
        function = {"name": "tool_0", "arguments": json.dumps(step.arguments, ensure_ascii=False)}
        call = {"id": f"call_{number}", "type": "function", "function": function}
        turns += [{"role": "assistant", "content": step.said, "tool_calls": [call]}]
        turns += [{"role": "tool", "tool_call_id": call["id"], "content": step.result}]
    return {
        "max_tokens": 1024,
        "tools": [{"type": "function", "function": it} for it in functions(tools)],
        "messages": turns,
    }


def as_responses(system: str, tools: Tools, said: str, steps: list[Step]) -> Json:
    items: list[Json] = [{"role": "user", "content": said}]
    for number, step in enumerate(steps):
        arguments = json.dumps(step.arguments, ensure_ascii=False)
        items += [
            {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step.said}]},
            {"type": "function_call", "call_id": f"call_{number}", "name": "tool_0", "arguments": arguments},
            {"type": "function_call_output", "call_id": f"call_{number}", "output": step.result},
        ]
    return {"instructions": system, "tools": [{"type": "function", **it} for it in functions(tools)], "input": items}


def with_image(size: int) -> Json:
    request = conversation(CHAT, KB)
    data = base64.b64encode(b"\x89PNG\r\n\x1a\n" + random.Random(1).randbytes(size * 3 // 4)).decode()
    request["messages"].append(
        {"role": "user", "content": [{"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}}]}
    )
    return request


def with_short_messages(count: int) -> Json:
    request = conversation(CHAT, KB)
    request["messages"] += [
        {"role": ("assistant", "user")[at % 2], "content": f"Short message {at}."} for at in range(count)
    ]
    return request


def with_schema(size: int) -> Json:
    fields = {f"field_{number}": {"type": "integer", "minimum": 0, "description": "A count."} for number in range(20)}
    schema = {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    output = {"type": "json_schema", "json_schema": {"name": "counts", "strict": True, "schema": schema}}
    return conversation(CHAT, size, forced=False, said=Directions(answer="json"), response_format=output)


def stream(path: str, events: int, forced: bool = True) -> Json:
    return conversation(path, KB, forced=forced, said=Directions(events=events), stream=True)


def all_workloads() -> dict[str, tuple[str, Json]]:
    """Each forces a tool unless its name says otherwise."""
    return {
        "Chat, 1 KB": (CHAT, conversation(CHAT, KB)),
        "Chat, 100 KB": (CHAT, conversation(CHAT, 100 * KB)),
        "Chat, 1 MB": (CHAT, conversation(CHAT, MB)),
        "Chat, 10 MB": (CHAT, conversation(CHAT, 10 * MB)),
        "Chat, 1.5 MB image": (CHAT, with_image(1500 * KB)),
        "Chat, non-ASCII, 1 MB": (CHAT, conversation(CHAT, MB, text=NON_ASCII)),
        "Chat, escape-heavy, 1 MB": (CHAT, conversation(CHAT, MB, text=ESCAPED)),
        "Chat, 200 tools": (CHAT, conversation(CHAT, 100 * KB, tools=200)),
        "Chat, 5,000 short messages": (CHAT, with_short_messages(5000)),
        "Chat, json_schema, 100 KB": (CHAT, with_schema(100 * KB)),
        "Chat, a re-ask, 100 KB": (CHAT, conversation(CHAT, 100 * KB, said=Directions(first="prose"))),
        "Responses, 1 KB": (RESPONSES, conversation(RESPONSES, KB)),
        "Responses, 100 KB": (RESPONSES, conversation(RESPONSES, 100 * KB)),
        "Responses, 1 MB": (RESPONSES, conversation(RESPONSES, MB)),
        "Messages, 1 KB": (MESSAGES, conversation(MESSAGES, KB)),
        "Messages, 100 KB": (MESSAGES, conversation(MESSAGES, 100 * KB)),
        "Messages, 1 MB": (MESSAGES, conversation(MESSAGES, MB)),
        "Messages, unforced, 1 KB": (MESSAGES, conversation(MESSAGES, KB, forced=False)),
        "Messages, unforced, 1 MB": (MESSAGES, conversation(MESSAGES, MB, forced=False)),
        "Chat, 1,000 events": (CHAT, stream(CHAT, 1000)),
        "Chat, 10,000 events": (CHAT, stream(CHAT, 10_000)),
        "Responses, 1,000 events": (RESPONSES, stream(RESPONSES, 1000)),
        "Messages, unforced, 1,000 events": (MESSAGES, stream(MESSAGES, 1000, forced=False)),
    }
