"""Requests like an agent's: a system prompt, tools, and a history of calls whose results are source code."""

import json
import random
import sysconfig
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benches.directions import Directions
from tools.mock.wire import Json

MESSAGES, CHAT, RESPONSES = "/v1/messages", "/v1/chat/completions", "/v1/responses"
MODEL = "claude-sonnet-4-6"
KB, MB = 1000, 1_000_000
PLAIN = Directions()

CODE = "".join(path.read_text() for path in sorted(Path(sysconfig.get_path("stdlib"), "email").glob("*.py")))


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
