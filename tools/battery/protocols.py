"""Sends a Messages request in either protocol, and reads the reply, whole or streamed, into one shape."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

import httpx2

from tools.battery.cases import Json

INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "prompt_tokens")
OUTPUT_COUNTS = ("output_tokens", "completion_tokens")


class SetupError(Exception):
    """No request can succeed. The message says what to check."""


@dataclass
class Call:
    name: str = ""
    # JSON, unless the model wrote something else.
    arguments: str = ""


@dataclass
class Reply:
    # By their index in the reply.
    calls: dict[int, Call] = field(default_factory=dict)
    stop_reason: str | None = None
    problem: str | None = None
    usage: Json = field(default_factory=dict)
    # From toolgate's report, if there is one. The reply's own usage is only the last attempt's.
    attempts: list[Json] = field(default_factory=list)

    def tokens(self, counts: tuple[str, ...]) -> int:
        usages = [attempt.get("usage", {}) for attempt in self.attempts] or [self.usage]
        return sum(usage.get(count) or 0 for usage in usages for count in counts)


class Api(Protocol):
    path: str

    def headers(self, key: str) -> dict[str, str]: ...

    def write(self, request: Json) -> Json: ...

    def read(self, part: Json, reply: Reply) -> None:
        """Adds a whole body, or one event of a stream, to the reply."""


class Messages:
    path = "/v1/messages"

    def headers(self, key: str) -> dict[str, str]:
        # Later versions refuse a temperature.
        return {"x-api-key": key, "anthropic-version": "2023-06-01"}

    def write(self, request: Json) -> Json:
        return request

    def read(self, part: Json, reply: Reply) -> None:
        match part:
            case {"type": "message_start", "message": message}:
                self.read(message, reply)
            case {"type": "content_block_start", "content_block": {"type": "tool_use", "name": name}}:
                reply.calls[part["index"]] = Call(name)
            case {"type": "content_block_delta", "delta": {"partial_json": piece}} if part["index"] in reply.calls:
                reply.calls[part["index"]].arguments += piece
            case {"type": "message_delta", "delta": delta}:
                reply.stop_reason = delta.get("stop_reason")
            case {"type": "message"}:
                reply.stop_reason = part.get("stop_reason")
                for index, block in enumerate(part.get("content") or []):
                    if block["type"] == "tool_use":
                        reply.calls[index] = Call(block["name"], json.dumps(block["input"]))


class Chat:
    path = "/v1/chat/completions"

    def headers(self, key: str) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"}

    def write(self, request: Json) -> Json:
        system = [{"role": "system", "content": request["system"]}] if request.get("system") else []
        choice = request["tool_choice"]
        named = {"type": "function", "function": {"name": choice.get("name")}}
        return {
            **{key: value for key, value in request.items() if key != "system"},
            "messages": system + [message for turn in request["messages"] for message in self.messages(turn)],
            "tools": [{"type": "function", "function": self.function(tool)} for tool in request["tools"]],
            "tool_choice": named if choice["type"] == "tool" else "required",
            **({"parallel_tool_calls": False} if choice.get("disable_parallel_tool_use") else {}),
            **({"stream_options": {"include_usage": True}} if request["stream"] else {}),
        }

    def function(self, tool: Json) -> Json:
        kept: Json = {key: tool[key] for key in ("name", "description", "strict") if key in tool}
        return {**kept, "parameters": tool.get("input_schema", {})}

    def messages(self, turn: Json) -> Iterator[Json]:
        if isinstance(turn["content"], str):
            yield turn
            return
        texts, calls = [], []
        for block in turn["content"]:
            match block["type"]:
                case "text":
                    texts.append(block["text"])
                case "tool_use":
                    function = {"name": block["name"], "arguments": json.dumps(block["input"])}
                    calls.append({"id": block["id"], "type": "function", "function": function})
                case "tool_result":
                    yield {"role": "tool", "tool_call_id": block["tool_use_id"], "content": block.get("content", "")}
                case other:
                    raise SetupError(f"A block of type {other} can be sent only with --api messages.")
        if texts or calls:
            yield {"role": turn["role"], "content": "\n\n".join(texts), **({"tool_calls": calls} if calls else {})}

    def read(self, part: Json, reply: Reply) -> None:
        for choice in part.get("choices") or []:
            reply.stop_reason = choice.get("finish_reason") or reply.stop_reason
            message = choice.get("message") or choice.get("delta") or {}
            for position, piece in enumerate(message.get("tool_calls") or []):
                call = reply.calls.setdefault(piece.get("index", position) if "delta" in choice else position, Call())
                function = piece.get("function") or {}
                call.name = function.get("name") or call.name
                call.arguments += function.get("arguments") or ""


APIS: dict[str, Api] = {"messages": Messages(), "chat": Chat()}


def send(client: httpx2.Client, api: Api, request: Json) -> Reply:
    reply = Reply()
    try:
        with client.stream("POST", api.path, json=api.write(request)) as response:
            if response.status_code in (401, 403, 404):
                said = response.read().decode(errors="replace")
                raise SetupError(f"{response.status_code} {said}\nCheck the URL, the model and the key.")
            for part in parts(response):
                api.read(part, reply)
                usage = part.get("usage") or (part.get("message") or {}).get("usage") or {}
                reply.usage |= {name: count for name, count in usage.items() if count}
                reply.attempts = part.get("toolgate", {}).get("attempts", reply.attempts)
                if part.get("error"):
                    reply.problem = f"an error: {json.dumps(part['error'])}"
    except httpx2.ConnectError as error:
        raise SetupError(f"Cannot reach {client.base_url}: {error}") from error
    except httpx2.TransportError as error:
        reply.problem = f"the connection broke: {error}"
    except json.JSONDecodeError as error:
        reply.problem = f"status {response.status_code}, and no JSON: {error.doc[:200]}"
    if not reply.problem and not reply.stop_reason:
        reply.problem = f"status {response.status_code}, and no finished reply"
    return reply


def parts(response: httpx2.Response) -> Iterator[Json]:
    if "event-stream" not in response.headers.get("content-type", ""):
        yield json.loads(response.read())
        return
    # Not `iter_lines`, which also ends a line at U+2028 inside a string.
    for line in response.read().splitlines():
        if line.startswith(b"data:") and (data := line.removeprefix(b"data:").strip()) != b"[DONE]":
            yield json.loads(data)
